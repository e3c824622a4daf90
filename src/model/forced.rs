//! Forced decoding: scores given targets, by two methods that agree up to rounding.
//!
//! An input's candidates share long prefixes, so on the CPU it is fastest to decode each distinct prefix once. A GPU is
//! faster on whole sequences, since the host then synchronizes once for all targets.

use candle_core::Result;

use super::decoder::{Decoder, Step};
use super::network::{Likelihood, Network, Token};
use crate::dataset::{END, Example, MIN_LOG_PROBABILITY};
use crate::nn::{Backend, Batch, Graph};

/// Bounds the memory of a forward pass. Examples are added until their source length × target length sums to this.
const MAX_CELLS: usize = 1 << 18;

/// The log-probability of each example's target, by teacher forcing.
pub fn score_sequences(network: &dyn Network, mut examples: &[Example], backend: &Backend) -> Result<Vec<f32>> {
    let (mut graph, mut batch, mut scores) = (Graph::default(), Batch::default(), Vec::new());
    let dimension = graph.add_dimension();
    let Likelihood { log_likelihoods, tokens, collate } = network.build_likelihood(&mut graph, dimension);
    let mut evaluator = backend.create_evaluator(graph, log_likelihoods)?;
    while !examples.is_empty() {
        let mut cell_count = 0;
        let fits_chunk = |example: &&Example| {
            let is_below_limit = cell_count < MAX_CELLS;
            cell_count += (example.input.source.len() + 1) * (example.target.len() + 1);
            is_below_limit
        };
        let chunk;
        (chunk, examples) = examples.split_at(examples.iter().take_while(fits_chunk).count());
        collate(&mut batch, chunk, None);
        let values = evaluator.evaluate(&batch)?;
        match tokens {
            Some(tokens) => scores.extend(batch.get_spans(tokens).iter().map(|rows| values[rows].iter().sum::<f32>())),
            None => scores.extend(values),
        }
    }
    Ok(scores.into_iter().map(|score| MIN_LOG_PROBABILITY.max(score)).collect())
}

/// The log-probability of each `(input index, tokens without END)` pair, by incremental decoding.
pub fn score_by_steps(decoder: &mut Decoder, sequences: &[(u32, Vec<Token>)]) -> Result<Vec<f32>> {
    // In sorted order, sequences that share a prefix are adjacent.
    let mut order: Vec<usize> = (0..sequences.len()).collect();
    order.sort_by_key(|&index| &sequences[index]);
    let mut input_ids: Vec<u32> = order.iter().map(|&index| sequences[index].0).collect();
    input_ids.dedup();
    // Each unfinished sequence's index, with the index of its prefix among the hypotheses of `step`.
    let mut unfinished: Vec<(usize, usize)> = order
        .into_iter()
        .map(|index| (index, input_ids.partition_point(|&input_id| input_id < sequences[index].0)))
        .collect();

    let (mut scores, mut step, mut position) = (vec![0.0; sequences.len()], Step::first(input_ids), 0);
    while !unfinished.is_empty() {
        let probabilities = decoder.step(&step)?;
        let token_count = probabilities.len() / step.input_ids.len();
        let mut last_extension = None;
        step = Step::default();
        unfinished.retain_mut(|(index, prefix_index)| {
            let (input_id, tokens) = &sequences[*index];
            let token = tokens.get(position).copied().unwrap_or(END);
            scores[*index] = MIN_LOG_PROBABILITY
                .max(scores[*index] + probabilities[*prefix_index * token_count + token as usize].ln());
            if token == END || scores[*index] == MIN_LOG_PROBABILITY {
                return false;
            }
            if last_extension.replace((*prefix_index, token)) != Some((*prefix_index, token)) {
                step.push(*input_id, *prefix_index, token);
            }
            *prefix_index = step.input_ids.len() - 1;
            true
        });
        position += 1;
    }
    Ok(scores)
}
