//! An epoch of one step per rating, over a square grid of blocks.
//!
//! In round `t`, stripe `s` meets column block `s ^ t ^ salt`. Blocks of a round share no row and
//! no column. Halving the grid recursively keeps that order for every row and column, so the result
//! is the same on any number of threads, while the working set shrinks to fit each level of cache.

use std::ops::Range;

use fearless_simd::{Simd, dispatch};

use super::plan::{AHEAD, CONFLICT, Entry, WEIGHTED};
use super::step::{Stepper, biases, unrolled};
use super::{Rates, Tables, row_length};
use crate::exec::pieces;
use crate::metrics::Errors;
use crate::simd::cells::{Cells, Rows, owned, shared};
use crate::{Chunk, Exec};

/// Where the cache lacks them, a rating's rows are asked for so many places ahead.
const FETCH_AHEAD: usize = 24;

/// Ratings bucketed into blocks: a whole grid, or an aligned square of one. A *stripe* is a row of
/// blocks, and their number is a power of two.
pub struct GridPlan<'a, const N: usize = 3> {
    pub entries: &'a [Entry<N>],
    /// For each stripe, where its blocks begin in `entries`, and where the last ends.
    pub starts: &'a [usize],
    /// Where each stripe begins in its table, and where the last ends; likewise for columns.
    pub row_bounds: &'a [usize],
    pub column_bounds: &'a [usize],
}

impl<const N: usize> GridPlan<'_, N> {
    fn size(&self) -> usize {
        self.row_bounds.len() - 1
    }

    fn block(&self, stripe: usize, block: usize) -> &[Entry<N>] {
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

struct GridEpoch<'a, const N: usize> {
    exec: Exec<'a>,
    grid: &'a GridPlan<'a, N>,
    stride: usize,
    rates: Rates,
    salt: usize,
    /// Whether the tables are likely to outgrow the last cache.
    large: bool,
}

impl<'a, const N: usize> GridEpoch<'a, N> {
    fn new(
        exec: Exec<'a>,
        grid: &'a GridPlan<N>,
        tables: &Tables,
        rates: Rates,
        salt: usize,
    ) -> Self {
        let large = size_of_val(tables.rows) + size_of_val(tables.columns) > 12 << 20;
        Self { exec, grid, stride: tables.stride, rates, salt, large }
    }

    /// Runs the two diagonal quarters of a square side by side, and then the other two.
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

    fn block(&self, entries: &[Entry<N>], rows: &[impl Cells], columns: &[impl Cells]) -> Errors {
        let stride = self.stride;
        // Where a block uses each row but once or twice, the cache has few of them.
        let cold = self.large || entries.len() * stride < 2 * (rows.len() + columns.len());
        let sweep = match (self.rates.is_plain(), cold) {
            (true, false) if N != WEIGHTED => Self::sweep::<true, false>,
            (true, true) if N != WEIGHTED => Self::sweep::<true, true>,
            _ => Self::sweep::<false, true>,
        };
        // Short parts keep the `f32` sums accurate and the response to a stop quick.
        let parts = entries.chunks(4096).take_while(|_| !self.exec.stopped());
        parts.map(|part| sweep(self, part, (rows, columns))).sum()
    }

    fn sweep<const PLAIN: bool, const COLD: bool>(
        &self,
        entries: &[Entry<N>],
        tables: (&[impl Cells], &[impl Cells]),
    ) -> Errors {
        let stride = self.stride;
        dispatch!(self.exec.level, simd => {
            let stepper = Stepper::<_, PLAIN> { simd, rates: self.rates };
            unrolled!(simd, stride => sweep::<_, PLAIN, COLD, N>(stepper, entries, tables, stride))
        })
    }
}

/// Visits the entries in order. One update is a long chain of dependent operations, so four are
/// under way at once: while one rating moves its rows, a later one is multiplied out, and those
/// between have their lanes summed. A rating that the plan has flagged is scored again when its
/// turn comes, so the result is that of one update after the other.
#[inline(always)]
fn sweep<S: Simd, const PLAIN: bool, const COLD: bool, const N: usize>(
    stepper: Stepper<S, PLAIN>,
    entries: &[Entry<N>],
    tables: (&[impl Cells], &[impl Cells]),
    stride: usize,
) -> Errors {
    let (rows, columns) = (Rows::new(tables.0, stride), Rows::new(tables.1, stride));
    let length = row_length(stride);
    let pair = |entry: &Entry<N>| {
        let (r, c) = (entry[0], entry[1]);
        (&rows.get((r & !CONFLICT) as usize)[..length], &columns.get(c as usize)[..length])
    };
    let rating = |entry: &Entry<N>| f32::from_bits(entry[2]);
    let weight = |entry: &Entry<N>| if N == WEIGHTED { f32::from_bits(entry[N - 1]) } else { 1.0 };
    let (mut squared, mut absolute) = (0.0, 0.0);
    let mut tally = |error: f32, weight: f32| {
        squared = stepper.fused(weight * error, error, squared);
        absolute += weight * error.abs();
    };
    if let [first, second, third, _, ..] = entries {
        let (mut now, mut next, mut after) = (pair(first), pair(second), pair(third));
        let mut error = stepper.error(rating(first), now.0, now.1);
        let mut next_error = stepper.error(rating(second), next.0, next.1);
        let mut terms = stepper.terms(after.0, after.1);
        for (n, [entry, _, third, last]) in entries.array_windows::<{ AHEAD + 1 }>().enumerate() {
            // A burst of requests would stall the update, so they are spread over it.
            let wanted = entries.get(n + FETCH_AHEAD).unwrap_or(last);
            let (row, column) = (wanted[0], wanted[1]);
            let ask = |chunk: usize| {
                if COLD && chunk.is_multiple_of(2) {
                    Cells::prefetch_to_write(
                        tables.0,
                        (row & !CONFLICT) as usize * stride + chunk,
                        1,
                    );
                    Cells::prefetch_to_write(tables.1, column as usize * stride + chunk, 1);
                }
            };
            if entry[0] & CONFLICT != 0 {
                error = stepper.error(rating(entry), now.0, now.1);
            }
            tally(error, weight(entry));
            let step = stepper.weighted(error, weight(entry), (&now.0[0], &now.1[0]), now);
            let later = pair(last);
            error = next_error;
            next_error = stepper.error_of(rating(third), biases(after.0, after.1), terms);
            terms = stepper.update(now, step, later, ask);
            (now, next, after) = (next, after, later);
        }
    }
    for entry in &entries[entries.len().saturating_sub(AHEAD)..] {
        let now = pair(entry);
        let error = stepper.error(rating(entry), now.0, now.1);
        tally(error, weight(entry));
        let step = stepper.weighted(error, weight(entry), (&now.0[0], &now.1[0]), now);
        stepper.update(now, step, now, |_| ());
    }
    Errors { squared: squared.into(), absolute: absolute.into() }
}

/// `salt` varies the order of the blocks from one epoch to the next.
pub fn epoch<const N: usize>(
    exec: Exec,
    grid: &GridPlan<N>,
    tables: Tables,
    rates: Rates,
    salt: usize,
) -> Errors {
    assert!(grid.size().is_power_of_two());
    let tables = tables.begin_epoch(exec, rates);
    let epoch = GridEpoch::new(exec, grid, &tables, rates, salt);
    let band = |table| Band { blocks: 0..grid.size(), table };
    epoch.square(&mut band(tables.rows), &mut band(tables.columns))
}

/// Each thread owns the stripes that it takes, and races with the others on the columns. Stripes
/// start at different blocks, so threads seldom meet.
pub fn hogwild_epoch<const N: usize>(
    exec: Exec,
    grid: &GridPlan<N>,
    tables: Tables,
    rates: Rates,
    salt: usize,
) -> Errors {
    let tables = tables.begin_epoch(exec, rates);
    let (size, stride) = (grid.size(), tables.stride);
    let epoch = GridEpoch::new(exec, grid, &tables, rates, salt);
    let columns = shared(tables.columns);
    let stripes = pieces(tables.rows, grid.row_bounds.iter().map(|bound| bound * stride));
    let parts = exec.each(stripes.enumerate(), |(stripe, rows)| {
        let rows = owned(rows);
        let rounds = (0..size).map(|round| {
            let block = (stripe ^ round ^ salt) % size;
            let bound = |block: usize| (grid.column_bounds[block] - grid.column_bounds[0]) * stride;
            epoch.block(grid.block(stripe, block), rows, &columns[bound(block)..bound(block + 1)])
        });
        rounds.sum()
    });
    parts.into_iter().sum()
}
