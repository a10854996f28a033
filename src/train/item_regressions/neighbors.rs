//! Picks each item's neighbours from its row of `G`.

use fearless_simd::{Simd, dispatch, f32x8, prelude::*};

use super::gram::{Columns, Gram};
use super::kept_rows::KeptRows;
use super::progress::Progress;
use super::{Coefficients, starts_of};
use crate::exec::pieces;
use crate::simd::buffer::Buffer;
use crate::simd::cells::Cells;
use crate::{Chunk, Exec, LANES, Result};

/// Items to a job.
const BATCH: usize = 32;

/// For each item `i`, at most `most[i]` others with the highest `G[j, i] / sqrt(G[j, j])` above
/// zero, each with `G[j, i]`. Ties go to the lower rank. Also fills in `kept`. For sequences,
/// `X' diag(w) Y` takes the place of `G[j, i]`.
pub fn select(
    exec: Exec,
    progress: &Progress,
    gram: &Gram,
    most: &[u32],
    kept: &mut KeptRows,
) -> Result<Coefficients> {
    let size = gram.size();
    let mut scales = vec![[0.0; LANES]; size.div_ceil(LANES)];
    scales.as_flattened_mut().iter_mut().zip(&gram.diagonal).for_each(|(x, &own)| *x = scale(own));
    let room =
        starts_of(most.iter().zip(&gram.ranks).map(|(&most, &rank)| {
            gram.most_sources(rank as usize).min(most as usize).min(size - 1)
        }));
    let (mut sources, mut weights) = (Buffer::zeros(room[size])?, Buffer::zeros(room[size])?);

    let bounds = || (0..size).step_by(BATCH).chain([size]).map(|item| room[item]);
    let outputs = pieces(&mut sources, bounds()).zip(pieces(&mut weights, bounds()));
    let mut kept = kept.rows_mut();
    let jobs = (0..).step_by(BATCH).zip(kept.chunks_mut(BATCH)).zip(outputs);
    let make = || (vec![[0.0; LANES]; scales.len()], Candidates::default());
    exec.each_with(jobs, make, |(row, best), ((first, kept), (sources, weights))| {
        for (item, kept) in (first..).zip(&mut *kept).take_while(|_| !exec.stopped()) {
            if most[item] == 0 {
                continue;
            }
            best.reset(room[item + 1] - room[item]);
            let rank = gram.ranks[item] as usize;
            let cells = row.as_flattened_mut();
            let work = if gram.has_order() {
                if !kept.is_empty() {
                    gram.add_row(rank, Columns::Earlier, cells);
                    kept.swap_with_slice(&mut cells[..rank]);
                }
                gram.add_predecessors(rank, cells)
            } else {
                let work = gram.add_row(rank, Columns::All, cells);
                kept.copy_from_slice(&cells[..kept.len()]);
                work
            };
            cells[rank] = 0.0;
            if work < row.len() {
                best.offer_met(gram, rank, scales.as_flattened(), row.as_flattened_mut());
            } else {
                dispatch!(exec.level, simd => best.offer_all(simd, &scales, row));
            }
            for (at, candidate) in (room[item] - room[first]..).zip(best.by_rank()) {
                (sources[at], weights[at]) = (candidate.rank(), candidate.shared);
            }
        }
        progress.advance(kept.len());
    });

    // An item may have met fewer others than it had room for.
    let mut chosen = Coefficients { starts: room, sources, weights };
    chosen.keep_above(|_| 0.0);
    Ok(chosen)
}

/// What takes `G[j, i]` to the score of the neighbour `j`, given `G[j, j]`.
pub fn scale(own: f64) -> f32 {
    if own > 0.0 { own.sqrt().recip() as f32 } else { 0.0 }
}

#[derive(Clone, Copy)]
pub struct Candidate {
    /// The lower, the better: the inverted bits of a positive score, and then the rank.
    key: u64,
    /// `G[j, i]`.
    pub shared: f32,
}

impl Candidate {
    pub fn rank(&self) -> u32 {
        self.key as u32
    }

    fn score(&self) -> f32 {
        f32::from_bits(!(self.key >> 32) as u32)
    }
}

/// The best of a stream. For hundreds, cutting a list down now and then is quicker than a heap.
#[derive(Default)]
pub struct Candidates {
    list: Vec<Candidate>,
    most: usize,
    /// No lower score can be among the best.
    floor: f32,
}

impl Candidates {
    pub fn reset(&mut self, most: usize) {
        self.list.clear();
        (self.most, self.floor) = (most, f32::MIN_POSITIVE);
    }

    /// Offers the cells of a row that has few, by going through the item's histories once more.
    /// Leaves `row` zero.
    fn offer_met(&mut self, gram: &Gram, rank: usize, scales: &[f32], row: &mut [f32]) {
        gram.each_history(rank, gram.right_side(), |others, _, _| {
            for &other in others {
                let shared = std::mem::take(&mut row[other as usize]);
                self.offer(other, shared * scales[other as usize], shared);
            }
        });
    }

    /// Offers every cell of `row`, and leaves it zero.
    #[inline(always)]
    fn offer_all<S: Simd>(&mut self, simd: S, scales: &[Chunk], row: &mut [Chunk]) {
        for (first, (shared, scales)) in (0..).step_by(LANES).zip(row.iter_mut().zip(scales)) {
            let scores: f32x8<S> = shared.load(simd) * scales.load(simd);
            let mut lanes = scores.simd_ge(self.floor).to_bitmask();
            while lanes != 0 {
                let lane = lanes.trailing_zeros() as usize % LANES;
                self.offer(first + lane as u32, shared[lane] * scales[lane], shared[lane]);
                lanes &= lanes - 1;
            }
            *shared = [0.0; LANES];
        }
    }

    #[inline(always)]
    pub fn offer(&mut self, rank: u32, score: f32, shared: f32) {
        if score >= self.floor {
            let key = u64::from(!score.to_bits()) << 32 | u64::from(rank);
            self.list.push(Candidate { key, shared });
            if self.list.len() > 3 * self.most + 32 {
                self.cut();
            }
        }
    }

    fn cut(&mut self) {
        if self.list.len() > self.most {
            self.floor = self.list.select_nth_unstable_by_key(self.most, |c| c.key).1.score();
            self.list.truncate(self.most);
        }
    }

    pub fn by_rank(&mut self) -> &[Candidate] {
        self.cut();
        self.list.sort_unstable_by_key(Candidate::rank);
        &self.list
    }
}
