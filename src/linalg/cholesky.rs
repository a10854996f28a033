//! The small symmetric solve of a ridge regression.

use fearless_simd::{Simd, f32x8, prelude::*};

use crate::simd::cells::Cells;
use crate::simd::dot;
use crate::{Chunk, LANES};

/// Solves `(I + A) x = b` by Cholesky, as `U'U`. `noise` is added between the two substitutions,
/// where it gives `x` the covariance `inv(I + A)`.
///
/// A row of `system` is that of `A`, of which only the upper triangle is read, then a chunk that
/// begins with `b`.
#[inline(always)]
pub fn solve<S: Simd>(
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
