//! The extension module: check, borrow, detach, map errors. Python allocates every large array.
#![forbid(unsafe_code)]
// The arguments are those of the core's kernels, spelled out as arrays.
#![allow(clippy::too_many_arguments)]

mod algebra;
mod arrays;
mod data;
mod neighbors;
mod runner;
mod serving;
mod sgd;

#[pyo3::pymodule(gil_used = true)]
mod _core {
    #[pymodule_export]
    use crate::algebra::{
        alternate_biases, draw_implicit, fill_normal, gram, implicit_terms, multiply, ridge,
    };
    #[pymodule_export]
    use crate::data::{
        IdTable, count, distinct, errors, errors_from, group, mark_repeats, patch, positions,
    };
    #[pymodule_export]
    use crate::neighbors::{link_terms, nearest, similarities, votes};
    #[pymodule_export]
    use crate::runner::{all_threads, set_simd_level, simd_levels};
    #[pymodule_export]
    use crate::serving::{predict, top, top_of_scores};
    #[pymodule_export]
    use crate::sgd::{accelerate, bucket, grid_epoch, runs_epoch, settle, user_epoch};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
