//! BERT's WordPiece tokenizer, keeping each word's place in the text.

use std::collections::HashMap;
use std::ops::Range;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::VOCABULARY;
use super::error::Fault;
use crate::detect::names::is_han;

pub struct Vocabulary {
    ids: HashMap<String, usize>,
    case: Case,
    /// The ids that open and close a sequence.
    pub ends: [usize; 2],
    unknown: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Case {
    Kept,
    /// Lower case, without accents.
    Dropped,
}

/// A run of letters and digits, a Chinese character or a mark of punctuation.
pub struct Token {
    pub range: Range<usize>,
    /// At least one, and at most [`MOST_PIECES`].
    pub ids: Vec<usize>,
}

/// A word of more pieces than this is read as unknown.
pub const MOST_PIECES: usize = 12;

impl Vocabulary {
    /// From the lines of vocab.txt, for a model with `size` embeddings.
    pub fn new(lines: &str, case: Case, size: usize) -> Result<Self, Fault> {
        if lines.lines().count() > size {
            return Err(Fault::invalid(VOCABULARY, "it has more tokens than the model"));
        }
        let ids: HashMap<_, _> = lines.lines().map(str::to_owned).zip(0..).collect();
        let special = |token: &str| {
            ids.get(token)
                .copied()
                .ok_or_else(|| Fault::invalid(VOCABULARY, format!("{token} is missing")))
        };
        Ok(Self {
            ends: [special("[CLS]")?, special("[SEP]")?],
            unknown: special("[UNK]")?,
            ids,
            case,
        })
    }

    pub fn tokens(&self, text: &str, within: Range<usize>) -> Vec<Token> {
        let is_letter = |c: char| (c.is_alphanumeric() || is_combining_mark(c)) && !is_han(c);
        let mut tokens = Vec::new();
        let mut at = within.start;
        while let Some(first) = text[at..within.end].chars().next() {
            let rest = &text[at..within.end];
            let length = rest.find(|c| !is_letter(c)).unwrap_or(rest.len()).max(first.len_utf8());
            if !first.is_whitespace() && !first.is_control() {
                let ids = self.pieces(&rest[..length]).unwrap_or_else(|| vec![self.unknown]);
                tokens.push(Token { range: at..at + length, ids });
            }
            at += length;
        }
        tokens
    }

    /// The longest listed start of the word, then the longest listed start of the rest, and so on.
    fn pieces(&self, word: &str) -> Option<Vec<usize>> {
        if word.len() > LONGEST_WORD {
            return None;
        }
        let word: String = match self.case {
            Case::Kept => word.nfc().collect(),
            Case::Dropped => word.to_lowercase().nfd().filter(|&c| !is_combining_mark(c)).collect(),
        };
        let (mut ids, mut rest) = (Vec::new(), word.as_str());
        while !rest.is_empty() {
            let mut piece = format!("{}{rest}", if ids.is_empty() { "" } else { "##" });
            let mut length = rest.len();
            while !self.ids.contains_key(&piece) {
                length = Some(length - piece.pop()?.len_utf8()).filter(|&length| length > 0)?;
            }
            ids.push(self.ids[&piece]);
            rest = &rest[length..];
        }
        (1..=MOST_PIECES).contains(&ids.len()).then_some(ids)
    }
}

const LONGEST_WORD: usize = 100;

#[cfg(test)]
mod tests {
    use super::*;

    fn pieces(text: &str, case: Case) -> String {
        let listed = ["[UNK]", "[CLS]", "[SEP]", "Zo", "Z", "##ë", "##e", "zo", "'", "s", "王"];
        let vocabulary = Vocabulary::new(&listed.join("\r\n"), case, listed.len()).unwrap();
        let tokens = vocabulary.tokens(text, 0..text.len());
        tokens
            .iter()
            .flat_map(|token| &token.ids)
            .map(|&id| listed[id])
            .collect::<Vec<_>>()
            .join(" ")
    }

    #[test]
    fn words_are_cut_into_their_longest_pieces() {
        assert_eq!(
            pieces("Zoë's\tZoe\u{308} Zox王王", Case::Kept),
            "Zo ##ë ' s Zo ##ë [UNK] 王 王"
        );
        assert_eq!(pieces("ZOË \u{308}", Case::Dropped), "zo ##e [UNK]");
    }
}
