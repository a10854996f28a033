//! Rows of `G = X' diag(w) X`, worked out from the histories when they are needed.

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
}

/// One item in one history: where the history begins; the number of more popular items in it and
/// the number of all its items, in the two halves of a word; and the bits of its user's weight.
type Occurrence = [u32; 3];

/// Items go by their rank in popularity here, and histories are sorted by it. So the part of a
/// row before the diagonal reads only the start of each history, and its busiest cells lie close
/// together.
pub struct Gram {
    /// The item of each rank, and the rank of each item. Of equal counts, the lower item is first.
    pub items: Vec<u32>,
    pub ranks: Vec<u32>,
    pub diagonal: Vec<f64>,
    histories: Buffer<u32>,
    /// Where each rank's occurrences begin.
    starts: Vec<usize>,
    occurrences: Buffer<Occurrence>,
}

impl Gram {
    pub fn new(
        exec: Exec,
        by_user: Sparse,
        user_weights: &[f32],
        size: usize,
        longest: u16,
    ) -> Result<Self> {
        let mut counts = vec![0; size];
        count(by_user.columns, &mut counts);
        let mut items: Vec<u32> = (0..size as u32).collect();
        items.sort_by_key(|&item| Reverse(counts[item as usize]));
        let mut ranks = vec![0; size];
        (0..).zip(&items).for_each(|(rank, &item)| ranks[item as usize] = rank);
        let starts = starts_of(items.iter().map(|&item| counts[item as usize]));

        let mut buffer = Buffer::zeros(starts[size])?;
        let users = &mut *buffer;
        let mut cursors: Vec<usize> = ranks.iter().map(|&rank| starts[rank as usize]).collect();
        for user in (0..by_user.rows()).take_while(|_| !exec.stopped()) {
            for &item in by_user.columns(user) {
                users[cursors[item as usize]] = user as u32;
                cursors[item as usize] += 1;
            }
        }

        // Going through the items by rank fills every history in order.
        let mut histories = Buffer::zeros(users.len())?;
        let mut occurrences = Buffer::zeros(users.len())?;
        let (sorted, found) = (&mut *histories, &mut *occurrences);
        let (mut diagonal, mut met) = (vec![0.0; size], vec![0u32; by_user.rows()]);
        for rank in (0..size).take_while(|_| !exec.stopped()) {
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
        Ok(Self { items, ranks, diagonal, histories, starts, occurrences })
    }

    pub fn size(&self) -> usize {
        self.items.len()
    }

    /// The number of additions that a row takes.
    pub fn work(&self, rank: usize, columns: Columns) -> usize {
        let occurrences = &self.occurrences[self.starts[rank]..self.starts[rank + 1]];
        occurrences.iter().map(|occurrence| column_count(occurrence, columns)).sum()
    }

    /// Adds some columns of a row to `row`, and returns the number of additions.
    pub fn add_row(&self, rank: usize, columns: Columns, row: &mut [f32]) -> usize {
        let mut work = 0;
        self.each_history(rank, columns, |others, weight| {
            work += others.len();
            let (fours, rest) = others.as_chunks::<4>();
            for four in fours {
                four.iter().for_each(|&other| row[other as usize] += weight);
            }
            rest.iter().for_each(|&other| row[other as usize] += weight);
        });
        work
    }

    /// Calls `visit` with some columns of each history that has the item, and its user's weight.
    #[inline(always)]
    pub fn each_history(&self, rank: usize, columns: Columns, mut visit: impl FnMut(&[u32], f32)) {
        const AHEAD: usize = 6;
        let (histories, occurrences) = (&*self.histories, &*self.occurrences);
        for at in self.starts[rank]..self.starts[rank + 1] {
            if let Some(&[later, ..]) = occurrences.get(at + AHEAD) {
                prefetch(histories, later as usize, 64);
            }
            let [start, _, weight] = occurrences[at];
            let others = &histories[start as usize..][..column_count(&occurrences[at], columns)];
            visit(others, f32::from_bits(weight));
        }
    }
}

#[inline(always)]
fn column_count(&[_, counts, _]: &Occurrence, columns: Columns) -> usize {
    match columns {
        Columns::Earlier => (counts >> 16) as usize,
        Columns::All => (counts & 0xffff) as usize,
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
