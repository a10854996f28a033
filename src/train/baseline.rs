//! Biases as damped means.

use crate::data::sparse::Sparse;
use crate::data::weights::{Weights, weight_at};
use crate::metrics::Errors;

/// One alternation: sets each user's bias from the items', then sums what is left for each item.
/// The errors are those between the two halves. All sums are weighted.
pub fn alternate(
    (by_user, weights): (Sparse, Weights),
    mean: f64,
    damping: f64,
    item_biases: &[f64],
    user_biases: &mut [f64],
    item_sums: &mut [f64],
) -> Errors {
    match weights {
        None => sweep((by_user, None), mean, damping, item_biases, user_biases, item_sums),
        Some(_) => sweep((by_user, weights), mean, damping, item_biases, user_biases, item_sums),
    }
}

#[inline(always)]
fn sweep(
    (by_user, weights): (Sparse, Weights),
    mean: f64,
    damping: f64,
    item_biases: &[f64],
    user_biases: &mut [f64],
    item_sums: &mut [f64],
) -> Errors {
    let mut errors = Errors::default();
    item_sums.fill(0.0);
    for (user, bias) in user_biases.iter_mut().enumerate() {
        let span = by_user.span(user);
        let weights = weights.map(|weights| &weights[span.clone()]);
        let mut sum = -0.0;
        for (n, (item, value)) in by_user.row(user).enumerate() {
            sum += f64::from(weight_at(weights, n)) * (f64::from(value) - mean - item_biases[item]);
        }
        let total =
            weights.map_or(span.len() as f64, |own| own.iter().map(|&w| f64::from(w)).sum());
        *bias = sum / (damping + total);
        let mut own = Errors::default();
        for (n, (item, value)) in by_user.row(user).enumerate() {
            let (weight, left) =
                (f64::from(weight_at(weights, n)), f64::from(value) - mean - *bias);
            item_sums[item] += weight * left;
            own = own + Errors::weighted(left - item_biases[item], weight);
        }
        errors = errors + own;
    }
    errors
}
