//! Quoting for POSIX shells and bash.
//!
//! The lexer splits a script into commands and words. What a word is to its command (a program for
//! `python -c`, SQL for `sqlite3`) then decides the layer inside it.

mod lexer;

use lexer::Command;

use super::escapes::Escapes;
use super::place::{self, Advice, Decoded, MARK, Scan, Site, Spelling, is_word_byte};
use super::{Language, Target, command, guess, shape};

pub fn scan(text: &[u8]) -> Scan<Place> {
    let (mut scan, commands) = lexer::read(text);
    let sql = guess::dialect(text);
    // A sentence is no command, so an edit that starts with one starts in a comment or document.
    let first = text.trim_ascii_start().split(u8::is_ascii_whitespace).next().unwrap_or_default();
    scan.unfinished |= matches!(first, [b'A'..=b'Z', b'a'..=b'z', ..]) && !first.contains(&b'=');
    let inputs = inputs(&commands);
    let mut formats = Vec::new();
    for (index, command) in commands.into_iter().enumerate() {
        let output = command.destination(&inputs);
        let Command { assignments, words, input, .. } = command;
        let texts = texts(&words);
        let name = command::name(&texts);
        let mut targets = command::arguments(&texts);
        let printed = (1..texts.len()).find(|&at| !matches!(texts[at], [b'-', _] | [b'-', _, _]));
        if let Some(first) = printed.filter(|_| name == "echo" || name == "printf") {
            let is_format = name == "printf";
            formats.extend(words[first].marks.iter().copied().filter(|_| is_format));
            // `printf '%s\n' …` passes its words on, and any other format builds a text from them.
            let passes_on = !is_format || matches!(texts[first], b"%s" | b"%s\\n");
            let end = if passes_on { texts.len() } else { first + 1 };
            output.into_iter().for_each(|output| targets[first..end].fill(output));
        }
        for (word, target) in words.into_iter().zip(targets) {
            if word.text.starts_with(b"--") && target == Target::Word {
                let value = assigned(word);
                let target = guess::content(&value.text, sql);
                scan.nest(value, target);
                continue;
            }
            let is_data = target.language() == Language::Text;
            let guessed = guess::content(&word.text, sql).filter(|_| is_data);
            scan.nest(word, guessed.or(Some(target)));
        }
        for text in input {
            let target = inputs[index].or_else(|| guess::content(&text.text, sql));
            scan.nest(text, target);
        }
        for value in assignments.into_iter().map(assigned) {
            let is_command = guess::is_command(&value.text).then_some(Target::Unknown);
            let target = guess::content(&value.text, sql).or(is_command);
            scan.nest(value, target);
        }
    }
    formats.sort_unstable();
    for literal in &mut scan.literals {
        let next = formats.partition_point(|&mark| mark < literal.body.start);
        literal.place.is_format = formats.get(next).is_some_and(|mark| literal.body.contains(mark));
    }
    scan
}

/// What a command line takes its standard input to be, if that is more than data.
pub fn input(line: &[u8]) -> Option<Target> {
    let (_, commands) = lexer::read(line);
    let piped: Vec<_> = commands.iter().filter_map(|command| command.pipe).collect();
    let mut inputs = inputs(&commands).into_iter().enumerate();
    inputs.find_map(|(index, input)| input.filter(|_| !piped.contains(&index)))
}

pub struct Place {
    quoting: Quoting,
    /// It is the format of `printf`.
    is_format: bool,
    /// It is in a substitution in a here-document, which a line break could end.
    is_one_line: bool,
}

enum Quoting {
    Comment,
    Bare,
    /// A bare word of `echo`, which puts back the spaces that split it.
    Echoed,
    Single,
    Double,
    AnsiC,
    /// Between backticks, with the characters that a backslash escapes there.
    Backticks(&'static str),
    /// In `${…}` or arithmetic, where shells disagree on quotes.
    Expansion,
    /// With its closing line.
    HereDocument(String),
    /// The same with a quoted delimiter, so that nothing is expanded.
    VerbatimDocument(String),
}

impl place::Place for Place {
    fn spell(&self, value: &str, site: &Site<'_>) -> Spelling {
        if value.contains('\0') || (self.is_one_line && value.contains('\n')) {
            return Err(shape::UNSURE);
        }
        match self.is_format {
            true => self.quoting.spell(&value.replace('\\', "\\\\").replace('%', "%%"), site),
            false => self.quoting.spell(value, site),
        }
    }

    fn is_expression(&self) -> bool {
        matches!(self.quoting, Quoting::Expansion)
    }
}

impl Quoting {
    fn spell(&self, value: &str, site: &Site<'_>) -> Spelling {
        let name_length = site.before.iter().rev().take_while(|&&byte| is_word_byte(byte)).count();
        let head = &site.before[..site.before.len() - name_length];
        let in_variable = head.strip_suffix(b"$").is_some_and(|it| !place::ends_in_backslash(it));
        // Empty quotes keep a value from lengthening the name of a variable.
        let gap = if in_variable { "\"\"" } else { "" };
        match self {
            Self::Comment => shape::in_line_comment(value),
            Self::Single => Ok(value.replace('\'', r"'\''")),
            Self::AnsiC => Escapes::AnsiC.spell(value, "'", site),
            Self::Expansion => shape::only_if(shape::is_plain(value), value, IN_EXPANSION),
            Self::VerbatimDocument(end) => in_document(value, end, site),
            _ if in_variable && name_length == 0 => Err(shape::AFTER_ESCAPE),
            _ if site.follows_backslash() && !value.starts_with(char::is_alphanumeric) => {
                Err(shape::AFTER_ESCAPE)
            }
            Self::Double => Ok(format!("{gap}{}", escape(value, "\"$`"))),
            Self::Backticks(special) => Ok(escape(value, special)),
            Self::HereDocument(_) if in_variable => Err(shape::AFTER_ESCAPE),
            Self::HereDocument(end) => in_document(&escape(value, "$`"), end, site),
            Self::Bare | Self::Echoed => {
                let is_safe = |c: char| {
                    c.is_alphanumeric()
                        || "@%+:./_-".contains(c)
                        || (site.stored && "=,".contains(c))
                };
                let is_safe_word = |word: &str| !word.is_empty() && word.chars().all(is_safe);
                // Digits before `>` would be a file descriptor.
                let redirects = matches!(site.after.first(), Some(b'<' | b'>' | &MARK));
                let is_echoed = matches!(self, Self::Echoed) && value.split(' ').all(is_safe_word);
                let backslashed: String = value
                    .chars()
                    .flat_map(|c| (!is_safe(c)).then_some('\\').into_iter().chain([c]))
                    .collect();
                match site.raw {
                    _ if (is_safe_word(value) || is_echoed) && !redirects => {
                        Ok(format!("{gap}{value}"))
                    }
                    _ if site.follows_backslash() => Err(shape::AFTER_ESCAPE),
                    Some(raw) if raw.text == backslashed && !redirects && !value.contains('\n') => {
                        Ok(format!("{gap}{backslashed}"))
                    }
                    _ => Ok(format!("'{}'", value.replace('\'', r"'\''"))),
                }
            }
        }
    }
}

impl Command {
    fn destination(&self, inputs: &[Option<Target>]) -> Option<Target> {
        self.output.map(Target::File).or_else(|| inputs[self.pipe?])
    }
}

/// What each command's input is. A pipe leads to a later command, so those come first.
fn inputs(commands: &[Command]) -> Vec<Option<Target>> {
    let mut inputs = vec![None; commands.len()];
    for (index, command) in commands.iter().enumerate().rev() {
        let words = texts(&command.words);
        inputs[index] = match command::name(&words) == "cat" {
            true => command.destination(&inputs),
            false => command::input(&words),
        };
    }
    inputs
}

/// What follows the `=` of an assignment or option.
fn assigned(mut word: Decoded) -> Decoded {
    let name = word.text.iter().take_while(|&&byte| byte != MARK).position(|&byte| byte == b'=');
    word.text.drain(..name.map_or(0, |name| name + 1));
    word
}

fn texts(words: &[Decoded]) -> Vec<&[u8]> {
    words.iter().map(|word| &word.text[..]).collect()
}

/// Escapes `special`, and each backslash that the shell would take for an escape.
fn escape(value: &str, special: &str) -> String {
    let mut escaped = String::with_capacity(value.len());
    let mut characters = value.chars().peekable();
    while let Some(c) = characters.next() {
        let escapes_next =
            characters.peek().is_none_or(|&next| special.contains(next) || "$\\\n".contains(next));
        escaped.extend((special.contains(c) || (c == '\\' && escapes_next)).then_some('\\'));
        escaped.push(c);
    }
    escaped
}

/// No line of the value may be the closing line, alone or with the text beside it.
fn in_document(value: &str, end: &str, site: &Site<'_>) -> Spelling {
    let mut before =
        site.before.iter().rev().take(end.len() + 1).take_while(|&&byte| byte != b'\n');
    let is_mid_line =
        before.any(|byte| !end.as_bytes().contains(byte) && !matches!(*byte, b'\t' | MARK));
    let lines: Vec<_> = value.split('\n').collect();
    let closes = lines.iter().enumerate().skip(usize::from(is_mid_line)).any(|(index, line)| {
        let is_last = index + 1 == lines.len();
        let is_part = (index == 0 && end.contains(line)) || (is_last && end.starts_with(line));
        let is_harmless_blank = line.is_empty() && index > 0 && site.after.first() == Some(&b'\n');
        // `<<-` would also strip a leading tab.
        (is_part && !is_harmless_blank) || line.starts_with(end) || line.starts_with('\t')
    });
    shape::only_if(!closes, value, IN_DOCUMENT)
}

const IN_EXPANSION: Advice = "stands inside `${…}` or arithmetic, where it cannot be quoted. Assign \
    it to a variable first, in single quotes.";
const IN_DOCUMENT: Advice = "could end the here-document that it stands in, or lose a tab. Choose \
    another delimiter, or pass it as a quoted argument.";
