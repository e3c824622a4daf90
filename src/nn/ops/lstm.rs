//! The LSTM recurrence over whole sequences, and one step of it for decoding.

use super::elementwise::{gather_state, plan_gather};
use super::linear::{Product, linear};
use super::recurrent::{GateInputs, RecurrentGrid, TimeOrder, cell_backward, cell_forward, get_elements, plan_packing};
use crate::nn::batch::{Batch, List, NO_INDEX, Segments};
use crate::nn::graph::Graph;
use crate::nn::launch::{Buffer, job};
use crate::nn::matrix::{Matrix, PackedMatrix, get_row_range};
use crate::nn::operation::{BackwardPass, Operation, PlanBackward, Saved};
use crate::nn::planner::Planner;
use crate::nn::simd::add_scaled;
use crate::nn::value::Value;

/// Runs every sequence from a state of zeros. `recurrent` is `[width, 4 * width]`. Returns `[tokens, width]`.
pub fn lstm(graph: &mut Graph, inputs: GateInputs, recurrent: Value, sequences: Segments, is_reversed: bool) -> Value {
    let values = [recurrent, inputs.table].into_iter().chain(inputs.condition).collect();
    let operation = Lstm { inputs, sequences, is_reversed, is_training: graph.is_training };
    graph.add_operation(operation, values, (sequences.rows, recurrent.width / 4))
}

#[derive(Clone, Copy)]
struct Lstm {
    inputs: GateInputs,
    sequences: Segments,
    is_reversed: bool,
    is_training: bool,
}

/// Time-major, with one row for each token.
struct SavedActivations {
    order: TimeOrder,
    gates: Vec<f32>,
    previous_cells: Vec<f32>,
    previous_hidden: Vec<f32>,
}

impl Operation for Lstm {
    fn forward(&self, inputs: &[Matrix], batch: &Batch, saved: &mut Saved) -> Vec<f32> {
        let order = TimeOrder::new(batch, self.sequences, self.inputs.indices, self.is_reversed);
        let (width, recurrent) = (inputs[0].rows, PackedMatrix::new(inputs[0]));
        let mut output = vec![0.0; batch.get_count(self.sequences.rows) * width];
        let saved_length = if self.is_training { output.len() } else { 0 };
        let [mut gates, mut previous_cells, mut previous_hidden] =
            [4, 1, 1].map(|blocks| Vec::with_capacity(blocks * saved_length));
        let mut hidden = vec![0.0; order.get_rows(0).len() * width];
        let mut cells = hidden.clone();
        for step in 0..order.count_steps() {
            let positions = order.get_positions(step);
            let live_length = positions.len() * width;
            if self.is_training {
                previous_cells.extend_from_slice(&cells[..live_length]);
                previous_hidden.extend_from_slice(&hidden[..live_length]);
            } else {
                gates.clear();
            }
            let first = gates.len();
            for (slot, position) in positions.iter().enumerate() {
                gates.extend_from_slice(inputs[1].row(position.table_row));
                if let Some(condition) = inputs.get(2) {
                    add_scaled(&mut gates[first + slot * 4 * width..], 1.0, condition.row(position.sequence));
                }
            }
            if step > 0 {
                recurrent.add_product(Matrix::new(&hidden[..live_length], width), &mut gates[first..]);
            }
            cell_forward(width, &mut gates[first..], &mut cells, &mut hidden);
            for (position, hidden) in positions.iter().zip(hidden.chunks_exact(width)) {
                output[get_row_range(position.token, width)].copy_from_slice(hidden);
            }
        }
        if self.is_training {
            saved.set(SavedActivations { order, gates, previous_cells, previous_hidden });
        }
        output
    }

    fn backward(&self, BackwardPass { inputs, saved, grad_output, .. }: BackwardPass) -> Vec<Vec<f32>> {
        let SavedActivations { order, mut gates, previous_cells, previous_hidden } = saved.into_state();
        let (width, recurrent, sequence_count) =
            (inputs[0].rows, PackedMatrix::new(inputs[0].t()), order.get_rows(0).len());
        let mut grad_hidden = vec![0.0; sequence_count * width];
        let mut grad_cells = grad_hidden.clone();
        let mut gradients: Vec<_> = inputs[1..].iter().map(|input| input.zeros_like()).collect();
        for step in (0..order.count_steps()).rev() {
            let rows = order.get_rows(step);
            for (slot, (row, position)) in rows.clone().zip(order.get_positions(step)).enumerate() {
                let (gates, grad_hidden) =
                    (&mut gates[get_row_range(row, 4 * width)], &mut grad_hidden[get_row_range(slot, width)]);
                add_scaled(grad_hidden, 1.0, &grad_output[get_row_range(position.token, width)]);
                cell_backward(
                    gates,
                    &previous_cells[get_row_range(row, width)],
                    grad_hidden,
                    &mut grad_cells[get_row_range(slot, width)],
                );
                for (gradient, input_row) in gradients.iter_mut().zip([position.table_row, position.sequence]) {
                    add_scaled(&mut gradient[get_row_range(input_row, 4 * width)], 1.0, gates);
                }
            }
            if step > 0 {
                let grad_hidden = &mut grad_hidden[..rows.len() * width];
                grad_hidden.fill(0.0);
                recurrent.add_product(Matrix::new(&gates[get_elements(rows, 4 * width)], 4 * width), grad_hidden);
            }
        }
        // The tokens of the first step have no previous state.
        let previous_hidden = Matrix::new(&previous_hidden[sequence_count * width..], width);
        gradients.insert(0, previous_hidden.t().matmul(Matrix::new(&gates[sequence_count * 4 * width..], 4 * width)));
        gradients
    }

    fn plan(&self, planner: &mut Planner, inputs: &[Value], output: Value) -> Option<PlanBackward> {
        let (Self { inputs: gate_inputs, sequences, is_reversed, is_training }, recurrent, width) =
            (*self, inputs[0], output.width);
        let saved = is_training.then(|| [4, 1, 1].map(|blocks| planner.allocate_rows(sequences.rows, blocks * width)));
        let get_saved = |index: usize| saved.map(|buffers| buffers[index].as_output());
        let packed = plan_packing(planner, planner.get_value(recurrent), width, false);
        let grid = RecurrentGrid::new(planner, sequences, width, 6);
        job!(
            planner,
            lstm_forward,
            grid.block_count,
            grid.arguments,
            is_reversed,
            packed,
            planner.get_value(gate_inputs.table),
            gate_inputs.indices.map(|list| planner.get_list(list)),
            gate_inputs.condition.map(|value| planner.get_value(value)),
            get_saved(0),
            get_saved(1),
            get_saved(2),
            planner.get_value(output).as_output()
        )
        .shared_bytes = grid.shared_bytes;

        let [gates, previous_cells, previous_hidden] = saved?;
        Some(Box::new(move |planner| {
            let packed = plan_packing(planner, planner.get_value(recurrent), width, true);
            let grid = RecurrentGrid::new(planner, sequences, width, 9);
            job!(
                planner,
                lstm_backward,
                grid.block_count,
                grid.arguments,
                is_reversed,
                packed,
                previous_cells,
                planner.get_gradient(output),
                gates.as_output()
            )
            .shared_bytes = grid.shared_bytes;
            gate_inputs.plan_backward(planner, gates, sequences);
            let target = planner.claim_gradient(recurrent).expect("a training graph trains every layer");
            let product = Product { rows: sequences.rows, input_width: width, output_width: 4 * width };
            product.plan_weight_gradient(planner, previous_hidden, gates, target, None);
        }))
    }
}

/// One decoding step. Row n of `gates` is the input term of a token that continues row `parents[n]` of the previous step.
pub fn lstm_step(graph: &mut Graph, gates: Value, recurrent: Value, parents: List) -> Value {
    let width = recurrent.width / 4;
    let previous_hidden = gather_state(graph, parents, width);
    let gates = linear(graph, previous_hidden, recurrent, gates);
    let hidden = graph.add_operation(Cell { parents }, vec![gates], (parents.rows, width));
    graph.bind_state(previous_hidden, hidden);
    hidden
}

/// From the gates' preactivations to the hidden state. It keeps the cell state between steps.
struct Cell {
    parents: List,
}

impl Operation for Cell {
    fn forward(&self, inputs: &[Matrix], batch: &Batch, saved: &mut Saved) -> Vec<f32> {
        let (width, previous_cells): (_, Vec<f32>) = (inputs[0].columns / 4, saved.take().unwrap_or_default());
        let mut cells = vec![0.0; inputs[0].rows * width];
        let mut hidden = cells.clone();
        let mut gates = vec![0.0; 4 * width];
        for (row, &parent) in batch.get_list(self.parents).iter().enumerate() {
            let cells = &mut cells[get_row_range(row, width)];
            if parent != NO_INDEX {
                cells.copy_from_slice(&previous_cells[get_row_range(parent as usize, width)]);
            }
            gates.copy_from_slice(inputs[0].row(row));
            cell_forward(width, &mut gates, cells, &mut hidden[get_row_range(row, width)]);
        }
        saved.set(cells);
        hidden
    }

    fn plan(&self, planner: &mut Planner, inputs: &[Value], output: Value) -> Option<PlanBackward> {
        let (rows, width) = (self.parents.rows, output.width);
        let [previous_cells, cells]: [Buffer; 2] = [(); 2].map(|()| planner.allocate_rows(rows, width));
        plan_gather(planner, cells, self.parents, width, previous_cells);
        job!(
            planner,
            lstm_cell,
            Planner::count_element_blocks(cells.length),
            planner.get_count(rows),
            width,
            planner.get_value(inputs[0]),
            previous_cells,
            cells.as_output(),
            planner.get_value(output).as_output()
        );
        None
    }
}

#[cfg(test)]
mod tests {
    use candle_core::{Result, Tensor};

    use super::*;
    use crate::nn::ops::oracle::{Fixture, check};
    use crate::nn::ops::recurrent::reference::{LENGTHS, TABLE_ROWS, compute_cell, get_ranges};

    fn compute_reference(x: &[Tensor], is_reversed: bool) -> Result<Tensor> {
        let mut outputs = vec![x[0].clone(); TABLE_ROWS.len()];
        for (sequence, tokens) in get_ranges(&LENGTHS).into_iter().enumerate() {
            let mut hidden = Tensor::zeros((1, x[0].dim(0)?), x[0].dtype(), x[0].device())?;
            let mut cells = hidden.clone();
            let tokens: Vec<usize> = if is_reversed { tokens.rev().collect() } else { tokens.collect() };
            for token in tokens {
                let mut gates = (hidden.matmul(&x[0])? + x[1].narrow(0, TABLE_ROWS[token] as usize, 1)?)?;
                if let Some(condition) = x.get(2) {
                    gates = (gates + condition.narrow(0, sequence, 1)?)?;
                }
                hidden = compute_cell(&gates, &mut cells)?;
                outputs[token] = hidden.clone();
            }
        }
        Tensor::cat(&outputs, 0)
    }

    #[test]
    fn lstm_matches_reference() -> Result<()> {
        // At a width of 70, a warp takes several fragments in each direction, and a thread two units.
        for (width, input_count, is_reversed) in [(19, 2, false), (19, 3, false), (70, 3, true)] {
            let build = |fixture: &mut Fixture| {
                let (sequences, indices) = (fixture.add_segments(&LENGTHS), Some(fixture.add_list(&TABLE_ROWS)));
                let condition = (input_count == 3).then(|| fixture.get_input(2));
                let (inputs, recurrent) =
                    (GateInputs { table: fixture.get_input(1), indices, condition }, fixture.get_parameter(0));
                lstm(&mut fixture.graph, inputs, recurrent, sequences, is_reversed)
            };
            let shapes = [(width, 4 * width), (4, 4 * width), (LENGTHS.len(), 4 * width)];
            check(&shapes[..input_count], build, |x| compute_reference(x, is_reversed))?;
        }
        Ok(())
    }
}
