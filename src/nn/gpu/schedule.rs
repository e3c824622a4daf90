//! Merges independent jobs of a kernel into one launch.
//!
//! A job is too small to fill a GPU, so a step's latency is the number of its launches times that of one job. Merging
//! runs both directions of an encoder and the decoder at once, and leaves all weight gradients to one launch.

use crate::nn::launch::{Argument, Job, LAUNCH_WORDS};

/// Whether one job writes memory that the other reads or writes.
fn has_conflict(first: &Job, second: &Job) -> bool {
    let writes_into = |writer: &Job, other: &Job| {
        writer.arguments.iter().any(|written| {
            let Argument::Output(written) = written else { return false };
            other
                .arguments
                .iter()
                .any(|used| matches!(used, Argument::Input(used) | Argument::Output(used) if written.overlaps(*used)))
        })
    };
    writes_into(first, second) || writes_into(second, first)
}

/// Groups `jobs` into launches. Running those in order gives the same result as running `jobs` in order.
pub fn schedule_jobs(jobs: &[Job]) -> Vec<Vec<&Job>> {
    let (mut dependents, mut dependency_counts) = (vec![Vec::new(); jobs.len()], vec![0; jobs.len()]);
    for (later, job) in jobs.iter().enumerate() {
        for earlier in (0..later).filter(|&earlier| has_conflict(&jobs[earlier], job)) {
            dependents[earlier].push(later);
            dependency_counts[later] += 1;
        }
    }
    let mut ready: Vec<usize> = (0..jobs.len()).filter(|&index| dependency_counts[index] == 0).collect();
    let mut launches = Vec::new();
    while let Some(first) = ready.iter().map(|&index| &jobs[index]).min_by_key(|job| job.kernel) {
        let max_jobs = LAUNCH_WORDS / (1 + first.arguments.len());
        let group: Vec<usize> =
            ready.extract_if(.., |index| jobs[*index].kernel == first.kernel).take(max_jobs).collect();
        for &dependent in group.iter().flat_map(|&index| &dependents[index]) {
            dependency_counts[dependent] -= 1;
            ready.extend((dependency_counts[dependent] == 0).then_some(dependent));
        }
        launches.push(group.into_iter().map(|index| &jobs[index]).collect());
    }
    launches
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::nn::launch::{Buffer, Region};

    /// Mixes the job's input words into its output words, so that any reordering of conflicting jobs shows.
    fn run_job(job: &Job, memory: &mut [u64]) {
        let [Argument::Input(input), Argument::Output(output)] = job.arguments[..] else { unreachable!() };
        let mix = |hash: u64, word: &u64| (hash ^ word).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(23);
        let hash = memory[input.offset..][..input.length].iter().fold(job.block_count as u64, mix);
        memory[output.offset..][..output.length].iter_mut().for_each(|word| *word = mix(hash, word));
    }

    #[test]
    fn schedule_equals_sequential_execution_in_any_order_within_a_launch() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        for memory_size in [12, 60, 20_000] {
            let create_job = |block_count| {
                let [input, output] = [(); 2].map(|()| Buffer {
                    region: Region::Workspace,
                    offset: rng.random_range(0..memory_size - 3),
                    length: rng.random_range(1..4),
                });
                let arguments = vec![Argument::Input(input), Argument::Output(output)];
                Job { kernel: rng.random_range(0..3), block_count, shared_bytes: 0, arguments }
            };
            let jobs: Vec<Job> = (1..400).map(create_job).collect();
            let (mut expected, mut actual) = (vec![0; memory_size], vec![0; memory_size]);
            jobs.iter().for_each(|job| run_job(job, &mut expected));
            let launches = schedule_jobs(&jobs);
            for launch in &launches {
                assert!(3 * launch.len() <= LAUNCH_WORDS && launch.iter().all(|job| job.kernel == launch[0].kernel));
                launch.iter().rev().for_each(|job| run_job(job, &mut actual));
            }
            assert_eq!(actual, expected);
            assert!(memory_size < 20_000 || launches.len() < 20, "independent jobs are merged");
        }
    }
}
