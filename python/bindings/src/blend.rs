//! `Recommender`'s blend.

use latentia::serve::rank::blend::{Blend, Liking, Product, WeightSum};
use latentia::train::mix::Mix;
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use crate::arrays::{In, Out, SparseIn, require};
use crate::item_weights::ItemWeights;
use crate::runner::run;
use crate::serving::{FactorFormIn, FilterIn, ListsOut};

/// The fields of `kernels.Forms`, and of each form, in their order.
#[derive(FromPyObject)]
pub struct FormsIn<'py>(
    usize,
    Vec<(f32, Bound<'py, ItemWeights>, SparseIn<'py>, In<'py, u32>)>,
    Vec<(f32, FactorFormIn<'py>, In<'py, f32>, f32)>,
    Vec<(f32, In<'py, f32>)>,
    Vec<In<'py, f32>>,
    Vec<(FactorFormIn<'py>, f64, f64, f32)>,
);

impl FormsIn<'_> {
    fn get(&self) -> Blend<'_> {
        let Self(size, sums, products, values, boosts, likings) = self;
        let sums = sums.iter().map(|(weight, weights, histories, rows)| WeightSum {
            weight: *weight,
            weights: &weights.get().0,
            histories: histories.get(),
            rows: rows.get(),
        });
        let products = products.iter().map(|(weight, factors, lengths, largest_bias)| Product {
            weight: *weight,
            factors: factors.get(),
            lengths: lengths.get(),
            largest_bias: *largest_bias,
        });
        let likings = likings.iter().map(|&(ref predictions, centre, unit, power)| Liking {
            predictions: predictions.get(),
            centre,
            unit,
            power,
        });
        Blend {
            size: *size,
            sums: sums.collect(),
            products: products.collect(),
            values: values.iter().map(|(weight, values)| (*weight, values.get())).collect(),
            boosts: boosts.iter().map(In::get).collect(),
            likings: likings.collect(),
        }
    }
}

#[pyfunction]
pub fn personal_scores<'py>(
    py: Python<'py>,
    forms: FormsIn,
    candidates: SparseIn,
    threads: usize,
) -> PyResult<Out<'py, f64>> {
    let (blend, candidates) = (forms.get(), candidates.get());
    let mut out = Out::empty(py, &[candidates.columns.len()])?;
    let scores = out.get();
    run(py, threads, 10_000 * scores.len(), |exec| {
        blend.personal_scores(exec, candidates, scores)
    })?;
    Ok(out)
}

#[pyfunction]
pub fn finish_scores(
    py: Python,
    forms: FormsIn,
    candidates: SparseIn,
    mut scores: Out<f64>,
    threads: usize,
) -> PyResult<()> {
    let (blend, candidates, scores) = (forms.get(), candidates.get(), scores.get());
    run(py, threads, 200 * scores.len(), |exec| blend.finish_scores(exec, candidates, scores))
}

#[pyfunction]
pub fn top_of_blend<'py>(
    py: Python<'py>,
    forms: FormsIn,
    count: usize,
    filter: FilterIn,
    length: usize,
    threads: usize,
) -> PyResult<ListsOut<'py>> {
    let (blend, filter) = (forms.get(), filter.get());
    let mut out = ListsOut::new(py, count, length)?;
    let lists = out.get();
    let work = count * (20 * blend.size + 10_000 * length);
    run(py, if count > 1 { threads } else { 1 }, work, |exec| blend.top(exec, &filter, lists))?;
    Ok(out)
}

#[pyfunction]
pub fn mix_likelihood<'py>(
    py: Python<'py>,
    cases: SparseIn,
    inputs: In<f32>,
    settings: In<f32>,
    personal: usize,
    general: usize,
    temperature: f32,
    threads: usize,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let (cases, inputs, settings) = (cases.get(), inputs.get(), settings.get());
    require(
        inputs.len() == settings.len() * cases.columns.len(),
        "expected an input for each setting",
    )?;
    let mix = Mix { cases, inputs, settings, personal, general, temperature };
    Ok(run(py, threads, 10 * inputs.len(), |exec| mix.likelihood(exec))?.into_pyarray(py))
}
