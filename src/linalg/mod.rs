//! Products, Cholesky solves and ridge regressions.

mod cholesky;
pub mod dense;
pub mod ridge;
