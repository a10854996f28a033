//! The trainer of SVD++ and the learned neighbourhoods.

use latentia::neighbors::links::{LinkRates, LinkTable};
use latentia::train::sgd::item_terms::ItemTerms;
use latentia::train::sgd::user_major::UserMajorEpoch;
use pyo3::prelude::*;

use crate::arrays::{In, Out, SparseIn};
use crate::runner::{run, try_run};
use crate::sgd::{RatesIn, work};
use crate::tables::tables;

#[derive(FromPyObject)]
pub struct ImplicitRatesIn {
    rate: f32,
    penalty: f32,
}

#[derive(FromPyObject)]
pub struct NeighborRatesIn {
    rates: [f32; 2],
    penalties: [f32; 2],
}

#[pyclass]
pub struct UserMajorSgd {
    /// The caller's arrays, which each epoch borrows anew.
    by_user: Py<PyAny>,
    weights: Py<PyAny>,
    unrated: Py<PyAny>,
    deviations: Py<PyAny>,
    terms: ItemTerms,
}

#[pymethods]
impl UserMajorSgd {
    #[new]
    fn new(
        py: Python,
        by_user: Py<PyAny>,
        weights: Py<PyAny>,
        unrated: Py<PyAny>,
        items: usize,
        factors: usize,
        neighbors: Option<SparseIn>,
        deviations: Py<PyAny>,
    ) -> PyResult<Self> {
        let borrowed: SparseIn = by_user.extract(py)?;
        let given = weights.extract(py)?;
        let (ratings, neighbors) =
            (borrowed.weighted(&given)?, neighbors.as_ref().map(SparseIn::get));
        let flags: Option<In<bool>> = unrated.extract(py)?;
        let flags = flags.as_ref().map_or(&[][..], In::get);
        let terms =
            try_run(py, 1, 0, |_| ItemTerms::new(ratings, flags, items, factors, neighbors))?;
        Ok(Self { by_user, weights, unrated, deviations, terms })
    }

    fn epoch(
        &mut self,
        py: Python,
        offset: f32,
        order: In<u32>,
        mut users: Out<f32>,
        mut items: Out<f32>,
        rates: RatesIn,
        implicit: ImplicitRatesIn,
        neighbor: NeighborRatesIn,
        hogwild: bool,
        threads: usize,
    ) -> PyResult<(f64, f64, f64)> {
        let by_user: SparseIn = self.by_user.extract(py)?;
        let deviations: Option<In<f32>> = self.deviations.extract(py)?;
        let unrated: Option<In<bool>> = self.unrated.extract(py)?;
        let weights = self.weights.extract(py)?;
        let (ratings, weights) = by_user.weighted(&weights)?;
        let epoch = UserMajorEpoch {
            unrated: unrated.as_ref().map_or(&[], In::get),
            ratings,
            weights,
            deviations: deviations.as_ref().map_or(&[], In::get),
            offset,
            order: order.get(),
            rates: rates.get(),
            implicit_rate: implicit.rate,
            implicit_penalty: implicit.penalty,
            link_rates: LinkRates { rates: neighbor.rates, penalties: neighbor.penalties },
        };
        let (tables, terms) = (tables(&mut users, &mut items)?, &mut self.terms);
        let link_chunks = terms.links.as_ref().map_or(0, |table| table.links().chunks);
        let work = work(epoch.ratings.columns.len(), 2 * tables.stride + 8 * link_chunks);
        let threads = if hogwild { threads } else { 1 };
        let (errors, penalty) =
            run(py, threads, work, |exec| epoch.run(exec, tables, terms, hogwild))?;
        Ok((errors.squared, errors.absolute, penalty))
    }

    fn set_implicit(&mut self, values: In<f32>) {
        self.terms.implicit.copy_from(values.get());
    }

    fn set_weights(&mut self, py: Python, weights: SparseIn, offsets: In<f32>) -> PyResult<()> {
        let (weights, offsets) = (weights.get(), offsets.get());
        self.terms.links = Some(try_run(py, 1, 0, |_| LinkTable::with_weights(weights, offsets))?);
        Ok(())
    }

    fn implicit<'py>(&self, py: Python<'py>) -> PyResult<Out<'py, f32>> {
        Out::unpadded(py, &self.terms.implicit)
    }

    fn weights<'py>(&self, py: Python<'py>) -> PyResult<(Out<'py, f32>, Out<'py, f32>)> {
        let shape = &[self.terms.links.as_ref().map_or(0, |table| table.count())];
        let (mut w, mut c) = (Out::empty(py, shape)?, Out::empty(py, shape)?);
        if let Some(table) = &self.terms.links {
            table.copy_weights_to([w.get(), c.get()]);
        }
        Ok((w, c))
    }
}
