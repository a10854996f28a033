//! `Recommender`'s blend, and the recency that goes into it.

use latentia::data::recency;
use latentia::serve::rank::blend::{self, Blend, Liking, Mix, WeightSum};
use pyo3::prelude::*;

use crate::arrays::{In, Out, SparseIn, require};
use crate::item_weights::ItemWeights;
use crate::runner::{run, try_run};
use crate::serving::{FactorFormIn, FilterIn, ListsOut, SideIn};

#[derive(FromPyObject)]
pub struct LikingIn<'py> {
    predictions: FactorFormIn<'py>,
    centre: f64,
    unit: f64,
    power: f32,
}

#[derive(FromPyObject)]
pub struct MixIn<'py> {
    neighbor_weight: f32,
    factor_weight: f32,
    base: In<'py, f32>,
    boost: In<'py, f32>,
    liking: Option<LikingIn<'py>>,
}

impl MixIn<'_> {
    fn get(&self) -> Mix<'_> {
        Mix {
            neighbor_weight: self.neighbor_weight,
            factor_weight: self.factor_weight,
            base: self.base.get(),
            boost: self.boost.get(),
            liking: self.liking.as_ref().map(
                |&LikingIn { ref predictions, centre, unit, power }| Liking {
                    predictions: predictions.get(),
                    centre,
                    unit,
                    power,
                },
            ),
        }
    }
}

#[pyfunction]
pub fn mixed<'py>(
    py: Python<'py>,
    mix: MixIn,
    lists: In<u32>,
    items: In<u32>,
    neighbor_scores: In<f64>,
    factor_scores: In<f64>,
    threads: usize,
) -> PyResult<Out<'py, f64>> {
    let (mix, lists, items) = (mix.get(), lists.get(), items.get());
    let (parts, mut out) =
        ([neighbor_scores.get(), factor_scores.get()], Out::empty(py, &[items.len()])?);
    let scores = out.get();
    run(py, threads, 200 * items.len(), |exec| mix.pairs(exec, lists, items, parts, scores))?;
    Ok(out)
}

#[derive(FromPyObject)]
pub struct WeightSumIn<'py> {
    weights: Bound<'py, ItemWeights>,
    histories: SparseIn<'py>,
    rows: In<'py, u32>,
}

impl WeightSumIn<'_> {
    fn get(&self) -> WeightSum<'_> {
        WeightSum {
            weights: &self.weights.get().0,
            histories: self.histories.get(),
            rows: self.rows.get(),
        }
    }
}

#[pyclass(frozen)]
pub struct FactorPanels(blend::FactorPanels);

#[pymethods]
impl FactorPanels {
    #[new]
    fn new(py: Python, items: SideIn) -> PyResult<Self> {
        let items = items.get();
        try_run(py, 1, 0, |exec| blend::FactorPanels::pack(exec, items)).map(Self)
    }
}

#[pyfunction]
pub fn top_of_blend<'py>(
    py: Python<'py>,
    mix: MixIn,
    sums: Vec<WeightSumIn>,
    factors: FactorFormIn,
    panels: &FactorPanels,
    filter: FilterIn,
    length: usize,
    threads: usize,
) -> PyResult<ListsOut<'py>> {
    let blend = Blend {
        sums: sums.iter().map(WeightSumIn::get).collect(),
        factors: factors.get(),
        panels: &panels.0,
        mix: mix.get(),
    };
    let (count, filter) = (blend.factors.users.size(), filter.get());
    let mut out = ListsOut::new(py, count, length)?;
    let lists = out.get();
    let work = count * (blend.mix.base.len() * (blend.factors.users.width + 20) + 2000 * length);
    run(py, if count > 1 { threads } else { 1 }, work, |exec| blend.top(exec, &filter, lists))?;
    Ok(out)
}

#[pyfunction]
pub fn decayed_counts<'py>(
    py: Python<'py>,
    keys: In<u32>,
    times: In<f64>,
    size: usize,
    half_life: f64,
) -> PyResult<Out<'py, f64>> {
    let (keys, times, mut out) = (keys.get(), times.get(), Out::zeros(py, &[size])?);
    require(half_life > 0.0 && !times.is_empty(), "expected some times and a half-life")?;
    let counts = out.get();
    run(py, 1, 50 * keys.len(), |exec| {
        recency::decayed_counts(exec, keys, times, half_life, counts)
    })?;
    Ok(out)
}

#[pyfunction]
pub fn faded<'py>(
    py: Python<'py>,
    rows: SparseIn,
    times: In<f64>,
    power: f32,
    threads: usize,
) -> PyResult<Out<'py, f32>> {
    let (rows, times) = (rows.get(), times.get());
    let mut out = Out::empty(py, &[times.len()])?;
    let values = out.get();
    run(py, threads, 200 * times.len(), |exec| recency::fade(exec, rows, times, power, values))?;
    Ok(out)
}
