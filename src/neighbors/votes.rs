//! k nearest neighbours: the weighted mean of the deviations of the most similar raters.

use super::by_row;
use super::similarity::Similarity;
use crate::Exec;
use crate::data::sparse::Sparse;
use crate::exec::batches;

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
    fn mean(&self, similarities: &[f32], column: usize, candidates: &mut Vec<(u64, f32)>) -> f64 {
        let voters = self.voters.row(column);
        if candidates.len() < voters.len() {
            candidates.resize(voters.len(), (0, 0.0));
        }
        let mut count = 0;
        for (voter, deviation) in voters {
            // Every voter is written, and only those with a positive similarity are counted, since
            // a branch on that would be a guess.
            let similarity = similarities[voter];
            candidates[count] = (key(similarity, voter), deviation);
            count += usize::from(similarity > 0.0);
        }
        if count > self.neighbors {
            candidates[..count].select_nth_unstable_by_key(self.neighbors, |candidate| candidate.0);
        }
        let (nearest, mut ballot) =
            (&mut candidates[..count.min(self.neighbors)], Ballot::default());
        nearest.sort_unstable_by_key(|candidate| candidate.0);
        nearest.iter().for_each(|&(key, d)| ballot.add(similarities[key as u32 as usize], d));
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
                *out = self.mean(similarities, column as usize, candidates);
            }
        });
    }
}
