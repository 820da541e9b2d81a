//! The `Mcp-*` headers that repeat parts of a stateless request's body.
//!
//! They are never forwarded. Coming in, they are checked against the body as the model wrote it;
//! going out, they are built again from the body with its values restored.

use std::borrow::Cow;
use std::collections::HashMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use parking_lot::RwLock;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};

use super::head::{Head, VERSION_HEADER, VERSION_KEY};
use crate::json::{Shape, Value};

/// Which arguments each of one server's tools wants in a header, as its listings have said.
#[derive(Default)]
pub struct Mirror {
    tools: RwLock<HashMap<String, Vec<Mirrored>>>,
}

impl Mirror {
    /// Reads an answer to `tools/list`.
    pub fn learn(&self, listing: &Head) {
        let listed = listing.root().get("result").and_then(|result| result.get("tools"));
        for tool in listed.into_iter().flat_map(Value::items) {
            let Some((name, schema)) = tool.get_str("name").zip(tool.get("inputSchema")) else {
                continue;
            };
            let mut mirrored = Vec::new();
            collect(schema, &mut Vec::new(), &mut mirrored);
            match mirrored.is_empty() {
                true => self.tools.write().remove(&*name),
                false => self.tools.write().insert(name.into_owned(), mirrored),
            };
        }
    }

    /// The headers that go with `request`.
    pub fn headers(&self, request: &Head) -> HeaderMap {
        let sources = self.sources(request).into_iter();
        sources.filter_map(|(name, value)| Some((name, encode(&text(value?)?)?))).collect()
    }

    /// The first header that is not as `request` says it should be.
    pub fn mismatch(&self, request: &Head, headers: &HeaderMap) -> Option<HeaderName> {
        let differs = |name: &HeaderName, value: Option<Value>| {
            let mut sent = headers.get_all(name).iter();
            match (sent.next().map(decode), value.and_then(text), sent.next()) {
                (None, None, None) => false,
                (Some(Some(sent)), Some(wanted), None) => {
                    let is_number = value.is_some_and(|value| value.shape() == Shape::Number);
                    sent != wanted && !(is_number && sent.parse::<f64>() == wanted.parse())
                }
                _ => true,
            }
        };
        let mut sources = self.sources(request).into_iter();
        sources.find(|(name, value)| differs(name, *value)).map(|(name, _)| name)
    }

    /// Each header that applies, and the part of the body that it repeats.
    fn sources<'a>(&self, request: &'a Head) -> Vec<(HeaderName, Option<Value<'a>>)> {
        let mut sources = vec![
            (const { HeaderName::from_static(VERSION_HEADER) }, request.meta(VERSION_KEY)),
            (const { HeaderName::from_static("mcp-method") }, request.root().get("method")),
        ];
        let name = match request.method().as_deref() {
            Some("tools/call" | "prompts/get") => request.param("name"),
            Some("resources/read") => request.param("uri"),
            Some("tasks/get" | "tasks/update" | "tasks/cancel") => request.param("taskId"),
            _ => return sources,
        };
        sources.push((const { HeaderName::from_static("mcp-name") }, name));
        if let Some(tool) = name.filter(|_| request.is("tools/call")).and_then(Value::as_str) {
            for Mirrored { header, path } in self.tools.read().get(&*tool).into_iter().flatten() {
                let step = |value: Option<Value<'a>>, key: &String| value?.get(key);
                sources.push((header.clone(), path.iter().fold(request.param("arguments"), step)));
            }
        }
        sources
    }
}

struct Mirrored {
    header: HeaderName,
    path: Vec<String>,
}

fn collect(schema: Value, path: &mut Vec<String>, found: &mut Vec<Mirrored>) {
    for (key, property) in schema.get("properties").into_iter().flat_map(Value::members) {
        path.push(key.as_str().unwrap_or_default().into_owned());
        let name = property.get_str("x-mcp-header").filter(|name| !name.is_empty());
        if let Some(header) = name.and_then(|name| format!("mcp-param-{name}").parse().ok()) {
            found.push(Mirrored { header, path: path.clone() });
        }
        if path.len() < DEEPEST {
            collect(property, path, found);
        }
        path.pop();
    }
}

fn text(value: Value<'_>) -> Option<Cow<'_, str>> {
    match (value.shape(), value.raw()) {
        (Shape::Number, raw) | (Shape::Word, raw @ ("true" | "false")) => Some(raw.into()),
        _ => value.as_str(),
    }
}

fn encode(text: &str) -> Option<HeaderValue> {
    let is_plain = text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
        && text.trim() == text
        && wrapped(text).is_none();
    match is_plain {
        true => text.parse().ok(),
        false => format!("=?base64?{}?=", BASE64_STANDARD.encode(text)).parse().ok(),
    }
}

fn decode(header: &HeaderValue) -> Option<Cow<'_, str>> {
    let text = header.to_str().ok()?.trim();
    match wrapped(text) {
        Some(encoded) => {
            String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok().map(Cow::from)
        }
        None => Some(text.into()),
    }
}

fn wrapped(text: &str) -> Option<&str> {
    text.strip_prefix("=?base64?")?.strip_suffix("?=")
}

const DEEPEST: usize = 32;

#[cfg(test)]
mod tests {
    use super::*;

    fn mirror() -> Mirror {
        let listing = br#"{"result":{"tools":[{"name":"t","inputSchema":{"properties":{
            "to":{"properties":{"who":{"x-mcp-header":"Who"}}},
            "n":{"x-mcp-header":"N"},"bad":{"x-mcp-header":"a b"}}}}]}}"#;
        let mirror = Mirror::default();
        mirror.learn(&Head::read(listing).unwrap());
        mirror
    }

    fn call(arguments: &str) -> String {
        let meta = format!(r#""_meta":{{"{VERSION_KEY}":"2026-07-28"}}"#);
        format!(
            r#"{{"method":"tools/call","params":{{"name":"t",{meta},"arguments":{arguments}}}}}"#
        )
    }

    #[test]
    fn a_value_cannot_leave_its_header() {
        for (who, header) in [
            ("O'Dwyer", "O'Dwyer"),
            ("Zoë", "=?base64?Wm/Dqw==?="),
            (r"a\r\nb: c", "=?base64?YQ0KYjogYw==?="),
            (" a", "=?base64?IGE=?="),
            ("=?base64?YQ==?=", "=?base64?PT9iYXNlNjQ/WVE9PT89?="),
        ] {
            let call = call(&format!(r#"{{"to":{{"who":"{who}"}},"n":null,"bad":1}}"#));
            let call = Head::read(call.as_bytes()).unwrap();
            let headers = mirror().headers(&call);
            assert_eq!((headers.len(), headers["mcp-param-who"].to_str().unwrap()), (4, header));
            assert_eq!(mirror().mismatch(&call, &headers), None);
        }
    }

    #[test]
    fn a_header_that_is_missing_repeated_or_different_is_named() {
        let call = call(r#"{"n":42}"#);
        let call = Head::read(call.as_bytes()).unwrap();
        let with = |name: &'static str, values: &[&'static str]| {
            let mut headers = mirror().headers(&call);
            headers.remove(name);
            for value in values {
                headers.append(name, HeaderValue::from_static(value));
            }
            mirror().mismatch(&call, &headers).map(|name| name.to_string())
        };
        assert_eq!(with("mcp-param-n", &["42.0"]), None);
        assert_eq!(with("mcp-param-other", &["x"]), None);
        for (name, values) in [
            ("mcp-param-n", &["43"][..]),
            ("mcp-param-n", &[]),
            ("mcp-param-who", &["x"]),
            ("mcp-name", &["t", "t"]),
            ("mcp-name", &["=?base64?dA?="]),
            ("mcp-method", &["TOOLS/CALL"]),
            ("mcp-protocol-version", &["2025-11-25"]),
        ] {
            assert_eq!(with(name, values).as_deref(), Some(name));
        }
    }
}
