//! k nearest neighbours: the weighted mean of the deviations of the most similar raters.

use fearless_simd::dispatch;

use super::by_row;
use super::row_group::RowGroup;
use super::similarity::Similarity;
use crate::data::sparse::{Sparse, count};
use crate::exec::batches;
use crate::{Chunk, Exec, LANES};

/// Where the similarities of a query's row come from.
pub enum SimilaritySource<'a> {
    Computed(Similarity<'a>),
    /// Dense rows of the given width.
    Table(&'a [f32], usize),
}

/// A query is a row of the similarities and a column. Its *voters* are the other rows that have a
/// deviation in that column, and the `neighbors` most similar of them count.
pub struct Votes<'a> {
    /// For each column of a query, who has a deviation there.
    pub voters: Sparse<'a>,
    pub neighbors: usize,
    pub damping: f64,
}

/// It sorts by falling similarity, and then by voter.
fn key(similarity: f32, voter: usize) -> u64 {
    u64::from(!similarity.to_bits()) << 32 | voter as u64
}

/// One query's votes so far. They come in the order of their keys, so every path has the same sums.
#[derive(Clone, Copy, Default)]
struct Ballot {
    sum: f64,
    weight: f64,
}

impl Ballot {
    #[inline(always)]
    fn add(&mut self, similarity: f32, deviation: f32) {
        self.sum += f64::from(similarity) * f64::from(deviation);
        self.weight += f64::from(similarity);
    }

    fn mean(self, damping: f64) -> f64 {
        if self.weight > 0.0 { self.sum / (self.weight + damping) } else { 0.0 }
    }
}

impl Votes<'_> {
    /// `similarity` takes a voter's place in the column, and the voter.
    fn mean(
        &self,
        similarity: impl Fn(usize, usize) -> f32,
        column: usize,
        candidates: &mut Vec<(u64, f32)>,
    ) -> f64 {
        let voters = self.voters.row(column);
        if candidates.len() < voters.len() {
            candidates.resize(voters.len(), (0, 0.0));
        }
        let mut count = 0;
        for (place, (voter, deviation)) in voters.enumerate() {
            // Every voter is written, and only those with a positive similarity are counted, since
            // a branch on that would be a guess.
            let similarity = similarity(place, voter);
            candidates[count] = (key(similarity, voter), deviation);
            count += usize::from(similarity > 0.0);
        }
        if count > self.neighbors {
            candidates[..count].select_nth_unstable_by_key(self.neighbors, |candidate| candidate.0);
        }
        let (nearest, mut ballot) =
            (&mut candidates[..count.min(self.neighbors)], Ballot::default());
        nearest.sort_unstable_by_key(|candidate| candidate.0);
        nearest.iter().for_each(|&(key, d)| ballot.add(f32::from_bits(!(key >> 32) as u32), d));
        ballot.mean(self.damping)
    }

    /// For each of `rows`, a row of `out` with the result in every column. Here `voters` is the
    /// other way round: for each voter, its deviations by column. They vote from the most similar
    /// down, so no query has to find its own nearest.
    pub fn of_all_columns(
        &self,
        exec: Exec,
        similarity: &Similarity,
        rows: &[u32],
        out: &mut [f64],
    ) {
        let (width, most) = (out.len() / rows.len().max(1), self.neighbors as u32);
        let make = || (similarity.workspace(), Vec::new(), vec![(0, Ballot::default()); width]);
        exec.each_with(batches(out, width, 1), make, |(work, keys, ballots), (n, out)| {
            similarity.compare(exec, rows[n] as usize, work);
            let voters = work.positive.iter().map(|&voter| voter as usize);
            let voting = voters.filter(|&voter| !self.voters.span(voter).is_empty());
            keys.clear();
            keys.extend(voting.map(|voter| key(work.similarities[voter], voter)));
            keys.sort_unstable();
            for voter in keys.iter().map(|&key| key as u32 as usize) {
                let bits = work.similarities[voter].to_bits();
                for (column, deviation) in self.voters.row(voter) {
                    // A vote that comes too late has no weight, which spares a branch.
                    let (count, ballot) = &mut ballots[column];
                    ballot.add(f32::from_bits(bits * u32::from(*count < most)), deviation);
                    *count += 1;
                }
            }
            for (out, ballot) in out.iter_mut().zip(ballots) {
                *out = std::mem::take(ballot).1.mean(self.damping);
            }
        });
    }

    /// One result for each entry of `queries`, whose rows are those of the similarities.
    pub fn means(&self, exec: Exec, source: &SimilaritySource, queries: Sparse, out: &mut [f64]) {
        if let SimilaritySource::Computed(similarity) = source
            && self.is_quicker_by_column(similarity, queries)
        {
            return self.means_by_column(exec, similarity, queries, out);
        }
        let make = || (None, Vec::new());
        exec.each_with(by_row(queries, out), make, |(work, candidates), (row, out)| {
            let similarities = match source {
                SimilaritySource::Table(table, width) => &table[row * width..][..*width],
                SimilaritySource::Computed(similarity) => {
                    let work = work.get_or_insert_with(|| similarity.workspace());
                    similarity.compare(exec, row, work);
                    &work.similarities[..]
                }
            };
            for (out, &column) in out.iter_mut().zip(queries.columns(row)) {
                *out = self.mean(|_, voter| similarities[voter], column as usize, candidates);
            }
        });
    }

    /// Comparing a row with all others pays only if it has many queries, or few others to meet.
    fn is_quicker_by_column(&self, similarity: &Similarity, queries: Sparse) -> bool {
        /// Turning a pair's sums into a similarity takes as long as visiting so many entries.
        const FINISH: usize = 16;
        let asked = (0..queries.rows()).filter(|&row| !queries.span(row).is_empty());
        let by_row: usize = asked.map(|row| similarity.visits(row)).sum();
        let mut counts = vec![0; self.voters.rows()];
        count(queries.columns, &mut counts);
        let entries = |&voter: &u32| similarity.others.span(voter as usize).len();
        let by_column = counts.iter().enumerate().filter(|&(_, &n)| n > 0).map(|(column, n)| {
            let voters = self.voters.columns(column);
            n.div_ceil(LANES) * voters.iter().map(entries).sum::<usize>()
                + FINISH * n * voters.len()
        });
        by_column.sum::<usize>() < by_row
    }

    /// Compares the queries of a column, a group at a time, with its voters alone.
    fn means_by_column(&self, exec: Exec, of: &Similarity, queries: Sparse, out: &mut [f64]) {
        let of_row = |row| queries.span(row).map(move |at| (queries.columns[at] as usize, row, at));
        let mut sorted: Vec<_> = (0..queries.rows()).flat_map(of_row).collect();
        sorted.sort_unstable();
        let groups = sorted.chunk_by(|a, b| a.0 == b.0).flat_map(|run| run.chunks(LANES));
        let make = || (RowGroup::new(of), Vec::<Chunk>::new(), Vec::new());
        let found = exec.each_with(groups, make, |(rows, similarities, candidates), group| {
            let (column, voters) = (group[0].0, self.voters.columns(group[0].0));
            rows.load(of, group.iter().map(|query| query.1));
            similarities.clear();
            dispatch!(exec.level, simd => for (n, &voter) in voters.iter().enumerate() {
                of.others.prefetch(voters.get(n + 2).map_or(0, |&next| next as usize));
                similarities.push(rows.compare(simd, of, voter as usize));
            });
            let mean =
                |lane: usize| self.mean(|place, _| similarities[place][lane], column, candidates);
            (0..group.len()).map(mean).collect::<Vec<_>>()
        });
        sorted.iter().zip(found.concat()).for_each(|(query, mean)| out[query.2] = mean);
    }
}
