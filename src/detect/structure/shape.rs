//! What a value looks like, before any list of names is asked.

use super::signs::Signs;
use super::vocabulary::{self, Stock};
use crate::detect::lexicon::{Role, lookup};
use crate::detect::{email, phone};
use crate::kind::Kind;

/// Whether a value is empty, or is how a printer writes that it is.
pub fn is_missing(value: &str) -> bool {
    !value.chars().any(char::is_alphanumeric)
        || value.len() <= 10 && vocabulary::stock(value) == Some(Stock::Missing)
}

/// Whether a value is a type in a schema: `string`, `varchar(45)`, `character varying`.
pub fn is_type(value: &str) -> bool {
    let end = value.bytes().position(|byte| b" ([|;,?".contains(&byte)).unwrap_or(value.len());
    vocabulary::stock(&value[..end]) == Some(Stock::Type)
}

/// Whether a value only marks the place of one: `{name}`, `${NAME}`, `%s`, `<name>`, `[NAME_1]`.
pub fn is_template(value: &str) -> bool {
    match value.as_bytes() {
        [b'{', .., b'}'] | [b'<', .., b'>'] | [b'$' | b'#' | b'%', b'{' | b'(', ..] => true,
        [b'%', b's' | b'v' | b'd', ..] => true,
        [b'$', rest @ ..] => rest.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_'),
        [b'[', rest @ .., b']'] => rest.contains(&b'_') && !rest.contains(&b'@'),
        _ => false,
    }
}

/// A value without the dots that a printer left in cutting it, if it did.
pub fn uncut(value: &str) -> Option<&str> {
    let rest = value.strip_suffix("...").or_else(|| value.strip_suffix('…'))?;
    Some(rest.trim_end())
}

/// Whether a value is spelled as names are: a few capitalised words, and particles between them.
pub fn is_proper(value: &str) -> bool {
    if is_plain_name(value) {
        return value.len() <= LONGEST_NAME;
    }
    let mut words = value.split([' ', '\u{a0}']).filter(|word| !word.is_empty());
    is_wordy(value)
        && words.clone().next_back().is_some_and(is_capitalised)
        && words.all(|word| is_capitalised(word) || is_particle(word))
}

/// Whether a value is up to three words like `Ann` or `ANN`.
pub fn is_plain_name(value: &str) -> bool {
    let is_word = |word: &[u8]| match word {
        [first, rest @ ..] if first.is_ascii_uppercase() && !rest.is_empty() => {
            rest.iter().all(u8::is_ascii_lowercase) || rest.iter().all(u8::is_ascii_uppercase)
        }
        _ => false,
    };
    value.as_bytes().splitn(3, |&byte| byte == b' ').all(is_word)
}

/// Whether a value is one email address of the usual kind.
pub fn is_plain_address(value: &str) -> bool {
    let allowed = Signs::LETTER | Signs::DIGIT | Signs::JOINER | Signs::UNDERSCORE;
    let Some(at) = value.bytes().position(|byte| byte == b'@') else { return false };
    let (local, domain) = (&value[..at], &value[at + 1..]);
    let ending = domain.bytes().rev().take_while(u8::is_ascii_alphabetic).count();
    at > 0
        && ending > 1
        && domain[..domain.len() - ending].ends_with('.')
        && (Signs::of(local) | Signs::of(domain)).is_within(allowed)
}

/// Whether a value is one email address.
pub fn is_address(value: &str) -> bool {
    is_plain_address(value) || email::is_address(value)
}

/// Whether a value is as many digits as a telephone number has, with the usual signs between them.
pub fn is_plain_number(value: &str) -> bool {
    let digits = value.bytes().filter(u8::is_ascii_digit).count();
    (9..=15).contains(&digits)
        && value.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b' ' | b'+' | b'(' | b')' | b'-'))
}

/// Whether a value is a short word of ideographs, a space and another short word: `森 千代`.
pub fn is_japanese_name(value: &str) -> bool {
    let is_short = |word: &str| {
        (1..=4).contains(&word.chars().count())
            && word.chars().all(|sign| ('々'..='鿿').contains(&sign))
    };
    !value.is_ascii()
        && value
            .split_once([' ', '\u{3000}'])
            .is_some_and(|(family, given)| is_short(family) && is_short(given))
}

/// Whether a value is one word with a capital inside, as types are and few names.
pub fn is_camel_case(value: &str) -> bool {
    let bytes = value.as_bytes();
    let has_hump = |three: &[u8]| {
        three[0].is_ascii_alphabetic()
            && three[1].is_ascii_uppercase()
            && (three[0].is_ascii_lowercase() || three[2].is_ascii_lowercase())
    };
    bytes.windows(3).any(has_hump) && !bytes.contains(&b' ') && !value.starts_with("Mc")
}

/// Whether a value is a few words, with no signs but those of names.
pub fn is_wordy(value: &str) -> bool {
    let is_allowed = |sign: char| match sign {
        'a'..='z' | 'A'..='Z' | ' ' | '-' | '\'' | '.' | ',' => true,
        '\0'..='\x7f' => false,
        _ => !sign.is_numeric() && !"，。：；！？、（）".contains(sign),
    };
    value.len() <= LONGEST_NAME
        && value.starts_with(char::is_alphabetic)
        && value.chars().all(is_allowed)
        && value.bytes().filter(|&byte| byte == b' ').count() < MOST_WORDS
}

/// The length of the name that a text starts with: `Ann de Vries` in `Ann de Vries logged in`.
pub fn leading_name(text: &str) -> usize {
    let (mut at, mut end) = (0, 0);
    for word in text.split(' ').take(MOST_WORDS) {
        let bare = word.trim_end_matches([',', ';', '!', '?', ')']);
        if is_capitalised(bare) && is_wordy(bare) {
            // A full stop after a whole word ends the sentence; after an initial or `Dr` it does not.
            let stop = usize::from(bare.len() > 5 && bare.ends_with('.'));
            end = at + bare.len() - stop;
            if stop > 0 || bare.len() < word.len() {
                break;
            }
        } else if !is_particle(word) {
            break;
        }
        at += word.len() + 1;
    }
    end
}

/// Whether a value is a sentence, which may mention someone whatever its label.
pub fn is_prose(value: &str) -> bool {
    let is_function_word = |word: &str| {
        word.starts_with(|first: char| first.is_ascii_lowercase())
            && vocabulary::stock(word) == Some(Stock::Prose)
    };
    value.len() > LONGEST_NAME
        || value.bytes().any(|byte| byte == b' ')
            && value.split_ascii_whitespace().any(is_function_word)
}

/// Whether a whole value has the shape of a kind, given that its label names the kind.
pub fn fits(kind: Kind, value: &str) -> bool {
    match kind {
        Kind::EMAIL => return is_address(value),
        Kind::PHONE => return is_labelled_phone(value),
        _ => {}
    }
    let digits = value.chars().filter(|sign| sign.is_numeric()).count();
    let is_code =
        || value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b" -.".contains(&byte));
    match kind {
        Kind::ADDRESS => is_street(value) && (digits > 0 || !value.is_ascii()),
        Kind::BIRTH_DATE => is_date(value, digits),
        Kind::NATIONAL_ID => (6..=20).contains(&digits) && value.len() <= digits + 9 && is_code(),
        Kind::CARD => {
            (12..=19).contains(&digits) && !value.contains(char::is_alphabetic) && is_code()
        }
        Kind::IBAN => digits >= 8 && (15..=42).contains(&value.len()) && is_code(),
        _ => false,
    }
}

/// Whether a value could be a postal address, as against that of a host, a page or some memory.
fn is_street(value: &str) -> bool {
    let is_chinese = value.chars().filter(|&sign| sign >= '\u{2e80}').count() >= 4;
    let is_technical = value.contains(['@', '=', '{', '_', '<', '*', '`']) || value.contains("://");
    let has_word = |word: &str| word.chars().filter(|sign| sign.is_alphabetic()).count() > 2;
    value.len() <= LONGEST_ADDRESS
        && !is_technical
        && (is_chinese || value.contains(' ') && value.split(' ').any(has_word))
        && (is_chinese || value.contains(char::is_uppercase) || value.starts_with(char::is_numeric))
        && !value.starts_with("0x")
}

/// Whether a number is written as only telephone numbers are.
pub fn is_dialled(value: &str) -> bool {
    let groups = || value.split(|sign: char| !sign.is_ascii_digit()).map(str::len);
    value.starts_with(['+', '('])
        || value.contains('x')
        || groups().eq([3, 3, 4])
        || value.starts_with('0') && value.len() > 9 && value.contains([' ', '-', '/', '.'])
}

/// Whether bare digits start as national numbers do: with a trunk zero, or as a Chinese mobile.
pub fn is_national(value: &str) -> bool {
    match value.as_bytes() {
        [b'0', b'1'..=b'9', ..] => (10..=12).contains(&value.len()),
        [b'1', b'3'..=b'9', ..] => value.len() == 11,
        _ => false,
    }
}

fn is_labelled_phone(value: &str) -> bool {
    // A column of numbers with gaps in it is printed as floats.
    let value = value.strip_suffix(".0").unwrap_or(value);
    is_plain_number(value) || phone::is_plausible(value)
}

fn is_date(value: &str, digits: usize) -> bool {
    let words = value.split(|sign: char| !sign.is_alphabetic()).filter(|word| word.len() > 3);
    (5..=26).contains(&digits) && value.len() <= 40 && words.count() <= 2 && !value.contains('_')
}

/// Scripts without letter case count as capitalised, and so do `d'Arcy` and `al-Sayed`.
fn is_capitalised(word: &str) -> bool {
    let starts_well =
        |word: &str| word.starts_with(|c: char| c.is_alphabetic() && !c.is_lowercase());
    starts_well(word)
        || word.split_once(['\'', '’', '-']).is_some_and(|(a, b)| a.len() < 4 && starts_well(b))
}

fn is_particle(word: &str) -> bool {
    matches!(word, "y" | "e" | "i") || word.is_ascii() && lookup(word).role == Role::Particle
}

pub const LONGEST_NAME: usize = 80;
const LONGEST_ADDRESS: usize = 200;
const MOST_WORDS: usize = 7;
