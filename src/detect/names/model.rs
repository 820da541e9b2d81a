//! The trained model: the rows of a word's features are added up, and pass one hidden layer.
//!
//! Layout of `model.bin`: [`MAGIC`], the output's bias and [`WIDTH`] weights as little-endian
//! `f32`, then [`ROWS`] rows of [`WIDTH`] signed bytes.

use super::features::{Features, ROWS};

/// Names the format and its version.
pub const MAGIC: [u8; 4] = *b"net1";
/// Units in the hidden layer.
pub const WIDTH: usize = 32;

/// The log odds that the word so described is part of a person's name.
pub fn odds(features: &Features) -> f32 {
    let (head, rows) = MODEL.split_at(HEAD);
    let (rows, _) = rows.as_chunks::<WIDTH>();
    let mut sums = [0_i16; WIDTH];
    for &row in features {
        for (sum, &weight) in sums.iter_mut().zip(&rows[usize::from(row) % ROWS]) {
            *sum += i16::from(weight.cast_signed());
        }
    }
    let mut output = head.as_chunks::<4>().0[1..].iter().map(|&bytes| f32::from_le_bytes(bytes));
    let bias = output.next().unwrap_or_default();
    sums.iter().zip(output).map(|(&sum, weight)| f32::from(sum.max(0)) * weight).sum::<f32>() + bias
}

const HEAD: usize = MAGIC.len() + 4 * (1 + WIDTH);

static MODEL: &[u8; HEAD + ROWS * WIDTH] = {
    let bytes = include_bytes!("../../../rules/names/model.bin");
    assert!(matches!(bytes.first_chunk(), Some(&MAGIC)), "the model is of another format");
    bytes
};
