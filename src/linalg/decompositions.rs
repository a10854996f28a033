//! Products and decompositions of small `f64` matrices, on faer.
//!
//! faer is built without its thread pool, so all this runs on the calling thread and gives the same
//! bytes every time. No function here is generic, so faer's code is compiled once.

use faer::linalg::{matmul::matmul, triangular_inverse::invert_lower_triangular};
use faer::{Accum, Par, Side};
pub use faer::{Mat, MatMut, MatRef};

use crate::{Error, Result};

/// faer looks up the CPU's caches under a lock, at its first large product. A `fork()` at that
/// moment would leave the child waiting for ever, so call this before any thread can use faer.
pub fn initialize() {
    let matrix = Mat::zeros(32, 32);
    product(matrix.as_ref(), matrix.as_ref());
}

pub fn product_into(out: MatMut<f64>, a: MatRef<f64>, b: MatRef<f64>) {
    matmul(out, Accum::Replace, a, b, 1.0, Par::Seq);
}

pub fn product(a: MatRef<f64>, b: MatRef<f64>) -> Mat<f64> {
    let mut out = Mat::zeros(a.nrows(), b.ncols());
    product_into(out.as_mut(), a, b);
    out
}

fn finite(matrix: MatRef<f64>) -> Result<MatRef<f64>> {
    if matrix.is_all_finite() { Ok(matrix) } else { Err(Error::NotFinite) }
}

/// The eigenvalues of a symmetric matrix in ascending order, and its eigenvectors as columns.
/// Only the lower triangle is used.
pub fn eigh(matrix: MatRef<f64>) -> Result<(Vec<f64>, Mat<f64>)> {
    let eigen = finite(matrix)?.self_adjoint_eigen(Side::Lower).or(Err(Error::NoConvergence))?;
    Ok((eigen.S().column_vector().iter().copied().collect(), eigen.U().to_owned()))
}

/// `(left, values, right)` of a square matrix, which is `left * diag(values) * right`.
/// The values descend.
pub fn svd(matrix: MatRef<f64>) -> Result<(Mat<f64>, Vec<f64>, Mat<f64>)> {
    let svd = finite(matrix)?.svd().or(Err(Error::NoConvergence))?;
    let values = svd.S().column_vector().iter().copied().collect();
    Ok((svd.U().to_owned(), values, svd.V().transpose().to_owned()))
}

/// The lower triangular `L` with `L L' = matrix`. Only the lower triangle is used.
pub fn cholesky(matrix: MatRef<f64>) -> Result<Mat<f64>> {
    let factor = finite(matrix)?.llt(Side::Lower).or(Err(Error::NotPositiveDefinite))?;
    Ok(factor.L().to_owned())
}

/// The inverse of a lower triangular matrix.
pub fn invert_lower(lower: MatRef<f64>) -> Mat<f64> {
    let mut inverse = Mat::zeros(lower.nrows(), lower.ncols());
    invert_lower_triangular(inverse.as_mut(), lower, Par::Seq);
    inverse
}
