//! Walks statements and declarations, and writes enums out as objects.

use super::classes::Body;
use super::{Parser, Step, TokenKind};

/// Whether anything of a statement is left at run time.
#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    Kept,
    Erased,
}

impl Parser<'_> {
    pub(super) fn statement(&mut self) -> Step<Fate> {
        let mark = self.mark();
        let fate = self.nested(|parser| match parser.token.text {
            "import" if !matches!(parser.peek().text, "(" | ".") => parser.import(),
            "export" => parser.export(),
            _ => match parser.declaration()? {
                Some(fate) => Ok(fate),
                None => parser.control_flow().map(|()| Fate::Kept),
            },
        })?;
        if fate == Fate::Erased {
            // The semicolon keeps the statements on either side apart.
            self.replace(mark, ";");
        }
        Ok(fate)
    }

    pub(super) fn block(&mut self) -> Step {
        self.expect("{")?;
        while !self.eat("}") {
            self.statement()?;
        }
        Ok(())
    }

    /// Reads a declaration, if one starts here.
    pub(super) fn declaration(&mut self) -> Step<Option<Fate>> {
        let next = self.peek();
        let names_something = next.is_word_on_same_line() && !OPERATOR_WORDS.contains(&next.text);
        match self.token.text {
            "async" if next.text == "function" => {
                self.advance();
                return self.nested(Self::declaration);
            }
            "function" => {
                if self.function()? == Body::Missing {
                    return self.end_erased().map(Some);
                }
            }
            "abstract" if next.text == "class" => {
                self.erase_token();
                self.class()?;
            }
            "class" => self.class()?,
            "const" if next.text == "enum" => {
                self.erase_token();
                self.enumeration()?;
            }
            "enum" => self.enumeration()?,
            "type" | "interface" if names_something => return self.type_declaration().map(Some),
            "namespace" | "module" if names_something => return self.namespace().map(Some),
            "declare" if names_something => return self.ambient().map(Some),
            _ if self.at_variables() => {
                self.variables()?;
                self.end_statement()?;
            }
            _ => return Ok(None),
        }
        Ok(Some(Fate::Kept))
    }

    pub(super) fn end_statement(&mut self) -> Step {
        if self.eat(";") {
            return Ok(());
        }
        if !(self.token.starts_line || self.at("}") || self.token.kind == TokenKind::End) {
            return self.unexpected();
        }
        // What was erased may be all that kept the next line from continuing this one.
        if self.edits.last().is_some_and(|edit| edit.range.end == self.previous_end) {
            self.insert(";");
        }
        Ok(())
    }

    pub(super) fn end_erased(&mut self) -> Step<Fate> {
        self.end_statement().map(|()| Fate::Erased)
    }

    /// Labels, `else`, `case` and the like are passed over as if they were statements: Node checks
    /// that they are in their places.
    fn control_flow(&mut self) -> Step {
        match self.token.text {
            "{" => return self.block(),
            ";" | "else" | "do" | "try" | "finally" => self.advance(),
            "if" | "while" | "with" | "switch" => {
                self.advance();
                self.expect("(")?;
                self.sequence()?;
                self.expect(")")?;
            }
            "for" => self.loop_head()?,
            "catch" => {
                self.advance();
                if self.at("(") {
                    self.signature()?;
                }
            }
            "case" => {
                self.advance();
                self.sequence()?;
                self.expect(":")?;
            }
            "return" | "throw" | "break" | "continue" => {
                self.advance();
                if !self.token.starts_line && !matches!(self.token.text, ";" | "}" | "") {
                    self.sequence()?;
                }
                self.end_statement()?;
            }
            _ if self.token.kind == TokenKind::Word && self.peek().text == ":" => {
                self.resume_at(self.peek().end());
            }
            _ => {
                self.sequence()?;
                self.end_statement()?;
            }
        }
        Ok(())
    }

    fn loop_head(&mut self) -> Step {
        self.advance();
        self.eat("await");
        self.expect("(")?;
        if self.at_variables() {
            self.variables()?;
        } else if !self.at(";") {
            self.sequence()?;
        }
        while self.eat(";") || self.eat("of") || self.eat("in") {
            if !self.at(";") && !self.at(")") {
                self.sequence()?;
            }
        }
        self.expect(")")
    }

    fn at_variables(&self) -> bool {
        match self.token.text {
            "var" | "let" | "const" => true,
            "using" => self.peek().is_word_on_same_line(),
            "await" => self.peek().text == "using",
            _ => false,
        }
    }

    fn variables(&mut self) -> Step {
        self.eat("await");
        self.advance();
        self.binding()?;
        while self.eat(",") {
            self.binding()?;
        }
        Ok(())
    }

    fn type_declaration(&mut self) -> Step<Fate> {
        let is_alias = self.word()? == "type";
        let name = self.word()?;
        self.types.insert(name);
        self.type_parameters()?;
        if is_alias {
            self.expect("=")?;
            self.any_type()?;
            return self.end_erased();
        }
        while self.eat("extends") || self.eat(",") {
            self.any_type()?;
        }
        self.bracketed().map(|()| Fate::Erased)
    }

    fn namespace(&mut self) -> Step<Fate> {
        self.advance();
        let name = self.word()?;
        self.types.insert(name);
        while self.eat(".") {
            self.word()?;
        }
        self.expect("{")?;
        while !self.eat("}") {
            if self.statement()? == Fate::Kept {
                return self.fail("a namespace may hold only types; use an object or a module");
            }
        }
        Ok(Fate::Erased)
    }

    fn ambient(&mut self) -> Step<Fate> {
        self.advance();
        if !matches!(self.token.text, "global" | "module" | "namespace") {
            return match self.nested(Self::declaration)? {
                Some(_) => Ok(Fate::Erased),
                None => self.unexpected(),
            };
        }
        while !matches!(self.token.text, "{" | ";" | "") {
            self.advance();
        }
        if self.at("{") { self.bracketed().map(|()| Fate::Erased) } else { self.end_erased() }
    }

    /// Each member becomes a property, a way back from its number, and a name for later members.
    fn enumeration(&mut self) -> Step {
        let head = self.mark();
        self.advance();
        let name = self.word()?;
        self.expect("{")?;
        self.replace(head, format!("var {name}; (($enum, $last = -1) => {{"));
        self.values.push(name);
        while !self.at("}") {
            let (start, key) = (self.mark(), self.token);
            self.member_name()?;
            let is_word = key.kind == TokenKind::Word;
            let quoted = if is_word { format!("\"{}\"", key.text) } else { key.text.to_owned() };
            self.replace(start, format!("$last = $enum[{quoted}] "));
            if self.eat("=") {
                self.expression()?;
            } else {
                self.insert("= $last + 1");
            }
            self.insert(format!("; if (typeof $last !== \"string\") $enum[$last] = {quoted};"));
            if is_word && !super::RESERVED.contains(&key.text) {
                self.insert(format!("const {} = $last;", key.text));
            }
            if !self.at(",") {
                break;
            }
            self.erase_token();
        }
        self.expect("}")?;
        self.insert(format!(")({name} ||= {{}});"));
        Ok(())
    }
}

/// After one of these, `type` or `module` was a variable.
const OPERATOR_WORDS: &[&str] = &["as", "in", "instanceof", "satisfies"];
