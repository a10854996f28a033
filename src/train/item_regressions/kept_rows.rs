//! Rows of `G` that cost more to work out again than to keep.

use super::gram::{Columns, Gram};
use super::starts_of;
use crate::Result;
use crate::exec::pieces;
use crate::simd::buffer::Buffer;

/// For some items, the part of their row before the diagonal. The pass that picks the neighbours
/// has every row in hand, and fills them in.
pub struct KeptRows {
    /// Where each item's row begins. One that is not kept is empty.
    starts: Vec<usize>,
    cells: Buffer<f32>,
    /// The additions that it takes to work out all rows that are not kept.
    pub other_work: usize,
}

impl KeptRows {
    /// Makes room for the rows that take more additions than they have cells, the most popular
    /// first, up to `limit` cells in all. The row of an item that may have no `neighbors` is never
    /// in hand.
    pub fn new(gram: &Gram, neighbors: &[u32], mut limit: usize) -> Result<Self> {
        let (mut lengths, mut other_work) = (vec![0; gram.size()], 0);
        for (rank, &item) in gram.items.iter().enumerate() {
            let work = gram.work(rank, Columns::Earlier);
            if rank <= work.min(limit) && neighbors[item as usize] > 0 {
                lengths[item as usize] = rank;
                limit -= rank;
            } else {
                other_work += work;
            }
        }
        let starts = starts_of(lengths.into_iter());
        Ok(Self { cells: Buffer::zeros(starts[gram.size()])?, starts, other_work })
    }

    pub fn cells(&self) -> usize {
        self.cells.len()
    }

    pub fn get(&self, item: u32) -> Option<&[f32]> {
        let row = &self.cells[self.starts[item as usize]..self.starts[item as usize + 1]];
        (!row.is_empty()).then_some(row)
    }

    /// Every item's row, to be filled in.
    pub fn rows_mut(&mut self) -> Vec<&mut [f32]> {
        pieces(&mut self.cells, self.starts.iter().copied()).collect()
    }
}
