//! Finding the next byte of a class, eight bytes at a time.
//!
//! `memchr` looks for at most three bytes and a regex steps through one at a time. Digits and
//! capitals are ranges, which a few operations on a whole word can test.

/// The offset of the first ASCII digit at or after `from`.
pub fn digit(bytes: &[u8], from: usize) -> Option<usize> {
    first(bytes, from, |at| between(word(bytes, at), b'0', b'9'))
}

/// The offset of the first capital after `from` that follows a small letter or a digit.
pub fn hump(bytes: &[u8], from: usize) -> Option<usize> {
    let test = |at| {
        let before = word(bytes, at);
        let small = between(before, b'a', b'z') | between(before, b'0', b'9');
        small & between(word(bytes, at + 1), b'A', b'Z')
    };
    first(bytes, from, test).map(|at| at + 1)
}

/// The offset of the first byte at or after `from` that is not ASCII.
pub fn non_ascii(bytes: &[u8], from: usize) -> Option<usize> {
    first(bytes, from, |at| word(bytes, at) & HIGH_BITS)
}

/// The offset of the first letter, digit or byte beyond ASCII at or after `from`.
#[inline]
pub fn word_start(bytes: &[u8], from: usize) -> Option<usize> {
    first(bytes, from, |at| {
        let word = word(bytes, at);
        between(word | (LOW_BITS * 0x20), b'a', b'z') | between(word, b'0', b'9') | word & HIGH_BITS
    })
}

/// The end of the run of bytes in an ASCII range that starts at `from`.
#[inline]
pub fn range_end(bytes: &[u8], from: usize, low: u8, high: u8) -> usize {
    first(bytes, from, |at| between(word(bytes, at), low, high) ^ HIGH_BITS).unwrap_or(bytes.len())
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

#[inline]
fn first(bytes: &[u8], mut at: usize, test: impl Fn(usize) -> u64) -> Option<usize> {
    while at < bytes.len() {
        let hits = test(at);
        if hits != 0 {
            return Some(at + hits.trailing_zeros() as usize / 8);
        }
        at += 8;
    }
    None
}

/// Eight bytes from `at`, with zeros past the end.
#[inline]
fn word(bytes: &[u8], at: usize) -> u64 {
    match bytes[at..].first_chunk() {
        Some(chunk) => u64::from_le_bytes(*chunk),
        None => bytes[at..].iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
    }
}

/// The high bit of each byte that lies in an ASCII range.
#[inline]
fn between(word: u64, low: u8, high: u8) -> u64 {
    let seven_bits = word & !HIGH_BITS;
    let from_low = seven_bits + LOW_BITS * u64::from(0x80 - low);
    let past_high = seven_bits + LOW_BITS * u64::from(0x7f - high);
    from_low & !past_high & !word & HIGH_BITS
}

const LOW_BITS: u64 = 0x0101_0101_0101_0101;
const HIGH_BITS: u64 = LOW_BITS << 7;

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn each_search_agrees_with_a_plain_loop(bytes: Vec<u8>, from in 0..40_usize) {
            let mut offsets = from..bytes.len();
            prop_assert_eq!(digit(&bytes, from), offsets.clone().find(|&i| bytes[i].is_ascii_digit()));
            prop_assert_eq!(non_ascii(&bytes, from), offsets.clone().find(|&i| !bytes[i].is_ascii()));
            let is_word = |&i: &usize| bytes[i].is_ascii_alphanumeric() || !bytes[i].is_ascii();
            prop_assert_eq!(word_start(&bytes, from), offsets.clone().find(is_word));
            let past_range = offsets.clone().find(|&i| !(1..=120).contains(&bytes[i]));
            prop_assert_eq!(range_end(&bytes, from, 1, 120), past_range.unwrap_or(bytes.len()));
            let is_hump = |&i: &usize| {
                i > from && matches!(bytes[i - 1..=i], [b'a'..=b'z' | b'0'..=b'9', b'A'..=b'Z'])
            };
            prop_assert_eq!(hump(&bytes, from), offsets.find(is_hump));
        }
    }
}
