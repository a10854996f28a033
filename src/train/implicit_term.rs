//! The implicit term: the sum of a vector `y` for each column of a row, over the root of their
//! number.

use fearless_simd::{dispatch, prelude::*};

use crate::data::sparse::Sparse;
use crate::exec::batches;
use crate::linalg::padded::{Matrix, fill_unpadded};
use crate::simd::cells::Cells;
use crate::{Chunk, Exec, LANES, Result};

/// The term of each row, without padding.
pub fn terms(exec: Exec, rated: Sparse, vectors: Matrix, out: &mut [f32]) -> Result<()> {
    let (chunks, padded) = (vectors.chunks(), vectors.padded()?);
    fill_unpadded(exec, out, vectors.width, |exec, rows, out| {
        padded_terms(exec, rated.slice(rows), &padded, chunks, out);
    });
    Ok(())
}

/// The term of each row, from padded vectors and with padding.
fn padded_terms(exec: Exec, rated: Sparse, vectors: &[Chunk], chunks: usize, out: &mut [Chunk]) {
    exec.each(batches(out, chunks, 256), |(first, out)| {
        dispatch!(exec.level, simd => for (row, out) in (first..).zip(out.chunks_mut(chunks)) {
            let norm = (rated.span(row).len() as f32).sqrt().recip();
            out.fill([0.0; LANES]);
            for &column in rated.columns(row) {
                for (sum, y) in out.iter_mut().zip(&vectors[column as usize * chunks..]) {
                    *sum = y.load(simd).mul_add(norm, sum.load(simd)).into();
                }
            }
        })
    });
}
