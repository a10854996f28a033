//! Grouping sparse rows.

use latentia::Exec;
use latentia::data::sparse;
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use crate::arrays::{In, Out, SparseIn};
use crate::runner::run;

#[pyfunction]
pub fn count<'py>(py: Python<'py>, keys: In<u32>, size: usize) -> PyResult<Out<'py, i64>> {
    let mut out = Out::zeros(py, &[size])?;
    let (keys, counts) = (keys.get(), out.cast());
    run(py, 1, 0, |_| sparse::count(keys, counts))?;
    Ok(out)
}

#[pyfunction]
pub fn group<'py>(
    py: Python<'py>,
    keys: In<u32>,
    columns: In<u32>,
    values: In<f32>,
    size: usize,
    threads: usize,
) -> PyResult<(Out<'py, i64>, Out<'py, u32>, Out<'py, f32>)> {
    let (keys, input) = (keys.get(), [columns.get(), values.cast()]);
    let shape = &[keys.len()];
    let mut out = (Out::empty(py, &[size + 1])?, Out::empty(py, shape)?, Out::empty(py, shape)?);
    let (starts, output) = (out.0.cast(), [out.1.get(), out.2.cast()]);
    run(py, threads, 30 * keys.len(), |exec| sparse::group(exec, keys, input, starts, output))?;
    Ok(out)
}

#[pyfunction]
pub fn order_by_key<'py>(
    py: Python<'py>,
    keys: In<u32>,
    size: usize,
    threads: usize,
) -> PyResult<(Out<'py, i64>, Out<'py, u32>)> {
    let keys = keys.get();
    let mut out = (Out::empty(py, &[size + 1])?, Out::empty(py, &[keys.len()])?);
    let (starts, order) = (out.0.cast(), out.1.get());
    run(py, threads, 20 * keys.len(), |exec| sparse::order_by_key(exec, keys, starts, order))?;
    Ok(out)
}

#[pyfunction]
pub fn mark_repeats<'py>(
    py: Python<'py>,
    matrix: SparseIn,
    width: usize,
) -> PyResult<Out<'py, bool>> {
    let matrix = matrix.get();
    let mut out = Out::zeros(py, &[matrix.columns.len()])?;
    let flags = out.get();
    run(py, 1, 0, |_| sparse::mark_repeats(matrix, width, flags))?;
    Ok(out)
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

pub type GrownRows<'py> = (Out<'py, i64>, Bound<'py, PyArray1<u32>>, Bound<'py, PyArray1<f32>>);

/// Sparse rows from a kernel that finds out on the way how long each is.
pub fn grown_rows<'py>(
    py: Python<'py>,
    rows: usize,
    threads: usize,
    work: usize,
    kernel: impl FnOnce(Exec, &mut [usize]) -> (Vec<u32>, Vec<f32>) + Send,
) -> PyResult<GrownRows<'py>> {
    let mut starts = Out::zeros(py, &[rows + 1])?;
    let ends: &mut [usize] = &mut starts.cast()[1..];
    let (columns, values) = run(py, threads, work, |exec| {
        let entries = kernel(exec, ends);
        (1..ends.len()).for_each(|row| ends[row] += ends[row - 1]);
        entries
    })?;
    Ok((starts, columns.into_pyarray(py), values.into_pyarray(py)))
}
