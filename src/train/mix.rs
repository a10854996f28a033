//! How well a mix of a blend's terms explains which of some candidates were chosen.
//!
//! ```text
//! score  = (max(0, sum(w personal)) + sum(w general)) * exp(sum(power log_boost))
//! chance = score ^ temperature / sum(score ^ temperature over the case's candidates)
//! ```

use fearless_simd::{Simd, dispatch};

use crate::data::sparse::Sparse;
use crate::simd::dot;
use crate::{Exec, LANES};

/// Cases to a job.
const CASES: usize = 64;

pub struct Mix<'a> {
    /// Each case's candidates. Their values add up to 1, and are zero for those not chosen.
    pub cases: Sparse<'a>,
    /// A row for each setting, with a number for each candidate.
    pub inputs: &'a [f32],
    /// The weights of so many personal inputs and of so many general ones, and then the powers.
    pub settings: &'a [f32],
    pub personal: usize,
    pub general: usize,
    pub temperature: f32,
}

impl Mix<'_> {
    /// The log likelihood, its gradient and Fisher's information, one after the other.
    ///
    /// The variables are the logarithms of the weights, the powers, and the logarithm of the
    /// temperature.
    pub fn likelihood(&self, exec: Exec) -> Vec<f64> {
        let (size, cases) = (self.settings.len() + 1, self.cases.rows());
        let nothing = || vec![0.0; 1 + size + size * size];
        let parts = exec.each_with((0..cases).step_by(CASES), Vec::new, |scratch, first| {
            let mut sums = nothing();
            dispatch!(exec.level, simd => for case in first..cases.min(first + CASES) {
                self.add_case(simd, case, scratch, &mut sums);
            });
            sums
        });
        let mut total = nothing();
        for part in parts {
            total.iter_mut().zip(part).for_each(|(total, part)| *total += part);
        }
        let information = &mut total[1 + size..];
        for (row, column) in (0..size).flat_map(|row| (0..row).map(move |column| (row, column))) {
            information[column * size + row] = information[row * size + column];
        }
        total
    }

    #[inline(always)]
    fn add_case<S: Simd>(&self, simd: S, case: usize, scratch: &mut Vec<f32>, sums: &mut [f64]) {
        let (span, size) = (self.cases.span(case), self.settings.len() + 1);
        let (count, width) = (span.len(), span.len().next_multiple_of(LANES));
        let input = |n: usize| &self.inputs[n * self.cases.columns.len()..][span.clone()];
        let add = |settings: std::ops::Range<usize>, totals: &mut [f32]| {
            for n in settings {
                totals.iter_mut().zip(input(n)).for_each(|(t, x)| *t += self.settings[n] * x);
            }
        };
        scratch.clear();
        scratch.resize((size + 5) * width, 0.0);
        let mut rest = scratch.as_mut_slice();
        let [personal, choices, logits, chances, surprises] =
            std::array::from_fn(|_| rest.split_off_mut(..width).expect("sized above"));
        let (weights, heat) = (self.personal + self.general, self.temperature);
        add(0..self.personal, personal);
        add(self.personal..weights, choices);
        add(weights..size - 1, logits);
        for k in 0..count {
            choices[k] = (choices[k] + personal[k].max(0.0)).max(1e-30);
            logits[k] = heat * (logits[k] + choices[k].ln());
        }
        let highest = logits[..count].iter().fold(f32::MIN, |a, &b| a.max(b));
        for k in 0..count {
            logits[k] -= highest;
            chances[k] = logits[k].max(-60.0).exp();
        }
        let (total, chosen) = (chances.iter().sum::<f32>(), &self.cases.values[span.clone()]);
        for k in 0..count {
            chances[k] /= total;
            surprises[k] = chosen[k] - chances[k];
            sums[0] += f64::from(chosen[k] * logits[k]);
            // From here on, these two hold the slope of a logit by a term of their kind.
            choices[k] = heat / choices[k];
            personal[k] = if personal[k] > 0.0 { choices[k] } else { 0.0 };
        }
        sums[0] -= f64::from(total.ln());
        for (n, slopes) in rest.chunks_exact_mut(width).enumerate() {
            if n < weights {
                let by_term = if n < self.personal { &*personal } else { &*choices };
                for ((slope, x), by_term) in slopes.iter_mut().zip(input(n)).zip(by_term) {
                    *slope = self.settings[n] * x * by_term;
                }
            } else if n < size - 1 {
                slopes.iter_mut().zip(input(n)).for_each(|(slope, x)| *slope = heat * x);
            } else {
                slopes.copy_from_slice(logits);
            }
            let mean = dot(simd, slopes, chances);
            slopes.iter_mut().for_each(|slope| *slope -= mean);
            sums[1 + n] += f64::from(dot(simd, slopes, surprises));
        }
        for (row, own) in rest.chunks_exact(width).enumerate() {
            let weighted = &mut *surprises;
            weighted.iter_mut().zip(own).zip(&*chances).for_each(|((out, x), p)| *out = x * p);
            let out = &mut sums[1 + size + row * size..][..=row];
            for (sum, other) in out.iter_mut().zip(rest.chunks_exact(width)) {
                *sum += f64::from(dot(simd, weighted, other));
            }
        }
    }
}
