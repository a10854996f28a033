//! The normal prior that the rows of one side share, and its draw from a Normal-Wishart.

use std::cmp::Ordering;

use super::random::Random;
use crate::Result;
use crate::linalg::decompositions::{Mat, MatRef, cholesky, invert_lower, product};

pub struct Prior {
    pub mean: Vec<f64>,
    pub precision: Mat<f64>,
    /// The lower triangular `L` with `L L' = precision`, and its inverse.
    pub(super) root: Mat<f64>,
    pub(super) inverse_root: Mat<f64>,
}

impl Prior {
    pub fn new(mean: Vec<f64>, precision: Mat<f64>) -> Result<Self> {
        let root = cholesky(precision.as_ref())?;
        Ok(Self { mean, precision, inverse_root: invert_lower(root.as_ref()), root })
    }

    pub fn covariance(&self) -> Mat<f64> {
        product(self.inverse_root.transpose(), self.inverse_root.as_ref())
    }

    /// `precision ~ Wishart(inv(scatter), degrees)`, and then
    /// `mean ~ Normal(centre, inv(weight precision))`.
    pub(super) fn draw(
        random: &mut Random,
        centre: &[f64],
        weight: f64,
        scatter: MatRef<f64>,
        degrees: usize,
    ) -> Result<Self> {
        let size = centre.len();
        // Bartlett's decomposition: `B B'` is a Wishart draw with the identity as its scale.
        let bartlett = Mat::from_fn(size, size, |row, column| match row.cmp(&column) {
            Ordering::Less => 0.0,
            Ordering::Equal => random.chi_squared(degrees - row).sqrt(),
            Ordering::Greater => random.normal(),
        });
        // With `C C' = scatter`, the precision is `R R'` for `R = inv(C)' B`. So white noise times
        // `inv(R)' = C inv(B)'` has the inverse of the precision as its covariance.
        let scatter_root = cholesky(scatter)?;
        let root = product(invert_lower(scatter_root.as_ref()).transpose(), bartlett.as_ref());
        let white = Mat::from_fn(size, 1, |_, _| random.normal());
        let noise = product(invert_lower(bartlett.as_ref()).transpose(), white.as_ref());
        let noise = product(scatter_root.as_ref(), noise.as_ref());
        let mean = (0..size).map(|d| centre[d] + noise[(d, 0)] / weight.sqrt()).collect();
        Self::new(mean, product(root.as_ref(), root.transpose()))
    }
}
