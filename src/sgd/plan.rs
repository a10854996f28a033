//! Buckets ratings into the blocks of the grid, in the order that epochs visit them.

use crate::Exec;
use crate::exec::pieces;
use crate::sparse::Sparse;

/// A row and a column, each counted from the start of its block, and the bits of the rating.
pub type Entry = [u32; 3];

/// A block is sorted by row, cut into this many strands, and the strands are interleaved. So a row
/// stays in the cache for its whole run, yet neighbouring updates do not wait for each other.
const STRANDS: usize = 8;

/// Hands out a block's positions, one strand after the other.
struct Cursor {
    next: usize,
    start: usize,
    /// Ratings that do not fill all strands follow from here on.
    woven_end: usize,
}

impl Cursor {
    #[inline]
    fn advance(&mut self) -> usize {
        let here = self.next;
        self.next += if here + 1 >= self.woven_end { 1 } else { STRANDS };
        if here + 1 < self.woven_end && self.next >= self.woven_end {
            self.next = self.start + (self.next - self.woven_end) + 1;
        }
        here
    }
}

/// Where rows and columns go.
pub struct Layout<'a> {
    /// The rows of the matrix in table order.
    pub order: &'a [u32],
    /// Where each stripe begins in `order`, and where the last ends.
    pub stripes: &'a [usize],
    /// For each column, its block and its place in that block.
    pub places: &'a [[u32; 2]],
}

/// Fills `entries`, and for each stripe a row of `starts`: where its blocks begin, and the last ends.
pub fn bucket(
    exec: Exec,
    matrix: Sparse,
    offset: f32,
    layout: &Layout,
    entries: &mut [Entry],
    starts: &mut [usize],
) {
    let stripes: Vec<_> = layout.stripes.windows(2).map(|s| &layout.order[s[0]..s[1]]).collect();
    let mut bounds = vec![0];
    for (n, rows) in stripes.iter().enumerate() {
        bounds.push(bounds[n] + rows.iter().map(|&r| matrix.span(r as usize).len()).sum::<usize>());
    }
    let starts = starts.chunks_mut(starts.len() / stripes.len());
    let jobs = stripes.into_iter().zip(pieces(entries, bounds.clone())).zip(starts).zip(bounds);
    exec.each(jobs, |(((rows, entries), starts), base)| {
        starts.fill(0);
        for &row in rows {
            for &column in matrix.columns(row as usize) {
                starts[layout.places[column as usize][0] as usize + 1] += 1;
            }
        }
        let mut cursors = Vec::new();
        for block in 1..starts.len() {
            let (start, size) = (starts[block - 1], starts[block]);
            cursors.push(Cursor { next: start, start, woven_end: start + size - size % STRANDS });
            starts[block] += start;
        }
        for (&row, local) in rows.iter().zip(0..).take_while(|_| !exec.stopped()) {
            for (column, value) in matrix.row(row as usize) {
                let [block, place] = layout.places[column];
                let at = cursors[block as usize].advance();
                entries[at] = [local, place, (value - offset).to_bits()];
            }
        }
        starts.iter_mut().for_each(|start| *start += base);
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cursor_hands_out_every_position_once() {
        for size in 0..40 {
            let mut cursor = Cursor { next: 5, start: 5, woven_end: 5 + size - size % STRANDS };
            let mut positions: Vec<_> = (0..size).map(|_| cursor.advance()).collect();
            if size >= 2 * STRANDS {
                assert_eq!(positions[..2], [5, 5 + STRANDS]);
            }
            positions.sort();
            assert_eq!(positions, (5..5 + size).collect::<Vec<_>>());
        }
    }
}
