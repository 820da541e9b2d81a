//! The strings of JSON text, with or without comments, one value or one a line.

use super::escapes::Escapes;
use super::place::{self, Decoded, MARK, Scan, Site, Spelling, find, line_end, skip_escaped};
use super::{Language, Target, guess, shape};

pub fn scan(text: &[u8], target: Target) -> Scan<Place> {
    let mut scan = Scan::new();
    let mut at = 0;
    while let Some(rest @ [_, ..]) = text.get(at..) {
        let start = at;
        at += 1;
        match rest {
            [b'"', ..] => {
                let end = skip_escaped(text, at, |rest| rest[0] == b'"' || rest[0] == b'\n');
                scan.claim(text, at..end, Place::String);
                if text[at..end].contains(&MARK) {
                    let mut decoded = Decoded::default();
                    Escapes::Json.decode(text, at..end, &mut decoded);
                    let inner = guess::content(&decoded.text, Language::Sql);
                    scan.nest(decoded, inner.filter(|inner| inner.language() == Language::Json));
                }
                at = end + 1;
            }
            // An edit may start inside a string, where `//` is part of an address.
            [b'/', b'/', ..] if !text[..start].ends_with(b":") => {
                at = line_end(text, start);
                scan.claim(text, start..at, Place::LineComment);
            }
            [b'/', b'*', ..] => {
                at = find(text, start + 2, b"*/").map_or(text.len(), |end| end + 2);
                scan.claim(text, start..at, Place::BlockComment);
            }
            [MARK, ..] => {
                let key = text[..start].trim_ascii_end().strip_suffix(b":");
                let follows_key = key.is_some_and(|key| key.ends_with(b"\""));
                let is_bare = follows_key || !(target.is_fragment() || text.trim_ascii() == [MARK]);
                scan.claim(text, start..at, if is_bare { Place::Bare } else { Place::String });
            }
            _ => {}
        }
    }
    scan
}

/// Whether the mark at `at` is a whole string, and not a key.
pub fn is_value(text: &[u8], at: usize) -> bool {
    let before = text[..at].strip_suffix(b"\"").map(|before| before.trim_ascii_end().last());
    let after = text[at + 1..].strip_prefix(b"\"").map(|after| after.trim_ascii_start().first());
    matches!(before, Some(None | Some(b':' | b',' | b'[')))
        && matches!(after, Some(None | Some(b',' | b']' | b'}' | b'/')))
}

/// The same after a key, which is enough to tell JSON in the midst of other text.
pub fn is_member(text: &[u8], at: usize) -> bool {
    is_value(text, at) && text[..at - 1].trim_ascii_end().ends_with(b"\":")
}

pub fn is_number(value: &str) -> bool {
    value.trim() == value && serde_json::from_str::<serde_json::Number>(value).is_ok()
}

pub enum Place {
    String,
    Bare,
    LineComment,
    BlockComment,
}

impl place::Place for Place {
    fn spell(&self, value: &str, site: &Site<'_>) -> Spelling {
        match self {
            Self::String => Escapes::Json.spell(value, "\"", site),
            Self::Bare if is_number(value) => Ok(value.to_owned()),
            Self::Bare => Ok(serde_json::Value::from(value).to_string()),
            Self::LineComment => shape::in_line_comment(value),
            Self::BlockComment => shape::in_block_comment(value, site),
        }
    }
}
