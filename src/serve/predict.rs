//! Predictions of a model that has biases and factors.

use fearless_simd::{Simd, dispatch};

use crate::Exec;
use crate::exec::batches;
use crate::simd::cells::prefetch;
use crate::simd::dot;

/// The users or the items of a fitted model. Rows are not padded.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub biases: &'a [f32],
    pub factors: &'a [f32],
    pub width: usize,
}

impl<'a> Side<'a> {
    #[inline(always)]
    pub fn row(&self, index: usize) -> &'a [f32] {
        &self.factors[index * self.width..][..self.width]
    }
}

/// Scores a pair as the offset, plus both biases, plus the product of the factors.
#[derive(Clone, Copy)]
pub struct FactorForm<'a> {
    pub offset: f64,
    pub users: Side<'a>,
    pub items: Side<'a>,
}

impl FactorForm<'_> {
    /// Lists are ranked by this very number, so they agree with predictions even on ties.
    #[inline(always)]
    pub(crate) fn score<S: Simd>(&self, simd: S, user: usize, item: usize) -> f64 {
        let product = dot(simd, self.users.row(user), self.items.row(item));
        self.offset + f64::from(self.users.biases[user] + self.items.biases[item] + product)
    }

    /// A pair with an unknown side gets `mean` and the bias of the other side.
    pub fn predict(&self, exec: Exec, mean: f64, users: &[u32], items: &[u32], out: &mut [f64]) {
        const AHEAD: usize = 8;
        assert!(users.len() == out.len() && items.len() == out.len());
        let width = self.users.width;
        exec.each(batches(out, 1, 1 << 13), |(first, out)| {
            dispatch!(exec.level, simd => for (at, out) in (first..).zip(out) {
                if let (Some(&user), Some(&item)) = (users.get(at + AHEAD), items.get(at + AHEAD)) {
                    prefetch(self.users.factors, user as usize * width, width);
                    prefetch(self.items.factors, item as usize * width, width);
                }
                let (user, item) = (users[at] as usize, items[at] as usize);
                *out = match (self.users.biases.get(user), self.items.biases.get(item)) {
                    (Some(_), Some(_)) => self.score(simd, user, item),
                    (a, b) => mean + f64::from(*a.or(b).unwrap_or(&0.0)),
                };
            })
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::UNKNOWN;

    #[test]
    fn known_and_unknown_pairs() {
        let users = Side { biases: &[0.5], factors: &[2.0; 9], width: 9 };
        let items = Side { biases: &[0.25], factors: &[0.5; 9], width: 9 };
        let mut out = [0.0; 4];
        let (u, i) = ([0, 0, UNKNOWN, UNKNOWN], [0, UNKNOWN, 0, UNKNOWN]);
        FactorForm { offset: 1.0, users, items }.predict(Exec::serial(), 3.0, &u, &i, &mut out);
        assert_eq!(out, [10.75, 3.5, 3.25, 3.0]);
    }
}
