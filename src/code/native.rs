//! Turns a tool's response into what a function would return: data, or an error to raise.

use crate::json::{self, Document, Value};

/// What a program gets from a call.
#[derive(Debug, PartialEq)]
pub enum Native {
    /// JSON, with its numbers spelled as the server spelled them.
    Data(String),
    /// The same, from a result that holds an image or other content that cannot be inspected.
    Binary(String),
    /// An exception's message.
    Failure(String),
}

/// Reads a whole JSON-RPC response to `tools/call`.
pub fn of_response(response: &str, depth: usize) -> Native {
    let document = match Document::parse(response, depth) {
        Ok(document) => document,
        Err(error) => return Native::Failure(format!("the result was not read: {error}")),
    };
    let Some(result) = document.root().get("result") else {
        let message = document.root().get("error").and_then(|error| error.get_str("message"));
        return Native::Failure(message.unwrap_or("the response has no result".into()).into());
    };
    if result.get_str("resultType").is_some_and(|kind| kind != "complete") {
        return Native::Failure("the tool asks for input or a task, which code cannot give".into());
    }
    let blocks: Vec<Value> = result.get("content").into_iter().flat_map(Value::items).collect();
    let structured = result.get("structuredContent").filter(|value| value.raw() != "null");
    if result.get("isError").is_some_and(|flag| flag.raw() == "true") {
        let texts: Vec<_> = blocks.iter().filter_map(|block| block.get_str("text")).collect();
        let otherwise = || structured.map_or("the tool failed", Value::raw).to_owned();
        return Native::Failure(if texts.is_empty() { otherwise() } else { texts.join("\n") });
    }

    let data = match (structured, blocks.as_slice()) {
        (Some(structured), _) => structured.raw().to_owned(),
        (None, []) => "null".to_owned(),
        (None, [only]) => of_block(only),
        (None, many) => format!("[{}]", many.iter().map(of_block).collect::<Vec<_>>().join(",")),
    };
    let is_binary =
        |block: &Value| block.get("data").or_else(|| block.get("resource")?.get("blob")).is_some();
    if blocks.iter().any(is_binary) { Native::Binary(data) } else { Native::Data(data) }
}

/// JSON text as the data that it spells, and any other text as a string.
pub fn of_text(text: &str) -> String {
    let candidate = text.trim_start_matches('\u{feff}');
    // Stricter than `Document`, since JavaScript cannot read Python's `NaN`.
    match serde_json::from_str::<&serde_json::value::RawValue>(candidate) {
        Ok(data) => data.get().to_owned(),
        Err(_) => json::quote(text),
    }
}

fn of_block(block: &Value) -> String {
    block.get_str("text").map_or_else(|| block.raw().to_owned(), |text| of_text(&text))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn native(result: &str) -> Native {
        of_response(&format!(r#"{{"id":1,"result":{result}}}"#), 256)
    }

    #[test]
    fn results_become_data() {
        for (result, expected) in [
            (r#"{"content":[{"text":"x"}],"structuredContent":{"n":1.10}}"#, r#"{"n":1.10}"#),
            (r#"{"content":[{"text":" [18446744073709551617]\n"}]}"#, "[18446744073709551617]"),
            (r#"{"content":[{"text":"007"}]}"#, r#""007""#),
            (r#"{"content":[{"text":"{}"},{"text":"b"},{"uri":"u"}]}"#, r#"[{},"b",{"uri":"u"}]"#),
            (r#"{"content":[],"resultType":"complete"}"#, "null"),
        ] {
            assert_eq!(native(result), Native::Data(expected.into()));
        }
        assert!(matches!(native(r#"{"content":[{"resource":{"blob":"AA"}}]}"#), Native::Binary(_)));
    }

    #[test]
    fn errors_become_failures() {
        let failure = |text: &str| Native::Failure(text.into());
        assert_eq!(native(r#"{"content":[{"text":"no row"}],"isError":true}"#), failure("no row"));
        assert_eq!(of_response(r#"{"error":{"code":1,"message":"bad"}}"#, 256), failure("bad"));
        assert!(matches!(native(r#"{"resultType":"input_required"}"#), Native::Failure(_)));
    }
}
