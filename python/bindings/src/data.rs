//! Ids, grouping and metrics.

use latentia::{data::ids, data::sparse, metrics};
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use crate::arrays::{In, Out, SparseIn};
use crate::runner::run;

#[pyclass(frozen)]
pub struct IdTable(ids::IdTable);

#[pymethods]
impl IdTable {
    #[new]
    fn new(ids: In<i64>) -> Self {
        Self(ids::IdTable::new(ids.get()))
    }

    fn find(&self, id: i64) -> u32 {
        self.0.find(id)
    }

    fn find_all(
        &self,
        py: Python,
        ids: In<i64>,
        mut out: Out<u32>,
        threads: usize,
    ) -> PyResult<()> {
        let (ids, out) = (ids.get(), out.get());
        run(py, threads, 20 * ids.len(), |exec| self.0.find_all(exec, ids, out))
    }
}

#[pyfunction]
pub fn distinct<'py>(py: Python<'py>, ids: In<i64>) -> PyResult<Bound<'py, PyArray1<i64>>> {
    let ids = ids.get();
    Ok(run(py, 1, 50 * ids.len(), |exec| ids::distinct(exec, ids))?.into_pyarray(py))
}

#[pyfunction]
pub fn count(py: Python, keys: In<u32>, mut counts: Out<i64>) -> PyResult<()> {
    let (keys, counts) = (keys.get(), counts.cast());
    run(py, 1, 0, |_| sparse::count(keys, counts))
}

#[pyfunction]
pub fn group(
    py: Python,
    keys: In<u32>,
    columns: In<u32>,
    values: In<f32>,
    mut out: (Out<i64>, Out<u32>, Out<f32>),
    threads: usize,
) -> PyResult<()> {
    let (keys, input) = (keys.get(), [columns.get(), values.cast()]);
    let (starts, output) = (out.0.cast(), [out.1.get(), out.2.cast()]);
    run(py, threads, 30 * keys.len(), |exec| sparse::group(exec, keys, input, starts, output))
}

#[pyfunction]
pub fn mark_repeats(
    py: Python,
    matrix: SparseIn,
    width: usize,
    mut out: Out<bool>,
) -> PyResult<()> {
    let (matrix, out) = (matrix.get(), out.get());
    run(py, 1, 0, |_| sparse::mark_repeats(matrix, width, out))
}

#[pyfunction]
pub fn positions<'py>(
    py: Python<'py>,
    keys: In<u32>,
    wanted: In<bool>,
    threads: usize,
) -> PyResult<Bound<'py, PyArray1<i64>>> {
    let (keys, wanted) = (keys.get(), wanted.get());
    let found = run(py, threads, 5 * keys.len(), |exec| sparse::positions(exec, keys, wanted))?;
    Ok(found.into_pyarray(py))
}

#[pyfunction]
pub fn patch(
    py: Python,
    old: SparseIn,
    patch: SparseIn,
    mut out: (In<i64>, Out<u32>, Out<f32>),
    threads: usize,
) -> PyResult<()> {
    let (input, starts) = ([old.get(), patch.get()], out.0.cast());
    let (columns, values) = (out.1.get(), out.2.get());
    run(py, threads, 10 * values.len(), |exec| sparse::patch(exec, input, starts, columns, values))
}

pub fn pair(errors: metrics::Errors) -> (f64, f64) {
    (errors.squared, errors.absolute)
}

#[pyfunction]
pub fn errors(py: Python, actual: In<f64>, predicted: In<f64>) -> PyResult<(f64, f64)> {
    let (actual, predicted) = (actual.get(), predicted.get());
    run(py, 1, 0, |_| pair(metrics::errors(actual, predicted)))
}

#[pyfunction]
pub fn errors_from(py: Python, actual: In<f64>, constant: f64) -> PyResult<(f64, f64)> {
    let actual = actual.get();
    run(py, 1, 0, |_| pair(metrics::errors_from(actual, constant)))
}
