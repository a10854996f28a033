//! The arithmetic of one update, which every gradient kernel is made of.

use fearless_simd::{Simd, f32x8, f32x16, prelude::*};

use super::{BIAS, BIAS_KEEP, KEEP, PACE, Rates, is_wide};
use crate::simd::cells::Cells;
use crate::simd::is_common;
use crate::simd::vector::Vector;

#[inline(always)]
pub fn biases(p: &[impl Cells], q: &[impl Cells]) -> f32 {
    p[0].lane(BIAS) + q[0].lane(BIAS)
}

/// Calls `$body` with `$stride` as a constant for the usual sizes, so that its loops unroll.
/// Ratings with `$weights` get one more copy of it, and in all the others those are a literal `None`.
macro_rules! unrolled {
    ($simd:ident, $stride:ident, $weights:ident = $given:expr => $body:expr) => {
        if let $weights @ Some(_) = $given {
            $body
        } else {
            let $weights = None;
            $crate::train::sgd::step::unrolled!($simd, $stride => $body)
        }
    };
    ($simd:ident, $stride:ident => $body:expr) => {
        $crate::train::sgd::step::unrolled!($simd, $stride => $body; 2 3 4 5 10 18)
    };
    ($simd:ident, $stride:ident => $body:expr; $($size:literal)*) => {
        match $stride {
            $($size if $crate::simd::is_common($simd) => { let $stride = $size; $body })*
            _ => $body,
        }
    };
}
pub(crate) use unrolled;

/// One step of gradient descent on a vector: its penalty shrinks it, and the error pulls it.
#[derive(Clone, Copy)]
pub struct Step {
    /// `1 - rate * penalty`.
    pub keep: f32,
    /// `rate * error`.
    pub pull: f32,
}

impl Step {
    /// `old + rate * (error * partner - penalty * old)`, where `partner` is what the prediction
    /// multiplies `old` by.
    #[inline(always)]
    pub fn apply<S: Simd, V: Vector<S>>(self, old: V, partner: V) -> V {
        partner.mul_add(self.pull, old * self.keep)
    }
}

/// Predicts from rows of the tables, and makes their steps at an epoch's rates. Rows come without
/// their spare chunk.
///
/// If `PLAIN`, the rates have no sigmoid and no floor, and the code has no trace of either.
#[derive(Clone, Copy)]
pub struct Stepper<S: Simd, const PLAIN: bool> {
    pub simd: S,
    pub rates: Rates,
}

impl<S: Simd, const PLAIN: bool> Stepper<S, PLAIN> {
    /// `a * b + c`, in one instruction where the CPU has it.
    #[inline(always)]
    pub fn fused(self, a: f32, b: f32, c: f32) -> f32 {
        if is_common(self.simd) { a.mul_add(b, c) } else { a * b + c }
    }

    /// Of a rating without the offset.
    #[inline(always)]
    pub fn error(self, rating: f32, p: &[impl Cells], q: &[impl Cells]) -> f32 {
        self.error_of(rating, biases(p, q), self.terms(p, q))
    }

    #[inline(always)]
    pub fn error_of(self, rating: f32, biases: f32, terms: f32x8<S>) -> f32 {
        match self.rates.logistic {
            Some(offset) if !PLAIN => {
                rating + offset - 1.0 / (1.0 + libm::expf(-(offset + biases + terms.reduce_sum())))
            }
            _ => rating - biases - terms.reduce_sum(),
        }
    }

    /// Lanes that add up to the product of two rows' factors.
    #[inline(always)]
    pub fn terms(self, p: &[impl Cells], q: &[impl Cells]) -> f32x8<S> {
        if is_wide(p.len()) {
            self.terms_by::<f32x16<S>>(p, q)
        } else {
            self.terms_by::<f32x8<S>>(p, q)
        }
    }

    #[inline(always)]
    fn terms_by<V: Vector<S>>(self, p: &[impl Cells], q: &[impl Cells]) -> f32x8<S> {
        let (simd, p, q, mut sum) = (self.simd, &p[1..], &q[1..], V::splat(self.simd, 0.0));
        for n in 0..p.len() / V::CHUNKS {
            sum = V::read(simd, p, n).mul_add(V::read(simd, q, n), sum);
        }
        sum.folded()
    }

    /// The error, cut to the cap. NaN stays NaN, so that a divergence shows.
    #[inline(always)]
    pub fn capped(self, error: f32) -> f32 {
        let cap = self.rates.error_cap;
        let error = if error > cap { cap } else { error };
        if error < -cap { -cap } else { error }
    }

    /// The error that a step acts on: capped, and times the rating's weight.
    ///
    /// A weight above 1 lengthens the step only until that would fit the rating exactly, so no
    /// weight makes it overshoot. The prediction is the product of the factors of `p` and `q`, and
    /// `headers` are those of the two rows that move.
    #[inline(always)]
    pub fn weighted<P: Cells, Q: Cells>(
        self,
        error: f32,
        weight: f32,
        headers: (&P, &Q),
        (p, q): (&[P], &[Q]),
    ) -> f32 {
        if weight <= 1.0 {
            return weight * self.capped(error);
        }
        let Rates { factor, bias, logistic, .. } = self.rates;
        let by_p = headers.0.lane(PACE) * (bias + factor * self.terms(q, q).reduce_sum());
        let by_q = headers.1.lane(PACE) * (bias + factor * self.terms(p, p).reduce_sum());
        // The share of its error that a step of weight 1 removes, at the sigmoid's steepest.
        let share = (by_p + by_q) * if logistic.is_some() { 0.25 } else { 1.0 };
        weight.min(share.recip().max(1.0)) * self.capped(error)
    }

    /// Moves a row's bias by an error that is already capped, and gives the step of its factors.
    #[inline(always)]
    pub fn begin_step(self, header: &impl Cells, error: f32) -> Step {
        let pull = self.rates.bias * error;
        header.set_lane(BIAS, self.fused(header.lane(BIAS), header.lane(BIAS_KEEP), pull));
        Step { keep: header.lane(KEEP), pull: error * self.rates.factor }
    }

    /// One step on a pair of rows, for an error that is already capped. Along the way it works out
    /// the `terms` of another pair, which are right if that shares no row with the first.
    /// `meanwhile` is called with the number of each chunk that is done, or of each second one.
    #[inline(always)]
    pub fn update<P: Cells, Q: Cells>(
        self,
        pair: (&[P], &[Q]),
        error: f32,
        other: (&[P], &[Q]),
        meanwhile: impl Fn(usize),
    ) -> f32x8<S> {
        if is_wide(pair.0.len()) {
            self.update_by::<f32x16<S>, P, Q>(pair, error, other, meanwhile)
        } else {
            self.update_by::<f32x8<S>, P, Q>(pair, error, other, meanwhile)
        }
    }

    #[inline(always)]
    fn update_by<V: Vector<S>, P: Cells, Q: Cells>(
        self,
        (p, q): (&[P], &[Q]),
        error: f32,
        other: (&[P], &[Q]),
        meanwhile: impl Fn(usize),
    ) -> f32x8<S> {
        let (simd, mut sum) = (self.simd, V::splat(self.simd, 0.0));
        let (step_p, step_q) = (self.begin_step(&p[0], error), self.begin_step(&q[0], error));
        let floor = if self.rates.non_negative { 0.0 } else { f32::NEG_INFINITY };
        let (p, q) = (&p[1..], &q[1..]);
        meanwhile(0);
        for n in 0..p.len() / V::CHUNKS {
            meanwhile((n + 1) * V::CHUNKS);
            let (old_p, old_q) = (V::read(simd, p, n), V::read(simd, q, n));
            sum = V::read(simd, &other.0[1..], n).mul_add(V::read(simd, &other.1[1..], n), sum);
            let (new_p, new_q) = (step_p.apply(old_p, old_q), step_q.apply(old_q, old_p));
            (if PLAIN { new_p } else { new_p.max(floor) }).write(p, n);
            (if PLAIN { new_q } else { new_q.max(floor) }).write(q, n);
        }
        sum.folded()
    }
}
