//! vCards and calendars, whose keys are fixed and carry parameters: `TEL;TYPE=cell:+1 415…`.

use std::ops::Range;

use crate::detect::structure::line_end;
use crate::detect::structure::sheet::{ColumnId, Sheet};
use crate::detect::structure::value::{Form, Value};

/// Reads the card or calendar that starts here, if one does, and returns its end.
pub fn read(sheet: &mut Sheet, start: usize) -> Option<usize> {
    let text = sheet.text;
    text[start..].strip_prefix("BEGIN:V")?;
    let card = sheet.record(ColumnId::ROOT, "person");
    let mut at = start;
    while at < text.len() {
        let end = line_end(text.as_bytes(), at);
        let line = text[at..end].trim_end();
        match line.split_once(':') {
            _ if line.starts_with([' ', '\t']) => {}
            Some((key, _)) if !key.is_empty() => {
                read_property(sheet, card, at..at + key.len(), at + line.len())
            }
            _ => break,
        }
        at = (end + 1).min(text.len());
        if matches!(line, "END:VCARD" | "END:VCALENDAR") {
            break;
        }
    }
    Some(at)
}

fn read_property(sheet: &mut Sheet, card: ColumnId, key: Range<usize>, end: usize) {
    let text = sheet.text;
    if let Some(found) = text[key.clone()].find(";CN=") {
        let rest = text[key.start + found + 4..key.end].trim_start_matches('"');
        let start = key.end - rest.len();
        let column = sheet.column(card, "attendee");
        sheet.push(
            column,
            Value::new(start..start + rest.find([';', '"']).unwrap_or(rest.len()), Form::Cell),
        );
    }
    let name = text[key.clone()].split(';').next().and_then(|name| name.rsplit('.').next());
    let label = match name.unwrap_or_default() {
        "FN" | "N" | "NICKNAME" => "full_name",
        "TEL" => "phone",
        "ADR" => "street",
        "BDAY" => "birthday",
        "ORG" | "TITLE" => "company",
        _ => "note",
    };
    let column = sheet.column(card, label);
    let mut start = key.end + 1 + if text[key.end..end].starts_with(":tel:") { 4 } else { 0 };
    for (index, part) in text[start..end].split(';').enumerate() {
        // The later parts of a name are titles, and those of an address its town and country.
        if index < 3 {
            sheet.push(column, Value::trimmed(text, start..start + part.len(), Form::Cell));
        }
        start += part.len() + 1;
    }
}
