//! Beam search over a whole batch. An input is removed from the batch when its search finishes.

use candle_core::Result;

use super::decoder::{Decoder, Step};
use super::network::{Network, Token};
use crate::dataset::{Alphabets, Candidate, END, Input, MIN_LOG_PROBABILITY, UNKNOWN};
use crate::nn::gpu::RowLimits;

/// A hypothesis is pruned when its log-probability is `BASE_PRUNING_MARGIN + beam_width` nats below the best.
const BASE_PRUNING_MARGIN: f32 = 4.0;

#[derive(Default)]
struct Hypothesis {
    tokens: Vec<Token>,
    log_probability: f32,
}

/// The search state of one input.
struct Beam<'a> {
    network: &'a dyn Network,
    input: &'a Input,
    beam_width: usize,
    limits: RowLimits,
    hypotheses: Vec<Hypothesis>,
    finished: Vec<Candidate>,
}

pub fn get_limits(input: &Input, alphabets: &Alphabets) -> RowLimits {
    RowLimits {
        // A deletion is a token with no output, so the limit includes the source length.
        max_tokens: input.source.len() + alphabets.get_max_output_length(input.source.len()),
        may_write_unknown: alphabets.is_shared && input.source.contains(&UNKNOWN),
    }
}

/// For each input, up to `beam_width` distinct, non-empty targets in order of decreasing probability.
pub fn decode_nbest(
    network: &dyn Network,
    decoder: &mut Decoder,
    inputs: &[Input],
    alphabets: &Alphabets,
    beam_width: usize,
) -> Result<Vec<Vec<Candidate>>> {
    let mut beams: Vec<Beam> = inputs
        .iter()
        .map(|input| Beam {
            network,
            input,
            beam_width,
            limits: get_limits(input, alphabets),
            hypotheses: vec![Hypothesis::default()],
            finished: Vec::new(),
        })
        .collect();
    let mut step = Step::first((0..inputs.len() as u32).collect());
    while !step.input_ids.is_empty() {
        let probabilities = decoder.step(&step)?;
        let token_count = probabilities.len() / step.input_ids.len();
        let mut first_row = 0;
        step = Step::default();
        for (input_index, beam) in beams.iter_mut().enumerate() {
            let hypothesis_count = beam.hypotheses.len();
            beam.advance(
                &probabilities[first_row * token_count..(first_row + hypothesis_count) * token_count],
                token_count,
                |parent, token| step.push(input_index as u32, first_row + parent, token),
            );
            first_row += hypothesis_count;
        }
    }
    Ok(beams.into_iter().map(|beam| beam.finished).collect())
}

impl Beam<'_> {
    /// Replaces the hypotheses by their best extensions, and calls `push_active(parent, token)` for each unfinished
    /// one. `probabilities` is `[hypotheses, token_count]`.
    fn advance(&mut self, probabilities: &[f32], token_count: usize, mut push_active: impl FnMut(usize, Token)) {
        let margin = BASE_PRUNING_MARGIN + self.beam_width as f32;
        let mut extensions = Vec::new();
        for (parent, (hypothesis, probabilities)) in
            self.hypotheses.iter().zip(probabilities.chunks_exact(token_count)).enumerate()
        {
            let is_valid = |&(token, _): &(Token, f32)| match token {
                END => !self.network.detokenize(self.input, &hypothesis.tokens).is_empty(),
                UNKNOWN => self.limits.may_write_unknown,
                _ => true,
            };
            // One pass keeps the tokens within `margin` of the running maximum. `END` and `UNKNOWN` come last, so
            // that the threshold usually rejects them before the costlier validity check.
            // A beam of one needs only the maximum.
            let (mut threshold, min_ratio) = (0.0, if self.beam_width == 1 { 1.0 } else { (-margin).exp() });
            for (token, probability) in (0..)
                .zip(probabilities.iter().copied())
                .skip(2)
                .chain([END, UNKNOWN].map(|token| (token, probabilities[token as usize])))
            {
                if probability > threshold && is_valid(&(token, probability)) {
                    threshold = threshold.max(probability * min_ratio);
                    extensions.push((hypothesis.log_probability + probability.ln(), parent, token));
                }
            }
        }
        extensions.sort_by(|a, b| b.0.total_cmp(&a.0));
        extensions.truncate(self.beam_width - self.finished.len());

        // Prune against the best hypothesis, finished or not.
        let best_score = self
            .finished
            .iter()
            .map(|candidate| candidate.log_probability)
            .chain(extensions.first().map(|extension| extension.0))
            .fold(f32::MIN, f32::max);
        let parents = std::mem::take(&mut self.hypotheses);
        for (log_probability, parent, token) in
            extensions.into_iter().filter(|extension| extension.0 >= best_score - margin)
        {
            let tokens = &parents[parent].tokens;
            if token == END {
                self.add_finished(tokens, log_probability);
            } else if tokens.len() >= self.limits.max_tokens {
                self.add_finished(tokens, MIN_LOG_PROBABILITY);
            } else {
                self.hypotheses.push(Hypothesis { tokens: [tokens, &[token][..]].concat(), log_probability });
                push_active(parent, token);
            }
        }
    }

    fn add_finished(&mut self, tokens: &[Token], log_probability: f32) {
        let target = self.network.detokenize(self.input, tokens);
        self.finished.push(Candidate { target, log_probability });
        self.finished.sort_by(|a, b| b.log_probability.total_cmp(&a.log_probability));
        // Different token sequences can produce the same target. Keep the most probable one.
        let mut distinct: Vec<Candidate> = Vec::new();
        for candidate in self.finished.drain(..) {
            if distinct.iter().all(|other| other.target != candidate.target) {
                distinct.push(candidate);
            }
        }
        self.finished = distinct;
    }
}
