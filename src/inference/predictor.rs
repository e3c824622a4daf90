//! Predicts items with an ensemble of trained members.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use rayon::ThreadPool;
use rayon::prelude::*;

use super::prediction::merge_answers;
use super::{Answer, EnsembleDecoder, GoldLookup, Prediction, Reranker};
use crate::dataset::{NoveltyIndex, Vocabulary};
use crate::ensemble::{Calibration, CandidateSet, Combination, Ensemble};
use crate::error::{Error, Result};
use crate::io::{Layout, check_item};
use crate::model::Member;
use crate::recipe::MAX_BEAM_WIDTH;
use crate::task::{Item, TaskSpec};

/// The ensemble of a run's best round, loaded into memory.
#[derive(Clone)]
pub struct Predictor {
    pub(crate) vocabulary: Vocabulary,
    pub(crate) gold_lookup: GoldLookup,
    pub(crate) novelty_index: NoveltyIndex,
    pub(crate) reranker: Option<Arc<Reranker>>,
    pub(crate) members: Vec<Member>,
    pub(crate) ensemble: Ensemble,
    pub(crate) beam_width: usize,
    pub(crate) calibration: Calibration,
    pub(crate) workers: Arc<ThreadPool>,
    pub(super) layout: Layout,
    pub(super) unfinished_round: Option<usize>,
}

impl Predictor {
    /// The task that the run was trained for.
    pub fn get_task(&self) -> TaskSpec {
        self.vocabulary.task
    }

    /// If the run was interrupted, the round that this ensemble is from.
    pub fn get_unfinished_round(&self) -> Option<usize> {
        self.unfinished_round
    }

    /// Writes a predicted target as the training file would, which matters if that has no spaces between phones.
    pub fn format_target(&self, target: &str) -> String {
        self.layout.format_target(target)
    }

    /// Fails at the first item that lacks a part or exceeds a limit, as prediction would.
    pub fn validate_items(&self, items: &[Item]) -> Result<()> {
        items.iter().enumerate().try_for_each(|(index, item)| {
            check_item(item, self.get_task(), &item.source).map_err(|cause| Error::Item { index, cause })
        })
    }

    /// Returns up to `max_count` answers for each item, with their probabilities.
    pub fn predict(&self, items: &[Item], max_count: usize) -> Result<Vec<Prediction>> {
        self.predict_items(items, max_count, false)
    }

    /// Returns the best target of each item, as [`predict`](Self::predict) does, but faster: with no probability to
    /// compute, the remaining members skip an item on which the first ones strongly agree.
    pub fn targets(&self, items: &[Item]) -> Result<Vec<String>> {
        let predictions = self.predict_items(items, 1, true)?;
        Ok(predictions.into_iter().map(|mut prediction| prediction.answers.swap_remove(0).target).collect())
    }

    pub(crate) fn predict_best(&self, items: &[Item]) -> Result<Vec<Answer>> {
        Ok(self.predict(items, 1)?.into_iter().map(|mut prediction| prediction.answers.swap_remove(0)).collect())
    }

    /// With `exits_early`, the targets are the same, but the probabilities are not valid.
    pub(crate) fn predict_items(&self, items: &[Item], max_count: usize, exits_early: bool) -> Result<Vec<Prediction>> {
        self.validate_items(items)?;
        let max_count = max_count.clamp(1, MAX_BEAM_WIDTH);
        let normalize = |item| self.vocabulary.normalize_item(&self.gold_lookup.normalize_case(item));
        let items: Vec<Item> = items.iter().map(normalize).collect();
        // A training file lists only some readings of an ambiguous form.
        let extends_gold = self.get_task().has_target_features && !exits_early;
        let new_items = items.iter().filter(|item| extends_gold || self.gold_lookup.get(item).is_none());
        let mut seen_items = HashSet::new();
        let new_items: Vec<&Item> = new_items.filter(|&item| seen_items.insert(item)).collect();
        let decoder = self.create_decoder(max_count, exits_early);
        let predicted = self.workers.install(|| -> Result<Vec<Vec<Answer>>> {
            let inputs: Vec<_> = new_items.par_iter().map(|item| self.vocabulary.encode_item(item)).collect();
            let decoded = new_items.par_iter().zip(decoder.decode_inputs(&inputs)?);
            Ok(decoded.map(|(item, candidates)| self.rank_answers(item, &candidates, max_count)).collect())
        });
        let predicted: HashMap<&Item, Vec<Answer>> = new_items.into_iter().zip(predicted?).collect();
        let create_prediction = |item: &Item| {
            let predicted = predicted.get(item).map_or(&[][..], Vec::as_slice);
            let answers =
                self.gold_lookup.get(item).map_or_else(|| predicted.into(), |gold| merge_answers(gold, predicted));
            let answers =
                Some(Vec::from_iter(answers.into_iter().take(max_count))).filter(|answers| !answers.is_empty());
            Ok(Prediction {
                answers: answers.ok_or_else(|| Error::NoAnswer(item.source.clone()))?,
                has_unseen: !self.vocabulary.covers_item(item),
            })
        };
        items.iter().map(create_prediction).collect()
    }

    fn create_decoder(&self, max_count: usize, exits_early: bool) -> EnsembleDecoder<'_> {
        let combination = self.ensemble.combination;
        let mut members: Vec<_> = self.members.iter().zip(&self.ensemble.voters).collect();
        if combination == Combination::CrossScore {
            // The most accurate members run first. Cross-scoring ignores vote weights, so the voters keep their order.
            members.sort_by(|a, b| b.1.weight.total_cmp(&a.1.weight));
        }
        EnsembleDecoder {
            members: members.into_iter().map(|(member, _)| member).collect(),
            beam_width: self.beam_width.max(max_count),
            combination,
            exits_early: exits_early && combination == Combination::CrossScore,
            reranker: self.reranker.as_deref(),
        }
    }

    fn rank_answers(&self, item: &Item, candidates: &CandidateSet, max_count: usize) -> Vec<Answer> {
        let ranking = self.ensemble.rank_with_early_exit(candidates);
        let novelty = self.novelty_index.classify(item, &self.vocabulary);
        let probabilities = self.calibration.compute_probabilities(&ranking, novelty);
        let mut answers: Vec<Answer> = Vec::new();
        for ((index, _), probability) in ranking.targets.into_iter().zip(probabilities) {
            if answers.len() == max_count {
                break;
            }
            // Two symbol sequences give the same text if they differ only in the order of combining marks,
            // or in a redundant word boundary.
            let target = self.vocabulary.decode_target(item, &candidates.targets[index]);
            if answers.iter().all(|answer| self.format_target(&answer.target) != self.format_target(&target)) {
                answers.push(Answer { target, probability });
            }
        }
        answers
    }
}
