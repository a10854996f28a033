//! The Gibbs sampler.

use latentia::train::gibbs::{self, Chain, Draw, Prior, Sampler};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::arrays::{In, Out, SparseIn, checked_side};
use crate::metrics::as_tuple;
use crate::runner::try_run;

#[pyclass]
pub struct GibbsSampler {
    /// The caller's arrays, which each sweep borrows anew.
    by_user: Py<PyAny>,
    by_item: Py<PyAny>,
    /// The weight of each rating in both orders, if there are weights.
    rating_weights: [Option<Py<PyAny>>; 2],
    sampler: Sampler,
    threads: usize,
}

impl GibbsSampler {
    fn chain(&self, side: usize) -> PyResult<&Chain> {
        Ok(&self.sampler.chains[checked_side(side)?])
    }

    fn ratings<'py>(&self, py: Python<'py>) -> PyResult<[SparseIn<'py>; 2]> {
        Ok([self.by_user.extract(py)?, self.by_item.extract(py)?])
    }

    fn rating_weights<'py>(&self, py: Python<'py>) -> PyResult<[Option<In<'py, f32>>; 2]> {
        let [by_user, by_item] =
            self.rating_weights.each_ref().map(|own| own.as_ref().map(|own| own.extract(py)));
        Ok([by_user.transpose()?, by_item.transpose()?])
    }
}

#[pymethods]
impl GibbsSampler {
    #[classattr]
    const RELAXATION: f32 = gibbs::RELAXATION;

    #[staticmethod]
    fn hyperprior(size: usize, rows: usize) -> (f64, f64, f64, usize, f64) {
        let degrees = gibbs::degrees(size, rows);
        (gibbs::SHAPE, gibbs::RATE, gibbs::SCATTER, degrees, gibbs::LEAST_SHAPE)
    }

    #[new]
    fn new(
        py: Python,
        by_user: Py<PyAny>,
        by_item: Py<PyAny>,
        factors: usize,
        user_biases: In<f32>,
        item_biases: In<f32>,
        seed: u64,
        threads: usize,
        rating_weights: [Option<Py<PyAny>>; 2],
    ) -> PyResult<Self> {
        let borrowed: [SparseIn; 2] = [by_user.extract(py)?, by_item.extract(py)?];
        let ratings = borrowed.each_ref().map(SparseIn::get);
        let biases = [user_biases.get(), item_biases.get()];
        let work = 30 * (biases[0].len() + biases[1].len()) * (factors + 1);
        let sampler =
            try_run(py, threads, work, |exec| Sampler::new(exec, ratings, factors, biases, seed))?;
        Ok(Self { by_user, by_item, rating_weights, sampler, threads })
    }

    fn sweep(&mut self, py: Python) -> PyResult<(f64, f64)> {
        let borrowed = self.ratings(py)?;
        let ratings = borrowed.each_ref().map(SparseIn::get);
        let weights = self.rating_weights(py)?;
        let weights = weights.each_ref().map(|own| own.as_ref().map(In::get));
        let width = self.sampler.chains[0].rows.chunks() * latentia::LANES;
        let visits = ratings[0].columns.len() + 4 * (ratings[0].rows() + ratings[1].rows());
        let work = visits.saturating_mul(width * width);
        try_run(py, self.threads, work, |exec| {
            self.sampler.sweep(exec, ratings, weights).map(as_tuple)
        })
    }

    #[getter]
    fn alpha(&self) -> f64 {
        self.sampler.alpha
    }

    #[setter]
    fn set_alpha(&mut self, alpha: f64) {
        self.sampler.alpha = alpha;
    }

    /// Keeps the noise weights as they are, which is 1 before the first sweep.
    fn fix_weights(&mut self) {
        self.sampler.learns_weights = false;
    }

    fn rows<'py>(&self, py: Python<'py>, side: usize) -> PyResult<Out<'py, f32>> {
        Out::unpadded(py, &self.chain(side)?.rows)
    }

    fn implicit<'py>(&self, py: Python<'py>, side: usize) -> PyResult<Out<'py, f32>> {
        Out::unpadded(py, self.chain(side)?.implicit())
    }

    fn covariance<'py>(&self, py: Python<'py>, side: usize) -> PyResult<Out<'py, f64>> {
        Out::from_matrix(py, self.chain(side)?.prior.covariance().as_ref())
    }

    fn weights<'py>(&self, py: Python<'py>, side: usize) -> PyResult<Out<'py, f32>> {
        let weights = &self.chain(side)?.noise.weights;
        let mut out = Out::empty(py, &[weights.len()])?;
        out.get().copy_from_slice(weights);
        Ok(out)
    }

    // The rest lets tests check each conditional alone. A side's state is its rows, every `y`, the
    // residuals, the prior's mean and precision, `beta`, and the noise weights and their shape.

    fn state<'py>(&self, py: Python<'py>, side: usize) -> PyResult<StateOut<'py>> {
        let Chain { residuals, prior, beta, noise, .. } = self.chain(side)?;
        let precision = Out::from_matrix(py, prior.precision.as_ref())?;
        let (rows, implicit) = (self.rows(py, side)?, self.implicit(py, side)?);
        let (residuals, weights) = (Out::unpadded(py, residuals)?, self.weights(py, side)?);
        Ok((rows, implicit, residuals, prior.mean.clone(), precision, *beta, weights, noise.shape))
    }

    fn load(&mut self, py: Python, side: usize, state: StateIn) -> PyResult<()> {
        let (rows, implicit, residuals, mean, precision, beta, weights, shape) = state;
        let weights = weights.get();
        let (rows, implicit, residuals) = (rows.get(), implicit.get(), residuals.get());
        let (chain, precision) =
            (&mut self.sampler.chains[checked_side(side)?], precision.matrix()?);
        try_run(py, 1, 0, |exec| {
            chain.rows.copy_from(rows);
            chain.set_implicit(exec, implicit);
            chain.residuals.copy_from(residuals);
            (chain.prior, chain.beta) = (Prior::new(mean, precision.to_owned())?, beta);
            chain.noise.weights.copy_from_slice(weights);
            chain.noise.shape = shape;
            Ok(())
        })
    }

    fn draw(&mut self, py: Python, side: usize, name: &str) -> PyResult<()> {
        let draw = match name {
            "prior" => Draw::Prior,
            "implicit" => Draw::Implicit,
            "beta" => Draw::Beta,
            "rows" => Draw::Rows,
            "noise" => Draw::Noise,
            _ => return Err(PyValueError::new_err("expected the name of a draw")),
        };
        let (side, borrowed) = (checked_side(side)?, self.ratings(py)?);
        let ratings = borrowed.each_ref().map(SparseIn::get);
        let weights = self.rating_weights(py)?;
        let weights = weights.each_ref().map(|own| own.as_ref().map(In::get));
        try_run(py, 1, 0, |exec| self.sampler.draw(exec, ratings, weights, side, draw).map(drop))
    }
}

type StateIn<'py> =
    (In<'py, f32>, In<'py, f32>, In<'py, f32>, Vec<f64>, In<'py, f64>, f64, In<'py, f32>, f64);
type StateOut<'py> =
    (Out<'py, f32>, Out<'py, f32>, Out<'py, f32>, Vec<f64>, Out<'py, f64>, f64, Out<'py, f32>, f64);
