//! Predictions and lists.

use latentia::serve::predict::{FactorForm, Patch, Side};
use latentia::serve::rank::diversity::Diversity;
use latentia::serve::rank::{self, Filter, LeftOut, Lists, tiles};
use pyo3::prelude::*;

use crate::arrays::{In, Out, SparseIn, require};
use crate::runner::{run, try_run};

#[derive(FromPyObject)]
pub struct SideIn<'py> {
    biases: In<'py, f32>,
    factors: In<'py, f32>,
    patch: Option<PatchIn<'py>>,
}

#[derive(FromPyObject)]
struct PatchIn<'py> {
    codes: In<'py, u32>,
    biases: In<'py, f32>,
    factors: In<'py, f32>,
}

impl SideIn<'_> {
    pub fn get(&self) -> Side<'_> {
        let patch = self.patch.as_ref().map_or(Patch::default(), |patch| Patch {
            codes: patch.codes.get(),
            biases: patch.biases.get(),
            factors: patch.factors.get(),
        });
        let (biases, factors) = (self.biases.get(), self.factors.get());
        Side { biases, factors, width: self.factors.width(), patch }
    }
}

#[derive(FromPyObject)]
pub struct FactorFormIn<'py> {
    offset: f64,
    users: SideIn<'py>,
    items: SideIn<'py>,
}

impl FactorFormIn<'_> {
    pub fn get(&self) -> FactorForm<'_> {
        FactorForm { offset: self.offset, users: self.users.get(), items: self.items.get() }
    }
}

#[derive(FromPyObject)]
pub struct FilterIn<'py> {
    allowed: Option<In<'py, bool>>,
    left_out: Vec<(SparseIn<'py>, In<'py, u32>)>,
}

impl FilterIn<'_> {
    pub fn get(&self) -> Filter<'_> {
        let left_out = self.left_out.iter();
        Filter {
            allowed: self.allowed.as_ref().map(In::get),
            left_out: left_out
                .map(|(items, rows)| LeftOut { items: items.get(), rows: rows.get() })
                .collect(),
        }
    }
}

/// The items and their scores, with a row for each list.
#[derive(IntoPyObject)]
pub struct ListsOut<'py>(Out<'py, u32>, Out<'py, f64>);

impl<'py> ListsOut<'py> {
    pub fn new(py: Python<'py>, count: usize, length: usize) -> PyResult<Self> {
        Ok(Self(Out::empty(py, &[count, length])?, Out::empty(py, &[count, length])?))
    }

    pub fn get(&mut self) -> Lists<'_> {
        Lists { length: self.0.width(), items: self.0.get(), scores: self.1.get() }
    }
}

/// The work of keeping and sorting the best items.
fn selection_work(lists: &Lists) -> usize {
    1000 * lists.items.len()
}

#[pyfunction]
pub fn predict<'py>(
    py: Python<'py>,
    form: FactorFormIn,
    mean: f64,
    users: In<u32>,
    items: In<u32>,
    threads: usize,
) -> PyResult<Out<'py, f64>> {
    let (form, users, items) = (form.get(), users.get(), items.get());
    let mut out = Out::empty(py, &[users.len()])?;
    let predictions = out.get();
    run(py, threads, users.len() * (30 + form.users.width), |exec| {
        form.predict(exec, mean, users, items, predictions)
    })?;
    Ok(out)
}

#[pyclass(frozen)]
pub struct Catalogue(rank::Catalogue);

#[pymethods]
impl Catalogue {
    #[new]
    fn new(py: Python, items: SideIn, chosen: Option<In<u32>>, user_length: f32) -> PyResult<Self> {
        let (side, chosen) = (items.get(), chosen.as_ref().map(In::get));
        let work = chosen.map_or(side.biases.len(), <[u32]>::len) * (300 + 50 * side.width);
        try_run(py, 1, work, |exec| rank::Catalogue::pack(exec, side, chosen, user_length))
            .map(Self)
    }
}

#[pyfunction]
pub fn top<'py>(
    py: Python<'py>,
    form: FactorFormIn,
    catalogue: &Catalogue,
    filter: FilterIn,
    length: usize,
    threads: usize,
) -> PyResult<ListsOut<'py>> {
    let (form, catalogue, filter) = (form.get(), &catalogue.0, filter.get());
    let count = form.users.biases.len();
    let mut out = ListsOut::new(py, count, length)?;
    let lists = out.get();
    let work = count * catalogue.size() * (form.users.width + 1) + selection_work(&lists);
    run(py, if count > 1 { threads } else { 1 }, work, |exec| {
        tiles::top(exec, form, catalogue, &filter, lists)
    })?;
    Ok(out)
}

#[pyfunction]
pub fn top_of_scores<'py>(
    py: Python<'py>,
    scores: In<f64>,
    items: In<u32>,
    catalogue_size: usize,
    filter: FilterIn,
    length: usize,
    threads: usize,
) -> PyResult<ListsOut<'py>> {
    let (items, filter) = (items.get(), filter.get());
    let count = match *scores.shape() {
        [rows, _] => rows,
        _ => scores.get().len() / items.len().max(1),
    };
    let scores = scores.get();
    require(scores.len() == count * items.len(), "expected a score for each list and item")?;
    let mut out = ListsOut::new(py, count, length)?;
    let lists = out.get();
    run(py, threads, 10 * scores.len() + selection_work(&lists), |exec| {
        rank::from_scores(exec, scores, items, catalogue_size, &filter, lists)
    })?;
    Ok(out)
}

#[pyfunction]
pub fn top_of_pairs<'py>(
    py: Python<'py>,
    pairs: SparseIn,
    scores: In<f64>,
    catalogue_size: usize,
    filter: FilterIn,
    length: usize,
    threads: usize,
) -> PyResult<ListsOut<'py>> {
    let (pairs, scores, filter) = (pairs.get(), scores.get(), filter.get());
    let mut out = ListsOut::new(py, pairs.rows(), length)?;
    let lists = out.get();
    run(py, threads, 30 * scores.len() + selection_work(&lists), |exec| {
        rank::from_pairs(exec, pairs, scores, catalogue_size, &filter, lists)
    })?;
    Ok(out)
}

#[pyfunction]
pub fn diversified<'py>(
    py: Python<'py>,
    pools: (In<u32>, In<f64>),
    items: SideIn,
    centre: In<f32>,
    diversity: f32,
    length: usize,
    threads: usize,
) -> PyResult<ListsOut<'py>> {
    let (pool_items, pool_scores, pool_length) = (pools.0.get(), pools.1.get(), pools.0.width());
    let (items, centre) = (items.get(), centre.get());
    let picker = Diversity { pool_items, pool_scores, pool_length, items, centre, diversity };
    let mut out = ListsOut::new(py, pools.0.shape()[0], length)?;
    let lists = out.get();
    run(py, threads, pool_items.len() * length * (items.width + 30), |exec| {
        picker.pick(exec, lists)
    })?;
    Ok(out)
}
