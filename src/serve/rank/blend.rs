//! Scores and lists of a blend of item-to-item weights, factors and popularity.
//!
//! ```text
//! choice = max(0, neighbor_weight * neighbors + factor_weight * factors) + base_i
//! score  = choice * boost_i * like ^ power
//! ```
//!
//! `like` is at most 1. So a list screens all items by `choice * boost` in vectors, and works out
//! the whole score only for the few that may still get in.

use fearless_simd::{Simd, dispatch, f32x8, prelude::*};

use super::catalogue::PANEL;
use super::tiles::{GROUP, multiply};
use super::{Best, Filter, ItemSet, Lists};
use crate::data::sparse::Sparse;
use crate::exec::batches;
use crate::serve::item_weights::ItemWeights;
use crate::serve::predict::{FactorForm, Side};
use crate::simd::buffer::Buffer;
use crate::simd::cells::Cells;
use crate::simd::{Chunk, LANES, dot};
use crate::{Exec, Result};

/// Users that share one pass over the items.
const TILE: usize = 2 * GROUP;

/// The chance that someone likes an item: a logistic function of their predicted rating.
#[derive(Clone, Copy)]
pub struct Liking<'a> {
    /// It has a row for each list.
    pub predictions: FactorForm<'a>,
    /// The rating at which the chance is a half, and the rise that multiplies the odds by `e`.
    pub centre: f64,
    pub unit: f64,
    pub power: f32,
}

#[derive(Clone, Copy)]
pub struct Mix<'a> {
    pub neighbor_weight: f32,
    pub factor_weight: f32,
    /// For each item. Both are positive.
    pub base: &'a [f32],
    pub boost: &'a [f32],
    pub liking: Option<Liking<'a>>,
}

impl Mix<'_> {
    #[inline(always)]
    fn score<S: Simd>(&self, simd: S, list: usize, item: usize, parts: [f64; 2]) -> f64 {
        let personal =
            f64::from(self.neighbor_weight) * parts[0] + f64::from(self.factor_weight) * parts[1];
        let score = (personal.max(0.0) + f64::from(self.base[item])) * f64::from(self.boost[item]);
        let Some(Liking { predictions, centre, unit, power }) = self.liking else { return score };
        // The limit keeps the chance above zero, so that the choice still orders such items.
        let log_odds = ((predictions.score(simd, list, item) - centre) / unit).max(-20.0) as f32;
        score * f64::from((1.0 + (-log_odds).exp()).powf(-power))
    }

    /// The score of each pair of a list and an item, given the scores of its two parts.
    pub fn pairs(
        &self,
        exec: Exec,
        lists: &[u32],
        items: &[u32],
        parts: [&[f64]; 2],
        out: &mut [f64],
    ) {
        exec.each(batches(out, 1, 1 << 13), |(first, out)| {
            dispatch!(exec.level, simd => for (at, out) in (first..).zip(out) {
                let parts = [parts[0][at], parts[1][at]];
                *out = self.score(simd, lists[at] as usize, items[at] as usize, parts);
            })
        });
    }
}

/// Item factors by dimension, a panel at a time. Unlike a catalogue's, they keep the items' order,
/// which is that of the sums of item-to-item weights. They are as they were before any patch.
pub struct FactorPanels {
    panels: Buffer<[Chunk; 2]>,
    largest_bias: f32,
    longest: f32,
}

impl FactorPanels {
    pub fn pack(exec: Exec, items: Side) -> Result<Self> {
        let (items, count, width) = (items.unpatched(), items.biases.len(), items.width);
        let mut panels = Buffer::<[Chunk; 2]>::zeros(count.div_ceil(PANEL) * width)?;
        let (mut largest_bias, mut longest) = (0.0f32, 0.0f32);
        dispatch!(exec.level, simd => for (item, bias) in items.biases.iter().enumerate() {
            let row = items.row(item);
            largest_bias = largest_bias.max(bias.abs());
            longest = longest.max(dot(simd, row, row).sqrt());
            for (dimension, &factor) in panels[item / PANEL * width..].iter_mut().zip(row) {
                dimension.as_flattened_mut()[item % PANEL] = factor;
            }
        });
        Ok(Self { panels, largest_bias, longest })
    }
}

/// One user's list, while items are still being offered to it.
struct OpenList {
    best: Best,
    left_out: ItemSet,
    /// The sum of item-to-item weights for each item.
    neighbors: Vec<Chunk>,
    /// How far the screening's product of factors may be below the true score of that part.
    slack: f32,
    /// The least screening score that may still get in.
    threshold: f32,
}

/// A sum of weights over each list's history.
pub struct WeightSum<'a> {
    pub weights: &'a ItemWeights,
    /// The weighted histories, and each list's row there.
    pub histories: Sparse<'a>,
    pub rows: &'a [u32],
}

pub struct Blend<'a> {
    /// They add up to the part of the neighbours.
    pub sums: Vec<WeightSum<'a>>,
    /// It has a row for each list, and no offset or user biases.
    pub factors: FactorForm<'a>,
    pub panels: &'a FactorPanels,
    pub mix: Mix<'a>,
}

/// The values of one panel's items. Those past the last item are zero.
#[inline(always)]
fn panel_of<S: Simd>(simd: S, values: &[f32], panel: usize) -> [f32x8<S>; 2] {
    let (rest, mut short) = (&values[panel * PANEL..], [0.0; PANEL]);
    let whole = rest.first_chunk::<PANEL>().unwrap_or_else(|| {
        short[..rest.len()].copy_from_slice(rest);
        &short
    });
    let chunks = whole.as_chunks::<LANES>().0;
    [chunks[0].load(simd), chunks[1].load(simd)]
}

/// One user's products with a panel. Four sums take turns, so that none waits for its last step.
#[inline(always)]
fn products_of_one<S: Simd>(simd: S, items: &[[Chunk; 2]], user: &[[f32; 1]]) -> [f32x8<S>; 2] {
    let mut sums = [[[f32x8::splat(simd, 0.0); 2]]; 4];
    let ((items, last_items), (user, last)) = (items.as_chunks::<4>(), user.as_chunks::<4>());
    for (items, user) in items.iter().zip(user) {
        for n in 0..4 {
            multiply(simd, &items[n..=n], &user[n..=n], &mut sums[n]);
        }
    }
    multiply(simd, last_items, last, &mut sums[0]);
    let [[a], [b], [c], [d]] = sums;
    [(a[0] + b[0]) + (c[0] + d[0]), (a[1] + b[1]) + (c[1] + d[1])]
}

impl Blend<'_> {
    #[inline(always)]
    fn offer<S: Simd>(&self, simd: S, n: usize, code: u32, filter: &Filter, list: &mut OpenList) {
        if !list.left_out.contains(code) && filter.allows(code) {
            let item = code as usize;
            let neighbors = f64::from(list.neighbors.as_flattened()[item]);
            let parts = [neighbors, self.factors.score(simd, n, item)];
            list.best.offer(code, self.mix.score(simd, n, item, parts));
            list.threshold = list.best.floor() as f32 * (1.0 - 16.0 * f32::EPSILON);
        }
    }

    /// Scores one panel for the `N` lists from `first` on, whose factors `users` has by dimension.
    #[inline(always)]
    fn panel<S: Simd, const N: usize>(
        &self,
        simd: S,
        (panel, items): (usize, &[[Chunk; 2]]),
        (first, users): (usize, &[[f32; N]]),
        filter: &Filter,
        lists: &mut [OpenList; N],
    ) {
        let Mix { neighbor_weight, factor_weight, base, boost, .. } = self.mix;
        let mut products = [[f32x8::splat(simd, 0.0); 2]; N];
        if N == 1 {
            products[0] = products_of_one(simd, items, users.as_flattened().as_chunks().0);
        } else {
            multiply(simd, items, users, &mut products);
        }
        let (base, boost) = (panel_of(simd, base, panel), panel_of(simd, boost, panel));
        let mut passed = [0; N];
        for n in 0..N {
            let sums = &lists[n].neighbors[2 * panel..][..2];
            for half in 0..2 {
                let of_factors = (products[n][half] + lists[n].slack) * factor_weight;
                let personal = sums[half].load(simd).mul_add(neighbor_weight, of_factors).max(0.0);
                let most = (personal + base[half]) * boost[half];
                passed[n] |= most.simd_ge(lists[n].threshold).to_bitmask() << (half * LANES);
            }
        }
        for (n, (mut lanes, list)) in passed.into_iter().zip(lists).enumerate() {
            while lanes != 0 {
                let item = panel * PANEL + lanes.trailing_zeros() as usize;
                lanes &= lanes - 1;
                let items = self.factors.items;
                if item < items.biases.len() && !items.is_patched(item as u32) {
                    self.offer(simd, first + n, item as u32, filter, list);
                }
            }
        }
    }

    #[inline(always)]
    fn tile<S: Simd>(&self, simd: S, first: usize, filter: &Filter, lists: &mut [OpenList]) {
        let (users, FactorPanels { panels, largest_bias, longest }) =
            (self.factors.users, self.panels);
        for (n, list) in (first..).zip(&mut *lists) {
            let size = dot(simd, users.row(n), users.row(n)).sqrt() * longest;
            list.slack = largest_bias + size * (4 * users.width + 32) as f32 * f32::EPSILON;
            list.threshold = f32::NEG_INFINITY;
            list.neighbors.fill([0.0; LANES]);
            for WeightSum { weights, histories, rows } in &self.sums {
                weights.add_scores(simd, *histories, rows[n] as usize, &mut list.neighbors);
            }
            filter.left_out(n).for_each(|item| list.left_out.insert(item));
            for &item in self.factors.items.patch.codes {
                self.offer(simd, n, item, filter, list);
            }
        }
        // A part that has no weight needs no product.
        let width = if self.mix.factor_weight > 0.0 { users.width } else { 0 };
        let (groups, rest) = lists.as_chunks_mut::<GROUP>();
        let by_dimension = |at: usize| -> [f32; GROUP] {
            std::array::from_fn(|n| users.row(first + at / width * GROUP + n)[at % width])
        };
        let packed: Vec<_> = (0..groups.len() * width).map(by_dimension).collect();
        let (first_of_rest, panels) = (first + groups.len() * GROUP, &panels[..]);
        for panel in 0..self.factors.items.biases.len().div_ceil(PANEL) {
            let items = (panel, &panels[panel * users.width..][..width]);
            for (n, group) in groups.iter_mut().enumerate() {
                self.panel(
                    simd,
                    items,
                    (first + n * GROUP, &packed[n * width..][..width]),
                    filter,
                    group,
                );
            }
            for (n, list) in (first_of_rest..).zip(&mut *rest) {
                let row = users.row(n).as_chunks::<1>().0;
                self.panel(simd, items, (n, row), filter, std::array::from_mut(list));
            }
        }
    }

    /// One list for each user of `factors`.
    pub fn top(&self, exec: Exec, filter: &Filter, mut out: Lists) {
        let (size, length) = (self.mix.base.len(), out.length);
        let tile = self.factors.users.size().div_ceil(exec.threads).clamp(1, TILE);
        let list = |_| OpenList {
            best: Best::new(length),
            left_out: ItemSet::new(size),
            neighbors: vec![[0.0; LANES]; 2 * size.div_ceil(PANEL)],
            slack: 0.0,
            threshold: 0.0,
        };
        let make = || (0..tile).map(list).collect::<Vec<_>>();
        exec.each_with(out.batches(tile), make, |lists, (first, mut out)| {
            let lists = &mut lists[..out.count()];
            dispatch!(exec.level, simd => self.tile(simd, first, filter, lists));
            for (n, list) in lists.iter_mut().enumerate() {
                out.write(n, &mut list.best);
                list.left_out.clear(filter.left_out(first + n));
            }
        });
    }
}
