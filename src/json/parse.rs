//! One pass over a JSON text, with no recursion.

use super::string::short_escape;
use super::{Error, Node, Shape};
use crate::seek;

pub fn nodes(text: &[u8], depth: usize) -> Result<Vec<Node>, Error> {
    if u32::try_from(text.len()).is_err() {
        return Err(Error::TooLarge);
    }
    let mut parser = Parser { text, at: 0, nodes: Vec::new() };
    let mut open: Vec<usize> = Vec::new();
    loop {
        if open.last().is_some_and(|&node| parser.nodes[node].shape == Shape::Object) {
            parser.key()?;
        }
        let shape = parser.value()?;
        if matches!(shape, Shape::Object | Shape::Array) {
            if open.len() == depth {
                return Err(Error::TooDeep(depth));
            }
            open.push(parser.nodes.len() - 1);
            if parser.peek() != Some(closer(shape)) {
                continue;
            }
        }
        loop {
            let Some(&node) = open.last() else {
                return parser.peek().map_or(Ok(parser.nodes), |_| Err(Error::Syntax(parser.at)));
            };
            if parser.take(b',').is_ok() {
                break;
            }
            parser.take(closer(parser.nodes[node].shape))?;
            parser.nodes[node].end = parser.at as u32;
            parser.nodes[node].size = (parser.nodes.len() - node) as u32;
            open.pop();
        }
    }
}

/// The end of the number that starts at `start`.
pub fn number_end(text: &[u8], start: usize) -> Option<usize> {
    let digits = |from: usize| {
        let count = text.get(from..)?.iter().take_while(|byte| byte.is_ascii_digit()).count();
        (count > 0).then_some(from + count)
    };
    let mut at = start + usize::from(text.get(start) == Some(&b'-'));
    at = if text.get(at) == Some(&b'0') { at + 1 } else { digits(at)? };
    if text.get(at) == Some(&b'.') {
        at = digits(at + 1)?;
    }
    if matches!(text.get(at), Some(b'e' | b'E')) {
        at = digits(at + 1 + usize::from(matches!(text.get(at + 1), Some(b'+' | b'-'))))?;
    }
    Some(at)
}

struct Parser<'a> {
    text: &'a [u8],
    at: usize,
    nodes: Vec<Node>,
}

impl Parser<'_> {
    fn key(&mut self) -> Result<(), Error> {
        if self.peek() != Some(b'"') {
            return Err(Error::Syntax(self.at));
        }
        self.value()?;
        self.take(b':')
    }

    /// Reads a scalar whole, or the bracket that opens a container.
    fn value(&mut self) -> Result<Shape, Error> {
        let (shape, end) = match self.peek() {
            Some(b'{') => (Shape::Object, Some(self.at + 1)),
            Some(b'[') => (Shape::Array, Some(self.at + 1)),
            Some(b'"') => (Shape::String, string_end(self.text, self.at + 1)),
            _ => match number_end(self.text, self.at) {
                Some(end) => (Shape::Number, Some(end)),
                None => {
                    let word =
                        WORDS.iter().find(|word| self.text[self.at..].starts_with(word.as_bytes()));
                    (Shape::Word, word.map(|word| self.at + word.len()))
                }
            },
        };
        let end = end.ok_or(Error::Syntax(self.at))?;
        self.nodes.push(Node { shape, start: self.at as u32, end: end as u32, size: 1 });
        self.at = end;
        Ok(shape)
    }

    fn take(&mut self, byte: u8) -> Result<(), Error> {
        if self.peek() != Some(byte) {
            return Err(Error::Syntax(self.at));
        }
        self.at += 1;
        Ok(())
    }

    /// The next byte that is not white space.
    fn peek(&mut self) -> Option<u8> {
        while matches!(self.text.get(self.at), Some(b' ' | b'\t' | b'\n' | b'\r')) {
            self.at += 1;
        }
        self.text.get(self.at).copied()
    }
}

fn string_end(text: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at = seek::find(text, at, |lanes| lanes.any_of(b"\"\\") | lanes.between(0, 0x1f));
        at += match text[at..] {
            [b'"', ..] => return Some(at + 1),
            [b'\\', letter, ..] if short_escape(letter).is_some() => 2,
            [b'\\', b'u', ref digits @ ..]
                if digits.get(..4)?.iter().all(u8::is_ascii_hexdigit) =>
            {
                6
            }
            _ => return None,
        };
    }
}

fn closer(shape: Shape) -> u8 {
    if shape == Shape::Object { b'}' } else { b']' }
}

const WORDS: [&str; 6] = ["true", "false", "null", "NaN", "Infinity", "-Infinity"];
