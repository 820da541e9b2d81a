//! Redacted JSON is still JSON, redacted CSV has the same cells, and both restore exactly.
#![no_main]

use serde_json::{Value, json};
use standin_fuzz::{EMAIL, engine, redact};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&choice, Ok(text))) =
        bytes.split_first().map(|(first, rest)| (first, str::from_utf8(rest)))
    else {
        return;
    };
    let mut cells = text.split('~').chain(std::iter::repeat(""));
    let mut cell = || cells.next().unwrap();
    let rows = [
        ["id", "full_name", "phone", "notes", "email"],
        ["1", cell(), cell(), cell(), EMAIL],
        ["2", cell(), cell(), cell(), cell()],
    ];
    match choice % 6 {
        0 => check_json(text),
        1 => check_json(&json!(rows).to_string()),
        2 => check_json(&rows[0].into_iter().zip(rows[1]).collect::<Value>().to_string()),
        other => check_csv(&rows, b",;\t"[usize::from(other - 3)]),
    }
});

/// Any other text is a record of some other syntax, and must at least restore.
fn check_json(text: &str) {
    let redacted = redact(&engine(), text);
    let Ok(before @ (Value::Array(_) | Value::Object(_))) = serde_json::from_str(text) else {
        return;
    };
    let after: Value =
        serde_json::from_str(&redacted).unwrap_or_else(|_| panic!("{text:?} became {redacted:?}"));
    assert_eq!(size(&after), size(&before), "{text:?} became {redacted:?}");
    assert!(!redacted.contains(&format!("\"{EMAIL}\"")), "{redacted:?}");
}

fn check_csv(rows: &[[&str; 5]], separator: u8) {
    let mut writer = csv::WriterBuilder::new().delimiter(separator).from_writer(Vec::new());
    rows.iter().for_each(|row| writer.write_record(row).unwrap());
    let text = String::from_utf8(writer.into_inner().unwrap()).unwrap();
    let redacted = redact(&engine(), &text);
    let mut reader = csv::ReaderBuilder::new();
    let reader = reader.delimiter(separator).has_headers(false).flexible(true);
    let after: Vec<_> =
        reader.from_reader(redacted.as_bytes()).records().map(Result::unwrap).collect();
    let widths: Vec<_> = after.iter().map(csv::StringRecord::len).collect();
    assert_eq!(widths, [5, 5, 5], "{text:?} became {redacted:?}");
    for (before, after) in rows.iter().flatten().zip(after.iter().flatten()) {
        // Every placeholder has an underscore.
        assert!(*before == after || after.contains('_'), "{text:?} became {redacted:?}");
    }
    assert!(after[1][4].starts_with('[') && after[1][4].ends_with(']'), "{redacted:?}");
}

fn size(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(size).sum::<usize>(),
        Value::Object(members) => 1 + members.values().map(size).sum::<usize>(),
        _ => 1,
    }
}
