//! Walks imports and exports. A name that is only a type must leave them, or Node would look for it.

use std::collections::HashSet;
use std::ops::Range;

use super::statements::Fate;
use super::{Edit, Parser, Step, TokenKind};

/// One entry between the braces, with its comma.
pub struct Listed<'a> {
    /// Its name inside this module.
    name: &'a str,
    range: Range<usize>,
    list: List,
}

#[derive(Clone, Copy, PartialEq)]
enum List {
    Import,
    Export,
}

impl<'a> Parser<'a> {
    pub(super) fn import(&mut self) -> Step<Fate> {
        self.advance();
        if self.token.kind == TokenKind::Literal {
            return self.origin(Fate::Kept);
        }
        let only_types = self.at("type") && !matches!(self.peek().text, "," | "from");
        let fate = if only_types && self.eat("type") { Fate::Erased } else { Fate::Kept };
        loop {
            if self.at("{") {
                let entries = self.entries(List::Import)?;
                match fate {
                    Fate::Kept => self.listed.extend(entries),
                    Fate::Erased => self.types.extend(entries.iter().map(|entry| entry.name)),
                }
            } else {
                if self.eat("*") {
                    self.expect("as")?;
                }
                self.word()?;
            }
            if !self.eat(",") {
                break;
            }
        }
        if self.at("=") {
            return self.fail("`import x = …` is not supported; use `import x from …`");
        }
        self.expect("from")?;
        self.origin(fate)
    }

    pub(super) fn export(&mut self) -> Step<Fate> {
        self.advance();
        let is_default = self.eat("default");
        let only_types = self.at("type") && matches!(self.peek().text, "{" | "*");
        let fate = if only_types && self.eat("type") { Fate::Erased } else { Fate::Kept };
        if let Some(fate) = self.declaration()? {
            return Ok(fate);
        }
        if is_default {
            self.expression()?;
        } else if self.eat("*") {
            if self.eat("as") {
                self.advance();
            }
            self.expect("from")?;
            return self.origin(fate);
        } else {
            let entries = self.entries(List::Export)?;
            if self.eat("from") {
                return self.origin(fate);
            } else if fate == Fate::Kept {
                self.listed.extend(entries);
            }
        }
        self.end_statement().map(|()| fate)
    }

    /// Blanks the imports that no value uses, and the exports of this module's own types.
    pub(super) fn drop_listed_types(&mut self, values: &HashSet<&str>) {
        let exports = self.listed.iter().filter(|entry| entry.list == List::Export);
        let exported: HashSet<&str> = exports.map(|entry| entry.name).collect();
        for Listed { name, range, list } in self.listed.drain(..) {
            let is_type = match list {
                List::Import => !exported.contains(name),
                List::Export => self.types.contains(name),
            };
            if is_type && !values.contains(name) {
                self.edits.push(Edit { range, text: String::new() });
            }
        }
    }

    /// Reads `{ a, b as c, type d }`, erases what is marked as a type, and gives the rest.
    fn entries(&mut self, list: List) -> Step<Vec<Listed<'a>>> {
        let mut entries = Vec::new();
        self.expect("{")?;
        while !self.eat("}") {
            let mark = self.mark();
            let mut words = Vec::new();
            while matches!(self.token.kind, TokenKind::Word | TokenKind::Literal) {
                words.push(self.token.text);
                self.advance();
            }
            if !self.eat(",") && !self.at("}") {
                return self.unexpected();
            }
            let range = mark.token.start..self.previous_end;
            match (words.as_slice(), list) {
                (&["type", name] | &["type", _, "as", name], _) => {
                    self.types.insert(name);
                    self.replace(mark, "");
                }
                (&[name] | &[_, "as", name], List::Import)
                | (&[name] | &[name, "as", _], List::Export) => {
                    entries.push(Listed { name, range, list });
                }
                _ => return self.unexpected(),
            }
        }
        Ok(entries)
    }

    /// The module's name and attributes, and the end of the statement.
    fn origin(&mut self, fate: Fate) -> Step<Fate> {
        if self.token.kind != TokenKind::Literal {
            return self.unexpected();
        }
        self.loads_modules |= fate == Fate::Kept && !self.token.text[1..].starts_with("node:");
        self.advance();
        if !self.token.starts_line && (self.eat("with") || self.eat("assert")) {
            self.bracketed()?;
        }
        self.end_statement().map(|()| fate)
    }
}
