//! The state of one side, users or items, and each of its conditional draws.

use fearless_simd::dispatch;

use super::coordinates::{self, Coordinates};
use super::noise::{Columns, NoiseWeights};
use super::random::Random;
use super::{ImplicitConditional, Prior, RATE, RELAXATION, SCATTER, SHAPE, degrees};
use crate::data::sparse::Sparse;
use crate::data::weights::Weights;
use crate::exec::batches;
use crate::linalg::decompositions::{Mat, eigh, product};
use crate::linalg::padded::Padded;
use crate::linalg::ridge::Ridge;
use crate::metrics::Errors;
use crate::simd::buffer::Buffer;
use crate::{Exec, Result};

/// The length of a first row's noise. Factors that start much too small take long to grow.
const START_LENGTH: f64 = 1.2;

pub struct Chain {
    pub rows: Padded,
    /// The rows less their prior means, which every draw keeps current.
    pub residuals: Padded,
    pub prior: Prior,
    /// The precision of a `y` over that of a row.
    pub beta: f64,
    pub noise: NoiseWeights,
    /// A `y` for each row of the other side, and their Gram matrix.
    implicit: Padded,
    implicit_gram: Mat<f64>,
    /// For each row, one over the root of its number of ratings.
    norms: Buffer<f32>,
    scratch: Scratch,
}

struct Scratch {
    /// These three have a row for each of this side's.
    white_means: Padded,
    white_rows: Padded,
    prior_stds: Buffer<[f32; 2]>,
    /// These three have one for each of the other side's.
    operand: Padded,
    product: Padded,
    other_biases: Buffer<f32>,
}

impl Chain {
    /// `others` is the number of rows on the other side, and `size` the length of a row.
    pub(super) fn new(
        exec: Exec,
        ratings: Sparse,
        others: usize,
        size: usize,
        biases: &[f32],
        random: &mut Random,
    ) -> Result<Self> {
        let count = ratings.rows();
        assert_eq!(biases.len(), count);
        let (mut rows, mut residuals) = (Padded::zeros(count, size)?, Padded::zeros(count, size)?);
        rows.fill_normal(exec, random.key(), (START_LENGTH / (size as f64).sqrt()) as f32);
        rows.rows_mut().zip(biases).for_each(|(row, bias)| row[0] += bias);
        residuals.copy_from_slice(&rows);
        let mut norms = Buffer::zeros(count)?;
        for (row, norm) in norms.iter_mut().enumerate() {
            *norm = (ratings.span(row).len().max(1) as f64).sqrt().recip() as f32;
        }
        Ok(Self {
            rows,
            residuals,
            prior: Prior::new(vec![0.0; size], Mat::identity(size, size))?,
            beta: 1.0,
            noise: NoiseWeights::new(count)?,
            implicit: Padded::zeros(others, size)?,
            implicit_gram: Mat::zeros(size, size),
            norms,
            scratch: Scratch {
                white_rows: Padded::zeros(count, size)?,
                white_means: Padded::zeros(count, size)?,
                prior_stds: Buffer::zeros(count)?,
                operand: Padded::zeros(others, size)?,
                product: Padded::zeros(others, size)?,
                other_biases: Buffer::zeros(others)?,
            },
        })
    }

    /// The `y` of each row of the other side.
    pub fn implicit(&self) -> &Padded {
        &self.implicit
    }

    /// `values` has no padding. The caller keeps the residuals current.
    pub fn set_implicit(&mut self, exec: Exec, values: &[f32]) {
        self.implicit.copy_from(values);
        self.implicit_gram = self.implicit.gram(exec);
    }

    /// The precision and the mean, given the rows and every `y`.
    pub(super) fn draw_prior(&mut self, exec: Exec, random: &mut Random) -> Result<()> {
        let [count, size] = self.rows.shape();
        let n = count as f64;
        let mut shift = vec![0.0; size];
        dispatch!(exec.level, _simd => for row in self.residuals.rows() {
            shift.iter_mut().zip(row).for_each(|(sum, &x)| *sum += f64::from(x));
        });
        shift.iter_mut().for_each(|sum| *sum /= n);
        // The average of the rows less their implicit terms.
        let average: Vec<_> = self.prior.mean.iter().zip(&shift).map(|(m, s)| m + s).collect();
        let gram = self.residuals.gram(exec);
        let scatter = Mat::from_fn(size, size, |i, j| {
            let around_average = gram[(i, j)] - n * shift[i] * shift[j];
            let of_average = n / (n + 1.0) * average[i] * average[j];
            let of_implicit = self.beta * self.implicit_gram[(i, j)];
            SCATTER * f64::from(i == j) + around_average + of_average + of_implicit
        });
        let centre: Vec<_> = average.iter().map(|x| x * n / (n + 1.0)).collect();
        let vectors = count + self.implicit.shape()[0];
        let degrees = degrees(size, vectors) + vectors;
        let prior = Prior::draw(random, &centre, n + 1.0, scatter.as_ref(), degrees)?;

        let means = self.prior.mean.iter().zip(&prior.mean);
        let change: Vec<_> = means.map(|(old, new)| (old - new) as f32).collect();
        dispatch!(exec.level, _simd => for row in self.residuals.rows_mut() {
            row.iter_mut().zip(&change).for_each(|(x, change)| *x += change);
        });
        self.prior = prior;
        Ok(())
    }

    /// Each `y` in turn. `raters` are the other side's ratings.
    pub(super) fn draw_implicit(
        &mut self,
        exec: Exec,
        raters: Sparse,
        random: &mut Random,
    ) -> Result<()> {
        let Scratch { operand: white, product: noise, .. } = &mut self.scratch;
        white.fill_normal(exec, random.key(), 1.0);
        noise.set_product(exec, white, self.prior.inverse_root.as_ref())?;
        let (norms, beta, chunks) = (&self.norms[..], self.beta as f32, noise.chunks());
        let conditional = ImplicitConditional { raters, norms, beta, noise, chunks };
        conditional.draw(exec, &mut self.implicit, &mut self.residuals);
        self.implicit_gram = self.implicit.gram(exec);
        Ok(())
    }

    pub(super) fn draw_beta(&mut self, random: &mut Random) {
        let [count, size] = self.implicit.shape();
        let pairs = (0..size).flat_map(|j| (0..size).map(move |i| (i, j)));
        let squares: f64 = pairs.map(|at| self.prior.precision[at] * self.implicit_gram[at]).sum();
        self.beta = random.gamma(SHAPE + (count * size) as f64 / 2.0, RATE + squares / 2.0);
    }

    /// What takes rows to coordinates where their prior is white, and back. If any row is drawn a
    /// coordinate at a time, the Gram matrix of all ratings' design is diagonal there too.
    fn white_basis(&mut self, exec: Exec, ratings: Sparse, other: &Self) -> Result<[Mat<f64>; 2]> {
        let Prior { root, inverse_root, .. } = &self.prior;
        let lengths = coordinates::lengths(root.nrows());
        if !(0..ratings.rows()).any(|row| lengths.contains(&ratings.span(row).len())) {
            return Ok([root.clone(), inverse_root.clone()]);
        }
        let Scratch { operand, product: weighted, .. } = &mut self.scratch;
        for ((to, from), norm) in weighted.rows_mut().zip(operand.rows()).zip(&other.norms[..]) {
            to.iter_mut().zip(from).for_each(|(to, from)| *to = from * norm.recip());
        }
        let half = product(inverse_root.as_ref(), weighted.gram(exec).as_ref());
        let (_, axes) = eigh(product(half.as_ref(), inverse_root.transpose()).as_ref())?;
        Ok([
            product(root.as_ref(), axes.as_ref()),
            product(axes.transpose(), inverse_root.as_ref()),
        ])
    }

    /// Every row, in coordinates where its prior is white.
    pub(super) fn draw_rows(
        &mut self,
        exec: Exec,
        (ratings, rating_weights): (Sparse, Weights),
        other: &Self,
        alpha: f64,
        random: &mut Random,
    ) -> Result<()> {
        self.scratch.split_biases(&other.rows);
        let [to_white, from_white] = self.white_basis(exec, ratings, other)?;
        let Scratch { white_means, white_rows, prior_stds, operand, product: design, other_biases } =
            &mut self.scratch;
        design.set_product(exec, operand, from_white.transpose())?;

        // While the rows are drawn, the residuals' table holds the prior means.
        subtract_from(exec, &self.rows, &mut self.residuals);
        white_means.set_product(exec, &self.residuals, to_white.as_ref())?;
        white_rows.set_product(exec, &self.rows, to_white.as_ref())?;
        for (stds, weight) in prior_stds.iter_mut().zip(&self.noise.weights[..]) {
            *stds = [(alpha as f32 * weight).sqrt(); 2];
        }
        // The step past a whole row's draw multiplies its noise by `1 + RELAXATION`.
        let deviation = ((1.0 - RELAXATION) / (1.0 + RELAXATION)).sqrt();
        let ridge = Ridge {
            ratings,
            rating_weights,
            design,
            shifts: other_biases,
            precisions: Some(&other.noise.weights),
            chunks: design.chunks(),
            size: self.rows.shape()[1],
            prior_stds,
            sample: Some((deviation, random.key())),
        };
        let size = ridge.size;
        ridge.solve_rows_but(exec, white_means, coordinates::lengths(size));
        let columns = other.noise.weights.iter().zip(&other_biases[..]);
        let roots_and_shifts: &Vec<_> =
            &columns.map(|(weight, &bias)| [weight.sqrt(), bias]).collect();
        for (row, [root, _]) in design.rows_mut().zip(roots_and_shifts) {
            row.iter_mut().for_each(|x| *x *= root);
        }
        Coordinates {
            ratings,
            rating_weights,
            design,
            roots_and_shifts,
            prior_stds,
            size,
            key: random.key(),
        }
        .draw(exec, white_means, white_rows);
        self.rows.set_product(exec, white_rows, from_white.as_ref())?;
        subtract_from(exec, &self.rows, &mut self.residuals);
        Ok(())
    }

    /// The errors of the sample. Each row's are kept for the draw of its noise weight.
    pub(super) fn measure(
        &mut self,
        exec: Exec,
        ratings: (Sparse, Weights),
        other: &Self,
    ) -> Errors {
        self.scratch.split_biases(&other.rows);
        let Scratch { operand: design, other_biases: biases, .. } = &self.scratch;
        let columns = Columns { design, biases, weights: &other.noise.weights };
        self.noise.measure(exec, ratings, &self.rows, columns)
    }
}

impl Scratch {
    /// A row's bias is multiplied by one, and the other side's bias comes off the rating.
    fn split_biases(&mut self, other_rows: &Padded) {
        self.operand.copy_from_slice(other_rows);
        for (row, bias) in self.operand.rows_mut().zip(self.other_biases.iter_mut()) {
            *bias = std::mem::replace(&mut row[0], 1.0);
        }
    }
}

/// Replaces `table` with `whole - table`.
fn subtract_from(exec: Exec, whole: &Padded, table: &mut Padded) {
    exec.each(batches(table.as_flattened_mut(), 1, 1 << 16), |(first, part)| {
        let whole = &whole.as_flattened()[first..];
        dispatch!(exec.level, _simd => for (x, &whole) in part.iter_mut().zip(whole) {
            *x = whole - *x;
        })
    });
}
