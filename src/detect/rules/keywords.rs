//! Finds a fixed set of keywords, in any ASCII letter case, at under a nanosecond a byte.
//!
//! Aho-Corasick's vector search takes few patterns and no case folding, and its automaton makes each
//! byte wait for the one before. Here each offset's next three bytes are hashed into a table on
//! their own, and nearly always miss.

/// Keywords, each with what it stands for.
#[derive(Debug)]
pub struct Keywords<T> {
    /// For each hash, whether any keyword has it.
    is_taken: Box<[bool; SLOTS]>,
    /// Sorted by hash.
    entries: Vec<(usize, &'static str, T)>,
}

impl<T: Copy> Keywords<T> {
    pub fn new(keywords: impl Iterator<Item = (&'static str, T)>) -> Self {
        let mut all = Self { is_taken: Box::new([false; SLOTS]), entries: Vec::new() };
        for (keyword, meaning) in keywords {
            // A short keyword is entered with each byte that could follow it.
            let missing = 3_usize.saturating_sub(keyword.len());
            for rest in 0..1_u32 << (8 * missing) {
                let start = keyword
                    .bytes()
                    .take(3)
                    .rev()
                    .fold(rest, |word, byte| word << 8 | u32::from(byte));
                if rest & CASE_BITS == 0 {
                    all.is_taken[slot(start)] = true;
                    all.entries.push((slot(start), keyword, meaning));
                }
            }
        }
        all.entries.sort_by_key(|&(slot, ..)| slot);
        all
    }

    /// Calls `found` with the offset of each keyword, in order. Some at the very end may be missed.
    pub fn find(&self, bytes: &[u8], mut found: impl FnMut(usize, T)) {
        for (at, window) in bytes.array_windows().enumerate() {
            let slot = slot(u32::from_le_bytes(*window));
            if self.is_taken[slot] {
                self.confirm(bytes, at, slot, &mut found);
            }
        }
    }

    #[cold]
    fn confirm(&self, bytes: &[u8], at: usize, slot: usize, found: &mut impl FnMut(usize, T)) {
        let first = self.entries.partition_point(|entry| entry.0 < slot);
        for &(_, keyword, meaning) in
            self.entries[first..].iter().take_while(|entry| entry.0 == slot)
        {
            let start = bytes[at..].get(..keyword.len());
            if start.is_some_and(|start| start.eq_ignore_ascii_case(keyword.as_bytes())) {
                found(at, meaning);
            }
        }
    }
}

/// The hash of the low three bytes of a word.
#[inline]
fn slot(word: u32) -> usize {
    ((word | CASE_BITS).wrapping_mul(0x9e37_79b1 << 8) >> (32 - SLOTS.ilog2())) as usize
}

const CASE_BITS: u32 = 0x0020_2020;
const SLOTS: usize = 1 << 15;

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(64))]

        #[test]
        fn it_finds_what_a_plain_search_finds(text in "[abAB:é]{0,40}") {
            let list = ["ab:", "abba", "b:", "éa"];
            let mut found = Vec::new();
            let keywords = Keywords::new(list.into_iter().map(|keyword| (keyword, keyword)));
            keywords.find(format!("{text}   ").as_bytes(), |at, keyword| found.push((at, keyword)));
            let small = text.to_ascii_lowercase();
            let places = small.char_indices().flat_map(|(at, _)| list.map(|keyword| (at, keyword)));
            let expected: Vec<_> = places.filter(|&(at, keyword)| small[at..].starts_with(keyword)).collect();
            prop_assert_eq!(found, expected);
        }
    }
}
