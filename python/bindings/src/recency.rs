//! How recent the entries of histories are.

use latentia::data::recency;
use latentia::data::sequences::{self, Fades};
use pyo3::prelude::*;

use crate::arrays::{In, Out, SparseIn, require};
use crate::runner::run;
use crate::sparse::{GrownRows, grown_rows};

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

#[pyfunction]
pub fn time_order<'py>(
    py: Python<'py>,
    rows: SparseIn,
    times: In<f64>,
    threads: usize,
) -> PyResult<Out<'py, u32>> {
    let (starts, times) = (rows.get().starts, times.get());
    let mut out = Out::empty(py, &[times.len()])?;
    let order = out.get();
    run(py, threads, 50 * times.len(), |exec| sequences::time_order(exec, starts, times, order))?;
    Ok(out)
}

#[pyfunction]
pub fn recent_items<'py>(
    py: Python<'py>,
    events: SparseIn,
    times: Option<In<f64>>,
    by_place: In<f32>,
    by_step: In<f32>,
    count_power: f32,
    threads: usize,
) -> PyResult<GrownRows<'py>> {
    let (events, times) = (events.get(), times.as_ref().map(In::get));
    let fades = Fades { by_place: by_place.get(), by_step: by_step.get(), count_power };
    grown_rows(py, events.rows(), threads, 50 * events.columns.len(), |exec, lengths| {
        fades.recent_items(exec, events, times, lengths)
    })
}
