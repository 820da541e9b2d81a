//! Catches a value that the vault already knows, wherever and however it appears again.

mod fingerprint;
mod seen;
mod token;

pub use fingerprint::{VERSION, fingerprints};
pub use seen::Seen;
