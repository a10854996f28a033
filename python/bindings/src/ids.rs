//! Integer ids.

use latentia::data::ids;
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use crate::arrays::{In, Out};
use crate::runner::run;

#[pyclass(frozen)]
pub struct IdTable(ids::IdTable);

#[pymethods]
impl IdTable {
    #[new]
    fn new(ids: In<i64>) -> Self {
        Self(ids::IdTable::new(ids.get()))
    }

    fn find(&self, id: i64) -> u32 {
        self.0.find(id)
    }

    fn find_all(
        &self,
        py: Python,
        ids: In<i64>,
        mut out: Out<u32>,
        threads: usize,
    ) -> PyResult<()> {
        let (ids, out) = (ids.get(), out.get());
        run(py, threads, 20 * ids.len(), |exec| self.0.find_all(exec, ids, out))
    }
}

#[pyfunction]
pub fn distinct<'py>(py: Python<'py>, ids: In<i64>) -> PyResult<Bound<'py, PyArray1<i64>>> {
    let ids = ids.get();
    Ok(run(py, 1, 50 * ids.len(), |exec| ids::distinct(exec, ids))?.into_pyarray(py))
}
