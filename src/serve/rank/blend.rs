//! Scores and lists of a blend of terms, each of which has one of a few forms.
//!
//! ```text
//! personal = weighted sums over the history + weighted products of factors
//! score    = (max(0, personal) + weighted values of the item) * boosts of the item * likings
//! ```
//!
//! A liking is at most 1, and a product of factors is at most that of their lengths. That gives
//! every item a ceiling at the cost of a few operations, and a list works out the whole score only
//! for the few whose ceiling is high enough to get in.

use fearless_simd::{Simd, dispatch, prelude::*};

use super::{Best, Filter, Lists};
use crate::Exec;
use crate::data::sparse::Sparse;
use crate::exec::by_rows;
use crate::serve::item_weights::ItemWeights;
use crate::serve::predict::FactorForm;
use crate::simd::cells::Cells;
use crate::simd::{Chunk, LANES, dot};

/// Lists to a job, of the catalogue and of their own candidates.
const LISTS: usize = 8;
const CANDIDATE_LISTS: usize = 64;
/// Items whose ceilings are worked out together, in registers.
const TILE: usize = 64;
/// The ceiling of an item that the list may not have, or has been offered already.
const BARRED: f32 = f32::NEG_INFINITY;

/// A sum of item-to-item weights over each list's history.
pub struct WeightSum<'a> {
    pub weight: f32,
    pub weights: &'a ItemWeights,
    /// The weighted histories, and each list's row there.
    pub histories: Sparse<'a>,
    pub rows: &'a [u32],
}

/// A product of each list's factors with each item's. Its weight is not negative.
pub struct Product<'a> {
    pub weight: f32,
    /// It has a row for each list, and no offset or user biases.
    pub factors: FactorForm<'a>,
    /// The length of each item's factors, and the largest of the items' biases.
    pub lengths: &'a [f32],
    pub largest_bias: f32,
}

/// The chance that someone likes an item, to a power: a logistic function of their predicted rating.
pub struct Liking<'a> {
    /// It has a row for each list.
    pub predictions: FactorForm<'a>,
    /// The rating at which the chance is a half, and the rise that multiplies the odds by `e`.
    pub centre: f64,
    pub unit: f64,
    pub power: f32,
}

pub struct Blend<'a> {
    /// The number of items.
    pub size: usize,
    pub sums: Vec<WeightSum<'a>>,
    pub products: Vec<Product<'a>>,
    /// Each is a weight and a value for each item. Neither is negative.
    pub values: Vec<(f32, &'a [f32])>,
    /// Each has a positive factor for each item.
    pub boosts: Vec<&'a [f32]>,
    pub likings: Vec<Liking<'a>>,
}

struct Scratch {
    /// For each item, the total of the sums, and the most that it may score.
    sums: Vec<Chunk>,
    ceilings: Vec<Chunk>,
    /// For each product, the most that an item's factors of length 1 can add.
    reaches: Vec<f32>,
    /// The items with the highest ceilings, and those with the highest scores.
    promising: Best,
    best: Best,
}

/// No item with a lower ceiling can get in, even allowing for rounding.
#[inline(always)]
fn least_ceiling(best: &Best) -> f32 {
    (best.floor() as f32 * (1.0 - 16.0 * f32::EPSILON)).max(0.0)
}

/// Calls `visit` for each item whose ceiling reaches `least`. It returns the next such limit.
#[inline(always)]
fn scan<S: Simd>(simd: S, ceilings: &[Chunk], mut least: f32, mut visit: impl FnMut(usize) -> f32) {
    for (first, chunk) in (0..).step_by(LANES).zip(ceilings) {
        let mut lanes = chunk.load(simd).simd_ge(least).to_bitmask();
        while lanes != 0 {
            (least, lanes) = (visit(first + lanes.trailing_zeros() as usize), lanes & (lanes - 1));
        }
    }
}

impl Blend<'_> {
    /// Sets `totals` to the sums of list `n`, for every item.
    #[inline(always)]
    fn add_up<S: Simd>(&self, simd: S, n: usize, totals: &mut [Chunk]) {
        totals.fill([0.0; LANES]);
        for &WeightSum { weight, weights, histories, rows } in &self.sums {
            weights.add_scores(simd, histories, rows[n] as usize, weight, totals);
        }
    }

    #[inline(always)]
    fn personal<S: Simd>(&self, simd: S, n: usize, item: usize, sums: f32) -> f64 {
        let mut total = f64::from(sums);
        for product in &self.products {
            total += f64::from(product.weight) * product.factors.score(simd, n, item);
        }
        total
    }

    /// The score without the likings.
    #[inline(always)]
    fn choice(&self, item: usize, personal: f64) -> f64 {
        let values = self.values.iter().map(|(w, values)| f64::from(*w) * f64::from(values[item]));
        let total = values.fold(personal.max(0.0), |total, value| total + value);
        self.boosts.iter().fold(total, |total, boosts| total * f64::from(boosts[item]))
    }

    #[inline(always)]
    fn liking<S: Simd>(&self, simd: S, n: usize, item: usize) -> f64 {
        let mut product = 1.0;
        for Liking { predictions, centre, unit, power } in &self.likings {
            // The limit keeps the chance above zero, so that the choice still orders such items.
            let log_odds = ((predictions.score(simd, n, item) - centre) / unit).max(-20.0) as f32;
            product *= f64::from((1.0 + (-log_odds).exp()).powf(-power));
        }
        product
    }

    /// The personal part of the score of each of `candidates`, which has a row for each list.
    pub fn personal_scores(&self, exec: Exec, candidates: Sparse, out: &mut [f64]) {
        exec.each_with(by_rows(candidates.starts, CANDIDATE_LISTS, out), Vec::new, |totals, (lists, mut out)| {
            dispatch!(exec.level, simd => for n in lists {
                let items = candidates.columns(n);
                let out = out.split_off_mut(..items.len()).expect("cut by the same rows");
                let is_quicker = |sum: &WeightSum| {
                    let history = sum.histories.columns(sum.rows[n] as usize);
                    sum.weights.is_quicker_to_add_up(history, items.len(), self.size)
                };
                let added_up = self.sums.iter().any(is_quicker);
                if added_up {
                    totals.resize(self.size.div_ceil(LANES), [0.0; LANES]);
                    self.add_up(simd, n, totals);
                }
                for (&item, out) in items.iter().zip(out) {
                    let look_up = |total, sum: &WeightSum| {
                        sum.weights.score(sum.histories, sum.rows[n] as usize, sum.weight, item, total)
                    };
                    let sums = if added_up {
                        totals.as_flattened()[item as usize]
                    } else {
                        self.sums.iter().fold(0.0, look_up)
                    };
                    *out = self.personal(simd, n, item as usize, sums);
                }
            })
        });
    }

    /// Turns the personal parts in `scores` into whole scores.
    pub fn finish_scores(&self, exec: Exec, candidates: Sparse, scores: &mut [f64]) {
        exec.each(by_rows(candidates.starts, CANDIDATE_LISTS, scores), |(lists, scores)| {
            let mut scores = scores.iter_mut();
            dispatch!(exec.level, simd => for n in lists {
                for (&item, score) in candidates.columns(n).iter().zip(scores.by_ref()) {
                    *score = self.choice(item as usize, *score) * self.liking(simd, n, item as usize);
                }
            })
        });
    }

    /// The ceilings of `N` items from `first` on. `bias` is the most that the products' biases add.
    #[inline(always)]
    fn set_ceilings<const N: usize>(
        &self,
        first: usize,
        bias: f32,
        filter: &Filter,
        scratch: &mut Scratch,
    ) {
        let part = |values: &[f32]| -> [f32; N] { *values[first..].first_chunk().expect("sized") };
        let mut tile = part(scratch.sums.as_flattened());
        for (product, reach) in self.products.iter().zip(&scratch.reaches) {
            let lengths = part(product.lengths);
            (0..N).for_each(|k| tile[k] += reach * lengths[k]);
        }
        // Unlike `max`, this comparison is one vector instruction.
        (0..N).for_each(|k| tile[k] = if tile[k] + bias > 0.0 { tile[k] + bias } else { 0.0 });
        for (weight, values) in &self.values {
            let values = part(values);
            (0..N).for_each(|k| tile[k] += weight * values[k]);
        }
        for boosts in &self.boosts {
            let boosts = part(boosts);
            (0..N).for_each(|k| tile[k] *= boosts[k]);
        }
        if let Some(allowed) = filter.allowed {
            let allowed: &[bool; N] = allowed[first..].first_chunk().expect("sized");
            (0..N).for_each(|k| tile[k] = if allowed[k] { tile[k] } else { BARRED });
        }
        scratch.ceilings.as_flattened_mut()[first..][..N].copy_from_slice(&tile);
    }

    /// Leaves list `n` in `best`.
    #[inline(always)]
    fn list<S: Simd>(&self, simd: S, n: usize, filter: &Filter, scratch: &mut Scratch) {
        self.add_up(simd, n, &mut scratch.sums);
        scratch.reaches.clear();
        let mut bias = 0.0;
        for product in &self.products {
            let user = product.factors.users.row(n);
            let weight = product.weight * (1.0 + (4 * user.len() + 32) as f32 * f32::EPSILON);
            scratch.reaches.push(weight * dot(simd, user, user).sqrt());
            bias += weight * product.largest_bias;
        }
        if self.size < TILE {
            (0..self.size).for_each(|first| self.set_ceilings::<1>(first, bias, filter, scratch));
        } else {
            // The last tile overlaps the one before it.
            for first in (0..self.size).step_by(TILE) {
                self.set_ceilings::<TILE>(first.min(self.size - TILE), bias, filter, scratch);
            }
        }
        let Scratch { sums, ceilings, promising, best, .. } = scratch;
        let (sums, flat) = (sums.as_flattened(), ceilings.as_flattened_mut());
        for item in filter.left_out(n) {
            flat.get_mut(item as usize).into_iter().for_each(|ceiling| *ceiling = BARRED);
        }
        // The most promising items go first, so that the floor is high when the others come.
        scan(simd, ceilings, 0.0, |item| {
            promising.offer(item as u32, ceilings.as_flattened()[item].into());
            least_ceiling(promising)
        });
        for (item, _) in promising.drain_sorted() {
            self.offer(simd, n, item as usize, sums, best);
            ceilings.as_flattened_mut()[item as usize] = BARRED;
        }
        scan(
            simd,
            ceilings,
            least_ceiling(best),
            #[inline(always)]
            |item| {
                self.offer(simd, n, item, sums, best);
                least_ceiling(best)
            },
        );
    }

    #[inline(always)]
    fn offer<S: Simd>(&self, simd: S, n: usize, item: usize, sums: &[f32], best: &mut Best) {
        let choice = self.choice(item, self.personal(simd, n, item, sums[item]));
        if choice >= best.floor() {
            best.offer(item as u32, choice * self.liking(simd, n, item));
        }
    }

    pub fn top(&self, exec: Exec, filter: &Filter, mut out: Lists) {
        let length = out.length;
        let make = || Scratch {
            sums: vec![[0.0; LANES]; self.size.div_ceil(LANES)],
            ceilings: vec![[BARRED; LANES]; self.size.div_ceil(LANES)],
            reaches: Vec::new(),
            promising: Best::new(length + length / 2),
            best: Best::new(length),
        };
        exec.each_with(out.batches(LISTS), make, |scratch, (first, mut out)| {
            for n in 0..out.count() {
                dispatch!(exec.level, simd => self.list(simd, first + n, filter, scratch));
                out.write(n, &mut scratch.best);
            }
        });
    }
}
