//! Products of a sparse matrix with a dense one, and with another sparse one.

use fearless_simd::{dispatch, prelude::*};

use super::padded::{Matrix, fill_unpadded};
use crate::data::sparse::Sparse;
use crate::exec::batches;
use crate::simd::cells::Cells;
use crate::{Exec, LANES, Result};

/// What an entry of the sparse matrix counts as.
#[derive(Clone, Copy, PartialEq)]
pub enum Entries {
    Values,
    /// One over the root of its row's length, which gives SVD++'s implicit term.
    Normalized,
}

/// Writes the product without padding.
pub fn times_dense(
    exec: Exec,
    (left, entries): (Sparse, Entries),
    right: Matrix,
    out: &mut [f32],
) -> Result<()> {
    let (chunks, padded) = (right.chunks(), right.padded()?);
    let vectors = &padded[..];
    fill_unpadded(exec, out, right.width, |exec, rows, out| {
        dispatch!(exec.level, simd => for (row, out) in rows.zip(out.chunks_mut(chunks)) {
            let norm = (left.span(row).len() as f32).sqrt().recip();
            out.fill([0.0; LANES]);
            for (column, value) in left.row(row) {
                let weight = if entries == Entries::Values { value } else { norm };
                for (sum, y) in out.iter_mut().zip(&vectors[column * chunks..][..chunks]) {
                    *sum = y.load(simd).mul_add(weight, sum.load(simd)).into();
                }
            }
        });
    });
    Ok(())
}

/// The entries of the product, row after row. `right` has `width` columns. `lengths` gets the
/// number of entries in each row.
pub fn times_sparse(
    exec: Exec,
    left: Sparse,
    (right, width): (Sparse, usize),
    lengths: &mut [usize],
) -> (Vec<u32>, Vec<f32>) {
    // NaN marks a column that the row has not met.
    let make = || vec![f32::NAN; width];
    let parts = exec.each_with(batches(lengths, 1, 64), make, |sums, (first, lengths)| {
        let (mut columns, mut values) = (Vec::<u32>::new(), Vec::new());
        for (row, length) in (first..).zip(lengths) {
            let start = columns.len();
            for (inner, weight) in left.row(row) {
                for (column, value) in right.row(inner) {
                    if sums[column].is_nan() {
                        columns.push(column as u32);
                        sums[column] = 0.0;
                    }
                    sums[column] += weight * value;
                }
            }
            let take = |&column: &u32| std::mem::replace(&mut sums[column as usize], f32::NAN);
            values.extend(columns[start..].iter().map(take));
            *length = columns.len() - start;
        }
        (columns, values)
    });
    let (columns, values): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
    (columns.concat(), values.concat())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::generated::{assert_close, for_seeds};

    #[test]
    fn both_products_match_the_definition() {
        for_seeds(12, |exec, random| {
            let (rows, width) = (random.integer(1..300), random.pick(&[3, 8, 13]));
            let (left, right) = (random.sparse(rows, 9, 0..6), random.sparse(9, width, 0..3));
            let (left, right) = (left.view(), right.view());
            let (mut dense, mut expected) = (vec![0.0; 9 * width], vec![0.0; rows * width]);
            for inner in 0..9 {
                right.row(inner).for_each(|(column, value)| dense[inner * width + column] = value);
            }
            for (at, sum) in expected.iter_mut().enumerate() {
                let terms = left.row(at / width).map(|(n, x)| x * dense[n * width + at % width]);
                *sum = f64::from(terms.sum::<f32>());
            }
            let (matrix, mut out) =
                (Matrix { values: &dense, rows: 9, width }, vec![0.0; rows * width]);
            times_dense(exec, (left, Entries::Values), matrix, &mut out).unwrap();
            assert_close(&out, &expected, 1e-5);

            let mut lengths = vec![0; rows];
            let (columns, values) = times_sparse(exec, left, (right, width), &mut lengths);
            let owners = (0..rows).flat_map(|row| std::iter::repeat_n(row, lengths[row]));
            out.fill(0.0);
            for (row, (column, value)) in owners.zip(columns.into_iter().zip(values)) {
                out[row * width + column as usize] = value;
            }
            assert_close(&out, &expected, 1e-5);
        });
    }
}
