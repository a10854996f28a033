//! The sampler's one random stream.

use rand_distr::{Distribution, Gamma, StandardNormal};
use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{Rng, SeedableRng};

pub(super) struct Random(Xoshiro256PlusPlus);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    /// A key for the noise of a whole table.
    pub fn key(&mut self) -> u64 {
        self.0.next_u64()
    }

    pub fn normal(&mut self) -> f64 {
        StandardNormal.sample(&mut self.0)
    }

    pub fn gamma(&mut self, shape: f64, rate: f64) -> f64 {
        Gamma::new(shape, 1.0).expect("every shape is positive").sample(&mut self.0) / rate
    }

    pub fn chi_squared(&mut self, degrees: usize) -> f64 {
        self.gamma(degrees as f64 / 2.0, 0.5)
    }
}
