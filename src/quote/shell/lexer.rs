//! Splits a shell script into commands, their words and their here-documents.

use std::ops::Range;

use super::{Place, Quoting};
use crate::quote::escapes::Escapes;
use crate::quote::place::{DEEPEST, Decoded, Literal, MARK, Scan};
use crate::quote::place::{
    ends_in_backslash, is_one_of, is_word_byte, line_end, skip, skip_escaped,
};
use crate::quote::{Language, Target};

pub fn read(text: &[u8]) -> (Scan<Place>, Vec<Command>) {
    let mut lexer = Lexer {
        text,
        at: 0,
        scan: Scan::new(),
        commands: Vec::new(),
        pending: Vec::new(),
        depth: 0,
    };
    lexer.commands();
    (lexer.scan, lexer.commands)
}

#[derive(Default)]
pub struct Command {
    pub assignments: Vec<Decoded>,
    pub words: Vec<Decoded>,
    /// Its here-documents and here-strings.
    pub input: Vec<Decoded>,
    /// The language of the file that its output goes to.
    pub output: Option<Language>,
    /// The index of the command that its output goes to.
    pub pipe: Option<usize>,
}

/// A here-document whose body starts on the next line.
struct Document {
    command: usize,
    end: Vec<u8>,
    is_verbatim: bool,
    strips_tabs: bool,
}

struct Lexer<'a> {
    text: &'a [u8],
    at: usize,
    scan: Scan<Place>,
    commands: Vec<Command>,
    pending: Vec<Document>,
    depth: usize,
}

impl Lexer<'_> {
    /// Reads to the end of the text or, in `$(…)`, to after its parenthesis.
    fn commands(&mut self) {
        let mut current = self.begin();
        // The patterns of a `case` close parentheses that were never opened.
        let (mut parentheses, mut cases) = (0_usize, 0_usize);
        // The parentheses of `name=(…)` hold words, and no command.
        let mut in_array = false;
        while let Some(rest @ [byte, ..]) = self.text.get(self.at..) {
            let start = self.at;
            self.at += 1;
            let in_test = self.commands[current].words.first().is_some_and(|it| it.text == b"[[")
                && self.commands[current].words.last().is_some_and(|it| it.text != b"]]");
            match rest {
                [b' ' | b'\t', ..] => {}
                [b'\\', b'\n', ..] => self.at += 1,
                [b'#', ..] => {
                    self.at = line_end(self.text, start);
                    self.claim(start..self.at, Quoting::Comment);
                }
                [b'&' | b'|' | b'(' | b')' | b'<' | b'>', ..] if in_test => {}
                [b'(', b'(', ..] => self.expansion(start, b'(', b')', b"'\""),
                [b'(', ..] if self.text[..start].ends_with(b"=") => in_array = true,
                [b')', ..] if in_array => in_array = false,
                [b'\n', ..] if in_array => {}
                [b'<' | b'>', b'(', ..] => {
                    self.at += 1;
                    self.substitution();
                }
                [b'<' | b'>', ..] | [b'&', b'>', ..] => self.redirection(start, current),
                [b')', ..] if parentheses == 0 && cases == 0 && self.depth > 0 => return,
                [b'\n' | b';' | b'&' | b'|' | b'(' | b')', ..] => {
                    parentheses += usize::from(*byte == b'(');
                    parentheses = parentheses.saturating_sub(usize::from(*byte == b')'));
                    if *byte == b'\n' {
                        self.documents();
                    }
                    // A pattern is not the name of a command.
                    if *byte == b')' && cases > 0 && self.commands[current].words.len() == 1 {
                        self.commands[current].words.clear();
                    }
                    if !self.commands[current].words.is_empty() {
                        let next = self.begin();
                        let is_pipe = *byte == b'|' && rest.get(1) != Some(&b'|');
                        self.commands[current].pipe = is_pipe.then_some(next);
                        current = next;
                    }
                }
                _ => {
                    self.at = start;
                    let is_echo =
                        self.commands[current].words.first().is_some_and(|it| it.text == b"echo");
                    let word =
                        self.word(if is_echo { || Quoting::Echoed } else { || Quoting::Bare });
                    let spelled = &self.text[start..self.at];
                    let command = &mut self.commands[current];
                    let declares =
                        command.words.first().is_none_or(|it| is_one_of(&it.text, DECLARING));
                    let is_descriptor = spelled.iter().all(u8::is_ascii_digit)
                        && matches!(self.text.get(self.at), Some(b'<' | b'>'));
                    match spelled {
                        _ if in_array || is_descriptor => {}
                        _ if declares && is_assignment(spelled) => command.assignments.push(word),
                        _ if !command.words.is_empty() => command.words.push(word),
                        b"esac" => cases = cases.saturating_sub(1),
                        _ if is_one_of(spelled, BEFORE_COMMAND) => {}
                        _ => {
                            cases += usize::from(spelled == b"case");
                            command.words.push(word);
                        }
                    }
                }
            }
        }
        self.scan.unfinished |= self.depth > 0;
    }

    fn begin(&mut self) -> usize {
        self.commands.push(Command::default());
        self.commands.len() - 1
    }

    fn redirection(&mut self, start: usize, command: usize) {
        let text = self.text;
        self.at = skip(text, start, |byte| b"<>&|".contains(&byte));
        let operator = &text[start..self.at];
        let strips_tabs = operator == b"<<" && text.get(self.at) == Some(&b'-');
        self.at =
            skip(text, self.at + usize::from(strips_tabs), |byte| byte == b' ' || byte == b'\t');
        let word_start = self.at;
        let word = self.word(|| Quoting::Bare);
        match operator {
            b"<<<" => self.commands[command].input.push(word),
            b"<<" => {
                let is_verbatim =
                    text[word_start..self.at].iter().any(|byte| b"'\"\\".contains(byte));
                self.pending.push(Document {
                    command,
                    end: word.text.clone(),
                    is_verbatim,
                    strips_tabs,
                });
                self.scan.nest(word, Some(Target::Unknown));
            }
            b">" | b">>" | b">|" if !text[..start].ends_with(b"2") => {
                let language = Language::of_file(&String::from_utf8_lossy(&word.text));
                self.commands[command].output = Some(language);
            }
            _ => {}
        }
    }

    fn word(&mut self, bare: fn() -> Quoting) -> Decoded {
        let text = self.text;
        let mut word = Decoded::default();
        let mut start = self.at;
        loop {
            let at = self.at;
            match text.get(at..).unwrap_or_default() {
                []
                | [b' ' | b'\t' | b'\n' | b';' | b'&' | b'|' | b'(' | b')' | b'<' | b'>', ..] => {
                    break;
                }
                [b'\\', next, ..] => {
                    word.copy(text, at + 1..at + 1 + usize::from(*next != b'\n'));
                    self.at += 2;
                }
                rest @ ([b'\'' | b'"' | b'`', ..]
                | [b'$', b'\'' | b'"' | b'(' | b'{' | b'[', ..]) => {
                    self.claim(start..at, bare());
                    match rest {
                        [b'\'', ..] => {
                            let body = self.until(at + 1, skip(text, at + 1, |byte| byte != b'\''));
                            word.copy(text, body.clone());
                            self.claim(body, Quoting::Single);
                        }
                        [b'$', b'\'', ..] => {
                            let body =
                                self.until(at + 2, skip_escaped(text, at + 2, |it| it[0] == b'\''));
                            Escapes::AnsiC.decode(text, body.clone(), &mut word);
                            self.claim(body, Quoting::AnsiC);
                        }
                        [b'"', ..] | [b'$', b'"', ..] => {
                            self.at += if rest[0] == b'"' { 1 } else { 2 };
                            self.expanding(b"\"", &|| Quoting::Double, &mut word);
                            self.until(self.at, self.at);
                        }
                        _ => self.expand("`", b"'\"", &mut word),
                    }
                    start = self.at;
                }
                _ => self.plain(&mut word),
            }
        }
        self.claim(start..self.at, bare());
        word
    }

    /// Reads the inside of double quotes or of a here-document, up to `quote` or the text's end.
    fn expanding(&mut self, quote: &[u8], quoting: &dyn Fn() -> Quoting, decoded: &mut Decoded) {
        let text = self.text;
        let mut start = self.at;
        loop {
            let at = self.at;
            match text.get(at..).unwrap_or_default() {
                [] => break,
                [byte, ..] if quote.contains(byte) => break,
                [b'\\', next, ..] if b"$`\\\n".contains(next) || quote.contains(next) => {
                    decoded.copy(text, at + 1..at + 1 + usize::from(*next != b'\n'));
                    self.at += 2;
                }
                [b'`', ..] | [b'$', b'(' | b'{' | b'[', ..] => {
                    self.claim(start..at, quoting());
                    self.expand(if quote.is_empty() { "`" } else { "`\"" }, b"\"", decoded);
                    start = self.at;
                }
                _ => self.plain(decoded),
            }
        }
        self.claim(start..self.at, quoting());
    }

    /// Reads one byte, or one variable.
    fn plain(&mut self, decoded: &mut Decoded) {
        let start = self.at;
        self.at += 1;
        match &self.text[start..] {
            [b'$', b'$', ..] => self.at += 1,
            [b'$', next, ..] if is_word_byte(*next) => {
                self.at = skip(self.text, self.at, is_word_byte)
            }
            _ => return decoded.copy(self.text, start..self.at),
        }
        decoded.push_unknown();
    }

    /// Reads a substitution or expansion. `escaped` is what a backslash escapes between backticks,
    /// and `quotes` are those that count inside `${…}`.
    fn expand(&mut self, escaped: &'static str, quotes: &[u8], decoded: &mut Decoded) {
        let (text, start) = (self.text, self.at);
        decoded.push_unknown();
        match &text[start..] {
            [b'$', b'(', b'(', ..] => self.expansion(start + 1, b'(', b')', quotes),
            [b'$', b'{', ..] => self.expansion(start + 1, b'{', b'}', quotes),
            [b'$', b'[', ..] => self.expansion(start + 1, b'[', b']', quotes),
            [b'$', ..] => {
                self.at += 2;
                self.substitution();
            }
            _ => {
                let body = self.until(start + 1, skip_escaped(text, start + 1, |it| it[0] == b'`'));
                let mut inner = Decoded::default();
                let mut at = body.start;
                while at < body.end {
                    let is_escaped =
                        |next: &u8| b"$\\".contains(next) || escaped.as_bytes().contains(next);
                    at +=
                        usize::from(text[at] == b'\\' && text.get(at + 1).is_some_and(is_escaped));
                    inner.copy(text, at..at + 1);
                    at += 1;
                }
                self.claim(body, Quoting::Backticks(escaped));
                self.scan.nest(inner, Some(Target::Code(Language::Shell)));
            }
        }
    }

    fn substitution(&mut self) {
        if self.depth == DEEPEST {
            self.until(self.at, self.text.len());
            return;
        }
        self.depth += 1;
        let outer = std::mem::take(&mut self.pending);
        self.commands();
        self.pending = outer;
        self.depth -= 1;
    }

    /// Skips from the bracket at `start` to after its partner.
    fn expansion(&mut self, start: usize, open: u8, close: u8, quotes: &[u8]) {
        let text = self.text;
        let mut depth = 0_usize;
        let mut at = start;
        while let Some(&byte) = text.get(at) {
            match byte {
                b'\\' => at += 1,
                b'\'' if quotes.contains(&byte) => at = skip(text, at + 1, |other| other != byte),
                b'"' | b'`' => at = skip_escaped(text, at + 1, |rest| rest[0] == byte),
                // In `${…}` only `${` opens another.
                _ if byte == open && (open != b'{' || text[at - 1] == b'$') => depth += 1,
                _ if byte == close && depth == 1 => break,
                _ if byte == close => depth -= 1,
                _ => {}
            }
            at += 1;
        }
        let body = self.until(start, at.min(text.len()));
        self.claim(body, Quoting::Expansion);
    }

    /// Reads the here-documents that were announced on the line just ended.
    fn documents(&mut self) {
        for Document { command, end, is_verbatim, strips_tabs } in std::mem::take(&mut self.pending)
        {
            let (text, start) = (self.text, self.at.min(self.text.len()));
            let mut close = start;
            while close < text.len() {
                let first = skip(text, close, |byte| strips_tabs && byte == b'\t');
                let line = &text[first..line_end(text, close)];
                let is_continued =
                    !is_verbatim && ends_in_backslash(&text[start..close.max(start + 1) - 1]);
                if line == end && !is_continued {
                    break;
                }
                close = (first + line.len() + 1).min(text.len());
            }
            let end = String::from_utf8_lossy(&end).into_owned();
            let mut body = Decoded::default();
            if is_verbatim {
                body.copy(text, start..close);
                self.claim(start..close, Quoting::VerbatimDocument(end));
            } else if text[start..close].contains(&MARK) {
                self.text = &text[..close];
                let first_inner = self.scan.literals.len();
                self.expanding(b"", &|| Quoting::HereDocument(end.clone()), &mut body);
                self.text = text;
                let is_substituted = |it: &&mut Literal<Place>| {
                    !matches!(it.place.quoting, Quoting::HereDocument(_))
                };
                for literal in self.scan.literals[first_inner..].iter_mut().filter(is_substituted) {
                    literal.place.is_one_line = true;
                }
            }
            self.commands[command].input.push(body);
            self.at = (line_end(text, close) + 1).min(text.len());
        }
    }

    /// Moves past the closing character at `end`, and returns what it closes.
    fn until(&mut self, start: usize, end: usize) -> Range<usize> {
        self.scan.unfinished |= end >= self.text.len();
        self.at = (end + 1).min(self.text.len());
        start.min(end)..end
    }

    fn claim(&mut self, body: Range<usize>, quoting: Quoting) {
        self.scan.claim(self.text, body, Place { quoting, is_format: false, is_one_line: false });
    }
}

fn is_assignment(word: &[u8]) -> bool {
    let name = skip(word, 0, is_word_byte);
    name > 0 && matches!(word[name..], [b'=', ..] | [b'+', b'=', ..])
}

const BEFORE_COMMAND: &str = "if then elif else while until do ! { }";
const DECLARING: &str = "export local declare readonly";
