//! Logs of events.

use latentia::data::events::{self, Joined};
use numpy::Element;
use pyo3::prelude::*;

use crate::arrays::{In, Out, SparseIn, require};
use crate::runner::run;

#[pyfunction]
pub fn latest_of_pairs<'py>(
    py: Python<'py>,
    log: SparseIn,
    times: Option<In<f64>>,
    mut sums: Option<Out<f32>>,
    threads: usize,
) -> PyResult<Out<'py, u32>> {
    let (log, times, sums) = (log.get(), times.as_ref().map(In::get), sums.as_mut().map(Out::get));
    let mut out = Out::empty(py, &[log.columns.len()])?;
    let latest = out.get();
    run(py, threads, 100 * latest.len(), |exec| {
        events::latest_of_pairs(exec, log, times, latest);
        sums.into_iter().for_each(|sums| events::sum_pairs(exec, log, latest, sums));
    })?;
    Ok(out)
}

#[pyfunction]
pub fn gains<'py>(
    py: Python<'py>,
    items: In<u32>,
    before: In<u32>,
    after: In<u32>,
) -> PyResult<Out<'py, i64>> {
    let (items, columns) = (items.get(), [before.get(), after.get()]);
    let mut out = Out::empty(py, &[items.len()])?;
    let gains = out.get();
    run(py, 1, 0, |_| events::gains(items, columns, gains))?;
    Ok(out)
}

/// Rows, and the time, the kind and the weight of each of their entries.
type EntriesIn<'py> =
    (SparseIn<'py>, Option<In<'py, f64>>, Option<In<'py, u32>>, Option<In<'py, f64>>);

#[pyfunction]
pub fn joined_rows<'py>(
    py: Python<'py>,
    first: EntriesIn,
    first_rows: In<u32>,
    second: EntriesIn,
    second_rows: In<u32>,
    threads: usize,
) -> PyResult<Bound<'py, PyAny>> {
    let (both, rows) = ([&first, &second], [first_rows.get(), second_rows.get()]);
    require(rows[0].len() == rows[1].len(), "expected a row of each for every row")?;
    let matrices = both.map(|each| each.0.get());
    let joined = Joined { starts: matrices.map(|each| each.starts), rows };
    let mut starts = Out::<i64>::empty(py, &[rows[0].len() + 1])?;
    joined.set_starts(starts.cast());
    let how = (py, joined, &*starts.cast(), threads);
    let columns = join(how, matrices.map(|each| Some(each.columns)), 0)?;
    let values = join(how, matrices.map(|each| Some(each.values)), 0.0)?;
    let times = join(how, both.map(|each| each.1.as_ref().map(In::get)), f64::NEG_INFINITY)?;
    let kinds = join(how, both.map(|each| each.2.as_ref().map(In::get)), 0)?;
    let weights = join(how, both.map(|each| each.3.as_ref().map(In::get)), 0.0)?;
    Ok((starts, columns, values, times, kinds, weights).into_pyobject(py)?.into_any())
}

#[pyfunction]
pub fn gathered<'py>(
    py: Python<'py>,
    entries: EntriesIn,
    positions: In<u32>,
    threads: usize,
) -> PyResult<Bound<'py, PyAny>> {
    fn gather<'py, T: Element + Copy>(
        (py, positions, threads): (Python<'py>, &[u32], usize),
        array: Option<&[T]>,
    ) -> PyResult<Option<Out<'py, T>>> {
        let Some(array) = array else { return Ok(None) };
        let mut out = Out::empty(py, &[positions.len()])?;
        let picked = out.get();
        run(py, threads, 30 * picked.len(), |exec| events::gather(exec, array, positions, picked))?;
        Ok(Some(out))
    }
    let (how, rows) = ((py, positions.get(), threads), entries.0.get());
    let (columns, values) = (gather(how, Some(rows.columns))?, gather(how, Some(rows.values))?);
    let times = gather(how, entries.1.as_ref().map(In::get))?;
    let kinds = gather(how, entries.2.as_ref().map(In::get))?;
    let weights = gather(how, entries.3.as_ref().map(In::get))?;
    Ok((columns, values, times, kinds, weights).into_pyobject(py)?.into_any())
}

/// None if neither has the array.
fn join<'py, T: Element + Copy>(
    (py, joined, starts, threads): (Python<'py>, Joined, &[usize], usize),
    arrays: [Option<&[T]>; 2],
    fill: T,
) -> PyResult<Option<Out<'py, T>>> {
    if arrays.iter().all(Option::is_none) {
        return Ok(None);
    }
    let mut out = Out::empty(py, &starts[starts.len() - 1..])?;
    let entries = out.get();
    run(py, threads, 5 * entries.len(), |exec| joined.copy(exec, arrays, fill, starts, entries))?;
    Ok(Some(out))
}
