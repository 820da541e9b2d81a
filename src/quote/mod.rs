//! Writes values into code and files so that they stay data.
//!
//! [`target`] works out what a tool's argument is, and [`fill`] spells each value for the place
//! that its placeholder stands in, or refuses with advice for the model.
//!
//! Each language has a small lexer that answers one question: which kind of literal or comment
//! holds this placeholder? Full parsers lost because they guess past errors, and edits are fragments
//! that do not parse. The lexers never see a value, so no value can change how the text is read.

mod command;
mod csv;
mod embedded;
mod env;
mod escapes;
mod guess;
mod html;
mod javascript;
mod json;
mod language;
mod layers;
mod other;
mod place;
mod python;
mod shape;
mod shell;
mod sql;
mod target;
mod toml;
mod url;
mod yaml;

use std::ops::Range;

pub use language::Language;
use layers::{Draft, Outcome};
use place::MARK;
pub use target::{Call, Target, takes_code, target};

/// A placeholder and the value to write in its place.
#[derive(Clone)]
pub struct Slot<'a> {
    /// Where the placeholder stands in the text. Slots are sorted and do not overlap.
    pub range: Range<usize>,
    pub value: &'a str,
    /// How the value was spelled, if it arrived encoded.
    pub raw: Option<Raw<'a>>,
    /// The value is a cut or wrapped piece of a longer one.
    pub piece: bool,
    /// The value arrived as a bare JSON number.
    pub number: bool,
}

/// The bytes that an encoded value arrived as.
#[derive(Clone, Copy)]
pub struct Raw<'a> {
    pub text: &'a str,
    /// The placeholder stands in the kind of place that the value came from.
    pub same_place: bool,
}

/// A value that could not be written safely.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{advice}")]
pub struct Refusal {
    /// The index of the slot.
    pub slot: usize,
    /// Names the placeholder, and tells the model how to write the call. Never holds a value.
    pub advice: String,
}

/// Returns `text` with each slot's value in place of its placeholder. A placeholder that is the
/// code's own, as in `items[NAME_1]`, is left alone.
pub fn fill(text: &str, target: Target, slots: &[Slot<'_>]) -> Result<String, Refusal> {
    let marked = mark(text, slots.iter().map(|slot| &slot.range))?;
    let values = starting_values(text, &marked, target, slots);
    let mut drafts = drafts(text, slots, values.iter().copied());
    let mut requotes = layers::spell(&marked, target, &mut drafts).into_iter().peekable();

    let mut filled = Vec::with_capacity(text.len());
    let mut drafts = drafts.into_iter().enumerate();
    let mut skipped_to = 0;
    for at in 0..=marked.len() {
        while let Some(requote) = requotes.next_if(|requote| requote.range.start == at) {
            filled.extend_from_slice(requote.quote.as_bytes());
            skipped_to = requote.range.end;
        }
        match marked.get(at) {
            Some(&MARK) => {
                let Some((slot, draft)) = drafts.next() else {
                    continue;
                };
                let spelling = match (&draft.outcome, target) {
                    (Outcome::Spelled(spelling), _) => spelling,
                    (Outcome::Own, _) => draft.placeholder,
                    // Text that is only looked for can do no harm, so it gets a best guess.
                    (Outcome::Refused(_), Target::Search(_)) => {
                        slots[slot].raw.map_or(slots[slot].value, |raw| raw.text)
                    }
                    (Outcome::Refused(advice), _) => {
                        let advice = format!("{} {advice}", draft.placeholder);
                        return Err(Refusal { slot, advice });
                    }
                };
                filled.extend_from_slice(spelling.as_bytes());
            }
            Some(&byte) if at >= skipped_to => filled.push(byte),
            _ => {}
        }
    }
    Ok(String::from_utf8_lossy(&filled).into_owned())
}

/// Says of each placeholder whether it is the code's own, and so must not be looked up.
pub fn is_own(text: &str, target: Target, ranges: &[Range<usize>]) -> Vec<bool> {
    let Ok(marked) = mark(text, ranges.iter()) else {
        return vec![false; ranges.len()];
    };
    let slot = |range: &Range<usize>| Slot {
        range: range.clone(),
        value: "x",
        raw: None,
        piece: false,
        number: false,
    };
    let slots: Vec<_> = ranges.iter().map(slot).collect();
    let mut drafts = drafts(text, &slots, slots.iter().map(|slot| slot.value));
    layers::spell(&marked, target, &mut drafts);
    drafts.iter().map(|draft| matches!(draft.outcome, Outcome::Own)).collect()
}

/// The text with one [`MARK`] for each placeholder.
fn mark<'a>(
    text: &str,
    ranges: impl Iterator<Item = &'a Range<usize>>,
) -> Result<Vec<u8>, Refusal> {
    let mut marked = Vec::with_capacity(text.len());
    let mut copied = 0;
    for (slot, range) in ranges.enumerate() {
        let (Some(between), Some(_)) = (text.get(copied..range.start), text.get(range.clone()))
        else {
            return Err(Refusal {
                slot,
                advice: "Two placeholders overlap. Separate them.".into(),
            });
        };
        marked.extend_from_slice(between.as_bytes());
        marked.push(MARK);
        copied = range.end;
    }
    marked.extend_from_slice(&text.as_bytes()[copied..]);
    Ok(marked)
}

/// Each slot's value, or its raw bytes where those go back to where they came from and need no
/// quoting there.
fn starting_values<'a>(
    text: &'a str,
    marked: &[u8],
    target: Target,
    slots: &[Slot<'a>],
) -> Vec<&'a str> {
    let returning = |slot: &Slot<'a>| slot.raw.filter(|raw| raw.same_place && !target.runs());
    let values = slots.iter().map(|slot| returning(slot).map_or(slot.value, |raw| raw.text));
    if !slots.iter().any(|slot| returning(slot).is_some()) {
        return values.collect();
    }
    let mut trial = drafts(text, slots, values.clone());
    layers::spell(marked, target, &mut trial);
    let choose = |((tried, draft), slot): ((&'a str, &Draft<'_>), &Slot<'a>)| match &draft.outcome {
        Outcome::Spelled(spelling) if spelling == tried => tried,
        _ => slot.value,
    };
    values.zip(&trial).zip(slots).map(choose).collect()
}

fn drafts<'a>(
    text: &'a str,
    slots: &[Slot<'a>],
    values: impl Iterator<Item = &'a str>,
) -> Vec<Draft<'a>> {
    let draft = |(slot, value): (&Slot<'a>, &str)| Draft {
        placeholder: &text[slot.range.clone()],
        raw: slot.raw,
        piece: slot.piece,
        number: slot.number,
        outcome: Outcome::Spelled(value.to_owned()),
    };
    slots.iter().zip(values).map(draft).collect()
}

#[cfg(test)]
mod tests;
