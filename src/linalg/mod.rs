//! Products, decompositions and ridge regressions.

pub(crate) mod cholesky;
pub mod decompositions;
pub mod dense;
pub mod fold_in;
pub mod padded;
pub mod ridge;
#[cfg(test)]
mod tests;
