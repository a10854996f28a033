//! Sparse rows and ids.

pub mod ids;
pub mod recency;
pub mod sparse;
