//! Applies the known words of the target side to a member's candidates. It removes invalid candidates, and adds
//! similar ones with known words and attested feature sets.

use std::collections::HashMap;

use candle_core::Result;

use super::known_words::KnownWords;
use crate::dataset::{Candidate, Input, MIN_LOG_PROBABILITY, Symbol, TargetFeatures, UNKNOWN, Vocabulary};
use crate::ensemble::WordEvidence;
use crate::model::EncodedBatch;
use crate::task::Row;

/// The number of known words that a member scores near its best text.
const NEIGHBOR_COUNT: usize = 5;
/// The number of attested feature sets that a member scores with a text, for each unit of the beam width.
const SETS_PER_BEAM: usize = 3;
/// No known words are added to a known word with a higher log-probability than this.
const CONFIDENT_LOG_PROBABILITY: f32 = -0.2;

/// The known words near each text. Members often propose the same text.
pub type NeighborCache = HashMap<Vec<Symbol>, Vec<Vec<Symbol>>>;

pub struct WordProposer {
    known_words: KnownWords,
    target_features: TargetFeatures,
    shares_vocabulary: bool,
    /// Whether a candidate must have each unseen symbol of its source.
    copies_unseen_symbols: bool,
}

fn count_unseen(symbols: &[Symbol]) -> usize {
    symbols.iter().filter(|&&symbol| symbol == UNKNOWN).count()
}

impl WordProposer {
    pub fn new(vocabulary: &Vocabulary, training_rows: &[&Row], target_words: &[String]) -> Self {
        let task = vocabulary.task;
        Self {
            known_words: KnownWords::new(vocabulary, training_rows, target_words),
            target_features: vocabulary.target_features.clone(),
            shares_vocabulary: task.shares_vocabulary,
            copies_unseen_symbols: task.shares_vocabulary && task.is_plain_text(),
        }
    }

    pub fn compute_evidence(&self, input: &Input, target: &[Symbol]) -> WordEvidence {
        let (text, source) = (self.target_features.split_symbols(target).0, &input.source);
        let evidence = self.known_words.compute_evidence(&text);
        if !self.shares_vocabulary {
            return evidence;
        }
        WordEvidence {
            edit_distance: strsim::generic_levenshtein(source, &text),
            dropped_symbol_count: count_unseen(source).saturating_sub(count_unseen(&text)),
            ..evidence
        }
    }

    /// Returns at least one valid candidate for each of the `inputs` of `batch`, best first by the member's own score.
    /// They depend on no other member, so any subset of a pool has the candidates that it would have alone.
    pub fn propose_candidates(
        &self,
        batch: &mut EncodedBatch,
        inputs: &[&Input],
        beam_width: usize,
        cache: &mut NeighborCache,
    ) -> Result<Vec<Vec<Candidate>>> {
        let beams = batch.decode_nbest(beam_width)?;
        let mut lists = beams.clone();
        for (candidates, input) in lists.iter_mut().zip(inputs) {
            candidates.retain(|candidate| self.is_valid_target(input, &candidate.target));
        }
        let word_variants =
            (0..inputs.len()).map(|row| self.list_word_variants(inputs[row], &beams[row], &lists[row], cache));
        let word_variants = word_variants.collect();
        add_best_targets(batch, &mut lists, word_variants, beam_width.min(3))?;
        if !self.target_features.sets.is_empty() {
            // First for the best text, and then for the best known word if that is another.
            let find_text = |candidates: &[Candidate], requires_known: bool| {
                let mut texts =
                    candidates.iter().map(|candidate| self.target_features.split_symbols(&candidate.target).0);
                texts.find(|text| !requires_known || self.known_words.is_known(text))
            };
            let best_texts = Vec::from_iter(lists.iter().map(|candidates| find_text(candidates, false)));
            let set_count = SETS_PER_BEAM * beam_width;
            let targets = best_texts.iter().zip(&beams).map(|(text, beam)| self.attach_sets(text, beam, set_count));
            add_best_targets(batch, &mut lists, targets.collect(), beam_width)?;
            let targets = lists.iter().zip(&best_texts).map(|(candidates, best_text)| {
                self.attach_sets(
                    &find_text(candidates, true).filter(|text| Some(text) != best_text.as_ref()),
                    candidates,
                    beam_width,
                )
            });
            let targets = targets.collect();
            add_best_targets(batch, &mut lists, targets, beam_width)?;
        }
        Ok(lists)
    }

    /// A listed word may lack a few unseen symbols, such as an obsolete diacritic.
    fn is_valid_text(&self, input: &Input, text: &[Symbol]) -> bool {
        let (source_count, count) = (count_unseen(&input.source), count_unseen(text));
        let may_drop_symbols = || {
            !self.copies_unseen_symbols || (2 * source_count < input.source.len() && self.known_words.is_listed(text))
        };
        let is_blank = text.iter().all(|&symbol| self.known_words.is_space(symbol));
        !is_blank
            && (count == 0 || self.shares_vocabulary)
            && (count == source_count || (count < source_count && may_drop_symbols()))
    }

    fn is_valid_target(&self, input: &Input, target: &[Symbol]) -> bool {
        let (sets, (text, set)) = (&self.target_features.sets, self.target_features.split_symbols(target));
        self.is_valid_text(input, &text) && (sets.is_empty() || (target.ends_with(&set) && sets.contains_key(&set)))
    }

    /// Returns the known words near the best text of `beam`, and a repair of that text if no candidate is `valid`.
    fn list_word_variants(
        &self,
        input: &Input,
        beam: &[Candidate],
        valid: &[Candidate],
        cache: &mut NeighborCache,
    ) -> Vec<Vec<Symbol>> {
        let Some(best) = beam.first() else { return Vec::new() };
        let text = self.target_features.split_symbols(&best.target).0;
        let mut texts = Vec::new();
        if best.log_probability < CONFIDENT_LOG_PROBABILITY || !self.known_words.is_known(&text) {
            let find_neighbors = |text: &Vec<Symbol>| self.known_words.list_neighbors(text, NEIGHBOR_COUNT);
            let neighbors = cache.entry(text.clone()).or_insert_with_key(find_neighbors);
            texts.extend(neighbors.iter().filter(|neighbor| self.is_valid_text(input, neighbor)).cloned());
        }
        if valid.first() != Some(best) {
            let is_repairable = self.is_valid_text(input, &text) || !self.shares_vocabulary;
            texts.push(if is_repairable { text } else { input.source.clone() });
        }
        let set = self.list_nearest_sets(beam, 1).pop().unwrap_or_default();
        texts.iter().map(|text| [text, set].concat()).collect()
    }

    /// Returns `text` with each of the `count` attested sets that are nearest to those of `candidates`.
    fn attach_sets(&self, text: &Option<Vec<Symbol>>, candidates: &[Candidate], count: usize) -> Vec<Vec<Symbol>> {
        let Some(text) = text else { return Vec::new() };
        self.list_nearest_sets(candidates, count).into_iter().map(|set| [text, set].concat()).collect()
    }

    /// Ranks the attested sets by the minimum, over `candidates`, of their surprisal plus a cost for each differing feature.
    fn list_nearest_sets(&self, candidates: &[Candidate], count: usize) -> Vec<&[Symbol]> {
        const NATS_PER_DIFFERENCE: f32 = 2.0;
        let split_candidate = |candidate: &Candidate| {
            (self.target_features.split_symbols(&candidate.target).1, candidate.log_probability)
        };
        let proposed_sets = Vec::from_iter(candidates.iter().map(split_candidate));
        let compute_cost = |set: &[Symbol]| {
            let costs = proposed_sets.iter().map(|(proposed, log_probability)| {
                let common_count = set.iter().filter(|symbol| proposed.contains(symbol)).count();
                NATS_PER_DIFFERENCE * (set.len() + proposed.len() - 2 * common_count) as f32 - log_probability
            });
            costs.fold(f32::MAX, f32::min)
        };
        let mut sets = Vec::from_iter(self.target_features.sets.keys().map(|set| (compute_cost(set), &set[..])));
        sets.sort_by(|a, b| a.0.total_cmp(&b.0));
        sets.into_iter().take(count).map(|(_, set)| set).collect()
    }
}

/// Scores the `targets` of each input that its list lacks, and inserts the best `max_count` of them.
fn add_best_targets(
    batch: &mut EncodedBatch,
    lists: &mut [Vec<Candidate>],
    mut targets: Vec<Vec<Vec<Symbol>>>,
    max_count: usize,
) -> Result<()> {
    for (targets, candidates) in targets.iter_mut().zip(&*lists) {
        targets.sort_unstable();
        targets.dedup();
        targets.retain(|target| candidates.iter().all(|candidate| candidate.target != *target));
    }
    let pairs =
        targets.iter().enumerate().flat_map(|(row, targets)| targets.iter().map(move |target| (row, &target[..])));
    let mut scores = batch.score_targets(&Vec::from_iter(pairs))?.into_iter();
    let compare_scores = |a: &Candidate, b: &Candidate| b.log_probability.total_cmp(&a.log_probability);
    for (targets, candidates) in targets.into_iter().zip(lists) {
        let scored = targets.into_iter().zip(scores.by_ref());
        let mut added = Vec::from_iter(scored.map(|(target, log_probability)| Candidate { target, log_probability }));
        added.sort_by(compare_scores);
        let plausible_count = added.partition_point(|candidate| candidate.log_probability > MIN_LOG_PROBABILITY);
        added.truncate(plausible_count.min(max_count).max(usize::from(candidates.is_empty())));
        candidates.extend(added);
        candidates.sort_by(compare_scores);
    }
    Ok(())
}
