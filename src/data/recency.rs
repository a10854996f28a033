//! How recent the entries of histories are: among all entries, and within their own row.

use super::sparse::Sparse;
use crate::Exec;
use crate::exec::by_rows;

/// For each column of `rows`, its entries, each halved for every share `half_life` of all votes that
/// came later. That share is read off a sample, so that no sort of all the times is needed, and so
/// that one wrong time moves nothing but its own entry.
///
/// An entry counts as the vote of its row, which is at most 1. The entries of rows without a vote
/// count as 1 in the second of `counts`, and make no other entry older.
pub fn decayed_counts(
    exec: Exec,
    rows: Sparse,
    times: &[f64],
    votes: &[f32],
    half_life: f64,
    counts: [&mut [f64]; 2],
) {
    const SAMPLE: usize = 1 << 16;
    /// An entry that has been halved this often counts as nothing.
    const FORGOTTEN: f64 = 16.0;
    let (step, mut sample, mut ahead) = ((1 + times.len() / SAMPLE) as f64, Vec::new(), 0.0);
    for (row, &vote) in votes.iter().enumerate().filter(|&(_, &vote)| vote > 0.0) {
        let (times, vote) = (&times[rows.span(row)], f64::from(vote));
        while let Some(&time) = times.get((ahead / vote) as usize) {
            sample.push(time);
            ahead += step;
        }
        ahead -= vote * times.len() as f64;
    }
    let halvings = |later: usize| later as f64 / (half_life * sample.len().max(1) as f64);
    let weights: Vec<f64> = (0..=sample.len())
        .map(halvings)
        .take_while(|&n| n < FORGOTTEN)
        .map(|n| (-n).exp2())
        .collect();
    let newest_first = |a: &f64, b: &f64| b.total_cmp(a);
    sample.push(f64::NEG_INFINITY);
    let (recent, &mut oldest, _) = sample.select_nth_unstable_by(weights.len() - 1, newest_first);
    recent.sort_unstable_by(newest_first);
    // The entries of one basket share their time, and so their weight.
    let mut known = (f64::NAN, 0.0);
    for (row, &vote) in votes.iter().enumerate().take_while(|_| !exec.stopped()) {
        let (counts, vote) =
            if vote > 0.0 { (&mut *counts[0], vote) } else { (&mut *counts[1], 1.0) };
        let entries = rows.columns(row).iter().zip(&times[rows.span(row)]);
        for (&column, &time) in entries.filter(|&(_, &time)| time >= oldest) {
            if time != known.0 {
                known = (time, weights[recent.partition_point(|&other| other > time)]);
            }
            counts[column as usize] += f64::from(vote) * known.1;
        }
    }
}

/// Multiplies each value of `rows` by `(1 + k / scale) ^ -power`, where `k` entries of its row are
/// later.
pub fn fade(exec: Exec, rows: Sparse, times: &[f64], power: f32, scale: f32, out: &mut [f32]) {
    const ROWS: usize = 256;
    let make = || (Vec::new(), Vec::new());
    exec.each_with(
        by_rows(rows.starts, ROWS, out),
        make,
        |(order, shares): &mut (Vec<(f64, usize)>, Vec<f32>), (some, out)| {
            let first = some.start;
            for row in some {
                order.clear();
                order.extend(rows.span(row).map(|at| (times[at], at)));
                order.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
                shares.extend(
                    (shares.len()..order.len()).map(|k| (1.0 + k as f32 / scale).powf(-power)),
                );
                let mut later = 0;
                for simultaneous in order.chunk_by(|a, b| a.0 == b.0) {
                    for &(_, at) in simultaneous {
                        out[at - rows.starts[first]] = rows.values[at] * shares[later];
                    }
                    later += simultaneous.len();
                }
            }
        },
    );
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_is_halved_by_those_that_came_later() {
        let rows = Sparse { starts: &[0, 4, 6], columns: &[0, 1, 2, 2, 0, 1], values: &[] };
        let (times, [mut voted, mut others]) = ([9.0, 1.0, 5.0, 5.0, 7.0, 10.0], [[0.0; 3]; 2]);
        decayed_counts(Exec::serial(), rows, &times, &[1.0, 0.0], 0.25, [&mut voted, &mut others]);
        assert_eq!((voted, others), ([1.0, 0.125, 1.0], [0.5, 1.0, 0.0]));
    }

    #[test]
    fn simultaneous_entries_fade_alike_within_their_row() {
        let rows = Sparse { starts: &[0, 4, 4, 5], columns: &[0; 5], values: &[2.0; 5] };
        let mut out = [0.0; 5];
        fade(Exec::serial(), rows, &[7.0, 1.0, 7.0, 7.0, 0.0], 1.0, 3.0, &mut out);
        assert_eq!(out, [2.0, 1.0, 2.0, 2.0, 2.0]);
    }
}
