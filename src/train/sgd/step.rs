//! The arithmetic of one update, which every gradient kernel is made of.

use fearless_simd::{Simd, f32x8, prelude::*};

use super::{BIAS, BIAS_KEEP, KEEP, Rates};
use crate::simd::cells::Cells;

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

/// One step of gradient descent on a vector: its penalty shrinks it, and the error pulls it.
#[derive(Clone, Copy)]
pub struct Step<S: Simd> {
    /// `1 - rate * penalty`.
    keep: f32x8<S>,
    /// `rate * error`.
    pull: f32x8<S>,
}

impl<S: Simd> Step<S> {
    #[inline(always)]
    pub fn new(simd: S, keep: f32, pull: f32) -> Self {
        Self { keep: f32x8::splat(simd, keep), pull: f32x8::splat(simd, pull) }
    }

    /// `old + rate * (error * partner - penalty * old)`, where `partner` is what the prediction
    /// multiplies `old` by.
    #[inline(always)]
    pub fn apply(self, old: f32x8<S>, partner: f32x8<S>) -> f32x8<S> {
        partner.mul_add(self.pull, old * self.keep)
    }
}

/// Predicts from rows of the tables, and makes their steps at an epoch's rates.
#[derive(Clone, Copy)]
pub struct Stepper<S: Simd> {
    pub simd: S,
    pub rates: Rates,
}

impl<S: Simd> Stepper<S> {
    #[inline(always)]
    fn splat(self, value: f32) -> f32x8<S> {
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

    /// The error, cut to the cap. NaN stays NaN, so that a divergence shows.
    #[inline(always)]
    pub fn capped(self, error: f32) -> f32 {
        let cap = self.rates.error_cap;
        let error = if error > cap { cap } else { error };
        if error < -cap { -cap } else { error }
    }

    /// Moves a row's bias by an error that is already capped, and gives the step of its factors.
    #[inline(always)]
    pub fn begin_step(self, header: &impl Cells, error: f32) -> Step<S> {
        header.set_lane(BIAS, header.lane(BIAS) * header.lane(BIAS_KEEP) + self.rates.bias * error);
        Step::new(self.simd, header.lane(KEEP), error * self.rates.factor)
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
        let (step_p, step_q) = (self.begin_step(&p[0], error), self.begin_step(&q[0], error));
        for c in 1..p.len() {
            let (old_p, old_q) = (p[c].load(simd), q[c].load(simd));
            sums = [other_p[c].load(simd).mul_add(other_q[c].load(simd), sums[1]), sums[0]];
            p[c].store(step_p.apply(old_p, old_q));
            q[c].store(step_q.apply(old_q, old_p));
        }
        sums[0] + sums[1]
    }
}
