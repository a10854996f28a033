//! The ways in which a kernel can fail on consistent input.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    OutOfMemory { bytes: usize },
    NotFinite,
    NotPositiveDefinite,
    NoConvergence,
}

pub type Result<T> = std::result::Result<T, Error>;

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::OutOfMemory { bytes } => write!(out, "unable to allocate {bytes} bytes"),
            Self::NotFinite => write!(out, "cannot decompose a matrix that holds NaN or infinity"),
            Self::NotPositiveDefinite => write!(out, "a matrix is not positive definite"),
            Self::NoConvergence => write!(out, "the decomposition of a matrix did not converge"),
        }
    }
}

impl std::error::Error for Error {}
