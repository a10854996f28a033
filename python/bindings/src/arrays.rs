//! NumPy arrays borrowed as slices, and new ones for results.

use bytemuck::Pod;
use latentia::data::sparse::Sparse;
use latentia::data::weights::Weights;
use latentia::linalg::decompositions::MatRef;
use latentia::linalg::padded::{Matrix, Padded};
use numpy::{Element, PyReadonlyArrayDyn, PyReadwriteArrayDyn, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyTuple;
use pyo3::{intern, prelude::*};

/// An array to read. One that is not aligned and in C order is copied first.
pub struct In<'py, T: Element>(PyReadonlyArrayDyn<'py, T>);

/// An aligned array in C order, to write.
pub struct Out<'py, T: Element>(PyReadwriteArrayDyn<'py, T>);

fn is_plain<T: Element>(array: &PyReadonlyArrayDyn<T>) -> bool {
    // `as_slice` alone would also let Fortran order through.
    array.is_c_contiguous() && array.as_slice().is_ok()
}

pub fn require(condition: bool, otherwise: &'static str) -> PyResult<()> {
    if condition { Ok(()) } else { Err(PyValueError::new_err(otherwise)) }
}

pub fn checked_side(side: usize) -> PyResult<usize> {
    require(side < 2, "expected side 0 for the users or 1 for the items").map(|()| side)
}

impl<'py, T: Element> FromPyObject<'_, 'py> for In<'py, T> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let array = object.extract()?;
        if is_plain(&array) {
            return Ok(Self(array));
        }
        Ok(Self(object.call_method0(intern!(object.py(), "copy"))?.extract()?))
    }
}

impl<'py, T: Element> FromPyObject<'_, 'py> for Out<'py, T> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let array: PyReadwriteArrayDyn<T> = object.extract()?;
        require(is_plain(&array), "expected an aligned array in C order")?;
        Ok(Self(array))
    }
}

impl<'py, T: Element> IntoPyObject<'py> for Out<'py, T> {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = std::convert::Infallible;

    fn into_pyobject(self, _: Python<'py>) -> Result<Self::Output, Self::Error> {
        Ok(self.0.as_any().clone())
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

    pub fn shape(&self) -> &[usize] {
        self.0.shape()
    }

    fn matrix_shape(&self) -> PyResult<[usize; 2]> {
        self.shape().try_into().map_err(|_| PyValueError::new_err("expected a matrix"))
    }

    /// The length of the last axis.
    pub fn width(&self) -> usize {
        self.0.shape().last().copied().unwrap_or(1)
    }
}

impl In<'_, f32> {
    pub fn matrix(&self) -> PyResult<Matrix<'_>> {
        let [rows, width] = self.matrix_shape()?;
        Ok(Matrix { values: self.get(), rows, width })
    }
}

impl In<'_, f64> {
    pub fn matrix(&self) -> PyResult<MatRef<'_, f64>> {
        let [rows, width] = self.matrix_shape()?;
        Ok(MatRef::from_row_major_slice(self.get(), rows, width))
    }
}

impl<'py> Out<'py, f32> {
    pub fn unpadded(py: Python<'py>, matrix: &Padded) -> PyResult<Self> {
        let mut out = Self::empty(py, &matrix.shape())?;
        let values = out.get();
        py.detach(|| matrix.copy_to(values));
        Ok(out)
    }
}

impl<'py> Out<'py, f64> {
    pub fn from_matrix(py: Python<'py>, matrix: MatRef<f64>) -> PyResult<Self> {
        let mut out = Self::empty(py, &[matrix.nrows(), matrix.ncols()])?;
        let values = matrix.row_iter().flat_map(|row| row.iter());
        out.get().iter_mut().zip(values).for_each(|(to, from)| *to = *from);
        Ok(out)
    }
}

// NumPy's own functions allocate, because they raise MemoryError where the numpy crate would panic.
impl<'py, T: Element> Out<'py, T> {
    pub fn empty(py: Python<'py>, shape: &[usize]) -> PyResult<Self> {
        static EMPTY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        Self::allocate(EMPTY.import(py, "numpy", "empty")?, shape)
    }

    pub fn zeros(py: Python<'py>, shape: &[usize]) -> PyResult<Self> {
        static ZEROS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        Self::allocate(ZEROS.import(py, "numpy", "zeros")?, shape)
    }

    fn allocate(function: &Bound<'py, PyAny>, shape: &[usize]) -> PyResult<Self> {
        let py = function.py();
        function.call1((PyTuple::new(py, shape)?, T::get_dtype(py)))?.extract()
    }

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

    /// With a weight for each entry, or with none.
    pub fn weighted<'a>(
        &'a self,
        weights: &'a Option<In<f32>>,
    ) -> PyResult<(Sparse<'a>, Weights<'a>)> {
        let (matrix, weights) = (self.get(), weights.as_ref().map(In::get));
        let fits = weights.is_none_or(|weights| weights.len() == matrix.columns.len());
        require(fits, "expected a weight for each entry").map(|()| (matrix, weights))
    }
}
