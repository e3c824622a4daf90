//! `input [n, i] · weight [i, o] + addend`

use crate::nn::batch::{Batch, Dimension};
use crate::nn::graph::Graph;
use crate::nn::launch::{Argument, Buffer, arguments, job};
use crate::nn::matrix::{Matrix, PackedMatrix};
use crate::nn::operation::{BackwardPass, Operation, PlanBackward, Saved};
use crate::nn::planner::{GradientTarget, Planner};
use crate::nn::simd::add_scaled;
use crate::nn::value::{Rows, Value};

/// `addend` is a bias parameter `[1, o]`. In inference it may be any value `[n, o]`.
pub fn linear(graph: &mut Graph, input: Value, weight: Value, addend: Value) -> Value {
    let has_bias = addend.rows == Rows::Fixed(1);
    assert!(has_bias || !graph.is_training);
    let operation =
        Linear { has_bias, is_weight_constant: !weight.requires_grad, input_requires_grad: input.requires_grad };
    graph.add_operation(operation, vec![input, weight, addend], (input.get_dimension(), weight.width))
}

struct Linear {
    has_bias: bool,
    is_weight_constant: bool,
    input_requires_grad: bool,
}

pub(super) fn sum_rows(matrix: Matrix) -> Vec<f32> {
    let mut sum = vec![0.0; matrix.columns];
    (0..matrix.rows).for_each(|row| add_scaled(&mut sum, 1.0, matrix.row(row)));
    sum
}

impl Operation for Linear {
    fn forward(&self, inputs: &[Matrix], _: &Batch, saved: &mut Saved) -> Vec<f32> {
        let (input, weight, addend) = (inputs[0], inputs[1], inputs[2]);
        let mut output = addend.values.repeat(if self.has_bias { input.rows } else { 1 });
        let packed = saved.take().unwrap_or_else(|| PackedMatrix::new(weight));
        packed.add_product(input, &mut output);
        if self.is_weight_constant {
            saved.set(packed);
        }
        output
    }

    fn backward(&self, pass: BackwardPass) -> Vec<Vec<f32>> {
        let (input, weight) = (pass.inputs[0], pass.inputs[1]);
        let grad_output = Matrix::new(&pass.grad_output, weight.columns);
        let grad_input = if self.input_requires_grad { grad_output.matmul(weight.t()) } else { Vec::new() };
        vec![grad_input, input.t().matmul(grad_output), sum_rows(grad_output)]
    }

    fn plan(&self, planner: &mut Planner, inputs: &[Value], output: Value) -> Option<PlanBackward> {
        let (input, weight, addend) = (inputs[0], inputs[1], inputs[2]);
        let product = Product { rows: input.get_dimension(), input_width: input.width, output_width: output.width };
        let [input_buffer, weight_buffer, addend_buffer, output_buffer] =
            [input, weight, addend, output].map(|value| planner.get_value(value));
        product.plan_forward(planner, [input_buffer, weight_buffer, addend_buffer, output_buffer], self.has_bias);
        Some(Box::new(move |planner| {
            let grad_output = planner.get_gradient(output);
            if let Some(target) = planner.claim_gradient(input) {
                product.plan_input_gradient(planner, weight_buffer, grad_output, target);
            }
            if let Some((target, bias_target)) = planner.claim_gradient(weight).zip(planner.claim_gradient(addend)) {
                product.plan_weight_gradient(planner, input_buffer, grad_output, target, Some(bias_target.buffer));
            }
        }))
    }
}

/// The shape of `[rows, input_width] · [input_width, output_width]`, from which its GPU jobs are planned.
#[derive(Clone, Copy)]
pub(super) struct Product {
    pub rows: Dimension,
    pub input_width: usize,
    pub output_width: usize,
}

/// The number of blocks that cover a result, at `TILE_SIZE` of `linear.cu`.
fn count_tiles(row_count: usize, width: usize) -> usize {
    row_count.div_ceil(64) * width.div_ceil(64)
}

impl Product {
    pub fn plan_forward(self, planner: &mut Planner, [input, weight, addend, output]: [Buffer; 4], has_bias: bool) {
        job!(
            planner,
            linear,
            count_tiles(planner.get_capacity(self.rows), self.output_width),
            planner.get_count(self.rows),
            self.input_width,
            self.output_width,
            input,
            weight,
            false,
            addend,
            if has_bias { 0 } else { self.output_width },
            output.as_output()
        );
    }

    pub fn plan_input_gradient(
        self,
        planner: &mut Planner,
        weight: Buffer,
        grad_output: Buffer,
        target: GradientTarget,
    ) {
        job!(
            planner,
            linear,
            count_tiles(planner.get_capacity(self.rows), self.input_width),
            planner.get_count(self.rows),
            self.output_width,
            self.input_width,
            grad_output,
            weight,
            true,
            target.accumulate.then_some(target.buffer),
            self.input_width,
            target.buffer.as_output()
        );
    }

    pub fn plan_weight_gradient(
        self,
        planner: &mut Planner,
        input: Buffer,
        grad_output: Buffer,
        target: GradientTarget,
        grad_bias: Option<Buffer>,
    ) {
        // A small weight has few tiles, so its rows are split among blocks. The split must not depend on the capacity.
        let tile_count = count_tiles(self.input_width, self.output_width);
        let chunk_rows = 256 * tile_count.div_ceil(32);
        let chunk_count = planner.get_capacity(self.rows).div_ceil(chunk_rows);
        let chunk_length = (self.input_width + 1) * self.output_width;
        let partial_sums = planner.allocate(chunk_count * chunk_length);
        let chunks: Vec<Argument> = arguments![planner.get_count(self.rows), chunk_rows];
        job!(
            planner,
            weight_gradient,
            chunk_count * tile_count,
            chunks,
            self.input_width,
            self.output_width,
            input,
            grad_output,
            partial_sums.as_output()
        );
        job!(
            planner,
            sum_chunks,
            Planner::count_element_blocks(chunk_length).div_ceil(2),
            chunks,
            self.input_width * self.output_width,
            self.output_width,
            partial_sums,
            target,
            grad_bias.map(Buffer::as_output)
        );
    }
}

#[cfg(test)]
mod tests {
    use candle_core::Result;

    use super::*;
    use crate::nn::ops::oracle::{Fixture, check};

    #[test]
    fn linear_matches_reference() -> Result<()> {
        let build = |fixture: &mut Fixture| {
            let (input, weight, bias) = (fixture.get_input(0), fixture.get_parameter(1), fixture.get_parameter(2));
            linear(&mut fixture.graph, input, weight, bias)
        };
        // The second case has several tiles in each direction, and two chunks of rows.
        for (rows, depth, width) in [(7, 5, 19), (270, 67, 70)] {
            check(&[(rows, depth), (depth, width), (1, width)], build, |x| x[0].matmul(&x[1])?.broadcast_add(&x[2]))?;
        }
        Ok(())
    }

    #[test]
    fn gradients_of_repeated_inputs_and_weights_accumulate() -> Result<()> {
        let build = |fixture: &mut Fixture| {
            let (input, weight, bias) = (fixture.get_input(0), fixture.get_parameter(1), fixture.get_parameter(2));
            let first = linear(&mut fixture.graph, input, weight, bias);
            let second = linear(&mut fixture.graph, first, weight, bias);
            crate::nn::ops::Elementwise::from(first).plus(second).apply(&mut fixture.graph)
        };
        check(&[(7, 5), (5, 5), (1, 5)], build, |x| {
            let first = x[0].matmul(&x[1])?.broadcast_add(&x[2])?;
            first.matmul(&x[1])?.broadcast_add(&x[2])? + first
        })
    }
}
