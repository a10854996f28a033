//! How erratic each row's ratings are: its own factor in the precision of their noise.

use fearless_simd::{Simd, dispatch};
use libm::lgamma;

use super::LEAST_SHAPE;
use super::random::Random;
use crate::data::sparse::Sparse;
use crate::data::weights::{Weights, weight_at};
use crate::exec::batches;
use crate::linalg::padded::Padded;
use crate::metrics::Errors;
use crate::simd::buffer::Buffer;
use crate::simd::cells::{Rows, prefetch};
use crate::simd::dot;
use crate::{Chunk, Exec, Result};

const FIRST_SHAPE: f64 = 20.0;
/// The deviation of a proposed change in the logarithm of the shape.
const STEP: f64 = 0.3;

pub struct NoiseWeights {
    pub weights: Buffer<f32>,
    /// The weights are `Gamma(shape, shape)`, so the larger it is, the closer they all are to one.
    pub shape: f64,
    /// For each row, the sum of its squared errors, each times the other side's weight.
    squares: Buffer<f32>,
}

/// The other side, as a row's ratings see it.
#[derive(Clone, Copy)]
pub(super) struct Columns<'a> {
    /// Its rows, with a one in place of each bias.
    pub design: &'a Padded,
    pub biases: &'a [f32],
    pub weights: &'a [f32],
}

/// The sums of a row's squared errors, of its absolute ones, and of the squares times the other
/// side's weights. Every term is also multiplied by its rating's own weight.
#[inline(always)]
fn errors_of_row<S: Simd>(
    simd: S,
    (ratings, rating_weights): (Sparse, Weights),
    index: usize,
    row: &[Chunk],
    columns: Columns,
) -> [f64; 3] {
    let (design, chunks, mut sums) = (&columns.design[..], row.len(), [0.0; 3]);
    let table = Rows::new(design, chunks);
    for (at, (column, rating)) in ratings.span(index).zip(ratings.row(index)) {
        if let Some(&later) = ratings.columns.get(at + 12) {
            prefetch(design, later as usize * chunks, chunks);
        }
        let product = dot(simd, row.as_flattened(), table.get(column).as_flattened());
        let error = f64::from(rating - columns.biases[column] - product);
        let own = f64::from(weight_at(rating_weights, at)) * error;
        let weighted = f64::from(columns.weights[column]) * own * error;
        sums = [sums[0] + own * error, sums[1] + own.abs(), sums[2] + weighted];
    }
    sums
}

impl NoiseWeights {
    pub(super) fn new(count: usize) -> Result<Self> {
        let mut weights = Buffer::zeros(count)?;
        weights.fill(1.0);
        Ok(Self { weights, shape: FIRST_SHAPE, squares: Buffer::zeros(count)? })
    }

    /// Sums each row's errors for the next draw, and gives their totals without noise weights.
    pub(super) fn measure(
        &mut self,
        exec: Exec,
        (ratings, rating_weights): (Sparse, Weights),
        rows: &Padded,
        columns: Columns,
    ) -> Errors {
        let (chunks, rows) = (rows.chunks(), &rows[..]);
        let parts = exec.each(batches(&mut self.squares, 1, 64), |(first, part)| {
            let mut errors = Errors::default();
            dispatch!(exec.level, simd => for (index, squares) in (first..).zip(part) {
                let row = &rows[index * chunks..][..chunks];
                let sums = match (rating_weights, chunks) {
                    // The sampler's usual size is worth unrolling.
                    (None, 4) => errors_of_row(simd, (ratings, None), index, &row[..4], columns),
                    (None, _) => errors_of_row(simd, (ratings, None), index, row, columns),
                    _ => errors_of_row(simd, (ratings, rating_weights), index, row, columns),
                };
                errors = errors + Errors { squared: sums[0], absolute: sums[1] };
                *squares = sums[2] as f32;
            });
            errors
        });
        parts.into_iter().sum()
    }

    /// What each row's ratings add to the shape and to the rate of its weight's Gamma.
    fn evidence(&self, ratings: Sparse, alpha: f64) -> impl Iterator<Item = (f64, f64)> {
        self.squares.iter().enumerate().map(move |(row, &squares)| {
            (ratings.span(row).len() as f64 / 2.0, alpha * f64::from(squares) / 2.0)
        })
    }

    /// The posterior density of the logarithm of the shape, with the weights integrated out.
    /// A priori their variance, one over the shape, is uniform.
    fn log_density(&self, ratings: Sparse, alpha: f64, shape: f64) -> f64 {
        let each = shape * shape.ln() - lgamma(shape);
        let terms = self.evidence(ratings, alpha).map(|(count, squares)| {
            each + lgamma(shape + count) - (shape + count) * (shape + squares).ln()
        });
        terms.sum::<f64>() - shape.ln()
    }

    /// A Metropolis step for the shape, and then every weight. Given the weights, the shape would
    /// hardly move where rows have few ratings.
    pub(super) fn draw(&mut self, ratings: Sparse, alpha: f64, random: &mut Random) {
        let proposed = self.shape * (STEP * random.normal()).exp();
        let density = |shape| self.log_density(ratings, alpha, shape);
        // Minus the logarithm of a uniform number is `Gamma(1, 1)`.
        if proposed >= LEAST_SHAPE
            && density(self.shape) - density(proposed) < random.gamma(1.0, 1.0)
        {
            self.shape = proposed;
        }
        let drawn: Vec<_> = self
            .evidence(ratings, alpha)
            .map(|(count, squares)| random.gamma(self.shape + count, self.shape + squares) as f32)
            .collect();
        self.weights.copy_from_slice(&drawn);
    }

    /// The sum of all squared errors, each times its own weight and both noise weights.
    pub(super) fn weighted_squares(&self) -> f64 {
        self.weights.iter().zip(&self.squares[..]).map(|(w, s)| f64::from(w * s)).sum()
    }
}
