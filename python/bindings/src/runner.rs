//! Runs a kernel without the GIL: inline if it is small, else on a pool while signals are watched.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use latentia::{Error, Exec, levels};
use pyo3::exceptions::{PyMemoryError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

use crate::pools::with_pool;

// Work is counted in multiply-adds, roughly: some ten to the nanosecond.
/// Below this, waking threads costs more than it gains.
const WORTH_THREADS: usize = 3_000_000;
/// Below this, a job ends before Ctrl-C would be missed.
const WORTH_WATCHING: usize = 300_000_000;

static LEVEL: AtomicUsize = AtomicUsize::new(0);

/// The instruction sets of this CPU, the best first.
#[pyfunction]
pub fn simd_levels() -> Vec<&'static str> {
    levels().into_iter().map(|(name, _)| name).collect()
}

/// Makes all later calls use one of `simd_levels()`, for tests and benchmarks.
#[pyfunction]
pub fn set_simd_level(name: &str) -> PyResult<()> {
    let position = simd_levels().iter().position(|&level| level == name);
    LEVEL.store(position.ok_or_else(|| PyValueError::new_err("no such level here"))?, Relaxed);
    Ok(())
}

/// The threads that this process may use, given its affinity and its container's quota.
#[pyfunction]
pub fn all_threads() -> usize {
    // Asking reads several files, which is too slow for every call. A child process asks anew.
    static KNOWN: Mutex<(u32, usize)> = Mutex::new((0, 1));
    let mut known = KNOWN.lock().unwrap();
    if known.0 != std::process::id() {
        *known = (std::process::id(), std::thread::available_parallelism().map_or(1, usize::from));
    }
    known.1
}

/// Like [`run`], for a kernel that can fail.
pub fn try_run<R: Send>(
    py: Python,
    threads: usize,
    work: usize,
    job: impl FnOnce(Exec) -> latentia::Result<R> + Send,
) -> PyResult<R> {
    run(py, threads, work, job)?.map_err(|error| match error {
        Error::OutOfMemory { .. } => PyMemoryError::new_err(error.to_string()),
        _ => PyValueError::new_err(error.to_string()),
    })
}

/// `work` is an estimate, which decides whether the job is worth threads and worth watching.
pub fn run<R: Send>(
    py: Python,
    threads: usize,
    work: usize,
    job: impl FnOnce(Exec) -> R + Send,
) -> PyResult<R> {
    let stop = AtomicBool::new(false);
    let threads = if work < WORTH_THREADS { 1 } else { threads };
    let exec = Exec { level: levels()[LEVEL.load(Relaxed)].1, threads, stop: &stop };
    let job = move || {
        catch_unwind(AssertUnwindSafe(|| job(exec)))
            .map_err(|_| PyRuntimeError::new_err("a kernel was given inconsistent arrays"))
    };
    if threads == 1 && work < WORTH_WATCHING {
        return py.detach(job);
    }
    with_pool(py, threads, |pool| {
        py.detach(|| {
            pool.in_place_scope(|scope| {
                let (sender, receiver) = channel();
                scope.spawn(move |_| drop(sender.send(job())));
                loop {
                    match receiver.recv_timeout(Duration::from_millis(50)) {
                        Ok(result) => return result,
                        Err(RecvTimeoutError::Disconnected) => {
                            unreachable!("the job always reports")
                        }
                        Err(RecvTimeoutError::Timeout) => {
                            Python::attach(|py| py.check_signals())
                                .inspect_err(|_| stop.store(true, Relaxed))?
                        }
                    }
                }
            })
        })
    })
}
