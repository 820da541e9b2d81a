//! Finds the next token. What depends on the grammar is left to the parser: punctuation comes one
//! character at a time, so that `>>` can close two lists, and `/` and `` ` `` start nothing here.

#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub kind: TokenKind,
    pub text: &'a str,
    pub start: usize,
    pub starts_line: bool,
}

impl Token<'_> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    /// Whether this is a word, on the same line as the token before it.
    pub fn is_word_on_same_line(&self) -> bool {
        self.kind == TokenKind::Word && !self.starts_line
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum TokenKind {
    /// A name, a private name or a keyword.
    Word,
    /// A string or a number.
    Literal,
    Punctuation,
    Unclosed,
    End,
}

pub fn token_at(source: &str, offset: usize) -> Token<'_> {
    let mut rest = &source[offset..];
    loop {
        rest = rest.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        if rest.starts_with("//") || (rest.starts_with("#!") && rest.len() == source.len()) {
            rest = rest.trim_start_matches(|c| !is_line_break(c));
        } else if let Some((_, after)) = rest.strip_prefix("/*").and_then(|r| r.split_once("*/")) {
            rest = after;
        } else {
            break;
        }
    }
    let start = source.len() - rest.len();
    let (kind, length) = measure(rest);
    let starts_line = source[offset..start].contains(is_line_break);
    Token { kind, text: &rest[..length], start, starts_line }
}

/// The length of the regular expression that `text` starts with.
pub fn pattern_length(text: &str) -> Option<usize> {
    let mut in_class = false;
    let mut bytes = text.bytes().enumerate().skip(1);
    loop {
        match bytes.next()? {
            (_, b'\n') => return None,
            (_, b'\\') => drop(bytes.next()),
            (_, b'[') => in_class = true,
            (_, b']') => in_class = false,
            (index, b'/') if !in_class => return Some(index + 1 + word_length(&text[index + 1..])),
            _ => {}
        }
    }
}

/// The length of a template's text, with the `${` or the backquote that ends it.
pub fn template_length(text: &str) -> Option<usize> {
    let mut bytes = text.bytes().enumerate();
    loop {
        match bytes.next()? {
            (_, b'\\') => drop(bytes.next()),
            (index, b'`') => return Some(index + 1),
            (index, b'$') if text[index + 1..].starts_with('{') => return Some(index + 2),
            _ => {}
        }
    }
}

fn measure(text: &str) -> (TokenKind, usize) {
    match text.as_bytes() {
        [] => (TokenKind::End, 0),
        [b'/', b'*', ..] => (TokenKind::Unclosed, text.len()),
        [b'"' | b'\'', ..] => match string_length(text) {
            Some(length) => (TokenKind::Literal, length),
            None => (TokenKind::Unclosed, text.len()),
        },
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (TokenKind::Literal, number_length(text)),
        [b'.', b'.', b'.', ..] => (TokenKind::Punctuation, 3),
        [b'?', b'.', b'0'..=b'9', ..] => (TokenKind::Punctuation, 1),
        [b'?', b'.', ..] | [b'=', b'>', ..] | [b'+', b'+', ..] | [b'-', b'-', ..] => {
            (TokenKind::Punctuation, 2)
        }
        [b'#', ..] => (TokenKind::Word, 1 + word_length(&text[1..])),
        _ => match word_length(text) {
            0 => (TokenKind::Punctuation, 1),
            length => (TokenKind::Word, length),
        },
    }
}

fn word_length(text: &str) -> usize {
    let belongs = |c: char| {
        c.is_ascii_alphanumeric()
            || matches!(c, '_' | '$' | '\\')
            || !(c.is_ascii() || c.is_whitespace())
    };
    text.len() - text.trim_start_matches(belongs).len()
}

/// A signed exponent is left over and read as a sum, which changes nothing here.
fn number_length(text: &str) -> usize {
    let whole = word_length(text);
    match text[whole..].strip_prefix('.') {
        Some(fraction) => whole + 1 + word_length(fraction),
        None => whole,
    }
}

fn string_length(text: &str) -> Option<usize> {
    let mut bytes = text.bytes().enumerate().peekable();
    let (_, quote) = bytes.next()?;
    loop {
        match bytes.next()? {
            (_, b'\n') => return None,
            (_, b'\\') => {
                bytes.next_if(|&(_, byte)| byte == b'\r');
                bytes.next();
            }
            (index, byte) if byte == quote => return Some(index + 1),
            _ => {}
        }
    }
}

fn is_line_break(c: char) -> bool {
    matches!(c, '\n' | '\r' | '\u{2028}' | '\u{2029}')
}
