//! Which classes of byte a text holds, found in one pass.
//!
//! Most cells and lines are plain, and one look at them spares the several searches that the
//! others need.

use std::ops::BitOr;

/// A set of classes of byte.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Signs(u16);

impl Signs {
    pub const CAPITAL: Self = Self(1);
    pub const SMALL: Self = Self(1 << 1);
    pub const DIGIT: Self = Self(1 << 2);
    pub const SPACE: Self = Self(1 << 3);
    pub const NON_ASCII: Self = Self(1 << 4);
    /// The full stop and the hyphen, which names, numbers and addresses all have.
    pub const JOINER: Self = Self(1 << 5);
    /// The apostrophe and the comma, which names may have too.
    pub const PAUSE: Self = Self(1 << 6);
    /// `+`, `(` and `)`.
    pub const DIALLING: Self = Self(1 << 7);
    pub const AT: Self = Self(1 << 8);
    pub const UNDERSCORE: Self = Self(1 << 9);
    pub const COLON: Self = Self(1 << 10);
    /// What an escape, a key, a tag, a list or a second line needs.
    pub const SYNTAX: Self = Self(1 << 11);
    pub const OTHER: Self = Self(1 << 12);
    pub const LETTER: Self = Self(Self::CAPITAL.0 | Self::SMALL.0);

    #[inline]
    pub fn of(text: &str) -> Self {
        Self(text.bytes().fold(0, |signs, byte| signs | CLASSES[usize::from(byte)]))
    }

    #[inline]
    pub fn has(self, any: Self) -> bool {
        self.0 & any.0 != 0
    }

    /// Whether there is a word, and a sign that a record could be made with.
    #[inline]
    pub fn may_be_records(self) -> bool {
        self.has(Self::LETTER | Self::NON_ASCII)
            && self.has(Self::SYNTAX | Self::COLON | Self::NON_ASCII | Self::DIALLING)
    }

    #[inline]
    pub fn is_within(self, allowed: Self) -> bool {
        self.0 & !allowed.0 == 0
    }
}

impl BitOr for Signs {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

static CLASSES: [u16; 256] = {
    let (mut classes, mut byte) = ([0; 256], 0);
    while byte < classes.len() {
        let class = match byte as u8 {
            b'A'..=b'Z' => Signs::CAPITAL,
            b'a'..=b'z' => Signs::SMALL,
            b'0'..=b'9' => Signs::DIGIT,
            b' ' => Signs::SPACE,
            0x80.. => Signs::NON_ASCII,
            b'.' | b'-' => Signs::JOINER,
            b'\'' | b',' => Signs::PAUSE,
            b'+' | b'(' | b')' => Signs::DIALLING,
            b'@' => Signs::AT,
            b'_' => Signs::UNDERSCORE,
            b':' => Signs::COLON,
            b'=' | b'\n' | b'\\' | b'<' | b'[' | b'"' | b'&' | b'%' => Signs::SYNTAX,
            _ => Signs::OTHER,
        };
        classes[byte] = class.0;
        byte += 1;
    }
    classes
};
