//! Predictions of a model that has biases and factors.

use fearless_simd::{Simd, dispatch};

use crate::Exec;
use crate::exec::batches;
use crate::simd::cells::prefetch;
use crate::simd::dot;

/// The users or the items of a fitted model. Rows are not padded.
#[derive(Clone, Copy, Default)]
pub struct Side<'a> {
    pub biases: &'a [f32],
    pub factors: &'a [f32],
    pub width: usize,
    pub patch: Patch<'a>,
}

/// Rows that have changed or come since the side's arrays were made, and stand in for those there.
#[derive(Clone, Copy, Default)]
pub struct Patch<'a> {
    /// In ascending order.
    pub codes: &'a [u32],
    pub biases: &'a [f32],
    pub factors: &'a [f32],
}

impl<'a> Side<'a> {
    /// The number of rows.
    pub fn size(&self) -> usize {
        self.biases.len().max(self.patch.codes.last().map_or(0, |&last| last as usize + 1))
    }

    /// As it was before its patch.
    pub fn unpatched(self) -> Self {
        Self { patch: Patch::default(), ..self }
    }

    #[inline(always)]
    pub fn is_patched(&self, code: u32) -> bool {
        self.patch.codes.binary_search(&code).is_ok()
    }

    /// The bias and the factors of a row.
    #[inline(always)]
    pub fn get(&self, index: usize) -> (f32, &'a [f32]) {
        let (biases, factors, at) = match self.patch.codes.binary_search(&(index as u32)) {
            Ok(at) => (self.patch.biases, self.patch.factors, at),
            Err(_) => (self.biases, self.factors, index),
        };
        (biases[at], &factors[at * self.width..][..self.width])
    }

    #[inline(always)]
    pub fn row(&self, index: usize) -> &'a [f32] {
        self.get(index).1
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
        let ((user_bias, p), (item_bias, q)) = (self.users.get(user), self.items.get(item));
        self.offset + f64::from(user_bias + item_bias + dot(simd, p, q))
    }

    /// A pair with an unknown side gets `mean` and the bias of the other side.
    pub fn predict(&self, exec: Exec, mean: f64, users: &[u32], items: &[u32], out: &mut [f64]) {
        const AHEAD: usize = 8;
        assert!(users.len() == out.len() && items.len() == out.len());
        let (width, sizes) = (self.users.width, [self.users.size(), self.items.size()]);
        exec.each(batches(out, 1, 1 << 13), |(first, out)| {
            dispatch!(exec.level, simd => for (at, out) in (first..).zip(out) {
                if let (Some(&user), Some(&item)) = (users.get(at + AHEAD), items.get(at + AHEAD)) {
                    prefetch(self.users.factors, user as usize * width, width);
                    prefetch(self.items.factors, item as usize * width, width);
                }
                let (user, item) = (users[at] as usize, items[at] as usize);
                *out = match (user < sizes[0], item < sizes[1]) {
                    (true, true) => self.score(simd, user, item),
                    (true, false) => mean + f64::from(self.users.get(user).0),
                    (false, true) => mean + f64::from(self.items.get(item).0),
                    (false, false) => mean,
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
        let users = Side { biases: &[0.5], factors: &[2.0; 9], width: 9, ..Side::default() };
        let patch = Patch { codes: &[0], biases: &[0.25], factors: &[0.5; 9] };
        let items = Side { biases: &[7.0], factors: &[7.0; 9], width: 9, patch };
        let mut out = [0.0; 4];
        let (u, i) = ([0, 0, UNKNOWN, UNKNOWN], [0, UNKNOWN, 0, UNKNOWN]);
        FactorForm { offset: 1.0, users, items }.predict(Exec::serial(), 3.0, &u, &i, &mut out);
        assert_eq!(out, [10.75, 3.5, 3.25, 3.0]);
    }
}
