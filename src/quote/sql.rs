//! SQL's literals, quoted names and comments.
//!
//! Dialects disagree on whether a backslash escapes a quote. Where the dialect is not known, only
//! what means the same in all of them is written.

use super::escapes::Escapes;
use super::place::{self, Advice, Decoded, Literal, Scan, Site, Spelling};
use super::place::{
    ends_in_backslash, find, is_word_byte, line_end, skip, skip_doubled, skip_escaped,
};
use super::{Language, Target, guess, shape};

pub fn scan(text: &[u8], mut dialect: Language) -> Scan<Place> {
    let mut scan = Scan::new();
    let mut at = 0;
    let mut last_word: &[u8] = b"";
    // Where the open `[` ends, to the dialects in which it starts a name and not a list.
    let mut name_end = 0;
    while let Some(rest @ [byte, ..]) = text.get(at..) {
        let (start, claimed) = (at, scan.literals.len());
        let previous = text[..start].last().copied().unwrap_or(b'\n');
        let is_after = |word: &str| last_word.eq_ignore_ascii_case(word.as_bytes());
        at += 1;
        match rest {
            [b'\'' | b'"' | b'`', ..] => {
                // Only a dialect without backslash escapes can write `ESCAPE '\'`.
                if dialect == Language::Sql && is_after("escape") && rest.starts_with(br"'\'") {
                    dialect = Language::StandardSql;
                }
                let dialect = match byte {
                    b'`' => Language::StandardSql,
                    _ if is_after("e") && is_word_byte(previous) => Language::MySql,
                    _ => dialect,
                };
                let (standard, escaped) =
                    (|| skip_doubled(text, at, *byte), || end_with_escapes(text, at, *byte));
                let end = if dialect == Language::MySql { escaped() } else { standard() };

                if dialect == Language::Sql
                    && text[at..end].split(|it| it == byte).any(ends_in_backslash)
                {
                    scan.claim(text, start..text.len(), Place::Disputed);
                    break;
                }
                scan.unfinished |= end == text.len();
                scan.claim(text, at..end, Place::Quoted(char::from(*byte), dialect));
                let body = Decoded::verbatim(text, at..end);
                let is_json = |target: &Target| target.language() == Language::Json;
                let inner = guess::content(&body.text, dialect).filter(is_json);
                scan.nest(body, inner.filter(|_| dialect != Language::MySql));
                at = end + 1;
            }
            [b'-', b'-', ..] => at = line(text, start, Place::LineComment, &mut scan),
            [b'#', ..] if dialect == Language::MySql => {
                at = line(text, start, Place::LineComment, &mut scan)
            }
            [b'#', b' ', ..] if dialect == Language::Sql => {
                at = line(text, start, Place::Directive, &mut scan)
            }
            [b'.' | b'\\', b'a'..=b'z' | b'!', ..] if previous == b'\n' => {
                at = line(text, start, Place::Directive, &mut scan);
            }
            [b'/', b'*', ..] => {
                let end = find(text, start + 2, b"*/");
                scan.unfinished |= end.is_none();
                at = end.map_or(text.len(), |end| end + 2);
                // PostgreSQL nests comments, and MySQL runs those that start with `!`.
                if find(&text[..at], start + 2, b"/*").is_some() {
                    scan.claim(text, start..text.len(), Place::Disputed);
                    break;
                }
                let runs = rest.get(2) == Some(&b'!');
                scan.claim(
                    text,
                    start..at,
                    if runs { Place::Directive } else { Place::BlockComment },
                );
            }
            [b'[', b'a'..=b'z' | b'A'..=b'Z', ..]
                if !is_word_byte(previous) && !is_after("array") =>
            {
                at = skip(text, at, |byte| byte != b']');
                scan.claim(text, start..at, Place::Directive);
            }
            [b'[', ..] if start >= name_end && dialect != Language::MySql && !is_after("array") => {
                name_end = skip(text, at, |byte| byte != b']');
            }
            [b'$', b'$' | b'_' | b'a'..=b'z' | b'A'..=b'Z', ..] if !is_word_byte(previous) => {
                let body = skip(text, at, is_word_byte) + 1;
                let Some(tag) = text.get(start..body).filter(|tag| tag.ends_with(b"$")) else {
                    continue;
                };
                let end = find(text, body, tag).unwrap_or(text.len());
                scan.claim(text, body..end, Place::Dollars);
                let is_program = is_after("do") || is_after("as");
                scan.nest(
                    Decoded::verbatim(text, body..end),
                    is_program.then_some(Target::Code(dialect)),
                );
                at = end + tag.len();
            }
            _ if is_word_byte(*byte) => {
                at = skip(text, start, is_word_byte);
                last_word = &text[start..at];
                continue;
            }
            _ if byte.is_ascii_whitespace() => continue,
            _ => {}
        }
        last_word = b"";
        if start < name_end {
            let inside = scan.literals.split_off(claimed);
            if name_end < at.min(text.len()) {
                scan.claim(text, start..text.len(), Place::Disputed);
                break;
            }
            let bracketed =
                |it: Literal<Place>| Literal { place: Place::Listed(it.place.into()), ..it };
            scan.literals.extend(inside.into_iter().map(bracketed));
        }
    }
    scan
}

pub enum Place {
    LineComment,
    BlockComment,
    Quoted(char, Language),
    /// PostgreSQL's `$tag$…$tag$`.
    Dollars,
    /// A command of `sqlite3` or `psql` themselves, or a name in brackets.
    Directive,
    /// In a list, which some dialects read as a name that the first `]` ends.
    Listed(Box<Self>),
    /// After something that dialects read differently.
    Disputed,
}

impl place::Place for Place {
    fn spell(&self, value: &str, site: &Site<'_>) -> Spelling {
        // A dump that was read with `\'` in it goes back that way.
        let backslashed = site.raw.filter(|raw| {
            let meaning = Escapes::JavaScript.meaning(raw.text, "'\"");
            site.stored && raw.same_place && meaning.is_some_and(|it| it == value.as_bytes())
        });
        let backslashed =
            backslashed.filter(|_| shape::is_name(value)).map(|raw| raw.text.to_owned());
        match *self {
            _ if value.contains('\0') => Err(shape::UNSURE),
            Self::LineComment => shape::in_line_comment(value),
            Self::BlockComment => shape::in_block_comment(value, site),
            Self::Dollars => shape::only_if(
                !value.contains('$') && !site.before.ends_with(b"$"),
                value,
                shape::UNSURE,
            ),
            Self::Directive => shape::only_if(shape::is_plain(value), value, shape::UNSURE),
            Self::Listed(_) if value.contains(']') => Err(shape::UNSURE),
            Self::Listed(ref place) => place.spell(value, site),
            Self::Disputed => backslashed
                .map_or_else(|| shape::only_if(shape::is_plain(value), value, DISPUTED), Ok),
            Self::Quoted(quote, dialect) => {
                let doubled = value.replace(quote, &format!("{quote}{quote}"));
                let escapes_quote = value.split(quote).any(|piece| piece.ends_with('\\'));
                match (dialect, backslashed) {
                    (Language::StandardSql, _) => Ok(doubled),
                    _ if site.follows_backslash() && !value.starts_with(char::is_alphanumeric) => {
                        Err(shape::AFTER_ESCAPE)
                    }
                    (_, Some(raw)) => Ok(raw),
                    (Language::MySql, None) => Ok(doubled.replace('\\', "\\\\")),
                    _ if escapes_quote || (value.contains('\\') && !site.stored) => Err(BACKSLASH),
                    _ => Ok(doubled),
                }
            }
        }
    }
}

/// Claims the rest of a line, and returns its end.
fn line(text: &[u8], start: usize, place: Place, scan: &mut Scan<Place>) -> usize {
    let end = line_end(text, start);
    scan.claim(text, start..end, place);
    end
}

fn end_with_escapes(text: &[u8], mut at: usize, quote: u8) -> usize {
    loop {
        at = skip_escaped(text, at, |rest| rest[0] == quote);
        if text.get(at + 1) != Some(&quote) {
            return at;
        }
        at += 2;
    }
}

const BACKSLASH: Advice = "holds a backslash, which SQL dialects read differently. Pass it as a \
    bound parameter, or ask the user to set this tool's language to its dialect, such as `sqlite` or \
    `mysql`.";
const DISPUTED: Advice = "comes after a backslash before a quote, a nested comment, or a quote that is \
    still open at a `]`, which SQL dialects read differently. Write the statement without those: \
    double the quotes in strings, and put names in double quotes.";
