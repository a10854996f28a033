//! The extension module: check, borrow, detach, map errors. Python allocates every large array.
#![forbid(unsafe_code)]
// The arguments are those of the core's kernels, spelled out as arrays.
#![allow(clippy::too_many_arguments)]

mod arrays;
mod data;
mod runner;

#[pyo3::pymodule(gil_used = true)]
mod _core {
    #[pymodule_export]
    use crate::data::{IdTable, count, distinct, errors, errors_from, group, mark_repeats};
    #[pymodule_export]
    use crate::runner::{all_threads, set_simd_level, simd_levels};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
