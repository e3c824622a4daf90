//! Runs jobs on a GPU concurrently, each from its own thread.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::iter::Either;
use rayon::prelude::*;

use super::TrainError;
use crate::nn::create_worker_pool;
use crate::progress::{Event, Observer};

/// The number of hardware queues that a GPU has.
const MAX_CONCURRENCY: usize = 32;

pub struct GpuScheduler {
    concurrency: AtomicUsize,
}

impl Default for GpuScheduler {
    fn default() -> Self {
        Self { concurrency: MAX_CONCURRENCY.into() }
    }
}

impl GpuScheduler {
    /// `run_job` returns `None` if the GPU runs out of memory, and such jobs restart at half the concurrency.
    /// Returns the results in any order, and the jobs that ran out of memory even alone.
    pub fn run_concurrently<'a, J: Sync, T: Send, E: From<TrainError> + Send>(
        &self,
        jobs: &'a [J],
        run_job: impl Fn(&J) -> Result<Option<T>, E> + Sync,
        observe: Observer,
    ) -> Result<(Vec<T>, Vec<&'a J>), E> {
        let (mut pending, mut results): (Vec<&J>, _) = (jobs.iter().collect(), Vec::new());
        while !pending.is_empty() {
            let concurrency = self.concurrency.load(Relaxed).min(pending.len());
            let attempt = |job| Ok(run_job(job)?.map_or(Either::Left(job), Either::Right));
            let attempts = create_worker_pool(concurrency)
                .map_err(TrainError::from)?
                .install(|| pending.drain(..).par_bridge().map(attempt).collect::<Result<Vec<_>, E>>());
            for attempt in attempts? {
                attempt.either(|job| pending.push(job), |result| results.push(result));
            }
            if pending.is_empty() || concurrency == 1 {
                break;
            }
            self.concurrency.store(concurrency / 2, Relaxed);
            observe(Event::ConcurrencyReduced { member_count: concurrency / 2 });
        }
        Ok((results, pending))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use super::*;

    /// Runs twelve jobs on a device with memory for `capacity` of them. Returns the results, the number of jobs left, and each reduced concurrency.
    fn run_jobs(capacity: usize) -> (Vec<usize>, usize, Vec<usize>) {
        let reductions = Mutex::new(Vec::new());
        let run_job =
            |&job: &usize| Ok::<_, TrainError>((rayon::current_num_threads() <= capacity || job == 0).then_some(job));
        let observe = |event: Event| {
            if let Event::ConcurrencyReduced { member_count } = event {
                reductions.lock().unwrap().push(member_count);
            }
        };
        let jobs = Vec::from_iter(0..12);
        let (mut results, pending) = GpuScheduler::default().run_concurrently(&jobs, run_job, &observe).unwrap();
        results.sort();
        (results, pending.len(), reductions.into_inner().unwrap())
    }

    #[test]
    fn concurrency_halves_until_the_jobs_fit_and_each_completes_once() {
        for (capacity, expected) in [(12, vec![]), (4, vec![6, 3]), (1, vec![6, 3, 1])] {
            assert_eq!(run_jobs(capacity), ((0..12).collect(), 0, expected));
        }
        assert_eq!(run_jobs(0), (vec![0], 11, vec![6, 3, 1]));
    }
}
