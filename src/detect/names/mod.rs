//! People's names, in free text and as whole values.

mod chinese;
mod likeness;

use std::ops::Range;

pub use self::likeness::likeness;
use super::fold::fold_into;
use super::lexicon::{Role, lookup};

/// Whether the word at `range`, which is also an ordinary word or a place, stands for a person.
pub fn reads_as_person(text: &str, range: Range<usize>) -> bool {
    let role = |word: Option<&str>| {
        let mut folded = String::new();
        fold_into(word.unwrap_or_default(), &mut folded);
        lookup(&folded).role
    };
    let before = &text[text.ceil_char_boundary(range.start.saturating_sub(24))..range.start];
    let after = &text[range.end..text.floor_char_boundary(range.end + 24)];
    let before = role(before.trim_end_matches([' ', '.', ',']).rsplit(' ').next());
    let after = role(after.split([' ', '.', ',']).nth(1));
    text[range].starts_with(char::is_uppercase)
        && (matches!(before, Role::Title | Role::Greeting | Role::Closing | Role::Relation)
            || after == Role::Speech)
}
