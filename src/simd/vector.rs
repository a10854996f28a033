//! Vectors of one chunk and of two, so that a loop over a row is written once for both, and their
//! transposition.

use fearless_simd::{Simd, f32x4, f32x8, f32x16, prelude::*};

use super::cells::Cells;
use super::{Chunk, LANES};

pub trait Vector<S: Simd>: SimdFloat<S, Element = f32> {
    const CHUNKS: usize;

    /// The `n`-th vector of a row.
    fn read(simd: S, row: &[impl Cells], n: usize) -> Self;
    fn write(self, row: &[impl Cells], n: usize);
    /// Eight lanes with the same sum.
    fn folded(self) -> f32x8<S>;
}

impl<S: Simd> Vector<S> for f32x8<S> {
    const CHUNKS: usize = 1;

    #[inline(always)]
    fn read(simd: S, row: &[impl Cells], n: usize) -> Self {
        row[n].load(simd)
    }

    #[inline(always)]
    fn write(self, row: &[impl Cells], n: usize) {
        row[n].store(self);
    }

    #[inline(always)]
    fn folded(self) -> f32x8<S> {
        self
    }
}

/// One register with AVX-512, and two or more without. The results are the same.
impl<S: Simd> Vector<S> for f32x16<S> {
    const CHUNKS: usize = 2;

    #[inline(always)]
    fn read(simd: S, row: &[impl Cells], n: usize) -> Self {
        Cells::load_two(&row.as_chunks().0[n], simd)
    }

    #[inline(always)]
    fn write(self, row: &[impl Cells], n: usize) {
        Cells::store_two(&row.as_chunks().0[n], self);
    }

    #[inline(always)]
    fn folded(self) -> f32x8<S> {
        let (low, high) = self.simd.split_f32x16(self);
        low + high
    }
}

/// Within each half: the first two lanes of `a` and `b` in turn, and then the last two.
#[inline(always)]
fn zipped<S: Simd>(a: f32x8<S>, b: f32x8<S>) -> [f32x8<S>; 2] {
    let simd = a.simd;
    #[cfg(target_arch = "x86_64")]
    if simd.level().as_avx2().is_some() {
        use std::arch::x86_64::{__m256, _mm256_unpackhi_ps, _mm256_unpacklo_ps};
        let [a, b]: [__m256; 2] = [bytemuck::cast(*a), bytemuck::cast(*b)];
        // SAFETY: the level proves that the CPU has AVX.
        let [low, high] = unsafe { [_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b)] };
        return [low.simd_into(simd), high.simd_into(simd)];
    }
    let ((a, c), (b, d)) = (simd.split_f32x8(a), simd.split_f32x8(b));
    [
        simd.combine_f32x4(a.zip_low(b), c.zip_low(d)),
        simd.combine_f32x4(a.zip_high(b), c.zip_high(d)),
    ]
}

/// Lanes `first` to `first + 3` of eight chunks, each lane as a vector.
#[inline(always)]
pub fn four_columns<S: Simd>(simd: S, rows: [&Chunk; LANES], first: usize) -> [f32x8<S>; 4] {
    let mut pairs = [f32x8::splat(simd, 0.0); 4];
    for (n, pair) in pairs.iter_mut().enumerate() {
        let (low, high) = (&rows[n][first..first + 4], &rows[n + 4][first..first + 4]);
        *pair = simd.combine_f32x4(f32x4::from_slice(simd, low), f32x4::from_slice(simd, high));
    }
    let ([low, high], [next_low, next_high]) =
        (zipped(pairs[0], pairs[2]), zipped(pairs[1], pairs[3]));
    let ([a, b], [c, d]) = (zipped(low, next_low), zipped(high, next_high));
    [a, b, c, d]
}
