//! Integer ids to codes.

use foldhash::{HashMap, HashSet};

use crate::exec::batches;
use crate::{Exec, UNKNOWN};

/// The lowest id and the number of slots, if the ids are dense enough for a plain array.
fn dense_range(ids: &[i64], most: usize) -> Option<(i64, usize)> {
    let (low, high) = ids.iter().fold((i64::MAX, i64::MIN), |(a, b), &id| (a.min(id), b.max(id)));
    let span = high.abs_diff(low);
    (span < most as u64).then(|| (low, span as usize + 1))
}

/// The distinct ids in ascending order.
pub fn distinct(exec: Exec, ids: &[i64]) -> Vec<i64> {
    if let Some((low, slots)) = dense_range(ids, 8 * ids.len()) {
        let mut present = vec![false; slots];
        for &id in ids {
            present[id.abs_diff(low) as usize] = true;
        }
        return (0..slots).filter(|&slot| present[slot]).map(|slot| low + slot as i64).collect();
    }
    let mut seen = HashSet::default();
    for part in ids.chunks(1 << 16).take_while(|_| !exec.stopped()) {
        for &id in part {
            seen.insert(id);
        }
    }
    let mut found: Vec<i64> = seen.into_iter().collect();
    found.sort_unstable();
    found
}

/// Finds the position of an id among distinct ids.
pub enum IdTable {
    Dense { low: i64, codes: Vec<u32> },
    Hashed(HashMap<i64, u32>),
}

impl IdTable {
    pub fn new(ids: &[i64]) -> Self {
        let Some((low, slots)) = dense_range(ids, 16 * ids.len()) else {
            return Self::Hashed(ids.iter().copied().zip(0..).collect());
        };
        let mut codes = vec![UNKNOWN; slots];
        for (&id, code) in ids.iter().zip(0..) {
            codes[id.abs_diff(low) as usize] = code;
        }
        Self::Dense { low, codes }
    }

    #[inline]
    pub fn find(&self, id: i64) -> u32 {
        let code = match self {
            Self::Dense { low, codes } => codes.get(id.wrapping_sub(*low) as usize),
            Self::Hashed(codes) => codes.get(&id),
        };
        code.copied().unwrap_or(UNKNOWN)
    }

    pub fn find_all(&self, exec: Exec, ids: &[i64], out: &mut [u32]) {
        exec.each(batches(out, 1, 1 << 16), |(first, out)| {
            for (code, &id) in out.iter_mut().zip(&ids[first..]) {
                *code = self.find(id);
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dense_and_extreme_ids_are_found() {
        for ids in [[3, -1, 3, 2], [i64::MAX, i64::MIN, i64::MAX, 2]] {
            let sorted = distinct(Exec::serial(), &ids);
            assert_eq!(sorted, [ids[1], 2, ids[0]]);
            let table = IdTable::new(&sorted);
            assert_eq!(ids.map(|id| table.find(id)), [2, 0, 2, 1]);
            assert_eq!([0, -2, i64::MIN + 1].map(|id| table.find(id)), [UNKNOWN; 3]);
        }
    }
}
