//! Catches a value that the vault already knows, wherever and however it appears again.
//!
//! A vault may hold millions of values, and other processes add to it all the time, so no automaton
//! is built from them. Instead each token of a message is hashed and looked up: one or two probes
//! say that nothing starts there, whatever the size of the vault.
//!
//! `mojibake`, `token` and `fingerprint` are the stored format. `window` finds where a form starts, `trail`
//! follows it, and `judge` decides whether the match is the value or an innocent namesake.

mod digits;
mod fingerprint;
mod judge;
mod layout;
mod mojibake;
mod search;
mod seen;
#[cfg(test)]
mod tests;
mod token;
mod trail;
mod window;
mod word;

pub use fingerprint::{VERSION, fingerprints};
pub use search::{find, find_within};
pub use seen::Seen;

/// Why a rule of this module flags a value.
pub fn explain(rule: &str) -> Option<&'static str> {
    Some(match rule {
        VALUE => "it is a value that was found elsewhere",
        PART => "it is a telling part of a value that was found elsewhere",
        CUT => "it is the start of a value that was found elsewhere, cut at an ellipsis",
        PIECE => "it is a piece of a value that was found elsewhere",
        _ => return None,
    })
}

/// The rule that finds a whole value.
pub const VALUE: &str = "known.value";
const PART: &str = "known.part";
const CUT: &str = "known.cut";
const PIECE: &str = "known.piece";
