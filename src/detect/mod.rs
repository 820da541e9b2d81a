//! Text to findings: rules, structure, names, known values and decoded views.

mod finding;
mod fold;
mod lexicon;
pub(crate) mod known;
mod memory;
mod names;

pub use finding::{Decoded, Encoding, Field, Finding, Standing, Verdict};
pub use memory::Memory;
