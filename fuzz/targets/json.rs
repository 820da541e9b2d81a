//! The JSON reader agrees with serde_json, and a splice changes nothing else.
#![no_main]

use serde_json::value::RawValue;
use standin::fuzzing::{Document, Edits, Offsets, Shape, Skim, Value, quote};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let envelope = Skim::of(bytes);
    let Ok(text) = str::from_utf8(bytes) else { return };
    assert_eq!(serde_json::from_str::<String>(&quote(text)).unwrap(), text);

    let document = Document::parse(text, usize::MAX);
    let is_json = serde_json::from_str::<&RawValue>(text).is_ok();
    assert!(document.is_ok() || !is_json, "JSON was refused: {text:?}");
    let Ok(document) = document else { return };
    // Python writes these, so they are read too.
    assert!(is_json || text.contains("NaN") || text.contains("Infinity"), "accepted {text:?}");
    let Ok(expected) = serde_json::from_str::<serde_json::Value>(text) else { return };
    if text.contains("$serde_json") {
        return;
    }
    let root = document.root();
    assert_eq!(rebuild(root), expected);
    if let Some(id) =
        envelope.id.as_ref().and_then(|id| serde_json::from_str::<serde_json::Value>(id).ok())
    {
        let mut ids = root.members().filter(|(key, _)| key.as_str().unwrap() == "id");
        assert!(ids.any(|(_, value)| rebuild(value) == id), "a wrong id in {text:?}");
    }

    let has_key = |name: &str| root.members().any(|(key, _)| key.raw() == format!("\"{name}\""));
    if root.shape() == Shape::Object {
        assert_eq!(envelope.has_method, has_key("method"), "{text:?}");
        let is_short_id =
            |(key, id): (Value, Value)| key.raw() == "\"id\"" && id.raw().parse::<i64>().is_ok();
        assert!(envelope.id.is_some() || !root.members().any(is_short_id), "no id in {text:?}");
    }

    let mut edits = Edits::default();
    for leaf in root.leaves().filter(|leaf| leaf.shape() == Shape::String) {
        let (raw, meaning) = (&text[leaf.inner_range()], leaf.as_str().unwrap());
        let mut offsets = Offsets::new(raw);
        for (at, _) in meaning.char_indices() {
            let start = format!("\"{}\"", &raw[..offsets.raw(at)]);
            assert_eq!(serde_json::from_str::<String>(&start).unwrap(), meaning[..at]);
        }
        edits.replace(leaf.range(), &quote(&meaning));
    }
    assert_eq!(serde_json::from_str::<serde_json::Value>(&edits.apply(text)).unwrap(), expected);
});

fn rebuild(value: Value<'_>) -> serde_json::Value {
    match value.shape() {
        Shape::Object => {
            value.members().map(|(key, it)| (key.as_str().unwrap(), rebuild(it))).collect()
        }
        Shape::Array => value.items().map(rebuild).collect(),
        Shape::String => value.as_str().unwrap().into(),
        _ => serde_json::from_str(value.raw()).unwrap(),
    }
}
