//! What the recurrent operations share: the LSTM cell, the order of tokens on the CPU, and the jobs' common arguments.
//!
//! A row of gates holds four blocks of `width` values: input, forget, candidate and output.

use std::cmp::Reverse;
use std::ops::Range;

use pulp::{Simd, with_simd};

use super::elementwise::{Elementwise, plan_scatter};
use crate::nn::batch::{Batch, List, Segments, Spans};
use crate::nn::graph::Graph;
use crate::nn::launch::{Argument, Buffer, arguments, job};
use crate::nn::matrix::get_row_range;
use crate::nn::planner::Planner;
use crate::nn::simd::{Lanes, get_arch, iter_offsets};
use crate::nn::value::Value;

/// The input term of a token's gates: its row of `table`, plus its sequence's row of `condition`.
#[derive(Clone, Copy)]
pub struct GateInputs {
    pub table: Value,
    /// Each token's row of `table`. Without it, token n has row n.
    pub indices: Option<List>,
    pub condition: Option<Value>,
}

impl GateInputs {
    /// The term itself, for one decoding step in which token n belongs to sequence `sequence_ids[n]`.
    pub(in crate::nn) fn gather(self, graph: &mut Graph, sequence_ids: List) -> Value {
        let table = Elementwise::from_term(self.table, self.indices);
        match self.condition {
            Some(condition) => table.plus(Elementwise::gather(condition, sequence_ids)).apply(graph),
            None => table.apply(graph),
        }
    }

    pub(super) fn plan_backward(self, planner: &mut Planner, grad_gates: Buffer, sequences: Segments) {
        plan_scatter(planner, grad_gates, self.indices, self.table);
        if let Some(condition) = self.condition {
            plan_scatter(planner, grad_gates, Some(sequences.ids), condition);
        }
    }
}

pub(super) struct Position {
    pub token: usize,
    pub sequence: usize,
    /// Its row of [`GateInputs::table`].
    pub table_row: usize,
}

/// The tokens in time-major order. Within a step longer sequences come first, so those that continue are a prefix.
pub(super) struct TimeOrder {
    positions: Vec<Position>,
    step_ends: Vec<u32>,
}

impl TimeOrder {
    pub fn new(batch: &Batch, sequences: Segments, indices: Option<List>, is_reversed: bool) -> Self {
        let (spans, indices) = (batch.get_spans(sequences), indices.map(|list| batch.get_list(list)));
        let mut order: Vec<usize> = (0..spans.count()).collect();
        order.sort_by_key(|&sequence| Reverse(spans.get(sequence).len()));
        let (mut positions, mut step_ends) = (Vec::with_capacity(batch.get_count(sequences.rows)), Vec::new());
        for step in 0..batch.get_count(sequences.max_length) {
            positions.extend(order.iter().map_while(|&sequence| {
                let mut tokens = spans.get(sequence);
                let token = if is_reversed { tokens.nth_back(step) } else { tokens.nth(step) }?;
                Some(Position { token, sequence, table_row: indices.map_or(token, |indices| indices[token] as usize) })
            }));
            step_ends.push(positions.len() as u32);
        }
        Self { positions, step_ends }
    }

    pub fn count_steps(&self) -> usize {
        self.step_ends.len()
    }

    /// The rows that `step` has in a time-major matrix.
    pub fn get_rows(&self, step: usize) -> Range<usize> {
        Spans(&self.step_ends).get(step)
    }

    pub fn get_positions(&self, step: usize) -> &[Position] {
        &self.positions[self.get_rows(step)]
    }
}

/// The elements of `rows` in a row-major matrix of `width` columns.
pub(super) fn get_elements(rows: Range<usize>, width: usize) -> Range<usize> {
    rows.start * width..rows.end * width
}

/// Activates each row of `gates` in place, and updates its row of `cells` and `hidden`.
#[with_simd(cell_forward = get_arch())]
#[inline(always)]
pub(super) fn cell_forward_with<'a, S: Simd>(
    simd: S,
    width: usize,
    gates: &'a mut [f32],
    cells: &'a mut [f32],
    hidden: &'a mut [f32],
) {
    for (row, gates) in gates.chunks_exact_mut(4 * width).enumerate() {
        let [inputs, forgets, candidates, outputs] = split_gates(gates);
        let (cells, hidden) = (&mut cells[get_row_range(row, width)], &mut hidden[get_row_range(row, width)]);
        for gate in [&mut *inputs, &mut *forgets, &mut *outputs] {
            for offset in iter_offsets::<S>(width) {
                Lanes::load(simd, gate, offset).sigmoid().store(gate, offset);
            }
        }
        for offset in iter_offsets::<S>(width) {
            let candidate = Lanes::load(simd, candidates, offset).tanh();
            candidate.store(candidates, offset);
            let retained = Lanes::load(simd, forgets, offset) * Lanes::load(simd, cells, offset);
            Lanes::load(simd, inputs, offset).mul_add(candidate, retained).store(cells, offset);
        }
        for offset in iter_offsets::<S>(width) {
            (Lanes::load(simd, cells, offset).tanh() * Lanes::load(simd, outputs, offset)).store(hidden, offset);
        }
    }
}

/// Replaces one row of activated gates by the gradient of its preactivations, and moves `grad_cells` one step back.
#[with_simd(cell_backward = get_arch())]
#[inline(always)]
pub(super) fn cell_backward_with<'a, S: Simd>(
    simd: S,
    gates: &'a mut [f32],
    previous_cells: &'a [f32],
    grad_hidden: &'a [f32],
    grad_cells: &'a mut [f32],
) {
    let [inputs, forgets, candidates, outputs] = split_gates(gates);
    for offset in iter_offsets::<S>(previous_cells.len()) {
        let (input, forget) = (Lanes::load(simd, inputs, offset), Lanes::load(simd, forgets, offset));
        let (candidate, output) = (Lanes::load(simd, candidates, offset), Lanes::load(simd, outputs, offset));
        let (previous, grad_hidden) =
            (Lanes::load(simd, previous_cells, offset), Lanes::load(simd, grad_hidden, offset));
        let cell_tanh = input.mul_add(candidate, forget * previous).tanh();
        let grad_cell =
            (grad_hidden * output).mul_add(cell_tanh.tanh_derivative(), Lanes::load(simd, grad_cells, offset));
        (grad_cell * candidate * input.sigmoid_derivative()).store(inputs, offset);
        (grad_cell * previous * forget.sigmoid_derivative()).store(forgets, offset);
        (grad_cell * input * candidate.tanh_derivative()).store(candidates, offset);
        (grad_hidden * cell_tanh * output.sigmoid_derivative()).store(outputs, offset);
        (grad_cell * forget).store(grad_cells, offset);
    }
}

#[inline(always)]
fn split_gates(gates: &mut [f32]) -> [&mut [f32]; 4] {
    let width = gates.len() / 4;
    gates.get_disjoint_mut([0, 1, 2, 3].map(|block| get_row_range(block, width))).expect("the blocks are disjoint")
}

/// `SLOT_COUNT` and `pad_width` in `recurrent.cu`.
const SLOT_COUNT: usize = 8;
const WIDTH_MULTIPLE: usize = 16;

/// The grid of a recurrent kernel, and its `RECURRENT_PARAMETERS`.
pub(super) struct RecurrentGrid {
    pub block_count: usize,
    pub shared_bytes: usize,
    pub arguments: Vec<Argument>,
}

impl RecurrentGrid {
    /// The kernel keeps `vector_count` state vectors for each sequence: in shared memory if they fit, else in a buffer.
    pub fn new(planner: &mut Planner, sequences: Segments, width: usize, vector_count: usize) -> Self {
        let block_count = planner.get_capacity(sequences.ends.rows).div_ceil(SLOT_COUNT);
        let state_length = SLOT_COUNT * (vector_count * width.next_multiple_of(WIDTH_MULTIPLE) + 8);
        let state = (4 * state_length > planner.max_shared_bytes).then(|| planner.allocate(block_count * state_length));
        let arguments = arguments![
            planner.get_count(sequences.ends.rows),
            planner.get_list(sequences.ends),
            width,
            vector_count,
            state.map(Buffer::as_output)
        ];
        Self { block_count, shared_bytes: if state.is_some() { 0 } else { 4 * state_length }, arguments }
    }
}

/// Plans the reordering of `weight`, which has `width` rows, for a recurrent kernel.
pub(super) fn plan_packing(planner: &mut Planner, weight: Buffer, width: usize, is_transposed: bool) -> Buffer {
    let block_count = weight.length / (width * width);
    let packed = planner.allocate(block_count * width.next_multiple_of(WIDTH_MULTIPLE).pow(2));
    job!(
        planner,
        pack_recurrent,
        Planner::count_element_blocks(packed.length / 4),
        weight,
        width,
        block_count,
        is_transposed,
        packed.as_output()
    );
    packed
}

#[cfg(test)]
pub(super) mod reference {
    use candle_core::{Result, Tensor};
    use candle_nn::ops::sigmoid;

    pub const WIDTH: usize = 19;
    /// Ten sequences, so a GPU needs two blocks.
    pub const LENGTHS: [usize; 10] = [2, 4, 1, 3, 1, 1, 2, 1, 3, 1];
    pub const TABLE_ROWS: [u32; 19] = [0, 3, 1, 1, 2, 0, 3, 3, 2, 1, 0, 0, 2, 1, 3, 2, 2, 0, 1];

    /// Updates `cells`, and returns the hidden state.
    pub fn compute_cell(gates: &Tensor, cells: &mut Tensor) -> Result<Tensor> {
        let gates = gates.chunk(4, 1)?;
        *cells = ((sigmoid(&gates[1])? * &*cells)? + (sigmoid(&gates[0])? * gates[2].tanh()?)?)?;
        sigmoid(&gates[3])? * cells.tanh()?
    }

    pub fn get_ranges(lengths: &[usize]) -> Vec<std::ops::Range<usize>> {
        lengths.iter().scan(0, |end, length| Some(std::mem::replace(end, *end + length)..*end)).collect()
    }
}
