//! Runs jobs in parallel and shows their progress.

use std::num::NonZeroUsize;
use std::thread;

use anyhow::{Context, Result};
use rayon_core::ThreadPoolBuilder;

use crate::output::Progress;

pub struct ThreadPool(rayon_core::ThreadPool);

impl ThreadPool {
    /// `thread_count` defaults to the number of cores.
    pub fn new(thread_count: Option<NonZeroUsize>) -> Result<Self> {
        let thread_count = thread_count.or(thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
        let pool = ThreadPoolBuilder::new().num_threads(thread_count).build();
        Ok(Self(pool.with_context(|| format!("could not start {thread_count} threads"))?))
    }

    /// Starts the jobs in order, and returns their results in that order.
    pub fn map<J: Sync, R: Send>(&self, progress_label: &str, jobs: &[J], run_job: impl Fn(&J) -> R + Sync) -> Vec<R> {
        let progress = Progress::new(progress_label, jobs.len());
        let mut results: Vec<Option<R>> = jobs.iter().map(|_| None).collect();
        self.0.in_place_scope_fifo(|scope| {
            for (job, result) in jobs.iter().zip(&mut results) {
                scope.spawn_fifo(|_| {
                    *result = Some(run_job(job));
                    progress.advance();
                });
            }
        });
        results.into_iter().flatten().collect()
    }
}
