//! Similarities of a few rows to one other at a time, with a lane of a vector for each row.
//!
//! That suits queries which each need only some of the others. The sums are those of
//! [`Similarity::compare`], in the same order, so both give the same bits.

use fearless_simd::{Simd, f32x8, prelude::*};

use super::similarity::Similarity;
use crate::simd::cells::Cells;
use crate::{Chunk, LANES};

pub(super) struct RowGroup {
    /// For each column, its place in `cells`. Those that no row has share the first, so that the
    /// cells stay in the cache.
    places: Vec<u32>,
    /// The value that each row has in a column, or zero; and whether it has one, as 1 or 0.
    cells: Vec<[Chunk; 2]>,
    rows: Vec<usize>,
}

impl RowGroup {
    pub fn new(of: &Similarity) -> Self {
        Self { places: vec![0; of.columns.rows()], cells: Vec::new(), rows: Vec::new() }
    }

    /// Replaces the group by at most `LANES` rows.
    pub fn load(&mut self, of: &Similarity, rows: impl Iterator<Item = usize>) {
        for (column, _) in self.rows.drain(..).flat_map(|row| of.rows.row(row)) {
            self.places[column] = 0;
        }
        self.rows.extend(rows);
        self.cells.clear();
        self.cells.push(Default::default());
        for (lane, &row) in self.rows.iter().enumerate() {
            for (column, x) in of.rows.row(row) {
                if self.places[column] == 0 {
                    self.places[column] = self.cells.len() as u32;
                    self.cells.push(Default::default());
                }
                let [values, ones] = &mut self.cells[self.places[column] as usize];
                (values[lane], ones[lane]) = (x, 1.0);
            }
        }
    }

    /// The similarity of each row to one other, or zero where it is not positive.
    #[inline(always)]
    pub fn compare<S: Simd>(&self, simd: S, of: &Similarity, other: usize) -> Chunk {
        let [mut xy, mut xx, mut yy, mut count, mut sum_x, mut sum_y] =
            [f32x8::splat(simd, 0.0); 6];
        let (places, cells, centred) = (&self.places[..], &self.cells[..], of.centred);
        for (column, y) in of.others.row(other) {
            let [x, one] = &cells[places[column] as usize];
            let (x, one) = (x.load(simd), one.load(simd));
            // A product with 1 or 0 is exact, so fusing it changes no bit.
            (xy, xx, yy, count) = (xy + x * y, xx + x * x, one.mul_add(y * y, yy), count + one);
            if centred {
                (sum_x, sum_y) = (sum_x + x, one.mul_add(y, sum_y));
            }
        }
        let mut similarities = [0.0; LANES];
        for (k, similarity) in similarities.iter_mut().enumerate().take(self.rows.len()) {
            *similarity = of.finish([xy[k], xx[k], yy[k], count[k]], [sum_x[k], sum_y[k]]);
        }
        similarities
    }
}
