//! Sparse rows and ids.

pub mod ids;
pub mod sparse;
