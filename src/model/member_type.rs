//! The interface between one member type and the rest of the crate.

use std::ops::RangeInclusive;

use candle_core::Result;
use candle_nn::VarBuilder;
use serde::{Deserialize, Serialize};

use super::count_based::CountBasedModel;
use super::network::Network;
use crate::dataset::{Alphabets, Example};
use crate::nn::Weights;
use crate::task::TaskSpec;

/// A numeric recipe key, its value, and its valid range.
pub type Limit = (&'static str, f64, RangeInclusive<f64>);

pub enum Model {
    Neural(Box<dyn Network>),
    CountBased(Box<dyn CountBasedModel>),
}

/// The recipe keys that only one member type has.
#[derive(Clone, Copy, Default)]
pub struct TypeKeys {
    pub names: &'static [&'static str],
    /// Whether a recipe with no member of the type may still set them under `[member]`.
    pub allows_unused: bool,
}

impl TypeKeys {
    pub fn new(names: &'static [&'static str]) -> Self {
        Self { names, allows_unused: false }
    }
}

/// Implemented by the settings struct of each member type. That struct is deserialized from a member's flat table of
/// recipe keys, and ignores the keys that it does not use.
pub trait MemberType {
    fn get_keys() -> TypeKeys
    where
        Self: Sized,
    {
        TypeKeys::default()
    }

    /// The limits of the keys in [`get_keys`](Self::get_keys).
    fn list_limits(&self) -> Vec<Limit> {
        Vec::new()
    }

    fn supports_task(&self, _task: TaskSpec) -> bool {
        true
    }

    /// `None` for a count-based type.
    fn get_network_settings(&self) -> Option<&NetworkSettings>;

    /// The memory of a training step, per source or target symbol and hidden unit. Each type's value is slightly below
    /// its peak on the CPU.
    fn get_bytes_per_unit(&self) -> u64 {
        60
    }

    /// The tensors that are estimated from `examples` without gradient descent. A count-based type has no others.
    fn compute_constants(&self, _examples: &[Example], _alphabets: &Alphabets) -> Result<Weights> {
        Ok(Weights::default())
    }

    /// `vb` supplies the constants and the parameters.
    fn build_model(&self, alphabets: &Alphabets, vb: VarBuilder) -> Result<Model>;
}

/// The layer sizes and dropout rates that the neural types share.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NetworkSettings {
    #[serde(rename = "embedding")]
    pub embedding_width: usize,
    #[serde(rename = "hidden")]
    pub hidden_width: usize,
    /// The number of BiLSTM layers in the encoder of the lattice, monotonic and tagger types.
    #[serde(rename = "encoder_layers", default = "get_format_1_layer_count")]
    pub encoder_layer_count: usize,
    pub dropout: f32,
    /// The probability that a source symbol is embedded by its character class only.
    pub symbol_dropout: f32,
    pub embedding_dropout: f32,
}

fn get_format_1_layer_count() -> usize {
    1
}

impl NetworkSettings {
    pub(super) const KEYS: &[&str] =
        &["embedding", "hidden", "encoder_layers", "dropout", "symbol_dropout", "embedding_dropout"];

    pub fn list_limits(&self) -> Vec<Limit> {
        vec![
            ("member.embedding", self.embedding_width as f64, 1.0..=2048.0),
            ("member.hidden", self.hidden_width as f64, 1.0..=2048.0),
            ("member.encoder_layers", self.encoder_layer_count as f64, 1.0..=8.0),
            ("member.dropout", self.dropout.into(), 0.0..=0.95),
            ("member.symbol_dropout", self.symbol_dropout.into(), 0.0..=1.0),
            ("member.embedding_dropout", self.embedding_dropout.into(), 0.0..=0.95),
        ]
    }

    /// The width of each direction of a BiLSTM encoder, and of the lattice and monotonic decoders.
    pub(super) fn get_lstm_width(&self) -> usize {
        self.hidden_width.div_ceil(2)
    }
}
