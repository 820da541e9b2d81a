//! Whether what follows `password=` is a password.
//!
//! The same label stands before variables, types, templates and prose, which the model must be able
//! to read. And a real password may be a common word, which must not be hidden everywhere else.

use std::ops::Range;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::detect::Standing;
use crate::detect::seek::{byte_before, run_start};

/// The values of the variables in an environment that look like credentials.
pub fn secrets_in(environment: impl Iterator<Item = (String, String)>) -> Vec<String> {
    let mut secrets = Vec::new();
    for (name, value) in environment {
        let name = name.to_ascii_uppercase();
        let last = name.rsplit('_').next().unwrap_or_default();
        let is_secret = SECRET_NAMES.iter().any(|word| name.contains(word))
            || ["KEY", "PASS", "PAT", "AUTH"].contains(&last)
            || name.ends_with("_PWD");
        let in_url =
            value.split_once("://").and_then(|(_, rest)| rest.rsplit_once('@')?.0.split_once(':'));
        let candidate = match in_url {
            Some((_, password)) => password,
            None if is_secret && !ABOUT_SECRETS.contains(&last) && !value.contains("://") => {
                value.trim()
            }
            None => continue,
        };
        if standing(candidate) == Some(Standing::Sure) && !is_path(candidate) {
            secrets.push(candidate.to_owned());
        }
    }
    secrets.sort_unstable();
    secrets.dedup();
    secrets
}

/// How far a value that stands for a password may spread. `None` for a filler or a template.
pub fn standing(value: &str) -> Option<Standing> {
    let small = value.to_ascii_lowercase();
    let is_template = match value.as_bytes() {
        [b'<', .., b'>'] | [b'[', .., b']'] | [b'{', .., b'}'] | [b'%', .., b'%' | b's'] => true,
        [b'$' | b'#', b'{' | b'(', ..] | [b'{', b'{', ..] => true,
        [b'$', name @ ..] => name.iter().all(|byte| byte.is_ascii_alphabetic() || *byte == b'_'),
        _ => small.starts_with("your") || small.ends_with("..."),
    };
    let is_mask = small.chars().all(|sign| sign == 'x' || !sign.is_alphanumeric());
    if is_template || is_mask || has(&WORDS.fillers, &small) {
        return None;
    }
    let stem = small.trim_end_matches(|sign: char| sign.is_ascii_digit() || sign == '!');
    let is_common = has(&WORDS.common, stem) || (is_words(value) && value.len() < 16);
    let is_short = value.len() < 6 || (stem.is_empty() && value.len() < 12);
    Some(if is_common || is_short { Standing::Local } else { Standing::Sure })
}

/// Judges a value in quotes, after a label that starts at `label`.
pub fn quoted(text: &str, label: usize, range: Range<usize>) -> Option<(usize, Standing)> {
    let value = &text[range.clone()];
    // In `input("Password: ") or get("x")` the quote after the label closes a literal.
    if value.starts_with([')', ',', ' ', ';', '+', ']', '}', ':']) || value.ends_with([' ', '(']) {
        return None;
    }
    let is_prose =
        value.split(' ').count() > 1 && value.split(' ').all(is_words) && value.contains("assword");
    let is_secret = if names_password(text, label) { !is_prose } else { is_credential(value) };
    Some((value.len(), standing(value).filter(|_| is_secret)?))
}

/// Judges a value without quotes, which may as well be code or prose.
pub fn unquoted(text: &str, label: usize, range: Range<usize>) -> Option<(usize, Standing)> {
    let sign = &text[label..range.start];
    let mut value = text[range.clone()].trim_end_matches(['.', ':']);
    if !value.contains(['(', '[', '{']) {
        value = value.trim_end_matches([')', ']', '}']);
    }
    if is_path(value) || is_expression(value) {
        return None;
    }
    let is_secret = match names_password(text, label) {
        false => is_credential(value),
        true if !is_words(value) => true,
        // A plain word is a variable or prose, except in a setting of the environment or a shell.
        true => {
            let is_setting = sign.starts_with(|first: char| first.is_ascii_uppercase())
                && !sign.contains(|letter: char| letter.is_ascii_lowercase())
                && !sign.ends_with("= ");
            let name = run_start(&text.as_bytes()[..label], label, |b| {
                b.is_ascii_alphabetic() || b == b'_'
            });
            let is_argument =
                b"-;?&".contains(&byte_before(text.as_bytes(), name)) && sign.ends_with('=');
            let is_own_name = value.to_ascii_lowercase().contains("pass");
            is_setting
                || is_argument
                || (has(&WORDS.common, value) && !is_own_name && !sign.ends_with("= "))
        }
    };
    Some((value.len(), standing(value).filter(|_| is_secret)?))
}

/// Whether a value is long and irregular enough to be a token or key.
pub fn is_credential(value: &str) -> bool {
    let has_digit = value.bytes().any(|byte| byte.is_ascii_digit());
    let has_letter = value.bytes().any(|byte| byte.is_ascii_alphabetic());
    let is_mixed = has_digit && has_letter && value.len() >= 12 || is_random(value);
    value.len() >= 8
        && is_mixed
        && !value.contains(' ')
        && !value.contains("://")
        && standing(value).is_some()
}

/// Whether a value changes between capitals, small letters and digits as often as chance would.
pub fn is_random(value: &str) -> bool {
    let class = |byte: &u8| (byte.is_ascii_uppercase(), byte.is_ascii_digit());
    let pairs =
        value.as_bytes().windows(2).filter(|pair| pair.iter().all(u8::is_ascii_alphanumeric));
    pairs.filter(|pair| class(&pair[0]) != class(&pair[1])).count() * 10 >= value.len() * 3
}

fn names_password(text: &str, label: usize) -> bool {
    !matches!(text.as_bytes()[label].to_ascii_lowercase(), b'a' | b'e' | b's' | b't')
}

/// Letters in one case or in camel case, joined as identifiers are.
fn is_words(value: &str) -> bool {
    value.bytes().all(|byte| byte.is_ascii_alphabetic() || b"_-.".contains(&byte))
        && (value.len() < 8 || !is_random(value))
}

fn is_path(value: &str) -> bool {
    let is_rooted = ["/", "~/", "./", "../"].iter().any(|root| value.starts_with(root));
    (is_rooted && !is_random(value)) || value.get(1..3) == Some(":\\")
}

/// `get_password()`, `env["KEY"]` or `args.password`.
fn is_expression(value: &str) -> bool {
    let head = value.split(['(', '[']).next().unwrap_or_default();
    let is_name = |name: &str| is_words(name.trim_end_matches(|sign: char| sign.is_ascii_digit()));
    (head.len() < value.len() || head.contains('.')) && head.split(['.', '_']).all(is_name)
}

fn has(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|entry| entry == word)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Words {
    fillers: String,
    common: String,
}

static WORDS: LazyLock<Words> = LazyLock::new(|| {
    toml::from_str(include_str!("../../../rules/passwords.toml"))
        .expect("a fixed file, which the tests load")
});

const SECRET_NAMES: [&str; 8] =
    ["SECRET", "TOKEN", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "APIKEY", "ACCESS_KEY"];
/// The last words of variables that say where a secret is, or what it is for.
const ABOUT_SECRETS: [&str; 8] =
    ["FILE", "PATH", "DIR", "NAME", "TYPE", "MODEL", "HEADER", "REGION"];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dictionary_passwords_do_not_spread_and_fillers_are_none() {
        for value in ["postgres", "admin123", "sunshine", "123456", "x9!"] {
            assert_eq!(standing(value), Some(Standing::Local), "{value}");
        }
        for value in ["", "****", "${DB_PASS}", "<password>", "None", "{{ vault.pw }}"] {
            assert_eq!(standing(value), None, "{value}");
        }
        assert_eq!(standing("v9Kq-tide"), Some(Standing::Sure));
    }

    #[test]
    fn only_credentials_are_taken_from_an_environment() {
        let environment = [
            ("CRM_API_KEY", "k3-crm-77q"),
            ("DATABASE_URL", "postgres://app:v9Kq-tide@db/shop"),
            ("PGPASSWORD", "postgres"),
            ("PWD", "/srv/app1"),
            ("TOKEN_FILE", "token-2.json"),
            ("MAX_TOKENS", "100000"),
            ("GOOGLE_APPLICATION_CREDENTIALS", "/etc/app/key.json"),
            ("KEYBOARD", "pc105-intl"),
        ];
        let environment = environment.into_iter().map(|(name, value)| (name.into(), value.into()));
        assert_eq!(secrets_in(environment), ["k3-crm-77q", "v9Kq-tide"]);
    }
}
