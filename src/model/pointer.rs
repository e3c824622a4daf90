//! The state of a decoder that moves a pointer along its source, and the mask of its valid tokens.

use crate::dataset::END;
use crate::nn::gpu::PointerRules;
use crate::nn::{Batch, NO_INDEX, Segments, StepLists};

pub struct Pointer {
    pub rules: PointerRules,
    sources: Segments,
    /// For each hypothesis, whether it has written a symbol.
    has_output: Vec<bool>,
}

impl Pointer {
    pub fn new(rules: PointerRules, sources: Segments) -> Self {
        Self { rules, sources, has_output: Vec::new() }
    }

    /// Advances each hypothesis from its parent. Apart from `step`, `batch` must be unchanged since the previous step.
    pub fn collate(&mut self, batch: &mut Batch, step: StepLists) {
        let [input_ids, parents, tokens] = [step.input_ids, step.parents, step.tokens].map(|list| batch.get_list(list));
        let advance = |index: usize| match (parents[index], tokens[index]) {
            (NO_INDEX, _) => (batch.get_spans(self.sources).get(input_ids[index] as usize).start as u32, false),
            (parent, token) => (
                batch.get_list(self.rules.pointers)[parent as usize] + u32::from(token >= self.rules.insertion_count),
                self.has_output[parent as usize] || token != self.rules.deletion_token,
            ),
        };
        let (pointers, has_output): (Vec<u32>, _) = (0..parents.len()).map(advance).unzip();
        self.has_output = has_output;
        batch.set_list(self.rules.pointers, pointers);
    }

    /// Zeroes the probabilities of invalid tokens. `select_greedy` in `greedy.cu` applies the same rules.
    pub fn mask_invalid_tokens(&self, batch: &Batch, probabilities: &mut [f32]) {
        let PointerRules { pointers, source_symbols, insertion_count, deletion_token, masked_tokens } = self.rules;
        let (symbols, token_count) = (batch.get_list(source_symbols), probabilities.len() / self.has_output.len());
        let hypotheses = batch.get_list(pointers).iter().zip(&self.has_output);
        for (row, (&pointer, &has_output)) in probabilities.chunks_exact_mut(token_count).zip(hypotheses) {
            if symbols[pointer as usize] == END {
                row[insertion_count as usize..].fill(0.0);
                continue;
            }
            [END].into_iter().chain(masked_tokens).for_each(|token| row[token as usize] = 0.0);
            // If `END` is the only insertion, an empty hypothesis must emit a symbol at the last source position.
            if insertion_count == 1 && !has_output && symbols[pointer as usize + 1] == END {
                row[..=deletion_token as usize].fill(0.0);
            }
        }
    }
}
