//! A small linear regression for each row against the fixed other side: solved, or sampled.
//!
//! Folding in and the Gibbs sampler both come down to this.

use std::ops::Range;

use fearless_simd::{Simd, dispatch, f32x8, prelude::*};

use crate::data::sparse::Sparse;
use crate::data::weights::Weights;
use crate::exec::batches;
use crate::linalg::cholesky::solve;
use crate::linalg::dense::{BATCH, accumulate};
use crate::linalg::noise::Noise;
use crate::simd::cells::{Cells, prefetch};
use crate::simd::dot;
use crate::{Chunk, Exec, LANES};

/// For a row's weights `w`: `rating - shift = w . design + noise`, under an independent normal
/// prior.
pub struct Ridge<'a> {
    pub ratings: Sparse<'a>,
    /// For each rating, what the precision of its noise is multiplied by.
    pub rating_weights: Weights<'a>,
    /// A padded row and a shift for each column of the ratings.
    pub design: &'a [Chunk],
    pub shifts: &'a [f32],
    /// For each column, what the precision of its ratings' noise is multiplied by.
    pub precisions: Option<&'a [f32]>,
    pub chunks: usize,
    /// The number of weights that are free, without padding.
    pub size: usize,
    /// For each row, the prior's deviation over the noise's, which is `1 / sqrt(penalty)`: of the
    /// first weight, and of all others. Where it is zero, so must the prior mean be.
    pub prior_stds: &'a [[f32; 2]],
    /// To draw from the posterior and not take its mean: the prior's deviation, and a key.
    pub sample: Option<(f32, u64)>,
}

struct Scratch {
    /// Rows of the design, times `prior_stds`, so that the prior has the identity as its precision.
    scaled: Vec<Chunk>,
    /// A symmetric matrix, with the right-hand side in the first lane of a last chunk.
    system: Vec<Chunk>,
    prior_stds: Vec<Chunk>,
    solution: Vec<Chunk>,
    multipliers: Vec<Chunk>,
}

/// Adds each of `rows`, times its weight, to `sum`.
#[inline(always)]
fn combine<S: Simd>(simd: S, rows: &[Chunk], weights: &[f32], sum: &mut [Chunk]) {
    let chunks = sum.len();
    for (c, sum) in sum.iter_mut().enumerate() {
        let mut totals = [sum.load(simd), f32x8::splat(simd, 0.0)];
        for (row, &weight) in rows.chunks_exact(chunks).zip(weights) {
            totals = [totals[1], row[c].load(simd).mul_add(weight, totals[0])];
        }
        *sum = (totals[0] + totals[1]).into();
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

    /// Puts the design of the rating at a position in `slot`, times `prior_stds` and the root of
    /// its precision. Gives that root.
    #[inline(always)]
    fn gather<S: Simd>(&self, simd: S, at: usize, prior_stds: &[Chunk], slot: &mut [Chunk]) -> f32 {
        if let Some(&later) = self.ratings.columns.get(at + 12) {
            prefetch(self.design, later as usize * self.chunks, self.chunks);
            prefetch(self.shifts, later as usize, 1);
        }
        let column = self.ratings.columns[at] as usize;
        let root = self.precisions.map_or(1.0, |precisions| precisions[column].sqrt());
        let root = self.rating_weights.map_or(root, |weights| root * weights[at].sqrt());
        for ((to, x), prior_std) in slot.iter_mut().zip(self.design(column)).zip(prior_stds) {
            *to = (x.load(simd) * prior_std.load(simd) * root).into();
        }
        root
    }

    /// One equation for each weight. Leaves the weights, over `prior_stds`, in `solution`.
    #[inline(always)]
    fn primal<S: Simd>(
        &self,
        simd: S,
        index: usize,
        mean: &[Chunk],
        noise: impl FnMut() -> f32,
        Scratch { scaled, system, prior_stds, solution, .. }: &mut Scratch,
    ) {
        let (chunks, stride, span) = (self.chunks, self.chunks + 1, self.ratings.span(index));
        system.fill([0.0; LANES]);
        for ((right, mean), prior_std) in solution.iter_mut().zip(mean).zip(&*prior_stds) {
            *right = (mean.load(simd) / prior_std.load(simd).max(f32::MIN_POSITIVE)).into();
        }
        for first in span.clone().step_by(BATCH) {
            let batch = &mut scaled[..BATCH.min(span.end - first) * chunks];
            let mut targets = [0.0; BATCH];
            for ((at, slot), target) in
                (first..).zip(batch.chunks_exact_mut(chunks)).zip(&mut targets)
            {
                let root = self.gather(simd, at, &prior_stds[..chunks], slot);
                let shift = self.shifts[self.ratings.columns[at] as usize];
                *target = root * (self.ratings.values[at] - shift);
            }
            combine(simd, batch, &targets, &mut solution[..chunks]);
            accumulate(simd, batch, chunks, system, stride);
        }
        for (row, &right) in system.chunks_exact_mut(stride).zip(solution.as_flattened()) {
            row[chunks][0] = right;
        }
        solve(simd, system, chunks * LANES, noise, solution);
    }

    /// One equation for each rating. Leaves how far `w` must move, over `prior_stds`, in
    /// `solution`.
    #[inline(always)]
    fn dual<S: Simd>(
        &self,
        simd: S,
        index: usize,
        w: &mut [Chunk],
        mut noise: impl FnMut() -> f32,
        Scratch { scaled, system, prior_stds, solution, multipliers }: &mut Scratch,
    ) {
        let (chunks, size) = (self.chunks, self.ratings.span(index).len());
        let stride = size.div_ceil(LANES) + 1;
        system[..size * stride].fill([0.0; LANES]);
        // A draw from the prior, corrected by noisy ratings, is a draw from the posterior.
        for (w, &prior_std) in w.as_flattened_mut().iter_mut().zip(prior_stds.as_flattened()) {
            *w += prior_std * noise();
        }
        for (n, entry) in self.ratings.row(index).enumerate() {
            let root = self.gather(
                simd,
                self.ratings.starts[index] + n,
                prior_stds,
                &mut scaled[n * chunks..],
            );
            system[n * stride + stride - 1][0] = root * self.error(simd, entry, w) + noise();
            let row = |n: usize| scaled[n * chunks..][..chunks].as_flattened();
            for above in 0..=n {
                system[above * stride + n / LANES][n % LANES] = dot(simd, row(above), row(n));
            }
        }
        solve(simd, system, size, || 0.0, multipliers);
        solution.fill([0.0; LANES]);
        combine(simd, &scaled[..size * chunks], multipliers.as_flattened(), solution);
    }

    /// `w` comes in as the prior mean.
    #[inline(always)]
    fn row<S: Simd>(&self, simd: S, index: usize, w: &mut [Chunk], scratch: &mut Scratch) {
        let [first, others] = self.prior_stds[index];
        let mut stream = self.sample.map(|(prior, key)| (prior / others, Noise::new(key, index)));
        let noise = || stream.as_mut().map_or(0.0, |(deviation, s)| *deviation * s.next());
        scratch.prior_stds.fill([others; LANES]);
        scratch.prior_stds[0][0] = first;
        // The smaller system is the quicker, and the one that a weak prior leaves well conditioned.
        if self.ratings.span(index).len() <= BATCH.min(self.size * 2 / 3) {
            self.dual(simd, index, w, noise, scratch);
        } else {
            self.primal(simd, index, w, noise, scratch);
            w.fill([0.0; LANES]);
        }
        for ((w, step), prior_std) in w.iter_mut().zip(&scratch.solution).zip(&scratch.prior_stds) {
            *w = step.load(simd).mul_add(prior_std.load(simd), w.load(simd)).into();
        }
    }

    /// `weights` come in as the prior means.
    pub fn solve_rows(&self, exec: Exec, weights: &mut [Chunk]) {
        self.solve_rows_but(exec, weights, 0..0);
    }

    /// Leaves the rows alone whose numbers of ratings are in `skipped`.
    pub fn solve_rows_but(&self, exec: Exec, weights: &mut [Chunk], skipped: Range<usize>) {
        let chunks = self.chunks;
        let zeros = |count| vec![[0.0; LANES]; count];
        let make = || Scratch {
            scaled: zeros(BATCH * chunks),
            system: zeros(chunks * LANES * (chunks + 1)),
            prior_stds: zeros(chunks),
            solution: zeros(chunks),
            multipliers: zeros(chunks),
        };
        exec.each_with(batches(weights, chunks, 32), make, |scratch, (first, part)| {
            dispatch!(exec.level, simd => for (index, w) in (first..).zip(part.chunks_mut(chunks)) {
                if exec.stopped() {
                    break;
                }
                if skipped.contains(&self.ratings.span(index).len()) {
                    continue;
                }
                // The sampler's default sizes are worth unrolling.
                match chunks {
                    1 => Ridge { chunks: 1, ..*self }.row(simd, index, &mut w[..1], scratch),
                    4 => Ridge { chunks: 4, ..*self }.row(simd, index, &mut w[..4], scratch),
                    _ => self.row(simd, index, w, scratch),
                }
            });
        });
    }
}
