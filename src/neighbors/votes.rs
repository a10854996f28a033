//! k nearest neighbours: the weighted mean of the deviations of the most similar raters.

use super::by_row;
use super::similarity::Similarity;
use crate::Exec;
use crate::data::sparse::Sparse;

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

impl Votes<'_> {
    fn mean(&self, similarities: &[f32], column: usize, candidates: &mut Vec<(u64, f32)>) -> f64 {
        let voters = self.voters.row(column);
        if candidates.len() < voters.len() {
            candidates.resize(voters.len(), (0, 0.0));
        }
        let mut count = 0;
        for (voter, deviation) in voters {
            // Keys sort by falling similarity, then by voter. Every voter is written, and only
            // those with a positive similarity are counted, since a branch on that would be a
            // guess.
            let similarity = similarities[voter];
            candidates[count] = (u64::from(!similarity.to_bits()) << 32 | voter as u64, deviation);
            count += usize::from(similarity > 0.0);
        }
        if count > self.neighbors {
            candidates[..count].select_nth_unstable_by_key(self.neighbors, |candidate| candidate.0);
        }
        let (mut sum, mut weight) = (0.0, self.damping);
        for &(key, deviation) in &candidates[..count.min(self.neighbors)] {
            let similarity = f64::from(f32::from_bits(!((key >> 32) as u32)));
            sum += similarity * f64::from(deviation);
            weight += similarity;
        }
        if count == 0 { 0.0 } else { sum / weight }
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
