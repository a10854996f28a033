//! The Gibbs sampler of Bayesian matrix factorization, on standardized ratings.
//!
//! A row `w` is its bias and then its factors. For users, and likewise for items:
//!
//! ```text
//! r_ui ~ Normal(b_u + b_i + p_u . q_i, 1 / (alpha s_u s_i weight_ui))
//! w_u  ~ Normal(m + sum(y_j for j in R(u)) / sqrt(n_u), inv(Lambda))
//! y_j  ~ Normal(0, inv(beta Lambda))
//! s_u  ~ Gamma(a, a)
//! ```
//!
//! The small draws come from one random stream, in a fixed order. Noise for whole tables is keyed
//! by row, so the chain is the same on any number of threads.

mod chain;
mod coordinates;
mod implicit;
mod noise;
mod prior;
mod random;

pub use chain::Chain;
pub use implicit::ImplicitConditional;
pub use prior::Prior;
use random::Random;

use crate::data::sparse::Sparse;
use crate::data::weights::Weights;
use crate::metrics::Errors;
use crate::{Exec, Result};

/// The Gamma prior of `alpha` and of `beta`.
pub const SHAPE: f64 = 1.0;
pub const RATE: f64 = 1.0;
/// The Normal-Wishart prior of `m` and `Lambda` has this times the identity as its scatter matrix.
pub const SCATTER: f64 = 1.0;
/// The least shape `a` of the noise weights. The ratings often ask for less, but a mean that leans
/// on a few steady raters has larger squared errors.
pub const LEAST_SHAPE: f64 = 8.0;
/// Rows and every `y` are overrelaxed (Adler 1981): a draw has minus this as its correlation with
/// the value that it replaces. The conditional is kept, and the errors of successive samples cancel.
pub const RELAXATION: f32 = 0.5;
const FIRST_ALPHA: f64 = 1.5;

/// The Wishart's degrees of freedom, for so many users and items together, in rows of `size`.
///
/// With fewer than four more than dimensions, a side that has only a few rows would draw wild ones.
/// Where there are many rows, more of them keep factors without evidence from soaking up noise.
pub fn degrees(size: usize, rows: usize) -> usize {
    (size + 4).max((rows / 128).min(40))
}

/// The draws that a sweep makes for each side.
#[derive(Clone, Copy)]
pub enum Draw {
    /// `m` and `Lambda`.
    Prior,
    /// Every `y`.
    Implicit,
    Beta,
    Rows,
    /// The noise weights and their shape.
    Noise,
}

/// Wherever there is a pair, the users come first and the items second.
pub struct Sampler {
    pub chains: [Chain; 2],
    /// The precision of a rating's noise, before the weights of its user and its item.
    pub alpha: f64,
    /// If not, the noise weights stay as they are.
    pub learns_weights: bool,
    random: Random,
}

impl Sampler {
    /// The priors follow the rows slowly, so starting from good `biases` saves many sweeps.
    pub fn new(
        exec: Exec,
        ratings: [Sparse; 2],
        factors: usize,
        biases: [&[f32]; 2],
        seed: u64,
    ) -> Result<Self> {
        let mut random = Random::new(seed);
        let mut chain = |side: usize| {
            let others = ratings[1 - side].rows();
            Chain::new(exec, ratings[side], others, 1 + factors, biases[side], &mut random)
        };
        Ok(Self {
            chains: [chain(0)?, chain(1)?],
            alpha: FIRST_ALPHA,
            learns_weights: true,
            random,
        })
    }

    /// One draw for one side. That of the noise gives the errors, and the others none.
    pub fn draw(
        &mut self,
        exec: Exec,
        ratings: [Sparse; 2],
        weights: [Weights; 2],
        side: usize,
        draw: Draw,
    ) -> Result<Errors> {
        let [chain, other] = self.chains.get_disjoint_mut([side, 1 - side]).expect("two sides");
        let (random, own) = (&mut self.random, (ratings[side], weights[side]));
        match draw {
            Draw::Prior => chain.draw_prior(exec, random)?,
            Draw::Implicit => chain.draw_implicit(exec, ratings[1 - side], random)?,
            Draw::Beta => chain.draw_beta(random),
            Draw::Rows => chain.draw_rows(exec, own, other, self.alpha, random)?,
            Draw::Noise => {
                let errors = chain.measure(exec, own, other);
                if self.learns_weights {
                    chain.noise.draw(ratings[side], self.alpha, random);
                }
                return Ok(errors);
            }
        }
        Ok(Errors::default())
    }

    /// Draws everything once, and gives the new sample's errors.
    pub fn sweep(
        &mut self,
        exec: Exec,
        ratings: [Sparse; 2],
        weights: [Weights; 2],
    ) -> Result<Errors> {
        let mut errors = Errors::default();
        for side in 0..2 {
            for draw in [Draw::Prior, Draw::Implicit, Draw::Beta, Draw::Rows, Draw::Noise] {
                if exec.stopped() {
                    return Ok(errors);
                }
                errors = self.draw(exec, ratings, weights, side, draw)?;
            }
        }
        let count = ratings[0].values.len() as f64;
        let squares = self.chains[1].noise.weighted_squares();
        self.alpha = self.random.gamma(SHAPE + count / 2.0, RATE + squares / 2.0);
        Ok(errors)
    }
}
