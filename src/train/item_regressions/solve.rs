//! Solves one regression by conjugate gradients, preconditioned with the diagonal.
//!
//! The penalty keeps the systems well conditioned, so a dozen products with the matrix reach the
//! precision of its floats, in a fraction of the operations of a Cholesky factorization.

use fearless_simd::{Simd, f32x8, prelude::*};

use crate::simd::cells::Cells;
use crate::simd::dot;
use crate::{Chunk, Exec, LANES};

/// The share of the right-hand side's norm that may be left in the residual.
const TOLERANCE: f32 = 1e-6;
/// Rows that are multiplied together. It divides [`LANES`], so they have the same chunks.
const GROUP: usize = 4;

/// The chunks of a row of a lower triangle: its cells before the diagonal, and then zeros.
#[inline(always)]
pub fn row_chunks(row: usize) -> usize {
    row / LANES + 1
}

/// The chunks of all rows of a lower triangle.
pub fn triangle_chunks(size: usize) -> usize {
    let (whole, rest) = (size / LANES, size % LANES);
    LANES * whole * (whole + 1) / 2 + rest * (whole + 1)
}

/// Room for the vectors of a solve.
#[derive(Default)]
pub struct Solver(Vec<Chunk>);

impl Solver {
    /// Replaces `right` with the solution of the symmetric system that has this lower triangle and
    /// this diagonal.
    #[inline(always)]
    pub fn solve<S: Simd>(
        &mut self,
        simd: S,
        exec: Exec,
        lower: &[&[Chunk]],
        diagonal: impl Iterator<Item = f32>,
        right: &mut [f32],
    ) {
        let (size, chunks) = (right.len(), right.len().div_ceil(LANES));
        self.0.clear();
        self.0.resize(7 * chunks, [0.0; LANES]);
        let mut vectors = self.0.as_mut_slice();
        let [own, inverse, solution, residual, direction, product, across] =
            std::array::from_fn(|_| vectors.split_off_mut(..chunks).expect("there are seven"));
        for (at, value) in diagonal.enumerate() {
            (own.as_flattened_mut()[at], inverse.as_flattened_mut()[at]) = (value, value.recip());
        }
        residual.as_flattened_mut()[..size].copy_from_slice(right);
        for c in 0..chunks {
            direction[c] = (residual[c].load(simd) * inverse[c].load(simd)).into();
        }
        let mut norm = dot(simd, residual.as_flattened(), direction.as_flattened());
        let enough = TOLERANCE * TOLERANCE * norm;

        // Exact arithmetic would end within `size` steps. Rounding can call for some more.
        for _ in 0..4 * size {
            multiply(simd, lower, own, direction, product, across);
            let curvature = dot(simd, direction.as_flattened(), product.as_flattened());
            if curvature < f32::MIN_POSITIVE || exec.stopped() {
                break;
            }
            let step = norm / curvature;
            let mut sum = f32x8::splat(simd, 0.0);
            for c in 0..chunks {
                solution[c] = direction[c].load(simd).mul_add(step, solution[c].load(simd)).into();
                let left = product[c].load(simd).mul_add(-step, residual[c].load(simd));
                sum = (left * inverse[c].load(simd)).mul_add(left, sum);
                residual[c] = left.into();
            }
            let previous = std::mem::replace(&mut norm, sum.reduce_sum());
            if norm <= enough {
                break;
            }
            for c in 0..chunks {
                let scaled = residual[c].load(simd) * inverse[c].load(simd);
                direction[c] = direction[c].load(simd).mul_add(norm / previous, scaled).into();
            }
        }
        right.copy_from_slice(&solution.as_flattened()[..size]);
    }
}

/// Sets `product` to the matrix times `x`. Each cell of the triangle is read once, and is used for
/// both its row, whose sums go to `across` first, and its column.
#[inline(always)]
fn multiply<S: Simd>(
    simd: S,
    lower: &[&[Chunk]],
    diagonal: &[Chunk],
    x: &[Chunk],
    product: &mut [Chunk],
    across: &mut [Chunk],
) {
    for ((product, own), x) in product.iter_mut().zip(diagonal).zip(x) {
        *product = (own.load(simd) * x.load(simd)).into();
    }
    let (groups, rest) = lower.as_chunks::<GROUP>();
    for (first, group) in (0..).step_by(GROUP).zip(groups) {
        multiply_rows(simd, first, group, x, product, across.as_flattened_mut());
    }
    for (first, &row) in (GROUP * groups.len()..).zip(rest) {
        multiply_rows(simd, first, &[row], x, product, across.as_flattened_mut());
    }
    for (product, across) in product.iter_mut().zip(across) {
        *product = (product.load(simd) + across.load(simd)).into();
    }
}

#[inline(always)]
fn multiply_rows<S: Simd, const ROWS: usize>(
    simd: S,
    first: usize,
    rows: &[&[Chunk]; ROWS],
    x: &[Chunk],
    down: &mut [Chunk],
    across: &mut [f32],
) {
    let chunks = row_chunks(first);
    let (mut rows, mut sums) = (*rows, [f32x8::splat(simd, 0.0); ROWS]);
    let mut factors = sums;
    for n in 0..ROWS {
        rows[n] = &rows[n][..chunks];
        factors[n] = f32x8::splat(simd, x.as_flattened()[first + n]);
    }
    let (x, down) = (&x[..chunks], &mut down[..chunks]);
    for c in 0..chunks {
        let (x, mut column) = (x[c].load(simd), down[c].load(simd));
        for n in 0..ROWS {
            let cells = rows[n][c].load(simd);
            sums[n] = cells.mul_add(x, sums[n]);
            column = cells.mul_add(factors[n], column);
        }
        down[c] = column.into();
    }
    for (across, sum) in across[first..first + ROWS].iter_mut().zip(sums) {
        *across = sum.reduce_sum();
    }
}
