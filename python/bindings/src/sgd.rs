//! The gradient kernels.

use latentia::LANES;
use latentia::train::sgd::grid::{self, GridPlan};
use latentia::train::sgd::plan::{self, GridLayout, WEIGHTED};
use latentia::train::sgd::summed_gradient::SummedGradient;
use latentia::train::sgd::{self, Rates, Tables};
use pyo3::prelude::*;

use crate::arrays::{In, Out, SparseIn};
use crate::metrics::as_tuple;
use crate::runner::run;
use crate::tables::tables;

#[derive(FromPyObject)]
pub struct RatesIn {
    factor: f32,
    bias: f32,
    error_cap: f32,
    logistic: Option<f32>,
    non_negative: bool,
}

impl RatesIn {
    pub fn get(&self) -> Rates {
        let Self { factor, bias, error_cap, logistic, non_negative } = *self;
        Rates { factor, bias, error_cap, logistic, non_negative }
    }
}

#[derive(FromPyObject)]
pub struct GridPlanIn<'py> {
    entries: In<'py, u32>,
    starts: In<'py, i64>,
    row_bounds: In<'py, i64>,
    column_bounds: In<'py, i64>,
}

impl GridPlanIn<'_> {
    /// For entries of the length `N`.
    fn epoch<const N: usize>(
        &self,
        py: Python,
        tables: Tables,
        rates: Rates,
        salt: usize,
        hogwild: bool,
        threads: usize,
    ) -> PyResult<(f64, f64)> {
        let grid = GridPlan::<N> {
            entries: self.entries.get().as_chunks().0,
            starts: self.starts.cast(),
            row_bounds: self.row_bounds.cast(),
            column_bounds: self.column_bounds.cast(),
        };
        let epoch = if hogwild { grid::hogwild_epoch } else { grid::epoch };
        run(py, threads, work(grid.entries.len(), tables.stride), |exec| {
            as_tuple(epoch(exec, &grid, tables, rates, salt))
        })
    }
}

/// Of an epoch whose steps each move so many chunks.
pub fn work(ratings: usize, chunks: usize) -> usize {
    ratings * (30 + 8 * chunks)
}

#[pyfunction]
pub fn settle(py: Python, mut table: Out<f32>, threads: usize) -> PyResult<f64> {
    let (stride, table) = (table.width() / LANES, table.cast());
    run(py, threads, 10 * table.len(), |exec| sgd::settle(exec, table, stride))
}

#[pyfunction(signature = (matrix, offset, order, stripes, places, threads, blocks = None, weights = None))]
pub fn bucket<'py>(
    py: Python<'py>,
    matrix: SparseIn,
    offset: f32,
    order: In<u32>,
    stripes: In<i64>,
    places: In<u32>,
    threads: usize,
    blocks: Option<usize>,
    weights: Option<In<f32>>,
) -> PyResult<(Out<'py, u32>, Out<'py, i64>)> {
    let layout = GridLayout { order: order.get(), stripes: stripes.cast(), places: places.cast() };
    let ratings @ (matrix, weights) = matrix.weighted(&weights)?;
    let width = if weights.is_some() { WEIGHTED } else { 3 };
    let shape = [layout.stripes.len() - 1, blocks.map_or(layout.stripes.len(), |n| n + 1)];
    let mut out = (Out::empty(py, &[matrix.columns.len(), width])?, Out::empty(py, &shape)?);
    let (entries, starts) = (out.0.get(), out.1.cast());
    run(py, threads, 50 * matrix.columns.len(), |exec| match weights {
        None => {
            plan::bucket::<3>(exec, ratings, offset, &layout, entries.as_chunks_mut().0, starts)
        }
        Some(_) => plan::bucket::<WEIGHTED>(
            exec,
            ratings,
            offset,
            &layout,
            entries.as_chunks_mut().0,
            starts,
        ),
    })?;
    Ok(out)
}

#[pyfunction]
pub fn grid_epoch(
    py: Python,
    plan: GridPlanIn,
    mut users: Out<f32>,
    mut items: Out<f32>,
    rates: RatesIn,
    salt: usize,
    hogwild: bool,
    threads: usize,
) -> PyResult<(f64, f64)> {
    let epoch = if plan.entries.width() == WEIGHTED {
        GridPlanIn::epoch::<WEIGHTED>
    } else {
        GridPlanIn::epoch::<3>
    };
    epoch(&plan, py, tables(&mut users, &mut items)?, rates.get(), salt, hogwild, threads)
}

#[pyfunction]
pub fn user_epoch(
    py: Python,
    ratings: SparseIn,
    weights: Option<In<f32>>,
    offset: f32,
    order: In<u32>,
    mut users: Out<f32>,
    mut items: Out<f32>,
    rates: RatesIn,
    hogwild: bool,
    threads: usize,
) -> PyResult<(f64, f64)> {
    let (ratings, weights) = ratings.weighted(&weights)?;
    let gradient = SummedGradient { ratings, weights, offset, rates: rates.get() };
    let (order, tables) = (order.get(), tables(&mut users, &mut items)?);
    let threads = if hogwild { threads } else { 1 };
    run(py, threads, work(gradient.ratings.columns.len(), tables.stride), |exec| {
        as_tuple(gradient.user_epoch(exec, order, tables, hogwild))
    })
}

#[pyfunction]
pub fn accelerate(
    py: Python,
    ratings: SparseIn,
    weights: Option<In<f32>>,
    offset: f32,
    rows: In<f32>,
    columns: In<f32>,
    rates: RatesIn,
    momentum: f32,
    mut velocity: Out<f32>,
    threads: usize,
) -> PyResult<(f64, f64)> {
    let (ratings, weights) = ratings.weighted(&weights)?;
    let gradient = SummedGradient { ratings, weights, offset, rates: rates.get() };
    let (stride, velocity) = (velocity.width() / LANES, velocity.cast());
    let tables = [rows.cast(), columns.cast()];
    run(py, threads, work(gradient.ratings.columns.len(), stride), |exec| {
        as_tuple(gradient.accelerate(exec, tables, stride, momentum, velocity))
    })
}
