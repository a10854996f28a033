//! Grouping and splicing sparse rows.

use latentia::data::events;
use latentia::data::sparse::{self, Ragged};
use numpy::{Element, IntoPyArray, PyArray1};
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
pub fn latest_of_pairs<'py>(
    py: Python<'py>,
    log: SparseIn,
    times: Option<In<f64>>,
    threads: usize,
) -> PyResult<Out<'py, u32>> {
    let (log, times) = (log.get(), times.as_ref().map(In::get));
    let mut out = Out::empty(py, &[log.columns.len()])?;
    let latest = out.get();
    run(py, threads, 30 * latest.len(), |exec| events::latest_of_pairs(exec, log, times, latest))?;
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

#[pyfunction]
pub fn splice_rows<'py>(
    old_starts: In<i64>,
    old: &Bound<'py, PyAny>,
    new_starts: In<i64>,
    new: &Bound<'py, PyAny>,
    rows: In<u32>,
    starts: In<i64>,
    threads: usize,
) -> PyResult<Bound<'py, PyAny>> {
    let splice = if old.is_instance_of::<PyArray1<u32>>() {
        splice::<u32>
    } else if old.is_instance_of::<PyArray1<f32>>() {
        splice::<f32>
    } else {
        splice::<f64>
    };
    splice([old, new], [old_starts.cast(), new_starts.cast(), starts.cast()], rows.get(), threads)
}

fn splice<'py, T: Element + Copy>(
    [old, new]: [&Bound<'py, PyAny>; 2],
    [old_starts, new_starts, starts]: [&[usize]; 3],
    rows: &[u32],
    threads: usize,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, old, new) = (old.py(), old.extract::<In<T>>()?, new.extract::<In<T>>()?);
    let old = Ragged { starts: old_starts, entries: old.get() };
    let new = Ragged { starts: new_starts, entries: new.get() };
    let mut out = Out::<T>::empty(py, &[starts.last().copied().unwrap_or(0)])?;
    let entries = out.get();
    run(py, threads, 5 * entries.len(), |exec| {
        sparse::splice_rows(exec, [old, new], rows, starts, entries)
    })?;
    Ok(out.into_pyobject(py)?)
}
