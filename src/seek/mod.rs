//! Finding where a class of bytes starts or ends.
//!
//! [`find`], [`skip`] and [`Sites`] take a vector's worth of bytes at each step. [`run_end`] and
//! [`run_start`] take one, for tests that are rarely run or that no vector can do.

mod lanes;

use std::ops::Range;

use self::lanes::Class;
pub use self::lanes::{Block, Hits, Lanes};

/// The offset of the first byte of a class at or after `from`, or else the end.
#[inline(always)]
pub fn find(bytes: &[u8], from: usize, class: impl Class) -> usize {
    find_within(bytes, from..bytes.len(), class)
}

/// Like [`find`], in a part of a text. This is quicker than a search of that part alone.
#[inline(always)]
pub fn find_within(bytes: &[u8], within: Range<usize>, class: impl Class) -> usize {
    let Range { start: mut at, end } = within;
    loop {
        let hits = class(Lanes::at(bytes, at)).bits();
        if hits != 0 {
            return end.min(at + hits.trailing_zeros() as usize);
        }
        at += Lanes::WIDTH;
        if at >= end {
            return end;
        }
    }
}

/// Whether a part of a text has a byte of a class.
#[inline(always)]
pub fn has(bytes: &[u8], within: Range<usize>, class: impl Class) -> bool {
    find_within(bytes, within.clone(), class) < within.end
}

/// The end of the run of a class that starts at `from`.
#[inline(always)]
pub fn skip(bytes: &[u8], from: usize, class: impl Class) -> usize {
    find(bytes, from, move |lanes| !class(lanes))
}

/// The start of the run of a class that ends a part of a text.
#[inline(always)]
pub fn skip_back(bytes: &[u8], within: Range<usize>, class: impl Class) -> usize {
    let Range { start, mut end } = within;
    loop {
        let from = end.saturating_sub(Lanes::WIDTH);
        let others = !class(Lanes::at(bytes, from)).bits() & ((1 << (end - from)) - 1);
        if others != 0 {
            return start.max(from + others.ilog2() as usize + 1);
        }
        if from <= start {
            return start;
        }
        end = from;
    }
}

/// The offsets of a text that pass a test of them and their neighbours.
///
/// The test gives a bit for each byte of a block. It may look [`BEHIND`] bytes back and [`AHEAD`]
/// on by shifting bits, since those at the block's edges are not used. Outside the text are zeros.
pub struct Sites<'a, F> {
    bytes: &'a [u8],
    test: F,
    /// The offsets that `bits` stands for.
    known: Range<usize>,
    bits: u64,
}

impl<'a, F: Fn(&Block<4>) -> u64> Sites<'a, F> {
    pub fn new(bytes: &'a [u8], test: F) -> Self {
        Self { bytes, test, known: 0..0, bits: 0 }
    }

    /// The first one at or after `from`, which must not go down from one call to the next.
    #[inline(always)]
    pub fn next_from(&mut self, from: usize) -> Option<usize> {
        if from < self.known.end {
            let from = from.max(self.known.start);
            let bits = self.bits >> (from - self.known.start);
            if bits != 0 {
                return Some(from + bits.trailing_zeros() as usize);
            }
        }
        self.read_on(from.max(self.known.end))
    }

    #[inline(never)]
    fn read_on(&mut self, mut from: usize) -> Option<usize> {
        while from < self.bytes.len() {
            let (bits, length) = match self
                .bytes
                .get(from.wrapping_sub(BEHIND)..)
                .and_then(<[u8]>::first_chunk::<64>)
            {
                Some(inner) => {
                    ((self.test)(&Block::at(inner, 0)) >> BEHIND & ((1 << STEP) - 1), STEP)
                }
                None => self.read_edge(from),
            };
            if bits != 0 {
                (self.known, self.bits) = (from..from + length, bits);
                return Some(from + bits.trailing_zeros() as usize);
            }
            from += length;
        }
        (self.known, self.bits) = (from..from, 0);
        None
    }

    /// The bits from an offset near either end of the text, and how many there are.
    #[inline(never)]
    fn read_edge(&self, from: usize) -> (u64, usize) {
        let (behind, length) = (from.min(BEHIND), STEP.min(self.bytes.len() - from));
        ((self.test)(&Block::at(self.bytes, from - behind)) >> behind & ((1 << length) - 1), length)
    }
}

/// The end of the run of accepted bytes that starts at `from`.
#[inline]
pub fn run_end(bytes: &[u8], from: usize, accept: impl Fn(u8) -> bool) -> usize {
    bytes[from..].iter().position(|&byte| !accept(byte)).map_or(bytes.len(), |length| from + length)
}

/// The start of the run of accepted bytes that ends at `to`.
#[inline]
pub fn run_start(bytes: &[u8], to: usize, accept: impl Fn(u8) -> bool) -> usize {
    bytes[..to].iter().rposition(|&byte| !accept(byte)).map_or(0, |last| last + 1)
}

/// The byte at an offset, or zero outside the text: also for an offset that wrapped below zero.
#[inline]
pub fn byte_at(bytes: &[u8], at: usize) -> u8 {
    bytes.get(at).copied().unwrap_or(0)
}

/// The byte before an offset, or zero at the start of the text.
#[inline]
pub fn byte_before(bytes: &[u8], at: usize) -> u8 {
    byte_at(bytes, at.wrapping_sub(1))
}

const BEHIND: usize = 3;
const AHEAD: usize = 11;
const STEP: usize = 64 - BEHIND - AHEAD;

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn texts() -> impl Strategy<Value = Vec<u8>> {
        let run = (any::<u8>(), 1..40_usize).prop_map(|(byte, length)| vec![byte; length]);
        let piece = prop_oneof![run, prop::collection::vec(any::<u8>(), 0..20)];
        prop::collection::vec(piece, 0..8).prop_map(|pieces| pieces.concat())
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn each_search_agrees_with_a_plain_loop(bytes in texts(), ends: [prop::sample::Index; 2], low: u8, width in 0..127_u8) {
            let [a, b] = ends.map(|end| end.index(bytes.len() + 1));
            let (from, to, high) = (a.min(b), a.max(b), low.saturating_add(width));
            let (class, accept) = (|lanes: Lanes| lanes.between(low, high), |byte| (low..=high).contains(&byte));
            prop_assert_eq!(skip(&bytes, from, class), run_end(&bytes, from, accept));
            prop_assert_eq!(find_within(&bytes, from..to, class), run_end(&bytes[..to], from, |byte| !accept(byte)));
            prop_assert_eq!(skip_back(&bytes, from..to, class), run_start(&bytes, to, accept).max(from));
        }

        #[test]
        fn sites_see_their_neighbours_across_blocks(bytes in texts(), step in 1..70_usize) {
            let mut sites = Sites::new(&bytes, |block| {
                block.bits(Lanes::non_ascii) << BEHIND & !block.bits(Lanes::letter) >> AHEAD
            });
            let is_site = |&at: &usize| {
                !byte_at(&bytes, at.wrapping_sub(BEHIND)).is_ascii() && !byte_at(&bytes, at + AHEAD).is_ascii_alphabetic()
            };
            for from in (0..bytes.len() + 2).step_by(step) {
                prop_assert_eq!(sites.next_from(from), (from..bytes.len()).find(is_site));
            }
        }
    }
}
