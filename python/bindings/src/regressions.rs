//! Baselines and folding in.

use latentia::LANES;
use latentia::linalg::fold_in::FoldIn;
use latentia::linalg::{non_negative, padded::Padded};
use latentia::train::baseline;
use pyo3::prelude::*;

use crate::arrays::{In, Out, SparseIn};
use crate::metrics::as_tuple;
use crate::runner::{run, try_run};

#[pyfunction(signature = (by_user, mean, damping, item_biases, weights = None))]
pub fn alternate_biases<'py>(
    py: Python<'py>,
    by_user: SparseIn,
    mean: f64,
    damping: f64,
    item_biases: In<f64>,
    weights: Option<In<f32>>,
) -> PyResult<(Out<'py, f64>, Out<'py, f64>, (f64, f64))> {
    let (by_user, items) = (by_user.weighted(&weights)?, item_biases.get());
    let mut user_biases = Out::empty(py, &[by_user.0.rows()])?;
    let mut item_sums = Out::empty(py, &[items.len()])?;
    let (users, sums) = (user_biases.get(), item_sums.get());
    let errors =
        run(py, 1, 0, |_| baseline::alternate(by_user, mean, damping, items, users, sums))?;
    Ok((user_biases, item_sums, as_tuple(errors)))
}

#[pyfunction]
#[pyo3(signature = (ratings, factors, prior_stds, root, threads, precisions=None, weights=None))]
pub fn ridge<'py>(
    py: Python<'py>,
    ratings: SparseIn,
    factors: In<f32>,
    prior_stds: In<f32>,
    root: Option<In<f64>>,
    threads: usize,
    precisions: Option<In<f32>>,
    weights: Option<In<f32>>,
) -> PyResult<(Out<'py, f32>, Out<'py, f32>)> {
    let ((ratings, rating_weights), factors) = (ratings.weighted(&weights)?, factors.matrix()?);
    let precisions = precisions.as_ref().map(In::get);
    let root = root.as_ref().map(|root| root.matrix()).transpose()?;
    let fold_in = FoldIn {
        ratings,
        rating_weights,
        factors,
        precisions,
        prior_stds: prior_stds.cast(),
        root,
    };
    let shape = [ratings.rows(), factors.width];
    let mut out = (Out::empty(py, &shape[..1])?, Out::empty(py, &shape)?);
    let (biases, solved) = (out.0.get(), out.1.get());
    let work = ratings.columns.len() * (factors.width + 1).next_multiple_of(LANES).pow(2);
    try_run(py, threads, work, |exec| fold_in.solve(exec, biases, solved))?;
    Ok(out)
}

#[pyfunction(signature = (ratings, factors, penalties, centres, threads, weights = None))]
pub fn non_negative_ridge<'py>(
    py: Python<'py>,
    ratings: SparseIn,
    factors: In<f32>,
    penalties: In<f32>,
    centres: In<f32>,
    threads: usize,
    weights: Option<In<f32>>,
) -> PyResult<Out<'py, f32>> {
    let (weighted @ (ratings, _), factors) = (ratings.weighted(&weights)?, factors.matrix()?);
    let (penalties, centres) = (penalties.get(), centres.get());
    let work = (ratings.columns.len() + 200 * ratings.rows()) * factors.width.pow(2);
    let solved = try_run(py, threads, work, |exec| {
        let mut weights = Padded::zeros(ratings.rows(), factors.width)?;
        weights.copy_from(centres);
        non_negative::solve(exec, weighted, factors, penalties, &mut weights).map(|()| weights)
    })?;
    Out::unpadded(py, &solved)
}
