//! The extension module: borrows arrays, allocates results, releases the GIL and maps errors.
#![forbid(unsafe_code)]
// The arguments and the results are those of the core's kernels, spelled out as arrays.
#![allow(clippy::too_many_arguments, clippy::type_complexity)]

mod als;
mod arrays;
mod blend;
mod events;
mod gibbs;
mod gram_shards;
mod ids;
mod item_weights;
mod linalg;
mod metrics;
mod nearby;
mod neighbors;
mod pools;
mod recency;
mod regressions;
mod runner;
mod serving;
mod sgd;
mod sparse;
mod tables;
mod user_major;

#[pyo3::pymodule(gil_used = true)]
mod _core {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::als::{Als, als_improve, als_solve, als_whitened, als_whitening};
    #[pymodule_export]
    use crate::blend::{finish_scores, mix_likelihood, personal_scores, top_of_blend};
    #[pymodule_export]
    use crate::events::{gains, gathered, joined_rows, latest_of_pairs};
    #[pymodule_export]
    use crate::gibbs::GibbsSampler;
    #[pymodule_export]
    use crate::gram_shards::{GramShard, add_gram_rows, choose_neighbors, solve_regressions};
    #[pymodule_export]
    use crate::ids::{IdTable, distinct};
    #[pymodule_export]
    use crate::item_weights::{ItemWeights, item_regressions};
    #[pymodule_export]
    use crate::linalg::{
        eigh, gram, implicit_terms, multiply, product, sparse_times_dense, sparse_times_sparse, svd,
    };
    #[pymodule_export]
    use crate::metrics::{errors, errors_from};
    #[pymodule_export]
    use crate::nearby::nearby_terms;
    #[pymodule_export]
    use crate::neighbors::{Links, nearest, similarities, votes, votes_of_all};
    #[pymodule_export]
    use crate::recency::{decayed_counts, faded, recent_items, time_order};
    #[pymodule_export]
    use crate::regressions::{alternate_biases, non_negative_ridge, ridge};
    #[pymodule_export]
    use crate::runner::{all_threads, set_simd_level, simd_levels};
    #[pymodule_export]
    use crate::serving::{Catalogue, diversified, predict, top, top_of_pairs, top_of_scores};
    #[pymodule_export]
    use crate::sgd::{accelerate, bucket, grid_epoch, settle, user_epoch};
    #[pymodule_export]
    use crate::sparse::{count, group, mark_repeats, order_by_key, positions};
    #[pymodule_export]
    use crate::tables::{copy_table, fill_normal, new_table, table_parameters, table_rows};
    #[pymodule_export]
    use crate::user_major::UserMajorSgd;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    const REGRESSION_STEPS: usize = latentia::train::item_regressions::STEPS;
    #[pymodule_export]
    const ROUNDING: f64 = latentia::data::events::ROUNDING;
    #[pymodule_export]
    const UNKNOWN: u32 = latentia::UNKNOWN;

    #[pymodule_init]
    fn init(_module: &Bound<PyModule>) -> PyResult<()> {
        latentia::linalg::decompositions::initialize();
        Ok(())
    }
}
