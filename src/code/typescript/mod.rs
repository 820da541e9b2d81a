//! Turns TypeScript into JavaScript by blanking out its types, so that any Node can run it.
//!
//! Node strips types itself only from 22.18, and even then refuses enums, parameter properties and
//! a type imported without `type`, all of which models write. The Rust compilers for TypeScript
//! recurse without bound, and this runs on untrusted text inside standin. So here is a parser that
//! builds no tree: it walks the grammar, notes what to blank, and has a budget of depth and steps.
//! Every line keeps its number, so Node's stack traces need no source map.

mod classes;
mod expressions;
mod lexer;
mod modules;
mod statements;
mod types;

use std::collections::HashSet;
use std::ops::Range;

use lexer::{Token, TokenKind};

/// A program without its types.
#[derive(Debug)]
pub struct Stripped {
    /// The JavaScript.
    pub code: String,
    /// Whether it may load anything but Node's own modules.
    pub loads_modules: bool,
}

/// Text that is not TypeScript, or not the part of it that can be run here.
#[derive(Debug, thiserror::Error)]
#[error("SyntaxError: {problem}, at line {line}, column {column}:\n{text}")]
pub struct SyntaxError {
    problem: &'static str,
    line: usize,
    column: usize,
    /// The whole line: part of one could hold part of a value, which is harder to recognise.
    text: String,
}

/// Removes the types from a module.
pub fn strip(source: &str) -> Result<Stripped, SyntaxError> {
    let mut parser = Parser::new(source);
    match parser.module() {
        Ok(()) => Ok(parser.finish()),
        Err(Stuck) => {
            let (offset, problem) = parser.furthest;
            let start = source[..offset].rfind('\n').map_or(0, |newline| newline + 1);
            Err(SyntaxError {
                problem,
                line: source[..start].matches('\n').count() + 1,
                column: source[start..offset].chars().count() + 1,
                text: source[start..].lines().next().unwrap_or_default().to_owned(),
            })
        }
    }
}

/// Words that cannot name a variable or a function in a module.
#[rustfmt::skip]
pub const RESERVED: &[&str] = &[
    "arguments", "await", "break", "case", "catch", "class", "const", "continue", "debugger",
    "default", "delete", "do", "else", "enum", "eval", "export", "extends", "false", "finally",
    "for", "function", "if", "implements", "import", "in", "instanceof", "interface", "let", "new",
    "null", "package", "private", "protected", "public", "return", "static", "super", "switch",
    "this", "throw", "true", "try", "typeof", "var", "void", "while", "with", "yield",
];

struct Parser<'a> {
    source: &'a str,
    token: Token<'a>,
    /// Where the token before this one ended.
    previous_end: usize,
    edits: Vec<Edit>,
    /// Every name used or declared as a value.
    values: Vec<&'a str>,
    /// Every name declared as a type.
    types: HashSet<&'a str>,
    /// Entries of import and export lists that go if their name turns out not to be a value.
    listed: Vec<modules::Listed<'a>>,
    loads_modules: bool,
    /// Offsets at which a guess has failed. Without them, nested guesses take exponential time.
    failed_guesses: HashSet<usize>,
    /// The fault that lies furthest in, which is the one to report when guesses have failed too.
    furthest: (usize, &'static str),
    depth: usize,
    /// Bytes that may still be read, counting those read again after a wrong guess.
    budget: usize,
}

/// Replaces a range with `text`, and as many blanks as keep what follows in its place.
struct Edit {
    range: Range<usize>,
    text: String,
}

/// A place to erase from, or to go back to.
#[derive(Clone, Copy)]
struct Mark<'a> {
    token: Token<'a>,
    previous_end: usize,
    edits: usize,
    values: usize,
}

/// The parser cannot go on; `Parser::furthest` says why.
struct Stuck;

type Step<T = ()> = Result<T, Stuck>;

impl<'a> Parser<'a> {
    fn new(source: &'a str) -> Self {
        Self {
            source,
            token: lexer::token_at(source, 0),
            previous_end: 0,
            edits: Vec::new(),
            values: Vec::new(),
            types: HashSet::new(),
            listed: Vec::new(),
            loads_modules: false,
            failed_guesses: HashSet::new(),
            furthest: (0, "unexpected text"),
            depth: 0,
            budget: source.len().saturating_mul(READINGS) + 4096,
        }
    }

    fn module(&mut self) -> Step {
        while self.token.kind != TokenKind::End {
            self.statement()?;
        }
        Ok(())
    }

    fn finish(mut self) -> Stripped {
        let values: HashSet<&str> = self.values.iter().copied().collect();
        self.drop_listed_types(&values);
        self.edits.sort_by_key(|edit| edit.range.start);
        let mut code = String::with_capacity(self.source.len());
        let mut copied = 0;
        for Edit { range, text } in &self.edits {
            code.push_str(&self.source[copied.min(range.start)..range.start]);
            code.push_str(text);
            for (index, old) in self.source[range.clone()].chars().enumerate() {
                match old {
                    '\n' | '\r' => code.push(old),
                    _ if index >= text.len() => code.push(' '),
                    _ => {}
                }
            }
            copied = range.end;
        }
        code.push_str(&self.source[copied..]);
        Stripped { code, loads_modules: self.loads_modules || values.contains("require") }
    }

    fn at(&self, text: &str) -> bool {
        self.token.text == text
    }

    fn peek(&self) -> Token<'a> {
        lexer::token_at(self.source, self.token.end())
    }

    /// The source from this token on.
    fn rest(&self) -> &'a str {
        &self.source[self.token.start..]
    }

    fn advance(&mut self) {
        self.resume_at(self.token.end());
    }

    fn resume_at(&mut self, offset: usize) {
        let token = lexer::token_at(self.source, offset);
        self.budget = self.budget.saturating_sub(token.end() - self.token.end().min(offset) + 1);
        (self.previous_end, self.token) = (offset, token);
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.at(text);
        if found {
            self.advance();
        }
        found
    }

    fn expect(&mut self, text: &str) -> Step {
        if self.eat(text) { Ok(()) } else { self.unexpected() }
    }

    fn word(&mut self) -> Step<&'a str> {
        let Token { kind: TokenKind::Word, text, .. } = self.token else {
            return self.unexpected();
        };
        self.advance();
        Ok(text)
    }

    /// Items with commas between them, up to and including `close`.
    fn list(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Step) -> Step {
        while !self.at(close) {
            item(self)?;
            if !self.eat(",") {
                break;
            }
        }
        self.expect(close)
    }

    fn unexpected<T>(&mut self) -> Step<T> {
        self.fail(match self.token.kind {
            TokenKind::End => "the program ends too early",
            TokenKind::Unclosed => "a string or comment is not closed",
            _ => "unexpected text",
        })
    }

    fn fail<T>(&mut self, problem: &'static str) -> Step<T> {
        if self.budget == 0 {
            self.furthest = (self.token.start, "the program is nested too deeply");
        } else if self.token.start >= self.furthest.0 {
            self.furthest = (self.token.start, problem);
        }
        Err(Stuck)
    }

    /// Every cycle in the grammar passes through here.
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Step<T>) -> Step<T> {
        if self.depth == DEEPEST || self.budget == 0 {
            self.budget = 0;
            return self.unexpected();
        }
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }

    /// Tries one reading of what comes next, and goes back if it does not fit.
    fn guess(&mut self, parse: impl FnOnce(&mut Self) -> Step) -> bool {
        let mark = self.mark();
        if self.failed_guesses.contains(&mark.token.start) {
            return false;
        }
        let fits = parse(self).is_ok();
        if !fits {
            self.failed_guesses.insert(mark.token.start);
            (self.token, self.previous_end) = (mark.token, mark.previous_end);
            self.edits.truncate(mark.edits);
            self.values.truncate(mark.values);
        }
        fits
    }

    fn mark(&self) -> Mark<'a> {
        let (edits, values) = (self.edits.len(), self.values.len());
        Mark { token: self.token, previous_end: self.previous_end, edits, values }
    }

    /// Puts `text` in the place of everything read since `mark`.
    fn replace(&mut self, mark: Mark, text: impl Into<String>) {
        self.edits.truncate(mark.edits);
        self.values.truncate(mark.values);
        self.edits.push(Edit { range: mark.token.start..self.previous_end, text: text.into() });
    }

    /// Adds `text` after the last token read.
    fn insert(&mut self, text: impl Into<String>) {
        self.edits.push(Edit { range: self.previous_end..self.previous_end, text: text.into() });
    }

    /// Reads something and leaves blanks in its place.
    fn erase(&mut self, parse: impl FnOnce(&mut Self) -> Step) -> Step {
        let mark = self.mark();
        parse(self)?;
        self.replace(mark, "");
        Ok(())
    }

    fn erase_token(&mut self) {
        let mark = self.mark();
        self.advance();
        self.replace(mark, "");
    }
}

const DEEPEST: usize = 256;

/// How many times over the source may be read. Real programs need less than three.
const READINGS: usize = 40;

#[cfg(test)]
mod tests;
