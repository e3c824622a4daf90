//! The interface of a model that is estimated from counts, without gradient descent.

use candle_core::{DType, Device, Error, Result, Tensor};
use candle_nn::VarBuilder;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::dataset::{Candidate, Input, Symbol};
use crate::nn::Weights;

const TABLE_TENSOR: &str = "table";

pub trait CountBasedModel: Send + Sync {
    fn compute_distribution(&self, input: &Input) -> CandidateDistribution;

    /// The log-probability of `target`. `distribution` must have been computed for `input`.
    fn score_target(&self, input: &Input, distribution: &CandidateDistribution, target: &[Symbol]) -> f32;
}

/// The targets that a count-based model predicts for one input.
pub struct CandidateDistribution {
    /// At least one. The targets are distinct and non-empty, in order of decreasing probability.
    pub candidates: Vec<Candidate>,
    /// The logarithm of the constant that normalized their probabilities.
    pub log_normalizer: f32,
}

impl CandidateDistribution {
    /// Each derivation is a target and a probability. The probabilities of equal targets are summed.
    pub fn new(mut derivations: Vec<(Vec<Symbol>, f64)>, log_normalizer: f32) -> Self {
        derivations.sort_by(|a, b| a.0.cmp(&b.0));
        let merge_group = |group: &mut [(Vec<Symbol>, f64)]| Candidate {
            log_probability: group.iter().map(|(_, probability)| probability).sum::<f64>().ln() as f32,
            target: std::mem::take(&mut group[0].0),
        };
        let mut candidates: Vec<Candidate> = derivations.chunk_by_mut(|a, b| a.0 == b.0).map(merge_group).collect();
        candidates.sort_by(|a, b| b.log_probability.total_cmp(&a.log_probability));
        Self { candidates, log_normalizer }
    }
}

/// Stores `table` as one tensor of postcard bytes. The order and types of its fields are part of the run format.
pub fn serialize_table(table: &impl Serialize) -> Result<Weights> {
    let mut weights = Weights::default();
    weights.insert(TABLE_TENSOR, Tensor::new(postcard::to_allocvec(table).map_err(Error::msg)?, &Device::Cpu)?);
    Ok(weights)
}

pub fn deserialize_table<T: DeserializeOwned>(vb: &VarBuilder) -> Result<T> {
    postcard::from_bytes(&vb.get_unchecked_dtype(TABLE_TENSOR, DType::U8)?.to_vec1()?).map_err(Error::msg)
}
