//! What SVD++ and the learned neighbourhoods keep for each item, beside its row of the table.

use std::ops::Range;

use fearless_simd::dispatch;

use super::{row_length, stride};
use crate::data::sparse::Sparse;
use crate::data::weights::{Weights, weight_at};
use crate::linalg::padded::Padded;
use crate::neighbors::links::LinkTable;
use crate::simd::buffer::Buffer;
use crate::simd::dot;
use crate::{Exec, LANES, Result};

/// Of the ratings among the entries at some positions. It is 1 if there are none.
pub(super) fn mean_weight(weights: Weights, unrated: &[bool], span: Range<usize>) -> f32 {
    let rated = span.filter(|&at| unrated.get(at) != Some(&true));
    let (count, sum) =
        rated.fold((0, 0.0), |(n, sum), at| (n + 1, sum + f64::from(weight_at(weights, at))));
    if count == 0 { 1.0 } else { (sum / f64::from(count)) as f32 }
}

pub struct ItemTerms {
    /// The `y` of each item.
    pub implicit: Padded,
    /// How many times an epoch charges the penalty of each `y`: the weight of all its raters' ratings.
    charges: Buffer<f64>,
    /// Each item's neighbours with their `w` and `c`, if the model has any.
    pub links: Option<LinkTable>,
}

impl ItemTerms {
    /// All start at zero. `unrated` is as an epoch has it, and `neighbors` has a row for each item.
    pub fn new(
        (by_user, weights): (Sparse, Weights),
        unrated: &[bool],
        items: usize,
        factors: usize,
        neighbors: Option<Sparse>,
    ) -> Result<Self> {
        let mut buffer = Buffer::zeros(items)?;
        let charges = &mut buffer[..];
        for user in 0..by_user.rows() {
            let steps = by_user.span(user).filter(|&at| unrated.get(at) != Some(&true)).count();
            let mean = weights.map_or(1.0, |_| mean_weight(weights, unrated, by_user.span(user)));
            let total = steps as f64 * f64::from(mean);
            by_user.row(user).for_each(|(item, _)| charges[item] += total);
        }
        let links = neighbors.map(LinkTable::new).transpose()?;
        Ok(Self {
            implicit: Padded::with_chunks(items, factors, row_length(stride(factors)) - 1)?,
            charges: buffer,
            links,
        })
    }

    /// Ends an epoch: gives the squares of every `y`, times its charges, and sets a `y` that has
    /// all but vanished to zero, because denormal numbers make many CPUs crawl.
    pub(super) fn settle(&mut self, exec: Exec) -> f64 {
        const VANISHED: f32 = 1e-34;
        let (chunks, mut total) = (self.implicit.chunks().max(1), 0.0);
        let vectors = self.implicit.chunks_exact_mut(chunks);
        dispatch!(exec.level, simd => for (y, charges) in vectors.zip(&*self.charges) {
            let squares = dot(simd, y.as_flattened(), y.as_flattened());
            if squares < VANISHED {
                y.fill([0.0; LANES]);
            }
            total += charges * f64::from(squares);
        });
        total
    }
}
