//! The dev items of a run, and the comparison of candidates with gold answers.

use crate::dataset::{Input, Novelty, NoveltyIndex, Vocabulary, collect_items};
use crate::ensemble::CandidateSet;
use crate::eval::GoldTargets;
use crate::store::RunSpec;
use crate::task::Item;

/// The vectors have one entry for each distinct dev item.
pub struct DevSet<'a> {
    pub items: Vec<&'a Item>,
    pub inputs: Vec<Input>,
    pub novelties: Vec<Novelty>,
    pub answers: GoldTargets<'a>,
    /// Whether the items are held out and the user gave model-labelled rows, which may come from a model that trained
    /// on them. Such items still select members, but their scores are not shown or calibrated on.
    pub is_leaked: bool,
}

impl<'a> DevSet<'a> {
    pub fn new(RunSpec { gold, split, vocabulary, .. }: &'a RunSpec) -> Self {
        let items = Vec::from_iter(collect_items(&split.dev));
        let novelty_index = NoveltyIndex::new(split.train.iter().map(|row| &row.item));
        Self {
            inputs: items.iter().map(|item| vocabulary.encode_item(item)).collect(),
            novelties: items.iter().map(|item| novelty_index.classify(item, vocabulary)).collect(),
            answers: GoldTargets::new(vocabulary.task, &split.dev),
            is_leaked: split.is_held_out && !gold.pseudo_labeled.is_empty(),
            items,
        }
    }

    /// `count` as a percentage of the dev items, if there are any.
    pub fn to_percentage(&self, count: usize) -> Option<f64> {
        (!self.items.is_empty()).then(|| 100.0 * count as f64 / self.items.len() as f64)
    }
}

/// For each target of `candidates`, whether it is a gold answer of `item`.
pub fn check_targets(
    item: &Item,
    candidates: &CandidateSet,
    answers: &GoldTargets,
    vocabulary: &Vocabulary,
) -> Vec<bool> {
    candidates.targets.iter().map(|target| answers.is_correct(item, &vocabulary.decode_target(item, target))).collect()
}
