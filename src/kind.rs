//! The kinds of value that standin hides.

use std::fmt;
use std::str::FromStr;

/// What a hidden value is: the `EMAIL` of `[EMAIL_1]`.
///
/// A policy can add kinds, so this is a short name and not an enum. It is stored inline, since
/// every finding carries one.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Kind {
    name: [u8; LONGEST],
    length: u8,
}

impl Kind {
    /// An email address.
    pub const EMAIL: Self = Self::named("EMAIL");
    /// A telephone or fax number.
    pub const PHONE: Self = Self::named("PHONE");
    /// A person's name, or one word of it.
    pub const NAME: Self = Self::named("NAME");
    /// A payment card number.
    pub const CARD: Self = Self::named("CARD");
    /// An international bank account number.
    pub const IBAN: Self = Self::named("IBAN");
    /// A US, French, Chinese or UK personal identification number.
    pub const NATIONAL_ID: Self = Self::named("NATIONAL_ID");
    /// A street address.
    pub const ADDRESS: Self = Self::named("ADDRESS");
    /// A date of birth.
    pub const BIRTH_DATE: Self = Self::named("BIRTH_DATE");
    /// A token, private key or password.
    pub const SECRET: Self = Self::named("SECRET");
    /// An IP address. Not hidden unless a policy says so.
    pub const IP: Self = Self::named("IP");
    /// Text in the data that was itself shaped like a placeholder.
    pub const LITERAL: Self = Self::named("LITERAL");

    /// The kinds that detection knows without a policy.
    pub(crate) const BUILT_IN: [Self; 10] = [
        Self::EMAIL,
        Self::PHONE,
        Self::NAME,
        Self::CARD,
        Self::IBAN,
        Self::NATIONAL_ID,
        Self::ADDRESS,
        Self::BIRTH_DATE,
        Self::SECRET,
        Self::IP,
    ];

    /// The name, as it stands in a placeholder.
    pub fn as_str(&self) -> &str {
        // Only ASCII gets past `from_str`.
        std::str::from_utf8(&self.name[..usize::from(self.length)]).unwrap_or_default()
    }

    const fn named(text: &str) -> Self {
        let mut name = [0; LONGEST];
        name.split_at_mut(text.len()).0.copy_from_slice(text.as_bytes());
        Self { name, length: text.len() as u8 }
    }
}

impl FromStr for Kind {
    type Err = InvalidKind;

    fn from_str(text: &str) -> Result<Self, InvalidKind> {
        let is_word = |word: &str| !word.is_empty() && word.bytes().all(|b| b.is_ascii_uppercase());
        match text.len() <= LONGEST && text.split('_').all(is_word) && !text.ends_with("_PART") {
            true => Ok(Self::named(text)),
            false => Err(InvalidKind),
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl fmt::Debug for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl serde::Serialize for Kind {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

impl<'de> serde::Deserialize<'de> for Kind {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

/// A name that could not stand in a placeholder.
#[derive(Debug, thiserror::Error)]
#[error("a kind is at most {LONGEST} capital letters and underscores, and does not end in _PART")]
#[non_exhaustive]
pub struct InvalidKind;

const LONGEST: usize = 23;
