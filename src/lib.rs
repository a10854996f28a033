//! Kernels for matrix factorization of ratings.
//!
//! Every function works on slices that the caller owns, and takes an [`Exec`] that says how it may
//! run. Results never depend on the number of threads, except where a name says `hogwild`.
//! Indices out of range are the caller's fault and panic.
#![deny(unsafe_code)]

pub mod data;
mod error;
mod exec;
pub mod linalg;
pub mod metrics;
pub mod neighbors;
pub mod serve;
#[allow(unsafe_code)]
mod simd;
pub mod train;

pub use error::{Error, Result};
pub use exec::{Exec, levels};
pub use fearless_simd::Level;
pub use simd::buffer::CACHE_LINE;

/// The code of an id that a model does not know.
pub const UNKNOWN: u32 = u32::MAX;
/// Floats in a [`Chunk`].
pub const LANES: usize = 8;
/// The unit that rows are padded to. It is the same on every CPU, so sums keep one order.
pub type Chunk = [f32; LANES];
