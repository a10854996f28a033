//! Ratings grouped by row.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use crate::Exec;
use crate::simd::cells::{atomic, prefetch};

/// Compressed sparse rows. Columns within a row are in no particular order.
#[derive(Clone, Copy)]
pub struct Sparse<'a> {
    pub starts: &'a [usize],
    pub columns: &'a [u32],
    pub values: &'a [f32],
}

impl<'a> Sparse<'a> {
    pub fn rows(&self) -> usize {
        self.starts.len() - 1
    }

    /// The positions of a row's entries. A row past the end, such as `UNKNOWN`, has none.
    #[inline(always)]
    pub fn span(&self, row: usize) -> Range<usize> {
        if row < self.rows() { self.starts[row]..self.starts[row + 1] } else { 0..0 }
    }

    #[inline(always)]
    pub fn columns(&self, row: usize) -> &'a [u32] {
        &self.columns[self.span(row)]
    }

    /// Some consecutive rows, numbered from zero.
    pub fn slice(&self, rows: Range<usize>) -> Self {
        Self { starts: &self.starts[rows.start..=rows.end], ..*self }
    }

    /// Asks for the start of a row, for a visit that is not in order.
    #[inline(always)]
    pub(crate) fn prefetch(&self, row: usize) {
        let span = self.span(row);
        prefetch(self.columns, span.start, span.len().min(64));
        prefetch(self.values, span.start, span.len().min(64));
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> impl ExactSizeIterator<Item = (usize, f32)> + use<'a> {
        let values = &self.values[self.span(row)];
        self.columns(row).iter().zip(values).map(|(&column, &value)| (column as usize, value))
    }
}

/// Adds the number of times that each key occurs to `counts`.
pub fn count(keys: &[u32], counts: &mut [usize]) {
    for &key in keys {
        counts[key as usize] += 1;
    }
}

/// A stable counting sort by key of two parallel arrays. `starts` gets where each key begins.
pub fn group(
    exec: Exec,
    keys: &[u32],
    input: [&[u32]; 2],
    starts: &mut [usize],
    output: [&mut [u32]; 2],
) {
    counting_sort(exec, keys, |at| [input[0][at], input[1][at]], starts, output);
}

/// The positions of the keys in their stable order. `starts` gets where each key begins.
pub fn order_by_key(exec: Exec, keys: &[u32], starts: &mut [usize], order: &mut [u32]) {
    assert!(u32::try_from(keys.len()).is_ok());
    counting_sort(exec, keys, |at| [at as u32], starts, [order]);
}

/// `entry` gives what goes into each of the outputs for the key at a position.
fn counting_sort<const N: usize>(
    exec: Exec,
    keys: &[u32],
    entry: impl Fn(usize) -> [u32; N] + Sync,
    starts: &mut [usize],
    output: [&mut [u32]; N],
) {
    const BATCH: usize = 64;
    let rows = starts.len() - 1;
    // Each part has a cursor for every row, so there are no more parts than keys per row.
    let part = keys.len().div_ceil(exec.threads.min(keys.len() / rows.max(1)).max(1)).max(1);
    let mut cursors = exec.each(keys.chunks(part), |keys| {
        let mut counts = vec![0; rows];
        count(keys, &mut counts);
        counts
    });
    let mut next = 0;
    for row in 0..rows {
        starts[row] = next;
        for cursor in &mut cursors {
            next += std::mem::replace(&mut cursor[row], next);
        }
    }
    starts[rows] = next;
    let output = output.map(atomic);
    let parts = (0..).step_by(part).zip(keys.chunks(part));
    exec.each(parts.zip(cursors), |((first, keys), mut cursor)| {
        // The places of a batch are all asked for before the first is written.
        let mut places = [0; BATCH];
        for (first, keys) in (first..).step_by(BATCH).zip(keys.chunks(BATCH)) {
            for (place, &key) in places.iter_mut().zip(keys) {
                let next = &mut cursor[key as usize];
                *place = std::mem::replace(next, *next + 1);
                output.iter().for_each(|array| prefetch(array, *place, 1));
            }
            for (from, &place) in (first..first + keys.len()).zip(&places) {
                output
                    .iter()
                    .zip(entry(from))
                    .for_each(|(array, x)| array[place].store(x, Relaxed));
            }
            if exec.stopped() {
                return;
            }
        }
    });
}

/// Flags every entry whose column occurs more than once in its row.
pub fn mark_repeats(matrix: Sparse, width: usize, flags: &mut [bool]) {
    // One past the position where each column was last met.
    let mut last = vec![0; width];
    for row in 0..matrix.rows() {
        let span = matrix.span(row);
        for at in span.clone() {
            let before = std::mem::replace(&mut last[matrix.columns[at] as usize], at + 1);
            if before > span.start {
                flags[before - 1] = true;
                flags[at] = true;
            }
        }
    }
}

/// The positions of the keys that `wanted` flags.
pub fn positions(exec: Exec, keys: &[u32], wanted: &[bool]) -> Vec<i64> {
    const PART: usize = 1 << 18;
    let parts = exec.each(keys.chunks(PART).zip((0..).step_by(PART)), |(keys, first)| {
        let found = keys.iter().zip(first..).filter(|&(&key, _)| wanted[key as usize]);
        found.map(|(_, position)| position).collect::<Vec<i64>>()
    });
    parts.concat()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::generated::for_seeds;

    #[test]
    fn grouping_is_stable_on_any_number_of_threads() {
        for threads in [1, 2] {
            let (mut starts, mut a, mut b) = ([0; 4], [0; 6], [0; 6]);
            let exec = Exec { threads, ..Exec::serial() };
            let input: [&[u32]; 2] = [&[0, 1, 2, 3, 4, 5], &[9, 8, 7, 6, 5, 4]];
            group(exec, &[2, 0, 2, 0, 0, 2], input, &mut starts, [&mut a, &mut b]);
            assert_eq!((starts, a, b), ([0, 3, 3, 6], [1, 3, 4, 0, 2, 5], [8, 6, 5, 9, 7, 4]));
        }
    }

    #[test]
    fn ordering_by_key_is_a_stable_sort() {
        for_seeds(12, |exec, random| {
            let keys: Vec<_> =
                (0..random.integer(0..300)).map(|_| random.integer(0..9) as u32).collect();
            let (mut starts, mut order) = ([0; 11], vec![0; keys.len()]);
            order_by_key(exec, &keys, &mut starts, &mut order);
            let mut expected: Vec<_> = (0..keys.len() as u32).collect();
            expected.sort_by_key(|&at| keys[at as usize]);
            assert_eq!(order, expected);
            let below = |bound: usize| keys.iter().filter(|&&key| (key as usize) < bound).count();
            assert_eq!(starts, std::array::from_fn(below));
        });
    }

    #[test]
    fn repeats_count_within_a_row_only() {
        let matrix = Sparse { starts: &[0, 3, 5], columns: &[1, 0, 1, 1, 0], values: &[0.0; 5] };
        let mut flags = [false; 5];
        mark_repeats(matrix, 2, &mut flags);
        assert_eq!(flags, [true, false, true, false, false]);
    }
}
