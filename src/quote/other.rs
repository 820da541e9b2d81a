//! Code in a language that has no lexer here, and edits that start inside a literal.
//!
//! All that is assumed is that quotes pair up within a line. No escape is ever added: a value is
//! written as it stands if it is harmless in every common language, and refused otherwise.

use super::escapes::Escapes;
use super::place::{
    self, Advice, MARK, Scan, Site, Spelling, is_word_byte, line_end, skip_escaped,
};
use super::{Target, shape};

pub fn scan(text: &[u8], target: Target) -> Scan<Place> {
    let outside = || match target {
        Target::Filter => Place::Filter,
        _ if target.runs() => Place::Code,
        _ => Place::Fragment,
    };
    let mut scan = Scan::new();
    let (mut start, mut at) = (0, 0);
    while let Some(&byte) = text.get(at) {
        let is_in_word = text[..at].last().is_some_and(|&it| is_word_byte(it) || it == MARK);
        let opens = byte == b'"' || (byte == b'\'' && !is_in_word && target != Target::Filter);
        if !opens {
            at += 1;
            continue;
        }
        let end = skip_escaped(text, at + 1, |rest| rest[0] == byte || rest[0] == b'\n');
        let is_closed = text.get(end) == Some(&byte);
        scan.claim(text, start..at, outside());
        // In most languages these are all that double quotes read and single ones do not.
        let is_interpolated = |byte: &u8| b"$#@{`%!".contains(byte);
        let is_string = text.get(end + 1).is_none_or(|&next| !is_word_byte(next) && next != byte);
        let place = match is_closed {
            false => Place::Open(byte),
            true if byte == b'"' || target.is_fragment() || !is_string => Place::Quoted(byte),
            true if text[at..end].iter().any(is_interpolated) => Place::Quoted(byte),
            true => Place::Requotable,
        };
        scan.claim_quoted(text, at + 1..end, 1, place);
        at = if is_closed { end + 1 } else { line_end(text, end) };
        start = at;
    }
    scan.claim(text, start..text.len(), outside());
    scan
}

pub enum Place {
    Quoted(u8),
    /// In single quotes that may become double ones.
    Requotable,
    /// After a quote that has no partner on its line, so that it may as well be a closing one.
    Open(u8),
    /// Outside quotes, in code that will run.
    Code,
    /// Outside quotes in `awk`, `sed` or `jq`, to which an apostrophe means nothing.
    Filter,
    /// Outside quotes in a file: a comment, a long string or a setting.
    Fragment,
}

impl place::Place for Place {
    fn spell(&self, value: &str, site: &Site<'_>) -> Spelling {
        // Raw bytes whose quotes are all escaped were read from a literal in this file.
        let escaped = site.raw.filter(|raw| {
            let meaning = Escapes::JavaScript.meaning(raw.text, "'\"");
            site.stored && !interpolates(value) && meaning.is_some_and(|it| it == value.as_bytes())
        });
        if let Some(raw) =
            escaped.filter(|raw| raw.same_place || matches!(self, Self::Quoted(_) | Self::Open(_)))
        {
            return Ok(raw.text.to_owned());
        }
        if site.follows_backslash() && !value.starts_with(char::is_alphanumeric) {
            return Err(shape::AFTER_ESCAPE);
        }
        let holds = |barred: &str| value.contains(|c: char| c.is_control() || barred.contains(c));
        // A token or password: no blanks, and nothing that quotes, calls or ends a statement.
        let is_token = !holds(" '\"`\\;|&()<>{}") && !value.contains("*/");
        let apostrophes = value.matches('\'').count();
        let harmless = match *self {
            Self::Requotable => return Self::Quoted(b'\'').spell(value, site),
            Self::Quoted(quote) if site.stored => {
                !value.contains(char::from(quote)) && !holds("\\") && !interpolates(value)
            }
            Self::Quoted(b'"') => shape::is_name(value) || !holds("'\"`\\$#{}%;|&()<>/“”„"),
            Self::Quoted(_) => {
                !holds("'\"`\\$#{}%;|&<>‘’‚‛") && (shape::is_plain(value) || is_token)
            }
            Self::Open(b'"') => shape::is_name(value),
            Self::Open(_) => shape::is_plain(value),
            Self::Code => {
                shape::is_plain(value)
                    && !(value.contains(' ') && value.contains(char::is_alphabetic))
            }
            Self::Filter => shape::is_name(value) && !value.contains('/'),
            Self::Fragment => is_token || (shape::is_name(value) && apostrophes <= 2),
        };
        shape::only_if(harmless, value, if site.stored { IN_FILE } else { IN_CODE })
    }

    fn other_quotes(&self) -> Vec<(&'static str, Self)> {
        if matches!(self, Self::Requotable) { vec![("\"", Self::Quoted(b'"'))] } else { Vec::new() }
    }

    fn is_expression(&self) -> bool {
        matches!(self, Self::Code)
    }
}

fn interpolates(value: &str) -> bool {
    ["${", "$(", "#{", "{$", "@{", "`", "*/", "\"\"\"", "'''"].iter().any(|it| value.contains(it))
}

const IN_CODE: Advice = "cannot be quoted with certainty in this language. Put it in double quotes. \
    If it already is, pass it as a parameter, argument or input, or use Python, JavaScript or shell.";
const IN_FILE: Advice = "cannot be quoted with certainty here. Put it in double quotes, and in an \
    edit include the whole literal with both of its quotes.";
