//! The forward pass of BERT and DistilBERT, with a head that labels each token.
//!
//! It needs one matrix product and a few loops. candle would do the same with some 140 more crates.

use std::ops::Range;

use super::error::Fault;
use super::tensors::{Matrix, Tensors, invalid};

pub struct Encoder {
    words: Matrix,
    /// With the embedding of the first segment added, where the model has segments.
    positions: Matrix,
    norm: Norm,
    layers: Vec<Layer>,
    classifier: Linear,
    heads: usize,
}

/// What config.json says of the encoder.
pub struct Shape {
    pub names: &'static Names,
    pub layers: usize,
    pub heads: usize,
    pub labels: usize,
    pub epsilon: f32,
}

/// What an architecture calls its tensors.
pub struct Names {
    embeddings: &'static str,
    layer: &'static str,
    /// In the order of the fields of a layer.
    parts: [&'static str; 8],
}

pub const BERT: Names = Names {
    embeddings: "bert.embeddings",
    layer: "bert.encoder.layer",
    parts: [
        "attention.self.query",
        "attention.self.key",
        "attention.self.value",
        "attention.output.dense",
        "attention.output.LayerNorm",
        "intermediate.dense",
        "output.dense",
        "output.LayerNorm",
    ],
};

pub const DISTILBERT: Names = Names {
    embeddings: "distilbert.embeddings",
    layer: "distilbert.transformer.layer",
    parts: [
        "attention.q_lin",
        "attention.k_lin",
        "attention.v_lin",
        "attention.out_lin",
        "sa_layer_norm",
        "ffn.lin1",
        "ffn.lin2",
        "output_layer_norm",
    ],
};

impl Encoder {
    /// Checks every size, so that running it cannot fail.
    pub fn load(tensors: &mut Tensors, shape: &Shape) -> Result<Self, Fault> {
        let embeddings = shape.names.embeddings;
        let words = tensors.read(&format!("{embeddings}.word_embeddings.weight"))?;
        let mut reader = Reader { tensors, width: words.columns, epsilon: shape.epsilon };
        let width = reader.width;
        let mut positions =
            reader.matrix(&format!("{embeddings}.position_embeddings.weight"), width)?;
        let segments = format!("{embeddings}.token_type_embeddings.weight");
        if reader.tensors.contains(&segments) {
            let segments = reader.matrix(&segments, width)?;
            positions.values.chunks_mut(width).for_each(|row| add(row, segments.row(0)));
        }
        if !width.is_multiple_of(shape.heads) {
            return Err(invalid("its width is not a multiple of the number of heads"));
        }
        let layer = |number| {
            let [query, key, value, mix, first_norm, widen, narrow, second_norm] =
                shape.names.parts.map(|part| format!("{}.{number}.{part}", shape.names.layer));
            let widen = reader.linear(&widen, width, None)?;
            Ok(Layer {
                query: reader.linear(&query, width, Some(width))?,
                key: reader.linear(&key, width, Some(width))?,
                value: reader.linear(&value, width, Some(width))?,
                mix: reader.linear(&mix, width, Some(width))?,
                first_norm: reader.norm(&first_norm)?,
                narrow: reader.linear(&narrow, widen.bias.len(), Some(width))?,
                widen,
                second_norm: reader.norm(&second_norm)?,
            })
        };
        Ok(Self {
            layers: (0..shape.layers).map(layer).collect::<Result<_, Fault>>()?,
            norm: reader.norm(&format!("{embeddings}.LayerNorm"))?,
            classifier: reader.linear("classifier", width, Some(shape.labels))?,
            words,
            positions,
            heads: shape.heads,
        })
    }

    /// Token ids must be below this.
    pub fn vocabulary(&self) -> usize {
        self.words.rows()
    }

    /// The most tokens in a sequence.
    pub fn longest(&self) -> usize {
        self.positions.rows()
    }

    /// The probability of each label, in a row for each token of each sequence. Sequences go
    /// through together, since reading the weights costs as much as multiplying a sentence by them.
    pub fn run(&self, sequences: &[&[usize]]) -> Matrix {
        let mut state = Matrix { values: Vec::new(), columns: self.words.columns };
        let mut spans = Vec::new();
        for sequence in sequences {
            spans.push(state.rows()..state.rows() + sequence.len());
            for (position, &id) in sequence.iter().enumerate() {
                let pairs = self.words.row(id).iter().zip(self.positions.row(position));
                state.values.extend(pairs.map(|(word, position)| word + position));
            }
        }
        self.norm.apply(&mut state);
        for layer in &self.layers {
            let attended = layer.attend(&state, &spans, self.heads);
            add(&mut state.values, &layer.mix.apply(&attended).values);
            layer.first_norm.apply(&mut state);
            let mut wide = layer.widen.apply(&state);
            wide.values.iter_mut().for_each(|value| *value = gelu(*value));
            add(&mut state.values, &layer.narrow.apply(&wide).values);
            layer.second_norm.apply(&mut state);
        }
        let mut labels = self.classifier.apply(&state);
        labels.values.chunks_mut(labels.columns).for_each(softmax);
        labels
    }
}

struct Layer {
    query: Linear,
    key: Linear,
    value: Linear,
    mix: Linear,
    first_norm: Norm,
    widen: Linear,
    narrow: Linear,
    second_norm: Norm,
}

impl Layer {
    fn attend(&self, state: &Matrix, sequences: &[Range<usize>], heads: usize) -> Matrix {
        let [query, key, value] =
            [&self.query, &self.key, &self.value].map(|part| part.apply(state));
        let (width, narrow) = (state.columns, state.columns / heads);
        let mut mixed = vec![0.0; state.values.len()];
        for rows in sequences {
            let length = rows.len();
            for start in (0..heads).map(|head| rows.start * width + head * narrow) {
                let mut weights = vec![0.0; length * length];
                let queries = View { values: &query.values[start..], strides: [width, 1] };
                let keys = View { values: &key.values[start..], strides: [1, width] };
                multiply([length, narrow, length], queries, keys, &mut weights, length);
                weights.iter_mut().for_each(|weight| *weight /= (narrow as f32).sqrt());
                weights.chunks_mut(length).for_each(softmax);
                let weights = View { values: &weights, strides: [length, 1] };
                let values = View { values: &value.values[start..], strides: [width, 1] };
                multiply([length, length, narrow], weights, values, &mut mixed[start..], width);
            }
        }
        Matrix { values: mixed, columns: width }
    }
}

struct Linear {
    /// A row for each output.
    weight: Matrix,
    bias: Vec<f32>,
}

impl Linear {
    fn apply(&self, input: &Matrix) -> Matrix {
        let (inputs, outputs) = (input.columns, self.bias.len());
        let mut values = self.bias.repeat(input.rows());
        let left = View { values: &input.values, strides: [inputs, 1] };
        let right = View { values: &self.weight.values, strides: [1, inputs] };
        multiply([input.rows(), inputs, outputs], left, right, &mut values, outputs);
        Matrix { values, columns: outputs }
    }
}

struct Norm {
    scale: Vec<f32>,
    shift: Vec<f32>,
    epsilon: f32,
}

impl Norm {
    fn apply(&self, state: &mut Matrix) {
        let width = state.columns as f32;
        for row in state.values.chunks_mut(state.columns) {
            let mean = row.iter().sum::<f32>() / width;
            let variance =
                row.iter().map(|value| (value - mean) * (value - mean)).sum::<f32>() / width;
            let factor = (variance + self.epsilon).sqrt().recip();
            for ((value, scale), shift) in row.iter_mut().zip(&self.scale).zip(&self.shift) {
                *value = (*value - mean) * factor * scale + shift;
            }
        }
    }
}

struct Reader<'a> {
    tensors: &'a mut Tensors,
    width: usize,
    epsilon: f32,
}

impl Reader<'_> {
    fn linear(
        &mut self,
        name: &str,
        inputs: usize,
        outputs: Option<usize>,
    ) -> Result<Linear, Fault> {
        let weight = self.matrix(&format!("{name}.weight"), inputs)?;
        if outputs.is_some_and(|outputs| outputs != weight.rows()) {
            return Err(invalid(format!("{name}.weight has the wrong shape")));
        }
        Ok(Linear { bias: self.vector(&format!("{name}.bias"), weight.rows())?, weight })
    }

    fn norm(&mut self, name: &str) -> Result<Norm, Fault> {
        let is_old = self.tensors.contains(&format!("{name}.gamma"));
        let [scale, shift] = if is_old { ["gamma", "beta"] } else { ["weight", "bias"] }
            .map(|part| self.vector(&format!("{name}.{part}"), self.width));
        Ok(Norm { scale: scale?, shift: shift?, epsilon: self.epsilon })
    }

    fn vector(&mut self, name: &str, length: usize) -> Result<Vec<f32>, Fault> {
        Ok(self.matrix(name, length)?.row(0).to_vec())
    }

    fn matrix(&mut self, name: &str, columns: usize) -> Result<Matrix, Fault> {
        let matrix = self.tensors.read(name)?;
        if matrix.columns != columns {
            return Err(invalid(format!("{name} has the wrong shape")));
        }
        Ok(matrix)
    }
}

/// A matrix inside a slice.
struct View<'a> {
    values: &'a [f32],
    /// From row to row, and from column to column.
    strides: [usize; 2],
}

/// Adds `left` times `right` to the rows of `sum`, which start `stride` apart.
fn multiply(
    [rows, inner, columns]: [usize; 3],
    left: View,
    right: View,
    sum: &mut [f32],
    stride: usize,
) {
    let fits = |length, [down, across]: [usize; 2], rows: usize, columns: usize| {
        rows > 0 && columns > 0 && (rows - 1) * down + (columns - 1) * across < length
    };
    assert!(fits(left.values.len(), left.strides, rows, inner));
    assert!(fits(right.values.len(), right.strides, inner, columns));
    assert!(fits(sum.len(), [stride, 1], rows, columns) && stride >= columns);
    let ([left_down, left_across], [right_down, right_across]) =
        (left.strides.map(usize::cast_signed), right.strides.map(usize::cast_signed));
    // SAFETY: the last element of each matrix was just shown to lie inside its slice. `sum` is
    // borrowed exclusively, and its rows do not overlap.
    unsafe {
        matrixmultiply::sgemm(
            rows,
            inner,
            columns,
            1.0,
            left.values.as_ptr(),
            left_down,
            left_across,
            right.values.as_ptr(),
            right_down,
            right_across,
            1.0,
            sum.as_mut_ptr(),
            stride.cast_signed(),
            1,
        );
    }
}

fn add(sum: &mut [f32], values: &[f32]) {
    sum.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
}

fn softmax(values: &mut [f32]) {
    let most = values.iter().copied().fold(f32::MIN, f32::max);
    values.iter_mut().for_each(|value| *value = (*value - most).exp());
    let total: f32 = values.iter().sum();
    values.iter_mut().for_each(|value| *value /= total);
}

/// The usual approximation by tanh, within 0.001 of the exact function.
fn gelu(x: f32) -> f32 {
    x / (1.0 + (-1.595_769 * (x + 0.044_715 * x * x * x)).exp())
}
