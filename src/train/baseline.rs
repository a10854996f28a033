//! Biases as damped means.

use crate::data::sparse::Sparse;
use crate::metrics::Errors;

/// One alternation: sets each user's bias from the items', then sums what is left for each item.
/// The errors are those between the two halves.
pub fn alternate(
    by_user: Sparse,
    mean: f64,
    damping: f64,
    item_biases: &[f64],
    user_biases: &mut [f64],
    item_sums: &mut [f64],
) -> Errors {
    let mut errors = Errors::default();
    item_sums.fill(0.0);
    for (user, bias) in user_biases.iter_mut().enumerate() {
        let row = || by_user.row(user).map(|(item, value)| (item, f64::from(value) - mean));
        let sum: f64 = row().map(|(item, value)| value - item_biases[item]).sum();
        *bias = sum / (damping + row().len() as f64);
        let mut own = Errors::default();
        for (item, value) in row() {
            item_sums[item] += value - *bias;
            own = own + Errors::of(value - *bias - item_biases[item]);
        }
        errors = errors + own;
    }
    errors
}
