//! Errors, summed in `f64`.

use std::ops::Add;

/// Sums over ratings.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Errors {
    pub squared: f64,
    pub absolute: f64,
}

impl Errors {
    #[inline(always)]
    pub fn of(error: f64) -> Self {
        Self { squared: error * error, absolute: error.abs() }
    }

    #[inline(always)]
    pub fn weighted(error: f64, weight: f64) -> Self {
        Self { squared: weight * error * error, absolute: weight * error.abs() }
    }
}

impl Add for Errors {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { squared: self.squared + other.squared, absolute: self.absolute + other.absolute }
    }
}

impl std::iter::Sum for Errors {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), Add::add)
    }
}

/// Independent sums, which the compiler turns into vectors.
const WAYS: usize = 8;

pub fn errors(actual: &[f64], predicted: &[f64]) -> Errors {
    assert_eq!(actual.len(), predicted.len());
    let (mut squared, mut absolute) = ([0.0; WAYS], [0.0; WAYS]);
    let (a, a_rest) = actual.as_chunks::<WAYS>();
    let (b, b_rest) = predicted.as_chunks::<WAYS>();
    for (a, b) in a.iter().zip(b) {
        for way in 0..WAYS {
            let error = a[way] - b[way];
            squared[way] += error * error;
            absolute[way] += error.abs();
        }
    }
    let rest: Errors = a_rest.iter().zip(b_rest).map(|(a, b)| Errors::of(a - b)).sum();
    rest + Errors { squared: squared.iter().sum(), absolute: absolute.iter().sum() }
}

/// The errors of predicting `constant` everywhere.
pub fn errors_from(actual: &[f64], constant: f64) -> Errors {
    let predicted = [constant; 1024];
    actual.chunks(predicted.len()).map(|part| errors(part, &predicted[..part.len()])).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sums_cover_whole_vectors_and_the_rest() {
        let actual: Vec<f64> = (0..11).map(f64::from).collect();
        assert_eq!(errors_from(&actual, 5.0), Errors { squared: 110.0, absolute: 30.0 });
    }
}
