//! Each user's events in the order of their times. The events of one time are a step.

use super::sparse::Sparse;
use crate::Exec;
use crate::exec::{batches, by_rows};

const ROWS: usize = 128;

/// The positions of the events, each row's oldest first. Equal times keep their order.
pub fn time_order(exec: Exec, starts: &[usize], times: &[f64], out: &mut [u32]) {
    exec.each(by_rows(starts, ROWS, out), |(rows, out)| {
        let first = starts[rows.start];
        out.iter_mut().zip(first as u32..).for_each(|(out, at)| *out = at);
        for row in rows {
            let own = &mut out[starts[row] - first..starts[row + 1] - first];
            own.sort_by(|&a, &b| times[a as usize].total_cmp(&times[b as usize]));
        }
    });
}

/// What an event counts, by how many came after it. Both tables are zero past their ends.
#[derive(Clone, Copy)]
pub struct Fades<'a> {
    /// By the number of later events, and by the number of later steps. The two are added.
    pub by_place: &'a [f32],
    pub by_step: &'a [f32],
    /// An item's sum is multiplied by the number of its events within reach, to this power.
    pub count_power: f32,
}

impl Fades<'_> {
    /// For each sequence, its ascending items and the sum of their faded values. `lengths` gets the
    /// number of items in each. Without times, a sequence is one step.
    pub fn recent_items(
        &self,
        exec: Exec,
        events: Sparse,
        times: Option<&[f64]>,
        lengths: &mut [usize],
    ) -> (Vec<u32>, Vec<f32>) {
        let parts =
            exec.each_with(batches(lengths, 1, ROWS), Vec::new, |keys, (first, lengths)| {
                let (mut items, mut sums) = (Vec::new(), Vec::new());
                for (row, length) in (first..).zip(lengths) {
                    self.fade(events, times, row, keys);
                    keys.sort_unstable();
                    let before = items.len();
                    for own in keys.chunk_by(|a, b| a >> 32 == b >> 32) {
                        let sum: f32 = own.iter().map(|&key| f32::from_bits(key as u32)).sum();
                        let is_plain = own.len() == 1 || self.count_power == 0.0;
                        items.push((own[0] >> 32) as u32);
                        sums.push(if is_plain {
                            sum
                        } else {
                            sum * (own.len() as f32).powf(self.count_power)
                        });
                    }
                    *length = items.len() - before;
                }
                (items, sums)
            });
        let (items, sums): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
        (items.concat(), sums.concat())
    }

    /// Sets `keys` to the row's events within reach, each as its item and its faded value's bits.
    fn fade(&self, events: Sparse, times: Option<&[f64]>, row: usize, keys: &mut Vec<u64>) {
        keys.clear();
        let mut step = 0;
        for (place, at) in events.span(row).rev().enumerate() {
            step += usize::from(place > 0 && times.is_some_and(|times| times[at] != times[at + 1]));
            let fade = match (self.by_place.get(place), self.by_step.get(step)) {
                (None, None) => break,
                (a, b) => a.unwrap_or(&0.0) + b.unwrap_or(&0.0),
            };
            let value = fade * events.values[at];
            keys.push(u64::from(events.columns[at]) << 32 | u64::from(value.to_bits()));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_times_keep_their_order() {
        let mut out = [0; 5];
        time_order(Exec::serial(), &[0, 3, 3, 5], &[7.0, 1.0, 7.0, 2.0, 0.0], &mut out);
        assert_eq!(out, [1, 0, 2, 4, 3]);
    }

    #[test]
    fn events_fade_by_place_and_by_step() {
        let events = Sparse { starts: &[0, 4, 4], columns: &[9, 5, 3, 5], values: &[1.0; 4] };
        let fades = Fades { by_place: &[8.0], by_step: &[2.0, 1.0], count_power: 1.0 };
        let (times, mut lengths) = ([1.0, 2.0, 3.0, 3.0], [0; 2]);
        let found = fades.recent_items(Exec::serial(), events, Some(&times), &mut lengths);
        assert_eq!((found, lengths), ((vec![3, 5], vec![2.0, 22.0]), [2, 0]));
    }
}
