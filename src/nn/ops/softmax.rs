//! From logits to probabilities.

use crate::nn::batch::{Batch, List};
use crate::nn::graph::Graph;
use crate::nn::launch::{Argument, arguments, job};
use crate::nn::matrix::Matrix;
use crate::nn::operation::{BackwardPass, Operation, PlanBackward, Saved};
use crate::nn::planner::Planner;
use crate::nn::simd;
use crate::nn::value::Value;

/// The softmax of each row, for decoding.
pub fn softmax(graph: &mut Graph, logits: Value) -> Value {
    graph.add_operation(Softmax, vec![logits], (logits.get_dimension(), logits.width))
}

/// The log-probability that each row of `logits [n, classes]` gives its label, as `[n, 1]`.
pub fn log_likelihood(graph: &mut Graph, logits: Value, labels: List) -> Value {
    graph.add_operation(LogLikelihood { labels }, vec![logits], (logits.get_dimension(), 1))
}

struct Softmax;

impl Operation for Softmax {
    fn forward(&self, inputs: &[Matrix], _: &Batch, _: &mut Saved) -> Vec<f32> {
        let mut values = inputs[0].values.to_vec();
        values.chunks_exact_mut(inputs[0].columns).for_each(simd::softmax);
        values
    }

    fn plan(&self, planner: &mut Planner, inputs: &[Value], output: Value) -> Option<PlanBackward> {
        let rows = output.get_dimension();
        job!(
            planner,
            softmax_forward,
            planner.count_row_blocks(rows),
            planner.get_count(rows),
            output.width,
            planner.get_value(inputs[0]),
            Argument::Null,
            Argument::Null,
            planner.get_value(output).as_output()
        );
        None
    }
}

struct LogLikelihood {
    labels: List,
}

impl Operation for LogLikelihood {
    fn forward(&self, inputs: &[Matrix], batch: &Batch, saved: &mut Saved) -> Vec<f32> {
        let probabilities = Softmax.forward(inputs, batch, saved);
        let rows = probabilities.chunks_exact(inputs[0].columns).zip(batch.get_list(self.labels));
        let output = rows.map(|(row, &label)| row[label as usize].ln()).collect();
        saved.set(probabilities);
        output
    }

    fn backward(&self, pass: BackwardPass) -> Vec<Vec<f32>> {
        let mut values: Vec<f32> = pass.saved.into_state();
        let rows = values.chunks_exact_mut(pass.inputs[0].columns).zip(pass.batch.get_list(self.labels));
        for ((row, &label), gradient) in rows.zip(pass.grad_output) {
            row[label as usize] -= 1.0;
            row.iter_mut().for_each(|value| *value *= -gradient);
        }
        vec![values]
    }

    fn plan(&self, planner: &mut Planner, inputs: &[Value], output: Value) -> Option<PlanBackward> {
        let (logits, rows, labels) = (inputs[0], output.get_dimension(), planner.get_list(self.labels));
        let (block_count, probabilities) = (planner.count_row_blocks(rows), planner.allocate_rows(rows, logits.width));
        let shape = arguments![planner.get_count(rows), logits.width];
        job!(
            planner,
            softmax_forward,
            block_count,
            shape,
            planner.get_value(logits),
            labels,
            planner.get_value(output).as_output(),
            probabilities.as_output()
        );
        Some(Box::new(move |planner| {
            let target = planner.claim_gradient(logits).expect("the only input requires a gradient");
            job!(
                planner,
                log_likelihood_backward,
                block_count,
                shape,
                probabilities,
                labels,
                planner.get_gradient(output),
                target
            );
        }))
    }
}

#[cfg(test)]
mod tests {
    use candle_core::{Result, Tensor};

    use super::*;
    use crate::nn::ops::oracle::{Fixture, check};

    #[test]
    fn log_likelihood_matches_reference() -> Result<()> {
        let labels = [36, 0, 5];
        let build = |fixture: &mut Fixture| {
            let (logits, labels) = (fixture.get_input(0), fixture.add_list(&labels));
            log_likelihood(&mut fixture.graph, logits, labels)
        };
        check(&[(3, 37)], build, |x| {
            candle_nn::ops::log_softmax(&x[0], 1)?.gather(&Tensor::from_slice(&labels, (3, 1), x[0].device())?, 1)
        })
    }
}
