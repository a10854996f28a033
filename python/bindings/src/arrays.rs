//! NumPy arrays borrowed as slices.

use bytemuck::Pod;
use latentia::data::sparse::Sparse;
use numpy::{Element, PyReadonlyArrayDyn, PyReadwriteArrayDyn, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// An aligned array in C order, to read.
pub struct In<'py, T: Element>(PyReadonlyArrayDyn<'py, T>);

/// An aligned array in C order, to write.
pub struct Out<'py, T: Element>(PyReadwriteArrayDyn<'py, T>);

fn check<T: Element>(array: &PyReadonlyArrayDyn<T>) -> PyResult<()> {
    // `as_slice` alone would also let Fortran order through.
    if array.is_c_contiguous() && array.as_slice().is_ok() {
        return Ok(());
    }
    Err(PyValueError::new_err("expected an aligned array in C order"))
}

impl<'py, T: Element> FromPyObject<'_, 'py> for In<'py, T> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let array = object.extract()?;
        check(&array)?;
        Ok(Self(array))
    }
}

impl<'py, T: Element> FromPyObject<'_, 'py> for Out<'py, T> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let array: PyReadwriteArrayDyn<T> = object.extract()?;
        check(&array)?;
        Ok(Self(array))
    }
}

impl<T: Element> In<'_, T> {
    pub fn get(&self) -> &[T] {
        self.0.as_slice().expect("checked on extraction")
    }

    /// The same bytes as another type: floats as chunks, or `int64` as `usize`.
    pub fn cast<U: Pod>(&self) -> &[U]
    where
        T: Pod,
    {
        if self.0.is_empty() { &[] } else { bytemuck::cast_slice(self.get()) }
    }

    /// The length of the last axis.
    pub fn width(&self) -> usize {
        self.0.shape().last().copied().unwrap_or(1)
    }
}

impl<T: Element> Out<'_, T> {
    pub fn get(&mut self) -> &mut [T] {
        self.0.as_slice_mut().expect("checked on extraction")
    }

    pub fn cast<U: Pod>(&mut self) -> &mut [U]
    where
        T: Pod,
    {
        if self.0.is_empty() { &mut [] } else { bytemuck::cast_slice_mut(self.get()) }
    }

    pub fn width(&self) -> usize {
        self.0.shape().last().copied().unwrap_or(1)
    }
}

/// Starts, columns and values.
#[derive(FromPyObject)]
pub struct SparseIn<'py>(In<'py, i64>, In<'py, u32>, In<'py, f32>);

impl SparseIn<'_> {
    pub fn get(&self) -> Sparse<'_> {
        Sparse { starts: self.0.cast(), columns: self.1.get(), values: self.2.get() }
    }
}
