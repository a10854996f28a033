//! Similarities of one row to all others, worked out when they are needed.

use fearless_simd::{Simd, dispatch, f32x8, prelude::*};

use crate::data::sparse::Sparse;
use crate::exec::batches;
use crate::serve::rank::{Best, Filter, Lists};
use crate::simd::cells::Cells;
use crate::{Chunk, Exec, LANES};

/// The cosine over common columns, shrunk by `(c - 1) / (c - 1 + shrinkage)` for `c` of them.
pub struct Similarity<'a> {
    /// The rows to compare.
    pub rows: Sparse<'a>,
    /// What to compare them with, transposed: for each column, the others that have it.
    pub columns: Sparse<'a>,
    pub others: usize,
    /// Takes each pair's means over their common columns off first, which gives Pearson's.
    pub centred: bool,
    pub shrinkage: f64,
}

pub(super) struct Workspace {
    /// For each other: the sums of `xy`, `xx`, `yy`, 1, `x` and `y`. All zero between rows.
    sums: Vec<Chunk>,
    /// Zero, but for the others in `positive`.
    pub similarities: Vec<f32>,
    pub positive: Vec<u32>,
    longest: LongColumn,
}

/// A column that is far longer than all others of a row together, such as a user who has rated
/// everything. A similarity takes two common columns, so of this one only those entries count
/// whose others the row meets elsewhere too. Finding them is quicker than going through it.
#[derive(Default)]
struct LongColumn {
    column: Option<usize>,
    /// For each other, its value in the column, or NaN.
    values: Vec<f32>,
    /// The entries that count for the row at hand.
    met: Vec<(usize, f32)>,
}

impl LongColumn {
    fn narrow(&mut self, of: &Similarity, row: usize, column: usize) {
        if self.column != Some(column) {
            self.values.resize(of.others, f32::NAN);
            if let Some(before) = self.column.replace(column) {
                of.columns.row(before).for_each(|(other, _)| self.values[other] = f32::NAN);
            }
            of.columns.row(column).for_each(|(other, y)| self.values[other] = y);
        }
        self.met.clear();
        let elsewhere = of.rows.row(row).filter(|entry| entry.0 != column);
        for (other, _) in elsewhere.flat_map(|(column, _)| of.columns.row(column)) {
            // Taking a value out for the time being keeps it from being met twice.
            let y = std::mem::replace(&mut self.values[other], f32::NAN);
            self.met.extend((!y.is_nan()).then_some((other, y)));
        }
        self.met.iter().for_each(|&(other, y)| self.values[other] = y);
    }
}

/// Adds a polynomial of each entry's value to the sums of its other.
#[inline(always)]
fn add_terms<S: Simd>(
    simd: S,
    [squared, linear, constant]: [f32x8<S>; 3],
    entries: impl Iterator<Item = (usize, f32)>,
    sums: &mut [Chunk],
) {
    for (other, y) in entries {
        sums[other] = (sums[other].load(simd) + ((squared * y + linear) * y + constant)).into();
    }
}

impl Similarity<'_> {
    pub(super) fn workspace(&self) -> Workspace {
        let (sums, similarities) = (vec![[0.0; LANES]; self.others], vec![0.0; self.others]);
        Workspace { sums, similarities, positive: Vec::new(), longest: LongColumn::default() }
    }

    #[inline]
    fn finish(&self, sums: Chunk) -> f32 {
        let [mut xy, mut xx, mut yy, count, x, y, ..] = sums.map(f64::from);
        let rounding = 1e-12 * xx * yy;
        if self.centred {
            // What is left of a constant row is rounding, not variance.
            let around_mean = |squares: f64, sum: f64| {
                Some(squares - sum * sum / count).filter(|&s| s > 1e-5 * squares).unwrap_or(0.0)
            };
            (xy, xx, yy) = (xy - x * y / count, around_mean(xx, x), around_mean(yy, y));
        }
        // Where the true sum is zero, rounding must not make a neighbour.
        if xy * xy.abs() <= rounding || xx * yy == 0.0 {
            return 0.0;
        }
        (xy * (count - 1.0) / ((xx * yy).sqrt() * (count - 1.0 + self.shrinkage))) as f32
    }

    /// Leaves the positive similarities of a row in `work`.
    pub(super) fn compare(&self, exec: Exec, row: usize, work: &mut Workspace) {
        let Workspace { sums, similarities, positive, longest } = work;
        let sums = sums.as_mut_slice();
        positive.drain(..).for_each(|other| similarities[other as usize] = 0.0);
        let length = |column: &u32| self.columns.span(*column as usize).len();
        let mut visits: usize = self.rows.columns(row).iter().map(length).sum();
        let long = self.rows.columns(row).iter().find(|column| 4 * length(column) > 3 * visits);
        if let Some(column) = long {
            longest.narrow(self, row, *column as usize);
            visits -= length(column);
        }
        // No fused operation, so that a pair gets the same bits from either side.
        dispatch!(exec.level, simd => for (column, x) in self.rows.row(row) {
            let squared = f32x8::load_array(simd, [0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0]);
            let linear = f32x8::load_array(simd, [x, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0]);
            let constant = f32x8::load_array(simd, [0.0, x * x, 0.0, 1.0, x, 0.0, 0.0, 0.0]);
            let coefficients = [squared, linear, constant];
            if long == Some(&(column as u32)) {
                add_terms(simd, coefficients, longest.met.iter().copied(), sums);
            } else {
                add_terms(simd, coefficients, self.columns.row(column), sums);
            }
        });
        let mut collect = |other: u32| {
            let sums = std::mem::take(&mut sums[other as usize]);
            let similarity = if sums[3] > 1.0 { self.finish(sums) } else { 0.0 };
            if similarity > 0.0 {
                similarities[other as usize] = similarity;
                positive.push(other);
            }
        };
        if visits > self.others {
            (0..self.others as u32).for_each(collect);
        } else {
            for &column in self.rows.columns(row).iter().filter(|&column| Some(column) != long) {
                self.columns.columns(column as usize).iter().for_each(|&other| collect(other));
            }
        }
    }

    /// A dense row of `out` for each of `rows`, with zero where there is no positive similarity.
    pub fn table(&self, exec: Exec, rows: &[u32], out: &mut [f32]) {
        let jobs = batches(out, self.others, 1);
        exec.each_with(
            jobs,
            || self.workspace(),
            |work, (n, out)| {
                self.compare(exec, rows[n] as usize, work);
                out.copy_from_slice(&work.similarities);
            },
        );
    }

    /// For each of `rows`, a list of those most like it, never itself.
    pub fn nearest(&self, exec: Exec, rows: &[u32], filter: &Filter, mut out: Lists) {
        exec.each_with(
            out.batches(1),
            || self.workspace(),
            |work, (n, mut out)| {
                self.compare(exec, rows[n] as usize, work);
                let mut best = Best::new(out.length);
                for other in filter.left_out(n).chain([rows[n]]) {
                    work.similarities.get_mut(other as usize).into_iter().for_each(|x| *x = 0.0);
                }
                for &other in work.positive.iter().filter(|&&other| filter.allows(other)) {
                    let similarity = f64::from(work.similarities[other as usize]);
                    if similarity > 0.0 && similarity >= best.floor() {
                        best.offer(other, similarity);
                    }
                }
                out.write(0, &mut best);
            },
        );
    }
}
