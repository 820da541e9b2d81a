//! Text to findings: rules, structure, names, known values and decoded views.

mod custom;
mod decode;
mod detector;
mod email;
mod finding;
mod fold;
pub(crate) mod known;
mod layer;
mod lexicon;
mod memory;
mod merge;
mod names;
mod phone;
mod seek;
mod settings;
#[cfg(test)]
mod testing;
mod view;

pub use detector::{Detector, Leaf};
pub use finding::{Decoded, Encoding, Field, Finding, Standing, Verdict};
pub use memory::Memory;
pub use settings::{Context, Custom, Error, Settings};
