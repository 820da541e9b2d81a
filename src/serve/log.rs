//! The gateway's log: one JSON object a line, on standard error.
//!
//! Callers pass names from the settings, counts and fixed sentences. A message's content, a
//! credential and a session id never come here.

use std::io::Write;

use chrono::{SecondsFormat, Utc};
use serde_json::{Value, json};

/// Something that happened as it should. `fields` is an object.
pub fn info(event: &str, fields: Value) {
    write("info", event, fields);
}

/// Something that an operator may have to act on. `fields` is an object.
pub fn warn(event: &str, fields: Value) {
    write("warn", event, fields);
}

fn write(level: &str, event: &str, fields: Value) {
    let time = Utc::now().to_rfc3339_opts(SecondsFormat::Millis, true);
    let mut line = json!({ "time": time, "level": level, "event": event });
    if let (Value::Object(line), Value::Object(fields)) = (&mut line, fields) {
        line.extend(fields);
    }
    // Serving goes on without a log; the audit log is the record that must not fail.
    let _ = std::io::stderr().write_all(format!("{line}\n").as_bytes());
}
