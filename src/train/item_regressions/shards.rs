//! The same regressions, in steps, for histories that are spread over shards of users.
//!
//! `G` is a sum over the shards. [`add_rows`] works out some of its rows, [`choose`] picks those
//! items' neighbours, and [`solve`] takes the cells between neighbours to the weights. Items are
//! numbered by their popularity in all shards, and every [`Gram`] keeps that order.

use super::blocks::{self, EarlierRows};
use super::gram::{Columns, Gram};
use super::neighbors::{Candidates, scale};
use super::progress::Progress;
use super::{Coefficients, Penalty};
use crate::data::sparse::Sparse;
use crate::exec::batches;
use crate::simd::buffer::Buffer;
use crate::{Exec, Result};

/// The columns and the values of some sparse rows, end to end.
type Entries = (Vec<u32>, Vec<f32>);

/// The rows of `items` in `so_far` plus those of each shard in turn, without their zeros. Sums are
/// rounded in that order, so it changes no bit how the shards are divided among calls.
///
/// The rows are right-hand sides. With `among`, whose histories are lists of neighbours, they are
/// instead the cells of `G` before the diagonal that the regressions on those neighbours read.
pub fn add_rows(
    exec: Exec,
    shards: &[&Gram],
    items: &[u32],
    so_far: Sparse,
    among: Option<&Gram>,
    lengths: &mut [usize],
) -> Entries {
    let size = shards[0].size();
    let columns = if among.is_some() { Columns::Earlier } else { shards[0].right_side() };
    let make = || vec![0.0; size];
    by_row(exec, lengths, make, |row, n, (found, values)| {
        let (item, mut work) = (items[n] as usize, so_far.columns(n).len());
        if among.is_some_and(|among| among.work(item, columns) == 0) {
            return;
        }
        so_far.row(n).for_each(|(column, value)| row[column] = value);
        work += shards.iter().map(|shard| shard.add_row(item, columns, row)).sum::<usize>();
        let mut take = |column: u32, is_wanted: bool| {
            let value = std::mem::take(&mut row[column as usize]);
            if is_wanted && value != 0.0 {
                found.push(column);
                values.push(value);
            }
        };
        if let Some(among) = among {
            among.each_history(item, columns, |all, _, _| all.iter().for_each(|&j| take(j, true)));
        }
        if 4 * work < size {
            let mut take_rest = |all: &[u32]| all.iter().for_each(|&j| take(j, among.is_none()));
            take_rest(so_far.columns(n));
            shards
                .iter()
                .for_each(|own| own.each_history(item, columns, |all, _, _| take_rest(all)));
        } else if among.is_some() {
            row[..item].fill(0.0);
        } else {
            (0..size as u32).for_each(|column| take(column, true));
        }
    })
}

/// From the right-hand side of each of `items`, its neighbours as `neighbors::select` picks them.
pub fn choose(
    exec: Exec,
    items: &[u32],
    rows: Sparse,
    diagonal: &[f64],
    most: &[u32],
    lengths: &mut [usize],
) -> Entries {
    let scales: Vec<f32> = diagonal.iter().map(|&own| scale(own)).collect();
    by_row(exec, lengths, Candidates::default, |best, n, entries| {
        best.reset(most[items[n] as usize] as usize);
        for (other, shared) in rows.row(n).filter(|&(other, _)| other != items[n] as usize) {
            best.offer(other as u32, shared * scales[other], shared);
        }
        entries.extend(best.by_rank().iter().map(|chosen| (chosen.rank(), chosen.shared)));
    })
}

/// The weights of the regressions that [`choose`] gave. Of `n` matrices in `cells`, number `k` has
/// what [`add_rows`] gives for the items `k, k + n, ...` among these neighbours.
pub fn solve(
    exec: Exec,
    chosen: Sparse,
    cells: &[Sparse],
    diagonal: &[f64],
    penalty: Penalty,
    negligible: f32,
    lengths: &mut [usize],
) -> Result<Entries> {
    let count = chosen.columns.len();
    let (sources, weights) = (Buffer::zeros(count)?, Buffer::zeros(count)?);
    let mut fitted = Coefficients { starts: chosen.starts.to_vec(), sources, weights };
    fitted.sources.copy_from_slice(chosen.columns);
    fitted.weights.copy_from_slice(chosen.values);
    let room = cells.iter().map(|part| part.columns.len()).sum::<usize>().clamp(1 << 21, 1 << 25);
    let progress = Progress::new(chosen.rows(), &|| ());
    blocks::solve(exec, &progress, &cells, &penalty.added_to(diagonal), room, &mut fitted)?;
    fitted.drop_negligible(negligible);
    lengths.iter_mut().zip(fitted.starts.windows(2)).for_each(|(n, span)| *n = span[1] - span[0]);
    let count = fitted.entries();
    Ok((fitted.sources[..count].to_vec(), fitted.weights[..count].to_vec()))
}

impl EarlierRows for &[Sparse<'_>] {
    fn with_row(&self, rank: usize, row: &mut [f32], mut read: impl FnMut(&[f32])) {
        let (part, n) = (self[rank % self.len()], rank / self.len());
        part.row(n).for_each(|(column, value)| row[column] = value);
        read(row);
        part.columns(n).iter().for_each(|&column| row[column as usize] = 0.0);
    }
}

/// Has `append` add each row to some entries, and writes how long each came out into `lengths`.
fn by_row<W: Send>(
    exec: Exec,
    lengths: &mut [usize],
    make: impl Fn() -> W + Sync,
    append: impl Fn(&mut W, usize, &mut Entries) + Sync,
) -> Entries {
    let parts = exec.each_with(batches(lengths, 1, 16), make, |scratch, (first, lengths)| {
        let mut entries = Entries::default();
        for (n, length) in (first..).zip(lengths) {
            let before = entries.0.len();
            append(scratch, n, &mut entries);
            *length = entries.0.len() - before;
        }
        entries
    });
    let (columns, values): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
    (columns.concat(), values.concat())
}
