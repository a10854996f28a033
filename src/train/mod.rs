//! The kernels that learn from data.

pub mod als;
pub mod baseline;
pub mod gibbs;
pub mod item_regressions;
pub mod mix;
pub mod sgd;
