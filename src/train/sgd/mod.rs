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
use crate::simd::cells::Cells;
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

/// The chunks from one row to the next.
#[inline(always)]
pub fn stride(factors: usize) -> usize {
    let length = 1 + factors.div_ceil(LANES);
    if is_wide(length) { 2 + 2 * factors.div_ceil(2 * LANES) } else { length }
}

/// Whether a row's factors fill whole cache lines, which vectors of two chunks then never straddle.
/// Such a row ends in a spare chunk, which shares a line with the next row's header.
#[inline(always)]
pub fn is_wide(stride: usize) -> bool {
    stride > 8
}

/// The chunks of a row's header and factors.
#[inline(always)]
fn row_length(stride: usize) -> usize {
    stride - usize::from(is_wide(stride))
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

/// An epoch's learning rates, and the kind of step that they are for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rates {
    pub factor: f32,
    pub bias: f32,
    /// No step acts on a larger error than this.
    pub error_cap: f32,
    /// For the logistic loss: the offset, which then belongs inside the sigmoid.
    pub logistic: Option<f32>,
    /// Whether a factor that a step takes below zero is set to zero. Only the grid heeds it.
    pub non_negative: bool,
}

impl Rates {
    fn is_plain(&self) -> bool {
        self.logistic.is_none() && !self.non_negative
    }
}

/// The tables of the two sides. The kernels treat them alike.
pub struct Tables<'a> {
    pub rows: &'a mut [Chunk],
    pub columns: &'a mut [Chunk],
    /// Chunks from one row to the next.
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
                let (mut squares, mut vanished) = (zero, zero);
                for chunk in &row[1..] {
                    let size = chunk.load(simd).abs();
                    squares = size.mul_add(size, squares);
                    vanished += size.simd_lt(VANISHED).select(size, zero);
                }
                // Most rows are only read, which spares a large table its way back to memory.
                if vanished.simd_gt(0.0).any_true() {
                    for chunk in &mut row[1..] {
                        let value = chunk.load(simd);
                        *chunk = value.abs().simd_lt(VANISHED).select(zero, value).into();
                    }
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

/// Writes the bias and the unpadded factors of some rows of a table.
pub fn read_rows(
    exec: Exec,
    table: &[Chunk],
    rows: &[u32],
    biases: &mut [f32],
    factors: &mut [f32],
) {
    let width = factors.len() / rows.len().max(1);
    let row = |n: usize| &table[rows[n] as usize * stride(width)..][..stride(width)];
    biases.iter_mut().enumerate().for_each(|(n, bias)| *bias = row(n)[0][BIAS]);
    exec.each(batches(factors, width, 2048), |(first, part)| {
        for (n, out) in (first..).zip(part.chunks_exact_mut(width)) {
            out.copy_from_slice(&row(n)[1..].as_flattened()[..width]);
        }
    });
}
