//! The draw of every `y`, the vectors whose sums are the implicit terms in the rows' prior means.

use fearless_simd::{dispatch, f32x8, prelude::*};

use super::RELAXATION;
use crate::data::sparse::Sparse;
use crate::simd::cells::{Cells, prefetch};
use crate::{Chunk, Exec};

/// The conditional of every `y`, given rows whose prior mean has the implicit term in it.
pub struct ImplicitConditional<'a> {
    /// For each `y`, the rows whose term it is part of.
    pub raters: Sparse<'a>,
    /// For each row, one over the root of its number of ratings.
    pub norms: &'a [f32],
    /// The precision of a `y` over that of a row.
    pub beta: f32,
    /// For each `y`, a draw from the rows' prior around zero.
    pub noise: &'a [Chunk],
    pub chunks: usize,
}

impl ImplicitConditional<'_> {
    /// Draws each `y` in turn, and keeps `residuals`, the rows less their prior means, current.
    /// Given the noise, dimensions do not interact, so threads take strips a cache line wide.
    pub fn draw(&self, exec: Exec, vectors: &mut [Chunk], residuals: &mut [Chunk]) {
        let chunks = self.chunks;
        match chunks {
            1 => return self.draw_strip::<1>(exec, self.noise, vectors, residuals),
            2 => return self.draw_strip::<2>(exec, self.noise, vectors, residuals),
            _ => {}
        }
        let firsts = (0..chunks).step_by(2);
        let strips = exec.each(firsts.clone(), |first| {
            let strip = |table: &[Chunk]| -> Vec<[Chunk; 2]> {
                let second = (first + 1).min(chunks - 1);
                table.chunks_exact(chunks).map(|row| [row[first], row[second]]).collect()
            };
            let mut drawn = [strip(vectors), strip(residuals)];
            let [vectors, residuals] = drawn.each_mut().map(|strip| strip.as_flattened_mut());
            self.draw_strip::<2>(exec, strip(self.noise).as_flattened(), vectors, residuals);
            drawn
        });
        for (first, drawn) in firsts.zip(strips) {
            for (table, strip) in [&mut *vectors, &mut *residuals].into_iter().zip(drawn) {
                for (row, pair) in table.chunks_exact_mut(chunks).zip(strip) {
                    row[first..].iter_mut().zip(pair).for_each(|(to, from)| *to = from);
                }
            }
        }
    }

    fn draw_strip<const N: usize>(
        &self,
        exec: Exec,
        noise: &[Chunk],
        vectors: &mut [Chunk],
        residuals: &mut [Chunk],
    ) {
        let (vectors, residuals) =
            (vectors.as_chunks_mut::<N>().0, residuals.as_chunks_mut::<N>().0);
        dispatch!(exec.level, simd => for (index, y) in vectors.iter_mut().enumerate() {
            if exec.stopped() {
                break;
            }
            let raters = self.raters.columns(index);
            let (mut sums, mut weight) = ([f32x8::splat(simd, 0.0); N], 0.0);
            for (at, &row) in self.raters.span(index).zip(raters) {
                if let Some(&later) = self.raters.columns.get(at + 16) {
                    prefetch(residuals, later as usize, 1);
                    prefetch(self.norms, later as usize, 1);
                }
                let (norm, residual) = (self.norms[row as usize], &residuals[row as usize]);
                weight += norm * norm;
                for c in 0..N {
                    sums[c] = residual[c].load(simd).mul_add(norm, sums[c]);
                }
            }
            let variance = (self.beta + weight).recip();
            let std = (variance * (1.0 - RELAXATION.powi(2))).sqrt();
            let mut change = sums;
            for c in 0..N {
                let old = y[c].load(simd);
                let mean = old.mul_add(weight, sums[c]) * variance;
                let centre = (mean - old).mul_add(RELAXATION, mean);
                let new = noise[index * N + c].load(simd).mul_add(std, centre);
                (y[c], change[c]) = (new.into(), old - new);
            }
            for &row in raters {
                let (norm, residual) = (self.norms[row as usize], &mut residuals[row as usize]);
                for c in 0..N {
                    residual[c] = change[c].mul_add(norm, residual[c].load(simd)).into();
                }
            }
        });
    }
}
