//! Whether a finding in some text is a bare JSON number.
//!
//! Its placeholder then needs quotes, or the redacted JSON would no longer be JSON.

use std::ops::Range;

use crate::json::{self, Document, Shape};

type Span = Range<usize>;

pub struct Numbers<'a> {
    text: &'a str,
    /// The stretch that was last tried as JSON, and its numbers if it was.
    tried: Option<(Span, Option<Vec<Span>>)>,
}

impl<'a> Numbers<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, tried: None }
    }

    /// The whole number that `found` is, or is part of. Ask in rising order.
    pub fn around(&mut self, found: &Range<usize>) -> Option<Range<usize>> {
        let bytes = self.text.as_bytes();
        let is_numeric = |byte: &&u8| byte.is_ascii_digit() || b"+-.eE".contains(byte);
        if !bytes[found.clone()].iter().all(|byte| is_numeric(&byte)) {
            return None;
        }
        let start = found.start
            - bytes[..found.start].iter().rev().take(REACH).take_while(is_numeric).count();
        let end = found.end + bytes[found.end..].iter().take(REACH).take_while(is_numeric).count();
        if !json::is_number(&self.text[start..end]) {
            return None;
        }
        let is_bare = match self.parsed(start) {
            Some(numbers) => numbers.binary_search_by_key(&start, |number| number.start).is_ok(),
            // JSON that is cut short or follows a log prefix. The quote is not one inside a string.
            None => self.text[..start]
                .trim_end_matches(' ')
                .strip_suffix("\":")
                .is_some_and(|key| !key.ends_with(['\\', '"'])),
        };
        is_bare.then_some(start..end)
    }

    /// The numbers of the whole text if that is JSON, or else of the line at `at` if that is.
    fn parsed(&mut self, at: usize) -> Option<&[Range<usize>]> {
        if self.tried.is_none() {
            let whole = 0..self.text.len();
            self.tried =
                Some(self.numbers(&whole).map_or((0..0, None), |numbers| (whole, Some(numbers))));
        }
        if !self.tried.as_ref()?.0.contains(&at) {
            let start = self.text[..at].rfind('\n').map_or(0, |newline| newline + 1);
            let line =
                start..self.text[at..].find('\n').map_or(self.text.len(), |length| at + length);
            self.tried = Some((line.clone(), self.numbers(&line)));
        }
        self.tried.as_ref()?.1.as_deref()
    }

    fn numbers(&self, within: &Range<usize>) -> Option<Vec<Range<usize>>> {
        let text = self.text[within.clone()].trim_start_matches('\u{feff}');
        let document = Document::parse(text, usize::MAX)
            .ok()
            .filter(|it| it.root().shape() != Shape::Number)?;
        let offset = within.end - text.len();
        let numbers = document.root().leaves().filter(|leaf| leaf.shape() == Shape::Number);
        Some(
            numbers
                .map(|number| offset + number.range().start..offset + number.range().end)
                .collect(),
        )
    }
}

/// No number that holds a value has more digits around it.
const REACH: usize = 40;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_numbers_of_json_count() {
        let cases = [
            (r#"{"a": [1, 555]}"#, Some("555")),
            ("log\n[1,\n2]\n[555.0]\n", Some("555.0")),
            (r#"INFO {"tel": 555, "cut"#, Some("555")),
            (r#"["x", ": 555, "]"#, None),
            (r#"1,"{""tel"":555}""#, None),
            (r#"{"a": "{\"tel\": 555}"}"#, None),
            ("1,555,2", None),
            ("555", None),
        ];
        for (text, expected) in cases {
            let start = text.find("555").unwrap();
            assert_eq!(
                Numbers::new(text).around(&(start..start + 3)).map(|it| &text[it]),
                expected,
                "{text}"
            );
        }
    }
}
