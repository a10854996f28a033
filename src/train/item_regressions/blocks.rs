//! Gathers `G[N, N]` for a block of regressions at a time, and solves them.
//!
//! Neighbours are sorted by rank, so the row of neighbour `j` in a system's lower triangle needs
//! only the part of `G[j]` before the diagonal. That part is worked out once for a block, and every
//! regression that has `j` copies its cells out of it.

use std::ops::Range;

use fearless_simd::dispatch;

use super::Coefficients;
use super::gram::{Columns, Gram};
use super::kept_rows::KeptRows;
use super::progress::Progress;
use super::solve::{Solver, row_chunks, triangle_chunks};
use crate::exec::pieces;
use crate::simd::buffer::Buffer;
use crate::simd::cells::prefetch;
use crate::{Chunk, Exec, LANES, Result};

/// Regressions to a job, and rows of `G` to a job.
const TARGETS: usize = 8;
const SOURCES: usize = 16;

/// Where the part of each row of `G` before the diagonal comes from.
pub trait EarlierRows: Sync {
    /// Calls `read` with that of one rank. `row` is scratch space, and is zero before and after.
    fn with_row(&self, rank: usize, row: &mut [f32], read: impl FnMut(&[f32]));
}

impl EarlierRows for (&Gram, &KeptRows) {
    fn with_row(&self, rank: usize, row: &mut [f32], mut read: impl FnMut(&[f32])) {
        let (gram, kept) = self;
        if let Some(row) = kept.get(gram.items[rank]) {
            return read(row);
        }
        let work = gram.add_row(rank, Columns::Earlier, row);
        read(row);
        if 32 * work > rank {
            row[..rank].fill(0.0);
        } else {
            gram.each_history(rank, Columns::Earlier, |others, _, _| {
                others.iter().for_each(|&other| row[other as usize] = 0.0);
            });
        }
    }
}

/// Replaces each right-hand side in `fitted` with its solution. `diagonal` includes the penalties.
/// A block's systems take at most `room` floats, unless a single one takes more.
pub fn solve(
    exec: Exec,
    progress: &Progress,
    cells: &impl EarlierRows,
    diagonal: &[f64],
    room: usize,
    fitted: &mut Coefficients,
) -> Result<()> {
    let Coefficients { starts, sources, weights } = fitted;
    let (blocks, largest) = cut(starts, room / LANES);
    let mut systems = Buffer::zeros(largest)?;
    let (sources, systems) = (&**sources, &mut *systems);
    for targets in blocks.into_iter().take_while(|_| !exec.stopped()) {
        let starts = &starts[targets.start..=targets.end];
        let span = starts[0]..starts[targets.len()];
        let layout = Layout::new(diagonal.len(), starts, sources)?;
        layout.gather(exec, cells, &sources[span.clone()], systems);

        let bounds = (0..targets.len()).step_by(TARGETS).chain([targets.len()]).map(|n| starts[n]);
        let jobs = (0..).step_by(TARGETS).zip(pieces(&mut weights[span], bounds));
        exec.each_with(jobs, Solver::default, |solver, (first, weights)| {
            let starts = &starts[first..starts.len().min(first + TARGETS + 1)];
            let mut rows = Vec::new();
            for (n, weights) in pieces(weights, starts.iter().copied()).enumerate() {
                let entries = starts[n]..starts[n + 1];
                let places = &layout.places[entries.start - layout.first..][..entries.len()];
                rows.clear();
                rows.extend((0..).zip(places).map(|(row, &at)| &systems[at..at + row_chunks(row)]));
                let diagonal = sources[entries].iter().map(|&rank| diagonal[rank as usize] as f32);
                dispatch!(exec.level, simd => solver.solve(simd, exec, &rows, diagonal, weights));
            }
            progress.advance(starts.len() - 1);
        });
    }
    Ok(())
}

/// Runs of targets whose systems fit in `room`, or are a single one; and the most that any takes.
fn cut(starts: &[usize], room: usize) -> (Vec<Range<usize>>, usize) {
    let (mut blocks, mut first, mut taken, mut largest) = (Vec::new(), 0, 0, 0);
    for (target, span) in starts.windows(2).enumerate() {
        let chunks = triangle_chunks(span[1] - span[0]);
        if taken > 0 && taken + chunks > room {
            blocks.push(first..target);
            (first, taken) = (target, 0);
        }
        taken += chunks;
        largest = largest.max(taken);
    }
    blocks.push(first..starts.len() - 1);
    (blocks, largest)
}

/// Where the rows of a block's systems are kept. Those that come from one row of `G` lie together,
/// so that a job writes one piece of memory from start to end.
struct Layout {
    /// The position of the block's first neighbour among all.
    first: usize,
    /// The ranks that the block needs, ascending, and after them one entry that marks the end.
    needed: Vec<Needed>,
    /// For each row to copy, where its regression's neighbours begin among the block's, and its
    /// number in the regression, which is also the number of its cells.
    copies: Buffer<[u32; 2]>,
    /// For each of the block's neighbours, the first chunk of its row.
    places: Buffer<usize>,
}

/// A row of `G`, with where its copies begin in [`Layout::copies`] and among the chunks.
#[derive(Clone, Copy)]
struct Needed {
    rank: usize,
    copy: usize,
    chunk: usize,
}

impl Layout {
    fn new(size: usize, starts: &[usize], sources: &[u32]) -> Result<Self> {
        let (first, count) = (starts[0], starts[starts.len() - 1] - starts[0]);
        let mut cursors = vec![(0, 0); size];
        for span in starts.windows(2) {
            for (row, &rank) in sources[span[0]..span[1]].iter().enumerate() {
                let (copies, chunks) = &mut cursors[rank as usize];
                (*copies, *chunks) = (*copies + 1, *chunks + row_chunks(row));
            }
        }
        let (mut needed, mut copy, mut chunk) = (Vec::new(), 0, 0);
        for (rank, cursor) in cursors.iter_mut().enumerate().filter(|(_, cursor)| cursor.0 > 0) {
            needed.push(Needed { rank, copy, chunk });
            let (copies, chunks) = std::mem::replace(cursor, (copy, chunk));
            (copy, chunk) = (copy + copies, chunk + chunks);
        }
        needed.push(Needed { rank: size, copy, chunk });
        let (copies, places) = (Buffer::zeros(count)?, Buffer::zeros(count)?);
        let mut layout = Self { first, needed, copies, places };
        let (copies, places) = (&mut *layout.copies, &mut *layout.places);
        for span in starts.windows(2) {
            let start = span[0] - first;
            for (row, &rank) in sources[span[0]..span[1]].iter().enumerate() {
                let (copy, chunk) = &mut cursors[rank as usize];
                (copies[*copy], places[start + row]) = ([start as u32, row as u32], *chunk);
                (*copy, *chunk) = (*copy + 1, *chunk + row_chunks(row));
            }
        }
        Ok(layout)
    }

    /// Fills `systems`. `sources` are the block's neighbours.
    fn gather(&self, exec: Exec, cells: &impl EarlierRows, sources: &[u32], systems: &mut [Chunk]) {
        let (count, copies) = (self.needed.len() - 1, &*self.copies);
        let bounds = (0..count).step_by(SOURCES).chain([count]).map(|n| self.needed[n].chunk);
        let jobs = (0..).step_by(SOURCES).zip(pieces(systems, bounds));
        let make = || vec![0.0; self.needed[count].rank];
        exec.each_with(jobs, make, |row, (first, mut out)| {
            let pairs = self.needed[first..].windows(2).take(SOURCES);
            for pair in pairs.take_while(|_| !exec.stopped()) {
                cells.with_row(pair[0].rank, row, |row| {
                    for at in pair[0].copy..pair[1].copy {
                        if let Some(&[start, cells]) = copies.get(at + 2) {
                            prefetch(sources, start as usize, cells.min(128) as usize);
                        }
                        let [start, cells] = copies[at];
                        let columns = &sources[start as usize..][..cells as usize];
                        let to = out.split_off_mut(..row_chunks(columns.len()));
                        copy_cells(row, columns, to.expect("the layout has room for every row"));
                    }
                });
            }
        });
    }
}

/// Copies some cells of `row` to the start of `out`, whose last chunk is filled up with zeros.
#[inline(always)]
fn copy_cells(row: &[f32], columns: &[u32], out: &mut [Chunk]) {
    let (whole, rest) = columns.as_chunks::<LANES>();
    for (out, columns) in out.iter_mut().zip(whole) {
        out.iter_mut().zip(columns).for_each(|(out, &column)| *out = row[column as usize]);
    }
    let last = &mut out[whole.len()];
    *last = [0.0; LANES];
    last.iter_mut().zip(rest).for_each(|(out, &column)| *out = row[column as usize]);
}
