//! The cells of a table, whatever separates them.

use std::collections::BTreeMap;

use super::place::{self, Advice, Scan, Site, Spelling, skip, skip_doubled, start_of};
use super::{Target, shape};

pub fn scan(text: &[u8], target: Target) -> Scan<Place> {
    let found = separator(text);
    let separator = found.unwrap_or(b',');
    let mut scan = Scan::new();
    let mut at = start_of(text);
    while at < text.len() {
        let is_first = at == 0;
        let opening = skip(text, at, |byte| byte == b' ');
        if text.get(opening) == Some(&b'"') {
            let end = skip_doubled(text, opening + 1, b'"');
            scan.claim(text, opening + 1..end, Place::Quoted);
            at = (end + 1).min(text.len());
        }
        let end = skip(text, at, |byte| byte != separator && byte != b'\n' && byte != b'\r');
        let place = match target.is_fragment() {
            true if is_first && text[at..end].ends_with(b"\"") => Place::Quoted,
            true if found.is_none() => Place::Unknown,
            _ => Place::Bare(char::from(separator)),
        };
        scan.claim(text, at..end, place);
        at = end + 1;
    }
    scan
}

pub enum Place {
    Quoted,
    /// With the separator.
    Bare(char),
    /// In an edit that shows neither quotes nor a separator.
    Unknown,
}

impl place::Place for Place {
    fn spell(&self, value: &str, site: &Site<'_>) -> Spelling {
        let starts_cell = site.before.iter().all(|&byte| byte == b' ');
        if starts_cell && is_formula(value) {
            return Err(FORMULA);
        }
        // Readers take a quote for text anywhere but at the start of a cell.
        let opens_quotes = starts_cell && value.trim_start().starts_with('"');
        match *self {
            Self::Quoted => Ok(value.replace('"', "\"\"")),
            Self::Bare(separator) => shape::only_if(
                !opens_quotes && !value.contains([separator, '\n', '\r']),
                value,
                SPLITS,
            ),
            Self::Unknown => shape::only_if(
                !value.contains([',', ';', '\t', '|', '"', '\n', '\r']),
                value,
                SPLITS,
            ),
        }
    }

    fn other_quotes(&self) -> Vec<(&'static str, Self)> {
        if matches!(self, Self::Bare(_)) { vec![("\"", Self::Quoted)] } else { Vec::new() }
    }
}

/// The separator that splits the most lines into the same number of cells. A title above the
/// header and a decimal comma both lose that vote.
fn separator(text: &[u8]) -> Option<u8> {
    let votes = |separator: u8| {
        let mut lines_by_count = BTreeMap::<usize, usize>::new();
        let (mut count, mut is_quoted) = (0, false);
        for &byte in text.iter().take(SAMPLE).chain(b"\n") {
            is_quoted ^= byte == b'"';
            count += usize::from(byte == separator && !is_quoted);
            if byte == b'\n' && count > 0 {
                *lines_by_count.entry(std::mem::take(&mut count)).or_default() += 1;
            }
        }
        lines_by_count.into_iter().map(|(count, lines)| (lines, count)).max()
    };
    let candidates = b",|;\t".iter().filter_map(|&separator| Some((votes(separator)?, separator)));
    candidates.max_by_key(|&(votes, _)| votes).map(|(_, separator)| separator)
}

/// What a spreadsheet would call or run. A phone number with a plus is neither.
fn is_formula(value: &str) -> bool {
    let calls = value.as_bytes().windows(2).any(|it| it[0].is_ascii_alphabetic() && it[1] == b'(');
    value.trim_start().starts_with(['=', '+', '-', '@']) && (calls || value.contains('|'))
}

const SAMPLE: usize = 1 << 16;

const SPLITS: Advice = "holds a separator, quote or line break. Put its cell in double quotes, and \
    in an edit include the whole row.";
const FORMULA: Advice = "would be run as a formula by a spreadsheet. Put an apostrophe before it.";
