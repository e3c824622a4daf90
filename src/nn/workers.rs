//! The thread pool for members. Each member runs on a single thread.

use std::sync::OnceLock;

use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};

/// A `thread_count` of 0 creates one thread for each core.
pub fn create_worker_pool(thread_count: usize) -> Result<ThreadPool, ThreadPoolBuildError> {
    ThreadPoolBuilder::new().num_threads(thread_count).start_handler(|_| flush_denormals()).build()
}

/// Runs each of `tasks` on one of `workers`, and returns the results in order. After an error, no further task starts.
///
/// Tasks from all callers start in the order of submission. A parallel iterator would instead let a worker nest one
/// caller's tasks inside another's wait, which delays that caller.
pub fn run_tasks<T: Send, R: Send, E: Send + Sync>(
    workers: &ThreadPool,
    tasks: Vec<T>,
    run_task: impl Fn(T) -> Result<R, E> + Sync,
) -> Result<Vec<R>, E> {
    let (mut results, first_error) = (Vec::from_iter(tasks.iter().map(|_| None)), OnceLock::new());
    workers.in_place_scope_fifo(|scope| {
        for (task, result) in tasks.into_iter().zip(&mut results) {
            scope.spawn_fifo(|_| {
                if first_error.get().is_none() {
                    *result = run_task(task).map_err(|error| first_error.set(error)).ok();
                }
            });
        }
    });
    first_error.into_inner().map_or_else(|| Ok(results.into_iter().flatten().collect()), Err)
}

/// Vanishing gradients become denormal numbers, on which x86 is many times slower.
fn flush_denormals() {
    #[cfg(target_arch = "x86_64")]
    {
        const DEFAULT_WITH_FLUSHING: u32 = 0x1F80 | 0x8040;
        // SAFETY: formally this is undefined behavior, since the compiler assumes the default floating-point mode.
        // In effect a result below 1e-38 is zero at run time and may not be where it was constant-folded. No unsafe
        // code here depends on a float's value, and only the pool's threads are affected.
        unsafe { std::arch::asm!("ldmxcsr [{}]", in(reg) &DEFAULT_WITH_FLUSHING, options(nostack, readonly)) };
    }
}

#[test]
fn tasks_start_in_order_and_stop_at_the_first_error() {
    let (workers, started) = (create_worker_pool(1).unwrap(), std::sync::Mutex::new(Vec::new()));
    let run_task = |task: usize| {
        started.lock().unwrap().push(task);
        if task == 2 { Err(task) } else { Ok(10 * task) }
    };
    assert_eq!(run_tasks(&workers, vec![4, 1, 3], run_task), Ok(vec![40, 10, 30]));
    assert_eq!(run_tasks(&workers, vec![0, 2, 5], run_task), Err(2));
    assert_eq!(started.into_inner().unwrap(), [4, 1, 3, 0, 2]);
}
