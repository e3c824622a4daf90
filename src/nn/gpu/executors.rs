//! Evaluation and training through a session.

use std::sync::Arc;

use candle_core::Result;

use super::driver::Gpu;
use super::plan::Plan;
use super::session::Session;
use crate::nn::batch::Batch;
use crate::nn::executor::{Evaluator, Objective, Trainer};
use crate::nn::graph::Graph;
use crate::nn::launch::{Buffer, Region, job};
use crate::nn::value::Value;
use crate::nn::weights::update_values;

/// The number of batches from which a trainer takes its capacities.
const SAMPLE_COUNT: usize = 128;

/// The percentage by which a capacity exceeds the largest of those batches.
const HEADROOM: usize = 25;

fn read_output<T: Copy>(session: &mut Session<T>, output: Value, row_count: usize) -> Result<Vec<f32>> {
    session.read(|plan, _| plan.planner.get_value(output).slice(0, row_count * output.width))
}

pub struct GpuEvaluator {
    session: Session<()>,
    graph: Graph,
    output: Value,
}

impl GpuEvaluator {
    pub fn new(gpu: &Arc<Gpu>, graph: Graph, output: Value) -> Result<Self> {
        Ok(Self { session: Session::new(gpu, &graph, Vec::new())?, graph, output })
    }
}

impl Evaluator for GpuEvaluator {
    fn evaluate(&mut self, batch: &Batch) -> Result<Vec<f32>> {
        self.session.run(&self.graph, batch, |_| ())?;
        read_output(&mut self.session, self.output, batch.get_count(self.output.get_dimension()))
    }
}

#[derive(Clone, Copy)]
struct OptimizerBuffers {
    gradient: Buffer,
    has_diverged: Buffer,
}

pub struct GpuTrainer<'a> {
    session: Session<OptimizerBuffers>,
    graph: &'a Graph,
    objective: Objective,
    output_row_count: usize,
}

impl<'a> GpuTrainer<'a> {
    pub fn new(gpu: &Arc<Gpu>, graph: &'a Graph, objective: Objective) -> Result<Self> {
        Ok(Self { session: Session::new(gpu, graph, Vec::new())?, graph, objective, output_row_count: 0 })
    }

    /// Reads a buffer that is laid out as the weights are, and splits it by parameter.
    fn read_by_parameter(&mut self, select: fn(&Plan, OptimizerBuffers) -> Buffer) -> Result<Vec<Vec<f32>>> {
        let mut parameters = Vec::new();
        let values: Vec<f32> = self.session.read(|plan, buffers| {
            parameters.extend(self.graph.iter_trainable().map(|(value, _)| plan.planner.get_value(value)));
            select(plan, buffers)
        })?;
        Ok(parameters.iter().map(|buffer| values[buffer.offset..][..buffer.length].to_vec()).collect())
    }
}

fn plan_training(plan: &mut Plan, graph: &Graph, objective: Objective) -> OptimizerBuffers {
    let gradient = plan.add_backward(graph, objective.output.index, objective.grad_output);
    let (planner, length) = (&mut plan.planner, gradient.length);
    let [means, squares, has_diverged] =
        [length, length, 1].map(|length| planner.allocate_in(Region::Parameters, length));
    let partial_sums = planner.allocate(length.div_ceil(2048).min(128));
    job!(planner, gradient_squares, partial_sums.length, gradient, length, partial_sums.as_output());
    job!(
        planner,
        adam,
        length.div_ceil(1024),
        gradient,
        length,
        partial_sums,
        partial_sums.length,
        planner.get_list(objective.adam_step),
        plan.weights.as_output(),
        means.as_output(),
        squares.as_output(),
        has_diverged.as_output()
    );
    OptimizerBuffers { gradient, has_diverged }
}

impl Trainer for GpuTrainer<'_> {
    fn reserve(&mut self, samples: &mut dyn Iterator<Item = Batch>) {
        samples.take(SAMPLE_COUNT).for_each(|batch| self.session.reserve(&batch, HEADROOM));
    }

    fn step(&mut self, batch: &Batch) -> Result<()> {
        self.output_row_count = batch.get_count(self.objective.output.get_dimension());
        self.session.run(self.graph, batch, |plan| plan_training(plan, self.graph, self.objective))
    }

    fn has_diverged(&mut self) -> Result<bool> {
        Ok(self.session.read::<u32>(|_, buffers| buffers.has_diverged)? != [0])
    }

    fn read_last_step(&mut self) -> Result<Vec<Vec<f32>>> {
        let output = read_output(&mut self.session, self.objective.output, self.output_row_count)?;
        Ok([output].into_iter().chain(self.read_by_parameter(|_, buffers| buffers.gradient)?).collect())
    }

    fn store_parameters(&mut self) -> Result<()> {
        let trained = self.read_by_parameter(|plan, _| plan.weights)?;
        let mut pairs = self.graph.iter_trainable().zip(trained);
        pairs.try_for_each(|((_, tensor), values)| update_values(tensor, |weights| weights.copy_from_slice(&values)))
    }
}
