//! Folding in for NMF: a ridge regression whose weights may not go below zero.

use fearless_simd::{dispatch, prelude::*};

use super::dense::{BATCH, accumulate};
use super::padded::{Matrix, Padded};
use crate::data::sparse::Sparse;
use crate::data::weights::Weights;
use crate::exec::batches;
use crate::simd::cells::Cells;
use crate::{Exec, LANES, Result};

const MOST_PASSES: usize = 2000;
/// A pass whose steps are all below this share of the largest weight is the last.
const SETTLED: f32 = 1e-5;

/// For each row, the least `sum((rating - w . factors)^2) + penalty |w - centre|^2` with `w >= 0`,
/// by coordinate descent. `weights` come in as the centres. `rating_weights` multiply the squares.
pub fn solve(
    exec: Exec,
    (ratings, rating_weights): (Sparse, Weights),
    factors: Matrix,
    penalties: &[f32],
    weights: &mut Padded,
) -> Result<()> {
    let (size, chunks, padded) = (factors.width, factors.chunks(), factors.padded()?);
    let zeros = |count: usize| vec![[0.0; LANES]; count * chunks];
    let make = || (zeros(chunks * LANES), zeros(1), Vec::new());
    exec.each_with(batches(weights, chunks, 8), make, |(gram, slope, batch), (first, part)| {
        dispatch!(exec.level, simd => for (index, w) in (first..).zip(part.chunks_mut(chunks)) {
            let (w, penalty) = (&mut w.as_flattened_mut()[..size], penalties[index]);
            // The slope is the right-hand side less the system times the weights, which start at zero.
            gram.fill([0.0; LANES]);
            for (slope, w) in slope.as_flattened_mut().iter_mut().zip(&mut *w) {
                *slope = penalty * std::mem::take(w);
            }
            for (n, (column, rating)) in ratings.row(index).enumerate() {
                let row = &padded[column * chunks..][..chunks];
                let (end, mut rating) = (batch.len(), rating);
                batch.extend_from_slice(row);
                if let Some(rating_weights) = rating_weights {
                    let weight = rating_weights[ratings.starts[index] + n];
                    batch[end..].as_flattened_mut().iter_mut().for_each(|x| *x *= weight.sqrt());
                    rating *= weight;
                }
                for (slope, x) in slope.iter_mut().zip(row) {
                    *slope = x.load(simd).mul_add(rating, slope.load(simd)).into();
                }
                if batch.len() == BATCH * chunks || n + 1 == ratings.span(index).len() {
                    accumulate(simd, batch, chunks, gram, chunks);
                    batch.clear();
                }
            }
            let (square, width) = (gram.as_flattened_mut(), chunks * LANES);
            for row in 0..size {
                square[row * width + row] += penalty;
                (0..row).for_each(|column| square[row * width + column] = square[column * width + row]);
            }
            for _ in (0..MOST_PASSES).take_while(|_| !exec.stopped()) {
                let (mut longest, mut largest) = (0.0f32, 0.0f32);
                for (d, (w, row)) in w.iter_mut().zip(gram.chunks_exact(chunks)).enumerate() {
                    let step = (slope.as_flattened()[d] / row.as_flattened()[d]).max(-*w);
                    for (slope, x) in slope.iter_mut().zip(row) {
                        *slope = x.load(simd).mul_add(-step, slope.load(simd)).into();
                    }
                    *w += step;
                    (longest, largest) = (longest.max(step.abs()), largest.max(*w));
                }
                if longest <= SETTLED * largest {
                    break;
                }
            }
        });
    });
    Ok(())
}
