//! The ensemble that `predict` uses: that of the best round so far.

use crate::ensemble::{AccuracyEstimate, Calibration, Combination, EvidenceWeights};
use crate::history::{RoundRecord, Summary};
use crate::model::MemberSettings;
use crate::task::TaskSpec;

#[derive(Clone)]
pub struct SavedEnsemble {
    /// The round that selected it.
    pub round: usize,
    pub finished_round_count: usize,
    pub is_run_finished: bool,
    pub dev_item_count: usize,
    /// Whether the dev items were held out from the training rows.
    pub is_held_out: bool,
    pub combination: Combination,
    pub beam_width: usize,
    pub evidence_weights: EvidenceWeights,
    pub calibration: Calibration,
    /// `None` in format 1.
    pub estimates: Option<Vec<AccuracyEstimate>>,
    pub members: Vec<SavedMember>,
}

impl SavedEnsemble {
    pub fn summarize(&self, task: TaskSpec, rounds: Vec<RoundRecord>) -> Summary {
        let estimates = self.estimates.clone();
        Summary {
            task,
            rounds,
            best: self.round,
            dev_items: self.dev_item_count,
            held_out: self.is_held_out,
            estimates,
        }
    }
}

/// A reference to stored weights.
#[derive(Clone)]
pub struct SavedMember {
    pub name: String,
    /// The CRC-32 of the weights file.
    pub checksum: u32,
    pub vote_weight: f32,
    pub settings: MemberSettings,
}
