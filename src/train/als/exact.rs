//! The equations of single rows, solved exactly, for folding in and for explanations.

use super::{jobs, root};
use crate::data::sparse::Sparse;
use crate::linalg::decompositions::{Mat, MatRef, invert_lower};
use crate::linalg::padded::{Matrix, Padded};
use crate::linalg::ridge::Ridge;
use crate::{Exec, Result};

/// A matrix `W` such that `W' (gram + penalty I) W` is the identity.
pub fn whitening(gram: MatRef<f64>, penalty: f64) -> Result<Mat<f64>> {
    let mut shared = gram.to_owned();
    (0..shared.nrows()).for_each(|d| shared[(d, d)] += penalty);
    Ok(invert_lower(root(shared)?.as_ref()).transpose().to_owned())
}

/// For each row, `(Q'Q + penalty I + sum(w q q')) x = right`, with a sum over the row's entries.
///
/// Once whitened, that is a ridge regression on those entries alone. So a short row takes one
/// equation for each entry, and not one for each factor.
pub struct Equations<'a> {
    pub weights: Sparse<'a>,
    /// `Q`, with a row for each column of the weights.
    pub fixed: Matrix<'a>,
    /// The result of [`whitening`] for `Q'Q`.
    pub whitening: MatRef<'a, f64>,
    /// A right-hand side for each row. None is `sum((1 + w) q)`, which gives the row's own factors.
    pub right: Option<Matrix<'a>>,
}

impl Equations<'_> {
    /// Solves the rows from `first` on, whose entries are `weights`.
    fn part(&self, exec: Exec, first: usize, weights: Sparse, out: &mut [f32]) -> Result<()> {
        let (size, rows, offset) = (self.fixed.width, weights.rows(), weights.starts[0]);
        let starts: Vec<usize> = weights.starts.iter().map(|start| start - offset).collect();
        let entries = offset..weights.starts[rows];
        // A row for each entry, then a right-hand side for each row, to be whitened together.
        let mut gathered = Padded::zeros(entries.len() + rows, size)?;
        let of_entries =
            weights.columns[entries.clone()].iter().map(|&c| self.fixed.row(c as usize));
        let given = self.right.iter().flat_map(|right| (first..first + rows).map(|n| right.row(n)));
        gathered.rows_mut().zip(of_entries.chain(given)).for_each(|(to, q)| to.copy_from_slice(q));
        let mut whitened = gathered.times(exec, self.whitening)?;
        let chunks = whitened.chunks();
        let (design, given) = whitened.split_at_mut(entries.len() * chunks);
        // The regression is centred on the part of the right-hand side that has no weights.
        let mut solutions = Padded::zeros(rows, size)?;
        solutions.copy_from_slice(given);
        let mut targets = vec![0.0; entries.len()];
        for (row, centre) in solutions.rows_mut().enumerate() {
            for entry in starts[row]..starts[row + 1] {
                let q = design[entry * chunks..][..chunks].as_flattened_mut();
                let scale = weights.values[offset + entry].sqrt();
                if self.right.is_none() {
                    centre.iter_mut().zip(&*q).for_each(|(sum, q)| *sum += q);
                    targets[entry] = scale;
                }
                q.iter_mut().for_each(|q| *q *= scale);
            }
        }
        let columns: Vec<u32> = (0..entries.len() as u32).collect();
        let ratings = Sparse { starts: &starts, columns: &columns, values: &targets };
        let (shifts, prior_stds) = (&vec![0.0; entries.len()], &vec![[1.0; 2]; rows]);
        let (precisions, sample) = (None, None);
        Ridge {
            ratings,
            rating_weights: None,
            design,
            shifts,
            precisions,
            chunks,
            size,
            prior_stds,
            sample,
        }
        .solve_rows(exec, &mut solutions);
        solutions.times(exec, self.whitening.transpose())?.copy_to(out);
        Ok(())
    }

    /// Writes a solution for each row, without padding.
    pub fn solve(&self, exec: Exec, out: &mut [f32]) -> Result<()> {
        let parts = exec.each(jobs(self.weights, 1024, out, self.fixed.width), |(rows, out)| {
            self.part(Exec { threads: 1, ..exec }, rows.start, self.weights.slice(rows), out)
        });
        parts.into_iter().collect()
    }
}
