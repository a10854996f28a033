//! Folding in: a bias and factors for each row, regressed on the fixed factors of its columns.

use super::decompositions::MatRef;
use super::padded::{Matrix, Padded};
use super::ridge::Ridge;
use crate::data::sparse::Sparse;
use crate::data::weights::Weights;
use crate::simd::buffer::Buffer;
use crate::{Exec, Result};

/// A ridge regression around zero: `rating = bias + own factors . column's factors + noise`.
pub struct FoldIn<'a> {
    pub ratings: Sparse<'a>,
    pub rating_weights: Weights<'a>,
    /// A row for each column of the ratings.
    pub factors: Matrix<'a>,
    /// For each column, what the precision of its ratings' noise is multiplied by.
    pub precisions: Option<&'a [f32]>,
    /// For each row, `1 / sqrt(penalty)` of the bias and of the factors.
    pub prior_stds: &'a [[f32; 2]],
    /// A square root of the prior's covariance, if that is not diagonal.
    pub root: Option<MatRef<'a, f64>>,
}

impl FoldIn<'_> {
    /// Writes a bias and unpadded factors for each row.
    pub fn solve(&self, exec: Exec, biases: &mut [f32], factors: &mut [f32]) -> Result<()> {
        let Self { ratings, rating_weights, precisions, prior_stds, root, .. } = *self;
        let Matrix { rows: columns, width, .. } = self.factors;
        let mut design = Padded::zeros(columns, 1 + width)?;
        for (column, row) in design.rows_mut().enumerate() {
            row[0] = 1.0;
            row[1..].copy_from_slice(self.factors.row(column));
        }
        if let Some(root) = root {
            design = design.times(exec, root)?;
        }
        let (chunks, shifts) = (design.chunks(), &Buffer::zeros(columns)?);
        let size = width + usize::from(prior_stds.iter().any(|&[bias, _]| bias != 0.0));
        let mut weights = Padded::zeros(ratings.rows(), design.shape()[1])?;
        let design = &design[..];
        Ridge {
            ratings,
            rating_weights,
            design,
            shifts,
            precisions,
            chunks,
            size,
            prior_stds,
            sample: None,
        }
        .solve_rows(exec, &mut weights);
        if let Some(root) = root {
            weights = weights.times(exec, root.transpose())?;
        }
        for (index, row) in weights.rows().enumerate() {
            biases[index] = row[0];
            factors[index * width..][..width].copy_from_slice(&row[1..]);
        }
        Ok(())
    }
}
