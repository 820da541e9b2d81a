//! Picks the sentences out of a text. The model reads a few hundred words a second, so it must not
//! be given tables, logs or code.

use std::ops::Range;

use crate::detect::lexicon::{Entry, lookup};
use crate::detect::names::is_han;

/// The runs of lines `within` a text that read as prose.
pub fn paragraphs(text: &str, within: Range<usize>) -> Vec<Range<usize>> {
    let mut found: Vec<Range<usize>> = Vec::new();
    let mut start = within.start;
    for line in text[within].split_inclusive('\n') {
        let end = start + line.len();
        if is_prose(line.trim()) {
            match found.last_mut() {
                Some(last) if last.end == start => last.end = end,
                _ => found.push(start..end),
            }
        }
        start = end;
    }
    found
}

/// Whether more of its common words are English than are French, German or Spanish.
pub fn is_english(paragraph: &str) -> bool {
    let entries = paragraph.split(|c: char| !c.is_alphabetic()).map(lookup);
    let lead = |entry: Entry| match entry.word {
        0..8 => 0_i64,
        word if word > entry.english + 2 => -1,
        _ => 1,
    };
    entries.map(lead).sum::<i64>() > 0
}

fn is_prose(line: &str) -> bool {
    let mut chunks = line.split(' ').filter(|chunk| !chunk.is_empty());
    if line.contains("   ") || line.contains('\t') || chunks.clone().take(4).any(is_log_mark) {
        return false;
    }
    let (mut words, mut others) = (0, 0);
    for chunk in &mut chunks {
        let core = chunk.trim_matches(|c| PUNCTUATION.contains(c));
        let han = core.chars().filter(|&c| is_han(c)).count();
        if han > 0 {
            words += han / 2;
        } else if core.chars().all(|c| c.is_alphabetic() || "-'’./".contains(c)) {
            words += usize::from(!core.is_empty());
        } else {
            others += 1 + usize::from(core.contains(['=', '{', '}', '|', '_', '(']));
        }
    }
    words >= FEWEST_WORDS && words >= 2 * others
}

/// A time of day to the second, or a level.
fn is_log_mark(chunk: &str) -> bool {
    let is_time = |part: &[u8]| matches!(part, [b':', b'0'..=b'5', b'0'..=b'9', b':', b'0'..=b'5']);
    chunk.as_bytes().windows(5).any(is_time)
        || matches!(
            chunk.trim_matches(['[', ']', ':']),
            "TRACE" | "DEBUG" | "INFO" | "WARN" | "WARNING" | "ERROR" | "FATAL" | "HELP" | "TYPE"
        )
}

const FEWEST_WORDS: usize = 3;
const PUNCTUATION: &str = ".,;:!?()[]\"'“”‘’«»¿¡*-–—…>&";

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn english_is_told_from_other_languages() {
        assert!(is_english("Ask the front desk for a key."));
        for other in [
            "Il a pris le train pour Lyon.",
            "Sie ist nicht in der Stadt.",
            "No es de aquí.",
            "请联系我们",
        ] {
            assert!(!is_english(other), "{other}");
        }
    }

    #[test]
    fn only_sentences_are_read() {
        let text = "\
id,name,city
7    Red Oak Table    120
2026-03-02 09:14:07 worker started on the first node
    total = price_of(item) * count if item else None
| one | two | three |
We met (at last!) on 3 May, and she said:
\"it's a well-known fault\".

请把合同寄给我们的客户。
";
        let found: Vec<_> =
            paragraphs(text, 0..text.len()).into_iter().map(|run| &text[run]).collect();
        let spoken = "We met (at last!) on 3 May, and she said:\n\"it's a well-known fault\".\n";
        assert_eq!(found, [spoken, "请把合同寄给我们的客户。\n"]);
    }
}
