//! The weights of ratings, which multiply their squared errors.

/// One for each entry of a sparse matrix, by position. Without any, each entry has the weight 1.
///
/// A hot loop is an inlined function that is called once with a literal `None` and once with the
/// weights. So it is written once, and the copy for ratings without weights has no trace of them.
pub type Weights<'a> = Option<&'a [f32]>;

#[inline(always)]
pub fn weight_at(weights: Weights, position: usize) -> f32 {
    match weights {
        Some(weights) => weights[position],
        None => 1.0,
    }
}
