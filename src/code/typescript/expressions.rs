//! Walks expressions. Precedence does not matter for finding types, and a destructuring pattern
//! reads well enough as an expression, so neither has rules of its own.

use super::{Parser, Step, TokenKind, lexer};

/// What a colon after an expression would mean.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Plain,
    /// Between the `?` and the `:` of a conditional.
    FirstBranch,
}

impl Parser<'_> {
    /// Expressions with commas between them.
    pub(super) fn sequence(&mut self) -> Step {
        self.expression()?;
        while self.eat(",") {
            self.expression()?;
        }
        Ok(())
    }

    pub(super) fn expression(&mut self) -> Step {
        self.expression_in(Place::Plain)
    }

    /// A name or a pattern, its type and its initial value.
    pub(super) fn binding(&mut self) -> Step {
        if self.token.kind != TokenKind::Word && !self.at("{") && !self.at("[") {
            return self.unexpected();
        }
        self.primary()?;
        self.type_and_value()
    }

    pub(super) fn type_and_value(&mut self) -> Step {
        if (self.at("?") || self.at("!")) && !self.token.starts_line {
            self.erase_token();
        }
        self.annotation()?;
        if self.eat("=") { self.expression() } else { Ok(()) }
    }

    /// A template, with `inside` for each `${…}`.
    pub(super) fn template(&mut self, inside: fn(&mut Self) -> Step) -> Step {
        loop {
            let start = self.token.end();
            let Some(length) = lexer::template_length(&self.source[start..]) else {
                return self.fail("a template is not closed");
            };
            self.resume_at(start + length);
            if self.source[..start + length].ends_with('`') {
                return Ok(());
            }
            inside(self)?;
            if !self.at("}") {
                return self.unexpected();
            }
        }
    }

    /// A value with its members and calls, as after `extends`.
    pub(super) fn chain(&mut self) -> Step {
        self.primary()?;
        loop {
            let text = self.token.text;
            match text {
                "." => {
                    self.advance();
                    self.word()?;
                }
                "?." => {
                    self.advance();
                    if self.token.kind == TokenKind::Word {
                        self.advance();
                    }
                }
                "(" => self.elements(")")?,
                "[" => self.elements("]")?,
                "`" => self.template(Self::sequence)?,
                "++" | "--" if !self.token.starts_line => self.advance(),
                "!" if !self.token.starts_line && !self.rest().starts_with("!=") => {
                    self.erase_token();
                }
                "<" if self.guess(Self::call_type_arguments) => {}
                _ => return Ok(()),
            }
        }
    }

    fn expression_in(&mut self, place: Place) -> Step {
        self.nested(|parser| {
            loop {
                if parser.eat_arrow(place)? {
                    return Ok(());
                }
                parser.operand()?;
                while matches!(parser.token.text, "as" | "satisfies") && !parser.token.starts_line {
                    parser.erase(|parser| {
                        parser.advance();
                        parser.any_type()
                    })?;
                }
                if parser.eat_operator() {
                    continue;
                }
                if !parser.eat("?") {
                    return Ok(());
                }
                parser.expression_in(Place::FirstBranch)?;
                parser.expect(":")?;
            }
        })
    }

    fn eat_operator(&mut self) -> bool {
        if self.token.kind != TokenKind::Punctuation {
            return self.eat("in") || self.eat("instanceof");
        }
        let found = OPERATORS.iter().find(|operator| self.rest().starts_with(**operator));
        let found = found.filter(|operator| operator.len() >= self.token.text.len());
        found.inspect(|operator| self.resume_at(self.token.start + operator.len())).is_some()
    }

    fn operand(&mut self) -> Step {
        while PREFIXES.contains(&self.token.text) {
            self.advance();
        }
        match self.token.text {
            "yield" => {
                self.advance();
                let ends = matches!(self.token.text, ")" | "]" | "}" | "," | ";" | ":" | "");
                if !ends && !self.token.starts_line {
                    self.eat("*");
                    self.expression()?;
                }
                Ok(())
            }
            // `<T>value`. In brackets, so that an object after `=>` stays an object.
            "<" => {
                let mark = self.mark();
                self.type_arguments()?;
                self.replace(mark, "(");
                self.nested(Self::operand)?;
                self.insert(")");
                Ok(())
            }
            _ => self.chain(),
        }
    }

    fn primary(&mut self) -> Step {
        while self.at("new") && self.peek().text != "." {
            self.advance();
        }
        if self.at("async") && self.peek().text == "function" {
            self.advance();
        }
        match self.token.text {
            "(" => return self.elements(")"),
            "[" => return self.elements("]"),
            "{" => return self.object(),
            "`" => return self.template(Self::sequence),
            "function" => return self.function().map(drop),
            "class" => return self.nested(Self::class),
            "@" => return self.fail("decorators are not supported"),
            "/" => match lexer::pattern_length(self.rest()) {
                Some(length) => self.resume_at(self.token.start + length),
                None => return self.fail("a regular expression is not closed"),
            },
            _ if self.token.kind == TokenKind::Literal => self.advance(),
            _ => {
                let name = self.word()?;
                self.loads_modules |= name == "import";
                self.values.push(name);
            }
        }
        Ok(())
    }

    /// What stands between round or square brackets.
    fn elements(&mut self, close: &str) -> Step {
        self.advance();
        self.list(close, |parser| {
            parser.eat("...");
            if parser.at(",") { Ok(()) } else { parser.expression() }
        })
    }

    fn object(&mut self) -> Step {
        self.advance();
        self.list("}", |parser| {
            if parser.eat("...") {
                return parser.expression();
            }
            let key = parser.member_name()?;
            if parser.at("(") || parser.at("<") {
                parser.signature()?;
                return parser.block();
            }
            if !parser.at(":") {
                parser.values.push(key);
            }
            if parser.eat(":") || parser.eat("=") { parser.expression() } else { Ok(()) }
        })
    }

    /// Tells `f<T>(x)` from `a < b > c` by what follows, as TypeScript does.
    fn call_type_arguments(&mut self) -> Step {
        self.erase(Self::type_arguments)?;
        let fits = match self.token.text {
            "(" | "`" => true,
            "+" | "-" | "<" | ">" | "=" => false,
            ")" | "]" | "}" | "," | ";" | ":" | "." | "?." | "as" | "implements" | "" => true,
            _ => self.token.starts_line,
        };
        if fits { Ok(()) } else { Err(super::Stuck) }
    }

    fn eat_arrow(&mut self, place: Place) -> Step<bool> {
        let may_start = match self.token.text {
            "(" | "<" | "async" => true,
            _ => self.token.kind == TokenKind::Word && self.peek().text == "=>",
        };
        let mut has_body = false;
        let fits = may_start
            && self.guess(|parser| {
                let has_return_type = parser.arrow_head()?;
                // In `a ? (b) : c => d` the colon is the conditional's, unless another follows.
                has_body = has_return_type && place == Place::FirstBranch;
                if has_body {
                    parser.arrow_body(place)?;
                }
                if has_body && !parser.at(":") { Err(super::Stuck) } else { Ok(()) }
            });
        if fits && !has_body {
            self.arrow_body(place)?;
        }
        Ok(fits)
    }

    /// Reads up to and including `=>`, and says whether there was a return type.
    fn arrow_head(&mut self) -> Step<bool> {
        if self.at("async") && self.peek().text != "=>" {
            self.advance();
        }
        if self.token.kind == TokenKind::Word {
            self.advance();
            return self.expect("=>").map(|()| false);
        }
        // No line break may come after `return` or before `=>`, so the brackets move out to take in
        // the blanks.
        let opening = self.mark();
        self.type_parameters()?;
        self.expect("(")?;
        self.replace(opening, "(");
        self.parameters()?;
        let closing = self.mark();
        self.expect(")")?;
        let has_return_type = self.at(":");
        self.annotation()?;
        if has_return_type {
            self.replace(closing, "");
            self.insert(")");
        }
        self.expect("=>").map(|()| has_return_type)
    }

    fn arrow_body(&mut self, place: Place) -> Step {
        if self.at("{") { self.block() } else { self.expression_in(place) }
    }
}

const PREFIXES: &[&str] = &["!", "~", "+", "-", "++", "--", "typeof", "void", "delete", "await"];

/// Longer ones first.
#[rustfmt::skip]
const OPERATORS: &[&str] = &[
    ">>>=", ">>>", "===", "!==", "**=", "<<=", ">>=", "&&=", "||=", "??=",
    "==", "!=", "<=", ">=", "<<", ">>", "**", "&&", "||", "??",
    "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=",
    "=", "<", ">", "+", "-", "*", "/", "%", "&", "|", "^",
];
