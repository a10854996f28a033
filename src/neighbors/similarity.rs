//! Similarities of one row to all others, worked out when they are needed.

use fearless_simd::{Simd, dispatch, f32x4, prelude::*};

use crate::Exec;
use crate::data::sparse::Sparse;
use crate::exec::batches;
use crate::serve::rank::{Best, Filter, Lists};

/// The cosine over common columns, shrunk by `(c - 1) / (c - 1 + shrinkage)` for `c` of them.
pub struct Similarity<'a> {
    /// The rows to compare.
    pub rows: Sparse<'a>,
    /// What to compare them with. In both, the columns of a row ascend.
    pub others: Sparse<'a>,
    /// `others`, transposed: for each column, the others that have it.
    pub columns: Sparse<'a>,
    /// Takes each pair's means over their common columns off first, which gives Pearson's.
    pub centred: bool,
    pub shrinkage: f64,
}

pub(super) struct Workspace {
    /// For each other, the sums of `xy`, `xx`, `yy` and 1. All are zero between rows.
    sums: Vec<[f32; 4]>,
    /// Likewise those of `x` and `y`. It is empty unless the similarity is centred.
    totals: Vec<[f32; 4]>,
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
            self.values.resize(of.others.rows(), f32::NAN);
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
    coefficients: [[f32; 4]; 3],
    entries: impl Iterator<Item = (usize, f32)>,
    sums: &mut [[f32; 4]],
) {
    let [squared, linear, constant] = coefficients.map(|each| f32x4::load_array(simd, each));
    for (other, y) in entries {
        let sum = f32x4::load_array_ref(simd, &sums[other]);
        sums[other] = (sum + ((squared * y + linear) * y + constant)).into();
    }
}

impl Similarity<'_> {
    pub(super) fn workspace(&self) -> Workspace {
        let size = self.others.rows();
        Workspace {
            sums: vec![[0.0; 4]; size],
            totals: vec![[0.0; 4]; if self.centred { size } else { 0 }],
            similarities: vec![0.0; size],
            positive: Vec::new(),
            longest: LongColumn::default(),
        }
    }

    /// The entries that [`Self::compare`] goes through for a row, at most.
    pub(super) fn visits(&self, row: usize) -> usize {
        self.rows.columns(row).iter().map(|&column| self.columns.span(column as usize).len()).sum()
    }

    /// The similarity, or zero if it is not positive, from the sums of a `Workspace`.
    #[inline]
    pub(super) fn finish(&self, sums: [f32; 4], totals: [f32; 2]) -> f32 {
        let ([mut xy, mut xx, mut yy, count], [x, y]) =
            (sums.map(f64::from), totals.map(f64::from));
        if count <= 1.0 {
            return 0.0;
        }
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
        let Workspace { sums, totals, similarities, positive, longest } = work;
        let (sums, totals) = (sums.as_mut_slice(), totals.as_mut_slice());
        positive.drain(..).for_each(|other| similarities[other as usize] = 0.0);
        let length = |column: &u32| self.columns.span(*column as usize).len();
        let mut visits = self.visits(row);
        let long = self.rows.columns(row).iter().find(|column| 4 * length(column) > 3 * visits);
        if let Some(column) = long {
            longest.narrow(self, row, *column as usize);
            visits -= length(column);
        }
        // No fused operation, so that a pair gets the same bits from either side.
        let own = self.rows.columns(row);
        dispatch!(exec.level, simd => for (n, (column, x)) in self.rows.row(row).enumerate() {
            self.columns.prefetch(own.get(n + 2).map_or(0, |&later| later as usize));
            let for_sums = [[0.0, 0.0, 1.0, 0.0], [x, 0.0, 0.0, 0.0], [0.0, x * x, 0.0, 1.0]];
            let for_totals = [[0.0; 4], [0.0, 1.0, 0.0, 0.0], [x, 0.0, 0.0, 0.0]];
            let both = [(for_sums, &mut *sums), (for_totals, &mut *totals)];
            for (coefficients, sums) in both.into_iter().take(1 + usize::from(self.centred)) {
                if long == Some(&(column as u32)) {
                    add_terms(simd, coefficients, longest.met.iter().copied(), sums);
                } else {
                    add_terms(simd, coefficients, self.columns.row(column), sums);
                }
            }
        });
        let mut collect = |other: u32| {
            let [x, y, ..] = totals.get_mut(other as usize).map(std::mem::take).unwrap_or_default();
            let similarity = self.finish(std::mem::take(&mut sums[other as usize]), [x, y]);
            if similarity > 0.0 {
                similarities[other as usize] = similarity;
                positive.push(other);
            }
        };
        if visits > self.others.rows() {
            (0..self.others.rows() as u32).for_each(collect);
        } else {
            for &column in self.rows.columns(row).iter().filter(|&column| Some(column) != long) {
                self.columns.columns(column as usize).iter().for_each(|&other| collect(other));
            }
        }
    }

    /// A dense row of `out` for each of `rows`, with zero where there is no positive similarity.
    pub fn table(&self, exec: Exec, rows: &[u32], out: &mut [f32]) {
        let jobs = batches(out, self.others.rows(), 1);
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
