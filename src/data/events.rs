//! Logs of events: sparse rows in which a user may have the same item many times.

use std::ops::Range;

use super::sparse::Sparse;
use crate::exec::{batches, by_rows};
use crate::{Exec, UNKNOWN};

/// Weights have netted out if their sum is at most this share of the sum of their sizes.
pub const ROUNDING: f64 = 1e-6;
/// Rows to a job.
const ROWS: usize = 1024;

/// For each event, the position of the latest event with its row and column. Among equal times,
/// and without `times`, that is the one which stands last.
pub fn latest_of_pairs(exec: Exec, events: Sparse, times: Option<&[f64]>, out: &mut [u32]) {
    assert!(events.columns.len() < UNKNOWN as usize);
    // A hash table for each row, so that the work does not grow with the catalogue.
    exec.each_with(by_rows(events.starts, ROWS, out), Vec::new, |table, (rows, mut out)| {
        for span in rows.map(|row| events.span(row)) {
            let bits = (4 * span.len()).next_power_of_two().ilog2().clamp(1, 32);
            table.clear();
            table.resize(1 << bits, (UNKNOWN, 0));
            let out = out.split_off_mut(..span.len()).expect("cut by the same rows");
            for (at, slot_of_event) in span.zip(out.iter_mut()) {
                let item = events.columns[at];
                let mut slot = (item.wrapping_mul(0x9E37_79B1) >> (32 - bits)) as usize;
                // One comparison, which is nearly always false, tells another item from both
                // this one and an empty slot.
                while (table[slot].0 ^ item).min(!table[slot].0) != 0 {
                    slot = (slot + 1) & (table.len() - 1);
                }
                let rival = if table[slot].0 == item { table[slot].1 as usize } else { at };
                let is_latest = times.is_none_or(|times| times[at] >= times[rival]);
                table[slot] = (item, if is_latest { at } else { rival } as u32);
                *slot_of_event = slot as u32;
            }
            out.iter_mut().for_each(|slot| *slot = table[*slot as usize].1);
        }
    });
}

/// The sum of each pair's values, at the place of its `latest` event. All other places get zero,
/// and so does a pair whose values are negative in all, or net out but for rounding.
pub fn sum_pairs(exec: Exec, events: Sparse, latest: &[u32], out: &mut [f32]) {
    exec.each_with(by_rows(events.starts, ROWS, out), Vec::new, |sums, (rows, mut out)| {
        for span in rows.map(|row| events.span(row)) {
            sums.clear();
            sums.resize(span.len(), [0.0; 2]);
            for (&at, &value) in latest[span.clone()].iter().zip(&events.values[span.clone()]) {
                let [sum, size]: &mut [f64; 2] = &mut sums[at as usize - span.start];
                (*sum, *size) = (*sum + f64::from(value), *size + f64::from(value.abs()));
            }
            let out = out.split_off_mut(..span.len()).expect("cut by the same rows");
            for (out, &[sum, size]) in out.iter_mut().zip(&*sums) {
                *out = if sum > ROUNDING * size { sum as f32 } else { 0.0 };
            }
        }
    });
}

/// For each of the ascending `items`, how much more often it occurs in `after` than in `before`.
pub fn gains(items: &[u32], [before, after]: [&[u32]; 2], out: &mut [i64]) {
    let changes = before.iter().map(|&item| (item, -1)).chain(after.iter().map(|&item| (item, 1)));
    let width = items.last().map_or(0, |&last| last as usize + 1);
    // A counter for every item is quicker, unless the catalogue is far larger than the histories.
    if width < 16 * after.len() {
        let mut all = vec![0; width + 1];
        changes.for_each(|(item, change)| all[width.min(item as usize)] += change);
        out.iter_mut().zip(items).for_each(|(out, &item)| *out = all[item as usize]);
    } else {
        out.fill(0);
        changes.for_each(|(item, change)| {
            items.binary_search(&item).map_or((), |at| out[at] += change)
        });
    }
}

/// Rows that are each a row of one matrix followed by a row of another.
#[derive(Clone, Copy)]
pub struct Joined<'a> {
    /// Where the rows of each matrix begin.
    pub starts: [&'a [usize]; 2],
    /// For each row of the result, its row in each matrix. One that is past the end is empty.
    pub rows: [&'a [u32]; 2],
}

impl Joined<'_> {
    fn span(&self, side: usize, row: usize) -> Range<usize> {
        let (starts, row) = (self.starts[side], self.rows[side][row] as usize);
        if row + 1 < starts.len() { starts[row]..starts[row + 1] } else { 0..0 }
    }

    pub fn set_starts(&self, starts: &mut [usize]) {
        starts[0] = 0;
        for row in 0..self.rows[0].len() {
            starts[row + 1] = starts[row] + self.span(0, row).len() + self.span(1, row).len();
        }
    }

    /// Joins one array of each matrix. A matrix that lacks it has `fill` in every entry.
    pub fn copy<T: Copy + Send + Sync>(
        &self,
        exec: Exec,
        arrays: [Option<&[T]>; 2],
        fill: T,
        starts: &[usize],
        out: &mut [T],
    ) {
        exec.each(by_rows(starts, ROWS, out), |(rows, mut out)| {
            let mut write = |side: usize, span: Range<usize>| {
                let to = out.split_off_mut(..span.len()).expect("cut by the same rows");
                match arrays[side] {
                    Some(array) => to.copy_from_slice(&array[span]),
                    None => to.fill(fill),
                }
            };
            // Rows that follow each other in their matrix are copied as one.
            let mut waiting = (0, 0..0);
            for (side, span) in rows.flat_map(|row| [0, 1].map(|side| (side, self.span(side, row))))
            {
                if (side, span.start) == (waiting.0, waiting.1.end) {
                    waiting.1.end = span.end;
                } else if !span.is_empty() {
                    let (side, span) = std::mem::replace(&mut waiting, (side, span));
                    write(side, span);
                }
            }
            write(waiting.0, waiting.1);
        });
    }
}

/// Fills `out` with the entries of `array` at some positions.
pub fn gather<T: Copy + Send + Sync>(exec: Exec, array: &[T], positions: &[u32], out: &mut [T]) {
    exec.each(batches(out, 1, 1 << 16), |(first, out)| {
        out.iter_mut().zip(&positions[first..]).for_each(|(to, &at)| *to = array[at as usize]);
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::generated::for_seeds;

    #[test]
    fn each_event_points_at_the_latest_of_its_pair() {
        for_seeds(12, |exec, random| {
            let mut starts = vec![0];
            for _ in 0..random.pick(&[0, 3, 2100]) {
                starts.push(starts[starts.len() - 1] + random.integer(0..12));
            }
            let count = starts[starts.len() - 1];
            let columns: Vec<_> = (0..count).map(|_| (random.integer(0..6) << 9) as u32).collect();
            let times: Vec<_> = (0..count).map(|_| random.integer(0..3) as f64).collect();
            let events = Sparse { starts: &starts, columns: &columns, values: &[] };
            for times in [None, Some(&times[..])] {
                let mut found = vec![0; count];
                latest_of_pairs(exec, events, times, &mut found);
                for span in (0..events.rows()).map(|row| events.span(row)) {
                    for at in span.clone() {
                        let same = span.clone().filter(|&other| columns[other] == columns[at]);
                        let latest = same.max_by_key(|&other| times.map(|t| t[other] as u32));
                        assert_eq!(Some(found[at] as usize), latest);
                    }
                }
            }
        });
    }

    #[test]
    fn values_add_up_at_the_latest_event_unless_they_net_out() {
        let values = [0.1, 2.0, 0.2, -0.3, 3.0, -1.0];
        let events = Sparse { starts: &[0, 5, 6], columns: &[7, 8, 7, 7, 8, 8], values: &values };
        let mut sums = [9.0; 6];
        sum_pairs(Exec::serial(), events, &[3, 1, 3, 3, 1, 5], &mut sums);
        assert_eq!(sums, [0.0, 5.0, 0.0, 0.0, 0.0, 0.0]);
    }

    #[test]
    fn gains_are_the_same_in_a_small_and_in_a_large_catalogue() {
        for last in [5, 5000] {
            let mut found = [9; 3];
            gains(&[1, 2, last], [&[2, 2, 3, 9000], &[1, last, 2, last, 9000]], &mut found);
            assert_eq!(found, [1, -1, 2]);
        }
    }

    #[test]
    fn a_joined_row_is_a_row_of_each_matrix() {
        for_seeds(24, |exec, random| {
            let matrices = [0, 1].map(|_| {
                let rows = random.pick(&[0, 7, 3000]);
                random.sparse(rows, 4, 0..4)
            });
            let count = random.pick(&[0, 2, 2500]);
            let rows = [0, 1].map(|_| -> Vec<u32> {
                (0..count).map(|row| random.pick(&[row, row, row, 3, UNKNOWN])).collect()
            });
            let joined = Joined {
                starts: [0, 1].map(|side| &matrices[side].starts[..]),
                rows: [&rows[0], &rows[1]],
            };
            let mut starts = vec![9; count as usize + 1];
            joined.set_starts(&mut starts);
            let mut out = vec![UNKNOWN; starts[count as usize]];
            joined.copy(exec, [Some(&matrices[0].columns), None], 77, &starts, &mut out);
            for row in 0..count as usize {
                let [a, b] = [0, 1].map(|n| matrices[n].view().columns(rows[n][row] as usize));
                assert_eq!(out[starts[row]..starts[row + 1]], [a, &vec![77; b.len()]].concat());
            }
        });
    }
}
