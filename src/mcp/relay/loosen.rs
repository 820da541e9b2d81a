//! Loosens a tool's schemas, so that a client which validates against them accepts a placeholder.
//!
//! A number may become a string, and a string loses its format, pattern and length. The model still
//! needs to know those, so they move into the description.

use crate::json::{self, Shape, Value};

/// Whose data a schema describes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    /// The model's, which puts placeholders only where a person's data belongs.
    Input,
    /// The server's, in which anything may be replaced.
    Output,
}

/// The JSON text of `schema`, loosened. `name` is that of the property which it describes.
pub fn loosen(schema: Value, name: &str, side: Side) -> String {
    if schema.shape() == Shape::Array {
        let items: Vec<_> = schema.items().map(|item| loosen(item, name, side)).collect();
        let is_same = items.iter().zip(schema.items()).all(|(new, old)| new == old.raw());
        return if is_same { schema.raw().to_owned() } else { format!("[{}]", items.join(",")) };
    }
    let (mut members, mut hints) = (Vec::new(), Vec::new());
    for (key, value) in schema.members() {
        let (mut written, keyword) = (key.raw(), key.as_str().unwrap_or_default());
        let loosened = match &*keyword {
            "format" if value.as_str().is_some_and(|format| is_numeric_format(&format)) => {
                value.raw().to_owned()
            }
            "format" | "pattern" | "minLength" | "maxLength" => {
                hints.push(format!("{keyword} {}", value.to_text()));
                continue;
            }
            "enum" | "const" if side == Side::Output && value.leaves().any(could_be_hidden) => {
                hints.push(format!("{keyword} {}", value.raw()));
                continue;
            }
            "not" | "if" | "then" | "else" | "propertyNames" | "patternProperties"
            | "uniqueItems"
                if side == Side::Output =>
            {
                continue;
            }
            "additionalProperties"
                if side == Side::Output && schema.get("patternProperties").is_some() =>
            {
                continue;
            }
            "type" if side == Side::Output || may_be_personal(schema, name) => with_string(value),
            "properties" | "patternProperties" | "$defs" | "definitions" => {
                each_schema(value, side)
            }
            "items" | "prefixItems" | "additionalProperties" | "contains" | "anyOf" | "allOf" => {
                loosen(value, name, side)
            }
            "oneOf" => {
                let branches = loosen(value, name, side);
                // Loosened branches can overlap.
                if branches != value.raw() && schema.get("anyOf").is_none() {
                    written = r#""anyOf""#;
                }
                branches
            }
            _ => value.raw().to_owned(),
        };
        members.push((written, loosened));
    }
    if !hints.is_empty() {
        members.retain(|(key, _)| *key != r#""description""#);
        let description =
            format!("{} ({})", schema.get_str("description").unwrap_or_default(), hints.join(", "));
        members.push((r#""description""#, json::quote(description.trim_start())));
    }
    object(schema, &members)
}

fn each_schema(map: Value, side: Side) -> String {
    let members = map
        .members()
        .map(|(key, schema)| (key.raw(), loosen(schema, &key.as_str().unwrap_or_default(), side)));
    object(map, &members.collect::<Vec<_>>())
}

/// An object of these members: `original` itself, if they are its own.
fn object(original: Value, members: &[(&str, String)]) -> String {
    let new = members.iter().map(|(key, value)| (*key, value.as_str()));
    if new.clone().eq(original.members().map(|(key, value)| (key.raw(), value.raw()))) {
        return original.raw().to_owned();
    }
    format!(
        "{{{}}}",
        new.map(|(key, value)| format!("{key}:{value}")).collect::<Vec<_>>().join(",")
    )
}

fn with_string(types: Value) -> String {
    let names: Vec<_> = types.leaves().map(Value::raw).collect();
    let has = |name: &str| names.contains(&name);
    match (has(r#""integer""#) || has(r#""number""#)) && !has(r#""string""#) {
        true => format!(r#"[{},"string"]"#, names.join(",")),
        false => types.raw().to_owned(),
    }
}

/// Whether the model could have a placeholder for this number. A page size is left as it is.
fn may_be_personal(schema: Value, name: &str) -> bool {
    const QUANTITIES: [&str; 12] = [
        "limit", "offset", "count", "timeout", "page", "size", "depth", "duration", "seconds",
        "length", "line", "index",
    ];
    let is_small = schema
        .get("maximum")
        .and_then(|it| it.raw().parse::<f64>().ok())
        .is_some_and(|most| most < 1e4);
    let name = name.to_ascii_lowercase();
    let is_quantity = name.split(['_', '-']).any(|word| QUANTITIES.contains(&word));
    // A client drops a tool whose mirrored argument has more than one type.
    !is_small && !is_quantity && schema.get("x-mcp-header").is_none()
}

/// Lower-case words and small numbers are never hidden, so such choices can stay.
fn could_be_hidden(choice: Value) -> bool {
    match choice.as_str() {
        Some(text) => {
            !text.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_' || byte == b'-')
        }
        None => choice.raw().len() > 4,
    }
}

/// These say nothing of a string.
fn is_numeric_format(format: &str) -> bool {
    ["int", "uint", "float", "double"].iter().any(|prefix| format.starts_with(prefix))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(schema: &str, side: Side, expected: &str) {
        assert_eq!(loosen(json::Document::parse(schema, 16).unwrap().root(), "", side), expected);
    }

    #[test]
    fn constraints_move_into_the_description() {
        check(
            r#"{"properties":{"format":{"description":"To.","type":"string","format":"email","maxLength":9}}}"#,
            Side::Input,
            r#"{"properties":{"format":{"type":"string","description":"To. (format email, maxLength 9)"}}}"#,
        );
        check(r#"{"enum":["Ann",1]}"#, Side::Output, r#"{"description":"(enum [\"Ann\",1])"}"#);
    }

    #[test]
    fn numbers_may_be_strings_unless_they_are_quantities() {
        check(
            r#"{"properties":{"tel":{"type":["integer","null"]},"page_size":{"type":"integer"}}}"#,
            Side::Input,
            r#"{"properties":{"tel":{"type":["integer","null","string"]},"page_size":{"type":"integer"}}}"#,
        );
        check(
            r#"{"items":{"oneOf":[{"type":"number"},{"type":"string"}]}}"#,
            Side::Output,
            r#"{"items":{"anyOf":[{"type":["number","string"]},{"type":"string"}]}}"#,
        );
    }

    #[test]
    fn a_schema_that_accepts_placeholders_keeps_its_bytes() {
        let schema = r#"{"type": "object", "properties": {"a": {"enum": ["on", 1.10]}, "b": true}, "oneOf": [{}, {}]}"#;
        check(schema, Side::Output, schema);
    }
}
