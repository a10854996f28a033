//! What a user's ratings near some time say about another rating at that time.

use latentia::serve::nearby::{Asked, Nearby, Rated};
use pyo3::prelude::*;

use crate::arrays::{In, Out, SparseIn};
use crate::runner::run;

#[pyfunction]
pub fn nearby_terms<'py>(
    py: Python<'py>,
    rated: (SparseIn, In<f64>, In<f64>, Option<In<f32>>),
    asked: (In<i64>, In<f64>, In<f64>),
    scales: In<f64>,
    horizon: f64,
    damping: f64,
    weights: In<f64>,
    threads: usize,
) -> PyResult<Out<'py, f64>> {
    let (rows, rating_weights) = rated.0.weighted(&rated.3)?;
    let rated =
        Rated { rows, times: rated.1.get(), residuals: rated.2.get(), weights: rating_weights };
    let asked = Asked { starts: asked.0.cast(), times: asked.1.get(), predictions: asked.2.get() };
    let (scales, outputs) = (scales.get(), weights.width());
    let nearby = Nearby { scales, horizon, damping, weights: weights.get(), outputs };
    let mut out = Out::zeros(py, &[asked.times.len(), outputs])?;
    let (values, work) = (out.get(), 200 * scales.len() * (rated.times.len() + asked.times.len()));
    run(py, threads, work, |exec| nearby.add(exec, rated, asked, values))?;
    Ok(out)
}
