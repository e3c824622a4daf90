//! Beam search at a width of 1, with the tokens selected on a GPU.

use std::sync::Arc;

use candle_core::{Result, bail};

use super::beam::get_limits;
use super::decoder::{Step, StepCollator};
use super::network::{DecoderState, Network};
use crate::dataset::{Alphabets, Candidate, Input, MIN_LOG_PROBABILITY};
use crate::nn::gpu::{Gpu, GreedyDecoder, Outcome};

/// Synchronizes with the device once, unless a row takes more steps than the longest training target did.
pub fn decode_best(
    network: &dyn Network,
    gpu: &Arc<Gpu>,
    inputs: &[Input],
    alphabets: &Alphabets,
) -> Result<Vec<Vec<Candidate>>> {
    let (mut collator, graph, probabilities) = StepCollator::new(network, inputs);
    let rules = if let DecoderState::Pointer(pointer) = &collator.state { Some(pointer.rules) } else { None };
    let limits: Vec<_> = inputs.iter().map(|input| get_limits(input, alphabets)).collect();
    let mut decoder =
        GreedyDecoder::new(gpu, (graph, &mut collator.batch), (collator.lists, probabilities), rules, &limits)?;

    // A pointer takes at least one step for each source symbol.
    let max_pointer_steps = inputs.iter().map(|input| input.source.len()).max().filter(|_| rules.is_some());
    let steps_per_wait = 1 + alphabets.max_target_length.max(max_pointer_steps.unwrap_or(0));
    let mut step = Step::first((0..inputs.len() as u32).collect());
    let (max_tokens, mut step_count) = (limits.iter().map(|row| row.max_tokens).max().unwrap_or(0), 0);
    let outcomes = loop {
        if step_count > max_tokens {
            bail!("greedy decoding on the GPU did not finish within {max_tokens} tokens");
        }
        step_count += steps_per_wait;
        for _ in 0..steps_per_wait {
            collator.collate(&step);
            decoder.step(&collator.batch)?;
            step.parents.clone_from(&step.input_ids);
        }
        if let Some(outcomes) = decoder.read_outcomes()? {
            break outcomes;
        }
    };
    let create_candidates = |(input, outcome)| {
        let (tokens, log_probability) = match outcome {
            Outcome::Finished(tokens, log_probability) => (tokens, log_probability),
            Outcome::Truncated(tokens) => (tokens, MIN_LOG_PROBABILITY),
            Outcome::Failed => return Vec::new(),
        };
        vec![Candidate { target: network.detokenize(input, &tokens), log_probability }]
    };
    Ok(inputs.iter().zip(outcomes).map(create_candidates).collect())
}
