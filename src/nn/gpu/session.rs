//! One graph on one stream, with one allocation.
//!
//! The first run launches the kernels one by one. The second records them as a CUDA graph, and from then on a run is
//! one upload and one replay. A batch that exceeds a capacity moves the session to a larger allocation.

use std::sync::Arc;

use candle_core::{Result, bail};

use super::driver::{Allocation, Gpu, Stream};
use super::error::{BUFFER_TOO_LARGE, is_out_of_memory, summarize_error};
use super::plan::Plan;
use super::schedule::schedule_jobs;
use crate::nn::batch::{Batch, Dimension, List};
use crate::nn::graph::Graph;
use crate::nn::launch::{Buffer, Job, Launch, Region};
use crate::nn::weights::read_values;

/// The kernels index a buffer with 32-bit integers.
const MAX_BUFFER_LENGTH: usize = 1 << 31;

/// A plan with its memory.
struct Program<T> {
    plan: Plan,
    results: T,
    allocation: Allocation,
    launches: Vec<Launch>,
    run_count: usize,
    /// The last upload.
    input_image: Vec<u32>,
}

impl<T> Program<T> {
    fn get_address(&self, buffer: Buffer) -> u64 {
        let region_offset: usize = self.plan.planner.region_lengths[..buffer.region as usize].iter().sum();
        self.allocation.address + 4 * (region_offset + buffer.offset) as u64
    }

    fn get_region(&self, region: Region) -> Buffer {
        Buffer { region, offset: 0, length: self.plan.planner.region_lengths[region as usize] }
    }

    fn build_launches(&self, jobs: &[Job]) -> Vec<Launch> {
        schedule_jobs(jobs).iter().map(|jobs| Launch::new(jobs, |buffer| self.get_address(buffer))).collect()
    }
}

/// `T` names the buffers that the owner reads.
pub struct Session<T> {
    gpu: Arc<Gpu>,
    /// `None` only during `drop`.
    stream: Option<Box<dyn Stream>>,
    capacities: Vec<usize>,
    device_lists: Vec<List>,
    program: Option<Program<T>>,
}

impl<T: Copy> Session<T> {
    /// Kernels write `device_lists`, so only the first batch sets them.
    pub fn new(gpu: &Arc<Gpu>, graph: &Graph, device_lists: Vec<List>) -> Result<Self> {
        let (stream, capacities) = (Some(gpu.acquire_stream()?), vec![0; graph.dimension_count]);
        Ok(Self { gpu: gpu.clone(), stream, capacities, device_lists, program: None })
    }

    /// Makes the next allocation large enough for `batch` with `headroom` percent more rows in every dimension.
    pub fn reserve(&mut self, batch: &Batch, headroom: usize) {
        for (index, capacity) in self.capacities.iter_mut().enumerate() {
            *capacity = (batch.get_count(Dimension(index)) * (100 + headroom) / 100).max(*capacity);
        }
    }

    /// Queues one run. `complete_plan` adds the jobs that follow the forward pass.
    pub fn run(&mut self, graph: &Graph, batch: &Batch, complete_plan: impl FnOnce(&mut Plan) -> T) -> Result<()> {
        let mut must_plan = self.program.is_none();
        for (index, capacity) in self.capacities.iter_mut().enumerate() {
            let count = batch.get_count(Dimension(index));
            if count > *capacity {
                // Doubling bounds the number of reallocations.
                (*capacity, must_plan) = (count.max(2 * *capacity), true);
            }
        }
        let is_first_run = self.program.is_none();
        if must_plan {
            self.allocate_program(graph, batch, complete_plan)?;
        }
        let (Some(stream), Some(program)) = (&mut self.stream, &mut self.program) else { unreachable!() };

        let input_image = program.plan.build_input_image(graph, batch);
        if input_image != program.input_image {
            stream.upload(program.get_address(program.get_region(Region::Inputs)), &input_image)?;
            program.input_image = input_image;
        }
        if is_first_run {
            program.build_launches(&program.plan.setup_jobs).iter().try_for_each(|launch| stream.launch(launch))?;
        }
        program.run_count += 1;
        if program.run_count > 1 && self.gpu.get_replay_failure().is_none() {
            let captured = if program.run_count == 2 { stream.capture(&program.launches) } else { Ok(()) };
            match captured.and_then(|()| stream.replay()) {
                Ok(()) => return Ok(()),
                Err(error) if is_out_of_memory(&error) => return Err(error),
                Err(error) => self.gpu.disable_replay(summarize_error(&error)),
            }
        }
        program.launches.iter().try_for_each(|launch| stream.launch(launch))
    }

    /// Plans for the current capacities. The new allocation starts from the old one, or else from the graph's parameters.
    fn allocate_program(
        &mut self,
        graph: &Graph,
        batch: &Batch,
        complete_plan: impl FnOnce(&mut Plan) -> T,
    ) -> Result<()> {
        let Some(stream) = &mut self.stream else { unreachable!() };
        let mut plan =
            Plan::new(graph, self.capacities.clone(), &self.device_lists, self.gpu.driver.get_max_shared_bytes());
        let results = complete_plan(&mut plan);
        if plan.planner.buffers.iter().any(|buffer| buffer.length > MAX_BUFFER_LENGTH) {
            bail!("{BUFFER_TOO_LARGE}");
        }
        let allocation = stream.allocate(plan.planner.region_lengths.iter().sum())?;
        let mut program =
            Program { plan, results, allocation, launches: Vec::new(), run_count: 0, input_image: Vec::new() };
        program.launches = program.build_launches(&program.plan.planner.jobs);

        let previous = self.program.take();
        let program = self.program.insert(program);
        let planner = &program.plan.planner;
        if let Some(previous) = previous {
            let mut pairs = previous.plan.planner.buffers.iter().zip(&planner.buffers);
            let copied = pairs.try_for_each(|(&old, &new)| match old.region {
                Region::Inputs => Ok(()),
                _ => stream.copy(program.get_address(new), previous.get_address(old), old.length),
            });
            // The old allocation is freed on return, so the stream must have finished with it.
            return stream.synchronize().and(copied);
        }
        let parameters = program.get_region(Region::Parameters);
        stream.fill_zeros(program.get_address(parameters), parameters.length)?;
        // One upload for all parameters. The zeros between them keep the padding finite for the optimizer.
        let mut image = Vec::new();
        for (value, tensor) in graph.iter_parameters() {
            let (buffer, (storage, layout)) = (planner.get_value(value), tensor.storage_and_layout());
            image.resize(image.len().max(buffer.offset + buffer.length), 0);
            image[buffer.offset..][..buffer.length]
                .copy_from_slice(bytemuck::cast_slice(read_values(&storage, layout)?));
        }
        stream.upload(program.get_address(parameters), &image)?;
        self.device_lists
            .iter()
            .try_for_each(|&list| stream.upload(program.get_address(planner.get_list(list)), batch.get_list(list)))
    }

    /// Waits for the queued runs, and reads the buffer that `select` chooses.
    pub fn read<W: bytemuck::Pod>(&mut self, select: impl FnOnce(&Plan, T) -> Buffer) -> Result<Vec<W>> {
        let (Some(stream), Some(program)) = (&mut self.stream, &self.program) else { bail!("nothing has run yet") };
        let buffer = select(&program.plan, program.results);
        let mut words = vec![W::zeroed(); buffer.length];
        stream.download(program.get_address(buffer), bytemuck::cast_slice_mut(&mut words))?;
        Ok(words)
    }
}

impl<T> Drop for Session<T> {
    fn drop(&mut self) {
        // The allocation is freed after this, so no kernel may still use it. A failed stream is not reused.
        if let Some(mut stream) = self.stream.take()
            && stream.synchronize().is_ok()
        {
            self.gpu.release_stream(stream);
        }
    }
}
