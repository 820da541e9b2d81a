//! Reads for names the stretches of a text that lie between its values.

use std::ops::Range;

use super::Finding;
use super::names::{self, Starts};
use super::neural::Model;

/// How far a text has been read.
pub struct Prose<'a> {
    starts: Starts<'a>,
    model: Option<&'a Model>,
    from: usize,
    labels: Nameless<'a>,
}

impl<'a> Prose<'a> {
    pub fn new(starts: Starts<'a>, model: Option<&'a Model>) -> Self {
        Self { starts, model, from: 0, labels: Nameless::default() }
    }

    /// Reads up to a range, and goes on after it. The ranges must come in the order of their starts.
    #[inline]
    pub fn read_to(&mut self, skipped: Range<usize>, out: &mut Vec<Finding>) {
        let within = self.from..skipped.start;
        self.from = self.from.max(skipped.end);
        if within.len() > 1 && (self.model.is_some() || self.starts.may_have_word(within.clone())) {
            self.read(within, out);
        }
    }

    fn read(&mut self, within: Range<usize>, out: &mut Vec<Finding>) {
        let text = self.starts.text;
        let stretch = &text.as_bytes()[within.clone()];
        if self.labels.has(stretch) {
            return;
        }
        let earlier = out.len();
        names::find(self.starts, within.clone(), out);
        let is_letter = |byte: &u8| byte.is_ascii_alphabetic() || !byte.is_ascii();
        if let Some(model) = self.model.filter(|_| stretch.iter().any(is_letter)) {
            let mut found = out.split_off(earlier);
            model.find(text, within, &mut found);
            out.append(&mut found);
        }
        if out.len() == earlier {
            self.labels.add(stretch);
        }
    }
}

/// Recent stretches between two values that held no name. Each record repeats the same labels.
#[derive(Default)]
struct Nameless<'a>([&'a [u8]; 32]);

impl<'a> Nameless<'a> {
    fn has(&self, stretch: &[u8]) -> bool {
        self.0[Self::slot(stretch)] == stretch
    }

    /// A bare word may be a name in another row, so only what ends as a label does is kept.
    fn add(&mut self, stretch: &'a [u8]) {
        if stretch.len() <= 96 && stretch.iter().rev().take(4).any(|byte| b":=>".contains(byte)) {
            self.0[Self::slot(stretch)] = stretch;
        }
    }

    fn slot(stretch: &[u8]) -> usize {
        let sample = |at: usize| usize::from(stretch[at]);
        (stretch.len() * 5 + sample(stretch.len() / 2) * 3 + sample(stretch.len() * 2 / 3)) % 32
    }
}
