//! Training by gradient descent.
//!
//! Parameters live in *tables*. A row is a header chunk, then the factors, padded with zeros, so
//! one update reads one run of memory on each side. Ratings come with the model's offset taken off.

pub mod grid;
pub mod item_terms;
pub mod plan;
mod step;
pub mod summed_gradient;
#[cfg(test)]
mod tests;
pub mod user_major;

use fearless_simd::{dispatch, f32x8, prelude::*};

use crate::exec::batches;
use crate::{Chunk, Exec, LANES};

// The lanes of a header.
pub const BIAS: usize = 0;
const PENALTY: usize = 1;
const BIAS_PENALTY: usize = 2;
/// How many times an epoch charges the row's penalties.
const CHARGES: usize = 3;
/// Multiplies the rates when the row moves by a summed gradient.
const PACE: usize = 4;
/// What a step leaves of the factors and of the bias, `1 - rate * penalty`. Each epoch sets them.
const KEEP: usize = 5;
const BIAS_KEEP: usize = 6;

/// Where a row's factors begin, in floats.
pub const FIRST_FACTOR: usize = LANES;

/// The chunks in a row, with its header.
pub fn stride(factors: usize) -> usize {
    1 + factors.div_ceil(LANES)
}

/// What a table's headers hold beside the biases: a number for each row.
pub struct Headers<'a> {
    pub penalties: &'a [f32],
    pub bias_penalties: &'a [f32],
    pub charges: &'a [f32],
    pub paces: &'a [f32],
}

impl Headers<'_> {
    pub fn write(&self, table: &mut [Chunk], stride: usize) {
        for (row, header) in table.iter_mut().step_by(stride).enumerate() {
            (header[PENALTY], header[BIAS_PENALTY]) =
                (self.penalties[row], self.bias_penalties[row]);
            (header[CHARGES], header[PACE]) = (self.charges[row], self.paces[row]);
        }
    }
}

/// An epoch's learning rates.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rates {
    pub factor: f32,
    pub bias: f32,
    /// No step acts on a larger error than this.
    pub error_cap: f32,
}

/// The tables of the two sides. The kernels treat them alike.
pub struct Tables<'a> {
    pub rows: &'a mut [Chunk],
    pub columns: &'a mut [Chunk],
    /// Chunks in a row, with its header.
    pub stride: usize,
}

impl Tables<'_> {
    /// Works out, for every row, what a step at these rates leaves of it.
    fn begin_epoch(self, exec: Exec, rates: Rates) -> Self {
        for table in [&mut *self.rows, &mut *self.columns] {
            exec.each(batches(table, self.stride, 8192), |(_, part)| {
                for header in part.iter_mut().step_by(self.stride) {
                    header[KEEP] = 1.0 - rates.factor * header[PENALTY];
                    header[BIAS_KEEP] = 1.0 - rates.bias * header[BIAS_PENALTY];
                }
            });
        }
        self
    }
}

/// Ends an epoch: gives the table's share of the loss, and sets factors that have all but vanished
/// to zero, because denormal numbers make many CPUs crawl.
pub fn settle(exec: Exec, table: &mut [Chunk], stride: usize) -> f64 {
    const VANISHED: f32 = 1e-17;
    let parts = exec.each(batches(table, stride, 2048), |(_, part)| {
        dispatch!(exec.level, simd => {
            let zero = f32x8::splat(simd, 0.0);
            let mut total = 0.0;
            for row in part.chunks_exact_mut(stride) {
                let mut squares = zero;
                for chunk in &mut row[1..] {
                    let value = f32x8::load_array(simd, *chunk);
                    let value = value.abs().simd_lt(VANISHED).select(zero, value);
                    squares = value.mul_add(value, squares);
                    *chunk = value.into();
                }
                let head = |lane: usize| f64::from(row[0][lane]);
                let factors = head(PENALTY) * f64::from(squares.reduce_sum());
                total += head(CHARGES) * (factors + head(BIAS_PENALTY) * head(BIAS) * head(BIAS));
            }
            total
        })
    });
    parts.into_iter().sum()
}
