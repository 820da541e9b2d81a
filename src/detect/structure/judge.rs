//! What a column holds, from its label, its neighbours and a sample of its values.
//!
//! The label and the neighbours set a bar, and the values must clear it on average. One rare name
//! among common ones is thus hidden with them, and one airport named after someone is not.

use std::cell::LazyCell;

use super::label::Meaning;
use super::shape;
use super::value::Value;
use crate::detect::names::likeness;
use crate::detect::{email, phone};
use crate::kind::Kind;

/// What is known of a column apart from its values.
#[derive(Clone, Copy, Debug)]
pub struct Setting {
    pub meaning: Meaning,
    /// What its parent's label means.
    pub above: Meaning,
    /// How many neighbours say that the record is a person's, and how many that it is not.
    pub for_people: u8,
    pub for_things: u8,
}

/// What a column holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Judgement {
    /// People, by the label alone.
    Persons,
    /// People, by the values too.
    People,
    /// The values that are at least this much like names are people.
    Some(f32),
    /// The label names a kind, which each value must still fit.
    Labelled(Kind),
    /// Most values are of this kind.
    Alike(Kind),
    Custom(Kind),
    Tokens,
    /// Not people, but for a value that is unmistakably one.
    Hardly,
    Other,
    Open,
}

impl Judgement {
    pub fn hides(self) -> bool {
        matches!(self, Self::Persons | Self::People | Self::Alike(_) | Self::Custom(_))
    }
}

/// The questions asked of the columns, in order: the answers to one are evidence for the next.
#[derive(Clone, Copy, Debug)]
pub enum Round {
    Contacts,
    Labels,
    Numbers,
}

pub const ROUNDS: [Round; 3] = [Round::Contacts, Round::Labels, Round::Numbers];

impl Round {
    pub fn takes(self, meaning: Meaning) -> bool {
        let is_vague = matches!(meaning, Meaning::Unknown | Meaning::Neutral | Meaning::Party);
        is_vague || matches!(self, Self::Labels)
    }

    /// `None` leaves the column to a later round.
    pub fn judge(self, text: &str, setting: Setting, sample: &[Value]) -> Option<Judgement> {
        let values = sample.iter().map(|value| value.raw(text));
        match self {
            Self::Contacts => contacts(setting, values),
            Self::Labels => by_label(text, setting, sample),
            Self::Numbers => Some(numbers(setting, values)),
        }
    }
}

/// Unlabelled email addresses, and numbers that are written as telephone numbers.
fn contacts<'a>(
    setting: Setting,
    values: impl Iterator<Item = &'a str> + Clone,
) -> Option<Judgement> {
    if let Meaning::Kind(kind) = setting.above {
        // `"phone": {"ann": …}` is a column by its index; a secret's parts are a mixed lot.
        return (kind != Kind::SECRET).then_some(Judgement::Labelled(kind));
    }
    let first = values.clone().find(|value| value.len() > 6)?;
    if first.contains('@') {
        return is_mostly(values, email::is_address).then_some(Judgement::Alike(Kind::EMAIL));
    }
    if !first.starts_with(|sign: char| sign.is_ascii_digit() || sign == '+' || sign == '(') {
        return None;
    }
    let is_phone = |value: &str| value.len() > 8 && phone::is_plausible(value);
    let dialled =
        values.clone().filter(|value| shape::is_dialled(value) && is_phone(value)).count();
    let is_marked = dialled >= 2 && dialled * 5 >= values.clone().count();
    (is_marked && is_mostly(values, is_phone)).then_some(Judgement::Alike(Kind::PHONE))
}

/// Bare digits are telephone numbers only beside people, and only if they start as such.
fn numbers<'a>(setting: Setting, values: impl Iterator<Item = &'a str> + Clone) -> Judgement {
    let is_phone = |value: &str| {
        (shape::is_national(value) || value.len() > 8 && shape::is_dialled(value))
            && phone::is_plausible(value)
    };
    let are_phones = || {
        let marked = values.clone().filter(|value| is_phone(value)).count();
        marked > 0
            && marked * 4 >= values.clone().count()
            && is_mostly(values.clone(), phone::is_plausible)
    };
    match setting.meaning {
        _ if setting.for_people > 0 && are_phones() => Judgement::Alike(Kind::PHONE),
        Meaning::Party => Judgement::Some(LIKELY_ALONE),
        _ => Judgement::Open,
    }
}

fn by_label(text: &str, setting: Setting, sample: &[Value]) -> Option<Judgement> {
    let names = LazyCell::new(|| Names::of(text, sample));
    let are_people = |bar: f32| names.clear(bar);
    let leaning = i32::from(setting.for_people.min(2)) - i32::from(setting.for_things.min(2));
    let is_under_name = matches!(setting.above, Meaning::Person | Meaning::Name);
    Some(match setting.meaning {
        Meaning::Person => Judgement::Persons,
        Meaning::Custom(kind) => Judgement::Custom(kind),
        Meaning::Kind(Kind::ADDRESS) if are_streets(text, sample) => {
            Judgement::Alike(Kind::ADDRESS)
        }
        Meaning::Kind(kind) => Judgement::Labelled(kind),
        Meaning::Token => Judgement::Tokens,
        Meaning::Thing => Judgement::Other,
        Meaning::Property if sample.len() > 2 && are_people(0.85) => Judgement::People,
        Meaning::Property => Judgement::Other,
        Meaning::Text if sample.len() > 2 && are_people(0.8) => Judgement::People,
        Meaning::Text => Judgement::Open,
        Meaning::Likely if are_people(0.15) => Judgement::People,
        Meaning::Likely => Judgement::Some(0.28),
        Meaning::Party if is_under_name && are_people(0.1) => Judgement::People,
        Meaning::Party if are_people(if leaning > 0 { 0.22 } else { 0.36 }) => Judgement::People,
        Meaning::Party => return None,
        Meaning::Name => match leaning {
            2.. if are_people(0.18) => Judgement::People,
            1 if are_people(0.25) => Judgement::People,
            0 if are_people(if sample.len() > 2 { 0.45 } else { 0.55 }) => Judgement::People,
            0 if sample.len() > 2 && !are_people(0.3) => Judgement::Hardly,
            0.. => Judgement::Some(LIKELY_ALONE),
            _ if are_people(0.8) => Judgement::People,
            _ => Judgement::Other,
        },
        Meaning::Unknown | Meaning::Neutral => {
            let bar = match (sample.len(), leaning) {
                _ if setting.above == Meaning::Person => 0.25,
                _ if is_under_name => 0.55,
                (3.., 1..) => 0.5,
                (3.., 0) => 0.6,
                (_, 1..) | (2, 0) | (3.., _) => 0.8,
                _ => return None,
            };
            return are_people(bar).then_some(Judgement::People);
        }
    })
}

/// How much a sample looks like people.
struct Names {
    present: usize,
    total: f32,
}

impl Names {
    fn of(text: &str, sample: &[Value]) -> Self {
        let mut names = Self { present: 0, total: 0.0 };
        let mut seen: Option<(&str, f32)> = None;
        for value in sample {
            let raw = value.raw(text);
            if shape::is_missing(raw) {
                continue;
            }
            let score = match seen {
                Some((same, score)) if same == raw => score,
                _ => name_score(text, *value),
            };
            seen = Some((raw, score));
            names.present += 1;
            names.total += score;
            if names.present == ENOUGH_TO_REJECT && names.total < 0.2 {
                break;
            }
        }
        names
    }

    fn clear(&self, bar: f32) -> bool {
        self.present > 0 && self.total >= bar * self.present as f32
    }
}

/// From 0 to 1. A word in lower case is more often a login or a keyword than a name.
pub fn name_score(text: &str, value: Value) -> f32 {
    let first = value.raw(text).as_bytes().first().copied().unwrap_or_default();
    if first.is_ascii_digit() || value.end - value.start > 4 * shape::LONGEST_NAME {
        return 0.0;
    }
    let plain = value.plain(text);
    let name = shape::uncut(&plain).unwrap_or(&plain);
    let name = name.split_once(" <").map_or(name, |(shown, _)| shown.trim_matches('"'));
    match name {
        _ if shape::is_proper(name) => likeness(name),
        _ if !shape::is_wordy(name) || name.contains(['.', '-']) && !name.contains(' ') => 0.0,
        _ => Some(likeness(name)).filter(|&score| score > 0.6).map_or(0.0, |score| score * 0.8),
    }
}

fn are_streets(text: &str, sample: &[Value]) -> bool {
    let fitting = sample.iter().filter(|value| shape::fits(Kind::ADDRESS, &value.plain(text)));
    sample.len() > 1 && fitting.count() * 3 >= sample.len()
}

fn is_mostly<'a>(values: impl Iterator<Item = &'a str>, test: impl Fn(&str) -> bool) -> bool {
    let (mut passed, mut failed) = (0, 0);
    for value in values.filter(|value| !shape::is_missing(value)) {
        *(if test(value) { &mut passed } else { &mut failed }) += 1;
    }
    passed > 2 * failed
}

/// The likeness at which one value is a person in a column that is not all people.
const LIKELY_ALONE: f32 = 0.75;
const ENOUGH_TO_REJECT: usize = 6;
