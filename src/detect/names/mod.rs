//! People's names, in free text and as whole values.
//!
//! Lists alone cannot tell `Will` from `will`, nor know every name, and a neural tagger is ten
//! thousand times too slow for a log. So the lexicon picks a few candidates, and a small model
//! reads the words around each. Chinese is cut into words instead. See `docs/names.md`.

mod chinese;
mod features;
mod likeness;
mod model;
mod passage;
mod tagger;
mod word;

use std::ops::Range;

use self::features::Reason;
pub use self::likeness::likeness;
use super::finding::{Finding, Standing};
use crate::kind::Kind;

/// Adds the names that lie `within` a text, in no order. The text outside is read as context.
pub fn find(text: &str, within: Range<usize>, out: &mut Vec<Finding>) {
    let judge = |_, features: &_| model::odds(features);
    tagger::tag(text, within.clone(), judge, |name| {
        let needed = if name.words > 1 { SURE_OF_SEVERAL } else { SURE_OF_ONE };
        let is_sure = name.words > 0 && name.odds > needed;
        let standing = if is_sure { Standing::Sure } else { Standing::Local };
        let rule = if name.reason == Reason::Cue { CUED } else { LIKELY };
        out.push(Finding::new(name.range, Kind::NAME, rule, standing));
    });
    chinese::find(text, within, |range, standing| {
        out.push(Finding::new(range, Kind::NAME, CHINESE, standing));
    });
}

/// Whether the word at `range` stands for a person here. It is known to be someone's name, and is
/// also an ordinary word, a place or a product.
pub fn reads_as_person(text: &str, range: Range<usize>) -> bool {
    if text[range.clone()].starts_with(chinese::is_han) {
        return chinese::reads_as_person(text, range);
    }
    tagger::judge_word(text, range.start, |_, features: &_| model::odds(features))
        .is_some_and(|odds| odds > ENOUGH_IF_KNOWN)
}

/// Why one of this module's rules flags a value.
pub fn explain(rule: &str) -> Option<&'static str> {
    match rule {
        LIKELY => Some("its words, and those around it, are those of a person's name"),
        CUED => Some("it follows a title, a greeting or an introduction"),
        CHINESE => Some("these characters are likelier a person's name than ordinary words"),
        _ => None,
    }
}

const LIKELY: &str = "name.text";
const CUED: &str = "name.cued";
const CHINESE: &str = "name.chinese";

// Log odds.
const SURE_OF_SEVERAL: f32 = 2.0;
const SURE_OF_ONE: f32 = 3.5;
const ENOUGH_IF_KNOWN: f32 = -1.0;
