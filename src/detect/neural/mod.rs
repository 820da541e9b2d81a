//! An optional second reader of prose: a BERT-family token classifier, run in this process.
//!
//! It finds names that the embedded model misses, at thousands of times the cost. It is behind the
//! cargo feature `neural`; without that, asking for a model is an error.

#[cfg(not(feature = "neural"))]
#[path = "absent.rs"]
mod bert;
#[cfg(feature = "neural")]
mod bert;

pub use self::bert::Model;

/// The model that is used where none is named.
pub const DEFAULT_MODEL: &str = "dslim/bert-base-NER";

/// Why this module's rule flags a value.
pub fn explain(rule: &str) -> Option<&'static str> {
    (rule == RULE).then_some("the neural model reads it as a person's name")
}

const RULE: &str = "name.neural";
