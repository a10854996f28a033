//! Similarities, votes and learned neighbourhoods.

use latentia::neighbors::links::LinkTable;
use latentia::neighbors::similarity::Similarity;
use latentia::neighbors::votes::{SimilaritySource, Votes};
use pyo3::prelude::*;

use crate::arrays::{In, Out, SparseIn};
use crate::runner::{run, try_run};
use crate::serving::{FilterIn, ListsOut};

#[derive(FromPyObject)]
pub struct SimilarityIn<'py> {
    rows: SparseIn<'py>,
    columns: SparseIn<'py>,
    others: SparseIn<'py>,
    centred: bool,
    shrinkage: f64,
}

impl SimilarityIn<'_> {
    fn get(&self) -> Similarity<'_> {
        let Self { centred, shrinkage, .. } = *self;
        Similarity {
            rows: self.rows.get(),
            columns: self.columns.get(),
            others: self.others.get(),
            centred,
            shrinkage,
        }
    }

    /// One row may well visit every rating.
    fn work(&self, rows: usize) -> usize {
        rows.saturating_mul(4 * self.columns.get().columns.len())
    }
}

#[derive(FromPyObject)]
pub enum SimilaritySourceIn<'py> {
    Table(In<'py, f32>),
    Computed(SimilarityIn<'py>),
}

#[pyfunction]
pub fn similarities<'py>(
    py: Python<'py>,
    similarity: SimilarityIn,
    rows: In<u32>,
    threads: usize,
) -> PyResult<Out<'py, f32>> {
    let rows = rows.get();
    let mut out = Out::empty(py, &[rows.len(), similarity.others.get().rows()])?;
    let (work, similarity, table) = (similarity.work(rows.len()), similarity.get(), out.get());
    run(py, threads, work, |exec| similarity.table(exec, rows, table))?;
    Ok(out)
}

#[pyfunction]
pub fn nearest<'py>(
    py: Python<'py>,
    similarity: SimilarityIn,
    rows: In<u32>,
    filter: FilterIn,
    length: usize,
    threads: usize,
) -> PyResult<ListsOut<'py>> {
    let (rows, filter) = (rows.get(), filter.get());
    let mut out = ListsOut::new(py, rows.len(), length)?;
    let (work, similarity, lists) = (similarity.work(rows.len()), similarity.get(), out.get());
    run(py, threads, work, |exec| similarity.nearest(exec, rows, &filter, lists))?;
    Ok(out)
}

#[pyfunction]
pub fn votes<'py>(
    py: Python<'py>,
    source: SimilaritySourceIn,
    voters: SparseIn,
    neighbors: usize,
    damping: f64,
    queries: SparseIn,
    threads: usize,
) -> PyResult<Out<'py, f64>> {
    let (votes, queries) = (Votes { voters: voters.get(), neighbors, damping }, queries.get());
    let mut out = Out::empty(py, &[queries.columns.len()])?;
    let means = out.get();
    let (source, work) = match &source {
        SimilaritySourceIn::Table(table) => {
            (SimilaritySource::Table(table.get(), table.width()), 5000 * means.len())
        }
        SimilaritySourceIn::Computed(given) => {
            (SimilaritySource::Computed(given.get()), given.work(means.len()))
        }
    };
    run(py, threads, work, |exec| votes.means(exec, &source, queries, means))?;
    Ok(out)
}

#[pyfunction]
pub fn votes_of_all<'py>(
    py: Python<'py>,
    similarity: SimilarityIn,
    voters: SparseIn,
    neighbors: usize,
    damping: f64,
    rows: In<u32>,
    columns: usize,
    threads: usize,
) -> PyResult<Out<'py, f64>> {
    let (votes, rows) = (Votes { voters: voters.get(), neighbors, damping }, rows.get());
    let mut out = Out::empty(py, &[rows.len(), columns])?;
    let (work, similarity, means) = (similarity.work(rows.len()), similarity.get(), out.get());
    run(py, threads, work, |exec| votes.of_all_columns(exec, &similarity, rows, means))?;
    Ok(out)
}

#[pyclass(frozen)]
pub struct Links(LinkTable);

#[pymethods]
impl Links {
    #[new]
    fn new(py: Python, weights: SparseIn, offsets: In<f32>) -> PyResult<Self> {
        let (weights, offsets) = (weights.get(), offsets.get());
        try_run(py, 1, 0, |_| LinkTable::with_weights(weights, offsets)).map(Self)
    }

    fn terms<'py>(
        &self,
        py: Python<'py>,
        deviations: SparseIn,
        queries: SparseIn,
        threads: usize,
    ) -> PyResult<Out<'py, f64>> {
        let (deviations, queries) = (deviations.get(), queries.get());
        let mut out = Out::empty(py, &[queries.columns.len()])?;
        let terms = out.get();
        run(py, threads, 64 * self.0.links().chunks * terms.len(), |exec| {
            self.0.terms(exec, deviations, queries, terms)
        })?;
        Ok(out)
    }
}
