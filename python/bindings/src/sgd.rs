//! The gradient kernels.

use latentia::LANES;
use latentia::neighbors::links::LinkRates;
use latentia::train::sgd::gradient::Gradient;
use latentia::train::sgd::grid::{self, Grid};
use latentia::train::sgd::plan::{self, Layout};
use latentia::train::sgd::runs::{Neighborhood, Runs};
use latentia::train::sgd::{self, Rates, Tables};
use pyo3::prelude::*;

use crate::arrays::{In, Out, SparseIn};
use crate::data::pair;
use crate::neighbors::links;
use crate::runner::run;

/// The factor rate, the bias rate and the cap on errors.
#[derive(FromPyObject)]
pub struct RatesIn(f32, f32, f32);

impl RatesIn {
    fn get(&self) -> Rates {
        Rates { factor: self.0, bias: self.1, cap: self.2 }
    }
}

#[derive(FromPyObject)]
pub struct TablesOut<'py>(Out<'py, f32>, Out<'py, f32>);

impl TablesOut<'_> {
    fn get(&mut self) -> Tables<'_> {
        Tables { stride: self.0.width() / LANES, rows: self.0.cast(), columns: self.1.cast() }
    }
}

fn work(ratings: usize, stride: usize) -> usize {
    ratings * (30 + 8 * stride)
}

#[pyfunction]
pub fn settle(py: Python, mut table: Out<f32>, threads: usize) -> PyResult<f64> {
    let (stride, table) = (table.width() / LANES, table.cast());
    run(py, threads, 10 * table.len(), |exec| sgd::settle(exec, table, stride))
}

#[pyfunction]
pub fn bucket(
    py: Python,
    matrix: SparseIn,
    offset: f32,
    order: In<u32>,
    stripes: In<i64>,
    places: In<u32>,
    mut entries: Out<u32>,
    mut starts: Out<i64>,
    threads: usize,
) -> PyResult<()> {
    let layout = Layout { order: order.get(), stripes: stripes.cast(), places: places.cast() };
    let (matrix, entries, starts) = (matrix.get(), entries.cast(), starts.cast());
    run(py, threads, 50 * entries.len(), |exec| {
        plan::bucket(exec, matrix, offset, &layout, entries, starts)
    })
}

#[pyfunction]
pub fn grid_epoch(
    py: Python,
    plan: (In<u32>, In<i64>, In<i64>, In<i64>),
    mut tables: TablesOut,
    rates: RatesIn,
    salt: usize,
    hogwild: bool,
    threads: usize,
) -> PyResult<(f64, f64)> {
    let grid = Grid {
        entries: plan.0.cast(),
        starts: plan.1.cast(),
        row_bounds: plan.2.cast(),
        column_bounds: plan.3.cast(),
    };
    let (tables, rates) = (tables.get(), rates.get());
    let epoch = if hogwild { grid::hogwild_epoch } else { grid::epoch };
    run(py, threads, work(grid.entries.len(), tables.stride), |exec| {
        pair(epoch(exec, &grid, tables, rates, salt))
    })
}

/// Neighbours, their weights, the deviations, two rates and two penalties.
#[derive(FromPyObject)]
pub struct NeighborhoodIn<'py>(In<'py, u32>, Out<'py, f32>, In<'py, f32>, [f32; 2], [f32; 2]);

#[pyfunction]
pub fn runs_epoch(
    py: Python,
    ratings: SparseIn,
    offset: f32,
    order: In<u32>,
    mut tables: TablesOut,
    rates: RatesIn,
    mut implicit: (Out<f32>, f32, f32),
    mut neighborhood: Option<NeighborhoodIn>,
    hogwild: bool,
    threads: usize,
) -> PyResult<(f64, f64, f64)> {
    let (neighborhood, weights) = neighborhood
        .as_mut()
        .map(|NeighborhoodIn(neighbors, weights, deviations, rates, penalties)| {
            let rates = LinkRates { rates: *rates, penalties: *penalties };
            let (links, deviations) = (links(neighbors), deviations.get());
            (Neighborhood { links, deviations, rates }, weights.cast())
        })
        .unzip();
    let (tables, weights) = (tables.get(), weights.unwrap_or_default());
    let chunks = 2 * tables.stride + neighborhood.as_ref().map_or(0, |hood| 8 * hood.links.chunks);
    let runs = Runs {
        ratings: ratings.get(),
        offset,
        order: order.get(),
        rates: rates.get(),
        implicit_rate: implicit.1,
        implicit_penalty: implicit.2,
        neighborhood,
    };
    let (vectors, threads) = (implicit.0.cast(), if hogwild { threads } else { 1 });
    let (errors, penalty) = run(py, threads, work(runs.ratings.columns.len(), chunks), |exec| {
        runs.epoch(exec, tables, vectors, weights, hogwild)
    })?;
    Ok((errors.squared, errors.absolute, penalty))
}

#[pyfunction]
pub fn user_epoch(
    py: Python,
    ratings: SparseIn,
    offset: f32,
    order: In<u32>,
    mut tables: TablesOut,
    rates: RatesIn,
    hogwild: bool,
    threads: usize,
) -> PyResult<(f64, f64)> {
    let gradient = Gradient { ratings: ratings.get(), offset, rates: rates.get() };
    let (order, tables, threads) = (order.get(), tables.get(), if hogwild { threads } else { 1 });
    run(py, threads, work(gradient.ratings.columns.len(), tables.stride), |exec| {
        pair(gradient.user_epoch(exec, order, tables, hogwild))
    })
}

#[pyfunction]
pub fn accelerate(
    py: Python,
    ratings: SparseIn,
    offset: f32,
    tables: (In<f32>, In<f32>),
    rates: RatesIn,
    momentum: f32,
    mut velocity: Out<f32>,
    threads: usize,
) -> PyResult<(f64, f64)> {
    let gradient = Gradient { ratings: ratings.get(), offset, rates: rates.get() };
    let (stride, velocity) = (velocity.width() / LANES, velocity.cast());
    let tables = [tables.0.cast(), tables.1.cast()];
    run(py, threads, work(gradient.ratings.columns.len(), stride), |exec| {
        pair(gradient.accelerate(exec, tables, stride, momentum, velocity))
    })
}
