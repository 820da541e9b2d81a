//! Percent-encoding, by the part of a URL that a value lands in.

use percent_encoding::{percent_decode_str, percent_encode_byte};

use super::guess;
use super::place::{self, MARK, Scan, Site, Spelling, find, skip};

pub fn scan(text: &[u8]) -> Scan<Place> {
    let mut scan = Scan::new();
    let start = skip(text, 0, |byte| byte.is_ascii_whitespace());
    let end = skip(text, start, |byte| !byte.is_ascii_whitespace());
    let is_form = guess::is_form(&text[start..]);
    let query = skip(&text[..end], start, |byte| !is_form && !b"?#".contains(&byte));
    // A value that comes first is the address itself, or its start.
    let first = start + usize::from(text.get(start) == Some(&MARK));
    let authority = find(&text[..query], first, b"://").map_or(first, |at| at + 3);
    let host_end = skip(&text[..query], authority, |byte| byte != b'/');
    let user_end = text[authority..host_end].iter().rposition(|&byte| byte == b'@');
    let user_end = authority + user_end.unwrap_or(0);
    scan.claim(text, 0..authority, Place::Outside);
    scan.claim(text, authority..user_end, Place::User);
    scan.claim(text, user_end..query, Place::Path);
    scan.claim(text, query..end, Place::Query);
    scan.claim(text, end..text.len(), Place::Outside);
    scan
}

pub enum Place {
    Outside,
    /// The name and password before the host.
    User,
    Path,
    Query,
}

impl place::Place for Place {
    fn spell(&self, value: &str, site: &Site<'_>) -> Spelling {
        let kept = match self {
            Self::Outside => return Ok(value.to_owned()),
            // These may have stood bare in the file, and none of them ends a parameter.
            _ if site.stored => "-._~!$'()*+,;=:@/%",
            Self::User => "-._~",
            Self::Path => "-._~@+:,'()",
            Self::Query => "-._~@:,'()",
        };
        if let Some(raw) = site.raw {
            let is_safe =
                |c: char| c.is_ascii_alphanumeric() || kept.contains(c) || "%+=".contains(c);
            let means = |text: &str| percent_decode_str(text).eq(value.bytes());
            let plus = if matches!(self, Self::Query) { " " } else { "+" };
            if raw.text.chars().all(is_safe)
                && (raw.same_place || means(&raw.text.replace('+', plus)))
            {
                return Ok(raw.text.to_owned());
            }
        }
        let mut spelling = String::with_capacity(value.len());
        for c in value.chars() {
            match c.is_ascii_alphanumeric()
                || kept.contains(c)
                || (site.stored && c.is_alphabetic())
            {
                true => spelling.push(c),
                false => spelling.extend(c.to_string().bytes().map(percent_encode_byte)),
            }
        }
        Ok(spelling)
    }
}
