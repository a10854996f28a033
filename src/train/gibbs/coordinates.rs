//! The draw of a row with many ratings, one coordinate at a time.
//!
//! Drawing all coordinates at once takes the Gram matrix of the row's ratings, whose cost grows
//! with the square of the row's size. But that of many ratings is much like the Gram matrix of all
//! ratings. In the eigenvectors of the latter, the coordinates are therefore nearly independent,
//! and drawing them in turn mixes about as well.

use std::ops::Range;

use fearless_simd::{Simd, dispatch, f32x8, prelude::*};

use super::RELAXATION;
use crate::data::sparse::Sparse;
use crate::data::weights::Weights;
use crate::exec::batches;
use crate::linalg::noise::Noise;
use crate::simd::cells::{Cells, Rows, prefetch};
use crate::simd::vector::four_columns;
use crate::{Chunk, Exec, LANES};

/// The numbers of ratings that a row of this size is drawn so with. More would outgrow the cache.
pub fn lengths(size: usize) -> Range<usize> {
    (2 * size).max(32)..(1 << 21) / size
}

struct Scratch {
    /// The design of the row's ratings, a coordinate after the other, and what the row leaves of
    /// each rating. Both are times the root of the rating's precision, and padded with zeros.
    design: Vec<Chunk>,
    errors: Vec<Chunk>,
    /// A row of the design for the padding.
    zeros: Vec<Chunk>,
}

/// A regression for each row, as in [`crate::linalg::ridge::Ridge`], under a white prior.
#[derive(Clone, Copy)]
pub struct Coordinates<'a> {
    pub ratings: Sparse<'a>,
    pub rating_weights: Weights<'a>,
    /// For each column, its row of the design times the root of its precision.
    pub design: &'a [Chunk],
    /// For each column, that root and its shift.
    pub roots_and_shifts: &'a [[f32; 2]],
    /// For each row, the root of what it multiplies all precisions by. Either number is that.
    pub prior_stds: &'a [[f32; 2]],
    pub size: usize,
    pub key: u64,
}

impl Scratch {
    /// Multiplies each gathered rating's error and design by the root of its weight.
    #[inline(always)]
    fn weigh<S: Simd>(&mut self, simd: S, weights: &[f32], stride: usize, size: usize) {
        for (group, (errors, own)) in self.errors.iter_mut().zip(weights.chunks(LANES)).enumerate()
        {
            let mut padded = [0.0; LANES];
            padded[..own.len()].copy_from_slice(own);
            let roots = padded.load(simd).sqrt();
            *errors = (errors.load(simd) * roots).into();
            for x in self.design[group..].iter_mut().step_by(stride).take(size) {
                *x = (x.load(simd) * roots).into();
            }
        }
    }
}

impl Coordinates<'_> {
    /// Gives the chunks from one coordinate of the design to the next.
    #[inline(always)]
    fn gather<S: Simd>(&self, simd: S, index: usize, w: &[Chunk], scratch: &mut Scratch) -> usize {
        let (columns, chunks) = (self.ratings.columns(index), w.len());
        let (table, zeros) = (Rows::new(self.design, chunks), &scratch.zeros[..chunks]);
        // An odd stride spreads the coordinates over the cache's sets.
        let stride = columns.len().div_ceil(LANES) | 1;
        scratch.design.resize(scratch.design.len().max(stride * chunks * LANES), [0.0; LANES]);
        scratch.errors.clear();
        scratch.errors.resize(columns.len().div_ceil(LANES), [0.0; LANES]);
        let (design, errors) = (&mut scratch.design[..], &mut scratch.errors[..]);
        for (error, (column, rating)) in
            errors.as_flattened_mut().iter_mut().zip(self.ratings.row(index))
        {
            let [root, shift] = self.roots_and_shifts[column];
            *error = root * (rating - shift);
        }
        for (group, (errors, own)) in errors.iter_mut().zip(columns.chunks(LANES)).enumerate() {
            if let Some(later) = columns.as_chunks::<LANES>().0.get(group + 2) {
                later
                    .iter()
                    .for_each(|&later| prefetch(self.design, later as usize * chunks, chunks));
            }
            let mut rows = [zeros; LANES];
            for (n, row) in rows.iter_mut().enumerate() {
                *row = own.get(n).map_or(zeros, |&column| table.get(column as usize));
            }
            let mut left = [errors.load(simd), f32x8::splat(simd, 0.0)];
            for (c, w) in w.iter().enumerate() {
                for half in 0..2 {
                    let parts = std::array::from_fn(|n| &rows[n][c]);
                    for (n, x) in four_columns(simd, parts, 4 * half).into_iter().enumerate() {
                        let lane = 4 * half + n;
                        design[(c * LANES + lane) * stride + group] = x.into();
                        left[n % 2] = x.mul_add(-w[lane], left[n % 2]);
                    }
                }
            }
            *errors = (left[0] + left[1]).into();
        }
        stride
    }

    #[inline(always)]
    fn row<S: Simd>(
        &self,
        simd: S,
        index: usize,
        mean: &[Chunk],
        w: &mut [Chunk],
        scratch: &mut Scratch,
    ) {
        let stride = self.gather(simd, index, w, scratch);
        if let Some(weights) = self.rating_weights {
            scratch.weigh(simd, &weights[self.ratings.span(index)], stride, self.size);
        }
        let (errors, mut noise) = (&mut scratch.errors[..], Noise::new(self.key, index));
        let precision = self.prior_stds[index][1].powi(2);
        let (mut before, mut change) = (&scratch.design[..stride], 0.0);
        let coordinates = w.as_flattened_mut().iter_mut().zip(mean.as_flattened());
        for ((w, mean), x) in coordinates.zip(scratch.design.chunks(stride)).take(self.size) {
            // The errors take in the change of the coordinate before on the way.
            let (z, zero) = (noise.next(), f32x8::splat(simd, 0.0));
            let (mut overlaps, mut squares) = ([zero; 2], [zero; 2]);
            for ((error, before), x) in errors.iter_mut().zip(before).zip(x) {
                let (x, new) = (x.load(simd), before.load(simd).mul_add(change, error.load(simd)));
                overlaps = [overlaps[1], x.mul_add(new, overlaps[0])];
                squares = [squares[1], x.mul_add(x, squares[0])];
                *error = new.into();
            }
            let variance = (1.0 + precision * (squares[0] + squares[1]).reduce_sum()).recip();
            let to_mean =
                (mean - *w + precision * (overlaps[0] + overlaps[1]).reduce_sum()) * variance;
            let step =
                (1.0 + RELAXATION) * to_mean + z * (variance * (1.0 - RELAXATION.powi(2))).sqrt();
            (*w, before, change) = (*w + step, x, -step);
        }
    }

    /// Moves each of `rows` whose number of ratings is among the [`lengths`], given its prior mean.
    /// For any other row, `means` has a draw from its conditional, which the row steps past.
    pub fn draw(&self, exec: Exec, means: &[Chunk], rows: &mut [Chunk]) {
        let (ratings, size, chunks) = (self.ratings, self.size, self.size.div_ceil(LANES));
        let make = || Scratch { design: vec![], errors: vec![], zeros: vec![[0.0; LANES]; chunks] };
        exec.each_with(batches(rows, chunks, 32), make, |scratch, (first, part)| {
            dispatch!(exec.level, simd => for (index, w) in (first..).zip(part.chunks_mut(chunks)) {
                let mean = &means[index * chunks..][..chunks];
                if lengths(size).contains(&ratings.span(index).len()) {
                    match chunks {
                        // The sampler's usual size is worth unrolling.
                        4 => self.row(simd, index, mean, &mut w[..4], scratch),
                        _ => self.row(simd, index, mean, w, scratch),
                    }
                } else {
                    for (w, drawn) in w.iter_mut().zip(mean) {
                        let drawn = drawn.load(simd);
                        *w = (drawn - w.load(simd)).mul_add(RELAXATION, drawn).into();
                    }
                }
            });
        });
    }
}
