//! What the lexicon says of a known word. Only the search asks; what is stored never depends on it.

use std::ops::Range;

use super::layout::{self, Gap};
use crate::detect::lexicon::{self, Entry, Role};

/// What else a word may be, besides part of a known value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Word {
    /// An ordinary word, a place or a product: Will, Virginia, Jenkins.
    Everyday,
    /// One of those too, but more often a person: Mark, Jackson.
    MostlyName,
    /// A name so common that airports, streets and firms bear it.
    Name,
    Rare,
}

impl Word {
    pub fn stands_out(self) -> bool {
        matches!(self, Self::Name | Self::Rare)
    }
}

pub fn classify(form: &[u8]) -> Word {
    let entry = entry(form);
    // The ranked lists of words have many names in them; the English dictionary has none.
    let is_obscure = entry.english.max(entry.place).max(entry.term) <= 3;
    let is_noise = entry.english.max(entry.place).max(entry.term) == 0 && entry.word <= 2;
    match (entry.name(), entry.other()) {
        _ if entry.role != Role::None => Word::Everyday,
        (name, other) if name >= VERY_COMMON && name >= other + 5 && is_obscure => Word::Name,
        _ if is_noise => Word::Rare,
        (name, other) if name >= other + 2 => Word::MostlyName,
        _ => Word::Everyday,
    }
}

/// Whether a word of a local part such as `will.page` or `j.doe` could be its owner's.
pub fn may_be_name(form: &[u8]) -> bool {
    form.len() == 1 || classify(form).stands_out() || entry(form).name() >= COMMON
}

/// Whether two doubtful words are a given name and a surname, with nothing else in their cell.
pub fn is_full_name(text: &str, left: &Range<usize>, right: &Range<usize>) -> bool {
    let strengths = |range: &Range<usize>| entry(&super::token::normalise(&text[range.clone()]));
    layout::gap(&text[left.end..right.start]) == Gap::Space
        && is_capitalised(text, left)
        && is_capitalised(text, right)
        && layout::is_alone(text, &(left.start..right.end))
        && strengths(left).given >= COMMON
        && strengths(right).surname >= COMMON
}

/// Whether a doubtful word and a name are written as one name, or as items of one list.
pub fn go_together(text: &str, left: &Range<usize>, right: &Range<usize>) -> bool {
    let between = &text[left.end..right.start];
    let is_alike = is_capitalised(text, left) == is_capitalised(text, right);
    match layout::gap(between) {
        Gap::Glued => true,
        Gap::Elision => false,
        Gap::Joint => is_alike && !between.contains(['/', '@']),
        Gap::Space if between.contains('.') => false,
        Gap::Space if is_capitalised(text, left) => is_alike,
        Gap::Space => layout::is_alone(text, &(left.start..right.end)),
        Gap::Break if between == ", " && is_alike && is_capitalised(text, left) => true,
        Gap::Break => {
            is_alike
                && !between.contains(|c: char| c.is_alphanumeric() || c == ':')
                && layout::is_alone(text, left)
                && layout::is_alone(text, right)
        }
    }
}

fn is_capitalised(text: &str, range: &Range<usize>) -> bool {
    !text[range.start..].starts_with(char::is_lowercase)
}

fn entry(form: &[u8]) -> Entry {
    std::str::from_utf8(form).map(lexicon::lookup).unwrap_or_default()
}

/// Among the five thousand commonest.
const COMMON: u8 = 6;
/// Among the two hundred commonest.
const VERY_COMMON: u8 = 10;
