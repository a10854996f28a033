//! Koren's neighbourhood term, whose weights are learned.

use fearless_simd::{Simd, dispatch, f32x8, prelude::*};

use super::by_row;
use crate::data::sparse::Sparse;
use crate::simd::buffer::Buffer;
use crate::simd::cells::Cells;
use crate::{Chunk, Exec, LANES, Result, UNKNOWN};

/// Each item's neighbours, padded with `UNKNOWN`. Its weights are a row of `w`, then a row of `c`.
#[derive(Clone, Copy)]
pub struct Links<'a> {
    pub neighbors: &'a [[u32; LANES]],
    pub chunks: usize,
}

/// Each for `w`, then for `c`.
#[derive(Clone, Copy)]
pub struct LinkRates {
    pub rates: [f32; 2],
    pub penalties: [f32; 2],
}

impl Links<'_> {
    #[inline(always)]
    pub(crate) fn weights<'w, C>(&self, all: &'w [C], item: usize) -> &'w [C] {
        &all[2 * self.chunks * item..][..2 * self.chunks]
    }
}

/// Owns the padded neighbours of every item, and their weights.
pub struct LinkTable {
    neighbors: Buffer<[u32; LANES]>,
    weights: Buffer<Chunk>,
    chunks: usize,
    /// The number of neighbours of each item, without padding.
    lengths: Vec<usize>,
}

impl LinkTable {
    /// `neighbors` has a row for each item, whose values are ignored. The weights start at zero.
    pub fn new(neighbors: Sparse) -> Result<Self> {
        let lengths: Vec<_> = (0..neighbors.rows()).map(|i| neighbors.span(i).len()).collect();
        let chunks = lengths.iter().max().unwrap_or(&0).div_ceil(LANES).max(1);
        let mut padded = Buffer::zeros(lengths.len() * chunks)?;
        padded.fill([UNKNOWN; LANES]);
        for (item, row) in padded.chunks_exact_mut(chunks).enumerate() {
            row.as_flattened_mut()[..lengths[item]].copy_from_slice(neighbors.columns(item));
        }
        Ok(Self { weights: Buffer::zeros(2 * padded.len())?, neighbors: padded, chunks, lengths })
    }

    /// `weights` has each item's neighbours with `w` as their values, and `offsets` a `c` for each.
    pub fn with_weights(weights: Sparse, offsets: &[f32]) -> Result<Self> {
        let mut table = Self::new(weights)?;
        for (n, half) in table.weights.chunks_exact_mut(table.chunks).enumerate() {
            let from = &[weights.values, offsets][n % 2][weights.span(n / 2)];
            half.as_flattened_mut()[..from.len()].copy_from_slice(from);
        }
        Ok(table)
    }

    /// The number of links, without padding.
    pub fn count(&self) -> usize {
        self.lengths.iter().sum()
    }

    /// Writes `w` and `c`, each with a number for every link.
    pub fn copy_weights_to(&self, mut out: [&mut [f32]; 2]) {
        for (n, half) in self.weights.chunks_exact(self.chunks).enumerate() {
            let to = out[n % 2].split_off_mut(..self.lengths[n / 2]).expect("room for every link");
            to.copy_from_slice(&half.as_flattened()[..to.len()]);
        }
    }

    pub fn links(&self) -> Links<'_> {
        Links { neighbors: &self.neighbors, chunks: self.chunks }
    }

    pub(crate) fn links_and_weights(&mut self) -> (Links<'_>, &mut [Chunk]) {
        (Links { neighbors: &self.neighbors, chunks: self.chunks }, &mut self.weights)
    }

    /// The term for each entry of `queries`; both they and the `deviations` are by user. An item
    /// past the end of the table has no links.
    pub fn terms(&self, exec: Exec, deviations: Sparse, queries: Sparse, out: &mut [f64]) {
        let (links, weights) = (self.links(), &self.weights[..]);
        exec.each_with(
            by_row(queries, out),
            || UserDeviations::new(links),
            |own, (user, out)| {
                let rated = deviations.columns(user);
                own.load_user(rated, &deviations.values[deviations.span(user)]);
                let items = queries.columns(user);
                dispatch!(exec.level, simd => for (out, &item) in out.iter_mut().zip(items) {
                    let item = item as usize;
                    *out = if item < self.lengths.len() {
                        own.term(simd, links, item, links.weights(weights, item)).into()
                    } else {
                        0.0
                    };
                });
                own.clear_user(rated);
            },
        );
    }
}

/// One user's deviations, and those among one item's neighbours. NaN stands for not rated.
#[derive(Default)]
pub(crate) struct UserDeviations {
    by_item: Vec<f32>,
    by_neighbor: Vec<Chunk>,
    norm: f32,
}

impl UserDeviations {
    pub fn new(links: Links) -> Self {
        let by_item = vec![f32::NAN; links.neighbors.len() / links.chunks];
        Self { by_item, by_neighbor: vec![[0.0; LANES]; links.chunks], norm: 0.0 }
    }

    /// An item past the end is nobody's neighbour, so it need not be noted.
    #[inline(always)]
    fn set(&mut self, item: u32, deviation: f32) {
        if let Some(slot) = self.by_item.get_mut(item as usize) {
            *slot = deviation;
        }
    }

    pub fn load_user(&mut self, rated: &[u32], deviations: &[f32]) {
        rated.iter().zip(deviations).for_each(|(&item, &deviation)| self.set(item, deviation));
    }

    pub fn clear_user(&mut self, rated: &[u32]) {
        rated.iter().for_each(|&item| self.set(item, f32::NAN));
    }

    /// The neighbourhood term of one item, for the user that is loaded.
    #[inline(always)]
    pub fn term<S: Simd>(
        &mut self,
        simd: S,
        links: Links,
        item: usize,
        weights: &[impl Cells],
    ) -> f32 {
        let by_item = self.by_item.as_slice();
        let neighbors = links.neighbors[item * links.chunks..][..links.chunks].as_flattened();
        for (d, &j) in self.by_neighbor.as_flattened_mut().iter_mut().zip(neighbors) {
            *d = *by_item.get(j as usize).unwrap_or(&f32::NAN);
        }
        let (w, c) = weights.split_at(links.chunks);
        let zero = f32x8::splat(simd, 0.0);
        let (mut sum, mut count) = (zero, zero);
        for ((d, w), c) in self.by_neighbor.iter().zip(w).zip(c) {
            let d = d.load(simd);
            sum += d.is_nan().select(zero, d.mul_add(w.load(simd), c.load(simd)));
            count += d.is_nan().select(zero, zero + 1.0);
        }
        self.norm = count.reduce_sum().max(1.0).sqrt().recip();
        sum.reduce_sum() * self.norm
    }

    /// Moves the weights that the last `term` used, and gives their penalty.
    #[inline(always)]
    pub fn step<S: Simd>(&self, simd: S, weights: &[impl Cells], error: f32, by: LinkRates) -> f64 {
        let LinkRates { rates, penalties } = by;
        let (keep_w, keep_c) = (1.0 - rates[0] * penalties[0], 1.0 - rates[1] * penalties[1]);
        let (pull_w, pull_c) = (rates[0] * error * self.norm, rates[1] * error * self.norm);
        let (w, c) = weights.split_at(self.by_neighbor.len());
        let zero = f32x8::splat(simd, 0.0);
        let mut penalty = zero;
        for ((d, w), c) in self.by_neighbor.iter().zip(w).zip(c) {
            let (d, old_w, old_c) = (d.load(simd), w.load(simd), c.load(simd));
            let absent = d.is_nan();
            w.store(absent.select(old_w, d.mul_add(pull_w, old_w * keep_w)));
            c.store(absent.select(old_c, old_c.mul_add(keep_c, pull_c)));
            let squares = old_w * old_w * penalties[0] + old_c * old_c * penalties[1];
            penalty += absent.select(zero, squares);
        }
        penalty.reduce_sum().into()
    }
}
