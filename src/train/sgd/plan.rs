//! Buckets ratings into the blocks of the grid, in the order that epochs visit them.

use crate::Exec;
use crate::data::sparse::Sparse;
use crate::data::weights::{Weights, weight_at};
use crate::exec::pieces;

/// A row and a column, each counted from the start of its block, and the bits of the rating. An
/// entry of the length `WEIGHTED` ends in the bits of the rating's weight.
pub type Entry<const N: usize = 3> = [u32; N];
pub const WEIGHTED: usize = 4;

/// The kernel scores a rating this many places before it updates it.
pub(super) const AHEAD: usize = 3;
/// Set in the row of an entry that shares its row or column with one of the `AHEAD` before it.
pub const CONFLICT: u32 = 1 << 31;

/// A block is sorted by row, or by column if it has far more of those, and cut into this many
/// strands, which are interleaved. So each of that side's rows stays in the cache for its whole
/// run, yet neighbouring updates do not wait for each other.
const STRANDS: usize = 8;
/// Long blocks are interleaved a piece at a time, which fits the cache.
const PIECE: usize = 1 << 14;
/// A row of the matrix is asked for so many places before it is read.
const ROWS_AHEAD: usize = 4;

/// A stable counting sort of entries by their keys. `starts` gets where each key begins.
fn distribute<const N: usize>(
    keyed: &[(u32, Entry<N>)],
    starts: &mut [usize],
    entries: &mut [Entry<N>],
) {
    starts.fill(0);
    keyed.iter().for_each(|&(key, _)| starts[key as usize + 1] += 1);
    (1..starts.len()).for_each(|key| starts[key] += starts[key - 1]);
    let mut cursors = starts.to_vec();
    let mut advance = |key: u32| {
        let cursor = &mut cursors[key as usize];
        std::mem::replace(cursor, *cursor + 1)
    };
    // Four places are found before any is written, so that no load waits for those stores.
    let (fours, rest) = keyed.as_chunks::<4>();
    for four in fours {
        let places = four.map(|(key, _)| advance(key));
        places.into_iter().zip(four).for_each(|(at, &(_, entry))| entries[at] = entry);
    }
    rest.iter().for_each(|&(key, entry)| entries[advance(key)] = entry);
}

/// Entries that do not fill all strands stay at the end.
fn interleave<const N: usize>(entries: &mut [Entry<N>], scratch: &mut Vec<Entry<N>>) {
    entries.clone_into(scratch);
    let (groups, _) = entries.as_chunks_mut::<STRANDS>();
    let length = groups.len();
    for (n, group) in groups.iter_mut().enumerate() {
        *group = std::array::from_fn(|strand| scratch[strand * length + n]);
    }
}

/// Trades each entry that would conflict for one a little later that does not, or else flags it.
#[inline(never)]
fn separate_conflicts<const N: usize>(entries: &mut [Entry<N>]) {
    const REACH: usize = 16;
    let [mut a, mut b, mut c]: [(u32, u32); AHEAD] = [(u32::MAX, u32::MAX); AHEAD];
    for at in 0..entries.len() {
        let conflicts = |entry: &Entry<N>| {
            let (row, column) = (entry[0], entry[1]);
            [a, b, c].iter().fold(false, |any, near| any | (near.0 == row) | (near.1 == column))
        };
        if conflicts(&entries[at]) {
            match entries[at..].iter().take(REACH).position(|entry| !conflicts(entry)) {
                Some(offset) => entries.swap(at, at + offset),
                None => entries[at][0] |= CONFLICT,
            }
        }
        (a, b, c) = (b, c, (entries[at][0] & !CONFLICT, entries[at][1]));
    }
}

/// Where rows and columns go.
pub struct GridLayout<'a> {
    /// The rows of the matrix in table order.
    pub order: &'a [u32],
    /// Where each stripe begins in `order`, and where the last ends.
    pub stripes: &'a [usize],
    /// For each column, its block and its place in that block.
    pub places: &'a [[u32; 2]],
}

/// Fills `entries`, and for each stripe a row of `starts`: where its blocks begin, and the last
/// ends.
pub fn bucket<const N: usize>(
    exec: Exec,
    (matrix, weights): (Sparse, Weights),
    offset: f32,
    layout: &GridLayout,
    entries: &mut [Entry<N>],
    starts: &mut [usize],
) {
    assert_eq!(weights.is_some(), N == WEIGHTED);
    let stripes: Vec<_> = layout.stripes.windows(2).map(|s| &layout.order[s[0]..s[1]]).collect();
    let mut bounds = vec![0];
    for (n, rows) in stripes.iter().enumerate() {
        bounds.push(bounds[n] + rows.iter().map(|&r| matrix.span(r as usize).len()).sum::<usize>());
    }
    let mut widths = vec![0; starts.len() / stripes.len() - 1];
    layout.places.iter().for_each(|&[block, _]| widths[block as usize] += 1);
    let starts = starts.chunks_mut(widths.len() + 1);
    let jobs = stripes.into_iter().zip(pieces(entries, bounds.clone())).zip(starts).zip(bounds);
    let make = || (Vec::new(), Vec::new());
    exec.each_with(jobs, make, |(staged, scratch), (((rows, entries), starts), base)| {
        // The rows lie all over memory, so they are read once, into a copy that the cache holds.
        staged.clear();
        staged.reserve_exact(entries.len());
        for (n, &row) in rows.iter().enumerate().take_while(|_| !exec.stopped()) {
            matrix.prefetch(rows.get(n + ROWS_AHEAD).map_or(0, |&row| row as usize));
            let positions = matrix.span(row as usize);
            staged.extend(matrix.row(row as usize).zip(positions).map(|((column, value), at)| {
                let [block, place] = layout.places[column];
                let mut entry = [weight_at(weights, at).to_bits(); N];
                entry[..3].copy_from_slice(&[n as u32, place, (value - offset).to_bits()]);
                (block, entry)
            }));
        }
        distribute(staged, starts, entries);
        for (block, &columns) in pieces(entries, starts.iter().copied()).zip(&widths) {
            if columns > 2 * rows.len() {
                staged.clear();
                staged.extend(block.iter().map(|&entry| (entry[1], entry)));
                distribute(staged, &mut vec![0; columns + 1], block);
            }
            block.chunks_mut(PIECE).for_each(|piece| interleave(piece, scratch));
            separate_conflicts(block);
        }
        starts.iter_mut().for_each(|start| *start += base);
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn conflicts_are_moved_apart_or_flagged() {
        let mut entries = [[0, 0, 0], [1, 0, 0], [2, 2, 0], [3, 3, 0], [4, 4, 0], [4, 5, 0]];
        separate_conflicts(&mut entries);
        assert_eq!(entries.map(|entry| entry[0]), [0, 2, 3, 4, 1, 4 | CONFLICT]);
    }

    #[test]
    fn strands_are_interleaved_and_the_rest_follows() {
        let mut entries: Vec<Entry> = (0..18).map(|n| [n; 3]).collect();
        interleave(&mut entries, &mut Vec::new());
        let order: Vec<_> = entries.iter().map(|entry| entry[0]).collect();
        assert_eq!(order, [0, 2, 4, 6, 8, 10, 12, 14, 1, 3, 5, 7, 9, 11, 13, 15, 16, 17]);
    }
}
