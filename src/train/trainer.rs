//! Trains several members in parallel, on the worker threads or on a GPU.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Once;
use std::time::Instant;

use rand_chacha::ChaCha8Rng;
use rayon::ThreadPool;

use super::gpu_scheduler::GpuScheduler;
use super::member::train_member;
use super::{TrainError, TrainingSet};
use crate::cancellation::Stop;
use crate::model::{Member, MemberSettings};
use crate::nn::gpu::is_out_of_memory;
use crate::nn::{Backend, Weights, get_flop_count, run_tasks};
use crate::progress::{Event, Observer};

/// One member to train.
pub struct MemberJob<'a> {
    pub name: String,
    pub settings: MemberSettings,
    pub data: &'a TrainingSet<'a>,
    /// Without them, the weights are initialized from `rng`.
    pub initial_weights: Option<&'a Weights>,
    pub rng: ChaCha8Rng,
}

impl MemberJob<'_> {
    /// The member with the trained `weights`. Its known forms, if it uses any, are those that it trained on.
    pub fn create_member(&self, weights: Weights, backend: &Backend) -> candle_core::Result<Member> {
        let member = Member::new(self.settings.clone(), self.data.alphabets, weights, backend)?;
        Ok(member.with_known_forms(|| self.data.index_known_forms().into()))
    }
}

pub struct Trainer<'a> {
    pub backend: &'a Backend,
    pub workers: &'a ThreadPool,
    pub observe: Observer<'a>,
    stop: &'a Stop,
    gpu_scheduler: GpuScheduler,
    eager_warning: Once,
}

impl<'a> Trainer<'a> {
    pub fn new(backend: &'a Backend, workers: &'a ThreadPool, observe: Observer<'a>, stop: &'a Stop) -> Self {
        Self { backend, workers, observe, stop, gpu_scheduler: GpuScheduler::default(), eager_warning: Once::new() }
    }

    /// Reports `work` as done, and fails if the run has been cancelled.
    pub fn report_work(&self, work: u64) -> Result<(), TrainError> {
        (self.observe)(Event::Worked { work });
        if self.stop.is_requested() { Err(TrainError::Cancelled) } else { Ok(()) }
    }

    /// Returns each job's weights, or `None` if it diverged. Calls `on_trained` as soon as each job finishes.
    ///
    /// On the CPU, each worker trains one member at a time. A GPU trains all networks concurrently.
    pub fn train_members<E: From<TrainError> + Send + Sync>(
        &self,
        jobs: &[&MemberJob],
        on_trained: impl Fn(&MemberJob, &Weights) -> Result<(), E> + Sync,
    ) -> Result<Vec<Option<Weights>>, E> {
        let finish_job = |index: usize, result: Result<Option<Weights>, TrainError>| {
            let weights = result?;
            weights.iter().try_for_each(|weights| on_trained(jobs[index], weights))?;
            Ok::<_, E>((index, weights))
        };
        let train_on_gpu = |&index: &usize| match self.run_job(jobs[index], self.backend) {
            Err(TrainError::Tensor(error)) if is_out_of_memory(&error) => Ok(None),
            result => finish_job(index, result).map(Some),
        };
        // The longest jobs start first, so that the workers finish at about the same time.
        let train_on_cpu = |mut indices: Vec<&usize>| {
            indices.sort_by_key(|&&index| Reverse(jobs[index].settings.estimate_training_cost()));
            run_tasks(self.workers, indices, |&index| finish_job(index, self.run_job(jobs[index], &Backend::Cpu)))
        };
        let (gpu_indices, cpu_indices): (Vec<usize>, Vec<usize>) =
            (0..jobs.len()).partition(|&index| self.backend.is_gpu() && jobs[index].settings.is_neural());
        let (gpu_results, cpu_results) = std::thread::scope(|scope| {
            let gpu = scope.spawn(|| self.gpu_scheduler.run_concurrently(&gpu_indices, train_on_gpu, self.observe));
            let cpu_results = train_on_cpu(cpu_indices.iter().collect());
            (gpu.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), cpu_results)
        });
        let (gpu_results, oversized_indices) = gpu_results?;
        if !oversized_indices.is_empty() {
            (self.observe)(Event::CpuFallback { member_count: oversized_indices.len() });
        }
        let results = gpu_results.into_iter().chain(cpu_results?).chain(train_on_cpu(oversized_indices)?);
        Ok(results.collect::<BTreeMap<_, _>>().into_values().collect())
    }

    fn run_job(&self, job: &MemberJob, backend: &Backend) -> Result<Option<Weights>, TrainError> {
        let MemberJob { name, settings, data, initial_weights, rng } = job;
        let (start_time, initial_flop_count, description) = (Instant::now(), get_flop_count(), &settings.to_string());
        let after_step = || self.report_work(settings.get_batch_size() as u64);
        let Some(weights) = train_member(settings, (data, backend), *initial_weights, rng.clone(), after_step)? else {
            (self.observe)(Event::Diverged { name, description });
            return Ok(None);
        };
        if let Backend::Gpu(gpu) = backend
            && let Some(cause) = gpu.get_replay_failure()
        {
            self.eager_warning.call_once(|| (self.observe)(Event::EagerSteps { cause }));
        }
        (self.observe)(Event::Trained {
            name,
            description,
            step_count: settings.get_step_count(),
            row_count: settings.count_training_rows(),
            time: start_time.elapsed(),
            flop_count: get_flop_count() - initial_flop_count,
        });
        Ok(Some(weights))
    }
}
