//! The dense products of a half epoch, a tile of registers at a time.

use fearless_simd::{Simd, dispatch, f32x8, prelude::*};

use super::{LINE, Line, ZERO};
use crate::linalg::decompositions::{Mat, MatRef};
use crate::simd::cells::{Cells, prefetch};
use crate::{Exec, LANES};

/// Rows that are multiplied together: their sums fill twelve of sixteen registers.
const GROUP: usize = 6;
/// Rows that share one pass over a matrix.
const BLOCK: usize = 16 * GROUP;
/// Room for one line of each row of a block. An odd size spreads panels over the cache's sets.
const PANEL: usize = BLOCK + 1;

/// A line of scratch space, which never straddles two lines of the cache.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Aligned(Line);

/// For each of `N` rows, the sum over `d` of `left(row, d) * right[d]`.
#[inline(always)]
fn tile<S: Simd, const N: usize>(
    simd: S,
    left: impl Fn(usize, usize) -> f32,
    right: &[Aligned],
) -> [[f32x8<S>; 2]; N] {
    let mut sums = [[f32x8::splat(simd, 0.0); 2]; N];
    for (d, Aligned([low, high])) in right.iter().enumerate() {
        let (low, high) = (low.load(simd), high.load(simd));
        for (row, sum) in sums.iter_mut().enumerate() {
            let factor = left(row, d);
            *sum = [low.mul_add(factor, sum[0]), high.mul_add(factor, sum[1])];
        }
    }
    sums
}

/// Adds `X'X` for up to `BLOCK` rows to the lower triangle of `sum`, in whole lines.
#[inline(always)]
fn add_gram<S: Simd>(
    simd: S,
    rows: &[Line],
    lines: usize,
    panels: &mut [[Aligned; PANEL]],
    sum: &mut [Line],
) {
    let count = rows.len() / lines;
    for (n, row) in rows.chunks_exact(lines).enumerate() {
        panels.iter_mut().zip(row).for_each(|(panel, line)| panel[n].0 = *line);
    }
    // Each tile asks for its share of the next block.
    let (mut asked, share) = (rows.len(), rows.len().div_ceil(2 * lines * (lines + 1)));
    for down in 0..lines {
        for across in 0..=down {
            let (left, right) = (&panels[down][..count], &panels[across][..count]);
            for quarter in 0..4 {
                prefetch(rows, asked, share);
                asked += share;
                let factor = |row, d: usize| left[d].0.as_flattened()[4 * quarter + row];
                let sums = tile::<S, 4>(simd, factor, right);
                for (row, [low, high]) in (down * LINE + 4 * quarter..).zip(sums) {
                    let to = &mut sum[row * lines + across];
                    *to = [(to[0].load(simd) + low).into(), (to[1].load(simd) + high).into()];
                }
            }
        }
    }
}

/// `X'X`, for rows of `lines` lines, padding included.
pub fn gram(exec: Exec, rows: &[Line], lines: usize) -> Mat<f64> {
    let width = lines * LINE;
    let mut total = vec![0.0; width * width];
    // The parts are fixed by the data, and added in order, so threads only say how many are held.
    for round in rows.chunks(8 * exec.threads * 16 * BLOCK * lines) {
        let parts = exec.each(round.chunks(16 * BLOCK * lines), |part| {
            let mut sum = vec![ZERO; width * lines];
            let mut panels = vec![[Aligned(ZERO); PANEL]; lines];
            dispatch!(exec.level, simd => for block in part.chunks(BLOCK * lines) {
                add_gram(simd, block, lines, &mut panels, &mut sum);
            });
            sum
        });
        for part in parts {
            let part = part.as_flattened().as_flattened();
            total.iter_mut().zip(part).for_each(|(total, &x)| *total += f64::from(x));
        }
    }
    Mat::from_fn(width, width, |i, j| total[i.max(j) * width + i.min(j)])
}

/// A square matrix, packed to multiply rows by. A triangular one takes half of the work.
pub struct Transform {
    /// For each line of columns: the first row that is not all zero there, and the rows from it to
    /// the last such one.
    panels: Vec<(usize, Vec<Aligned>)>,
}

impl Transform {
    /// Pads `matrix` with zeros to whole lines.
    pub fn new(matrix: MatRef<f64>) -> Self {
        let size = matrix.nrows();
        let panel = |first: usize| {
            let mut rows = vec![Aligned(ZERO); size];
            for column in first..size.min(first + LINE) {
                for (row, &value) in rows.iter_mut().zip(matrix.col(column).iter()) {
                    row.0[column % LINE / LANES][column % LANES] = value as f32;
                }
            }
            let end = rows.iter().rposition(|row| row.0 != ZERO).map_or(0, |last| last + 1);
            let start = rows.iter().position(|row| row.0 != ZERO).unwrap_or(0);
            (start, rows[start..end].to_vec())
        };
        Self { panels: (0..size).step_by(LINE).map(panel).collect() }
    }

    /// `copy` has room for `BLOCK` rows. What a short last group reads past `rows` is not stored.
    #[inline(always)]
    fn apply_to_block<S: Simd>(&self, simd: S, rows: &mut [Line], copy: &mut [Line]) {
        let lines = self.panels.len();
        copy[..rows.len()].copy_from_slice(rows);
        // Each tile asks for its share of the next block.
        let mut asked = rows.len();
        for (across, (start, right)) in self.panels.iter().enumerate() {
            for first in (0..rows.len()).step_by(GROUP * lines) {
                prefetch(rows, asked, GROUP);
                asked += GROUP;
                let mut left = [&[][..]; GROUP];
                for (n, left) in left.iter_mut().enumerate() {
                    let row = copy[first + n * lines..].as_flattened().as_flattened();
                    *left = &row[*start..][..right.len()];
                }
                let sums = tile::<S, GROUP>(simd, |row, d| left[row][d], right);
                for (n, [low, high]) in sums.into_iter().enumerate() {
                    if let Some(to) = rows.get_mut(first + n * lines + across) {
                        *to = [low.into(), high.into()];
                    }
                }
            }
        }
    }

    /// Replaces each row by its product with the matrix.
    pub fn apply(&self, exec: Exec, rows: &mut [Line]) {
        let block = BLOCK * self.panels.len();
        exec.each_with(
            rows.chunks_mut(8 * block),
            || vec![ZERO; block],
            |copy, part| {
                dispatch!(exec.level, simd => for rows in part.chunks_mut(block) {
                    self.apply_to_block(simd, rows, copy);
                })
            },
        );
    }
}
