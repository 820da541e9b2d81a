//! Steps through a text that the parser has checked.

use std::ops::Range;

use super::{Span, Value};

/// Keys, strings and numbers, in order.
#[derive(Clone)]
pub struct Leaves<'a> {
    text: &'a str,
    rest: Range<usize>,
}

impl<'a> Leaves<'a> {
    pub(super) fn new(text: &'a str, rest: Range<usize>) -> Self {
        Self { text, rest }
    }
}

impl<'a> Iterator for Leaves<'a> {
    type Item = Value<'a>;

    fn next(&mut self) -> Option<Value<'a>> {
        let bytes = self.text.as_bytes();
        let start = self.rest.find(|&at| {
            matches!(bytes[at..], [b'"' | b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..])
        })?;
        self.rest.start = end_of(bytes, start);
        Some(Value { text: self.text, span: Span::of(start..self.rest.start), long: &[] })
    }
}

/// The elements of an array, or the keys and values of an object in turn.
pub fn children(container: Value<'_>) -> impl Iterator<Item = Value<'_>> {
    let Value { text, mut long, .. } = container;
    let mut rest = container.range().start + 1..container.range().end - 1;
    std::iter::from_fn(move || {
        let start = rest.find(|&at| !is_between_values(text.as_bytes()[at]))?;
        let child = match long.split_first() {
            Some((&span, later)) if span.start as usize == start => {
                let inside;
                (inside, long) = later.split_at(later.partition_point(|it| it.start < span.end));
                Value { text, span, long: inside }
            }
            _ => Value { text, span: Span::of(start..end_of(text.as_bytes(), start)), long: &[] },
        };
        rest.start = child.range().end;
        Some(child)
    })
}

fn end_of(bytes: &[u8], start: usize) -> usize {
    let (mut at, mut depth) = (start, 0);
    loop {
        match bytes[at] {
            b'"' => at = closing_quote(bytes, at),
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth -= 1,
            _ if depth > 0 => {}
            _ => {
                let goes_on = |byte: &&u8| !is_between_values(**byte) && !b"}]".contains(byte);
                return at + bytes[at..].iter().take_while(goes_on).count();
            }
        }
        at += 1;
        if depth == 0 {
            return at;
        }
    }
}

fn closing_quote(bytes: &[u8], opening: usize) -> usize {
    let inside = &bytes[opening + 1..];
    let is_bare = |&at: &usize| {
        inside[..at].iter().rev().take_while(|&&byte| byte == b'\\').count().is_multiple_of(2)
    };
    let length = memchr::memchr_iter(b'"', inside).find(is_bare);
    opening + 1 + length.expect("the parser found this string's end")
}

fn is_between_values(byte: u8) -> bool {
    matches!(byte, b',' | b':' | b' ' | b'\t' | b'\n' | b'\r')
}
