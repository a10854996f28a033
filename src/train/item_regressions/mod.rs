//! EASE: a ridge regression of each item on its neighbours (Steck 2019).
//!
//! With `X` the users' histories as ones and zeros, `G = X' diag(w) X`, and `N` the neighbours of
//! item `i`, the weights are `B[N, i] = inv(G[N, N] + diag(penalty)) G[N, i]`.
//!
//! With a `fade`, the histories are sequences, and the regressions predict the next event. `X` then
//! has the faded events before each moment, `Y` the step after it, and the right-hand side is a
//! column of `X' diag(w) Y`.
//!
//! The whole of `G` is never needed. A first pass over its rows picks the neighbours, and keeps the
//! costliest rows. The regressions are then solved in blocks, and any other row that a block needs
//! is worked out again, once for that block.

mod blocks;
mod closed_form;
mod estimate;
mod gram;
mod kept_rows;
mod neighbors;
mod progress;
pub mod shards;
mod solve;
#[cfg(test)]
mod tests;

use std::ops::Range;

use crate::data::sparse::{Sparse, group};
use crate::exec::pieces;
use crate::simd::buffer::Buffer;
use crate::{Exec, Result};
pub use gram::{Columns, Gram};
use kept_rows::KeptRows;
use progress::Progress;
pub use progress::STEPS;

/// The data and the settings of a fit.
#[derive(Clone, Copy)]
pub struct ItemRegressions<'a> {
    /// Each user's items, none of them twice, whose values are not read. Or their sequence, oldest
    /// first, in which an event's value is the number of earlier ones in its step.
    pub histories: Sparse<'a>,
    /// `w`: a positive weight for each user.
    pub user_weights: &'a [f32],
    /// For each item, the most neighbours that it may have. They are the items with the highest
    /// `G[j, i] / sqrt(G[j, j])` above zero. If every item may have all others, it does have all.
    pub neighbors: &'a [u32],
    /// The penalty of neighbour `j` is `penalty + penalty_share * G[j, j]`.
    pub penalty: f64,
    pub penalty_share: f64,
    /// A longer history is dealt out into several, each of which counts as a user. That keeps the
    /// diagonal of `G`, and stops the work from growing with the square of a history's length.
    /// It does not apply where every item has all others as neighbours.
    pub longest_history: u16,
    /// Weights no further from zero than this are dropped, unless they exceed a quarter of the
    /// largest in their regression.
    pub negligible: f32,
    /// This many of the most popular items get a regression, and so does any other whose `G[i, i]`
    /// reaches `penalty`. The weights of the rest are estimated.
    pub solved: usize,
    /// For sequences, what an event counts by its place from the latest. Otherwise it is empty.
    pub fade: &'a [f32],
}

impl ItemRegressions<'_> {
    /// `on_step` is called [`STEPS`] times on the way, from any thread but never from two at once.
    pub fn fit(&self, exec: Exec, on_step: &(dyn Fn() + Sync)) -> Result<Coefficients> {
        let items = self.neighbors.len();
        let scratch = Self::scratch(self.histories.columns.len(), items);
        self.fit_within(exec, &Progress::new(items, on_step), scratch)
    }

    /// The most floats that the kept rows of `G` take, and likewise a block of systems. It grows
    /// with the data, so that the number of blocks does not.
    fn scratch(interactions: usize, items: usize) -> usize {
        (1 << 25) + 2 * interactions + 256 * items
    }

    /// Results do not depend on `scratch`.
    fn fit_within(&self, exec: Exec, progress: &Progress, scratch: usize) -> Result<Coefficients> {
        let items = self.neighbors.len();
        let complete =
            self.fade.is_empty() && self.neighbors.iter().all(|&most| most as usize + 1 >= items);
        let longest = if complete { u16::MAX } else { self.longest_history };
        let (histories, weights) = (self.histories, self.user_weights);
        let gram = Gram::new(exec, histories, weights, items, longest, self.fade, true)?;
        let penalty = Penalty { constant: self.penalty, share: self.penalty_share };
        let diagonal = penalty.added_to(&gram.diagonal);
        let mut fitted = if complete {
            closed_form::solve(exec, progress, &gram, &diagonal)?
        } else {
            let mut kept = KeptRows::new(&gram, self.neighbors, scratch)?;
            let mut fitted = neighbors::select(exec, progress, &gram, self.neighbors, &mut kept)?;
            // Small blocks stay in the cache, but each block may have to go through all rows of
            // `G`. So a block is about as large as that work.
            let room = (kept.other_work + kept.cells() / 2).max(1 << 21).min(scratch);
            let solve = |fitted: &mut Coefficients| {
                blocks::solve(exec, progress, &(&gram, &kept), &diagonal, room, fitted)
            };
            estimate::or_solve(exec, self, &gram, &diagonal, &mut fitted, solve)?;
            fitted
        };
        fitted.drop_negligible(self.negligible);
        let count = fitted.entries();
        fitted.sources[..count].iter_mut().for_each(|rank| *rank = gram.items[*rank as usize]);
        Ok(fitted)
    }
}

/// That of neighbour `j` is `constant + share * G[j, j]`.
#[derive(Clone, Copy)]
pub struct Penalty {
    pub constant: f64,
    pub share: f64,
}

impl Penalty {
    /// The diagonal of `G`, with its penalties. A penalty that the rounding of `G` would swallow is
    /// raised, so that every system has a solution.
    fn added_to(self, diagonal: &[f64]) -> Vec<f64> {
        let penalty = |own: f64| (self.constant + self.share * own).max(1e-7 * own).max(1e-20);
        diagonal.iter().map(|&own| own + penalty(own)).collect()
    }
}

/// The weights of every regression, grouped by the item that it predicts.
pub struct Coefficients {
    starts: Vec<usize>,
    /// The neighbours. Until the fit ends they are ranks in [`Gram`], ascending for each target.
    sources: Buffer<u32>,
    /// Until a regression is solved, its right-hand side `G[N, i]`.
    weights: Buffer<f32>,
}

impl Coefficients {
    /// The number of weights.
    pub fn entries(&self) -> usize {
        self.starts[self.starts.len() - 1]
    }

    fn span(&self, item: usize) -> Range<usize> {
        self.starts[item]..self.starts[item + 1]
    }

    /// Writes `B` as sparse rows: for each source item, its targets in ascending order.
    pub fn by_source(
        &self,
        exec: Exec,
        starts: &mut [usize],
        targets: &mut [u32],
        weights: &mut [f32],
    ) -> Result<()> {
        let count = self.entries();
        let mut owners = Buffer::zeros(count)?;
        let runs = pieces(&mut owners, self.starts.iter().copied());
        runs.zip(0..).for_each(|(run, target)| run.fill(target));
        let input = [&owners, bytemuck::cast_slice(&self.weights[..count])];
        let output = [targets, bytemuck::cast_slice_mut(weights)];
        group(exec, &self.sources[..count], input, starts, output);
        Ok(())
    }

    /// See [`ItemRegressions::negligible`].
    fn drop_negligible(&mut self, negligible: f32) {
        self.keep_above(|weights| {
            let largest = weights.iter().fold(0.0, |largest, weight| weight.abs().max(largest));
            negligible.min(largest / 4.0)
        });
    }

    /// Keeps the weights that are further from zero than the cutoff of their regression.
    fn keep_above(&mut self, cutoff: impl Fn(&[f32]) -> f32) {
        let (sources, weights) = (&mut *self.sources, &mut *self.weights);
        let (mut start, mut kept) = (0, 0);
        for end in &mut self.starts[1..] {
            let cutoff = cutoff(&weights[start..*end]);
            for at in start..*end {
                (sources[kept], weights[kept]) = (sources[at], weights[at]);
                kept += usize::from(weights[at].abs() > cutoff);
            }
            start = std::mem::replace(end, kept);
        }
    }
}

/// Where each of some consecutive runs begins, and then where the last one ends.
fn starts_of(lengths: impl Iterator<Item = usize>) -> Vec<usize> {
    let ends = lengths.scan(0, |end, length| {
        *end += length;
        Some(*end)
    });
    std::iter::once(0).chain(ends).collect()
}
