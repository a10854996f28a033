//! Scores that are sums of item-to-item weights: `score(u, i) = base[i] + sum(h[u, j] B[j, i])`.
//!
//! Every path adds the same products to the base in the same order, with no fused operation: first
//! those of the history's dense rows, then those of its sparse rows. So a pair has the same bits
//! wherever it is scored, on any CPU.

use fearless_simd::{Simd, dispatch, f32x8, prelude::*};

use crate::data::sparse::Sparse;
use crate::exec::batches;
use crate::serve::rank::{Best, Filter, Lists};
use crate::simd::buffer::Buffer;
use crate::simd::cells::Cells;
use crate::{Chunk, Exec, LANES, Result, UNKNOWN};

/// A row with a weight for one item in this many is quicker to add with its zeros, in vectors.
const DENSE_FROM: usize = 8;
/// Dense rows that are added in one pass over the scores.
const GROUP: usize = 4;
/// Lists to a job, and pairs to a job.
const LISTS: usize = 16;
const PAIRS: usize = 4096;
/// In a row of scores, an item that the list may not have. Adding to it changes nothing.
const BARRED: f32 = f32::NEG_INFINITY;

/// `B`, with a row for each source item. Popular items are neighbours of nearly all others, so
/// their rows are kept dense. Items past the last row may occur, and have no weights. Features can
/// be sources too.
pub struct ItemWeights {
    width: usize,
    /// For each source, its row of `dense`, or `UNKNOWN` if it is among the sparse rows.
    slots: Vec<u32>,
    dense: Buffer<Chunk>,
    starts: Vec<usize>,
    targets: Buffer<u32>,
    weights: Buffer<f32>,
}

impl ItemWeights {
    /// `rows` has `width` columns, and those of each row ascend.
    pub fn new(rows: Sparse, width: usize) -> Result<Self> {
        let (size, chunks) = (rows.rows(), width.div_ceil(LANES));
        let is_dense = |&source: &usize| DENSE_FROM * rows.span(source).len() >= width;
        let entries = (0..size).filter(|j| !is_dense(j)).map(|j| rows.span(j).len()).sum();
        let mut dense = Buffer::<Chunk>::zeros((0..size).filter(is_dense).count() * chunks)?;
        let (mut targets, mut weights) = (Buffer::zeros(entries)?, Buffer::zeros(entries)?);
        let (mut slots, mut starts, mut next_slot) = (vec![UNKNOWN; size], vec![0; size + 1], 0);
        for source in 0..size {
            let mut end = starts[source];
            if is_dense(&source) {
                let row = dense[next_slot * chunks..][..chunks].as_flattened_mut();
                rows.row(source).for_each(|(target, weight)| row[target] = weight);
                slots[source] = next_slot as u32;
                next_slot += 1;
            } else {
                end += rows.span(source).len();
                targets[starts[source]..end].copy_from_slice(rows.columns(source));
                weights[starts[source]..end].copy_from_slice(&rows.values[rows.span(source)]);
            }
            starts[source + 1] = end;
        }
        Ok(Self { width, slots, dense, starts, targets, weights })
    }

    /// The number of items that have weights.
    pub fn items(&self) -> usize {
        self.width
    }

    fn sparse(&self) -> Sparse<'_> {
        Sparse { starts: &self.starts, columns: &self.targets, values: &self.weights }
    }

    #[inline(always)]
    fn dense_row(&self, source: usize) -> Option<&[Chunk]> {
        let chunks = self.items().div_ceil(LANES);
        let slot = *self.slots.get(source).filter(|&&slot| slot != UNKNOWN)? as usize;
        Some(&self.dense[slot * chunks..][..chunks])
    }

    /// Roughly the steps that [`Self::add_scores`] takes for a history of these items.
    fn work(&self, history: &[u32]) -> usize {
        let sparse = self.sparse();
        let steps = |&source: &u32| match self.dense_row(source as usize) {
            Some(row) => row.len(),
            None => sparse.span(source as usize).len(),
        };
        history.iter().map(steps).sum()
    }

    /// Whether a history's scores for all `size` items take less time than looking up `count`.
    pub(crate) fn is_quicker_to_add_up(&self, history: &[u32], count: usize, size: usize) -> bool {
        /// Looking an item up in a row takes about as long as adding this many weights.
        const LOOKUP: usize = 24;
        LOOKUP * count * history.len() > self.work(history) + size / LANES
    }

    /// Adds the scores of row `user` of `histories`, whose values times `scale` are `h`, to
    /// `scores`. That has a float for each item, and at least [`Self::items`] of them. Call it inside
    /// `dispatch!`.
    #[inline(always)]
    pub(crate) fn add_scores<S: Simd>(
        &self,
        simd: S,
        histories: Sparse,
        user: usize,
        scale: f32,
        scores: &mut [Chunk],
    ) {
        let (mut group, mut waiting) = ([(&[][..], 0.0); GROUP], 0);
        // A disliked item has no weight in a history, and adding its zeros would change no bit.
        for (source, h) in histories.row(user).filter(|&(_, h)| h != 0.0) {
            if let Some(row) = self.dense_row(source) {
                group[waiting] = (row, scale * h);
                waiting = (waiting + 1) % GROUP;
                if waiting == 0 {
                    add_dense(simd, group, scores);
                }
            }
        }
        for &row in &group[..waiting] {
            add_dense(simd, [row], scores);
        }
        let (sparse, scores) = (self.sparse(), scores.as_flattened_mut());
        let history = histories.columns(user);
        for (at, (source, h)) in histories.row(user).enumerate() {
            if let Some(&later) = history.get(at + 2) {
                sparse.prefetch(later as usize);
            }
            let span = if h == 0.0 { 0..0 } else { sparse.span(source) };
            add_sparse(&sparse.columns[span.clone()], &sparse.values[span], scale * h, scores);
        }
    }

    /// One score, by looking the item up in each row of the history.
    pub(crate) fn score(
        &self,
        histories: Sparse,
        user: usize,
        scale: f32,
        item: u32,
        base: f32,
    ) -> f32 {
        if item as usize >= self.items() {
            return base;
        }
        let sparse = self.sparse();
        let dense_terms = histories.row(user).filter_map(|(source, h)| {
            Some(scale * h * self.dense_row(source)?.as_flattened()[item as usize])
        });
        let sparse_terms = histories.row(user).filter_map(|(source, h)| {
            let at = sparse.columns(source).binary_search(&item).ok()?;
            Some(scale * h * sparse.values[sparse.starts[source] + at])
        });
        dense_terms.chain(sparse_terms).fold(base, |sum, term| sum + term)
    }

    /// A row of scores that starts as `base`. Past that, items are barred.
    fn row_from(&self, base: &[f32]) -> Vec<Chunk> {
        let mut row = vec![[BARRED; LANES]; base.len().max(self.items()).div_ceil(LANES)];
        row.as_flattened_mut()[..base.len()].copy_from_slice(base);
        row
    }

    /// The score of each pair of a row of `histories` and an item. An item that has no base scores
    /// zero. A run of pairs with one user is quicker than the same pairs scattered.
    pub fn pairs(
        &self,
        exec: Exec,
        histories: Sparse,
        base: &[f32],
        users: &[u32],
        items: &[u32],
        out: &mut [f64],
    ) {
        exec.each(batches(out, 1, PAIRS), |(first, out)| {
            let mut pairs = items[first..].iter().zip(out);
            let runs = users[first..first + pairs.len()].chunk_by(|a, b| a == b);
            for run in runs.take_while(|_| !exec.stopped()) {
                let (user, history) = (run[0] as usize, histories.columns(run[0] as usize));
                let row = self.is_quicker_to_add_up(history, run.len(), base.len()).then(|| {
                    let mut row = self.row_from(base);
                    dispatch!(exec.level, simd => self.add_scores(simd, histories, user, 1.0, &mut row));
                    row
                });
                for (&item, out) in pairs.by_ref().take(run.len()) {
                    *out = f64::from(match (base.get(item as usize), &row) {
                        (None, _) => 0.0,
                        (Some(_), Some(row)) => row.as_flattened()[item as usize],
                        (Some(&base), None) => self.score(histories, user, 1.0, item, base),
                    });
                }
            }
        });
    }

    /// A list for each of `users`, which are rows of `histories`, of the items that have a base.
    pub fn top(
        &self,
        exec: Exec,
        histories: Sparse,
        base: &[f32],
        users: &[u32],
        filter: &Filter,
        mut out: Lists,
    ) {
        let mut blank = self.row_from(base);
        for (score, &allowed) in
            blank.as_flattened_mut().iter_mut().zip(filter.allowed.unwrap_or(&[]))
        {
            *score = if allowed { *score } else { BARRED };
        }
        let ceiling = dispatch!(exec.level, simd => {
            let lowest = f32x8::splat(simd, BARRED);
            blank.iter().fold(lowest, |most, chunk| most.max(chunk.load(simd))).reduce_max()
        });
        let length = out.length;
        let make = || (blank.clone(), Best::new(length));
        exec.each_with(out.batches(LISTS), make, |(scores, best), (first, mut out)| {
            for (n, &user) in users[first..].iter().take(LISTS).enumerate() {
                let user = user as usize;
                let (history, left_out) = (histories.columns(user), || filter.left_out(first + n));
                let add_scores = |scores: &mut [Chunk]| {
                    dispatch!(exec.level, simd => self.add_scores(simd, histories, user, 1.0, scores));
                    set(scores, left_out(), |_| BARRED);
                };
                // One dense row alone is more work than this, so such a history has none.
                if 2 * self.work(history) < self.items() / LANES {
                    add_scores(scores);
                    self.offer_touched(history, ceiling, scores, &blank, best);
                    set(scores, left_out(), |item| blank.as_flattened()[item]);
                }
                // Unless the list is full of scores above every base, untouched items count too.
                if best.floor() <= f64::from(ceiling) {
                    drop(best.drain_sorted());
                    add_scores(scores);
                    dispatch!(exec.level, simd => offer_all(simd, scores, &blank, best));
                }
                out.write(n, best);
            }
        });
    }

    /// Offers the scores above `ceiling` among those that a history's sparse rows have touched,
    /// and makes those blank again.
    fn offer_touched(
        &self,
        history: &[u32],
        ceiling: f32,
        scores: &mut [Chunk],
        blank: &[Chunk],
        best: &mut Best,
    ) {
        let (sparse, scores, blank) =
            (self.sparse(), scores.as_flattened_mut(), blank.as_flattened());
        for &item in history.iter().flat_map(|&source| sparse.columns(source as usize)) {
            let score = std::mem::replace(&mut scores[item as usize], blank[item as usize]);
            if score > ceiling && f64::from(score) >= best.floor() {
                best.offer(item, f64::from(score));
            }
        }
    }
}

/// Sets the scores of some items. One past the end is skipped.
fn set(scores: &mut [Chunk], items: impl Iterator<Item = u32>, value: impl Fn(usize) -> f32) {
    for item in items.map(|item| item as usize) {
        if let Some(score) = scores.as_flattened_mut().get_mut(item) {
            *score = value(item);
        }
    }
}

/// Offers every score that is not barred, and makes all blank again.
#[inline(always)]
fn offer_all<S: Simd>(simd: S, scores: &mut [Chunk], blank: &[Chunk], best: &mut Best) {
    let mut floor = f32x8::splat(simd, BARRED);
    for (first, (chunk, blank)) in (0..).step_by(LANES).zip(scores.iter_mut().zip(blank)) {
        // Items come in ascending order, so one that only ties with the floor has lost.
        let mut lanes = chunk.load(simd).simd_gt(floor).to_bitmask();
        while lanes != 0 {
            let lane = lanes.trailing_zeros() as usize % LANES;
            best.offer(first + lane as u32, f64::from(chunk[lane]));
            floor = f32x8::splat(simd, best.floor() as f32);
            lanes &= lanes - 1;
        }
        *chunk = *blank;
    }
}

/// Adds `h` times each weight to the score of its target. No target occurs twice.
#[inline(never)]
fn add_sparse(targets: &[u32], weights: &[f32], h: f32, scores: &mut [f32]) {
    let ((targets, last_targets), (weights, last_weights)) =
        (targets.as_chunks::<4>(), weights.as_chunks::<4>());
    for (targets, weights) in targets.iter().zip(weights) {
        let sums: [f32; 4] = std::array::from_fn(|n| scores[targets[n] as usize] + h * weights[n]);
        targets.iter().zip(sums).for_each(|(&target, sum)| scores[target as usize] = sum);
    }
    for (&target, weight) in last_targets.iter().zip(last_weights) {
        scores[target as usize] += h * weight;
    }
}

/// Adds some rows, each times its number, one after the other.
#[inline(always)]
fn add_dense<S: Simd, const ROWS: usize>(
    simd: S,
    mut rows: [(&[Chunk], f32); ROWS],
    scores: &mut [Chunk],
) {
    let chunks = rows[0].0.len();
    for (row, _) in &mut rows {
        *row = &row[..chunks];
    }
    for (c, scores) in scores[..chunks].iter_mut().enumerate() {
        let mut sum = scores.load(simd);
        for (row, h) in rows {
            sum += row[c].load(simd) * h;
        }
        *scores = sum.into();
    }
}
