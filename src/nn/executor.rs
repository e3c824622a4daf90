//! The two ways to run a graph, which every backend implements.

use candle_core::Result;

use super::adam::AdamStep;
use super::batch::{Batch, List};
use super::graph::Graph;
use super::value::Value;

pub trait Evaluator {
    /// Runs the graph on `batch`, and returns its output row by row.
    fn evaluate(&mut self, batch: &Batch) -> Result<Vec<f32>>;
}

pub trait Trainer {
    /// Sizes the workspace for batches like `samples`, so that later steps allocate nothing.
    fn reserve(&mut self, _samples: &mut dyn Iterator<Item = Batch>) {}

    /// Runs the forward pass, the backward pass and the optimizer. It may return before they finish.
    fn step(&mut self, batch: &Batch) -> Result<()>;

    /// Whether any gradient so far was infinite or NaN. Such a step changes no weight.
    fn has_diverged(&mut self) -> Result<bool>;

    /// The last step's output, then its gradient of each trainable parameter in graph order.
    fn read_last_step(&mut self) -> Result<Vec<Vec<f32>>>;

    /// Brings the graph's parameter tensors up to date.
    fn store_parameters(&mut self) -> Result<()>;
}

/// The output that training differentiates, with the inputs of the backward pass and of the optimizer.
#[derive(Clone, Copy)]
pub struct Objective {
    pub(super) output: Value,
    pub(super) grad_output: List,
    pub(super) adam_step: List,
}

impl Objective {
    pub fn new(graph: &mut Graph, output: Value) -> Self {
        let grad_output = graph.add_wide_list(output.get_dimension(), output.width);
        Self { output, grad_output, adam_step: graph.add_independent_list() }
    }

    /// Completes a collated batch. `grad_output` must yield a value for each element of the output.
    pub fn collate(self, batch: &mut Batch, grad_output: impl IntoIterator<Item = f32>, adam_step: AdamStep) {
        let element_count = batch.get_count(self.grad_output.rows) * self.output.width;
        batch.set_floats(self.grad_output, grad_output.into_iter().take(element_count));
        batch.set_floats(self.adam_step, adam_step.to_array());
    }
}
