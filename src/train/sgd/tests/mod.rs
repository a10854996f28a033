//! Every kind of epoch, on generated ratings.

mod racing;
mod textbook;

use super::grid::GridPlan;
use super::plan::{self, Entry, GridLayout};
use super::{Headers, Tables, stride};
use crate::data::sparse::Sparse;
use crate::generated::Generator;
use crate::{Chunk, Exec, LANES};

/// The tables of the users and of the items.
#[derive(Clone)]
struct Model {
    tables: [Vec<Chunk>; 2],
    factors: usize,
}

impl Model {
    /// Small random factors, no biases, and penalties and paces that differ from row to row.
    fn new(random: &mut Generator, counts: [usize; 2], factors: usize, penalty: f32) -> Self {
        let tables = counts.map(|rows| {
            let mut table = vec![[0.0; LANES]; rows * stride(factors)];
            let headers = Headers {
                penalties: &random.floats(rows, 0.0..penalty),
                bias_penalties: &random.floats(rows, 0.0..penalty),
                charges: &random.floats(rows, 1.0..9.0),
                paces: &random.floats(rows, 0.5..1.0),
            };
            headers.write(&mut table, stride(factors));
            for row in table.chunks_mut(stride(factors)) {
                row[1..].as_flattened_mut()[..factors]
                    .copy_from_slice(&random.floats(factors, -0.2..0.2));
            }
            table
        });
        Self { tables, factors }
    }

    fn tables(&mut self) -> Tables<'_> {
        let [rows, columns] = &mut self.tables;
        Tables { rows, columns, stride: stride(self.factors) }
    }
}

/// Ratings bucketed into a grid, with every user and item in the row of its own number.
struct Bucketed {
    entries: Vec<Entry>,
    starts: Vec<usize>,
    bounds: [Vec<usize>; 2],
}

impl Bucketed {
    fn new(exec: Exec, ratings: Sparse, items: usize, offset: f32, size: usize) -> Self {
        let cut = |count: usize| (0..=size).map(|n| n * count / size).collect::<Vec<_>>();
        let bounds = [cut(ratings.rows()), cut(items)];
        let blocks = bounds[1].windows(2).zip(0..);
        let places =
            blocks.flat_map(|(ends, block)| (0..ends[1] - ends[0]).map(move |n| [block, n as u32]));
        let (order, places): (Vec<_>, Vec<_>) =
            ((0..ratings.rows() as u32).collect(), places.collect());
        let layout = GridLayout { order: &order, stripes: &bounds[0], places: &places };
        let (mut entries, mut starts) =
            (vec![[0; 3]; ratings.values.len()], vec![0; size * (size + 1)]);
        plan::bucket(exec, (ratings, None), offset, &layout, &mut entries, &mut starts);
        Self { entries, starts, bounds }
    }

    fn plan(&self) -> GridPlan<'_> {
        let [row_bounds, column_bounds] = &self.bounds;
        GridPlan { entries: &self.entries, starts: &self.starts, row_bounds, column_bounds }
    }
}
