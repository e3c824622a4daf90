//! An attending LSTM with input feeding (Luong et al. 2015), in which each step's output is an input of the next.
//!
//! ```text
//! hidden = lstm(token, previous hidden, previous output)
//! output = dropout(tanh(hidden · mix + attend(hidden, memory)))
//! ```

use std::ops::Range;

use candle_core::{Result, Tensor};

use super::attention::{AttentionSpans, Heads};
use super::dropout::Dropout;
use super::linear::Product;
use super::recurrent::{GateInputs, RecurrentGrid, TimeOrder, cell_backward, cell_forward, get_elements, plan_packing};
use crate::nn::batch::{Batch, Segments};
use crate::nn::graph::Graph;
use crate::nn::launch::{Argument, arguments, job};
use crate::nn::matrix::{Matrix, PackedMatrix, get_row_range};
use crate::nn::operation::{BackwardPass, Operation, PlanBackward, Saved};
use crate::nn::planner::{GradientTarget, Planner};
use crate::nn::simd::{self, add_scaled};
use crate::nn::value::Value;

/// The one stored weight is three matrices of `width` rows, concatenated: from the previous hidden state to the gates,
/// from the previous output to the gates, and the mix. These are their element ranges, in units of `width²`.
const PARTS: [Range<usize>; 3] = [0..4, 4..8, 8..9];

/// Sequence n of `targets` attends over segment n of `sources`.
#[derive(Clone, Copy)]
pub struct Feeding {
    pub sources: Segments,
    pub targets: Segments,
    pub dropout_rate: f32,
}

impl Feeding {
    pub(in crate::nn) fn get_weight_shape(width: usize) -> (usize, usize) {
        (PARTS[2].end * width, width)
    }

    pub(in crate::nn) fn split_weights(weights: &Tensor) -> Result<[Tensor; 3]> {
        let width = weights.dim(1)?;
        let [recurrent, feed, mix] =
            PARTS.map(|part| weights.narrow(0, part.start * width, part.len() * width)?.reshape((width, ())));
        Ok([recurrent?, feed?, mix?])
    }

    /// Each row of `memory` holds a key and then a value. Returns `[tokens, width]`.
    pub(in crate::nn) fn apply(self, graph: &mut Graph, weights: Value, inputs: GateInputs, memory: Value) -> Value {
        let (Self { sources, targets, .. }, dropout) = (self, Dropout::new(graph, self.dropout_rate));
        let operation = FeedingLstm { inputs, sources, targets, dropout };
        graph.add_operation(operation, vec![weights, inputs.table, memory], (targets.rows, weights.width))
    }
}

#[derive(Clone, Copy)]
struct FeedingLstm {
    inputs: GateInputs,
    sources: Segments,
    targets: Segments,
    dropout: Dropout,
}

/// Time-major, with one row for each token.
#[derive(Default)]
struct SavedActivations {
    gates: Vec<f32>,
    previous_cells: Vec<f32>,
    previous_hidden: Vec<f32>,
    previous_output: Vec<f32>,
    hidden: Vec<f32>,
    /// The output before dropout.
    mixed: Vec<f32>,
    /// For each step, its attention and the weights.
    attention: Vec<(Heads, Vec<f32>)>,
}

impl SavedActivations {
    /// Valid once `gates` and `mixed` hold gradients. The tokens of the first step have no previous state.
    fn compute_weight_gradient(&self, sequence_count: usize, width: usize) -> Vec<f32> {
        let grad_gates = PackedMatrix::new(Matrix::new(&self.gates[sequence_count * 4 * width..], 4 * width));
        let [grad_recurrent, grad_feed] = [&self.previous_hidden, &self.previous_output].map(|previous| {
            let mut sum = vec![0.0; width * 4 * width];
            grad_gates.add_product(Matrix::new(&previous[sequence_count * width..], width).t(), &mut sum);
            sum
        });
        [grad_recurrent, grad_feed, Matrix::new(&self.hidden, width).t().matmul(Matrix::new(&self.mixed, width))]
            .concat()
    }
}

fn split_matrix(weights: Matrix) -> [Matrix; 3] {
    let width = weights.columns;
    PARTS.map(|part| Matrix::new(&weights.values[get_elements(part.clone(), width * width)], part.len() * width))
}

impl FeedingLstm {
    /// The grid, and `FEEDING_PARAMETERS` of the kernels.
    fn plan_shared(
        self,
        planner: &mut Planner,
        weights: Value,
        memory: Value,
        is_backward: bool,
    ) -> (RecurrentGrid, Vec<Argument>) {
        let (width, square) = (weights.width, weights.width.pow(2));
        let [recurrent, feed, mix] = PARTS.map(|part| {
            plan_packing(
                planner,
                planner.get_value(weights).slice(part.start * square, part.len() * square),
                width,
                is_backward,
            )
        });
        let grid = RecurrentGrid::new(planner, self.targets, width, if is_backward { 14 } else { 8 });
        let arguments = arguments![
            grid.arguments,
            recurrent,
            feed,
            mix,
            planner.get_list(self.sources.ends),
            planner.get_value(memory),
            planner.get_capacity(self.sources.max_length),
            self.dropout.get_arguments(planner)
        ];
        (grid, arguments)
    }
}

impl Operation for FeedingLstm {
    fn forward(&self, inputs: &[Matrix], batch: &Batch, state: &mut Saved) -> Vec<f32> {
        let (order, sources) =
            (TimeOrder::new(batch, self.targets, self.inputs.indices, false), batch.get_spans(self.sources));
        let (width, [recurrent, feed, mix]) = (inputs[0].columns, split_matrix(inputs[0]).map(PackedMatrix::new));
        let (mut outputs, mut saved) =
            (vec![0.0; batch.get_count(self.targets.rows) * width], SavedActivations::default());
        saved.gates.reserve(4 * outputs.len());
        let [mut cells, mut hidden, mut output] = [(); 3].map(|()| vec![0.0; order.get_rows(0).len() * width]);
        for step in 0..order.count_steps() {
            let (first, positions) = (saved.gates.len(), order.get_positions(step));
            [&mut cells, &mut hidden, &mut output]
                .into_iter()
                .for_each(|state| state.truncate(positions.len() * width));
            saved.previous_cells.extend(&cells);
            saved.previous_hidden.extend(&hidden);
            saved.previous_output.extend(&output);
            positions.iter().for_each(|position| saved.gates.extend_from_slice(inputs[1].row(position.table_row)));
            let gates = &mut saved.gates[first..];
            if step > 0 {
                recurrent.add_product(Matrix::new(&hidden, width), gates);
                feed.add_product(Matrix::new(&output, width), gates);
            }
            cell_forward(width, gates, &mut cells, &mut hidden);

            let heads = Heads {
                ranges: positions.iter().map(|position| sources.get(position.sequence)).collect(),
                head_count: 1,
            };
            let (context, weights) = heads.forward(Matrix::new(&hidden, width), inputs[2]);
            output = context;
            mix.add_product(Matrix::new(&hidden, width), &mut output);
            simd::tanh(&mut output);
            saved.hidden.extend(&hidden);
            saved.mixed.extend(&output);
            saved.attention.push((heads, weights));
            for (position, output) in positions.iter().zip(output.chunks_exact_mut(width)) {
                self.dropout.apply(batch, position.token * width, output);
                outputs[get_row_range(position.token, width)].copy_from_slice(output);
            }
        }
        state.set((order, saved));
        outputs
    }

    fn backward(&self, pass: BackwardPass) -> Vec<Vec<f32>> {
        let (inputs, (order, mut saved)): (_, (TimeOrder, SavedActivations)) = (pass.inputs, pass.saved.into_state());
        let (width, [recurrent, feed, mix]) =
            (inputs[0].columns, split_matrix(inputs[0]).map(|part| PackedMatrix::new(part.t())));
        let (mut grad_table, mut grad_memory) = (inputs[1].zeros_like(), inputs[2].zeros_like());
        let [mut grad_cells, mut grad_hidden, mut grad_output] = [(); 3].map(|()| Vec::new());
        for step in (0..order.count_steps()).rev() {
            let (rows, positions) = (order.get_rows(step), order.get_positions(step));
            let elements = get_elements(rows.clone(), width);
            [&mut grad_cells, &mut grad_hidden, &mut grad_output]
                .into_iter()
                .for_each(|state| state.resize(elements.len(), 0.0));
            for (position, grad_output) in positions.iter().zip(grad_output.chunks_exact_mut(width)) {
                add_scaled(grad_output, 1.0, &pass.grad_output[get_row_range(position.token, width)]);
                self.dropout.apply(pass.batch, position.token * width, grad_output);
            }
            // From here on, `mixed` and `gates` hold the gradients of their preactivations.
            let grad_mixed = &mut saved.mixed[elements.clone()];
            simd::tanh_backward(&mut grad_output, grad_mixed);
            grad_mixed.copy_from_slice(&grad_output);
            mix.add_product(Matrix::new(grad_mixed, width), &mut grad_hidden);
            let ((heads, weights), queries) =
                (&saved.attention[step], Matrix::new(&saved.hidden[elements.clone()], width));
            heads.add_gradients([queries, inputs[2]], weights, grad_mixed, [&mut grad_hidden, &mut grad_memory]);

            let (gates, previous_cells) =
                (&mut saved.gates[get_elements(rows, 4 * width)], &saved.previous_cells[elements]);
            for (slot, (position, gates)) in positions.iter().zip(gates.chunks_exact_mut(4 * width)).enumerate() {
                let row = get_row_range(slot, width);
                cell_backward(gates, &previous_cells[row.clone()], &grad_hidden[row.clone()], &mut grad_cells[row]);
                add_scaled(&mut grad_table[get_row_range(position.table_row, 4 * width)], 1.0, gates);
            }
            if step > 0 {
                for (weight, gradient) in [(&recurrent, &mut grad_hidden), (&feed, &mut grad_output)] {
                    gradient.fill(0.0);
                    weight.add_product(Matrix::new(gates, 4 * width), gradient);
                }
            }
        }
        vec![saved.compute_weight_gradient(order.get_rows(0).len(), width), grad_table, grad_memory]
    }

    fn plan(&self, planner: &mut Planner, inputs: &[Value], output: Value) -> Option<PlanBackward> {
        let (this, weights, memory, width) = (*self, inputs[0], inputs[2], output.width);
        let (rows, spans) = (this.targets.rows, AttentionSpans::new(this.sources, this.targets));
        let [gates, previous_cells, previous_hidden, previous_output, hidden, mixed] =
            [4, 1, 1, 1, 1, 1].map(|blocks| planner.allocate_rows(rows, blocks * width));
        let attention_weights = spans.allocate_weights(planner, 1);
        let (grid, shared) = this.plan_shared(planner, weights, memory, false);
        let outputs = [
            gates,
            previous_cells,
            previous_hidden,
            previous_output,
            hidden,
            attention_weights,
            mixed,
            planner.get_value(output),
        ];
        job!(
            planner,
            feeding_forward,
            grid.block_count,
            shared,
            planner.get_value(this.inputs.table),
            this.inputs.indices.map(|list| planner.get_list(list)),
            outputs.map(|buffer| buffer.as_output()).to_vec()
        )
        .shared_bytes = grid.shared_bytes;

        Some(Box::new(move |planner| {
            let ((grid, shared), grad_scores) =
                (this.plan_shared(planner, weights, memory, true), spans.allocate_weights(planner, 1));
            job!(
                planner,
                feeding_backward,
                grid.block_count,
                shared,
                previous_cells,
                attention_weights,
                planner.get_gradient(output),
                grad_scores.as_output(),
                mixed.as_output(),
                gates.as_output()
            )
            .shared_bytes = grid.shared_bytes;
            this.inputs.plan_backward(planner, gates, this.targets);
            spans.plan_memory_gradient(planner, memory, [1, width], [hidden, attention_weights, grad_scores, mixed]);
            let target = planner.claim_gradient(weights).expect("a training graph trains every layer");
            for (part, (input, grad_output)) in
                PARTS.into_iter().zip([(previous_hidden, gates), (previous_output, gates), (hidden, mixed)])
            {
                let buffer = target.buffer.slice(part.start * width * width, part.len() * width * width);
                let product = Product { rows, input_width: width, output_width: part.len() * width };
                product.plan_weight_gradient(planner, input, grad_output, GradientTarget { buffer, ..target }, None);
            }
        }))
    }
}

#[cfg(test)]
mod tests {
    use candle_nn::ops::softmax;

    use super::*;
    use crate::nn::ops::Elementwise;
    use crate::nn::ops::oracle::{Fixture, check, compute_output};
    use crate::nn::ops::recurrent::reference::{LENGTHS, TABLE_ROWS, WIDTH, compute_cell, get_ranges};

    const SOURCE_LENGTHS: [usize; 10] = [3, 1, 35, 2, 4, 1, 2, 2, 9, 1];

    fn compute_reference(x: &[Tensor], dropout_mask: &Tensor) -> Result<Tensor> {
        let gate_weights = x[0].narrow(0, 0, 8 * WIDTH)?.reshape((2 * WIDTH, 4 * WIDTH))?;
        let (mix, mut outputs) = (x[0].narrow(0, 8 * WIDTH, WIDTH)?, Vec::new());
        for (tokens, source) in get_ranges(&LENGTHS).into_iter().zip(get_ranges(&SOURCE_LENGTHS)) {
            let memory = x[2].narrow(0, source.start, source.len())?.chunk(2, 1)?;
            let zeros = Tensor::zeros((1, WIDTH), x[0].dtype(), x[0].device())?;
            let [mut cells, mut hidden, mut output] = [(); 3].map(|()| zeros.clone());
            for token in tokens {
                let gates = Tensor::cat(&[hidden, output], 1)?.matmul(&gate_weights)?
                    + x[1].narrow(0, TABLE_ROWS[token] as usize, 1)?;
                hidden = compute_cell(&gates?, &mut cells)?;
                let context = softmax(&hidden.matmul(&memory[0].t()?)?, 1)?.matmul(&memory[1].contiguous()?)?;
                output = ((hidden.matmul(&mix)? + context)?.tanh()? * dropout_mask.narrow(0, token, 1)?)?;
                outputs.push(output.clone());
            }
        }
        Tensor::cat(&outputs, 0)
    }

    #[test]
    fn feeding_matches_reference() -> Result<()> {
        let ones = Tensor::ones((TABLE_ROWS.len(), WIDTH), candle_core::DType::F32, &candle_core::Device::Cpu)?;
        let dropout_mask = compute_output(&[ones], |fixture| {
            Elementwise::from(fixture.get_input(0)).dropout(0.3).apply(&mut fixture.graph)
        })?;
        let build = |fixture: &mut Fixture| {
            let (sources, targets) = (fixture.add_segments(&SOURCE_LENGTHS), fixture.add_segments(&LENGTHS));
            let inputs = GateInputs {
                table: fixture.get_input(1),
                indices: Some(fixture.add_list(&TABLE_ROWS)),
                condition: None,
            };
            let (weights, memory) = (fixture.get_parameter(0), fixture.get_input(2));
            Feeding { sources, targets, dropout_rate: 0.3 }.apply(&mut fixture.graph, weights, inputs, memory)
        };
        let shapes = [Feeding::get_weight_shape(WIDTH), (4, 4 * WIDTH), (SOURCE_LENGTHS.iter().sum(), 2 * WIDTH)];
        check(&shapes, build, |x| compute_reference(x, &dropout_mask))
    }
}
