//! The spans of keys, strings and numbers in a JSON text, and splicing into them.
//!
//! A tree of parsed values would respell numbers, reorder keys, drop duplicates and reject half a
//! surrogate pair. Here a message stays the text that it was, and all that is not edited is copied.
//! Nor is there a node for each value, which would outweigh a table of small ones. The text is
//! checked once, and only the ends of its long values are noted. A short one is read again.

mod parse;
mod skim;
mod splice;
mod string;
mod walk;

use std::borrow::Cow;
use std::ops::Range;

pub use skim::{Envelope, Skim};
pub use splice::Edits;
pub use string::{Offsets, escape, quote};
pub use walk::Leaves;

/// A text that is known to be JSON.
pub struct Document<'a> {
    text: &'a str,
    /// Its long values, in order.
    long: Vec<Span>,
}

impl<'a> Document<'a> {
    /// Reads one value, nested at most `depth` levels. Python's `NaN` and `Infinity` are accepted.
    pub fn parse(text: &'a str, depth: usize) -> Result<Self, Error> {
        Ok(Self { text, long: parse::long_values(text.as_bytes(), depth)? })
    }

    pub fn text(&self) -> &'a str {
        self.text
    }

    pub fn root(&self) -> Value<'_> {
        let start = self.text.len() - self.text.trim_ascii_start().len();
        let span = Span::of(start..self.text.trim_ascii_end().len());
        Value { text: self.text, span, long: self.long.get(1..).unwrap_or_default() }
    }

    /// The keys, strings and numbers in a range that cuts none of them.
    pub fn leaves(&self, range: Range<usize>) -> Leaves<'a> {
        Leaves::new(self.text, range)
    }
}

/// One value or key of a [`Document`].
#[derive(Clone, Copy)]
pub struct Value<'a> {
    text: &'a str,
    span: Span,
    /// The long values that it holds.
    long: &'a [Span],
}

impl<'a> Value<'a> {
    pub fn shape(self) -> Shape {
        match self.raw().as_bytes() {
            [b'{', ..] => Shape::Object,
            [b'[', ..] => Shape::Array,
            [b'"', ..] => Shape::String,
            [b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..] => Shape::Number,
            _ => Shape::Word,
        }
    }

    /// Where it lies in the document, quotes included.
    pub fn range(self) -> Range<usize> {
        self.span.start as usize..self.span.end as usize
    }

    /// Where it lies in the document, without a string's quotes.
    pub fn inner_range(self) -> Range<usize> {
        let range = self.range();
        match self.shape() {
            Shape::String => range.start + 1..range.end - 1,
            _ => range,
        }
    }

    /// Its JSON text, as it was written.
    pub fn raw(self) -> &'a str {
        &self.text[self.range()]
    }

    /// A string's text. Half a surrogate pair reads as U+FFFD.
    pub fn as_str(self) -> Option<Cow<'a, str>> {
        (self.shape() == Shape::String).then(|| string::unescape(&self.text[self.inner_range()]))
    }

    /// A string's text, or anything else as it was written.
    pub fn to_text(self) -> Cow<'a, str> {
        self.as_str().unwrap_or(self.raw().into())
    }

    /// The member of this name; the last, if there are several, as most parsers have it.
    pub fn get(self, key: &str) -> Option<Self> {
        self.members()
            .filter(|(name, _)| name.as_str().as_deref() == Some(key))
            .last()
            .map(|(_, value)| value)
    }

    /// The text of the member of this name, if that is a string.
    pub fn get_str(self, key: &str) -> Option<Cow<'a, str>> {
        self.get(key)?.as_str()
    }

    /// An object's keys and values, duplicates included. Anything else has none.
    pub fn members(self) -> impl Iterator<Item = (Self, Self)> {
        let mut children = self.children(Shape::Object);
        std::iter::from_fn(move || Some((children.next()?, children.next()?)))
    }

    /// An array's elements. Anything else has none.
    pub fn items(self) -> impl Iterator<Item = Self> {
        self.children(Shape::Array)
    }

    /// Every key, string and number in it, in order.
    pub fn leaves(self) -> Leaves<'a> {
        Leaves::new(self.text, self.range())
    }

    fn children(self, shape: Shape) -> impl Iterator<Item = Self> {
        (self.shape() == shape).then(|| walk::children(self)).into_iter().flatten()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Object,
    Array,
    String,
    Number,
    /// `true`, `false`, `null`, `NaN` or an infinity.
    Word,
}

/// Why a text was not read. It never quotes the text.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("it is not valid JSON at byte {0}")]
    Syntax(usize),
    #[error("it is nested more than {0} levels deep")]
    TooDeep(usize),
    #[error("it is larger than 4 GiB")]
    TooLarge,
}

/// Whether `text` is one JSON number.
pub fn is_number(text: &str) -> bool {
    parse::number_end(text.as_bytes(), 0) == Some(text.len())
}

#[derive(Clone, Copy)]
struct Span {
    start: u32,
    end: u32,
}

impl Span {
    /// The parser refuses a text whose offsets would not fit.
    fn of(range: Range<usize>) -> Self {
        Self { start: range.start as u32, end: range.end as u32 }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn rebuild(value: Value) -> serde_json::Value {
        match value.shape() {
            Shape::Object => value
                .members()
                .map(|(key, value)| (key.as_str().unwrap(), rebuild(value)))
                .collect(),
            Shape::Array => value.items().map(rebuild).collect(),
            Shape::String => value.as_str().unwrap().into(),
            Shape::Number | Shape::Word => serde_json::from_str(value.raw()).unwrap(),
        }
    }

    /// Where the leaves are, found through each container's children.
    fn descend(value: Value) -> Vec<Range<usize>> {
        let members = value.members().flat_map(|(key, value)| [key, value]);
        match value.shape() {
            Shape::String | Shape::Number => vec![value.range()],
            _ => members.chain(value.items()).flat_map(descend).collect(),
        }
    }

    fn values() -> impl Strategy<Value = serde_json::Value> {
        let text = || r#"[a1\]}"\\,]{0,3}|[a"\\]{60,70}"#;
        let scalar = prop_oneof![
            text().prop_map(serde_json::Value::from),
            any::<Option<bool>>().prop_map(Into::into),
            any::<i8>().prop_map(Into::into),
        ];
        scalar.prop_recursive(4, 24, 4, move |inner| {
            let members = prop::collection::vec((text(), inner.clone()), 0..4);
            let items = prop::collection::vec(inner, 0..4);
            prop_oneof![members.prop_map(FromIterator::from_iter), items.prop_map(Into::into)]
        })
    }

    #[test]
    fn keeps_what_a_tree_of_values_loses() {
        let text = r#" {"a":1.10,"a":[18446744073709551617,NaN,-Infinity],"\u0062":"\ud83d \ud83c\udf89"} "#;
        let document = Document::parse(text, 2).unwrap();
        let leaves: Vec<_> = document.root().leaves().map(Value::raw).take(4).collect();
        assert_eq!(leaves, ["\"a\"", "1.10", "\"a\"", "18446744073709551617"]);
        assert_eq!(document.root().get("a").unwrap().items().count(), 3);
        assert_eq!(document.root().get_str("b").unwrap(), "\u{fffd} 🎉");
    }

    #[test]
    fn depth_is_limited_without_recursion() {
        let nested = |levels| "[".repeat(levels) + &"]".repeat(levels);
        assert!(Document::parse(&nested(256), 256).is_ok());
        assert_eq!(Document::parse(&nested(257), 256).err(), Some(Error::TooDeep(256)));
        assert!(Document::parse(&nested(100_000), 100_000).is_ok());
    }

    proptest! {
        #![proptest_config(crate::seeded(4000))]

        #[test]
        fn agrees_with_serde_json(
            text in r#"([\[\]{},: ]|"[a-cé]{0,2}"|"k":|"\\[nux"\\]"|"\\u00e9"|-?[01]\.?[0e]?|true|null|"){0,7}"#
        ) {
            let ours = Document::parse(&text, 128).ok().map(|document| rebuild(document.root()));
            prop_assert_eq!(ours, serde_json::from_str::<serde_json::Value>(&text).ok());
        }

        #[test]
        fn long_and_short_values_are_walked_alike(value in values(), is_pretty: bool) {
            let text = if is_pretty { format!(" {value:#}\n") } else { value.to_string() };
            let document = Document::parse(&text, 128).unwrap();
            prop_assert_eq!(rebuild(document.root()), value);
            let leaves: Vec<_> = document.root().leaves().map(Value::range).collect();
            prop_assert_eq!(leaves, descend(document.root()));
        }
    }
}
