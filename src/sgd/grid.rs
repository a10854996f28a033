//! An epoch of one step per rating, over a square grid of blocks.
//!
//! In round `t`, stripe `s` meets column block `s ^ t ^ salt`. Blocks of a round share no row and no
//! column. Halving the grid recursively keeps that order for every row and column, so the result is
//! the same on any number of threads, while the working set shrinks to fit each level of cache.

use std::ops::Range;

use fearless_simd::{Simd, dispatch, f32x4, prelude::*};

use super::plan::Entry;
use super::step::{Stepper, row, unrolled};
use super::{Rates, Tables};
use crate::cells::{Cells, owned, prefetch, shared};
use crate::exec::pieces;
use crate::metrics::Errors;
use crate::{Chunk, Exec};

/// A plan, or an aligned square of one. The number of stripes is a power of two.
pub struct Grid<'a> {
    pub entries: &'a [Entry],
    /// For each stripe, where its blocks begin in `entries`, and where the last ends.
    pub starts: &'a [usize],
    /// Where each stripe begins in its table, and where the last ends; likewise for columns.
    pub row_bounds: &'a [usize],
    pub column_bounds: &'a [usize],
}

impl Grid<'_> {
    fn size(&self) -> usize {
        self.row_bounds.len() - 1
    }

    fn block(&self, stripe: usize, block: usize) -> &[Entry] {
        let at = stripe * (self.size() + 1) + block;
        &self.entries[self.starts[at]..self.starts[at + 1]]
    }
}

/// Some consecutive blocks of one side, with their rows.
struct Band<'a> {
    blocks: Range<usize>,
    table: &'a mut [Chunk],
}

impl Band<'_> {
    fn halves(&mut self, bounds: &[usize], stride: usize) -> [Band<'_>; 2] {
        let Range { start, end } = self.blocks;
        let middle = start.midpoint(end);
        let (low, high) = self.table.split_at_mut((bounds[middle] - bounds[start]) * stride);
        [Band { blocks: start..middle, table: low }, Band { blocks: middle..end, table: high }]
    }
}

struct Epoch<'a> {
    exec: Exec<'a>,
    grid: &'a Grid<'a>,
    stride: usize,
    rates: Rates,
    salt: usize,
}

impl Epoch<'_> {
    fn square(&self, rows: &mut Band, columns: &mut Band) -> Errors {
        let half = rows.blocks.len() / 2;
        if half == 0 {
            let entries = self.grid.block(rows.blocks.start, columns.blocks.start);
            return self.block(entries, owned(rows.table), owned(columns.table));
        }
        let [top, bottom] = &mut rows.halves(self.grid.row_bounds, self.stride);
        let [left, right] = &mut columns.halves(self.grid.column_bounds, self.stride);
        let (one, other) = if self.salt & half == 0 { (left, right) } else { (right, left) };
        let (a, b) = self.exec.join(|| self.square(top, one), || self.square(bottom, other));
        let (c, d) = self.exec.join(|| self.square(top, other), || self.square(bottom, one));
        (a + b) + (c + d)
    }

    fn block(&self, entries: &[Entry], rows: &[impl Cells], columns: &[impl Cells]) -> Errors {
        let stride = self.stride;
        // Short parts keep the `f32` sums accurate and the response to a stop quick.
        let parts = entries.chunks(4096).take_while(|_| !self.exec.stopped()).map(|part| {
            dispatch!(self.exec.level, simd => {
                let stepper = Stepper::new(simd, self.rates);
                unrolled!(stride => sweep(stepper, part, rows, columns, stride))
            })
        });
        parts.sum()
    }
}

/// Visits the entries in order. Four that share no row or column are scored at once, which gives
/// the same result as one after the other.
#[inline(always)]
fn sweep<S: Simd>(
    stepper: Stepper<S>,
    entries: &[Entry],
    rows: &[impl Cells],
    columns: &[impl Cells],
    stride: usize,
) -> Errors {
    let zero = f32x4::splat(stepper.simd, 0.0);
    let mut totals = [zero; 2];
    let (groups, rest) = entries.as_chunks::<4>();
    for (n, group) in groups.iter().enumerate() {
        if let Some(later) = groups.get(n + 2) {
            for &[r, c, _] in later {
                prefetch(rows, r as usize * stride, stride);
                prefetch(columns, c as usize * stride, stride);
            }
        }
        if independent(group) {
            steps(stepper, group, rows, columns, stride, &mut totals);
        } else {
            for entry in group {
                steps(stepper, &[*entry], rows, columns, stride, &mut totals);
            }
        }
    }
    for entry in rest {
        steps(stepper, &[*entry], rows, columns, stride, &mut totals);
    }
    Errors { squared: totals[0].reduce_sum().into(), absolute: totals[1].reduce_sum().into() }
}

#[inline(always)]
fn independent([a, b, c, d]: &[Entry; 4]) -> bool {
    let apart = |x: &Entry, y: &Entry| x[0] != y[0] && x[1] != y[1];
    apart(a, b) && apart(a, c) && apart(a, d) && apart(b, c) && apart(b, d) && apart(c, d)
}

#[inline(always)]
fn steps<S: Simd, const N: usize>(
    stepper: Stepper<S>,
    entries: &[Entry; N],
    rows: &[impl Cells],
    columns: &[impl Cells],
    stride: usize,
    [squared, absolute]: &mut [f32x4<S>; 2],
) {
    let (mut pairs, mut terms, mut ratings) =
        ([(&rows[..0], &columns[..0]); N], [stepper.splat(0.0); 4], [0.0; 4]);
    for (n, &[r, c, rating]) in entries.iter().enumerate() {
        pairs[n] = (row(rows, r as usize, stride), row(columns, c as usize, stride));
        terms[n] = stepper.terms(pairs[n].0, pairs[n].1);
        ratings[n] = f32::from_bits(rating);
    }
    let errors = f32x4::load_array(stepper.simd, ratings) - stepper.sums(terms);
    *squared = errors.mul_add(errors, *squared);
    *absolute += errors.abs();
    let errors = errors.min(stepper.rates.cap).max(-stepper.rates.cap);
    for (n, (p, q)) in pairs.into_iter().enumerate() {
        stepper.update(p, q, errors[n]);
    }
}

pub fn epoch(exec: Exec, grid: &Grid, tables: Tables, rates: Rates, salt: usize) -> Errors {
    assert!(grid.size().is_power_of_two());
    let epoch = Epoch { exec, grid, stride: tables.stride, rates, salt };
    let band = |table| Band { blocks: 0..grid.size(), table };
    epoch.square(&mut band(tables.rows), &mut band(tables.columns))
}

/// Each thread owns the stripes that it takes, and races with the others on the columns. Stripes
/// start at different blocks, so threads seldom meet.
pub fn hogwild_epoch(exec: Exec, grid: &Grid, tables: Tables, rates: Rates, salt: usize) -> Errors {
    let (size, stride) = (grid.size(), tables.stride);
    let epoch = Epoch { exec, grid, stride, rates, salt };
    let columns = shared(tables.columns);
    let stripes = pieces(tables.rows, grid.row_bounds.iter().map(|bound| bound * stride));
    let parts = exec.each(stripes.enumerate(), |(stripe, rows)| {
        let rows = owned(rows);
        let rounds = (0..size).map(|round| {
            let block = (stripe ^ round ^ salt) % size;
            let columns = &columns[(grid.column_bounds[block] - grid.column_bounds[0]) * stride..];
            epoch.block(grid.block(stripe, block), rows, columns)
        });
        rounds.sum()
    });
    parts.into_iter().sum()
}
