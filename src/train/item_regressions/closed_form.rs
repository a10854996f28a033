//! Every item on all others, from one inverse: with `P = inv(G + diag(penalty))`, the weights are
//! `B[j, i] = -P[j, i] / P[i, i]`.

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatMut, Par};

use super::Coefficients;
use super::gram::{Columns, Gram};
use super::progress::Progress;
use crate::exec::batches;
use crate::simd::buffer::Buffer;
use crate::{Exec, Result};

/// Pivots that are swept at once, and rows to a job.
const BLOCK: usize = 96;

/// `diagonal` includes the penalties.
pub fn solve(
    exec: Exec,
    progress: &Progress,
    gram: &Gram,
    diagonal: &[f64],
) -> Result<Coefficients> {
    let (size, others) = (gram.size(), gram.size().saturating_sub(1));
    // The lower triangle, scaled to a diagonal of ones.
    let scales: Vec<f64> = diagonal.iter().map(|own| own.sqrt().recip()).collect();
    let mut matrix = Buffer::zeros(size * size)?;
    let make = || vec![0.0; size];
    exec.each_with(batches(&mut matrix, size, 1), make, |row, (rank, out)| {
        gram.add_row(rank, Columns::Earlier, row);
        for ((out, shared), scale) in out.iter_mut().zip(&mut row[..rank]).zip(&scales) {
            *out = f64::from(std::mem::take(shared)) * scale * scales[rank];
        }
        out[rank] = 1.0;
        progress.advance(1);
    });
    for first in (0..size).step_by(BLOCK).take_while(|_| !exec.stopped()) {
        sweep(exec, &mut matrix, size, first);
        progress.advance(BLOCK.min(size - first));
    }

    let (mut sources, mut weights) = (Buffer::zeros(size * others)?, Buffer::zeros(size * others)?);
    let jobs = batches(&mut sources, others, 1).zip(weights.chunks_mut(others.max(1)));
    exec.each(jobs, |((item, sources), weights)| {
        let i = gram.ranks[item] as usize;
        let own = matrix[i * size + i] * scales[i];
        for (at, j) in (0..size).filter(|&j| j != i).enumerate() {
            sources[at] = j as u32;
            weights[at] = (-matrix[i.max(j) * size + i.min(j)] * scales[j] / own) as f32;
        }
    });
    Ok(Coefficients { starts: (0..=size).map(|item| item * others).collect(), sources, weights })
}

/// Applies the symmetric sweep operator to a block of pivots. Once all are swept, the lower
/// triangle is that of minus the inverse. Unlike one call of a library, this can be stopped part of
/// the way, and gives the same bits on any number of threads.
fn sweep(exec: Exec, matrix: &mut [f64], size: usize, first: usize) {
    let width = BLOCK.min(size - first);
    let cell = |i: usize, j: usize| matrix[i.max(j) * size + i.min(j)];
    let inverse = invert(Mat::from_fn(width, width, |i, j| cell(first + i, first + j)));
    // With the identity taken off the pivots' own block, one product updates every cell, those in
    // the pivots' rows and columns too. Only their diagonal is left with 2 too much.
    let panel = Mat::from_fn(size, width, |i, j| cell(i, first + j) - f64::from(i == first + j));
    exec.each(batches(matrix, size, BLOCK), |(top, rows)| {
        let height = rows.len() / size;
        let mut factors = Mat::zeros(height, width);
        matmul(&mut factors, Accum::Replace, panel.subrows(top, height), &inverse, 1.0, Par::Seq);
        let out = MatMut::from_row_major_slice_mut(rows, height, size).subcols_mut(0, top + height);
        let columns = panel.subrows(0, top + height).transpose();
        matmul(out, Accum::Add, &factors, columns, -1.0, Par::Seq);
    });
    (first..first + width).for_each(|pivot| matrix[pivot * size + pivot] -= 2.0);
}

/// The inverse of a small positive definite matrix, by Gauss-Jordan elimination.
fn invert(mut matrix: Mat<f64>) -> Mat<f64> {
    let size = matrix.nrows();
    for k in 0..size {
        let pivot = std::mem::replace(&mut matrix[(k, k)], 1.0);
        let column: Vec<f64> = matrix.col_as_slice(k).iter().map(|cell| cell / pivot).collect();
        matrix.col_as_slice_mut(k).copy_from_slice(&column);
        for j in (0..size).filter(|&j| j != k) {
            let factor = std::mem::take(&mut matrix[(k, j)]);
            matrix.col_as_slice_mut(j).iter_mut().zip(&column).for_each(|(a, b)| *a -= factor * b);
        }
    }
    matrix
}
