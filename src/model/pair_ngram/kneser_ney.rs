//! An n-gram model with interpolated, modified Kneser-Ney smoothing (Chen & Goodman 1998).

use std::collections::HashMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

/// The token that terminates every sequence.
pub const STOP: u32 = 0;
/// The state before a sequence's first token.
pub const START: u32 = 1;
/// The state with an empty context.
const ROOT: u32 = 0;

/// An n-gram. Its index is also the state after reading it.
#[derive(Default, Serialize, Deserialize)]
struct Ngram {
    /// Its last token, and that token's probability given the preceding ones.
    token: u32,
    probability: f32,
    /// The index of this n-gram without its first token.
    backoff_state: u32,
    /// The weight of the distribution at `backoff_state`.
    backoff_weight: f32,
    /// The indices of the n-grams that extend this one by a token, sorted by that token.
    children: Vec<u32>,
}

#[derive(Serialize, Deserialize)]
pub struct KneserNey(Vec<Ngram>);

/// The statistics of an n-gram that are needed only during estimation.
#[derive(Clone, Copy, Default)]
struct NgramCounts {
    context: u32,
    length: usize,
    /// The occurrence count for a highest-order n-gram, and otherwise the number of distinct preceding tokens.
    count: usize,
}

impl KneserNey {
    /// Every token in `1..=token_count` must occur in `sequences`.
    pub fn fit(sequences: &[Vec<u32>], token_count: usize, order: usize) -> Self {
        let (mut ngrams, counts) = count_ngrams(sequences, order);
        let discounts: Vec<[f32; 3]> = (0..=order).map(|length| compute_discounts(&counts[2..], length)).collect();
        let get_discount = |counts: NgramCounts| discounts[counts.length][counts.count.min(3) - 1];
        for context in 0..ngrams.len() {
            let mut children = std::mem::take(&mut ngrams[context].children);
            children.sort_by_key(|&ngram| ngrams[ngram as usize].token);
            let iter_child_counts = || children.iter().map(|&ngram| counts[ngram as usize]);
            let total = iter_child_counts().map(|counts| counts.count).sum::<usize>() as f32;
            for (&ngram, counts) in children.iter().zip(iter_child_counts()) {
                ngrams[ngram as usize].probability = (counts.count as f32 - get_discount(counts)) / total;
            }
            ngrams[context].backoff_weight =
                if children.is_empty() { 1.0 } else { iter_child_counts().map(get_discount).sum::<f32>() / total };
            ngrams[context].children = children;
        }
        // An n-gram's index is above that of its backoff state, whose probability is therefore already interpolated.
        for (ngram, NgramCounts { context, .. }) in counts.into_iter().enumerate().skip(2) {
            let lower_order = &ngrams[ngrams[ngram].backoff_state as usize];
            let backoff_probability =
                if context == ROOT { 1.0 / (token_count + 1) as f32 } else { lower_order.probability };
            ngrams[ngram].probability += ngrams[context as usize].backoff_weight * backoff_probability;
        }
        Self(ngrams)
    }

    /// The log-probability of `tokens` and then [`STOP`].
    pub fn score_sequence(&self, tokens: &[u32]) -> f32 {
        let transitions = tokens.iter().chain(&[STOP]).scan(START, |state, &token| {
            let probability;
            (_, probability, *state) = self.iter_transitions(*state, token..token + 1).next()?;
            Some(probability.ln())
        });
        transitions.sum()
    }

    /// Yields `(token, probability, next state)` from `state`, for each of `tokens`.
    pub fn iter_transitions(
        &self,
        mut state: u32,
        tokens: Range<u32>,
    ) -> impl Iterator<Item = (u32, f32, u32)> + use<> {
        let (mut transitions, mut weight) = (vec![None; tokens.len()], 1.0);
        let mut missing_count = tokens.len();
        while missing_count > 0 {
            let Ngram { children, backoff_state, backoff_weight, .. } = &self.0[state as usize];
            // The root has a child for every token.
            let first = match state {
                ROOT => children.len().min(tokens.start as usize),
                _ => children.partition_point(|&ngram| self.0[ngram as usize].token < tokens.start),
            };
            for &ngram in &children[first..] {
                let Ngram { token, probability, .. } = self.0[ngram as usize];
                match transitions.get_mut(token.wrapping_sub(tokens.start) as usize) {
                    Some(transition @ None) => {
                        *transition = Some((token, weight * probability, ngram));
                        missing_count -= 1;
                    }
                    Some(_) => {}
                    None => break,
                }
            }
            if state == ROOT {
                break;
            }
            (state, weight) = (*backoff_state, weight * backoff_weight);
        }
        transitions.into_iter().flatten()
    }
}

fn count_ngrams(sequences: &[Vec<u32>], order: usize) -> (Vec<Ngram>, Vec<NgramCounts>) {
    let mut ngrams = vec![Ngram::default(), Ngram::default()];
    let mut counts = vec![NgramCounts::default(); 2];
    let mut indices: HashMap<(u32, u32), u32> = HashMap::new();
    for sequence in sequences {
        let mut contexts = vec![ROOT, START];
        for &token in sequence.iter().chain(&[STOP]) {
            let mut suffix_states = vec![ROOT];
            for (length, &context) in (1..=order).zip(&contexts) {
                let backoff_state = suffix_states[length - 1];
                suffix_states.push(*indices.entry((context, token)).or_insert_with(|| {
                    let ngram = ngrams.len() as u32;
                    ngrams.push(Ngram { token, backoff_state, ..Ngram::default() });
                    ngrams[context as usize].children.push(ngram);
                    counts.push(NgramCounts { context, length, count: 0 });
                    counts[backoff_state as usize].count += 1;
                    ngram
                }));
            }
            counts[suffix_states[suffix_states.len() - 1] as usize].count += 1;
            contexts = suffix_states;
        }
    }
    (ngrams, counts)
}

/// The discounts for counts of 1, 2, and 3 or more, among the n-grams of `length`.
fn compute_discounts(counts: &[NgramCounts], length: usize) -> [f32; 3] {
    let count_ngrams_with =
        |count| 1.0 + counts.iter().filter(|other| (other.length, other.count) == (length, count)).count() as f32;
    let count_of_counts = [1, 2, 3, 4].map(count_ngrams_with);
    let base = count_of_counts[0] / (count_of_counts[0] + 2.0 * count_of_counts[1]);
    [0, 1, 2].map(|index| {
        let count = index as f32 + 1.0;
        (count - (count + 1.0) * base * count_of_counts[index + 1] / count_of_counts[index]).clamp(0.1, count)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn probabilities_sum_to_one_in_every_state() {
        let sequences: Vec<Vec<u32>> =
            (0..60).map(|seed| (0..seed % 7).map(|index| 1 + (seed * seed + index * index) % 5).collect()).collect();
        for order in [1, 2, 5] {
            let model = KneserNey::fit(&sequences, 5, order);
            for state in 0..model.0.len() as u32 {
                let probabilities: Vec<f32> =
                    model.iter_transitions(state, 0..6).map(|transition| transition.1).collect();
                assert!(probabilities.len() == 6 && (probabilities.iter().sum::<f32>() - 1.0).abs() < 1e-5);
            }
        }
    }

    #[test]
    fn backoff_uses_continuation_counts() {
        // Token 2 is frequent but follows only token 1. Token 3 follows several tokens.
        let sequences = [vec![vec![1, 2]; 20], vec![vec![4, 3], vec![5, 3], vec![6, 3], vec![7]]].concat();
        let model = KneserNey::fit(&sequences, 7, 2);
        let get_probability = |first: u32, token: u32| {
            let (.., state) = model.iter_transitions(START, first..first + 1).next().unwrap();
            model.iter_transitions(state, token..token + 1).next().unwrap().1
        };
        assert!(get_probability(1, 2) > 0.8 && get_probability(7, 3) > get_probability(7, 2));
    }
}
