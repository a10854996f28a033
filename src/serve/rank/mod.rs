//! Exact top-N lists.

mod best;
pub mod tiles;

pub use best::Best;

use crate::data::sparse::Sparse;
use crate::{Exec, UNKNOWN};

/// What may be in whose list.
#[derive(Clone, Copy)]
pub struct Filter<'a> {
    /// For each item, whether any list may have it. `None` allows all.
    pub allowed: Option<&'a [bool]>,
    /// The items to leave out, and the row of those for each list.
    pub seen: Sparse<'a>,
    pub seen_rows: &'a [u32],
}

impl Filter<'_> {
    fn allows(&self, item: usize) -> bool {
        self.allowed.is_none_or(|allowed| allowed[item])
    }

    fn seen(&self, list: usize) -> &[u32] {
        self.seen.columns(self.seen_rows[list] as usize)
    }
}

/// Room for lists of `length`, best first. A shorter list ends in `UNKNOWN` items.
pub struct Lists<'a> {
    pub items: &'a mut [u32],
    pub scores: &'a mut [f64],
    pub length: usize,
}

impl Lists<'_> {
    /// Jobs of `count` lists, each with the number of its first.
    pub(crate) fn batches(&mut self, count: usize) -> impl Iterator<Item = (usize, Lists<'_>)> {
        let (length, size) = (self.length, (count * self.length).max(1));
        let parts = self.items.chunks_mut(size).zip(self.scores.chunks_mut(size)).enumerate();
        parts.map(move |(n, (items, scores))| (n * count, Lists { items, scores, length }))
    }

    fn count(&self) -> usize {
        self.items.len() / self.length
    }

    pub(crate) fn write(&mut self, list: usize, best: &mut Best) {
        let start = list * self.length;
        self.items[start..][..self.length].fill(UNKNOWN);
        for (at, (item, score)) in (start..).zip(best.drain_sorted()) {
            (self.items[at], self.scores[at]) = (item, score);
        }
    }
}

/// Lists from scores that are already worked out: a row for each list, a column for each of `items`.
pub fn from_scores(
    exec: Exec,
    scores: &[f64],
    items: &[u32],
    catalogue: usize,
    filter: Filter,
    mut out: Lists,
) {
    let length = out.length;
    let make = || (Best::new(length), vec![false; catalogue]);
    exec.each_with(out.batches(1), make, |(best, seen), (list, mut out)| {
        filter.seen(list).iter().for_each(|&item| seen[item as usize] = true);
        for (&item, &score) in items.iter().zip(&scores[list * items.len()..]) {
            if score >= best.floor() && !seen[item as usize] && filter.allows(item as usize) {
                best.offer(item, score);
            }
        }
        filter.seen(list).iter().for_each(|&item| seen[item as usize] = false);
        out.write(0, best);
    });
}
