//! Python's string literals and comments.
//!
//! The fields of f-strings are read as 3.12 reads them, and written so that 3.8 accepts them too.

use std::fmt::Write;

use super::Language;
use super::embedded::{self, Token};
use super::escapes::{Escapes, could_close_triple};
use super::place::{self, DEEPEST, Decoded, MARK, Scan, Site, Spelling, is_word_byte, skip};
use super::shape;

pub fn scan(text: &[u8]) -> Scan<Place> {
    let mut lexer = Lexer { text, at: 0, scan: Scan::new(), tokens: Vec::new(), outer: Vec::new() };
    let tokens = lexer.code();
    lexer.tokens.extend(tokens);
    let formatted = embedded::find(text, Language::Python, lexer.tokens, &mut lexer.scan);
    for literal in &mut lexer.scan.literals {
        let first = skip(text, literal.body.start, |byte| byte != MARK);
        if let Place::String(style) = &mut literal.place {
            style.doubled = formatted.get(&first).copied().unwrap_or_default();
        }
    }
    lexer.scan
}

pub enum Place {
    Comment,
    String(Style),
}

#[derive(Clone)]
pub struct Style {
    /// In lower case.
    prefix: String,
    quote: String,
    /// The quotes of the f-strings whose field this literal is in.
    outer: Vec<u8>,
    /// The characters that `%` or `.format` will read in this literal.
    doubled: &'static [char],
}

impl place::Place for Place {
    fn spell(&self, value: &str, site: &Site<'_>) -> Spelling {
        match self {
            Self::Comment => shape::in_line_comment(value),
            Self::String(style) => style.spell(value, site),
        }
    }
}

impl Style {
    fn spell(&self, value: &str, site: &Site<'_>) -> Spelling {
        let value = double(value, self.doubled);
        let braces: &[char] = if self.has_fields() { &['{', '}'] } else { &[] };
        let is_read_again = |c| braces.contains(&c) || self.doubled.contains(&c);
        let site = &Site { raw: site.raw.filter(|raw| !raw.text.contains(is_read_again)), ..*site };
        let quote = self.quote.as_bytes()[0];
        let is_triple = self.quote.len() == 3;
        let closes = value.contains(char::from(quote))
            && (!is_triple || could_close_triple(&value, quote, site));
        let is_foreign = |c| self.escapes().must_encode(c);

        if !self.outer.is_empty() {
            let is_barred =
                |c| c == '\\' || is_foreign(c) || self.outer.iter().any(|&q| c == char::from(q));
            if closes || value.contains(is_barred) {
                return self.splice(&self.character_codes(&value)?, site);
            }
        }
        if self.prefix.contains('r') {
            let is_kept = |c| site.stored && is_triple && "\r\n\t".contains(c);
            let escapes_next =
                value.ends_with('\\') || (site.follows_backslash() && !shape::is_name(&value));
            if closes || escapes_next || value.contains(|c| is_foreign(c) && !is_kept(c)) {
                let alone = Site { before: &[], raw: None, ..*site };
                let bytes = if self.prefix.contains('b') { "b" } else { "" };
                let inner = self.escapes().spell(&value, "\"", &alone)?;
                return self.splice(&format!("{bytes}\"{inner}\""), site);
            }
            return Ok(double(&value, braces));
        }
        let value = double(&value, braces);
        let special = &self.quote[..1];
        match is_triple {
            true if closes => self.escapes().spell_lines(&value, special, site),
            true => self.escapes().spell_lines(&value, "", site),
            false => self.escapes().spell(&value, special, site),
        }
    }

    /// Closes this literal, writes another, and opens this one again. Python joins the three.
    fn splice(&self, literal: &str, site: &Site<'_>) -> Spelling {
        let Self { prefix, quote, .. } = self;
        let byte = quote.as_bytes()[0];
        let makes_triple = match quote.len() {
            3 => site.before.last() == Some(&byte),
            _ => site.after.starts_with(&[byte; 2]),
        };
        match (site.follows_backslash(), makes_triple) {
            (true, _) => Err(shape::AFTER_ESCAPE),
            (_, true) => Err(shape::UNSURE),
            _ => Ok(format!("{quote} {literal} {prefix}{quote}")),
        }
    }

    /// An f-string such as `f'O{39:c}Brien'`, for a field, where no backslash may stand.
    fn character_codes(&self, value: &str) -> Spelling {
        if self.prefix.contains('b') {
            return Err(shape::UNSURE);
        }
        let mut literal = format!("f{}", self.quote);
        for c in value.chars() {
            match self.escapes().must_encode(c) || "'\"\\{}#".contains(c) {
                true => drop(write!(literal, "{{{}:c}}", u32::from(c))),
                false => literal.push(c),
            }
        }
        Ok(literal + &self.quote)
    }

    fn has_fields(&self) -> bool {
        self.prefix.contains(['f', 't'])
    }

    fn escapes(&self) -> Escapes {
        if self.prefix.contains('b') { Escapes::PythonBytes } else { Escapes::Python }
    }
}

struct Lexer<'a> {
    text: &'a [u8],
    at: usize,
    scan: Scan<Place>,
    /// Those of the fields read so far.
    tokens: Vec<Token<'a>>,
    outer: Vec<u8>,
}

impl<'a> Lexer<'a> {
    /// Reads to the end of the text or, in a field, to its `:` or `}`.
    fn code(&mut self) -> Vec<Token<'a>> {
        let text = self.text;
        let mut tokens = Vec::new();
        let mut brackets = 0_usize;
        while let Some(&byte) = text.get(self.at) {
            let start = self.at;
            self.at += 1;
            match byte {
                b':' | b'}' if brackets == 0 && !self.outer.is_empty() => {
                    self.at = start;
                    break;
                }
                b'#' => {
                    self.at = skip(text, start, |byte| byte != b'\n' && byte != b'\r');
                    self.scan.claim(text, start..self.at, Place::Comment);
                }
                b'\'' | b'"' => tokens.push(self.string(start, b"")),
                _ if is_word_byte(byte) => {
                    self.at = skip(text, start, is_word_byte);
                    let word = &text[start..self.at];
                    let is_prefix =
                        PREFIXES.iter().any(|it| word.eq_ignore_ascii_case(it.as_bytes()));
                    tokens.push(match text.get(self.at) {
                        Some(b'\'' | b'"') if is_prefix => self.string(self.at, word),
                        _ => Token::Word(word),
                    });
                }
                b'\\' => self.at = skip(text, self.at, |byte| byte.is_ascii_whitespace()),
                b'\n' if brackets == 0 => tokens.push(Token::Sign(b';')),
                _ if byte.is_ascii_whitespace() => {}
                _ => {
                    brackets += usize::from(b"([{".contains(&byte));
                    brackets = brackets.saturating_sub(usize::from(b")]}".contains(&byte)));
                    tokens.push(Token::Sign(byte));
                }
            }
        }
        tokens.push(Token::Sign(b';'));
        tokens
    }

    fn string(&mut self, open: usize, prefix: &[u8]) -> Token<'a> {
        let text = self.text;
        let width = if text[open..].starts_with(&[text[open]; 3]) { 3 } else { 1 };
        let quote = &text[open..open + width];
        let style = Style {
            prefix: String::from_utf8_lossy(prefix).to_lowercase(),
            quote: String::from_utf8_lossy(quote).into_owned(),
            outer: self.outer.clone(),
            doubled: &[],
        };
        let has_fields = style.has_fields();
        let mut decoded = Decoded::default();
        self.at = open + width;
        let mut start = self.at;
        loop {
            match text.get(self.at..).unwrap_or_default() {
                rest if rest.starts_with(quote) => {
                    self.segment(start, &style, &mut decoded);
                    self.at += width;
                    return Token::String(decoded);
                }
                [] => break,
                [b'\n' | b'\r', ..] if width == 1 => break,
                [b'\\', b'\r', b'\n', ..] => self.at += 3,
                [b'\\', b'N', b'{', ..] if !style.prefix.contains('r') => self.at += 3,
                [b'\\', b'{' | b'}', ..] => self.at += 1,
                [b'\\', _, ..] => self.at += 2,
                [b'{', b'{', ..] | [b'}', b'}', ..] if has_fields => {
                    self.at += 1;
                    self.segment(start, &style, &mut decoded);
                    self.at += 1;
                    start = self.at;
                }
                [b'{', ..] if has_fields => {
                    self.segment(start, &style, &mut decoded);
                    decoded.push_unknown();
                    self.field(quote[0]);
                    start = self.at;
                }
                _ => self.at += 1,
            }
        }
        // A placeholder in a literal that never closes is left to count as code.
        self.scan.unfinished = true;
        Token::Sign(b';')
    }

    fn segment(&mut self, start: usize, style: &Style, decoded: &mut Decoded) {
        self.scan.claim(self.text, start..self.at, Place::String(style.clone()));
        match style.prefix.contains('r') {
            true => decoded.copy(self.text, start..self.at),
            false => style.escapes().decode(self.text, start..self.at, decoded),
        }
    }

    /// Reads from a field's `{` to after its `}`.
    fn field(&mut self, quote: u8) {
        if self.outer.len() == DEEPEST {
            self.at = self.text.len();
            return;
        }
        self.at += 1;
        self.outer.push(quote);
        let tokens = self.code();
        self.tokens.extend(tokens);
        while let Some(&byte) = self.text.get(self.at) {
            match byte {
                b'{' => self.field(quote),
                _ => self.at += 1,
            }
            if byte == b'}' {
                break;
            }
        }
        self.outer.pop();
    }
}

fn double(value: &str, doubled: &[char]) -> String {
    value
        .chars()
        .flat_map(|c| std::iter::repeat_n(c, 1 + usize::from(doubled.contains(&c))))
        .collect()
}

const PREFIXES: [&str; 11] = ["r", "b", "f", "t", "u", "rb", "br", "rf", "fr", "rt", "tr"];
