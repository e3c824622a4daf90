//! Selects an ensemble from a pool, fits its evidence weights, and cross-validates that selection.

use rand::{Rng, RngExt};
use rayon::prelude::*;

use super::evidence_fit::fit_evidence_weights;
use super::genetic::search_masks;
use super::score_matrix::ScoreMatrix;
use super::{CandidateSet, Ensemble, EvidenceKinds, SearchSettings, Selection};

const FOLD_COUNT: usize = 5;

/// A pool's candidates for each dev item.
#[derive(Default)]
pub struct DevCandidates {
    pub candidates: Vec<CandidateSet>,
    /// `[item][target]`.
    pub is_correct: Vec<Vec<bool>>,
    pub evidence_kinds: EvidenceKinds,
}

impl DevCandidates {
    pub fn iter_items(&self) -> impl Iterator<Item = (&CandidateSet, &Vec<bool>)> {
        self.candidates.iter().zip(&self.is_correct)
    }

    /// The number of items for which the first proposal of `member` is correct.
    pub fn count_correct(&self, member: usize) -> usize {
        let is_item_correct = |(candidates, is_correct): &(&CandidateSet, &Vec<bool>)| {
            candidates.get_proposals(member).first().is_some_and(|&target| is_correct[target])
        };
        self.iter_items().filter(is_item_correct).count()
    }

    /// `get_scores(member)` gives a member's score for each one-symbol target of an item. Symbol 0 is correct.
    #[cfg(test)]
    pub(super) fn from_scores(
        member_count: usize,
        item_count: usize,
        mut get_scores: impl FnMut(usize) -> Vec<f32>,
    ) -> Self {
        let create_set = |_| CandidateSet::from_scores(&(0..member_count).map(&mut get_scores).collect::<Vec<_>>());
        let candidates: Vec<CandidateSet> = (0..item_count).map(create_set).collect();
        let is_correct = candidates.iter().map(|set| set.targets.iter().map(|target| target[0] == 0).collect());
        Self { is_correct: is_correct.collect(), candidates, evidence_kinds: EvidenceKinds::default() }
    }
}

/// The selected ensemble, with counts of correctly answered dev items.
pub struct SelectionResult {
    pub ensemble: Ensemble,
    /// The count for all members together, with evidence weights that were fitted without each item.
    pub whole_pool_count: usize,
    /// The count for `ensemble`, which was fitted to these items.
    pub fitted_count: usize,
    /// The count when each item is answered by its [held-out ensemble](Self::get_held_out_ensemble).
    pub cross_validated_count: usize,
    fold_ensembles: Vec<Ensemble>,
}

impl SelectionResult {
    /// An ensemble whose members and weights were chosen without the dev item at `item_index`.
    pub fn get_held_out_ensemble(&self, item_index: usize) -> &Ensemble {
        &self.fold_ensembles[item_index % FOLD_COUNT]
    }
}

pub fn select_members(
    pool: &Ensemble,
    dev: &DevCandidates,
    (selection, settings): (Selection, &SearchSettings),
    rng: &mut impl Rng,
) -> SelectionResult {
    let iter_fold_items = |fold: usize, is_in_fold: bool| {
        let items = dev.iter_items().enumerate().filter(move |(index, _)| (index % FOLD_COUNT == fold) == is_in_fold);
        items.map(|(_, item)| item)
    };
    // No item is in the extra, last fold, so its search uses every item and gives the final ensemble.
    let seeds: [[u8; 32]; FOLD_COUNT + 1] = rng.random();
    let select_without_fold = |(fold, seed)| {
        let fit_weights = |ensemble: Ensemble| {
            let weights = fit_evidence_weights(&ensemble, iter_fold_items(fold, false), dev.evidence_kinds);
            ensemble.with_evidence_weights(weights)
        };
        let pool = fit_weights(pool.clone());
        let selected = match selection {
            Selection::All => pool.clone(),
            Selection::Search => {
                let mask = find_best_mask(&ScoreMatrix::new(&pool, iter_fold_items(fold, false)), settings, seed);
                fit_weights(pool.apply_mask(&mask))
            }
        };
        ([&pool, &selected].map(|ensemble| count_correct(ensemble, iter_fold_items(fold, true))), selected)
    };
    let (counts, mut fold_ensembles): (Vec<[usize; 2]>, Vec<_>) =
        seeds.into_par_iter().enumerate().map(select_without_fold).unzip();
    let [whole_pool_count, cross_validated_count] = [0, 1].map(|kind| counts.iter().map(|counts| counts[kind]).sum());
    let ensemble = fold_ensembles.swap_remove(FOLD_COUNT);
    let fitted_count = count_correct(&ensemble, dev.iter_items());
    SelectionResult { ensemble, whole_pool_count, fitted_count, cross_validated_count, fold_ensembles }
}

fn count_correct<'a>(ensemble: &Ensemble, items: impl Iterator<Item = (&'a CandidateSet, &'a Vec<bool>)>) -> usize {
    items
        .filter(|(candidates, is_correct)| ensemble.find_best_target(candidates).is_some_and(|best| is_correct[best]))
        .count()
}

/// The fitness rewards each selected member, since a search over many masks would otherwise overfit the dev items.
/// Ties go to later members, which have trained on the labels of earlier ones.
fn find_best_mask(matrix: &ScoreMatrix, settings: &SearchSettings, seed: [u8; 32]) -> Vec<bool> {
    let compute_fitness = |mask: &[bool]| {
        let list_members = || (0..mask.len()).filter(|&member| mask[member]);
        let score = matrix.count_correct(mask) as f64 + settings.member_bonus * list_members().count() as f64;
        (1e9 * score) as i64 + list_members().sum::<usize>() as i64
    };
    search_masks(matrix.get_member_count(), &compute_fitness, settings, seed)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ensemble::genetic::tests::SETTINGS;
    use crate::ensemble::{Combination, EvidenceTerms};
    use crate::rng::{RngStream, Seed};

    fn select(member_count: usize, item_count: usize, get_scores: impl FnMut(usize) -> Vec<f32>) -> SelectionResult {
        let dev = DevCandidates::from_scores(member_count, item_count, get_scores);
        let pool = Ensemble::new((0..member_count).map(|_| 1.0), Combination::CrossScore);
        select_members(&pool, &dev, (Selection::Search, &SETTINGS), &mut Seed(0).create_rng(RngStream::Search, 0))
    }

    fn list_members(result: &SelectionResult) -> Vec<usize> {
        result.ensemble.voters.iter().map(|voter| voter.member).collect()
    }

    #[test]
    fn cross_validated_count_is_not_inflated_by_the_evidence_weights() {
        let rng = &mut Seed(1).create_rng(RngStream::Search, 0);
        let mut dev = DevCandidates::from_scores(2, 100, |member| [[-0.5, -1.0], [-1.0, -0.5]][member].into());
        dev.evidence_kinds.analogy = true;
        for candidates in &mut dev.candidates {
            let mut create_noise = || std::array::from_fn(|_| rng.random_range(0.0..10.0));
            candidates.evidence =
                [(); 2].map(|()| EvidenceTerms { analogy: create_noise(), ..Default::default() }).into();
        }
        let pool = Ensemble::new([1.0; 2].into_iter(), Combination::CrossScore);
        let result = select_members(&pool, &dev, (Selection::All, &SETTINGS), rng);
        assert!(result.fitted_count > 65 && result.cross_validated_count < 60, "chance level is 50");
    }

    #[test]
    fn only_the_harmful_member_is_dropped() {
        let result = select(4, 20, |member| if member == 1 { vec![-20.0, -0.1] } else { vec![-0.1, -3.0] });
        assert_eq!(list_members(&result), [0, 2, 3]);
        assert_eq!((result.whole_pool_count, result.fitted_count, result.cross_validated_count), (0, 20, 20));
    }

    #[test]
    fn cross_validated_count_is_not_inflated_by_overfitting() {
        let mut rng = Seed(1).create_rng(RngStream::Search, 0);
        let result = select(12, 200, |_| vec![-rng.random::<f32>(), -rng.random::<f32>()]);
        assert!(result.fitted_count > 115 && result.cross_validated_count < 115, "chance level is 100");
    }

    #[test]
    fn without_dev_items_the_latest_members_are_selected() {
        assert_eq!(list_members(&select(20, 0, |_| Vec::new())), Vec::from_iter(8..20));
    }
}
