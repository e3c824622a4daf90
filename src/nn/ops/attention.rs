//! Dot-product attention, in which each query reads one segment of the memory.

use std::ops::Range;

use pulp::{Simd, with_simd};

use crate::nn::batch::{Batch, List, Segments};
use crate::nn::graph::Graph;
use crate::nn::launch::{Buffer, arguments, job};
use crate::nn::matrix::Matrix;
use crate::nn::operation::{BackwardPass, Operation, PlanBackward, Saved};
use crate::nn::planner::Planner;
use crate::nn::simd::{add_scaled_with, dot_with, get_arch, softmax_with};
use crate::nn::value::Value;

/// The rows of the memory that each query reads.
#[derive(Clone, Copy)]
pub struct AttentionSpans {
    memory: Segments,
    /// For each query, a segment of `memory`.
    segment_ids: List,
    /// For each segment, the end of its queries. Only the backward pass needs it.
    query_ends: Option<List>,
    /// Whether query n reads no row after row n.
    is_causal: bool,
}

impl AttentionSpans {
    /// Segment n of `queries` reads segment n of `memory`.
    pub fn new(memory: Segments, queries: Segments) -> Self {
        Self { memory, segment_ids: queries.ids, query_ends: Some(queries.ends), is_causal: false }
    }

    /// Each token reads its own sequence up to itself.
    pub fn causal(sequences: Segments) -> Self {
        Self { is_causal: true, ..Self::new(sequences, sequences) }
    }

    /// For decoding: query n reads segment `segment_ids[n]`.
    pub fn for_step(memory: Segments, segment_ids: List) -> Self {
        Self { memory, segment_ids, query_ends: None, is_causal: false }
    }

    fn get_ranges(self, batch: &Batch) -> Vec<Range<usize>> {
        let spans = batch.get_spans(self.memory);
        let get_range = |(query, &segment): (usize, &u32)| {
            let rows = spans.get(segment as usize);
            if self.is_causal { rows.start..query + 1 } else { rows }
        };
        batch.get_list(self.segment_ids).iter().enumerate().map(get_range).collect()
    }

    /// Allocates a word for each memory row that each head of each query can read.
    pub(super) fn allocate_weights(self, planner: &mut Planner, head_count: usize) -> Buffer {
        planner.allocate_rows(self.segment_ids.rows, head_count * planner.get_capacity(self.memory.max_length))
    }

    /// `saved` holds the queries, the attention weights, the gradient of the scores and that of the output.
    pub(super) fn plan_memory_gradient(
        self,
        planner: &mut Planner,
        memory: Value,
        [head_count, width]: [usize; 2],
        saved: [Buffer; 4],
    ) {
        let Some(target) = planner.claim_gradient(memory) else { return };
        let (Segments { rows, max_length, ends, ids }, query_ends) =
            (self.memory, self.query_ends.expect("this is no decoding step"));
        job!(
            planner,
            attention_memory_gradient,
            Planner::count_element_blocks(target.buffer.length),
            planner.get_count(rows),
            planner.get_list(ids),
            planner.get_list(ends),
            planner.get_list(query_ends),
            self.is_causal,
            planner.get_capacity(max_length),
            head_count,
            width,
            memory.width,
            saved[0],
            saved[1],
            saved[2],
            saved[3],
            target
        );
    }
}

/// For each row of `queries [n, width]`, a weighted mean of values, with each head on its own range of the columns.
/// The keys are the first `width` columns of `memory`, and the values are the last `width`.
pub fn attend(graph: &mut Graph, queries: Value, memory: Value, spans: AttentionSpans, head_count: usize) -> Value {
    graph.add_operation(
        Attention { spans, head_count },
        vec![queries, memory],
        (queries.get_dimension(), queries.width),
    )
}

#[derive(Clone, Copy)]
struct Attention {
    spans: AttentionSpans,
    head_count: usize,
}

impl Operation for Attention {
    fn forward(&self, inputs: &[Matrix], batch: &Batch, saved: &mut Saved) -> Vec<f32> {
        let heads = Heads { ranges: self.spans.get_ranges(batch), head_count: self.head_count };
        let (output, weights) = heads.forward(inputs[0], inputs[1]);
        saved.set((heads, weights));
        output
    }

    fn backward(&self, BackwardPass { inputs, saved, grad_output, .. }: BackwardPass) -> Vec<Vec<f32>> {
        let (heads, weights): (Heads, Vec<f32>) = saved.into_state();
        let (mut grad_queries, mut grad_memory) = (inputs[0].zeros_like(), inputs[1].zeros_like());
        heads.add_gradients([inputs[0], inputs[1]], &weights, &grad_output, [&mut grad_queries, &mut grad_memory]);
        vec![grad_queries, grad_memory]
    }

    fn plan(&self, planner: &mut Planner, inputs: &[Value], output: Value) -> Option<PlanBackward> {
        let (Self { spans, head_count }, queries, memory, rows) = (*self, inputs[0], inputs[1], output.get_dimension());
        let (block_count, weights) =
            (planner.get_capacity(rows) * head_count, spans.allocate_weights(planner, head_count));
        let shared = arguments![
            planner.get_count(rows),
            planner.get_list(spans.segment_ids),
            planner.get_list(spans.memory.ends),
            spans.is_causal,
            planner.get_capacity(spans.memory.max_length),
            head_count,
            queries.width,
            memory.width,
            planner.get_value(memory)
        ];
        let query_buffer = planner.get_value(queries);
        job!(
            planner,
            attention_forward,
            block_count,
            shared,
            query_buffer,
            weights.as_output(),
            planner.get_value(output).as_output()
        );
        Some(Box::new(move |planner| {
            let (grad_output, grad_scores) = (planner.get_gradient(output), planner.allocate(weights.length));
            let target = planner.claim_gradient(queries).expect("queries come from a trained layer");
            job!(
                planner,
                attention_query_gradient,
                block_count,
                shared,
                weights,
                grad_output,
                grad_scores.as_output(),
                target
            );
            spans.plan_memory_gradient(
                planner,
                memory,
                [head_count, queries.width],
                [query_buffer, weights, grad_scores, grad_output],
            );
        }))
    }
}

/// Attention on the CPU.
pub(super) struct Heads {
    /// For each query, the rows of the memory that it reads.
    pub ranges: Vec<Range<usize>>,
    pub head_count: usize,
}

/// One head of one query.
struct Head {
    /// Its elements in the queries, and in the output.
    elements: Range<usize>,
    rows: Range<usize>,
    first_column: usize,
    memory_width: usize,
    /// The distance from a key to its value.
    value_offset: usize,
}

impl Head {
    fn get_key(&self, row: usize) -> Range<usize> {
        let first = row * self.memory_width + self.first_column;
        first..first + self.elements.len()
    }

    fn get_value(&self, row: usize) -> Range<usize> {
        let key = self.get_key(row);
        key.start + self.value_offset..key.end + self.value_offset
    }
}

impl Heads {
    /// Returns the output, and the concatenated weights of all heads.
    pub fn forward(&self, queries: Matrix, memory: Matrix) -> (Vec<f32>, Vec<f32>) {
        forward(self, queries, memory)
    }

    /// Adds the gradients of the queries and of the memory to `gradients`.
    pub fn add_gradients(&self, inputs: [Matrix; 2], weights: &[f32], grad_output: &[f32], gradients: [&mut [f32]; 2]) {
        let [grad_queries, grad_memory] = gradients;
        backward(self, inputs, weights, grad_output, grad_queries, grad_memory);
    }

    fn iter(&self, width: usize, memory_width: usize) -> impl Iterator<Item = Head> {
        let size = width / self.head_count;
        (0..self.ranges.len() * self.head_count).map(move |head| Head {
            elements: head * size..(head + 1) * size,
            rows: self.ranges[head / self.head_count].clone(),
            first_column: head % self.head_count * size,
            memory_width,
            value_offset: memory_width - width,
        })
    }
}

#[with_simd(forward = get_arch())]
#[inline(always)]
fn forward_with<'a, S: Simd>(
    simd: S,
    heads: &'a Heads,
    queries: Matrix<'a>,
    memory: Matrix<'a>,
) -> (Vec<f32>, Vec<f32>) {
    let (mut output, mut weights) = (queries.zeros_like(), Vec::new());
    for head in heads.iter(queries.columns, memory.columns) {
        let first = weights.len();
        for row in head.rows.clone() {
            weights.push(dot_with(simd, &queries.values[head.elements.clone()], &memory.values[head.get_key(row)]));
        }
        softmax_with(simd, &mut weights[first..]);
        for (row, &weight) in head.rows.clone().zip(&weights[first..]) {
            add_scaled_with(simd, &mut output[head.elements.clone()], weight, &memory.values[head.get_value(row)]);
        }
    }
    (output, weights)
}

#[with_simd(backward = get_arch())]
#[inline(always)]
fn backward_with<'a, S: Simd>(
    simd: S,
    heads: &'a Heads,
    inputs: [Matrix<'a>; 2],
    weights: &'a [f32],
    grad_output: &'a [f32],
    grad_queries: &'a mut [f32],
    grad_memory: &'a mut [f32],
) {
    let (queries, memory) = (inputs[0].values, inputs[1].values);
    let (mut remaining, mut grad_weights) = (weights, Vec::new());
    for head in heads.iter(inputs[0].columns, inputs[1].columns) {
        let weights = remaining.split_off(..head.rows.len()).expect("each row has a weight");
        let (query, grad_output) = (&queries[head.elements.clone()], &grad_output[head.elements.clone()]);
        grad_weights.clear();
        for row in head.rows.clone() {
            grad_weights.push(dot_with(simd, grad_output, &memory[head.get_value(row)]));
        }
        let mean = dot_with(simd, weights, &grad_weights);
        for ((row, &weight), grad_weight) in head.rows.clone().zip(weights).zip(&grad_weights) {
            let grad_score = weight * (grad_weight - mean);
            add_scaled_with(simd, &mut grad_queries[head.elements.clone()], grad_score, &memory[head.get_key(row)]);
            add_scaled_with(simd, &mut grad_memory[head.get_key(row)], grad_score, query);
            add_scaled_with(simd, &mut grad_memory[head.get_value(row)], weight, grad_output);
        }
    }
}

#[cfg(test)]
mod tests {
    use candle_core::{Result, Tensor};

    use super::*;
    use crate::nn::ops::oracle::{Fixture, check};

    fn compute_reference(x: &[Tensor], ranges: &[Range<usize>], head_count: usize) -> Result<Tensor> {
        let (width, memory_width) = (x[0].dim(1)?, x[1].dim(1)?);
        let attend_query = |(query, rows): (usize, &Range<usize>)| {
            let attend_head = |column: usize| {
                let get_part =
                    |offset| x[1].narrow(0, rows.start, rows.len())?.narrow(1, offset + column, width / head_count);
                let query = x[0].narrow(0, query, 1)?.narrow(1, column, width / head_count)?;
                candle_nn::ops::softmax(&query.matmul(&get_part(0)?.t()?)?, 1)?.matmul(&get_part(memory_width - width)?)
            };
            Tensor::cat(&(0..width).step_by(width / head_count).map(attend_head).collect::<Result<Vec<_>>>()?, 1)
        };
        Tensor::cat(&ranges.iter().enumerate().map(attend_query).collect::<Result<Vec<_>>>()?, 0)
    }

    #[test]
    fn attention_matches_reference() -> Result<()> {
        for (memory_width, head_count) in [(21, 1), (42, 3)] {
            let build = |fixture: &mut Fixture| {
                let spans = AttentionSpans::new(fixture.add_segments(&[3, 1, 38]), fixture.add_segments(&[2, 1, 2]));
                let (queries, memory) = (fixture.get_input(0), fixture.get_input(1));
                attend(&mut fixture.graph, queries, memory, spans, head_count)
            };
            let ranges = [0..3, 0..3, 3..4, 4..42, 4..42];
            check(&[(5, 21), (42, memory_width)], build, |x| compute_reference(x, &ranges, head_count))?;
        }
        Ok(())
    }

    #[test]
    fn causal_attention_matches_reference() -> Result<()> {
        let build = |fixture: &mut Fixture| {
            let spans = AttentionSpans::causal(fixture.add_segments(&[3, 2]));
            let (queries, memory) = (fixture.get_input(0), fixture.get_input(1));
            attend(&mut fixture.graph, queries, memory, spans, 2)
        };
        check(&[(5, 6), (5, 12)], build, |x| compute_reference(x, &[0..1, 0..2, 0..3, 3..4, 3..5], 2))
    }
}
