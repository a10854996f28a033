//! The arithmetic of one update, which every gradient kernel is made of.

use fearless_simd::{Simd, f32x4, f32x8, prelude::*};

use super::{BIAS, BIAS_PENALTY, PENALTY, Rates};
use crate::cells::Cells;

/// Row `index` of a table.
#[inline(always)]
pub fn row<C>(table: &[C], index: usize, stride: usize) -> &[C] {
    &table[index * stride..][..stride]
}

/// Calls `$body` with `$stride` as a constant for the usual sizes, so that its loops unroll.
macro_rules! unrolled {
    ($stride:ident => $body:expr) => {
        $crate::sgd::step::unrolled!($stride => $body; 2 3 4 5 9 17)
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
    /// One in the bias lane, zero elsewhere.
    bias_lane: f32x8<S>,
    bias_rate: f32x8<S>,
    minus_rate: f32x8<S>,
}

impl<S: Simd> Stepper<S> {
    #[inline(always)]
    pub fn new(simd: S, rates: Rates) -> Self {
        let bias_lane = f32x8::from_fn(simd, |lane| f32::from(lane == BIAS));
        let (bias_rate, minus_rate) = (bias_lane * rates.bias, f32x8::splat(simd, -rates.factor));
        Self { simd, rates, bias_lane, bias_rate, minus_rate }
    }

    #[inline(always)]
    pub fn splat(self, value: f32) -> f32x8<S> {
        f32x8::splat(self.simd, value)
    }

    /// Lanes that add up to the prediction for two rows.
    #[inline(always)]
    pub fn terms(self, p: &[impl Cells], q: &[impl Cells]) -> f32x8<S> {
        let simd = self.simd;
        let mut sum = (p[0].load(simd) + q[0].load(simd)) * self.bias_lane;
        for (p, q) in p[1..].iter().zip(&q[1..]) {
            sum = p.load(simd).mul_add(q.load(simd), sum);
        }
        sum
    }

    /// The sums of four vectors, in far fewer operations than four sums take.
    #[inline(always)]
    pub fn sums(self, [a, b, c, d]: [f32x8<S>; 4]) -> f32x4<S> {
        let ((a, a2), (b, b2), (c, c2), (d, d2)) = (a.split(), b.split(), c.split(), d.split());
        let ((ab, ab2), (cd, cd2)) = ((a + a2).deinterleave(b + b2), (c + c2).deinterleave(d + d2));
        let (all, all2) = (ab + ab2).deinterleave(cd + cd2);
        all + all2
    }

    #[inline(always)]
    pub fn capped(self, error: f32) -> f32 {
        let cap = self.rates.cap;
        if error.abs() > cap { cap.copysign(error) } else { error }
    }

    /// Moves a row's bias, and gives what its factors are to be multiplied by: `1 - rate * penalty`.
    #[inline(always)]
    pub fn header(self, header: &impl Cells, error: f32x8<S>) -> f32x8<S> {
        let keep = self.splat(header.lane(PENALTY)).mul_add(self.minus_rate, 1.0);
        let old = header.load(self.simd);
        let gradient = (-old).mul_add(header.lane(BIAS_PENALTY), error);
        header.store(gradient.mul_add(self.bias_rate, old));
        keep
    }

    /// One step on both rows, for an error that is already capped.
    #[inline(always)]
    pub fn update(self, p: &[impl Cells], q: &[impl Cells], error: f32) {
        let error = self.splat(error);
        let (keep_p, keep_q) = (self.header(&p[0], error), self.header(&q[0], error));
        let pull = error * self.rates.factor;
        for (p, q) in p[1..].iter().zip(&q[1..]) {
            let (old_p, old_q) = (p.load(self.simd), q.load(self.simd));
            p.store(old_q.mul_add(pull, old_p * keep_p));
            q.store(old_p.mul_add(pull, old_q * keep_q));
        }
    }
}
