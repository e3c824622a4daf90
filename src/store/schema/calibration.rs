//! The records of `folds.json`, and of the calibration and the estimates in `ensemble.json`.

use serde::{Deserialize, Serialize};

use super::define_stored_enum;
use super::rows::StoredItem;
use crate::dataset::{Novelty, QueryKind};
use crate::ensemble::{
    AccuracyEstimate, Calibration, LogisticCalibration, MemberProbabilities, Observation, SoftmaxCalibration,
};

define_stored_enum!(
    StoredQueryKind,
    QueryKind,
    [NewSource = "new_source", KnownSource = "known_source", NewFeatureSet = "new_feature_set"]
);

#[derive(Serialize, Deserialize)]
pub struct StoredCalibration {
    sharpness: f32,
    none: f32,
    /// Only in format 1, from version 0.2 on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    best: Option<StoredLogisticV1>,
    /// Since format 2.
    #[serde(default)]
    logistic: Option<StoredLogistic>,
}

/// One set of weights for all items, and no limit for unseen characters or features.
#[derive(Serialize, Deserialize)]
struct StoredLogisticV1 {
    weights: [f64; 4],
    rows: usize,
}

#[derive(Serialize, Deserialize)]
struct StoredLogistic {
    new_source_weights: [f64; 8],
    known_source_weights: [f64; 8],
    observations: usize,
    unseen_limits: [f32; 2],
}

impl From<Calibration> for StoredCalibration {
    fn from(Calibration { logistic, softmax }: Calibration) -> Self {
        let convert = |logistic: LogisticCalibration| StoredLogistic {
            new_source_weights: logistic.new_source_weights,
            known_source_weights: logistic.known_source_weights,
            observations: logistic.observation_count,
            unseen_limits: logistic.unseen_limits,
        };
        Self {
            sharpness: softmax.inverse_temperature,
            none: softmax.none_score,
            best: None,
            logistic: logistic.map(convert),
        }
    }
}

impl From<StoredCalibration> for Calibration {
    fn from(record: StoredCalibration) -> Self {
        let convert = |record: StoredLogistic| LogisticCalibration {
            new_source_weights: record.new_source_weights,
            known_source_weights: record.known_source_weights,
            observation_count: record.observations,
            unseen_limits: record.unseen_limits,
        };
        let convert_v1 = |record: StoredLogisticV1| {
            let weights = std::array::from_fn(|term| record.weights.get(term).copied().unwrap_or(0.0));
            LogisticCalibration {
                new_source_weights: weights,
                known_source_weights: weights,
                observation_count: record.rows,
                unseen_limits: [1.0; 2],
            }
        };
        let softmax = SoftmaxCalibration { inverse_temperature: record.sharpness, none_score: record.none };
        Self { logistic: record.logistic.map(convert).or(record.best.map(convert_v1)), softmax }
    }
}

#[derive(Serialize, Deserialize)]
pub struct StoredEstimate {
    kind: StoredQueryKind,
    accuracy: f64,
    interval: (f64, f64),
    unit_count: usize,
}

impl From<AccuracyEstimate> for StoredEstimate {
    fn from(AccuracyEstimate { kind, accuracy, interval, unit_count }: AccuracyEstimate) -> Self {
        Self { kind: kind.into(), accuracy, interval, unit_count }
    }
}

impl From<StoredEstimate> for AccuracyEstimate {
    fn from(StoredEstimate { kind, accuracy, interval, unit_count }: StoredEstimate) -> Self {
        Self { kind: kind.into(), accuracy, interval, unit_count }
    }
}

#[derive(Serialize, Deserialize)]
pub struct StoredObservation {
    item: StoredItem,
    held_out_as: Option<StoredQueryKind>,
    new_source: bool,
    new_feature_set: bool,
    unseen_feature: bool,
    unseen_character: bool,
    probability: f32,
    correct: bool,
}

impl From<&Observation> for StoredObservation {
    fn from(observation: &Observation) -> Self {
        Self {
            item: (&observation.item).into(),
            held_out_as: observation.held_out_as.map(Into::into),
            new_source: observation.novelty.is_new_source,
            new_feature_set: observation.novelty.is_new_feature_set,
            unseen_feature: observation.novelty.has_unseen_feature,
            unseen_character: observation.novelty.has_unseen_character,
            probability: observation.probabilities.mean,
            correct: observation.is_correct,
        }
    }
}

impl From<StoredObservation> for Observation {
    fn from(record: StoredObservation) -> Self {
        Self {
            item: record.item.into(),
            held_out_as: record.held_out_as.map(Into::into),
            novelty: Novelty {
                is_new_source: record.new_source,
                is_new_feature_set: record.new_feature_set,
                has_unseen_feature: record.unseen_feature,
                has_unseen_character: record.unseen_character,
            },
            probabilities: MemberProbabilities { mean: record.probability, max: record.probability },
            is_correct: record.correct,
        }
    }
}
