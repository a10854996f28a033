//! Baselines, regressions, and the pieces of the Gibbs sampler.

use latentia::linalg::ridge::Ridge;
use latentia::train::implicit::{self, Conditional};
use latentia::{LANES, linalg::dense, train::baseline};
use pyo3::prelude::*;

use crate::arrays::{In, Out, SparseIn};
use crate::data::pair;
use crate::runner::run;

#[pyfunction]
pub fn alternate_biases(
    py: Python,
    by_user: SparseIn,
    mean: f64,
    damping: f64,
    item_biases: In<f64>,
    mut user_biases: Out<f64>,
    mut item_sums: Out<f64>,
) -> PyResult<(f64, f64)> {
    let (by_user, items) = (by_user.get(), item_biases.get());
    let (users, sums) = (user_biases.get(), item_sums.get());
    run(py, 1, 0, |_| pair(baseline::alternate(by_user, mean, damping, items, users, sums)))
}

#[pyfunction]
pub fn gram(py: Python, rows: In<f32>, mut out: Out<f64>, threads: usize) -> PyResult<()> {
    let (width, rows, out) = (rows.width(), rows.cast(), out.get());
    run(py, threads, rows.len() * width * 4, |exec| dense::gram(exec, rows, width / LANES, out))
}

#[pyfunction]
pub fn multiply(
    py: Python,
    rows: In<f32>,
    matrix: In<f32>,
    mut out: Out<f32>,
    threads: usize,
) -> PyResult<()> {
    let (inner, width) = (rows.width(), matrix.width());
    let (rows, matrix, out) = (rows.get(), matrix.cast(), out.cast());
    run(py, threads, rows.len() * width, |exec| {
        dense::multiply(exec, rows, inner, matrix, width / LANES, out)
    })
}

#[pyfunction]
pub fn fill_normal(
    py: Python,
    mut out: Out<f32>,
    first: usize,
    count: usize,
    spread: f32,
    key: u64,
    threads: usize,
) -> PyResult<()> {
    let (width, out) = (out.width(), out.get());
    run(py, threads, 30 * out.len(), |exec| {
        dense::fill_normal(exec, key, spread, first..first + count, width, out)
    })
}

#[pyfunction]
pub fn ridge(
    py: Python,
    ratings: SparseIn,
    design: In<f32>,
    size: usize,
    shifts: In<f32>,
    spreads: In<f32>,
    sample: Option<(f32, u64)>,
    mut weights: Out<f32>,
    measure: bool,
    threads: usize,
) -> PyResult<(f64, f64)> {
    let (ratings, width, weights) = (ratings.get(), design.width(), weights.cast());
    let (design, shifts, spreads) = (design.cast(), shifts.get(), spreads.cast());
    let ridge = Ridge { ratings, design, shifts, chunks: width / LANES, size, spreads, sample };
    run(py, threads, ratings.columns.len() * width * width, |exec| {
        pair(ridge.solve_rows(exec, weights, measure))
    })
}

#[pyfunction]
pub fn implicit_terms(
    py: Python,
    rated: SparseIn,
    vectors: In<f32>,
    mut out: Out<f32>,
    threads: usize,
) -> PyResult<()> {
    let (rated, width, vectors, out) = (rated.get(), vectors.width(), vectors.cast(), out.cast());
    run(py, threads, rated.columns.len() * width, |exec| {
        implicit::terms(exec, rated, vectors, width / LANES, out)
    })
}

#[pyfunction]
pub fn draw_implicit(
    py: Python,
    raters: SparseIn,
    norms: In<f32>,
    beta: f32,
    noise: In<f32>,
    mut vectors: Out<f32>,
    mut residuals: Out<f32>,
    threads: usize,
) -> PyResult<()> {
    let (raters, width, norms, noise) = (raters.get(), noise.width(), norms.get(), noise.cast());
    let conditional = Conditional { raters, norms, beta, noise, chunks: width / LANES };
    let (vectors, residuals) = (vectors.cast(), residuals.cast());
    run(py, threads, 3 * raters.columns.len() * width, |exec| {
        conditional.draw(exec, vectors, residuals)
    })
}
