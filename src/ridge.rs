//! A small linear regression for each row against the fixed other side: solved, or sampled.
//!
//! Folding in, `update`, matrix completion and the Gibbs sampler all come down to this.

use fearless_simd::{Simd, dispatch, f32x8, prelude::*};

use crate::cells::{Cells, prefetch};
use crate::dense::{BATCH, Noise, accumulate};
use crate::exec::batches;
use crate::metrics::Errors;
use crate::predict::dot;
use crate::sparse::Sparse;
use crate::{Chunk, Exec, LANES};

/// For a row's weights `w`: `rating - shift = w . design + noise`, under an independent normal prior.
pub struct Ridge<'a> {
    pub ratings: Sparse<'a>,
    /// A padded row and a shift for each column of the ratings.
    pub design: &'a [Chunk],
    pub shifts: &'a [f32],
    pub chunks: usize,
    /// For each row, the prior's deviation over the noise's, which is `1 / sqrt(penalty)`: of the
    /// first weight, and of all others.
    pub spreads: &'a [[f32; 2]],
    /// The noise's deviation and a key, to draw from the posterior and not take its mean.
    pub sample: Option<(f32, u64)>,
}

struct Scratch {
    /// Rows of the design, times the spreads, so that the prior has the identity as its precision.
    scaled: Vec<Chunk>,
    /// A symmetric matrix, with the right-hand side in the first lane of a last chunk.
    system: Vec<Chunk>,
    spreads: Vec<Chunk>,
    solution: Vec<Chunk>,
    step: Vec<Chunk>,
}

/// Solves `(I + A) x = b` by Cholesky, as `U'U`. `noise` is added between the two substitutions,
/// where it gives `x` the covariance `inv(I + A)`.
#[inline(always)]
fn solve<S: Simd>(
    simd: S,
    system: &mut [Chunk],
    size: usize,
    mut noise: impl FnMut() -> f32,
    x: &mut [Chunk],
) {
    let chunks = size.div_ceil(LANES);
    let stride = chunks + 1;
    for j in 0..size {
        let (done, rest) = system.split_at_mut(j * stride);
        let (row, block, lane) = (&mut rest[..stride], j / LANES, j % LANES);
        // Two chunks at a time, so that two sums are under way; a lone last one is done twice.
        for c in (block..stride).step_by(2) {
            let next = (c + 1).min(chunks);
            let (mut a, mut b) = (row[c].load(simd), row[next].load(simd));
            for above in done.chunks_exact(stride) {
                let factor = -above[block][lane];
                a = above[c].load(simd).mul_add(factor, a);
                b = above[next].load(simd).mul_add(factor, b);
            }
            (row[c], row[next]) = (a.into(), b.into());
        }
        // No pivot of `I + A` is under one, whatever rounding says.
        let inverse = (row[block][lane].max(0.0) + 1.0).sqrt().recip();
        for chunk in &mut row[block..] {
            *chunk = (chunk.load(simd) * inverse).into();
        }
        row[block][lane] = inverse;
    }
    let x = &mut x[..chunks];
    x.fill([0.0; LANES]);
    let lanes = f32x8::from_fn(simd, |lane| lane as f32);
    for j in (0..size).rev() {
        let (row, block, lane) = (&system[j * stride..][..stride], j / LANES, j % LANES);
        let known = dot(simd, row[block..chunks].as_flattened(), x[block..].as_flattened());
        let value = f32x8::splat(simd, (row[chunks][0] + noise() - known) * row[block][lane]);
        // A whole vector is written, since the next load would stall on a single float.
        x[block] = lanes.simd_eq(lane as f32).select(value, x[block].load(simd)).into();
    }
}

impl Ridge<'_> {
    #[inline(always)]
    fn design(&self, column: usize) -> &[Chunk] {
        &self.design[column * self.chunks..][..self.chunks]
    }

    #[inline(always)]
    fn error<S: Simd>(&self, simd: S, (column, rating): (usize, f32), w: &[Chunk]) -> f32 {
        let predicted = dot(simd, self.design(column).as_flattened(), w.as_flattened());
        rating - self.shifts[column] - predicted
    }

    /// `w` comes in as the prior mean.
    #[inline(always)]
    fn row<S: Simd>(&self, simd: S, index: usize, w: &mut [Chunk], scratch: &mut Scratch) {
        let Scratch { scaled, system, spreads, solution, step } = scratch;
        let (chunks, width) = (self.chunks, self.chunks * LANES);
        let mut stream = self.sample.map(|(deviation, key)| (deviation, Noise::new(key, index)));
        let mut noise = || stream.as_mut().map_or(0.0, |(deviation, s)| *deviation * s.next());
        let [first, others] = self.spreads[index];
        spreads.fill([others; LANES]);
        spreads[0][0] = first;
        step.fill([0.0; LANES]);

        let rated = self.ratings.columns(index);
        // With few ratings, the system that has one equation for each of them is the smaller.
        let dual = rated.len() <= BATCH.min(width * 2 / 3);
        let size = if dual { rated.len() } else { width };
        let stride = size.div_ceil(LANES) + 1;
        system[..size * stride].fill([0.0; LANES]);
        if dual {
            // A draw from the prior, corrected by noisy ratings, is a draw from the posterior.
            for (w, &spread) in w.as_flattened_mut().iter_mut().zip(spreads.as_flattened()) {
                *w += spread * noise();
            }
        }
        for (n, entry) in self.ratings.row(index).enumerate() {
            if let Some(&later) = rated.get(n + 8) {
                prefetch(self.design, later as usize * chunks, chunks);
            }
            let (error, slot) = (self.error(simd, entry, w), n % BATCH);
            let into = scaled[slot * chunks..].iter_mut().zip(&mut *step).zip(&*spreads);
            for (x, ((scaled, sum), spread)) in self.design(entry.0).iter().zip(into) {
                let x = x.load(simd) * spread.load(simd);
                *scaled = x.into();
                *sum = x.mul_add(error, sum.load(simd)).into();
            }
            if dual {
                system[n * stride + stride - 1][0] = error + noise();
                let row = |n: usize| scaled[n * chunks..][..chunks].as_flattened();
                for above in 0..=n {
                    system[above * stride + n / LANES][n % LANES] = dot(simd, row(above), row(n));
                }
            } else if slot + 1 == BATCH || n + 1 == rated.len() {
                accumulate(simd, &scaled[..(slot + 1) * chunks], chunks, system, stride);
            }
        }

        if dual {
            solve(simd, system, size, || 0.0, solution);
            step.fill([0.0; LANES]);
            for (x, &weight) in scaled.chunks_exact(chunks).zip(&solution.as_flattened()[..size]) {
                for (sum, x) in step.iter_mut().zip(x) {
                    *sum = x.load(simd).mul_add(weight, sum.load(simd)).into();
                }
            }
        } else {
            for (row, &right) in system.chunks_exact_mut(stride).zip(step.as_flattened()) {
                row[chunks][0] = right;
            }
            solve(simd, system, size, noise, step);
        }
        for ((w, step), spread) in w.iter_mut().zip(&*step).zip(&*spreads) {
            *w = step.load(simd).mul_add(spread.load(simd), w.load(simd)).into();
        }
    }

    /// `weights` come in as the prior means. If `measure`, gives the errors that are left.
    pub fn solve_rows(&self, exec: Exec, weights: &mut [Chunk], measure: bool) -> Errors {
        let chunks = self.chunks;
        let zeros = |count| vec![[0.0; LANES]; count];
        let make = || Scratch {
            scaled: zeros(BATCH * chunks),
            system: zeros(chunks * LANES * (chunks + 1)),
            spreads: zeros(chunks),
            solution: zeros(chunks),
            step: zeros(chunks),
        };
        let parts = exec.each_with(batches(weights, chunks, 32), make, |scratch, (first, part)| {
            let mut errors = Errors::default();
            dispatch!(exec.level, simd => for (index, w) in (first..).zip(part.chunks_mut(chunks)) {
                if exec.stopped() {
                    break;
                }
                self.row(simd, index, w, scratch);
                if measure {
                    for entry in self.ratings.row(index) {
                        errors = errors + Errors::of(self.error(simd, entry, w).into());
                    }
                }
            });
            errors
        });
        parts.into_iter().sum()
    }
}
