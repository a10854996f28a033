//! Seeded random inputs for the property tests.

use std::ops::Range;

use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{Rng, SeedableRng};

use crate::data::sparse::Sparse;
use crate::{Exec, levels};

/// Runs `check` with each of `count` seeds, taking turns among the instruction sets of this CPU and
/// between one thread and several. The output of a failed test ends with the seed.
pub fn for_seeds(count: usize, check: impl Fn(Exec, &mut Generator)) {
    let levels = levels();
    for seed in 0..count {
        let ((name, level), threads) = (levels[seed % levels.len()], 1 + seed / levels.len() % 3);
        println!("seed {seed}, {name}, {threads} threads");
        check(Exec { level, threads, ..Exec::serial() }, &mut Generator::new(seed as u64));
    }
}

/// Within `tolerance` of the expected values, as a share of the largest of them or of one.
#[track_caller]
pub fn assert_close(actual: &[impl Copy + Into<f64>], expected: &[f64], tolerance: f64) {
    assert_eq!(actual.len(), expected.len());
    let limit = tolerance * expected.iter().fold(1.0, |most, x| x.abs().max(most));
    for (at, (&actual, expected)) in actual.iter().zip(expected).enumerate() {
        let actual: f64 = actual.into();
        assert!((actual - expected).abs() <= limit, "{actual} is not {expected}, at {at}");
    }
}

pub struct Generator(Xoshiro256PlusPlus);

impl Generator {
    pub fn new(seed: u64) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    pub fn integer(&mut self, range: Range<usize>) -> usize {
        range.start + self.0.next_u64() as usize % range.len()
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.integer(0..choices.len())]
    }

    pub fn floats(&mut self, count: usize, range: Range<f32>) -> Vec<f32> {
        let shares = (0..count).map(|_| self.integer(0..1 << 24) as f32 / (1 << 24) as f32);
        shares.map(|share| range.start + share * (range.end - range.start)).collect()
    }

    pub fn permutation(&mut self, count: usize) -> Vec<u32> {
        let mut order: Vec<_> = (0..count as u32).collect();
        (1..count).for_each(|at| order.swap(at, self.integer(0..at + 1)));
        order
    }

    /// Each row has distinct columns under `width`, and values between -1 and 1.
    pub fn sparse(&mut self, rows: usize, width: usize, lengths: Range<usize>) -> OwnedSparse {
        let (mut starts, mut columns) = (vec![0], Vec::new());
        for _ in 0..rows {
            let length = self.integer(lengths.clone());
            columns.extend(self.permutation(width).into_iter().take(length));
            starts.push(columns.len());
        }
        OwnedSparse { starts, values: self.floats(columns.len(), -1.0..1.0), columns }
    }
}

pub struct OwnedSparse {
    pub starts: Vec<usize>,
    pub columns: Vec<u32>,
    pub values: Vec<f32>,
}

impl OwnedSparse {
    pub fn view(&self) -> Sparse<'_> {
        Sparse { starts: &self.starts, columns: &self.columns, values: &self.values }
    }
}
