//! What a user's ratings near some time say about another rating at that time.
//!
//! A rating at `t_j` with the weight `w` counts as `K = w exp(-|t - t_j| / scale)`. That kernel
//! factors over the gaps between ratings, so two running sums through a history serve every time
//! that is asked for.

use std::array::from_fn;

use crate::Exec;
use crate::data::sparse::Sparse;
use crate::data::weights::{Weights, weight_at};
use crate::exec::pieces;

/// The number of inputs at each scale. With `m` the user's weighted mean rating, they are:
///
/// 1. `sum(K residual) / (sum(K) + damping)`
/// 2. `sum(K (rating - m)) / (sum(K) + damping)`
/// 3. `support * (prediction - m)`
/// 4. `support`, which is `sum(K) / (sum(K) + damping)`
pub const INPUTS: usize = 4;

/// Each user's ratings, in any order. One whose time is not finite is near no time.
#[derive(Clone, Copy)]
pub struct Rated<'a> {
    pub rows: Sparse<'a>,
    pub times: &'a [f64],
    pub residuals: &'a [f64],
    pub weights: Weights<'a>,
}

/// The pairs to predict, grouped by the same users. A time that is not finite gets zeros.
#[derive(Clone, Copy)]
pub struct Asked<'a> {
    pub starts: &'a [usize],
    pub times: &'a [f64],
    pub predictions: &'a [f64],
}

/// Some linear functions of the inputs.
#[derive(Clone, Copy)]
pub struct Nearby<'a> {
    pub scales: &'a [f64],
    /// After a user's last rating, all inputs fade as a weight does at this scale.
    pub horizon: f64,
    pub damping: f64,
    /// For each scale and each of its inputs, the weight in each of the outputs.
    pub weights: &'a [f64],
    pub outputs: usize,
}

/// Of the kernel weights, of the weighted residuals, and of the weighted centred ratings.
type Sums = [f64; 3];

#[derive(Default)]
struct Scratch {
    /// One user's ratings by ascending time.
    events: Vec<(f64, Sums)>,
    /// For each pair that is asked for, how many of the events are not later, and how much of its
    /// inputs the horizon leaves.
    places: Vec<(usize, f64)>,
    /// At each event's time, the sums over it and those before it, and over it and those after it.
    running: Vec<[Sums; 2]>,
}

fn plus(sums: Sums, factor: f64, more: Sums) -> Sums {
    from_fn(|n| sums[n] + factor * more[n])
}

/// `libm` gives the same bits on every platform.
fn kernel(gap: f64, scale: f64) -> f64 {
    /// From so many scales on, a weight is below the rounding error of a prediction.
    const REACH: f64 = 40.0;
    if gap < REACH * scale { libm::exp(-gap / scale) } else { 0.0 }
}

impl Nearby<'_> {
    /// Adds to `out`, which has a row of outputs for each pair.
    pub fn add(&self, exec: Exec, rated: Rated, asked: Asked, out: &mut [f64]) {
        const USERS: usize = 32;
        assert_eq!(self.weights.len(), self.scales.len() * INPUTS * self.outputs);
        let users = asked.starts.len() - 1;
        let firsts = (0..users).step_by(USERS);
        let bounds = firsts.clone().chain([users]).map(|user| asked.starts[user] * self.outputs);
        exec.each_with(
            firsts.zip(pieces(out, bounds)),
            Scratch::default,
            |scratch, (first, out)| {
                let bounds = asked.starts[first..].iter().map(|start| start * self.outputs);
                for (user, out) in (first..users.min(first + USERS)).zip(pieces(out, bounds)) {
                    self.add_for_user(scratch, user, rated, asked, out);
                }
            },
        );
    }

    fn add_for_user(
        &self,
        Scratch { events, places, running }: &mut Scratch,
        user: usize,
        rated: Rated,
        asked: Asked,
        out: &mut [f64],
    ) {
        let (own, pairs) = (rated.rows.span(user), asked.starts[user]..asked.starts[user + 1]);
        if own.is_empty() || pairs.is_empty() {
            return;
        }
        let rating = |at: usize| f64::from(rated.rows.values[at]);
        let weight = |at: usize| f64::from(weight_at(rated.weights, at));
        let total: f64 = own.clone().map(weight).sum();
        let mean = own.clone().map(|at| weight(at) * rating(at)).sum::<f64>() / total;
        let event = |at: usize| {
            let sums = [1.0, rated.residuals[at], rating(at) - mean];
            (rated.times[at], sums.map(|sum| weight(at) * sum))
        };
        events.clear();
        events.extend(own.map(event).filter(|(time, _)| time.is_finite()));
        events.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (times, predictions) = (&asked.times[pairs.clone()], &asked.predictions[pairs]);
        let Some(&(latest, _)) = events.last() else { return };
        places.clear();
        places.extend(times.iter().map(|&time| {
            let place = events.partition_point(|event| event.0 <= time);
            (place, kernel((time - latest).max(0.0), self.horizon))
        }));

        let weights = self.weights.chunks_exact(INPUTS * self.outputs);
        for (&scale, weights) in self.scales.iter().zip(weights) {
            accumulate(events, scale, running);
            for (pair, out) in out.chunks_exact_mut(self.outputs).enumerate() {
                let (time, (place, fade), mut sums) = (times[pair], places[pair], [0.0; 3]);
                if let Some(last) = place.checked_sub(1) {
                    sums = plus(sums, kernel(time - events[last].0, scale), running[last][0]);
                }
                if let Some((next, _)) = events.get(place) {
                    sums = plus(sums, kernel(next - time, scale), running[place][1]);
                }
                let [support, residual, rating] =
                    sums.map(|sum| fade * sum / (sums[0] + self.damping));
                let inputs = [residual, rating, support * (predictions[pair] - mean), support];
                for (input, weights) in inputs.iter().zip(weights.chunks_exact(self.outputs)) {
                    out.iter_mut().zip(weights).for_each(|(out, weight)| *out += input * weight);
                }
            }
        }
    }
}

/// Fills [`Scratch::running`] for one scale.
fn accumulate(events: &[(f64, Sums)], scale: f64, running: &mut Vec<[Sums; 2]>) {
    running.clear();
    running.extend(events.iter().map(|&(_, sums)| [sums; 2]));
    let decay = |at: usize| kernel(events[at].0 - events[at - 1].0, scale);
    for at in 1..events.len() {
        running[at][0] = plus(running[at][0], decay(at), running[at - 1][0]);
    }
    for at in (1..events.len()).rev() {
        running[at - 1][1] = plus(running[at - 1][1], decay(at), running[at][1]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ratings_on_both_sides_count_and_unknown_times_do_not() {
        let rows = Sparse { starts: &[0, 3], columns: &[0; 3], values: &[5.0, 1.0, 3.0] };
        let rated = Rated {
            rows,
            times: &[2.0, 0.0, -f64::INFINITY],
            residuals: &[3.0, 1.0, 9.0],
            weights: None,
        };
        let times = [1.0, -f64::INFINITY, 1e9];
        let asked = Asked { starts: &[0, 3], times: &times, predictions: &[4.0; 3] };
        let weights: [f64; 16] = from_fn(|n| f64::from(n % 5 == 0));
        let halving = [std::f64::consts::LOG2_E];
        let nearby = Nearby {
            scales: &halving,
            horizon: 1.0,
            damping: 1.0,
            weights: &weights,
            outputs: INPUTS,
        };
        let mut out = [0.0; 3 * INPUTS];
        nearby.add(Exec::serial(), rated, asked, &mut out);
        assert!(out.iter().zip([1.0, 0.0, 0.5, 0.5]).all(|(a, b)| (a - b).abs() < 1e-12));
        assert_eq!(out[INPUTS..], [0.0; 2 * INPUTS]);
    }
}
