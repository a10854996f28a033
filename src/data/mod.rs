//! Sparse rows, ids and recency.

pub mod events;
pub mod ids;
pub mod recency;
pub mod sequences;
pub mod sparse;
pub mod weights;
