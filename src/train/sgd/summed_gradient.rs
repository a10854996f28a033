//! Steps by a gradient that is summed over a row's ratings: per user, or in one batch.

use fearless_simd::{Simd, dispatch, prelude::*};

use super::step::{Stepper, unrolled};
use super::{BIAS, BIAS_PENALTY, PACE, PENALTY, Rates, Tables, row_length};
use crate::data::sparse::Sparse;
use crate::data::weights::{Weights, weight_at};
use crate::exec::batches;
use crate::metrics::Errors;
use crate::simd::cells::{Cells, Owned, Rows, owned, shared};
use crate::{Chunk, Exec, LANES};

/// What a row's gradient is taken over.
#[derive(Clone, Copy)]
pub struct SummedGradient<'a> {
    pub ratings: Sparse<'a>,
    pub weights: Weights<'a>,
    pub offset: f32,
    pub rates: Rates,
}

impl SummedGradient<'_> {
    /// Sets `change` to the step of row `p`. If `STEP_COLUMNS`, each column moves by its rating.
    #[inline(always)]
    fn row_step<S: Simd, const STEP_COLUMNS: bool>(
        &self,
        stepper: Stepper<S, false>,
        (index, weights): (usize, Weights),
        p: &[impl Cells],
        columns: &[impl Cells],
        change: &[Owned],
    ) -> Errors {
        let (simd, stride) = (stepper.simd, p.len());
        let (length, p) = (row_length(stride), &p[..row_length(stride)]);
        let (mut errors, mut error_sum) = (Errors::default(), 0.0);
        change.iter().for_each(|chunk| chunk.set([0.0; LANES]));
        let columns = Rows::new(columns, stride);
        let first = self.ratings.span(index).start;
        for (n, (column, rating)) in self.ratings.row(index).enumerate() {
            let weight = weight_at(weights, first + n);
            let q = &columns.get(column)[..length];
            let error = stepper.error(rating - self.offset, p, q);
            errors = errors + Errors::weighted(error.into(), weight.into());
            let error = stepper.weighted(error, weight, (&p[0], &q[0]), (p, q));
            error_sum += error;
            let step = if STEP_COLUMNS { Some(stepper.begin_step(&q[0], error)) } else { None };
            for c in 1..length {
                let old = q[c].load(simd);
                change[c].store(old.mul_add(error, change[c].load(simd)));
                if let Some(step) = step {
                    q[c].store(step.apply(old, p[c].load(simd)));
                }
            }
        }
        let head = p[0].load(simd);
        let mut bias = [0.0; LANES];
        bias[BIAS] = self.rates.bias * head[PACE] * (error_sum - head[BIAS_PENALTY] * head[BIAS]);
        change[0].set(bias);
        for c in 1..length {
            let gradient = p[c].load(simd).mul_add(-head[PENALTY], change[c].load(simd));
            change[c].store(gradient * (self.rates.factor * head[PACE]));
        }
        errors
    }

    fn visit<C: Cells>(&self, exec: Exec, users: &[u32], at: [&[C]; 2], stride: usize) -> Errors {
        let mut scratch = vec![[0.0; LANES]; stride];
        let (change, mut errors) = (owned(&mut scratch), Errors::default());
        dispatch!(exec.level, simd => {
            let stepper = Stepper { simd, rates: self.rates };
            for &user in users.iter().take_while(|_| !exec.stopped()) {
                let user = user as usize;
                errors = errors + unrolled!(simd, stride, weights = self.weights => {
                    let (p, change) = (Rows::new(at[0], stride).get(user), &change[..stride]);
                    self.row_step::<_, true>(stepper, (user, weights), p, at[1], change)
                });
                for (p, change) in Rows::new(at[0], stride).get(user).iter().zip(change) {
                    p.store(p.load(simd) + change.load(simd));
                }
            }
        });
        errors
    }

    /// One step for each user in `order`, on one thread unless `hogwild`.
    pub fn user_epoch(&self, exec: Exec, order: &[u32], tables: Tables, hogwild: bool) -> Errors {
        let tables = tables.begin_epoch(exec, self.rates);
        let (stride, sides) = (tables.stride, [tables.rows, tables.columns]);
        if !hogwild {
            return self.visit(exec, order, sides.map(owned), stride);
        }
        let sides = sides.map(shared);
        exec.each(order.chunks(128), |users| self.visit(exec, users, sides, stride))
            .into_iter()
            .sum()
    }

    /// Makes `velocity` the next batch step of the rows: `momentum` of the last, and the
    /// gradient's. The tables are only read, so that both sides can see the old values.
    pub fn accelerate(
        &self,
        exec: Exec,
        [rows, columns]: [&[Chunk]; 2],
        stride: usize,
        momentum: f32,
        velocity: &mut [Chunk],
    ) -> Errors {
        let parts = exec.each(batches(velocity, stride, 64), |(first, velocity)| {
            let mut scratch = vec![[0.0; LANES]; stride];
            let (change, mut errors) = (owned(&mut scratch), Errors::default());
            dispatch!(exec.level, simd => {
                let stepper = Stepper { simd, rates: self.rates };
                for (index, velocity) in (first..).zip(owned(velocity).chunks(stride)) {
                    errors = errors + unrolled!(simd, stride, weights = self.weights => {
                        let (p, change) = (Rows::new(rows, stride).get(index), &change[..stride]);
                        self.row_step::<_, false>(stepper, (index, weights), p, columns, change)
                    });
                    for (velocity, change) in velocity.iter().zip(change) {
                        velocity.store(velocity.load(simd).mul_add(momentum, change.load(simd)));
                    }
                }
            });
            errors
        });
        parts.into_iter().sum()
    }
}
