//! The string, template and regular expression literals of JavaScript and TypeScript.

use super::embedded::{self, Token};
use super::escapes::Escapes;
use super::place::{self, DEEPEST, Decoded, MARK, Scan, Site, Spelling};
use super::place::{find, is_one_of, is_word_byte, line_end, skip, skip_escaped};
use super::{Language, html, shape};

pub fn scan(text: &[u8]) -> Scan<Place> {
    let at = if text.starts_with(b"#!") { line_end(text, 0) } else { 0 };
    let mut lexer =
        Lexer { text, at, scan: Scan::new(), tokens: Vec::new(), depth: 0, no_regex_before: 0 };
    let tokens = lexer.code();
    lexer.tokens.extend(tokens);
    embedded::find(text, Language::JavaScript, lexer.tokens, &mut lexer.scan);
    lexer.scan
}

#[derive(Clone, Copy)]
pub enum Place {
    LineComment,
    BlockComment,
    String(&'static str),
    Template,
    /// After `String.raw`.
    RawTemplate,
    Regex,
    /// The value of a JSX attribute, which has character references and no backslash escapes.
    Attribute(u8),
}

impl place::Place for Place {
    fn spell(&self, value: &str, site: &Site<'_>) -> Spelling {
        let opens_field = value.contains("${") || (value.ends_with('$') && site.may_precede(b'{'));
        let ends_opening = value.starts_with('{') && site.may_follow(b'$');
        match *self {
            Self::LineComment => shape::in_line_comment(value),
            Self::BlockComment => shape::in_block_comment(value, site),
            Self::String(quote) => Escapes::JavaScript.spell(value, quote, site),
            Self::Template => {
                let special = match (opens_field, ends_opening) {
                    (_, true) => "`${",
                    (true, _) => "`$",
                    _ => "`",
                };
                Escapes::JavaScript.spell_lines(value, special, site)
            }
            Self::RawTemplate => {
                let closes = value.contains(['`', '\r']) || value.ends_with('\\');
                match (closes || opens_field || ends_opening, site.follows_backslash()) {
                    (_, true) => shape::only_if(shape::is_name(value), value, shape::AFTER_ESCAPE),
                    (false, _) => Ok(value.to_owned()),
                    (true, _) => Ok(format!("${{{}}}", serde_json::Value::from(value))),
                }
            }
            Self::Regex if site.follows_backslash() => Err(shape::AFTER_ESCAPE),
            Self::Regex => {
                // A file's author may have left the dots of an address bare.
                let had_bare_dots = site.stored && site.raw.is_none();
                let special = &r".^$*+?()[]{}|/"[usize::from(had_bare_dots)..];
                Escapes::JavaScript.spell(value, special, &Site { raw: None, ..*site })
            }
            Self::Attribute(quote) => html::Place::Attribute(quote).spell(value, site),
        }
    }
}

struct Lexer<'a> {
    text: &'a [u8],
    at: usize,
    scan: Scan<Place>,
    /// Those of the template fields read so far.
    tokens: Vec<Token<'a>>,
    depth: usize,
    /// A search for the end of a regular expression failed up to here, and is not repeated.
    no_regex_before: usize,
}

impl<'a> Lexer<'a> {
    /// Reads to the end of the text or, in a template's field, to after its `}`.
    fn code(&mut self) -> Vec<Token<'a>> {
        let text = self.text;
        let mut tokens = Vec::new();
        let mut braces = 0_usize;
        // For each open parenthesis, whether a statement follows it, as after `if (…)`.
        let mut conditions = Vec::new();
        // For each open JSX tag, the depth of braces that it stands at.
        let mut tags = Vec::new();
        let mut wants_operand = true;
        while let Some(&byte) = text.get(self.at) {
            let start = self.at;
            let next = text.get(start + 1).copied().unwrap_or(b' ');
            let previous = text[..start].last().copied().unwrap_or(b' ');
            self.at += 1;
            let token = match byte {
                _ if byte.is_ascii_whitespace() => continue,
                b'/' if next == b'/' || next == b'*' => {
                    self.comment(start);
                    continue;
                }
                b'}' if braces == 0 && self.depth > 0 => break,
                b'/' if wants_operand && previous != b'<' && (next != b'>' || tags.is_empty()) => {
                    self.regex(start)
                }
                b'\'' | b'"' if previous == b'=' && tags.last() == Some(&braces) => {
                    self.at = skip(text, self.at, |other| other != byte) + 1;
                    self.scan.claim(text, start + 1..self.at - 1, Place::Attribute(byte));
                    Token::Word(b"attribute")
                }
                // Straight after a word, it is an apostrophe in the text of a JSX element.
                b'\'' | b'"' if wants_operand || !(is_word_byte(previous) || previous == MARK) => {
                    self.string(start)
                }
                b'`' => self.template(start),
                _ if is_word_byte(byte) || byte == b'$' => {
                    self.at = skip(text, start, |byte| is_word_byte(byte) || byte == b'$');
                    Token::Word(&text[start..self.at])
                }
                _ => Token::Sign(byte),
            };

            wants_operand = match token {
                Token::Word(word) => previous != b'.' && is_one_of(word, BEFORE_OPERAND),
                Token::String(_) | Token::Sign(b']' | MARK) => false,
                Token::Sign(b')') => conditions.pop().unwrap_or_default(),
                // `count++` and TypeScript's `count!` end an operand.
                Token::Sign(b'+' | b'-') if previous == byte => false,
                Token::Sign(b'!') => wants_operand,
                Token::Sign(sign) => {
                    match sign {
                        b'(' => conditions.push(matches!(
                            tokens.last(),
                            Some(Token::Word(word)) if is_one_of(word, "if while for with")
                        )),
                        b'{' => braces += 1,
                        b'}' => braces = braces.saturating_sub(1),
                        b'<' if wants_operand && previous != b'<' && next.is_ascii_alphabetic() => {
                            tags.push(braces);
                        }
                        b'>' if tags.last() == Some(&braces) => drop(tags.pop()),
                        _ => {}
                    }
                    true
                }
            };
            tokens.push(token);
        }
        tokens.push(Token::Sign(b';'));
        tokens
    }

    fn comment(&mut self, start: usize) {
        let text = self.text;
        if text[start + 1] == b'/' {
            let ends = |at: &usize| {
                matches!(text[*at..], [b'\n' | b'\r', ..] | [0xE2, 0x80, 0xA8 | 0xA9, ..])
            };
            self.at = (start..text.len()).find(ends).unwrap_or(text.len());
            return self.scan.claim(text, start..self.at, Place::LineComment);
        }
        let end = find(text, start + 2, b"*/");
        self.scan.unfinished |= end.is_none();
        self.at = end.map_or(text.len(), |end| end + 2);
        self.scan.claim(text, start..self.at, Place::BlockComment);
    }

    fn string(&mut self, open: usize) -> Token<'a> {
        let text = self.text;
        let quote = if text[open] == b'"' { "\"" } else { "'" };
        let mut end = open;
        loop {
            end = skip_escaped(text, end + 1, |rest| rest[0] == text[open] || rest[0] == b'\n');
            if !text[..end].ends_with(b"\\\r") || end == text.len() {
                break;
            }
        }
        self.at = end + 1;
        if text.get(end) != Some(&text[open]) {
            self.scan.unfinished = true;
            return Token::Sign(b';');
        }
        self.scan.claim(text, open + 1..end, Place::String(quote));
        let mut decoded = Decoded::default();
        Escapes::JavaScript.decode(text, open + 1..end, &mut decoded);
        Token::String(decoded)
    }

    fn template(&mut self, open: usize) -> Token<'a> {
        let text = self.text;
        let is_raw = text[..open].trim_ascii_end().ends_with(b"String.raw");
        let mut decoded = Decoded::default();
        while self.depth < DEEPEST {
            let start = self.at;
            let end = skip_escaped(text, start, |rest| rest[0] == b'`' || rest.starts_with(b"${"));
            let Some(&ending) = text.get(end) else { break };
            if is_raw {
                self.scan.claim(text, start..end, Place::RawTemplate);
                decoded.copy(text, start..end);
            } else {
                self.scan.claim(text, start..end, Place::Template);
                Escapes::JavaScript.decode(text, start..end, &mut decoded);
            }
            if ending == b'`' {
                self.at = end + 1;
                return Token::String(decoded);
            }
            decoded.push_unknown();
            self.at = end + 2;
            self.depth += 1;
            let tokens = self.code();
            self.tokens.extend(tokens);
            self.depth -= 1;
        }
        self.scan.unfinished = true;
        self.at = text.len();
        Token::Sign(b';')
    }

    /// Reads a regular expression, or just the slash if none ends on this line.
    fn regex(&mut self, open: usize) -> Token<'a> {
        let mut in_class = false;
        let mut at = open;
        while open >= self.no_regex_before {
            at = skip_escaped(self.text, at + 1, |rest| b"/[]\n".contains(&rest[0]));
            match self.text.get(at) {
                None | Some(b'\n') => self.no_regex_before = at,
                Some(b'/') if !in_class => {
                    self.scan.claim(self.text, open + 1..at, Place::Regex);
                    self.at = at + 1;
                    return Token::Word(b"regex");
                }
                Some(b'/') => {}
                Some(&bracket) => in_class = bracket == b'[',
            }
        }
        Token::Sign(b'/')
    }
}

const BEFORE_OPERAND: &str = "return typeof instanceof in of new delete void throw case do else \
    yield await from import default as";
