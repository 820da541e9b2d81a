//! Gives servers, tools and arguments names that Python, TypeScript and a file system all accept.

use std::collections::HashSet;

use unicode_normalization::UnicodeNormalization;

/// A distinct identifier for each name, in order, none of them in `reserved`.
///
/// A name that is fine as it stands is served first, so `get-user` never takes `get_user` from its
/// owner. Letter case does not tell two apart, since it does not on every file system.
pub fn identifiers<'a>(names: impl IntoIterator<Item = &'a str>, reserved: &[&str]) -> Vec<String> {
    let wishes: Vec<_> = names.into_iter().map(|name| (name, identifier(name, reserved))).collect();
    let mut taken = HashSet::new();
    let is_served: Vec<bool> = wishes
        .iter()
        .map(|(name, wish)| name == wish && taken.insert(wish.to_lowercase()))
        .collect();
    let settle = |((_, wish), is_served): ((&str, String), bool)| {
        let mut name = wish.clone();
        let mut number = 1;
        while !is_served && !taken.insert(name.to_lowercase()) {
            // Counting from the size of the set soon finds room, however many share one wish.
            number = if number < 9 { number + 1 } else { number.max(taken.len()) + 1 };
            name = format!("{wish}_{number}");
        }
        name
    };
    wishes.into_iter().zip(is_served).map(settle).collect()
}

/// `find_contact` as `findContact`. An underscore at the end stays, since it is there for a reason.
pub fn camel_case(name: &str) -> String {
    let mut words = name.split('_');
    let first = words.next().unwrap_or_default().to_owned();
    let joined = words.fold(first, |joined, word| joined + &capitalized(word));
    if name.ends_with('_') { joined + "_" } else { joined }
}

pub fn capitalized(word: &str) -> String {
    let mut letters = word.chars();
    letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters).collect()
}

/// Names that `servers` itself exports, or that are files in it.
pub const RESERVED_FOR_SERVERS: &[&str] = &["ToolError", "call", "request", "index"];

/// Names that a wrapper's module uses. A module that exports `then` cannot be awaited.
#[rustfmt::skip]
pub const RESERVED_FOR_TOOLS: &[&str] = &[
    "index", "then", "default", "undefined", "builtins", "annotations", "TYPE_CHECKING", "Any",
    "Literal", "NotRequired", "TypedDict",
];

fn identifier(name: &str, reserved: &[&str]) -> String {
    let replaced: String =
        name.nfkc().take(LONGEST).map(|c| if is_letter_or_digit(c) { c } else { '_' }).collect();
    // Names with an underscore in front are the wrappers' own.
    match replaced.trim_start_matches('_') {
        "" => "unnamed".to_owned(),
        name if name.starts_with(|c: char| c.is_ascii_digit()) => format!("n{name}"),
        name if KEYWORDS.contains(&name) || reserved.contains(&name) => format!("{name}_"),
        name => name.to_owned(),
    }
}

/// Only ranges that every version of both languages takes as letters.
fn is_letter_or_digit(c: char) -> bool {
    c.is_ascii_alphanumeric()
        || (c.is_alphabetic()
            && matches!(c, 'À'..='ž' | 'Ё'..='џ' | 'ぁ'..='ゖ' | 'ァ'..='ー' | '一'..='龥' | '가'..='힣'))
}

/// In characters of up to three bytes, well under the 255 bytes of a file name.
const LONGEST: usize = 72;

#[rustfmt::skip]
const KEYWORDS: &[&str] = &[
    "False", "None", "True", "and", "as", "assert", "async", "await", "break", "class", "continue",
    "def", "del", "elif", "else", "except", "finally", "for", "from", "global", "if", "import",
    "in", "is", "lambda", "nonlocal", "not", "or", "pass", "raise", "return", "try", "while",
    "with", "yield",
];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn awkward_names_become_distinct_identifiers() {
        let names =
            ["get-user", "get_user", "Get_User", "import", "2fa", "../x", "", "index", "查找"];
        assert_eq!(
            identifiers(names, RESERVED_FOR_TOOLS),
            [
                "get_user_2",
                "get_user",
                "Get_User_3",
                "import_",
                "n2fa",
                "x",
                "unnamed",
                "index_",
                "查找"
            ]
        );
    }

    #[test]
    fn many_names_can_share_one_wish() {
        let given = identifiers(std::iter::repeat_n("?", 5000), &[]);
        assert_eq!(given.iter().collect::<HashSet<_>>().len(), 5000);
    }
}
