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
                let following = text.get(end + 1..).unwrap_or_default().trim_ascii_start();
                let is_value = text.get(end) == Some(&b'"') && !following.starts_with(b":");
                scan.claim_quoted(
                    text,
                    at..end,
                    1,
                    if is_value {
                        Place::Value
                    } else {
                        Place::String
                    },
                );
                if text[at..end].contains(&MARK) {
                    let mut decoded = Decoded::default();
                    Escapes::Json.decode(text, at..end, &mut decoded);
                    let inner = guess::content(&decoded.text, Language::Sql);
                    scan.nest(
                        decoded,
                        inner.filter(|inner| inner.language() == Language::Json),
                    );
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
                scan.claim(
                    text,
                    start..at,
                    if is_bare { Place::Bare } else { Place::String },
                );
            }
            _ => {}
        }
    }
    scan
}

pub fn is_number(value: &str) -> bool {
    value.trim() == value && serde_json::from_str::<serde_json::Number>(value).is_ok()
}

pub enum Place {
    /// A whole string that is not a key.
    Value,
    String,
    Bare,
    LineComment,
    BlockComment,
}

impl place::Place for Place {
    fn spell(&self, value: &str, site: &Site<'_>) -> Spelling {
        match self {
            Self::Value | Self::String => Escapes::Json.spell(value, "\"", site),
            Self::Bare if is_number(value) => Ok(value.to_owned()),
            Self::Bare => Ok(serde_json::Value::from(value).to_string()),
            Self::LineComment => shape::in_line_comment(value),
            Self::BlockComment => shape::in_block_comment(value, site),
        }
    }

    fn sheds_quotes(&self) -> bool {
        matches!(self, Self::Value)
    }
}
