//! Keeps the best few of a stream.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// An integer that sorts like the float. Applied twice, it gives the bits back.
#[inline(always)]
fn sortable(bits: i64) -> i64 {
    bits ^ (((bits >> 63) as u64) >> 1) as i64
}

/// The highest scores; of equal ones, the lowest indices.
pub struct Best {
    /// The worst is on top.
    heap: BinaryHeap<(Reverse<i64>, u32)>,
    most: usize,
    floor: f64,
}

impl Best {
    pub fn new(most: usize) -> Self {
        Self { heap: BinaryHeap::new(), most, floor: f64::NEG_INFINITY }
    }

    /// No lower score can get in.
    #[inline(always)]
    pub fn floor(&self) -> f64 {
        self.floor
    }

    pub fn offer(&mut self, index: u32, score: f64) {
        // Adding zero makes -0 and 0 one score.
        let entry = (Reverse(sortable((score + 0.0).to_bits() as i64)), index);
        if self.heap.len() < self.most {
            self.heap.push(entry);
        } else if let Some(mut worst) = self.heap.peek_mut().filter(|worst| entry < **worst) {
            *worst = entry;
        }
        if let Some(&worst) = self.heap.peek().filter(|_| self.heap.len() == self.most) {
            self.floor = Self::decode(worst).1;
        }
    }

    fn decode((Reverse(key), index): (Reverse<i64>, u32)) -> (u32, f64) {
        (index, f64::from_bits(sortable(key) as u64))
    }

    /// Best first. Leaves it ready for the next stream.
    pub fn drain_sorted(&mut self) -> impl Iterator<Item = (u32, f64)> + use<> {
        self.floor = f64::NEG_INFINITY;
        let mut entries: Vec<_> = self.heap.drain().collect();
        entries.sort_unstable();
        entries.into_iter().map(Self::decode)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ties_go_to_the_lowest_index() {
        let mut best = Best::new(3);
        for (index, score) in [(9, 0.0), (1, -2.0), (4, -0.0), (7, 1.5), (2, -0.0), (3, -1.0)] {
            best.offer(index, score);
        }
        assert_eq!(best.floor(), 0.0);
        assert_eq!(best.drain_sorted().collect::<Vec<_>>(), [(7, 1.5), (2, 0.0), (4, 0.0)]);
    }
}
