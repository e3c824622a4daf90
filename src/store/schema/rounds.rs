//! The records of `rounds/N.json` and `ensemble.json`.

use serde::{Deserialize, Serialize};

use super::calibration::{StoredCalibration, StoredEstimate};
use super::{convert_all, define_stored_enum};
use crate::ensemble::{Combination, EvidenceWeights};
use crate::history::{MemberRecord, RoundRecord};
use crate::model::MemberSettings;
use crate::store::{SavedEnsemble, SavedMember};

define_stored_enum!(
    StoredCombination,
    Combination,
    [Vote = "vote", WeightedVote = "weighted-vote", CrossScore = "cross-score"]
);

#[derive(Serialize, Deserialize)]
pub struct StoredRound {
    round: usize,
    added_rows: usize,
    members: Vec<StoredPoolMember>,
    mask: Vec<usize>,
    mean_member: Option<f64>,
    whole_pool: Option<f64>,
    fitted: Option<f64>,
    expected: Option<f64>,
}

#[derive(Serialize, Deserialize)]
struct StoredPoolMember {
    number: usize,
    parent: Option<usize>,
    settings: MemberSettings,
    accuracy: Option<f64>,
}

impl From<RoundRecord> for StoredRound {
    fn from(record: RoundRecord) -> Self {
        let RoundRecord { round, added_rows, members, mask, mean_member, whole_pool, fitted, expected } = record;
        let convert = |MemberRecord { number, parent, settings, accuracy }| StoredPoolMember {
            number,
            parent,
            settings,
            accuracy,
        };
        let members = members.into_iter().map(convert).collect();
        Self { round, added_rows, members, mask, mean_member, whole_pool, fitted, expected }
    }
}

impl From<StoredRound> for RoundRecord {
    fn from(record: StoredRound) -> Self {
        let StoredRound { round, added_rows, members, mask, mean_member, whole_pool, fitted, expected } = record;
        let convert = |StoredPoolMember { number, parent, settings, accuracy }| MemberRecord {
            number,
            parent,
            settings,
            accuracy,
        };
        let members = members.into_iter().map(convert).collect();
        Self { round, added_rows, members, mask, mean_member, whole_pool, fitted, expected }
    }
}

#[derive(Serialize, Deserialize)]
pub struct StoredEnsemble {
    round: usize,
    rounds_done: usize,
    finished: bool,
    dev_items: usize,
    held_out: bool,
    combination: StoredCombination,
    beam: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    evidence_weights: Option<[f32; 7]>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    analogy_weights: Option<[f32; 32]>,
    calibration: StoredCalibration,
    /// Since format 2.
    #[serde(default)]
    estimates: Option<Vec<StoredEstimate>>,
    members: Vec<StoredEnsembleMember>,
}

#[derive(Serialize, Deserialize)]
struct StoredEnsembleMember {
    name: String,
    checksum: u32,
    weight: f32,
    settings: MemberSettings,
}

impl From<SavedEnsemble> for StoredEnsemble {
    fn from(ensemble: SavedEnsemble) -> Self {
        let convert = |SavedMember { name, checksum, vote_weight, settings }| StoredEnsembleMember {
            name,
            checksum,
            weight: vote_weight,
            settings,
        };
        Self {
            round: ensemble.round,
            rounds_done: ensemble.finished_round_count,
            finished: ensemble.is_run_finished,
            dev_items: ensemble.dev_item_count,
            held_out: ensemble.is_held_out,
            combination: ensemble.combination.into(),
            beam: ensemble.beam_width,
            evidence_weights: Some(ensemble.evidence_weights.words).filter(|weights| *weights != [0.0; 7]),
            analogy_weights: ensemble.evidence_weights.uses_analogy().then_some(ensemble.evidence_weights.analogy),
            calibration: ensemble.calibration.into(),
            estimates: ensemble.estimates.map(convert_all),
            members: ensemble.members.into_iter().map(convert).collect(),
        }
    }
}

impl From<StoredEnsemble> for SavedEnsemble {
    fn from(record: StoredEnsemble) -> Self {
        let convert = |StoredEnsembleMember { name, checksum, weight, settings }| SavedMember {
            name,
            checksum,
            vote_weight: weight,
            settings,
        };
        Self {
            round: record.round,
            finished_round_count: record.rounds_done,
            is_run_finished: record.finished,
            dev_item_count: record.dev_items,
            is_held_out: record.held_out,
            combination: record.combination.into(),
            beam_width: record.beam,
            evidence_weights: EvidenceWeights {
                words: record.evidence_weights.unwrap_or_default(),
                analogy: record.analogy_weights.unwrap_or_default(),
            },
            calibration: record.calibration.into(),
            estimates: record.estimates.map(convert_all),
            members: record.members.into_iter().map(convert).collect(),
        }
    }
}
