//! How a kernel may run: on which instructions, on how many threads, and until when.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use fearless_simd::Level;
use rayon::prelude::*;

/// With more than one thread, jobs go to the rayon pool that the caller is in.
#[derive(Clone, Copy)]
pub struct Exec<'a> {
    pub level: Level,
    pub threads: usize,
    /// Once set, kernels return soon and their output means nothing.
    pub stop: &'a AtomicBool,
}

impl Exec<'_> {
    /// The calling thread alone, never stopped.
    pub fn serial() -> Self {
        static NEVER: AtomicBool = AtomicBool::new(false);
        Exec { level: Level::new(), threads: 1, stop: &NEVER }
    }

    #[inline]
    pub(crate) fn stopped(&self) -> bool {
        self.stop.load(Relaxed)
    }

    pub(crate) fn join<R: Send>(
        &self,
        a: impl FnOnce() -> R + Send,
        b: impl FnOnce() -> R + Send,
    ) -> (R, R) {
        if self.threads > 1 { rayon::join(a, b) } else { (a(), b()) }
    }

    /// Runs every job, and gives the results in the jobs' order.
    pub fn each<T: Send, R: Send>(
        &self,
        jobs: impl Iterator<Item = T>,
        run: impl Fn(T) -> R + Sync,
    ) -> Vec<R> {
        let run = |job| (!self.stopped()).then(|| run(job));
        if self.threads > 1 {
            jobs.collect::<Vec<_>>().into_par_iter().with_max_len(1).filter_map(run).collect()
        } else {
            jobs.filter_map(run).collect()
        }
    }

    /// Like [`Self::each`], with scratch space that is made at most once for each thread.
    pub(crate) fn each_with<T: Send, W: Send, R: Send>(
        &self,
        jobs: impl Iterator<Item = T>,
        make: impl Fn() -> W + Sync,
        run: impl Fn(&mut W, T) -> R + Sync,
    ) -> Vec<R> {
        let idle = Mutex::new(Vec::new());
        self.each(jobs, |job| {
            let spare = idle.lock().unwrap().pop();
            let mut scratch = spare.unwrap_or_else(&make);
            let result = run(&mut scratch, job);
            idle.lock().unwrap().push(scratch);
            result
        })
    }
}

/// Cuts `out` into jobs of `rows` rows, each with the number of its first row.
pub(crate) fn batches<T>(
    out: &mut [T],
    width: usize,
    rows: usize,
) -> impl Iterator<Item = (usize, &mut [T])> {
    out.chunks_mut((width * rows).max(1)).enumerate().map(move |(n, part)| (n * rows, part))
}

/// Cuts `out`, which begins at the first of `bounds`, at each of the others.
pub(crate) fn pieces<T>(
    mut out: &mut [T],
    bounds: impl IntoIterator<Item = usize>,
) -> impl Iterator<Item = &mut [T]> {
    let mut bounds = bounds.into_iter();
    let mut start = bounds.next().unwrap_or(0);
    bounds.map(move |end| {
        let length = end - std::mem::replace(&mut start, end);
        out.split_off_mut(..length).expect("the output is too short")
    })
}

/// Jobs of `step` rows each, with their part of `out`, whose rows begin at `starts`.
pub(crate) fn by_rows<'a, T>(
    starts: &'a [usize],
    step: usize,
    out: &'a mut [T],
) -> impl Iterator<Item = (Range<usize>, &'a mut [T])> {
    let (rows, firsts) = (starts.len() - 1, (0..starts.len() - 1).step_by(step));
    let bounds = firsts.clone().chain([rows]).map(|row| starts[row]);
    firsts.map(move |first| first..rows.min(first + step)).zip(pieces(out, bounds))
}

/// The instruction sets of this CPU by name, the best first.
pub fn levels() -> Vec<(&'static str, Level)> {
    let best = Level::new();
    #[cfg(target_arch = "x86_64")]
    let all = [
        ("avx512", best.as_avx512().map(Level::Avx512)),
        ("avx2", best.as_avx2().map(Level::Avx2)),
        ("sse2", best.as_sse2().map(Level::Sse2)),
    ];
    #[cfg(not(target_arch = "x86_64"))]
    let all = [("native", Some(best))];
    all.into_iter().filter_map(|(name, level)| Some((name, level?))).collect()
}
