//! A resolved recipe: every choice that a run makes, as plain values. `configs/base.toml` describes each key.

use serde::{Deserialize, Serialize};

use super::related::RelatedSettings;
use crate::ensemble::{Combination, SearchSettings, Selection};
use crate::model::MemberSettings;
use crate::task::TaskSpec;

/// A recipe whose scales have been evaluated for one training set.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    pub task: TaskSpec,
    #[serde(rename = "rounds")]
    pub self_training_round_count: usize,
    pub selection: Selection,
    pub combination: Combination,
    #[serde(rename = "analogy", default)]
    pub requests_analogy: bool,
    #[serde(rename = "beam")]
    pub beam_width: usize,
    #[serde(rename = "dev_items")]
    pub max_dev_item_count: usize,
    pub search: SearchSettings,
    #[serde(rename = "labelling")]
    pub labeling: LabelingSettings,
    #[serde(rename = "continuing")]
    pub continuation: ContinuationSettings,
    /// Recipes stored in format 1 lack it.
    #[serde(default)]
    pub validation: ValidationSettings,
    /// Recipes stored in format 1 lack it.
    #[serde(default)]
    pub related: RelatedSettings,
    /// The members of the first round.
    pub members: Vec<MemberSettings>,
}

impl Recipe {
    /// Analogy is added to the members' log-probabilities, which a vote ignores.
    pub fn uses_analogy(&self) -> bool {
        self.requests_analogy && self.combination == Combination::CrossScore
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LabelingSettings {
    #[serde(rename = "items")]
    pub max_item_count: usize,
    #[serde(rename = "sample")]
    pub sample_size: usize,
    #[serde(rename = "keep")]
    pub max_selected_count: usize,
    #[serde(rename = "agreement")]
    pub min_agreement: f64,
    #[serde(rename = "unanimous")]
    pub max_unanimous_fraction: f64,
    #[serde(rename = "afresh")]
    pub relabels_each_round: bool,
    #[serde(rename = "fewest_corrections", default)]
    pub min_corrections_per_row: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ContinuationSettings {
    #[serde(rename = "members")]
    pub member_count: usize,
    #[serde(rename = "steps")]
    pub step_fraction: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ValidationSettings {
    #[serde(rename = "folds")]
    pub fold_count: usize,
    #[serde(rename = "steps")]
    pub step_fraction: f64,
}

/// No cross-validation.
impl Default for ValidationSettings {
    fn default() -> Self {
        Self { fold_count: 0, step_fraction: 1.0 }
    }
}
