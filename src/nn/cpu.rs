//! Runs a graph on the calling thread.

use candle_core::Result;

use super::adam::{AdamStep, Moments, sum_squares};
use super::batch::Batch;
use super::executor::{Evaluator, Objective, Trainer};
use super::graph::{Graph, Source};
use super::matrix::Matrix;
use super::operation::{BackwardPass, Saved};
use super::simd::add_scaled;
use super::value::Value;
use super::weights::{read_values, update_values};

/// The output and the saved state of each operation node.
struct Activations {
    outputs: Vec<Vec<f32>>,
    saved: Vec<Saved>,
}

impl Activations {
    fn new(graph: &Graph) -> Self {
        let (outputs, saved) = graph.nodes.iter().map(|_| (Vec::new(), Saved::default())).collect();
        Self { outputs, saved }
    }

    fn run_forward(&mut self, graph: &Graph, first_node: usize, batch: &Batch) -> Result<()> {
        for (index, node) in graph.nodes.iter().enumerate().skip(first_node) {
            let Source::Operation(operation, inputs) = &node.source else { continue };
            let saved = &mut self.saved[index];
            self.outputs[index] =
                with_inputs(graph, inputs, &self.outputs, batch, |inputs| operation.forward(inputs, batch, saved))?;
        }
        Ok(())
    }

    /// Returns gradients by node index. Each activation is freed after its last use, so its memory is reused while cached.
    fn run_backward(&mut self, graph: &Graph, objective: Objective, batch: &Batch) -> Result<Vec<Vec<f32>>> {
        let mut gradients = vec![Vec::new(); graph.nodes.len()];
        gradients[objective.output.index] = batch.get_floats(objective.grad_output).to_vec();
        for (index, node) in graph.nodes.iter().enumerate().rev().filter(|(_, node)| node.value.requires_grad) {
            let Source::Operation(operation, inputs) = &node.source else { continue };
            let (grad_output, saved) = (std::mem::take(&mut gradients[index]), std::mem::take(&mut self.saved[index]));
            let output = std::mem::take(&mut self.outputs[index]);
            let output = Matrix::new(&output, node.value.width);
            let contributions = with_inputs(graph, inputs, &self.outputs, batch, |inputs| {
                operation.backward(BackwardPass { inputs, batch, saved, output, grad_output })
            })?;
            for (input, contribution) in inputs.iter().zip(contributions).filter(|(input, _)| input.requires_grad) {
                match &mut gradients[input.index] {
                    gradient if gradient.is_empty() => *gradient = contribution,
                    gradient => add_scaled(gradient, 1.0, &contribution),
                }
            }
        }
        Ok(gradients)
    }
}

/// Borrows the matrices of `inputs` for the duration of `compute`.
fn with_inputs<T>(
    graph: &Graph,
    inputs: &[Value],
    outputs: &[Vec<f32>],
    batch: &Batch,
    compute: impl FnOnce(&[Matrix]) -> T,
) -> Result<T> {
    let lock_parameter = |input: &Value| match &graph.nodes[input.index].source {
        Source::Parameter(tensor) => Some(tensor.storage_and_layout()),
        _ => None,
    };
    let guards: Vec<_> = inputs.iter().map(lock_parameter).collect();
    let matrices = inputs.iter().zip(&guards).map(|(input, guard)| {
        let values = match (guard, &graph.nodes[input.index].source) {
            (Some((storage, layout)), _) => read_values(storage, layout)?,
            (None, Source::Input(list)) => batch.get_floats(*list),
            (None, _) => &outputs[input.index],
        };
        Ok(Matrix::new(values, input.width))
    });
    Ok(compute(&matrices.collect::<Result<Vec<_>>>()?))
}

pub struct CpuEvaluator {
    graph: Graph,
    output: Value,
    activations: Activations,
    first_node: usize,
}

impl CpuEvaluator {
    pub fn new(graph: Graph, output: Value) -> Self {
        Self { activations: Activations::new(&graph), graph, output, first_node: 0 }
    }
}

impl Evaluator for CpuEvaluator {
    fn evaluate(&mut self, batch: &Batch) -> Result<Vec<f32>> {
        let first_node = std::mem::replace(&mut self.first_node, self.graph.first_step_node);
        self.activations.run_forward(&self.graph, first_node, batch)?;
        Ok(self.activations.outputs[self.output.index].clone())
    }
}

pub struct CpuTrainer<'a> {
    graph: &'a Graph,
    objective: Objective,
    activations: Activations,
    /// One for each trainable parameter, as `gradients` has.
    moments: Vec<Moments>,
    gradients: Vec<Vec<f32>>,
    output: Vec<f32>,
    has_diverged: bool,
}

impl<'a> CpuTrainer<'a> {
    pub fn new(graph: &'a Graph, objective: Objective) -> Self {
        Self {
            graph,
            objective,
            activations: Activations::new(graph),
            moments: graph.iter_trainable().map(|(_, tensor)| Moments::new(tensor.elem_count())).collect(),
            gradients: Vec::new(),
            output: Vec::new(),
            has_diverged: false,
        }
    }
}

impl Trainer for CpuTrainer<'_> {
    fn step(&mut self, batch: &Batch) -> Result<()> {
        self.gradients.clear();
        self.activations.run_forward(self.graph, 0, batch)?;
        self.output.clone_from(&self.activations.outputs[self.objective.output.index]);
        let mut gradients = self.activations.run_backward(self.graph, self.objective, batch)?;
        self.gradients
            .extend(self.graph.iter_trainable().map(|(value, _)| std::mem::take(&mut gradients[value.index])));

        let squared_norm: f32 = self.gradients.iter().map(|gradient| sum_squares(gradient)).sum();
        if !squared_norm.is_finite() {
            self.has_diverged = true;
            return Ok(());
        }
        let step = AdamStep::from_slice(batch.get_floats(self.objective.adam_step));
        for (((_, tensor), gradient), moments) in
            self.graph.iter_trainable().zip(&self.gradients).zip(&mut self.moments)
        {
            update_values(tensor, |weights| step.apply(squared_norm, weights, gradient, moments))?;
        }
        Ok(())
    }

    fn has_diverged(&mut self) -> Result<bool> {
        Ok(self.has_diverged)
    }

    fn read_last_step(&mut self) -> Result<Vec<Vec<f32>>> {
        Ok([&self.output].into_iter().chain(&self.gradients).cloned().collect())
    }

    fn store_parameters(&mut self) -> Result<()> {
        Ok(())
    }
}
