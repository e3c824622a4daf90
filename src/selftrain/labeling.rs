//! Labels unlabeled items with an ensemble, and selects the rows that the next round trains on.

use rand::Rng;
use rand::seq::SliceRandom;

use super::context::RunContext;
use super::pool::PoolMember;
use crate::augment::{recombine, select_items_to_label};
use crate::ensemble::{Ensemble, EvidenceWeights};
use crate::error::Result;
use crate::progress::Event;
use crate::recipe::LabelingSettings;
use crate::rng::RngStream;
use crate::task::{Item, Row};

pub struct Labeler<'a> {
    run: &'a RunContext<'a>,
    unlabeled: Vec<Item>,
    /// The rows selected in all earlier rounds. Unused if `relabels_each_round` is set.
    accumulated: Vec<Row>,
    /// The rows that the next round trains on, beside the gold ones.
    pub pseudo_labeled: Vec<Row>,
}

impl<'a> Labeler<'a> {
    /// Collects the user's unlabeled items and, for a task with features, recombines the items of `training_rows`.
    pub fn new(run: &'a RunContext<'a>, training_rows: &[Row]) -> Self {
        let (spec, mut unlabeled) = (run.spec, Vec::new());
        if spec.recipe.self_training_round_count > 0 {
            let max_count = spec.recipe.labeling.max_item_count;
            let known: Vec<&Item> =
                training_rows.iter().map(|row| &row.item).filter(|_| spec.recipe.task.has_features).collect();
            let recombined =
                recombine(&known, max_count + known.len(), &mut spec.seed.create_rng(RngStream::Unlabeled, 0));
            let items = spec.unlabeled.iter().cloned().chain(recombined);
            unlabeled = select_items_to_label(items, spec.gold.iter_rows(), &spec.vocabulary, max_count);
        }
        Self { run, unlabeled, accumulated: Vec::new(), pseudo_labeled: Vec::new() }
    }

    pub fn count_unlabeled(&self) -> usize {
        self.unlabeled.len()
    }

    /// Labels a sample of the items with `members`, the ensemble of `round`, and replaces `self.pseudo_labeled`.
    /// Returns the number of sampled items on which an average member disagrees with the label.
    pub fn label_items(
        &mut self,
        members: &[PoolMember],
        evidence_weights: EvidenceWeights,
        round: usize,
    ) -> Result<f64> {
        let (spec, settings) = (self.run.spec, &self.run.spec.recipe.labeling);
        let rng = &mut spec.seed.create_rng(RngStream::Labeling, round);
        self.unlabeled.shuffle(rng);
        let sample = &self.unlabeled[..settings.sample_size.min(self.unlabeled.len())];
        let inputs: Vec<_> = sample.iter().map(|item| spec.vocabulary.encode_item(item)).collect();
        let candidate_sets =
            self.run.decode_inputs(members.iter().map(|member| &member.member), &inputs, self.run.reranker.as_ref())?;
        let ensemble =
            Ensemble::new(members.iter().map(|member| member.record.get_vote_weight()), spec.recipe.combination)
                .with_evidence_weights(evidence_weights);
        let best_targets: Vec<Option<usize>> =
            candidate_sets.iter().map(|set| ensemble.find_best_target(set)).collect();
        let agreements = candidate_sets.iter().zip(&best_targets);
        let agreements = agreements.map(|(set, best)| best.map_or(0.0, |best| ensemble.compute_agreement(set, best)));
        let agreements = Vec::from_iter(agreements);
        let correction_count = agreements.iter().map(|agreement| 1.0 - agreement).sum();

        let mut selected_indices = select_by_agreement(&agreements, settings);
        self.run.notify(Event::Labelled { sampled: sample.len(), kept: selected_indices.len() });
        let create_row = |&index: &usize| {
            let target =
                spec.vocabulary.decode_target(&sample[index], &candidate_sets[index].targets[best_targets[index]?]);
            Some(Row { item: sample[index].clone(), target })
        };
        let rows = selected_indices.iter().filter_map(create_row).collect();
        if settings.relabels_each_round {
            self.pseudo_labeled = rows;
            return Ok(correction_count);
        }
        self.pseudo_labeled = aggregate_rows(&mut self.accumulated, rows, rng);
        // In descending order, so that `swap_remove` never moves an item that is still to be removed.
        selected_indices.sort();
        for index in selected_indices.into_iter().rev() {
            self.unlabeled.swap_remove(index);
        }
        Ok(correction_count)
    }
}

/// Returns the indices of the items above the agreement threshold, highest first.
/// The number of unanimous items is limited, since they teach the members least.
fn select_by_agreement(agreements: &[f64], settings: &LabelingSettings) -> Vec<usize> {
    let indices = (0..agreements.len()).filter(|&index| agreements[index] > settings.min_agreement);
    let (mut unanimous, mut disputed): (Vec<usize>, Vec<usize>) = indices.partition(|&index| agreements[index] == 1.0);
    unanimous.truncate((settings.max_selected_count as f64 * settings.max_unanimous_fraction) as usize);
    disputed.sort_by(|&a, &b| agreements[b].total_cmp(&agreements[a]));
    unanimous.into_iter().chain(disputed).take(settings.max_selected_count).collect()
}

/// Returns a random half of `accumulated` followed by `new_rows`, and appends `new_rows` to `accumulated`.
fn aggregate_rows(accumulated: &mut Vec<Row>, new_rows: Vec<Row>, rng: &mut impl Rng) -> Vec<Row> {
    accumulated.shuffle(rng);
    let rows = [&accumulated[..accumulated.len() / 2], &new_rows].concat();
    accumulated.extend(new_rows);
    rows
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rng::Seed;

    #[test]
    fn selection_prefers_agreement_and_limits_unanimous_items() {
        let create_settings = |keep| LabelingSettings {
            max_item_count: 0,
            sample_size: 0,
            max_selected_count: keep,
            min_agreement: 0.8,
            max_unanimous_fraction: 0.5,
            relabels_each_round: false,
            min_corrections_per_row: 0.0,
        };
        let agreements = [0.85, 1.0, 0.8, 1.0, 0.95, 1.0, 0.3, 0.9];
        assert_eq!(select_by_agreement(&agreements, &create_settings(4)), [1, 3, 4, 7]);
        assert_eq!(select_by_agreement(&agreements, &create_settings(100)), [1, 3, 5, 4, 7, 0]);
    }

    #[test]
    fn aggregation_returns_new_rows_and_half_of_the_earlier_ones() {
        let create_rows = |words: std::ops::Range<u32>| {
            words.map(|word| Row { item: Item::new(&word.to_string(), ""), target: "a".into() }).collect::<Vec<_>>()
        };
        let (mut accumulated, rng) = (Vec::new(), &mut Seed(0).create_rng(RngStream::Labeling, 0));
        assert_eq!(aggregate_rows(&mut accumulated, create_rows(0..10), rng), create_rows(0..10));
        assert_eq!(aggregate_rows(&mut accumulated, create_rows(10..20), rng).len(), 5 + 10);
        let rows = aggregate_rows(&mut accumulated, create_rows(20..24), rng);
        assert_eq!(rows[10..], create_rows(20..24));
        assert!(rows[..10].iter().all(|row| create_rows(0..20).contains(row)));
    }
}
