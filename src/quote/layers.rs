//! Spells values from the innermost language outwards.
//!
//! In `python3 -c "cur.execute('… = \'[NAME_1]\'')"` a value is quoted for SQL, the result for
//! Python, and that for the shell. Each layer reads its own text once, and the layers are few.

use std::collections::HashSet;
use std::ops::Range;

use super::place::{Advice, Literal, MARK, Place, Scan, Site, Spelling, is_word_byte};
use super::{Language, Raw, Target};
use super::{csv, env, html, javascript, json, other, python, shape, shell, sql, toml, url, yaml};

/// One value on its way through the layers.
pub struct Draft<'a> {
    pub placeholder: &'a str,
    pub raw: Option<Raw<'a>>,
    pub piece: bool,
    pub number: bool,
    pub outcome: Outcome,
}

pub enum Outcome {
    Spelled(String),
    /// The placeholder is the code's own.
    Own,
    Refused(Advice),
}

/// A change to the quotes around a value.
pub struct Requote {
    pub range: Range<usize>,
    pub quote: &'static str,
}

/// Spells `drafts`, one for each [`MARK`] in `text`. Returns the changes of quotes, in order.
pub fn spell(text: &[u8], target: Target, drafts: &mut [Draft<'_>]) -> Vec<Requote> {
    let mut layer = Layer::new(text, target, (0..drafts.len()).collect(), 0);
    layer.spell(drafts);
    layer.unquote_numbers(drafts);
    layer.requotes.sort_by_key(|requote| requote.range.start);
    layer.requotes
}

struct Layer<'a> {
    text: &'a [u8],
    target: Target,
    /// The offset of each mark, and the index of its draft.
    marks: Vec<(usize, usize)>,
    depth: usize,
    requotes: Vec<Requote>,
}

impl<'a> Layer<'a> {
    fn new(text: &'a [u8], target: Target, drafts: Vec<usize>, depth: usize) -> Self {
        let marks = memchr::memchr_iter(MARK, text).zip(drafts).collect();
        Self { text, target, marks, depth, requotes: Vec::new() }
    }

    fn spell(&mut self, drafts: &mut [Draft<'_>]) {
        let text = self.text;
        let language = self.target.language();
        if let ([MARK], Some(&(_, only))) = (text.trim_ascii(), self.marks.first())
            && drafts[only].piece
        {
            return drafts[only].update(|_| Err(PIECE));
        }
        if self.target.runs() && language.is_program() && is_only_marks(text) {
            return self.update_all(drafts, |value, _| {
                shape::only_if(value.bytes().all(|byte| byte.is_ascii_digit()), value, AS_PROGRAM)
            });
        }
        if self.depth > MOST_LAYERS {
            return self.update_all(drafts, |value, _| {
                shape::only_if(shape::is_word(value), value, shape::UNSURE)
            });
        }
        match (self.target, language) {
            (Target::Word, _) => self.update_all(drafts, |value, at| {
                let is_option = at == 0 && value.starts_with('-') && !value.starts_with("---");
                shape::only_if(!is_option, value, AS_OPTION)
            }),
            (_, Language::Text) => {}
            (_, Language::Python) => self.apply(python::scan(text), drafts),
            (_, Language::JavaScript) => self.apply(javascript::scan(text), drafts),
            (_, Language::Shell) => self.apply(shell::scan(text), drafts),
            (_, Language::Sql | Language::StandardSql | Language::MySql) => {
                self.apply(sql::scan(text, language), drafts);
            }
            (_, Language::Url) => self.apply(url::scan(text), drafts),
            (target, Language::Json) => self.apply(json::scan(text, target), drafts),
            (target, Language::Csv) => self.apply(csv::scan(text, target), drafts),
            (target, Language::Yaml) => self.apply(yaml::scan(text, target), drafts),
            (_, Language::Toml) => self.apply(toml::scan(text), drafts),
            (_, Language::Env) => self.apply(env::scan(text), drafts),
            (_, Language::Html) => self.apply(html::scan(text), drafts),
            (target, Language::Other) => self.apply(other::scan(text, target), drafts),
        }
    }

    fn apply<P: Place>(&mut self, scan: Scan<P>, drafts: &mut [Draft<'_>]) {
        if scan.unfinished && self.target.is_fragment() {
            let literals = other::scan(self.text, self.target).literals;
            return literals.iter().for_each(|literal| self.spell_literal(literal, drafts));
        }
        for (inner, target) in &scan.inner {
            let owners = inner.marks.iter().flat_map(|&at| self.marks_in(at..at + 1));
            let owners = owners.map(|&(_, draft)| draft).collect();
            let target = if self.target.runs() { *target } else { target.stored() };
            Layer::new(&inner.text, target, owners, self.depth + 1).spell(drafts);
        }
        let mut in_code: HashSet<usize> = self.marks.iter().map(|&(at, _)| at).collect();
        let mut expressions = Vec::new();
        for literal in &scan.literals {
            for &(at, draft) in self.marks_in(literal.body.clone()) {
                in_code.remove(&at);
                if literal.place.is_expression() {
                    expressions.push((at, draft));
                }
            }
        }
        let bare: Vec<_> = self.marks.iter().filter(|(at, _)| in_code.contains(at)).collect();
        expressions.extend(bare.iter().copied());
        self.find_own(&expressions, drafts);
        for &&(at, draft) in &bare {
            let raw = drafts[draft].raw;
            drafts[draft].update(|value| self.spell_bare(value, at, raw));
        }
        scan.literals.iter().for_each(|literal| self.spell_literal(literal, drafts));
    }

    /// A placeholder is the code's own as a subscript, or as a list of a name that the code uses.
    fn find_own(&self, candidates: &[(usize, usize)], drafts: &mut [Draft<'_>]) {
        if candidates.is_empty() || !self.target.language().is_program() {
            return;
        }
        let words = self.text.split(|&byte| !is_word_byte(byte));
        let names: HashSet<&[u8]> = words.filter(|word| word.contains(&b'_')).collect();
        for &(at, draft) in candidates {
            let draft = &mut drafts[draft];
            let name = draft.placeholder.trim_matches(['[', ']']);
            let previous = self.text[..at].last().copied().unwrap_or(b' ');
            let is_subscript = previous.is_ascii_alphanumeric() || b")]".contains(&previous);
            if is_subscript || names.contains(name.as_bytes()) {
                draft.outcome = Outcome::Own;
            }
        }
    }

    fn spell_bare(&self, value: &str, at: usize, raw: Option<Raw<'_>>) -> Spelling {
        if self.target.is_fragment() {
            let site = Site { raw, ..self.site(&(at..at + 1), at) };
            return other::Place::Fragment.spell(value, &site);
        }
        let previous = self.text[..at].trim_ascii_end().last();
        let is_operand = previous.is_none_or(|byte| b"=(,[+".contains(byte));
        // The text of a JSX element is the one place where a program holds bare words.
        let is_markup = self.target == Target::File(Language::JavaScript) && !is_operand;
        let harmless = if is_markup { shape::is_name(value) } else { shape::is_word(value) };
        shape::only_if(harmless && !self.target.runs(), value, OUTSIDE)
    }

    fn spell_literal<P: Place>(&mut self, literal: &Literal<P>, drafts: &mut [Draft<'_>]) {
        let Literal { body, quote_width, place } = literal;
        let marks = self.marks_in(body.clone()).to_vec();
        if let [(at, only)] = marks[..]
            && body.len() == 1
            && drafts[only].piece
            && self.target.language().is_program()
            && self.stands_alone(at)
        {
            return drafts[only].update(|_| Err(PIECE));
        }

        let attempt = |place: &P| -> Vec<Option<Spelling>> {
            let spell = |&(at, draft): &(usize, usize)| {
                let Draft { outcome: Outcome::Spelled(value), raw, .. } = &drafts[draft] else {
                    return None;
                };
                Some(place.spell(value, &Site { raw: *raw, ..self.site(body, at) }))
            };
            marks.iter().map(spell).collect()
        };
        let fits = |spellings: &[Option<Spelling>]| spellings.iter().flatten().all(Result::is_ok);
        let mut spellings = attempt(place);
        // Inside another layer only the value can change, so new quotes must be part of it.
        let is_bare_value = body.len() == 1 && *quote_width == 0;
        if !fits(&spellings) && (self.depth == 0 || is_bare_value) {
            let holds = |quote: &str| {
                let is_special = |byte: &u8| quote.as_bytes().contains(byte) || *byte == b'\\';
                !self.text[body.clone()].iter().any(is_special)
            };
            let others = place.other_quotes().into_iter().filter(|(quote, _)| holds(quote));
            let mut attempts = others.map(|(quote, place)| (quote, attempt(&place)));
            if let Some((quote, requoted)) = attempts.find(|(_, spellings)| fits(spellings)) {
                spellings = requoted;
                match &mut spellings[..] {
                    [Some(Ok(only))] if is_bare_value => *only = format!("{quote}{only}{quote}"),
                    _ => self.requote(literal, quote),
                }
            }
        }
        for (&(_, draft), spelling) in marks.iter().zip(spellings) {
            if let Some(spelling) = spelling {
                drafts[draft].update(|_| spelling);
            }
        }
    }

    /// Takes off the quotes that a bare JSON number was given when its file was read.
    fn unquote_numbers(&mut self, drafts: &[Draft<'_>]) {
        if self.target.runs() || self.target == Target::Value {
            return;
        }
        for &(at, draft) in &self.marks {
            let Draft {
                number: true,
                raw: Some(Raw { same_place: true, .. }),
                outcome: Outcome::Spelled(value),
                ..
            } = &drafts[draft]
            else {
                continue;
            };
            let is_json = self.target.language() == Language::Json;
            let is_value = if is_json {
                json::is_value(self.text, at)
            } else {
                json::is_member(self.text, at)
            };
            if is_value && json::is_number(value) {
                self.requotes
                    .extend([at - 1..at, at + 1..at + 2].map(|range| Requote { range, quote: "" }));
            }
        }
    }

    fn requote<P>(&mut self, Literal { body, quote_width, .. }: &Literal<P>, quote: &'static str) {
        self.requotes.push(Requote { range: body.start - quote_width..body.start, quote });
        self.requotes.push(Requote { range: body.end..body.end + quote_width, quote });
    }

    /// Whether the mark is a whole quoted literal, or a whole word of a command.
    fn stands_alone(&self, at: usize) -> bool {
        let previous = self.text[..at].last().copied().unwrap_or(b' ');
        let next = self.text.get(at + 1).copied().unwrap_or(b' ');
        (previous == next && b"'\"`".contains(&next))
            || (previous.is_ascii_whitespace() && next.is_ascii_whitespace())
    }

    fn site(&self, body: &Range<usize>, at: usize) -> Site<'a> {
        Site {
            before: &self.text[body.start..at],
            after: &self.text[at + 1..],
            stored: !self.target.runs(),
            raw: None,
        }
    }

    fn marks_in(&self, range: Range<usize>) -> &[(usize, usize)] {
        let index = |offset| self.marks.partition_point(|&(at, _)| at < offset);
        &self.marks[index(range.start)..index(range.end)]
    }

    fn update_all(&self, drafts: &mut [Draft<'_>], spell: impl Fn(&str, usize) -> Spelling) {
        for &(at, draft) in &self.marks {
            drafts[draft].update(|value| spell(value, at));
        }
    }
}

impl Draft<'_> {
    fn update(&mut self, spell: impl FnOnce(&str) -> Spelling) {
        let Outcome::Spelled(value) = &self.outcome else {
            return;
        };
        let spelling = spell(value);
        // Outer layers must keep what this one has done, and not go back to the raw bytes.
        if let Some(raw) = self.raw.as_mut().filter(|_| spelling.as_ref() != Ok(value)) {
            raw.same_place = false;
        }
        self.outcome = spelling.map_or_else(Outcome::Refused, Outcome::Spelled);
    }
}

fn is_only_marks(text: &[u8]) -> bool {
    text.iter().all(|&byte| byte == MARK || byte.is_ascii_whitespace())
}

const MOST_LAYERS: usize = 6;

const OUTSIDE: Advice = "stands outside any string literal, where its value would be read as code. \
    Put it inside quotes, and convert the string if you need a number.";
const AS_PROGRAM: Advice = "stands where its value would be run as a command or program. Use it \
    only as data: inside a string literal, or as an argument.";
const AS_OPTION: Advice = "starts with a dash, and would be read as an option. Put `--` before it, \
    or join it to its option, as in `--name=…`.";
const PIECE: Advice = "is only a cut or wrapped piece of a value, so it cannot stand for the value. \
    Print the value in full, and use the placeholder that you get then.";
