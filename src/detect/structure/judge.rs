//! What a column holds, from its label, its neighbours and a sample of its values.
//!
//! The label and the neighbours set a bar, and the values must clear it on average. One rare name
//! among common ones is thus hidden with them, and one airport named after someone is not.

use std::cell::LazyCell;

use super::label::Meaning;
use super::value::Value;
use super::{shape, vocabulary};
use crate::detect::lexicon::lookup;
use crate::detect::names::likeness;
use crate::detect::phone;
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
    /// Mostly the names of other things. A full name among them is left to be read as free text.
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
        return is_mostly(values, shape::is_address).then_some(Judgement::Alike(Kind::EMAIL));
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
        (shape::is_national(value)
            || value.len() > 8 && (shape::is_dialled(value) || value.matches(' ').count() > 1))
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
    let is_under_name = matches!(setting.above, Meaning::Person | Meaning::Name);
    let Setting { for_people, for_things, .. } = setting;
    let has_capitals = || sample.iter().any(|value| starts_properly(value.raw(text)));
    let bar = match setting.meaning {
        Meaning::Person => return Some(Judgement::Persons),
        Meaning::Custom(kind) => return Some(Judgement::Custom(kind)),
        Meaning::Kind(Kind::ADDRESS) if are_streets(text, sample) => {
            return Some(Judgement::Alike(Kind::ADDRESS));
        }
        Meaning::Kind(kind) => return Some(Judgement::Labelled(kind)),
        Meaning::Token => return Some(Judgement::Tokens),
        Meaning::Thing => return Some(Judgement::Other),
        Meaning::Property | Meaning::Text if sample.len() < 3 || !has_capitals() => NEVER,
        Meaning::Property | Meaning::Text => 0.85,
        Meaning::Likely => 0.15,
        Meaning::Party if is_under_name => 0.1,
        Meaning::Party if for_people > 0 => 0.22,
        Meaning::Party if sample.len() > 2 => 0.29,
        Meaning::Party => 0.4,
        Meaning::Name => match (for_people, for_things) {
            (2.., 0) => 0.18,
            (1.., 0) => 0.25,
            (1.., _) => 0.35,
            (0, 0) if sample.len() > 2 => 0.4,
            (0, 1) if sample.len() > 2 && names.are_strangers() => 0.4,
            (0, 0) if sample.iter().all(|value| value.raw(text).contains(' ')) => 0.55,
            (0, 0 | 1) => 0.7,
            (0, _) => 0.8,
        },
        Meaning::Unknown | Meaning::Neutral => match (sample.len(), for_people, for_things) {
            _ if setting.above == Meaning::Person => 0.25,
            _ if is_under_name => 0.55,
            _ if !has_capitals() && !sample[0].raw(text).contains(' ') => return None,
            (2.., 1.., _) if names.are_strangers() => 0.28,
            (3.., 1.., _) => 0.5,
            (3.., 0, 0) => 0.6,
            (_, 1.., _) | (2.., _, 0) | (3.., ..) => 0.8,
            _ => NEVER,
        },
    };
    // A list of customers may be part people and part firms.
    let is_role = matches!(setting.meaning, Meaning::Likely | Meaning::Party);
    if bar < NEVER && names.clear(bar) && !names.are_namesakes(text, sample) {
        return Some(Judgement::People);
    }
    let are_others = || sample.len() > 2 && names.are_others(text, sample);
    match setting.meaning {
        Meaning::Property => Some(Judgement::Other),
        Meaning::Text => Some(Judgement::Open),
        Meaning::Likely => Some(Judgement::Some(0.28)),
        _ if is_role => None,
        Meaning::Name if for_things > 1 && for_people == 0 => Some(Judgement::Other),
        _ if sample.len() > 2 && names.proper > 0 && names.are_namesakes(text, sample) => {
            Some(Judgement::Other)
        }
        Meaning::Name if for_things > for_people || are_others() => Some(Judgement::Hardly),
        Meaning::Name => Some(Judgement::Some(LIKELY_ALONE)),
        _ => are_others().then_some(Judgement::Hardly),
    }
}

/// How much a sample looks like people.
struct Names {
    present: usize,
    /// How many start with a capital or in a script that has none.
    proper: usize,
    /// How many are names, or words in no list.
    possible: usize,
    repeated: usize,
    total: f32,
}

impl Names {
    fn of(text: &str, sample: &[Value]) -> Self {
        let mut names = Self { present: 0, proper: 0, possible: 0, repeated: 0, total: 0.0 };
        let mut seen = [("", 0.0); ENOUGH];
        for value in sample {
            let raw = value.raw(text);
            if shape::is_missing(raw) {
                continue;
            }
            let earlier = seen.iter().find(|(same, _)| *same == raw).map(|&(_, score)| score);
            let score = earlier.unwrap_or_else(|| name_score(text, *value));
            seen[names.present % ENOUGH] = (raw, score);
            names.present += 1;
            names.proper += usize::from(starts_properly(raw));
            names.possible += usize::from(score >= UNLISTED);
            names.repeated += usize::from(earlier.is_some());
            names.total += score;
            // A plain case needs no more.
            if names.present == ENOUGH && !(0.05..0.88).contains(&(names.total / ENOUGH as f32)) {
                break;
            }
        }
        names
    }

    fn clear(&self, bar: f32) -> bool {
        self.present > 0 && self.total >= bar * self.present as f32
    }

    /// Whether the values differ, and hardly any is an ordinary word: names from an unlisted land.
    fn are_strangers(&self) -> bool {
        self.possible * 10 >= self.present * 9 && self.repeated * 4 <= self.present
    }

    /// Whether the values are the names of other things: colours, products or states.
    fn are_others(&self, text: &str, sample: &[Value]) -> bool {
        self.proper * 2 > self.present
            && !self.clear(0.3)
            && sample.iter().all(|value| value.raw(text).len() <= shape::LONGEST_NAME)
    }

    /// Whether the values are places, firms or goods, which are often named after people.
    fn are_namesakes(&self, text: &str, sample: &[Value]) -> bool {
        if self.clear(0.9) {
            return false;
        }
        let (mut present, mut marked, mut goods) = (0, 0, 0);
        for value in
            sample.iter().map(|value| value.raw(text)).filter(|value| !shape::is_missing(value))
        {
            let noun = shape::split_last_word(value)
                .filter(|(front, last)| last.is_ascii() && !front.ends_with(','))
                .map(|(_, last)| lookup(last));
            present += 1;
            marked += usize::from(vocabulary::names_place_or_firm(value));
            goods += usize::from(noun.is_some_and(|noun| noun.english > 0 && noun.surname < 6));
        }
        marked * 3 >= present.max(4) || goods * 3 >= 2 * present.max(4)
    }
}

/// From 0 to 1. A word in lower case is more often a login or a keyword than a name.
pub fn name_score(text: &str, value: Value) -> f32 {
    let first = value.raw(text).as_bytes().first().copied().unwrap_or_default();
    if first.is_ascii_digit() || value.end - value.start > 4 * shape::LONGEST_NAME {
        return 0.0;
    }
    if shape::is_plain_name(text, value.range()) && !value.raw(text).starts_with("The ") {
        return likeness(value.raw(text));
    }
    let plain = value.plain(text);
    let name = shape::uncut(&plain).unwrap_or(&plain);
    let address = name.as_bytes().windows(2).position(|pair| pair == b" <");
    let name = address.map_or(name, |end| name[..end].trim_matches('"'));
    match name {
        _ if name.starts_with("The ") => 0.0,
        _ if shape::is_japanese_name(name) => likeness(name).max(0.6),
        _ if shape::is_proper(name) && !shape::is_camel_case(name) => likeness(name),
        _ if !shape::is_wordy(name) || name.contains(['.', '-']) && !name.contains(' ') => 0.0,
        _ => Some(likeness(name))
            .filter(|&score| score > 0.7 && name.len() > 2)
            .map_or(0.0, |score| score * 0.8),
    }
}

/// With a capital, a script that has none, or an escape that may be either.
fn starts_properly(raw: &str) -> bool {
    raw.starts_with(|first: char| first == '\\' || first.is_alphabetic() && !first.is_lowercase())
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
/// The likeness of a word that is in no list.
const UNLISTED: f32 = 0.28;
const NEVER: f32 = f32::INFINITY;
const ENOUGH: usize = 5;
