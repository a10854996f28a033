//! Baselines, folding in, and implicit terms.

use latentia::LANES;
use latentia::data::sparse::Sparse;
use latentia::linalg::fold_in::FoldIn;
use latentia::train::{baseline, implicit_term};
use pyo3::prelude::*;

use crate::arrays::{In, Out, SparseIn};
use crate::metrics::as_tuple;
use crate::runner::{run, try_run};

#[pyfunction]
pub fn alternate_biases<'py>(
    py: Python<'py>,
    by_user: SparseIn,
    mean: f64,
    damping: f64,
    item_biases: In<f64>,
) -> PyResult<(Out<'py, f64>, Out<'py, f64>, (f64, f64))> {
    let (by_user, items) = (by_user.get(), item_biases.get());
    let mut user_biases = Out::empty(py, &[by_user.rows()])?;
    let mut item_sums = Out::empty(py, &[items.len()])?;
    let (users, sums) = (user_biases.get(), item_sums.get());
    let errors =
        run(py, 1, 0, |_| baseline::alternate(by_user, mean, damping, items, users, sums))?;
    Ok((user_biases, item_sums, as_tuple(errors)))
}

/// The rows of a matrix that the columns of some ratings point to.
struct UsedRows<'py> {
    rows: In<'py, f32>,
    /// If the rows were gathered, one for each rating: the ratings' new columns.
    renumbered: Option<Vec<u32>>,
}

impl<'py> UsedRows<'py> {
    /// Few ratings get their rows gathered, so that work on them does not grow with the catalogue.
    fn new(ratings: &SparseIn<'py>, matrix: &Bound<'py, PyAny>) -> PyResult<Self> {
        let count = ratings.get().columns.len();
        if count >= matrix.len()? {
            return Ok(Self { rows: matrix.extract()?, renumbered: None });
        }
        let rows = matrix.get_item(ratings.columns_array())?.extract()?;
        Ok(Self { rows, renumbered: Some((0..count as u32).collect()) })
    }

    fn ratings<'a>(&'a self, ratings: Sparse<'a>) -> Sparse<'a> {
        Sparse { columns: self.renumbered.as_deref().unwrap_or(ratings.columns), ..ratings }
    }
}

#[pyfunction]
#[pyo3(signature = (ratings, factors, prior_stds, root, threads, precisions=None))]
pub fn ridge<'py>(
    ratings: SparseIn<'py>,
    factors: &Bound<'py, PyAny>,
    prior_stds: In<f32>,
    root: Option<In<f64>>,
    threads: usize,
    precisions: Option<&Bound<'py, PyAny>>,
) -> PyResult<(Out<'py, f32>, Out<'py, f32>)> {
    let precisions = precisions.map(|each| UsedRows::new(&ratings, each)).transpose()?;
    let precisions = precisions.as_ref().map(|used| used.rows.get());
    let (py, used) = (factors.py(), UsedRows::new(&ratings, factors)?);
    let (ratings, factors) = (used.ratings(ratings.get()), used.rows.matrix()?);
    let root = root.as_ref().map(|root| root.matrix()).transpose()?;
    let fold_in = FoldIn { ratings, factors, precisions, prior_stds: prior_stds.cast(), root };
    let shape = [ratings.rows(), factors.width];
    let mut out = (Out::empty(py, &shape[..1])?, Out::empty(py, &shape)?);
    let (biases, solved) = (out.0.get(), out.1.get());
    let work = ratings.columns.len() * (factors.width + 1).next_multiple_of(LANES).pow(2);
    try_run(py, threads, work, |exec| fold_in.solve(exec, biases, solved))?;
    Ok(out)
}

#[pyfunction]
pub fn implicit_terms<'py>(
    rated: SparseIn<'py>,
    vectors: &Bound<'py, PyAny>,
    threads: usize,
) -> PyResult<Out<'py, f32>> {
    let (py, used) = (vectors.py(), UsedRows::new(&rated, vectors)?);
    let (rated, vectors) = (used.ratings(rated.get()), used.rows.matrix()?);
    let mut out = Out::empty(py, &[rated.rows(), vectors.width])?;
    let terms = out.get();
    try_run(py, threads, rated.columns.len() * vectors.width, |exec| {
        implicit_term::terms(exec, rated, vectors, terms)
    })?;
    Ok(out)
}
