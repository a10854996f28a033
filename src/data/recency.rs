//! How recent the entries of histories are: among all entries, and within their own row.

use super::sparse::Sparse;
use crate::Exec;
use crate::exec::by_rows;

/// For each of `counts`, its entries, each halved for every share `half_life` of all entries that
/// came later. That share is read off a sample, so that no sort of all the times is needed, and so
/// that one wrong time moves nothing but its own entry.
pub fn decayed_counts(exec: Exec, keys: &[u32], times: &[f64], half_life: f64, counts: &mut [f64]) {
    const SAMPLE: usize = 1 << 16;
    /// An entry that has been halved this often counts as nothing.
    const FORGOTTEN: f64 = 16.0;
    let mut sample: Vec<f64> = times.iter().step_by(1 + times.len() / SAMPLE).copied().collect();
    let halvings = |later: usize| later as f64 / (half_life * sample.len() as f64);
    let weights: Vec<f64> = (0..=sample.len())
        .map(halvings)
        .take_while(|&n| n < FORGOTTEN)
        .map(|n| (-n).exp2())
        .collect();
    let newest_first = |a: &f64, b: &f64| b.total_cmp(a);
    let last = (weights.len() - 1).min(sample.len() - 1);
    sample.select_nth_unstable_by(last, newest_first).0.sort_unstable_by(newest_first);
    let oldest = sample.get(weights.len() - 1).copied().unwrap_or(f64::NEG_INFINITY);
    let recent = &sample[..weights.len() - 1];
    // The entries of one basket share their time, and so their weight.
    let mut known = (f64::NAN, 0.0);
    for (keys, times) in
        keys.chunks(1 << 16).zip(times.chunks(1 << 16)).take_while(|_| !exec.stopped())
    {
        for (&key, &time) in keys.iter().zip(times).filter(|&(_, &time)| time >= oldest) {
            if time != known.0 {
                known = (time, weights[recent.partition_point(|&other| other > time)]);
            }
            counts[key as usize] += known.1;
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
        let mut counts = [0.0; 3];
        decayed_counts(Exec::serial(), &[0, 1, 2, 2], &[9.0, 1.0, 5.0, 5.0], 0.25, &mut counts);
        assert_eq!(counts, [1.0, 0.125, 1.0]);
    }

    #[test]
    fn simultaneous_entries_fade_alike_within_their_row() {
        let rows = Sparse { starts: &[0, 4, 4, 5], columns: &[0; 5], values: &[2.0; 5] };
        let mut out = [0.0; 5];
        fade(Exec::serial(), rows, &[7.0, 1.0, 7.0, 7.0, 0.0], 1.0, 3.0, &mut out);
        assert_eq!(out, [2.0, 1.0, 2.0, 2.0, 2.0]);
    }
}
