//! Rows of `G = X' diag(w) X`, worked out from the histories when they are needed.
//!
//! For sequences, `X` has a row for each moment, up to the one at which the last event has faded
//! away. Two events then add an amount to `G` that depends on their distance alone.

use std::cmp::Reverse;

use super::starts_of;
use crate::data::sparse::{Sparse, count};
use crate::simd::buffer::Buffer;
use crate::simd::cells::prefetch;
use crate::{Exec, Result};

/// The columns of a row of `G`.
#[derive(Clone, Copy)]
pub enum Columns {
    All,
    /// Those before the diagonal, which are the more popular items.
    Earlier,
    /// Of sequences: the events within reach before the item's step.
    Predecessors,
}

/// One item in one history: where the history begins; the number of more popular items in it and
/// the number of all its items, in the two halves of a word; and the bits of its user's weight. In
/// a sequence, the history is the events within reach, and the first number counts the earlier ones.
type Occurrence = [u32; 3];

/// Items go by their rank in popularity here, and histories without an order are sorted by it. So
/// the part of a row before the diagonal reads only the start of each history, and its busiest cells
/// lie close together.
pub struct Gram {
    /// The item of each rank, and the rank of each item. Of equal counts, the lower item is first.
    pub items: Vec<u32>,
    pub ranks: Vec<u32>,
    pub diagonal: Vec<f64>,
    histories: Buffer<u32>,
    /// Where each rank's occurrences begin.
    starts: Vec<usize>,
    occurrences: Buffer<Occurrence>,
    /// For sequences: what an event counts in `X` by its place from the latest, and what two events
    /// add to `G` by their distance.
    fade: Vec<f32>,
    overlaps: Vec<f32>,
    /// For each occurrence in a sequence, where its predecessors begin and end.
    predecessors: Vec<[u32; 2]>,
}

impl Gram {
    /// Unless it `ranks_items`, each item's number is its rank.
    pub fn new(
        exec: Exec,
        by_user: Sparse,
        user_weights: &[f32],
        size: usize,
        longest: u16,
        fade: &[f32],
        ranks_items: bool,
    ) -> Result<Self> {
        let mut counts = vec![0; size];
        count(by_user.columns, &mut counts);
        let mut items: Vec<u32> = (0..size as u32).collect();
        if ranks_items {
            items.sort_by_key(|&item| Reverse(counts[item as usize]));
        }
        let mut ranks = vec![0; size];
        (0..).zip(&items).for_each(|(rank, &item)| ranks[item as usize] = rank);
        let starts = starts_of(items.iter().map(|&item| counts[item as usize]));

        let overlap = |distance| fade.iter().zip(&fade[distance..]).map(|(a, b)| a * b).sum();
        let (histories, occurrences) = (Buffer::zeros(starts[size])?, Buffer::zeros(starts[size])?);
        let (overlaps, diagonal) = ((0..=fade.len()).map(overlap).collect(), vec![0.0; size]);
        let (fade, predecessors) = (fade.to_vec(), Vec::new());
        let mut gram = Self {
            items,
            ranks,
            diagonal,
            histories,
            starts,
            occurrences,
            fade,
            overlaps,
            predecessors,
        };
        if gram.has_order() {
            gram.take_sequences(exec, by_user, user_weights);
        } else {
            gram.take_sets(exec, by_user, user_weights, longest)?;
        }
        Ok(gram)
    }

    fn take_sequences(&mut self, exec: Exec, by_user: Sparse, user_weights: &[f32]) {
        let (reach, mut cursors) = (self.fade.len(), self.starts.clone());
        let (histories, occurrences) = (&mut *self.histories, &mut *self.occurrences);
        self.predecessors.resize(histories.len(), [0; 2]);
        for user in (0..by_user.rows()).take_while(|_| !exec.stopped()) {
            let (span, weight) = (by_user.span(user), user_weights[user]);
            for at in span.clone() {
                let rank = self.ranks[by_user.columns[at] as usize];
                let first = at.saturating_sub(reach).max(span.start);
                let (earlier, length) = (at - first, span.end.min(at + reach) - first);
                let before = histories[first..at].iter().rev().zip(&self.overlaps[1..]);
                let repeats: f32 =
                    before.map(|(&other, &x)| if other == rank { x } else { 0.0 }).sum();
                histories[at] = rank;
                let rank = rank as usize;
                occurrences[cursors[rank]] =
                    [first as u32, (earlier << 16 | length) as u32, weight.to_bits()];
                self.diagonal[rank] += f64::from(weight * (self.overlaps[0] + 2.0 * repeats));
                let step = at.saturating_sub(by_user.values[at] as usize).max(span.start);
                let before = step.saturating_sub(reach).max(span.start);
                self.predecessors[cursors[rank]] = [before as u32, step as u32];
                cursors[rank] += 1;
            }
        }
    }

    fn take_sets(
        &mut self,
        exec: Exec,
        by_user: Sparse,
        user_weights: &[f32],
        longest: u16,
    ) -> Result<()> {
        let Self { ranks, diagonal, histories, starts, occurrences, .. } = self;
        let mut buffer = Buffer::zeros(histories.len())?;
        let users = &mut *buffer;
        let mut cursors: Vec<usize> = ranks.iter().map(|&rank| starts[rank as usize]).collect();
        for user in (0..by_user.rows()).take_while(|_| !exec.stopped()) {
            for &item in by_user.columns(user) {
                users[cursors[item as usize]] = user as u32;
                cursors[item as usize] += 1;
            }
        }

        // Going through the items by rank fills every history in order.
        let (sorted, found) = (&mut **histories, &mut **occurrences);
        let mut met = vec![0u32; by_user.rows()];
        for rank in (0..ranks.len()).take_while(|_| !exec.stopped()) {
            for at in starts[rank]..starts[rank + 1] {
                let user = users[at] as usize;
                let span = by_user.span(user);
                let (offset, earlier, length) = deal(met[user], span.len() as u32, longest);
                let (start, weight) = (span.start as u32 + offset, user_weights[user]);
                found[at] = [start, earlier << 16 | length, weight.to_bits()];
                sorted[(start + earlier) as usize] = rank as u32;
                diagonal[rank] += f64::from(weight);
                met[user] += 1;
            }
        }
        Ok(())
    }

    pub fn has_order(&self) -> bool {
        !self.fade.is_empty()
    }

    /// The columns that an item's neighbours are picked from.
    pub fn right_side(&self) -> Columns {
        if self.has_order() { Columns::Predecessors } else { Columns::All }
    }

    pub fn size(&self) -> usize {
        self.items.len()
    }

    /// The number of additions that a row takes.
    pub fn work(&self, rank: usize, columns: Columns) -> usize {
        let occurrences = &self.occurrences[self.starts[rank]..self.starts[rank + 1]];
        occurrences.iter().map(|occurrence| self.column_count(occurrence, columns)).sum()
    }

    /// The most items that a right-hand side can have.
    pub fn most_sources(&self, rank: usize) -> usize {
        let events = self.starts[rank + 1] - self.starts[rank];
        if self.has_order() { events * self.fade.len() } else { self.work(rank, Columns::All) }
    }

    /// Adds some columns of a row to `row`, and returns the number of additions.
    pub fn add_row(&self, rank: usize, columns: Columns, row: &mut [f32]) -> usize {
        if matches!(columns, Columns::Predecessors) {
            return self.add_predecessors(rank, row);
        }
        let mut work = 0;
        if self.has_order() {
            let end = if matches!(columns, Columns::All) { self.size() } else { rank };
            self.each_history(rank, columns, |others, own, weight| {
                work += others.len();
                for (at, &other) in others.iter().enumerate() {
                    let counts = f32::from(u8::from((other as usize) < end));
                    row[other as usize] += counts * weight * self.overlaps[at.abs_diff(own)];
                }
            });
            return work;
        }
        self.each_history(rank, columns, |others, _, weight| {
            work += others.len();
            let (fours, rest) = others.as_chunks::<4>();
            for four in fours {
                four.iter().for_each(|&other| row[other as usize] += weight);
            }
            rest.iter().for_each(|&other| row[other as usize] += weight);
        });
        work
    }

    /// Adds the item's column of `X' diag(w) Y` to `row`, where `Y` has the step that follows each
    /// moment of a sequence. Returns the number of additions.
    pub fn add_predecessors(&self, rank: usize, row: &mut [f32]) -> usize {
        let mut work = 0;
        self.each_history(rank, Columns::Predecessors, |others, _, weight| {
            work += others.len();
            for (&other, fade) in others.iter().rev().zip(&self.fade) {
                row[other as usize] += weight * fade;
            }
        });
        work
    }

    /// Calls `visit` with some columns of each history that has the item, the item's place among
    /// all of them, and its user's weight. A sequence gives all its columns.
    #[inline(always)]
    pub fn each_history(
        &self,
        rank: usize,
        columns: Columns,
        mut visit: impl FnMut(&[u32], usize, f32),
    ) {
        const AHEAD: usize = 6;
        let (histories, occurrences) = (&*self.histories, &*self.occurrences);
        for at in self.starts[rank]..self.starts[rank + 1] {
            if let Some(&[later, ..]) = occurrences.get(at + AHEAD) {
                prefetch(histories, later as usize, 64);
            }
            let [start, counts, weight] = occurrences[at];
            let others = if matches!(columns, Columns::Predecessors) {
                let [first, end] = self.predecessors[at];
                &histories[first as usize..end as usize]
            } else {
                &histories[start as usize..][..self.column_count(&occurrences[at], columns)]
            };
            visit(others, (counts >> 16) as usize, f32::from_bits(weight));
        }
    }

    #[inline(always)]
    fn column_count(&self, &[_, counts, _]: &Occurrence, columns: Columns) -> usize {
        match columns {
            Columns::Earlier if !self.has_order() => (counts >> 16) as usize,
            _ => (counts & 0xffff) as usize,
        }
    }
}

/// Deals a history of `length` items out like cards, into as few parts of at most `longest` as will
/// do. For the item at `place`, gives where its part begins, its place there, and the part's
/// length.
#[inline]
fn deal(place: u32, length: u32, longest: u16) -> (u32, u32, u32) {
    if length <= u32::from(longest) {
        return (0, place, length);
    }
    let parts = length.div_ceil(u32::from(longest));
    let (part, shortest, longer_parts) = (place % parts, length / parts, length % parts);
    let own_length = shortest + u32::from(part < longer_parts);
    (part * shortest + part.min(longer_parts), place / parts, own_length)
}
