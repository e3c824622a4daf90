//! Distributes trials over devices. A trial's own thread only coordinates: its members run on the shared workers.

use std::collections::BTreeMap;
use std::sync::Mutex;

/// A round of a default recipe has 4 to 12 members, so this many trials keep a GPU's 32 hardware queues full.
const TRIALS_PER_GPU: usize = 10;

/// The number of trials that keep one device busy. On the CPU, other trials must have a member queued for every worker
/// while one trial waits for the last member of its round. More would only take memory.
pub fn count_concurrent_trials(is_gpu: bool, thread_count: usize) -> usize {
    if is_gpu { TRIALS_PER_GPU } else { thread_count / 2 + 1 }
}

/// Runs the trials with these `indices`, up to `trials_per_device` at a time on each device.
pub fn run_on_devices<D: Sync, T: Send>(
    indices: &[usize],
    devices: &[D],
    trials_per_device: usize,
    run_trial: impl Fn(usize, &D) -> T + Sync,
) -> BTreeMap<usize, T> {
    let worker_count = indices.len().min(devices.len() * trials_per_device);
    let (queue, results) = (Mutex::new(indices[worker_count..].iter()), Mutex::new(BTreeMap::new()));
    let run_worker = |first: &usize, device| {
        let following = std::iter::from_fn(|| queue.lock().expect("the mutex is not poisoned").next());
        for &index in [first].into_iter().chain(following) {
            let result = run_trial(index, device);
            results.lock().expect("the mutex is not poisoned").insert(index, result);
        }
    };
    std::thread::scope(|scope| {
        for (first, device) in indices[..worker_count].iter().zip(devices.iter().cycle()) {
            scope.spawn(|| run_worker(first, device));
        }
    });
    results.into_inner().expect("the mutex is not poisoned")
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::sync::{Barrier, Condvar};
    use std::time::Duration;

    use rand::RngExt;

    use super::*;
    use crate::nn::{create_worker_pool, run_tasks};
    use crate::rng::{RngStream, Seed};

    /// Jobs take simulated time, which advances only when nothing else can happen.
    #[derive(Default)]
    struct Simulation {
        time: u64,
        busy_time: u64,
        /// The end time of each job that occupies a worker, and its trial and number.
        running: BTreeSet<(u64, usize, usize)>,
        /// For each trial that waits for a round, the number of its unfinished jobs.
        pending_counts: BTreeMap<usize, usize>,
        finished_trial_count: usize,
    }

    /// The fraction of the workers' time that they spend on the jobs of `trials`, whose rounds list job durations.
    fn simulate_suite(trials: &[Vec<Vec<u64>>], thread_count: usize, concurrency: usize) -> f64 {
        let (state, changed) = (Mutex::new(Simulation::default()), Condvar::new());
        let is_quiescent = |state: &Simulation| {
            let pending_counts = state.pending_counts.values().filter(|&&count| count > 0);
            pending_counts.clone().count() == concurrency.min(trials.len() - state.finished_trial_count)
                && state.running.len() == thread_count.min(pending_counts.sum())
        };
        let update_state = |update: &dyn Fn(&mut Simulation)| {
            update(&mut state.lock().unwrap());
            changed.notify_all();
        };
        let run_job = |trial: usize, (number, &duration): (usize, &u64)| {
            let mut state = state.lock().unwrap();
            let job = (state.time + duration, trial, number);
            state.running.insert(job);
            changed.notify_all();
            let is_waiting = |state: &mut Simulation| !is_quiescent(state) || state.running.first() != Some(&job);
            let (mut state, wait) = changed.wait_timeout_while(state, Duration::from_secs(60), is_waiting).unwrap();
            assert!(!wait.timed_out(), "a worker is idle while a job is queued");
            state.running.remove(&job);
            (state.time, state.busy_time) = (job.0, state.busy_time + duration);
            state.pending_counts.entry(trial).and_modify(|count| *count -= 1);
            changed.notify_all();
            Ok::<_, ()>(())
        };
        let workers = create_worker_pool(thread_count).unwrap();
        run_on_devices(&Vec::from_iter(0..trials.len()), &[()], concurrency, |trial, ()| {
            for durations in &trials[trial] {
                update_state(&|state| state.pending_counts.extend([(trial, durations.len())]));
                run_tasks(&workers, durations.iter().enumerate().collect(), |job| run_job(trial, job)).unwrap();
            }
            update_state(&|state| state.finished_trial_count += 1);
        });
        let Simulation { time, busy_time, .. } = state.into_inner().unwrap();
        busy_time as f64 / (time * thread_count as u64) as f64
    }

    #[test]
    fn concurrent_trials_keep_the_workers_busy() {
        // Fifty languages, whose jobs differ threefold between languages and twofold within a round.
        let rng = &mut Seed(1).create_rng(RngStream::Member, 0);
        let create_trial = |_| {
            let scale = rng.random_range(100..300);
            let create_round = |size| Vec::from_iter((0..size).map(|_| rng.random_range(scale..2 * scale)));
            Vec::from([12, 6, 6, 4].map(create_round))
        };
        let trials: Vec<_> = (0..50).map(create_trial).collect();
        for thread_count in [2, 16] {
            let utilization = simulate_suite(&trials, thread_count, count_concurrent_trials(false, thread_count));
            assert!(utilization >= 0.97, "{thread_count} threads: {utilization}");
        }
        assert!(simulate_suite(&trials, 16, 1) < 0.5);
    }

    #[test]
    fn devices_run_equal_numbers_of_trials_concurrently() {
        let (indices, barrier) = (Vec::from_iter(10..22), Barrier::new(6));
        let results = run_on_devices(&indices, &['a', 'b'], 3, |_, &device| {
            barrier.wait();
            device
        });
        assert!(results.keys().eq(&indices));
        assert_eq!(results.values().filter(|&&device| device == 'a').count(), 6);
    }
}
