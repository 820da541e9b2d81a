//! Finds where a type ends. The callers blank it out.

use super::{Parser, Step, TokenKind};

impl Parser<'_> {
    /// Erases `: Type`, if it is there.
    pub(super) fn annotation(&mut self) -> Step {
        if !self.at(":") {
            return Ok(());
        }
        self.erase(|parser| {
            parser.advance();
            parser.any_type()
        })
    }

    /// Erases `<T extends U = V, …>`, if it is there.
    pub(super) fn type_parameters(&mut self) -> Step {
        if !self.at("<") {
            return Ok(());
        }
        self.erase(|parser| {
            parser.advance();
            parser.list(">", |parser| {
                while matches!(parser.word()?, "const" | "in" | "out")
                    && parser.token.kind == TokenKind::Word
                    && !parser.at("extends")
                {}
                for introducer in ["extends", "="] {
                    if parser.eat(introducer) {
                        parser.any_type()?;
                    }
                }
                Ok(())
            })
        })
    }

    pub(super) fn type_arguments(&mut self) -> Step {
        self.expect("<")?;
        self.list(">", Self::any_type)
    }

    pub(super) fn any_type(&mut self) -> Step {
        self.nested(|parser| {
            loop {
                parser.union_type()?;
                if parser.token.starts_line || !parser.eat("extends") {
                    return Ok(());
                }
                // In `infer T extends U`, no branches follow.
                parser.union_type()?;
                if parser.eat("extends") {
                    parser.union_type()?;
                }
                if !parser.eat("?") {
                    return Ok(());
                }
                parser.any_type()?;
                parser.expect(":")?;
            }
        })
    }

    /// Passes over a bracketed part of a type. Inside one, only brackets need to make sense.
    pub(super) fn bracketed(&mut self) -> Step {
        let close = match self.token.text {
            "(" => ")",
            "[" => "]",
            "{" => "}",
            _ => return self.unexpected(),
        };
        self.advance();
        self.nested(|parser| {
            while !parser.eat(close) {
                match parser.token.text {
                    "(" | "[" | "{" => parser.bracketed()?,
                    "`" => parser.template(Self::any_type)?,
                    ")" | "]" | "}" | "" | "/" | "%" | "!" => return parser.unexpected(),
                    _ if parser.rest().starts_with("&&") || parser.rest().starts_with("||") => {
                        return parser.unexpected();
                    }
                    _ => parser.advance(),
                }
            }
            Ok(())
        })
    }

    fn union_type(&mut self) -> Step {
        self.eat_type_operator();
        loop {
            self.single_type()?;
            if !self.eat_type_operator() {
                return Ok(());
            }
        }
    }

    fn eat_type_operator(&mut self) -> bool {
        let is_logical = self.rest().starts_with("||") || self.rest().starts_with("&&");
        !is_logical && (self.eat("|") || self.eat("&"))
    }

    fn single_type(&mut self) -> Step {
        while self.at_type_prefix() {
            self.advance();
        }
        match self.token.text {
            "<" | "(" => {
                self.type_parameters()?;
                let has_parameters = self.at_parameters_of_type();
                self.bracketed()?;
                if has_parameters && self.eat("=>") {
                    return self.any_type();
                }
            }
            "{" | "[" => self.bracketed()?,
            "`" => self.template(Self::any_type)?,
            _ if self.token.kind == TokenKind::Literal => self.advance(),
            _ => {
                if self.word()? == "import" {
                    self.bracketed()?;
                }
                if !self.token.starts_line && self.eat("is") {
                    return self.any_type();
                }
                while self.eat(".") {
                    self.word()?;
                }
                // After a keyword, as in `count as number < 3`, it is a comparison.
                let name = &self.source[..self.previous_end];
                let is_keyword = name.ends_with(" number") || name.ends_with(" any");
                if self.at("<") && !self.token.starts_line && !is_keyword {
                    self.type_arguments()?;
                }
            }
        }
        while self.at("[") && !self.token.starts_line {
            self.bracketed()?;
        }
        Ok(())
    }

    fn at_type_prefix(&self) -> bool {
        match self.token.text {
            "-" | "new" | "typeof" | "keyof" | "readonly" => true,
            "infer" | "unique" | "asserts" | "abstract" => self.peek().is_word_on_same_line(),
            _ => false,
        }
    }

    /// Tells `(x: T) => U` from the bracketed return type in `(x): (T | U) => x`.
    fn at_parameters_of_type(&self) -> bool {
        let first = self.peek();
        let second = super::lexer::token_at(self.source, first.end());
        matches!(first.text, ")" | "..." | "{" | "[")
            || (first.kind == TokenKind::Word && matches!(second.text, ":" | "," | "?" | ")"))
    }
}
