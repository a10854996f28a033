//! Lists that trade score for variety, by maximal marginal relevance (Carbonell and Goldstein 1998).

use fearless_simd::dispatch;

use super::Lists;
use crate::serve::predict::Side;
use crate::simd::dot;
use crate::{Exec, UNKNOWN};

/// Each list is picked from a longer one, its *pool*. An item's relevance runs from 1 for the
/// pool's first to 0 for its last, in proportion to its score. Each place goes to the item with the
/// highest `(1 - diversity) * relevance - diversity * its highest cosine with an earlier one`.
pub struct Diversity<'a> {
    pub pool_items: &'a [u32],
    pub pool_scores: &'a [f64],
    pub pool_length: usize,
    /// Cosines are those of the items' factors less `centre`.
    pub items: Side<'a>,
    pub centre: &'a [f32],
    pub diversity: f32,
}

impl Diversity<'_> {
    pub fn pick(&self, exec: Exec, mut out: Lists) {
        let (width, length) = (self.items.width, out.length);
        exec.each_with(out.batches(1), Default::default, |scratch, (list, out)| {
            let (directions, merits): &mut (Vec<f32>, Vec<[f32; 2]>) = scratch;
            let pool = &self.pool_items[list * self.pool_length..][..self.pool_length];
            let pool = &pool[..pool.partition_point(|&item| item != UNKNOWN)];
            let scores = &self.pool_scores[list * self.pool_length..][..pool.len()];
            let (high, low) = (scores.first().unwrap_or(&0.0), scores.last().unwrap_or(&0.0));
            let relevance = |score| if high > low { (score - low) / (high - low) } else { 1.0 };
            // Each item's weighted relevance, and its highest cosine so far.
            merits.clear();
            merits.extend(scores.iter().map(|s| [(1.0 - self.diversity) * relevance(s) as f32, -1.0]));
            out.items.fill(UNKNOWN);
            out.scores.fill(f64::NAN);
            dispatch!(exec.level, simd => {
                directions.resize(pool.len() * width, 0.0);
                for (direction, &item) in directions.chunks_exact_mut(width).zip(pool) {
                    let pairs = self.items.row(item as usize).iter().zip(self.centre);
                    direction.iter_mut().zip(pairs).for_each(|(to, (x, centre))| *to = x - centre);
                    let inverse = dot(simd, direction, direction).sqrt().max(f32::MIN_POSITIVE).recip();
                    direction.iter_mut().for_each(|x| *x *= inverse);
                }
                let mut best = 0;
                for place in 0..length.min(pool.len()) {
                    (out.items[place], out.scores[place]) = (pool[best], scores[best]);
                    merits[best][0] = f32::NEG_INFINITY;
                    let (picked, mut highest) = (&directions[best * width..][..width], f32::NEG_INFINITY);
                    let rows = merits.iter_mut().zip(directions.chunks_exact(width));
                    for (n, ([relevance, cosine], direction)) in rows.enumerate() {
                        *cosine = cosine.max(dot(simd, direction, picked));
                        if *relevance - self.diversity * *cosine > highest {
                            (best, highest) = (n, *relevance - self.diversity * *cosine);
                        }
                    }
                }
            });
        });
    }
}
