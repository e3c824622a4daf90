//! Scales each row to a root mean square of one.

use crate::nn::batch::Batch;
use crate::nn::graph::Graph;
use crate::nn::launch::{arguments, job};
use crate::nn::matrix::{Matrix, get_row_range};
use crate::nn::operation::{BackwardPass, Operation, PlanBackward, Saved};
use crate::nn::planner::Planner;
use crate::nn::simd::{add_scaled, dot};
use crate::nn::value::Value;

const EPSILON: f32 = 1e-5;

pub fn normalize(graph: &mut Graph, input: Value) -> Value {
    graph.add_operation(Normalize, vec![input], (input.get_dimension(), input.width))
}

struct Normalize;

fn get_inverse_rms(row: &[f32]) -> f32 {
    (dot(row, row) / row.len() as f32 + EPSILON).sqrt().recip()
}

impl Operation for Normalize {
    fn forward(&self, inputs: &[Matrix], _: &Batch, _: &mut Saved) -> Vec<f32> {
        let (input, mut output) = (inputs[0], inputs[0].zeros_like());
        for (row, output) in output.chunks_exact_mut(input.columns).enumerate() {
            add_scaled(output, get_inverse_rms(input.row(row)), input.row(row));
        }
        output
    }

    fn backward(&self, pass: BackwardPass) -> Vec<Vec<f32>> {
        let (input, width) = (pass.inputs[0], pass.inputs[0].columns);
        let mut grad_input = input.zeros_like();
        for (row, grad_output) in pass.grad_output.chunks_exact(width).enumerate() {
            let (factor, projection) =
                (get_inverse_rms(input.row(row)), dot(grad_output, input.row(row)) / width as f32);
            add_scaled(&mut grad_input[get_row_range(row, width)], factor, grad_output);
            add_scaled(&mut grad_input[get_row_range(row, width)], -projection * factor.powi(3), input.row(row));
        }
        vec![grad_input]
    }

    fn plan(&self, planner: &mut Planner, inputs: &[Value], output: Value) -> Option<PlanBackward> {
        let (input, rows) = (inputs[0], output.get_dimension());
        let block_count = planner.count_row_blocks(rows);
        let shared = arguments![planner.get_count(rows), input.width, EPSILON, planner.get_value(input)];
        job!(planner, normalize_forward, block_count, shared, planner.get_value(output).as_output());
        Some(Box::new(move |planner| {
            let target = planner.claim_gradient(input).expect("the only input requires a gradient");
            job!(planner, normalize_backward, block_count, shared, planner.get_gradient(output), target);
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::nn::ops::oracle::{Fixture, check};

    #[test]
    fn normalize_matches_reference() -> candle_core::Result<()> {
        let build = |fixture: &mut Fixture| {
            let input = fixture.get_input(0);
            normalize(&mut fixture.graph, input)
        };
        check(&[(3, 37)], build, |x| x[0].broadcast_div(&(x[0].sqr()?.mean_keepdim(1)? + f64::from(EPSILON))?.sqrt()?))
    }
}
