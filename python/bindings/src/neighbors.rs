//! Similarities, votes and learned neighbourhoods.

use latentia::LANES;
use latentia::neighbors::links::Links;
use latentia::neighbors::similarity::Similarity;
use latentia::neighbors::votes::{Source, Votes};
use pyo3::prelude::*;

use crate::arrays::{In, Out, SparseIn};
use crate::runner::run;
use crate::serving::ListsOut;

/// The rows, the transposed others, their number, whether to centre, and the shrinkage.
#[derive(FromPyObject)]
pub struct SimilarityIn<'py>(SparseIn<'py>, SparseIn<'py>, usize, bool, f64);

impl SimilarityIn<'_> {
    fn get(&self) -> Similarity<'_> {
        let (rows, columns) = (self.0.get(), self.1.get());
        Similarity { rows, columns, others: self.2, centred: self.3, shrinkage: self.4 }
    }

    /// One row may well visit every rating.
    fn work(&self, rows: usize) -> usize {
        rows.saturating_mul(4 * self.1.get().columns.len())
    }
}

#[derive(FromPyObject)]
pub enum SourceIn<'py> {
    Table(In<'py, f32>),
    Computed(SimilarityIn<'py>),
}

pub fn links<'a>(neighbors: &'a In<u32>) -> Links<'a> {
    Links { neighbors: neighbors.cast(), chunks: neighbors.width() / LANES }
}

#[pyfunction]
pub fn similarities(
    py: Python,
    similarity: SimilarityIn,
    rows: In<u32>,
    mut out: Out<f32>,
    threads: usize,
) -> PyResult<()> {
    let (rows, out) = (rows.get(), out.get());
    let (work, similarity) = (similarity.work(rows.len()), similarity.get());
    run(py, threads, work, |exec| similarity.table(exec, rows, out))
}

#[pyfunction]
pub fn nearest(
    py: Python,
    similarity: SimilarityIn,
    rows: In<u32>,
    mut out: ListsOut,
    threads: usize,
) -> PyResult<()> {
    let (rows, out) = (rows.get(), out.get());
    let (work, similarity) = (similarity.work(rows.len()), similarity.get());
    run(py, threads, work, |exec| similarity.nearest(exec, rows, out))
}

#[pyfunction]
pub fn votes(
    py: Python,
    source: SourceIn,
    voters: SparseIn,
    neighbors: usize,
    damping: f64,
    queries: SparseIn,
    mut out: Out<f64>,
    threads: usize,
) -> PyResult<()> {
    let (votes, queries) = (Votes { voters: voters.get(), neighbors, damping }, queries.get());
    let out = out.get();
    let (source, work) = match &source {
        SourceIn::Table(table) => (Source::Table(table.get(), table.width()), 5000 * out.len()),
        SourceIn::Computed(given) => (Source::Computed(given.get()), given.work(out.len())),
    };
    run(py, threads, work, |exec| votes.cast(exec, &source, queries, out))
}

#[pyfunction]
pub fn link_terms(
    py: Python,
    neighbors: In<u32>,
    weights: In<f32>,
    deviations: SparseIn,
    queries: SparseIn,
    mut out: Out<f64>,
    threads: usize,
) -> PyResult<()> {
    let (links, weights) = (links(&neighbors), weights.cast());
    let (deviations, queries, out) = (deviations.get(), queries.get(), out.get());
    run(py, threads, 64 * links.chunks * out.len(), |exec| {
        links.terms(exec, weights, deviations, queries, out)
    })
}
