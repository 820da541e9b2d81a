//! Walks functions and classes.

use super::{Edit, Parser, Step, TokenKind};

/// Whether a function is real, or only one of its signatures.
#[derive(PartialEq)]
pub enum Body {
    Present,
    Missing,
}

impl<'a> Parser<'a> {
    pub(super) fn function(&mut self) -> Step<Body> {
        self.expect("function")?;
        self.eat("*");
        if self.token.kind == TokenKind::Word {
            self.values.push(self.token.text);
            self.advance();
        }
        self.signature()?;
        if self.at("{") { self.block().map(|()| Body::Present) } else { Ok(Body::Missing) }
    }

    /// Type parameters, parameters and return type. Gives the parameters that are also properties.
    pub(super) fn signature(&mut self) -> Step<Vec<&'a str>> {
        self.type_parameters()?;
        self.expect("(")?;
        let properties = self.nested(Self::parameters)?;
        self.expect(")")?;
        self.annotation()?;
        Ok(properties)
    }

    /// Reads up to the closing bracket.
    pub(super) fn parameters(&mut self) -> Step<Vec<&'a str>> {
        if self.at("this") && self.peek().text == ":" {
            self.erase(|parser| {
                parser.binding()?;
                parser.eat(",");
                Ok(())
            })?;
        }
        let mut properties = Vec::new();
        while !self.at(")") {
            let start = self.token.start;
            while MODIFIERS.contains(&self.token.text) && self.peek().kind == TokenKind::Word {
                self.erase_token();
            }
            if self.token.start != start {
                properties.push(self.token.text);
            }
            self.eat("...");
            self.binding()?;
            if !self.eat(",") {
                break;
            }
        }
        Ok(properties)
    }

    pub(super) fn class(&mut self) -> Step {
        self.expect("class")?;
        if self.token.kind == TokenKind::Word && !self.at("extends") && !self.at("implements") {
            self.values.push(self.token.text);
            self.advance();
        }
        self.type_parameters()?;
        if self.eat("extends") {
            self.chain()?;
            if self.at("<") {
                self.erase(Self::type_arguments)?;
            }
        }
        if self.at("implements") {
            self.erase(|parser| {
                while parser.eat("implements") || parser.eat(",") {
                    parser.any_type()?;
                }
                Ok(())
            })?;
        }
        self.expect("{")?;
        while !self.eat("}") {
            if !self.eat(";") {
                self.member()?;
            }
        }
        Ok(())
    }

    /// A member's name in a class or an object, with any `async`, `get`, `set` or `*` before it.
    pub(super) fn member_name(&mut self) -> Step<&'a str> {
        if matches!(self.token.text, "async" | "get" | "set") && self.precedes_name() {
            self.advance();
        }
        self.eat("*");
        let name = self.token.text;
        if self.eat("[") {
            self.expression()?;
            self.expect("]")?;
        } else if matches!(self.token.kind, TokenKind::Word | TokenKind::Literal) {
            self.advance();
        } else if self.at("@") {
            return self.fail("decorators are not supported");
        } else {
            return self.unexpected();
        }
        Ok(name)
    }

    fn member(&mut self) -> Step {
        let mark = self.mark();
        if self.at("static") && self.peek().text == "{" {
            self.advance();
            return self.block();
        }
        let mut is_real = true;
        while self.precedes_name() {
            match self.token.text {
                "static" => self.advance(),
                "declare" | "abstract" => {
                    is_real = false;
                    self.advance();
                }
                word if MODIFIERS.contains(&word) => self.erase_token(),
                _ => break,
            }
        }
        if self.at_index_signature() {
            is_real = false;
            self.bracketed()?;
        } else {
            self.member_name()?;
        }
        if self.at("?") {
            self.erase_token();
        }
        if self.at("(") || self.at("<") {
            let properties = self.signature()?;
            if self.at("{") {
                return self.body_assigning(&properties);
            }
            is_real = false;
        } else {
            self.type_and_value()?;
        }
        if !is_real {
            self.replace(mark, "");
        }
        // With its modifiers gone, the next member could read as more of this one.
        if !self.at(";") {
            self.insert(";");
        }
        Ok(())
    }

    /// A method's body. A constructor stores its parameter properties once `this` exists.
    fn body_assigning(&mut self, properties: &[&str]) -> Step {
        self.expect("{")?;
        let mut offset = self.previous_end;
        while !self.eat("}") {
            let calls_super = self.at("super") && self.peek().text == "(";
            self.statement()?;
            if calls_super {
                offset = self.previous_end;
            }
        }
        let assignments = properties.iter().map(|name| format!(";this.{name} = {name};"));
        for text in assignments {
            self.edits.push(Edit { range: offset..offset, text });
        }
        Ok(())
    }

    fn precedes_name(&self) -> bool {
        let next = self.peek();
        let is_name = matches!(next.kind, TokenKind::Word | TokenKind::Literal);
        !next.starts_line && (is_name || next.text == "[" || next.text == "*")
    }

    fn at_index_signature(&self) -> bool {
        self.at("[") && super::lexer::token_at(self.source, self.peek().end()).text == ":"
    }
}

const MODIFIERS: &[&str] = &["public", "protected", "private", "readonly", "override"];
