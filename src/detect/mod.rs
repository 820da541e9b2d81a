//! Text to findings: rules, structure, names, known values and decoded views.

mod finding;
mod fold;
pub(crate) mod known;
mod lexicon;
mod memory;
mod names;

pub use finding::{Decoded, Encoding, Field, Finding, Standing, Verdict};
pub use memory::Memory;
