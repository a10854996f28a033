//! Sums of errors.

use latentia::metrics;
use pyo3::prelude::*;

use crate::arrays::In;
use crate::runner::run;

/// The squared and the absolute errors, as Python gets them.
pub fn as_tuple(errors: metrics::Errors) -> (f64, f64) {
    (errors.squared, errors.absolute)
}

#[pyfunction]
pub fn errors(py: Python, actual: In<f64>, predicted: In<f64>) -> PyResult<(f64, f64)> {
    let (actual, predicted) = (actual.get(), predicted.get());
    run(py, 1, 0, |_| as_tuple(metrics::errors(actual, predicted)))
}

#[pyfunction]
pub fn errors_from(py: Python, actual: In<f64>, constant: f64) -> PyResult<(f64, f64)> {
    let actual = actual.get();
    run(py, 1, 0, |_| as_tuple(metrics::errors_from(actual, constant)))
}
