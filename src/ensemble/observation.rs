//! Predictions for items with known answers. Accuracy estimates and confidence are both fitted to them.

use std::collections::HashSet;

use super::{MemberProbabilities, Ranking};
use crate::dataset::{Novelty, QueryKind};
use crate::task::Item;

/// The outcome of predicting one item that neither trained nor selected the predicting members.
#[derive(Clone, Debug, PartialEq)]
pub struct Observation {
    pub item: Item,
    /// Relative to the rows that the predicting members trained on.
    pub novelty: Novelty,
    /// For the members' answer.
    pub probabilities: MemberProbabilities,
    pub is_correct: bool,
    /// For an item of a cross-validation fold, the reason why it was held out. `None` for a dev item.
    pub held_out_as: Option<QueryKind>,
}

impl Observation {
    /// For a dev item. `is_correct` has one entry for each target that `ranking` can refer to.
    pub fn new(item: &Item, novelty: Novelty, ranking: &Ranking, is_correct: &[bool]) -> Self {
        Self {
            item: item.clone(),
            novelty,
            probabilities: ranking.probabilities,
            is_correct: ranking.targets.first().is_some_and(|&(target, _)| is_correct[target]),
            held_out_as: None,
        }
    }

    /// Converts it to the observation of a fold. Two members are too few to measure a spread, so only the mean is kept.
    pub fn into_held_out(self, kind: QueryKind) -> Self {
        let mean = self.probabilities.mean;
        Self { held_out_as: Some(kind), probabilities: MemberProbabilities { mean, max: mean }, ..self }
    }

    /// Dev observations of `source_count` lemmas with `cell_count` cells each, of which the first are correct.
    #[cfg(test)]
    pub(super) fn create_sample(
        (source_count, cell_count): (usize, usize),
        accuracy: f64,
        probability: f32,
        novelty: Novelty,
    ) -> Vec<Self> {
        let create_observation = |index: usize| Self {
            item: Item::new(&format!("{probability} {}", index / cell_count), &format!("C{}", index % cell_count)),
            novelty,
            probabilities: MemberProbabilities { mean: probability, max: probability },
            is_correct: (index as f64) < accuracy * (source_count * cell_count) as f64,
            held_out_as: None,
        };
        (0..source_count * cell_count).map(create_observation).collect()
    }
}

/// All that a run has measured about one ensemble.
pub struct Evidence<'a> {
    /// The ensemble's own predictions for the dev items.
    pub dev: &'a [Observation],
    /// Predictions by the small ensembles of the cross-validation folds.
    pub folds: &'a [Observation],
    /// The fraction of the ensemble's training rows that an earlier ensemble labeled.
    pub self_labeled_fraction: f64,
}

impl<'a> Evidence<'a> {
    /// The dev observations of `kind` whose item no fold tested as that kind. Held-out dev items are in the folds too,
    /// and counting them twice would give the luck of those few items too much weight.
    pub(super) fn list_independent_dev(&self, kind: QueryKind) -> Vec<&'a Observation> {
        let is_of_kind = |observation: &&Observation| kind.includes(observation.novelty);
        let fold_items: HashSet<&Item> =
            self.folds.iter().filter(is_of_kind).map(|observation| &observation.item).collect();
        self.dev.iter().filter(is_of_kind).filter(|observation| !fold_items.contains(&observation.item)).collect()
    }
}
