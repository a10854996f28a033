//! The kernels that learn from data.

pub mod baseline;
pub mod implicit;
pub mod sgd;
