//! Predictions and lists.

use latentia::serve::predict::{Form, Side};
use latentia::serve::rank::tiles::{self, Catalogue};
use latentia::serve::rank::{self, Filter, Lists};
use pyo3::prelude::*;

use crate::arrays::{In, Out, SparseIn};
use crate::runner::run;

/// The offset, then the biases and the factors of the users, then those of the items.
#[derive(FromPyObject)]
pub struct FormIn<'py>(f64, In<'py, f32>, In<'py, f32>, In<'py, f32>, In<'py, f32>);

impl FormIn<'_> {
    fn get(&self) -> Form<'_> {
        let users = Side { biases: self.1.get(), factors: self.2.get(), width: self.2.width() };
        let items = Side { biases: self.3.get(), factors: self.4.get(), width: self.4.width() };
        Form { offset: self.0, users, items }
    }
}

/// The items, the basis, the panels, their bounds, and the extremes.
#[derive(FromPyObject)]
pub struct CatalogueIn<'py>(In<'py, u32>, In<'py, f32>, In<'py, f32>, In<'py, f32>, [f32; 2]);

/// What is allowed, what was seen, and each list's row of that.
#[derive(FromPyObject)]
pub struct FilterIn<'py>(Option<In<'py, bool>>, SparseIn<'py>, In<'py, u32>);

impl FilterIn<'_> {
    fn get(&self) -> Filter<'_> {
        Filter {
            allowed: self.0.as_ref().map(In::get),
            seen: self.1.get(),
            seen_rows: self.2.get(),
        }
    }
}

#[derive(FromPyObject)]
pub struct ListsOut<'py>(Out<'py, u32>, Out<'py, f64>);

impl ListsOut<'_> {
    pub fn get(&mut self) -> Lists<'_> {
        Lists { length: self.0.width(), items: self.0.get(), scores: self.1.get() }
    }
}

#[pyfunction]
pub fn predict(
    py: Python,
    form: FormIn,
    mean: f64,
    users: In<u32>,
    items: In<u32>,
    mut out: Out<f64>,
    threads: usize,
) -> PyResult<()> {
    let (form, users, items, out) = (form.get(), users.get(), items.get(), out.get());
    run(py, threads, out.len() * (30 + form.users.width), |exec| {
        form.predict(exec, mean, users, items, out)
    })
}

#[pyfunction]
pub fn top(
    py: Python,
    form: FormIn,
    packed: CatalogueIn,
    filter: FilterIn,
    mut out: ListsOut,
    threads: usize,
) -> PyResult<()> {
    let (items, panels, bounds) = (packed.0.get(), packed.2.cast(), packed.3.cast());
    let catalogue = Catalogue { items, basis: packed.1.get(), panels, bounds, extremes: packed.4 };
    let (form, filter, out) = (form.get(), filter.get(), out.get());
    let lists = form.users.biases.len();
    let work = lists * items.len() * (form.users.width + 1) + 1000 * out.items.len();
    run(py, if lists > 1 { threads } else { 1 }, work, |exec| {
        tiles::top(exec, form, &catalogue, filter, out)
    })
}

#[pyfunction]
pub fn top_of_scores(
    py: Python,
    scores: In<f64>,
    items: In<u32>,
    catalogue: usize,
    filter: FilterIn,
    mut out: ListsOut,
    threads: usize,
) -> PyResult<()> {
    let (scores, items, filter, out) = (scores.get(), items.get(), filter.get(), out.get());
    run(py, threads, 10 * scores.len() + 1000 * out.items.len(), |exec| {
        rank::from_scores(exec, scores, items, catalogue, filter, out)
    })
}
