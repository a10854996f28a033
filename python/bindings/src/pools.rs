//! Thread pools. A call has one to itself while it runs, so no call waits for another.
//!
//! The lock here is only taken under the GIL, so `fork()` never copies it locked.

use std::sync::{Mutex, MutexGuard};

use pyo3::exceptions::PyMemoryError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// After a burst of concurrent calls, the threads of any further pools end.
const MOST_IDLE: usize = 4;

struct IdlePools {
    /// The process that their threads are in.
    process: u32,
    /// The most recently used first.
    pools: Vec<ThreadPool>,
}

fn idle(_attached: Python) -> MutexGuard<'static, IdlePools> {
    static IDLE: Mutex<IdlePools> = Mutex::new(IdlePools { process: 0, pools: Vec::new() });
    let mut idle = IDLE.lock().unwrap();
    if idle.process != std::process::id() {
        // The threads of an inherited pool do not exist here: even dropping it could hang.
        std::mem::forget(std::mem::take(&mut idle.pools));
        idle.process = std::process::id();
    }
    idle
}

fn take(py: Python, threads: usize) -> PyResult<ThreadPool> {
    let pools = &mut idle(py).pools;
    if let Some(position) = pools.iter().position(|pool| pool.current_num_threads() == threads) {
        return Ok(pools.remove(position));
    }
    let builder = ThreadPoolBuilder::new().num_threads(threads);
    let built = builder.thread_name(|n| format!("latentia-{n}")).build();
    built.map_err(|error| PyMemoryError::new_err(error.to_string()))
}

/// Lends `call` a pool that nothing else is using: an idle one of that size, or else a new one.
pub fn with_pool<R>(
    py: Python,
    threads: usize,
    call: impl FnOnce(&ThreadPool) -> PyResult<R>,
) -> PyResult<R> {
    let pool = take(py, threads)?;
    let result = call(&pool);
    let pools = &mut idle(py).pools;
    pools.insert(0, pool);
    pools.truncate(MOST_IDLE);
    result
}
