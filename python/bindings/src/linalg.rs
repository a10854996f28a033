//! Products and decompositions.

use latentia::data::sparse::Sparse;
use latentia::linalg::decompositions::{self, MatMut, MatRef};
use latentia::linalg::padded::Matrix;
use latentia::linalg::sparse_products::{self, Entries};
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use crate::arrays::{In, Out, SparseIn, require};
use crate::runner::{run, try_run};
use crate::sparse::{GrownRows, grown_rows};

const MISMATCH: &str = "expected as many columns on the left as rows on the right";

#[pyfunction]
pub fn product<'py>(py: Python<'py>, a: In<f64>, b: In<f64>) -> PyResult<Out<'py, f64>> {
    let (a, b) = (a.matrix()?, b.matrix()?);
    require(a.ncols() == b.nrows(), MISMATCH)?;
    let mut out = Out::empty(py, &[a.nrows(), b.ncols()])?;
    let result = MatMut::from_row_major_slice_mut(out.get(), a.nrows(), b.ncols());
    // faer cannot be stopped part of the way, so there is no use in watching for Ctrl-C.
    run(py, 1, 0, |_| decompositions::product_into(result, a, b))?;
    Ok(out)
}

fn square<'a>(matrix: &'a In<f64>) -> PyResult<MatRef<'a, f64>> {
    let matrix = matrix.matrix()?;
    require(matrix.nrows() == matrix.ncols(), "expected a square matrix").map(|()| matrix)
}

type Values<'py> = Bound<'py, PyArray1<f64>>;

#[pyfunction]
pub fn eigh<'py>(py: Python<'py>, matrix: In<f64>) -> PyResult<(Values<'py>, Out<'py, f64>)> {
    let matrix = square(&matrix)?;
    let (values, vectors) = try_run(py, 1, 0, |_| decompositions::eigh(matrix))?;
    Ok((values.into_pyarray(py), Out::from_matrix(py, vectors.as_ref())?))
}

#[pyfunction]
pub fn svd<'py>(
    py: Python<'py>,
    matrix: In<f64>,
) -> PyResult<(Out<'py, f64>, Values<'py>, Out<'py, f64>)> {
    let matrix = square(&matrix)?;
    let (left, values, right) = try_run(py, 1, 0, |_| decompositions::svd(matrix))?;
    let [left, right] = [left, right].map(|vectors| Out::from_matrix(py, vectors.as_ref()));
    Ok((left?, values.into_pyarray(py), right?))
}

#[pyfunction]
pub fn gram<'py>(py: Python<'py>, rows: In<f32>, threads: usize) -> PyResult<Out<'py, f64>> {
    let rows = rows.matrix()?;
    let gram = try_run(py, threads, rows.values.len() * rows.width / 2, |exec| rows.gram(exec))?;
    Out::from_matrix(py, gram.as_ref())
}

#[pyfunction]
pub fn multiply<'py>(
    py: Python<'py>,
    rows: In<f32>,
    matrix: In<f64>,
    threads: usize,
) -> PyResult<Out<'py, f32>> {
    let (rows, matrix) = (rows.matrix()?, matrix.matrix()?);
    require(rows.width == matrix.nrows(), MISMATCH)?;
    let mut out = Out::empty(py, &[rows.rows, matrix.ncols()])?;
    let product = out.get();
    try_run(py, threads, product.len() * rows.width, |exec| rows.multiply(exec, matrix, product))?;
    Ok(out)
}

fn times_dense<'py>(
    py: Python<'py>,
    left: (Sparse, Entries),
    right: Matrix,
    threads: usize,
) -> PyResult<Out<'py, f32>> {
    let mut out = Out::empty(py, &[left.0.rows(), right.width])?;
    let product = out.get();
    try_run(py, threads, 4 * left.0.columns.len() * right.width, |exec| {
        sparse_products::times_dense(exec, left, right, product)
    })?;
    Ok(out)
}

#[pyfunction]
pub fn implicit_terms<'py>(
    py: Python<'py>,
    rated: SparseIn,
    vectors: In<f32>,
    threads: usize,
) -> PyResult<Out<'py, f32>> {
    times_dense(py, (rated.get(), Entries::Normalized), vectors.matrix()?, threads)
}

#[pyfunction]
pub fn sparse_times_dense<'py>(
    py: Python<'py>,
    left: SparseIn,
    right: In<f32>,
    threads: usize,
) -> PyResult<Out<'py, f32>> {
    times_dense(py, (left.get(), Entries::Values), right.matrix()?, threads)
}

#[pyfunction]
pub fn sparse_times_sparse<'py>(
    py: Python<'py>,
    left: SparseIn,
    right: SparseIn,
    width: usize,
    threads: usize,
) -> PyResult<GrownRows<'py>> {
    let (left, right) = (left.get(), right.get());
    let work = 20 * left.columns.len() * right.columns.len().div_ceil(right.rows().max(1));
    grown_rows(py, left.rows(), threads, work, |exec, lengths| {
        sparse_products::times_sparse(exec, left, (right, width), lengths)
    })
}
