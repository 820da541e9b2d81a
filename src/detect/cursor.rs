//! The field at each of a rising series of offsets, without a search for each.

use super::{Field, Verdict};

/// A place among the fields of a text.
#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    ahead: &'a [Field],
    /// Whether hiding a field whole, by this verdict, leaves nothing to look for inside it.
    settles: &'a dyn Fn(&Verdict) -> bool,
}

impl<'a> Cursor<'a> {
    pub fn new(fields: &'a [Field], settles: &'a dyn Fn(&Verdict) -> bool) -> Self {
        Self { ahead: fields, settles }
    }

    /// The field that an offset lies in.
    #[inline]
    pub fn field(&mut self, at: usize) -> Option<&'a Field> {
        while let [passed, rest @ ..] = self.ahead
            && passed.range.end <= at
        {
            self.ahead = rest;
        }
        self.ahead.first().filter(|field| field.range.start <= at)
    }

    /// The end of the field that an offset lies in, if there is nothing to look for in it.
    #[inline]
    pub fn settled_to(&mut self, at: usize) -> Option<usize> {
        let field = self.field(at).filter(|field| matches!(field.verdict, Verdict::Is(..)))?;
        (self.settles)(&field.verdict).then_some(field.range.end)
    }
}
