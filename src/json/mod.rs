//! The spans of keys, strings and numbers in a JSON text, and splicing into them.
//!
//! A tree of parsed values would respell numbers, reorder keys, drop duplicates and reject half a
//! surrogate pair. Here a message stays the text that it was, and all that is not edited is copied.

mod parse;
mod skim;
mod splice;
mod string;

use std::borrow::Cow;
use std::ops::Range;

pub use skim::{Envelope, Skim};
pub use splice::Edits;
pub use string::{Offsets, escape, quote};

/// A JSON text and where each of its values lies.
pub struct Document<'a> {
    text: &'a str,
    nodes: Vec<Node>,
}

impl<'a> Document<'a> {
    /// Reads one value, nested at most `depth` levels. Python's `NaN` and `Infinity` are accepted.
    pub fn parse(text: &'a str, depth: usize) -> Result<Self, Error> {
        Ok(Self { text, nodes: parse::nodes(text.as_bytes(), depth)? })
    }

    pub fn text(&self) -> &'a str {
        self.text
    }

    pub fn root(&self) -> Value<'_> {
        Value { text: self.text, nodes: &self.nodes }
    }
}

/// One value or key of a [`Document`].
#[derive(Clone, Copy)]
pub struct Value<'a> {
    text: &'a str,
    /// This value's node, then those of all that it holds.
    nodes: &'a [Node],
}

impl<'a> Value<'a> {
    pub fn shape(self) -> Shape {
        self.nodes[0].shape
    }

    /// Where it lies in the document, quotes included.
    pub fn range(self) -> Range<usize> {
        self.nodes[0].start as usize..self.nodes[0].end as usize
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
    pub fn leaves(self) -> impl Iterator<Item = Self> + Clone {
        let leaves =
            self.nodes.iter().filter(|node| matches!(node.shape, Shape::String | Shape::Number));
        leaves.map(move |node| Self { text: self.text, nodes: std::slice::from_ref(node) })
    }

    fn children(self, shape: Shape) -> impl Iterator<Item = Self> {
        let mut rest = if self.shape() == shape { &self.nodes[1..] } else { &[] };
        std::iter::from_fn(move || {
            let nodes;
            (nodes, rest) = rest.split_at(rest.first()?.size as usize);
            Some(Self { text: self.text, nodes })
        })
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
struct Node {
    shape: Shape,
    start: u32,
    end: u32,
    /// How many nodes it spans, itself included.
    size: u32,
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
    }
}
