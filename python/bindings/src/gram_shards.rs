//! The steps of the item regressions on a cluster.

use latentia::train::item_regressions::{Columns, Gram, Penalty, shards};
use pyo3::prelude::*;

use crate::arrays::{In, Out, SparseIn, require};
use crate::runner::try_run;
use crate::sparse::{GrownRows, grown_rows};

#[pyclass(frozen)]
pub struct GramShard(Gram);

#[pymethods]
impl GramShard {
    #[new]
    fn new(
        py: Python,
        histories: SparseIn,
        user_weights: In<f32>,
        items: usize,
        longest_history: u16,
        fade: In<f32>,
    ) -> PyResult<Self> {
        let (histories, weights, fade) = (histories.get(), user_weights.get(), fade.get());
        require(longest_history > 0 && fade.len() < 1 << 15, "a length is out of range")?;
        try_run(py, 1, 30 * histories.columns.len(), |exec| {
            Gram::new(exec, histories, weights, items, longest_history, fade, false).map(Self)
        })
    }

    fn totals<'py>(&self, py: Python<'py>) -> PyResult<Out<'py, f64>> {
        let gram = &self.0;
        let mut out = Out::empty(py, &[gram.size(), 3])?;
        for (item, row) in out.get().as_chunks_mut().0.iter_mut().enumerate() {
            let (sources, earlier) = (gram.most_sources(item), gram.work(item, Columns::Earlier));
            *row = [gram.diagonal[item], sources as f64, earlier as f64];
        }
        Ok(out)
    }
}

/// Each step is a large part of a large fit, so it is always worth its threads.
const WORK: usize = usize::MAX;

#[pyfunction]
pub fn add_gram_rows<'py>(
    py: Python<'py>,
    shards: Vec<PyRef<GramShard>>,
    items: In<u32>,
    so_far: SparseIn,
    among: Option<PyRef<GramShard>>,
    threads: usize,
) -> PyResult<GrownRows<'py>> {
    let grams: Vec<&Gram> = shards.iter().map(|shard| &shard.0).collect();
    let (items, so_far, among) = (items.get(), so_far.get(), among.as_ref().map(|among| &among.0));
    grown_rows(py, items.len(), threads, WORK, |exec, lengths| {
        shards::add_rows(exec, &grams, items, so_far, among, lengths)
    })
}

#[pyfunction]
pub fn choose_neighbors<'py>(
    py: Python<'py>,
    items: In<u32>,
    rows: SparseIn,
    diagonal: In<f64>,
    neighbors: In<u32>,
    threads: usize,
) -> PyResult<GrownRows<'py>> {
    let (items, rows, diagonal, most) = (items.get(), rows.get(), diagonal.get(), neighbors.get());
    grown_rows(py, items.len(), threads, WORK, |exec, lengths| {
        shards::choose(exec, items, rows, diagonal, most, lengths)
    })
}

#[pyfunction]
pub fn solve_regressions<'py>(
    py: Python<'py>,
    chosen: SparseIn,
    cells: Vec<SparseIn>,
    diagonal: In<f64>,
    penalty: f64,
    penalty_share: f64,
    negligible: f32,
    threads: usize,
) -> PyResult<GrownRows<'py>> {
    let cells: Vec<_> = cells.iter().map(SparseIn::get).collect();
    let (chosen, diagonal, mut failure) = (chosen.get(), diagonal.get(), Ok(()));
    let penalty = Penalty { constant: penalty, share: penalty_share };
    let rows = grown_rows(py, chosen.rows(), threads, WORK, |exec, lengths| {
        let solved = shards::solve(exec, chosen, &cells, diagonal, penalty, negligible, lengths);
        solved.map_err(|error| failure = Err(error)).unwrap_or_default()
    })?;
    try_run(py, 1, 0, |_| failure).map(|()| rows)
}
