//! What stands for the neural tier in a build without it.

use std::ops::Range;
use std::sync::Arc;

use crate::detect::finding::Finding;

/// A model, of which this build can have none.
#[derive(Debug)]
pub enum Model {}

impl Model {
    pub fn load(_source: &str) -> Result<Arc<Self>, &'static str> {
        Err("this build has no neural tier: install standin again with `--features neural`")
    }

    pub fn find(&self, _text: &str, _within: Range<usize>, _found: &mut Vec<Finding>) {
        match *self {}
    }
}

#[cfg(test)]
mod tests {
    use crate::detect::{Detector, Settings};

    #[test]
    fn asking_for_a_model_says_how_to_get_the_tier() {
        let settings = Settings { neural: Some("any/model".into()), ..Settings::default() };
        assert!(Detector::new(&settings).unwrap_err().to_string().contains("--features neural"));
    }
}
