//! Weights without a regression, for items that have few users.
//!
//! The neighbours of such an item `i` meet each other mostly in the histories of its own users. So
//! `G[j, k]` is close to `G[j, i] G[k, i] / G[i, i]`, and a penalty that is large beside `G[i, i]`
//! hides the rest. The system is then a diagonal plus a matrix of rank one, which the
//! Sherman-Morrison formula solves in one pass over the neighbours.

use super::gram::Gram;
use super::{Coefficients, ItemRegressions, starts_of};
use crate::exec::by_rows;
use crate::simd::buffer::Buffer;
use crate::{Exec, Result};

/// Items to a job.
const BATCH: usize = 1024;

/// Replaces each right-hand side in `fitted` with its estimate, or has `solve` solve for it.
/// `diagonal` includes the penalties.
pub fn or_solve(
    exec: Exec,
    settings: &ItemRegressions,
    gram: &Gram,
    diagonal: &[f64],
    fitted: &mut Coefficients,
    solve: impl FnOnce(&mut Coefficients) -> Result<()>,
) -> Result<()> {
    let ItemRegressions { solved, penalty, .. } = *settings;
    if gram.size() <= solved {
        return solve(fitted);
    }
    let own = |item: usize| gram.diagonal[gram.ranks[item] as usize];
    let is_rare = |item: usize| gram.ranks[item] as usize >= solved && own(item) < penalty;
    let lengths = (0..gram.size()).map(|i| if is_rare(i) { 0 } else { fitted.span(i).len() });
    let starts = starts_of(lengths);
    let count = starts[gram.size()];
    let mut exact =
        Coefficients { starts, sources: Buffer::zeros(count)?, weights: Buffer::zeros(count)? };
    for item in (0..gram.size()).filter(|&item| !is_rare(item)) {
        let (to, from) = (exact.span(item), fitted.span(item));
        exact.sources[to.clone()].copy_from_slice(&fitted.sources[from.clone()]);
        exact.weights[to].copy_from_slice(&fitted.weights[from]);
    }
    solve(&mut exact)?;

    let Coefficients { starts, sources, weights } = fitted;
    exec.each(by_rows(starts, BATCH, weights), |(items, mut weights)| {
        for item in items {
            let sources = &sources[starts[item]..starts[item + 1]];
            let weights = weights.split_off_mut(..sources.len()).expect("cut by the same rows");
            if is_rare(item) {
                estimate(
                    own(item),
                    penalty,
                    sources.iter().map(|&j| diagonal[j as usize]),
                    weights,
                );
            } else {
                weights.copy_from_slice(&exact.weights[exact.span(item)]);
            }
        }
    });
    Ok(())
}

/// Takes `G[N, i]` to the weights, given `G[i, i]` and the penalized diagonal of `G[N, N]`.
fn estimate(own: f64, penalty: f64, diagonal: impl Iterator<Item = f64>, weights: &mut [f32]) {
    let mut shrinkage = 1.0;
    for (weight, diagonal) in weights.iter_mut().zip(diagonal) {
        let shared = f64::from(*weight);
        let explained = shared * shared / own;
        let rest = (diagonal - explained).max(own);
        (*weight, shrinkage) = ((shared / rest) as f32, shrinkage + explained / rest);
    }
    // What the rank of one leaves out shrinks exact weights by about this much more on real data.
    shrinkage *= 1.0 + own / penalty;
    weights.iter_mut().for_each(|weight| *weight /= shrinkage as f32);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_item_with_one_user_gets_its_exact_weights_shrunk() {
        // That user alone has the first neighbour, and the second has one more. With a penalty of
        // 2, [[3, 1], [1, 4]] b = [1, 1] gives b = [3, 2] / 11, which is then divided by 1 + 1 / 2.
        let mut weights = [1.0, 1.0];
        estimate(1.0, 2.0, [3.0, 4.0].into_iter(), &mut weights);
        assert!((weights[0] - 6.0 / 33.0).abs() + (weights[1] - 4.0 / 33.0).abs() < 1e-7);
    }
}
