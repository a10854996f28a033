//! How recent the entries of histories are.

use latentia::data::recency;
use pyo3::prelude::*;

use crate::arrays::{In, Out, SparseIn, require};
use crate::runner::run;

#[pyfunction]
pub fn decayed_counts<'py>(
    py: Python<'py>,
    keys: In<u32>,
    times: In<f64>,
    size: usize,
    half_life: f64,
) -> PyResult<Out<'py, f64>> {
    let (keys, times, mut out) = (keys.get(), times.get(), Out::zeros(py, &[size])?);
    require(half_life > 0.0 && !times.is_empty(), "expected some times and a half-life")?;
    let counts = out.get();
    run(py, 1, 50 * keys.len(), |exec| {
        recency::decayed_counts(exec, keys, times, half_life, counts)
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
