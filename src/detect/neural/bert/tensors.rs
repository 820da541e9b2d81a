//! Reads a safetensors file one tensor at a time, so that it is never in memory twice. The
//! `safetensors` crate wants the whole file as a slice.

use std::collections::HashMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use serde::Deserialize;

use super::WEIGHTS;
use super::error::Fault;

pub struct Tensors {
    file: File,
    header: HashMap<String, serde_json::Value>,
    /// Where the tensors start in the file.
    start: u64,
    /// The file's.
    length: u64,
}

/// Row after row. A vector is one row.
pub struct Matrix {
    pub values: Vec<f32>,
    pub columns: usize,
}

impl Tensors {
    pub fn open(path: &Path) -> Result<Self, Fault> {
        let mut file = File::open(path).map_err(Fault::file(path))?;
        let length = file.metadata().map_err(Fault::file(path))?.len();
        let mut size = [0; 8];
        file.read_exact(&mut size).map_err(invalid)?;
        let size = u64::from_le_bytes(size);
        if size > length.min(LONGEST_HEADER) {
            return Err(invalid("it is not a safetensors file"));
        }
        let mut header = vec![0; size as usize];
        file.read_exact(&mut header).map_err(invalid)?;
        let header = serde_json::from_slice(&header).map_err(invalid)?;
        Ok(Self { file, header, start: 8 + size, length })
    }

    pub fn contains(&self, name: &str) -> bool {
        self.header.contains_key(name)
    }

    /// A tensor of one or two dimensions, with at least one value, all of them finite.
    pub fn read(&mut self, name: &str) -> Result<Matrix, Fault> {
        let fault = |cause: &str| invalid(format!("{name} {cause}"));
        let entry = self.header.get(name).ok_or_else(|| fault("is missing"))?;
        let Entry { dtype, shape, data_offsets: [from, to] } =
            Entry::deserialize(entry).map_err(invalid)?;
        if from >= to || to > self.length - self.start {
            return Err(fault("is empty or cut short"));
        }
        let mut bytes = vec![0; (to - from) as usize];
        self.file.seek(SeekFrom::Start(self.start + from)).map_err(invalid)?;
        self.file.read_exact(&mut bytes).map_err(invalid)?;
        let halves = bytes.as_chunks().0.iter().map(|&half| u32::from(u16::from_le_bytes(half)));
        let values: Vec<f32> = match dtype.as_str() {
            "F32" => bytes.as_chunks().0.iter().map(|&value| f32::from_le_bytes(value)).collect(),
            "BF16" => halves.map(|half| f32::from_bits(half << 16)).collect(),
            "F16" => halves.map(widen).collect(),
            _ => return Err(fault("is not of type F32, F16 or BF16")),
        };
        let (rows, columns) = match shape[..] {
            [columns] => (1, columns),
            [rows, columns] => (rows, columns),
            _ => (0, 0),
        };
        if values.is_empty() || rows.checked_mul(columns) != Some(values.len()) {
            return Err(fault("has the wrong shape"));
        }
        // The odds would not be numbers either, and no name would ever be found.
        if !values.iter().fold(true, |all, value| all & value.is_finite()) {
            return Err(fault("holds values that are not numbers"));
        }
        Ok(Matrix { values, columns })
    }
}

impl Matrix {
    pub fn rows(&self) -> usize {
        self.values.len() / self.columns
    }

    pub fn row(&self, row: usize) -> &[f32] {
        &self.values[row * self.columns..][..self.columns]
    }
}

pub fn invalid(cause: impl ToString) -> Fault {
    Fault::invalid(WEIGHTS, cause)
}

#[derive(Deserialize)]
struct Entry {
    dtype: String,
    shape: Vec<usize>,
    data_offsets: [u64; 2],
}

/// Half precision to single: the same bits, with the exponent's bias made up by a product.
fn widen(half: u32) -> f32 {
    if half & 0x7c00 == 0x7c00 {
        return f32::NAN;
    }
    f32::from_bits((half & 0x8000) << 16 | (half & 0x7fff) << 13) * f32::from_bits(239 << 23)
}

const LONGEST_HEADER: u64 = 16 << 20;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn half_precision_widens_exactly() {
        assert_eq!(
            [0x3c00, 0xc100, 0x7bff, 0x0001].map(widen),
            [1.0, -2.5, 65504.0, 1.0 / 16_777_216.0]
        );
        assert!(widen(0x7c00).is_nan());
    }
}
