//! Tells the caller how far a fit has come.

use std::sync::Mutex;

/// How many times a whole fit reports.
pub const STEPS: usize = 20;

/// Each item counts twice: when its row of `G` has been worked out, and when it has been solved.
pub struct Progress<'a> {
    items: usize,
    done: Mutex<usize>,
    on_step: &'a (dyn Fn() + Sync),
}

impl<'a> Progress<'a> {
    pub fn new(items: usize, on_step: &'a (dyn Fn() + Sync)) -> Self {
        Self { items, done: Mutex::new(0), on_step }
    }

    /// The lock is held while it reports, so that no two reports overlap.
    pub fn advance(&self, items: usize) {
        let mut done = self.done.lock().unwrap();
        let steps = |done: usize| done * STEPS / (2 * self.items).max(1);
        (steps(*done)..steps(*done + items)).for_each(|_| (self.on_step)());
        *done += items;
    }
}
