//! EASE: fitting item-to-item weights, and scoring with them.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

use latentia::serve::item_weights;
use latentia::train::item_regressions::ItemRegressions;
use pyo3::prelude::*;

use crate::arrays::{In, Out, SparseIn, require};
use crate::runner::{run, try_run};
use crate::serving::{FilterIn, ListsOut};

#[pyfunction]
pub fn item_regressions<'py>(
    py: Python<'py>,
    histories: SparseIn,
    user_weights: In<f32>,
    neighbors: In<u32>,
    penalty: f64,
    penalty_share: f64,
    longest_history: u16,
    negligible: f32,
    solved: usize,
    fade: In<f32>,
    on_step: Py<PyAny>,
    threads: usize,
) -> PyResult<(Out<'py, i64>, Out<'py, u32>, Out<'py, f32>)> {
    require(longest_history > 0, "a history must be allowed at least one item")?;
    require(fade.get().len() < 1 << 15, "the fade is too long")?;
    let (histories, user_weights, neighbors) =
        (histories.get(), user_weights.get(), neighbors.get());
    let regressions = ItemRegressions {
        histories,
        user_weights,
        neighbors,
        penalty,
        penalty_share,
        longest_history,
        negligible,
        solved,
        fade: fade.get(),
    };
    let cells: f64 = neighbors.iter().map(|&most| f64::from(most).powi(2)).sum();
    let work = (10.0 * cells + 1000.0 * histories.columns.len() as f64) as usize;
    let failure = OnceLock::new();
    let fitted = try_run(py, threads, work, |exec| {
        regressions.fit(exec, &|| {
            // On the caller's own thread, this is also where Ctrl-C arrives.
            if let Err(error) = Python::attach(|py| on_step.call0(py).map(drop)) {
                failure.get_or_init(|| error);
                exec.stop.store(true, Relaxed);
            }
        })
    })?;
    failure.into_inner().map_or(Ok(()), Err)?;

    let shape = &[fitted.entries()];
    let starts = Out::empty(py, &[neighbors.len() + 1])?;
    let mut out = (starts, Out::empty(py, shape)?, Out::empty(py, shape)?);
    let (starts, targets, weights) = (out.0.cast(), out.1.get(), out.2.get());
    try_run(py, threads, 30 * fitted.entries(), |exec| {
        fitted.by_source(exec, starts, targets, weights)
    })?;
    Ok(out)
}

#[pyclass(frozen)]
pub struct ItemWeights(pub item_weights::ItemWeights);

#[pymethods]
impl ItemWeights {
    #[new]
    fn new(py: Python, weights: SparseIn, width: usize) -> PyResult<Self> {
        let weights = weights.get();
        try_run(py, 1, 0, |_| item_weights::ItemWeights::new(weights, width)).map(Self)
    }

    fn pairs<'py>(
        &self,
        py: Python<'py>,
        histories: SparseIn,
        base: In<f32>,
        users: In<u32>,
        items: In<u32>,
        threads: usize,
    ) -> PyResult<Out<'py, f64>> {
        let (histories, base, users, items) =
            (histories.get(), base.get(), users.get(), items.get());
        require(users.len() == items.len(), "expected an item for each user")?;
        let mut out = Out::empty(py, &[users.len()])?;
        let scores = out.get();
        run(py, threads, 10_000 * users.len(), |exec| {
            self.0.pairs(exec, histories, base, users, items, scores)
        })?;
        Ok(out)
    }

    fn top<'py>(
        &self,
        py: Python<'py>,
        histories: SparseIn,
        base: In<f32>,
        users: In<u32>,
        filter: FilterIn,
        length: usize,
        threads: usize,
    ) -> PyResult<ListsOut<'py>> {
        let (histories, base, users, filter) =
            (histories.get(), base.get(), users.get(), filter.get());
        let mut out = ListsOut::new(py, users.len(), length)?;
        let lists = out.get();
        let work = users.len() * (20 * base.len() + 1000 * length);
        run(py, if users.len() > 1 { threads } else { 1 }, work, |exec| {
            self.0.top(exec, histories, base, users, &filter, lists)
        })?;
        Ok(out)
    }
}
