//! How recent the entries of histories are.

use latentia::data::recency;
use pyo3::prelude::*;

use crate::arrays::{In, Out, SparseIn, require};
use crate::runner::run;

#[pyfunction]
pub fn decayed_counts<'py>(
    py: Python<'py>,
    rows: SparseIn,
    times: In<f64>,
    votes: In<f32>,
    size: usize,
    half_life: f64,
) -> PyResult<Out<'py, f64>> {
    let (rows, times, votes) = (rows.get(), times.get(), votes.get());
    require(half_life > 0.0, "expected a half-life")?;
    let mut out = Out::zeros(py, &[2, size])?;
    let counts = out.get().split_at_mut(size).into();
    run(py, 1, 50 * times.len(), |exec| {
        recency::decayed_counts(exec, rows, times, votes, half_life, counts)
    })?;
    Ok(out)
}

#[pyfunction]
pub fn faded<'py>(
    py: Python<'py>,
    rows: SparseIn,
    times: In<f64>,
    power: f32,
    scale: f32,
    threads: usize,
) -> PyResult<Out<'py, f32>> {
    let (rows, times) = (rows.get(), times.get());
    let mut out = Out::empty(py, &[times.len()])?;
    let values = out.get();
    run(py, threads, 200 * times.len(), |exec| {
        recency::fade(exec, rows, times, power, scale, values)
    })?;
    Ok(out)
}
