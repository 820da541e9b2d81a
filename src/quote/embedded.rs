//! Finds SQL, shell and other languages written inside the strings of Python and JavaScript.
//!
//! Strings that are joined by `+` or by standing side by side are read as one. What it is comes
//! from the call that takes it, directly or through one variable, and failing that from its look.

use std::collections::HashMap;

use super::place::{Decoded, Scan, find as find_bytes};
use super::{Language, Target, command, guess};

pub enum Token<'a> {
    Word(&'a [u8]),
    Sign(u8),
    String(Decoded),
}

/// Adds the inner languages to `scan`. Returns the marks whose string goes on to Python's `%` or
/// `.format`, each with the characters that those would read.
pub fn find<P>(
    text: &[u8],
    host: Language,
    tokens: Vec<Token<'_>>,
    scan: &mut Scan<P>,
) -> HashMap<usize, &'static [char]> {
    let mut reader = Reader::default();
    reader.read(&tokens);
    let mentions = |word: &&str| find_bytes(text, 0, word.as_bytes()).is_some();
    let program =
        Program { host, sql: guess::dialect(text), has_shell: SHELLS.iter().any(mentions) };
    for (list, call) in &reader.lists {
        let words: Vec<&[u8]> = list.iter().map(|item| reader.word_of(item)).collect();
        if program.sink(*call) != Sink::Is(Language::Shell) && !program.has_shell {
            continue;
        }
        let is_command = program.sink(*call) == Sink::Is(Language::Shell);
        let targets = command::arguments(&words);
        for (item, target) in list.iter().zip(targets).skip(usize::from(!is_command)) {
            if let (Item::Text(index), true) = (item, is_command || target != Target::Word) {
                reader.texts[*index].as_argument = Some(target);
            }
        }
    }
    for text in reader.texts.into_iter().filter(|text| !text.decoded.marks.is_empty()) {
        let uses = reader.uses.get(text.context.variable).into_iter().flatten();
        let sinks = [&text.context.call].into_iter().chain(uses).map(|call| program.sink(*call));
        let sink = sinks.into_iter().find(|sink| *sink != Sink::Unknown).unwrap_or(Sink::Unknown);
        let target = match text.as_argument {
            Some(Target::Word) => {
                guess::content(&text.decoded.text, program.sql).or(text.as_argument)
            }
            Some(target) => Some(target),
            None => program.target(&text.decoded.text, sink, text.context.variable),
        };
        scan.nest(text.decoded, target);
    }
    reader.formatted
}

/// What is known of the program as a whole.
struct Program {
    host: Language,
    sql: Language,
    has_shell: bool,
}

/// What a function does with its first argument.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Sink {
    Is(Language),
    /// Named like a database's method, as many other things are.
    Query,
    /// Shows it to someone.
    Output,
    Unknown,
}

impl Program {
    fn sink(&self, Call { receiver, name }: Call<'_>) -> Sink {
        let is_python = self.host == Language::Python;
        let is_process = matches!(receiver, b"subprocess" | b"sp" | b"child_process" | b"cp")
            || (self.has_shell && receiver.is_empty());
        match name {
            b"system" if matches!(receiver, b"os" | b"") => Sink::Is(Language::Shell),
            b"$" if receiver == TAG => Sink::Is(Language::Shell),
            b"popen"
            | b"getoutput"
            | b"getstatusoutput"
            | b"check_output"
            | b"check_call"
            | b"Popen"
            | b"create_subprocess_shell"
            | b"execSync"
            | b"execAsync"
            | b"spawnSync"
            | b"execFileSync"
            | b"execFile" => Sink::Is(Language::Shell),
            b"split" if receiver == b"shlex" => Sink::Is(Language::Shell),
            b"eval" | b"exec" if is_python && receiver.is_empty() => Sink::Is(self.host),
            b"eval" | b"Function" if receiver.is_empty() => Sink::Is(self.host),
            b"literal_eval" | b"runInThisContext" | b"runInNewContext" => Sink::Is(self.host),
            b"run" | b"call" if is_python && is_process => Sink::Is(Language::Shell),
            b"exec" | b"spawn" if is_process => Sink::Is(Language::Shell),
            b"loads" | b"parse" if receiver.eq_ignore_ascii_case(b"json") => {
                Sink::Is(Language::Json)
            }
            b"executescript" | b"executemany" | b"read_sql" | b"read_sql_query" | b"sql" => {
                Sink::Is(self.sql)
            }
            b"execute" | b"exec" | b"query" | b"eval" | b"prepare" | b"run" | b"all" | b"get"
            | b"each" | b"raw" | b"fetch" | b"where" | b"filter" => Sink::Query,
            b"print" | b"log" | b"info" | b"debug" | b"warn" | b"warning" | b"error" | b"write"
            | b"write_text" | b"writeFileSync" => Sink::Output,
            _ => Sink::Unknown,
        }
    }

    fn target(&self, text: &[u8], sink: Sink, variable: &[u8]) -> Option<Target> {
        let variable = String::from_utf8_lossy(variable).to_lowercase();
        let is_named = ["sql", "query", "where", "clause"].iter().any(|it| variable.contains(it));
        let is_query = sink == Sink::Query || is_named || variable.starts_with("cond");
        let language = match (sink, guess::content(text, self.sql)) {
            (Sink::Is(Language::Json), _) if !text.contains(&b'"') => return None,
            (Sink::Is(language), _) => language,
            (_, Some(target)) => return Some(target),
            (Sink::Output, None) => return None,
            _ if is_query && guess::starts_as_sql(text) => self.sql,
            _ if self.has_shell && guess::is_command(text) => Language::Shell,
            _ if !guess::is_condition(text) => return None,
            _ if self.host == Language::Python && is_query && guess::is_pandas(text) => self.host,
            _ if is_query => self.sql,
            _ => return Some(Target::Unknown),
        };
        Some(Target::Code(language))
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Call<'a> {
    receiver: &'a [u8],
    name: &'a [u8],
}

/// Where an expression's value goes. Empty names mean nowhere that is known.
#[derive(Clone, Copy, Default)]
struct Context<'a> {
    call: Call<'a>,
    variable: &'a [u8],
}

/// Strings that are joined into one.
struct Text<'a> {
    decoded: Decoded,
    context: Context<'a>,
    as_argument: Option<Target>,
    /// The index of the first mark in the last run of strings that stand side by side.
    run: usize,
}

/// An element of a list or of a call's arguments.
#[derive(Clone, Copy)]
enum Item<'a> {
    Text(usize),
    Name(&'a [u8]),
}

/// An open bracket.
#[derive(Default)]
struct Frame<'a> {
    context: Context<'a>,
    /// The call that the whole bracket is passed to, or belongs to.
    owner: Call<'a>,
    /// The text that a further string would be joined to.
    open: Option<usize>,
    items: Vec<Item<'a>>,
    current: Option<Item<'a>>,
}

#[derive(Default)]
struct Reader<'a> {
    texts: Vec<Text<'a>>,
    /// Lists that may be the words of a command.
    lists: Vec<(Vec<Item<'a>>, Call<'a>)>,
    /// The calls that take each variable as their first argument.
    uses: HashMap<&'a [u8], Vec<Call<'a>>>,
    /// What [`find`] returns.
    formatted: HashMap<usize, &'static [char]>,
}

impl<'a> Reader<'a> {
    fn read(&mut self, tokens: &[Token<'a>]) {
        let mut outer: Vec<Frame<'a>> = Vec::new();
        let mut frame = Frame::default();
        for (index, token) in tokens.iter().enumerate() {
            let (before, after) = (&tokens[..index], &tokens[index + 1..]);
            match token {
                Token::String(decoded) => self.join(decoded, &mut frame, before, after),
                Token::Word(word) => {
                    match (frame.open, before.last()) {
                        (Some(text), Some(Token::Sign(b'+'))) => {
                            self.texts[text].decoded.push_unknown()
                        }
                        (Some(_), Some(Token::Sign(b'.'))) => {}
                        _ => (frame.open, frame.current) = (None, Some(Item::Name(word))),
                    }
                    let is_part = matches!(after.first(), Some(Token::Sign(b'(' | b'[' | b'=')));
                    if frame.open.is_none() && !is_part {
                        let calls = self.uses.entry(word).or_default();
                        if calls.len() < MOST_USES && !calls.contains(&frame.context.call) {
                            calls.push(frame.context.call);
                        }
                    }
                }
                Token::Sign(sign @ (b'(' | b'[' | b'{')) => {
                    let inner = frame.enter(*sign, before);
                    outer.push(std::mem::replace(&mut frame, inner));
                }
                Token::Sign(sign @ (b')' | b']' | b'}')) => {
                    let mut inner = std::mem::replace(&mut frame, outer.pop().unwrap_or_default());
                    if let (Some(Item::Text(text)), []) = (inner.current, &inner.items[..])
                        && inner.owner.name.is_empty()
                    {
                        self.note_format(text, 0, after);
                    }
                    inner.items.extend(inner.current);
                    if *sign == b']' {
                        // Node names the program apart: `spawn("sh", ["-c", …])`.
                        let program = frame.items.first().filter(|_| frame.items.len() == 1);
                        let program = program.filter(|_| !frame.owner.name.is_empty());
                        let list = program.into_iter().copied().chain(inner.items).collect();
                        self.lists.push((list, inner.owner));
                    }
                }
                Token::Sign(b'+' | b'.') => {}
                Token::Sign(sign) => frame.separate(*sign, before),
            }
        }
    }

    fn join(
        &mut self,
        decoded: &Decoded,
        frame: &mut Frame<'a>,
        before: &[Token<'a>],
        after: &[Token<'a>],
    ) {
        let index = *frame.open.get_or_insert_with(|| {
            let mut context = frame.context;
            if let Some(Token::Word(name @ (b"sql" | b"$"))) = before.last() {
                context.call = Call { receiver: TAG, name };
            }
            let decoded = Decoded::default();
            self.texts.push(Text { decoded, context, as_argument: None, run: 0 });
            self.texts.len() - 1
        });
        frame.current = Some(Item::Text(index));
        let text = &mut self.texts[index];
        // `%` and `.format` bind tighter than `+`, and looser than standing side by side.
        if !matches!(before.last(), Some(Token::String(_))) {
            text.run = text.decoded.marks.len();
        }
        text.decoded.append(decoded.clone());
        self.note_format(index, self.texts[index].run, after);
    }

    /// Notes the marks of a text from its `first` on, if `%` or `.format` comes `after` them.
    fn note_format(&mut self, text: usize, first: usize, after: &[Token<'a>]) {
        let doubled: &[char] = match after {
            [Token::Sign(b'%'), ..] => &['%'],
            [Token::Sign(b'.'), Token::Word(b"format" | b"format_map"), ..] => &['{', '}'],
            _ => return,
        };
        let marks = &self.texts[text].decoded.marks[first..];
        self.formatted.extend(marks.iter().map(|&mark| (mark, doubled)));
    }

    fn word_of(&self, item: &Item<'a>) -> &[u8] {
        match item {
            Item::Text(index) => &self.texts[*index].decoded.text,
            Item::Name(b"executable") => b"python",
            Item::Name(b"execPath") => b"node",
            Item::Name(_) => b"x",
        }
    }
}

impl<'a> Frame<'a> {
    fn enter(&self, bracket: u8, before: &[Token<'a>]) -> Self {
        let call = match (bracket, before) {
            (b'(', [.., Token::Word(b"text" | b"dedent")]) => None,
            (b'(', [.., Token::Word(receiver), Token::Sign(b'.'), Token::Word(name)]) => {
                Some(Call { receiver, name })
            }
            (
                b'(',
                [
                    ..,
                    Token::String(module),
                    Token::Sign(b')'),
                    Token::Sign(b'.'),
                    Token::Word(name),
                ],
            ) if module.text.ends_with(b"child_process") => {
                Some(Call { receiver: b"child_process", name })
            }
            (b'(', [.., Token::Sign(b'.'), Token::Word(name)]) => {
                Some(Call { receiver: b"x", name })
            }
            (b'(', [.., Token::Word(name)]) => Some(Call { receiver: b"", name }),
            (b'(', _) => None,
            _ => {
                return Self { owner: self.owner, ..Self::default() };
            }
        };
        let context = call.map_or(self.context, |call| Context { call, variable: b"" });
        Self { context, owner: call.unwrap_or_default(), ..Self::default() }
    }

    fn separate(&mut self, sign: u8, before: &[Token<'a>]) {
        self.open = None;
        match (sign, before) {
            (b',', _) => {
                self.items.push(self.current.take().unwrap_or(Item::Name(b"")));
                self.context = Context::default();
            }
            (b';' | b'%', _) | (b'=', [.., Token::Sign(b'=' | b'!')]) => {
                self.context = Context::default()
            }
            (b'=', [.., Token::Word(name), Token::Sign(b':'), Token::Word(b"str" | b"string")])
            | (b'=', [.., Token::Word(name), Token::Sign(b'+')])
            | (b'=' | b':', [.., Token::Word(name)]) => self.context.variable = name,
            (b':', [.., Token::String(key)]) => {
                let known = [&b"sql"[..], b"query"].into_iter().find(|name| *name == key.text);
                self.context.variable = known.unwrap_or_default();
            }
            _ => {}
        }
    }
}

/// A program that names none of these cannot start a shell.
const SHELLS: [&str; 6] = ["subprocess", "os.system", "popen", "child_process", "pexpect", "execa"];

/// The receiver of a call that is a template's tag.
const TAG: &[u8] = b"`";

const MOST_USES: usize = 16;
