//! Proves that redaction is on, by passing an invented person through the relay that `wrap` uses.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::engine::Engine;
use crate::mcp::{Options, Output, Relay};

/// What became of the planted values.
pub struct Proof {
    /// What the client was sent in their place.
    pub shown: String,
    /// The labels of those that reached the client.
    pub leaked: Vec<&'static str>,
}

/// Plays both ends of one tool call to `server`. The values go into the engine's vault and log, so
/// it should be on a scratch store.
pub fn prove(engine: Arc<Engine>, server: &str) -> Proof {
    let relay = Relay::new(engine, Options::new(server));
    let record = PLANTED.map(|(label, value, _)| format!("{label}: {value}")).join("\n");
    let call =
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "doctor"}});
    let result = json!({"jsonrpc": "2.0", "id": 1, "result": {"content": [{"type": "text", "text": record}]}});
    let mut outputs = relay.handle_client(call.to_string().as_bytes());
    outputs.extend(relay.handle_server(result.to_string().as_bytes()));

    let sent = outputs.into_iter().filter_map(|output| match output {
        Output::Client(message) => Some(String::from_utf8_lossy(message.as_bytes()).into_owned()),
        Output::Server(_) | Output::Log(_) => None,
    });
    let sent: String = sent.collect();
    let answer: Value = serde_json::from_str(&sent).unwrap_or_default();
    let text = answer.pointer("/result/content/0/text").or(answer.pointer("/error/message"));
    let leaked = PLANTED.into_iter().filter(|(.., telltale)| sent.contains(telltale));
    Proof {
        shown: text.and_then(Value::as_str).unwrap_or_default().replace('\n', ", "),
        leaked: leaked.map(|(label, ..)| label).collect(),
    }
}

/// Each with a part that no other has, since a value may be hidden only in part.
const PLANTED: [(&str, &str, &str); 3] = [
    ("name", "Maren Okafor", "Okafor"),
    ("email", "ines.varga@northmail.example", "northmail"),
    ("phone", "+1 415-555-0132", "555-0132"),
];
