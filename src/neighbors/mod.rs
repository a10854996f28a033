//! Neighbourhood models. Nothing here tells users from items: swapping the matrices does that.

pub mod links;
mod row_group;
pub mod similarity;
pub mod votes;

use crate::data::sparse::Sparse;
use crate::exec::pieces;

/// A job for each row that has queries, with the part of `out` that answers them.
fn by_row<'a>(queries: Sparse, out: &'a mut [f64]) -> impl Iterator<Item = (usize, &'a mut [f64])> {
    pieces(out, queries.starts.iter().copied()).enumerate().filter(|(_, out)| !out.is_empty())
}
