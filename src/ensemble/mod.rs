//! Combines members' candidates into one answer, selects the members to use, and calibrates confidence.
//! Works on scores alone: knows no model and no tensor.

mod calibration;
mod candidates;
mod combination;
mod estimate;
mod evidence_fit;
mod genetic;
mod logistic_calibration;
mod observation;
mod score_matrix;
mod selection;
mod settings;
mod softmax_calibration;
mod target_evidence;

pub use calibration::Calibration;
pub use candidates::CandidateSet;
pub use combination::{Ensemble, MemberProbabilities, Ranking};
pub use estimate::{AccuracyEstimate, estimate_accuracy, has_sufficient_dev_items};
pub use evidence_fit::get_prior_weights;
pub use logistic_calibration::{LogisticCalibration, UNSEEN_FEATURE_LIMIT};
pub use observation::{Evidence, Observation};
pub use selection::{DevCandidates, select_members};
pub use settings::{Combination, SearchSettings, Selection};
pub use softmax_calibration::SoftmaxCalibration;
pub use target_evidence::{
    AnalogyEvidence, EvidenceKinds, EvidenceTerms, EvidenceWeights, PATTERN_COUNT, PatternCounts, TargetEvidence,
    WordEvidence,
};
