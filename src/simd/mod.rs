//! Vectors: loads, stores and prefetches. All `unsafe` lives here.

pub mod buffer;
pub mod cells;
