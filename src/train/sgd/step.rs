//! The arithmetic of one update, which every gradient kernel is made of.

use fearless_simd::{Simd, f32x8, prelude::*};

use super::{BIAS, BIAS_KEEP, KEEP, Rates};
use crate::simd::cells::Cells;

/// Row `index` of a table.
#[inline(always)]
pub fn row<C>(table: &[C], index: usize, stride: usize) -> &[C] {
    &table[index * stride..index * stride + stride]
}

#[inline(always)]
pub fn biases(p: &[impl Cells], q: &[impl Cells]) -> f32 {
    p[0].lane(BIAS) + q[0].lane(BIAS)
}

/// Calls `$body` with `$stride` as a constant for the usual sizes, so that its loops unroll.
macro_rules! unrolled {
    ($stride:ident => $body:expr) => {
        $crate::train::sgd::step::unrolled!($stride => $body; 2 3 4 5 9 17)
    };
    ($stride:ident => $body:expr; $($size:literal)*) => {
        match $stride {
            $($size => { let $stride = $size; $body })*
            _ => $body,
        }
    };
}
pub(crate) use unrolled;

#[derive(Clone, Copy)]
pub struct Stepper<S: Simd> {
    pub simd: S,
    pub rates: Rates,
}

impl<S: Simd> Stepper<S> {
    #[inline(always)]
    pub fn splat(self, value: f32) -> f32x8<S> {
        f32x8::splat(self.simd, value)
    }

    #[inline(always)]
    pub fn predict(self, p: &[impl Cells], q: &[impl Cells]) -> f32 {
        self.terms(p, q).reduce_sum() + biases(p, q)
    }

    /// Lanes that add up to the product of two rows' factors.
    #[inline(always)]
    pub fn terms(self, p: &[impl Cells], q: &[impl Cells]) -> f32x8<S> {
        let simd = self.simd;
        let mut sums = [self.splat(0.0); 2];
        for (p, q) in p[1..].iter().zip(&q[1..]) {
            sums = [p.load(simd).mul_add(q.load(simd), sums[1]), sums[0]];
        }
        sums[0] + sums[1]
    }

    /// NaN goes through.
    #[inline(always)]
    pub fn capped(self, error: f32) -> f32 {
        let cap = self.rates.error_cap;
        let error = if error > cap { cap } else { error };
        if error < -cap { -cap } else { error }
    }

    /// Moves a row's bias, and gives what its factors are to be multiplied by.
    #[inline(always)]
    pub fn header(self, header: &impl Cells, error: f32) -> f32x8<S> {
        header.set_lane(BIAS, header.lane(BIAS) * header.lane(BIAS_KEEP) + self.rates.bias * error);
        self.splat(header.lane(KEEP))
    }

    /// One step on a pair of rows, for an error that is already capped. Along the way it works out
    /// the `terms` of another pair, which are right if that shares no row with the first.
    #[inline(always)]
    pub fn update<P: Cells, Q: Cells>(
        self,
        (p, q): (&[P], &[Q]),
        error: f32,
        (other_p, other_q): (&[P], &[Q]),
    ) -> f32x8<S> {
        let simd = self.simd;
        let mut sums = [self.splat(0.0); 2];
        let (keep_p, keep_q) = (self.header(&p[0], error), self.header(&q[0], error));
        let pull = self.splat(error * self.rates.factor);
        for c in 1..p.len() {
            let (old_p, old_q) = (p[c].load(simd), q[c].load(simd));
            sums = [other_p[c].load(simd).mul_add(other_q[c].load(simd), sums[1]), sums[0]];
            p[c].store(old_q.mul_add(pull, old_p * keep_p));
            q[c].store(old_p.mul_add(pull, old_q * keep_q));
        }
        sums[0] + sums[1]
    }
}
