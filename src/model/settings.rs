//! The settings of one member, which recipes and run directories store as one flat table of keys.

use std::fmt;
use std::sync::LazyLock;

use candle_nn::VarBuilder;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use toml::Table;

use super::architecture::Architecture;
use super::direction::Direction;
use super::member_type::{Limit, Model, NetworkSettings};
use crate::dataset::{Alphabets, Example};
use crate::nn::{DEFAULT_BETAS, Weights};
use crate::task::TaskSpec;

/// Deserialization accepts the keys of every member type, and discards those that this member's type does not use:
/// a recipe's `[member]` section applies to all members, and runs in format 1 store neural keys for every type.
#[derive(Clone, Debug, PartialEq)]
pub struct MemberSettings {
    pub architecture: Architecture,
    /// `Some` if and only if the architecture is neural.
    pub training: Option<TrainingSettings>,
    pub direction: Direction,
    /// Whether the gold rows are resampled with replacement.
    pub bootstrap: bool,
    /// Whether it models the source given the target. It then scores candidates, and proposes only the source itself.
    pub is_inverse: bool,
}

/// The settings of a neural member's optimizer and batch sampler.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TrainingSettings {
    #[serde(rename = "batch")]
    pub batch_size: usize,
    #[serde(rename = "steps")]
    pub step_count: usize,
    /// The schedule is the minimum of a linear rise from zero to this rate, and a linear decay from it to zero.
    #[serde(rename = "rate")]
    pub learning_rate: f64,
    /// The fraction of the steps that the rise would take.
    #[serde(rename = "warmup", default = "get_format_1_warmup")]
    pub warmup_fraction: f64,
    /// Adam's decay rates.
    #[serde(default = "get_format_1_betas")]
    pub betas: [f64; 2],
    pub weight_decay: f64,
    /// The probability that a sampled row gets a hallucinated stem.
    #[serde(rename = "hallucination")]
    pub hallucination_probability: f32,
    /// The maximum expected fraction of a batch that is pseudo-labeled.
    #[serde(rename = "most_added")]
    pub max_pseudo_labeled_fraction: f32,
    /// The expected fraction of a batch that is from related languages, if the run has any.
    #[serde(rename = "related", default)]
    pub related_fraction: f32,
    /// The probability that a sampled row starts from another known form of its lemma.
    #[serde(rename = "known_forms", default)]
    pub known_form_probability: f32,
}

fn get_format_1_warmup() -> f64 {
    0.05
}

fn get_format_1_betas() -> [f64; 2] {
    DEFAULT_BETAS
}

impl TrainingSettings {
    const KEYS: &[&str] = &[
        "batch",
        "steps",
        "rate",
        "warmup",
        "betas",
        "weight_decay",
        "hallucination",
        "most_added",
        "related",
        "known_forms",
    ];

    pub fn list_limits(&self) -> Vec<Limit> {
        vec![
            ("member.batch", self.batch_size as f64, 1.0..=4096.0),
            ("member.steps", self.step_count as f64, 1.0..=1e8),
            ("member.rate", self.learning_rate, 1e-6..=f64::INFINITY),
            ("member.warmup", self.warmup_fraction, 0.001..=0.9),
            ("member.betas[0]", self.betas[0], 0.0..=0.9999),
            ("member.betas[1]", self.betas[1], 0.5..=0.9999),
            ("member.weight_decay", self.weight_decay, 0.0..=100.0),
            ("member.hallucination", self.hallucination_probability.into(), 0.0..=1.0),
            ("member.most_added", self.max_pseudo_labeled_fraction.into(), 0.0..=1.0),
            ("member.related", self.related_fraction.into(), 0.0..=0.99),
            ("member.known_forms", self.known_form_probability.into(), 0.0..=1.0),
        ]
    }
}

impl MemberSettings {
    pub fn is_neural(&self) -> bool {
        self.training.is_some()
    }

    /// Whether it trains on the rows of related languages, if the run has any.
    pub fn uses_related_rows(&self) -> bool {
        self.training.as_ref().is_some_and(|training| training.related_fraction > 0.0)
    }

    /// Whether its inputs start from a known form of the lemma, where there is one.
    pub fn uses_known_forms(&self) -> bool {
        self.training.as_ref().is_some_and(|training| training.known_form_probability > 0.0)
    }

    /// 0 for a count-based member.
    pub fn get_batch_size(&self) -> usize {
        self.training.as_ref().map_or(0, |training| training.batch_size)
    }

    /// 0 for a count-based member.
    pub fn get_step_count(&self) -> usize {
        self.training.as_ref().map_or(0, |training| training.step_count)
    }

    /// The number of rows in all training batches together. 0 for a count-based member.
    pub(crate) fn count_training_rows(&self) -> u64 {
        self.get_step_count() as u64 * self.get_batch_size() as u64
    }

    /// A figure that grows with the training time, for ordering jobs. 0 for a count-based member.
    pub(crate) fn estimate_training_cost(&self) -> u64 {
        let network = self.architecture.as_member_type().get_network_settings();
        self.count_training_rows()
            * network.map_or(0, |network| (network.hidden_width * network.encoder_layer_count) as u64)
    }

    /// A copy with the step count multiplied by `fraction` and rounded up.
    pub(crate) fn scale_step_count(&self, fraction: f64) -> Self {
        let mut settings = self.clone();
        if let Some(training) = &mut settings.training {
            training.step_count = (training.step_count as f64 * fraction).ceil() as usize;
        }
        settings
    }

    pub(crate) fn supports_task(&self, task: TaskSpec) -> bool {
        let can_invert = self.is_neural() && task.is_plain_text() && task.shares_vocabulary;
        let member_type = self.architecture.as_member_type();
        if self.is_inverse {
            can_invert && member_type.supports_task(task.invert())
        } else {
            member_type.supports_task(task)
        }
    }

    /// The alphabets of this member's model, in a run that has `alphabets`.
    pub(crate) fn convert_alphabets(&self, alphabets: &Alphabets) -> Alphabets {
        if self.is_inverse { alphabets.invert() } else { alphabets.clone() }
    }

    /// `example` as this member's model reads it, in a run that has `alphabets`.
    pub(crate) fn convert_example(&self, example: &Example, alphabets: &Alphabets) -> Example {
        let inverse = self.is_inverse.then(|| alphabets.invert_example(&example.input, &example.target));
        self.direction.apply_to_example(inverse.as_ref().unwrap_or(example))
    }

    /// The limits of every numeric key that this member uses.
    pub(crate) fn list_limits(&self) -> Vec<Limit> {
        let member_type = self.architecture.as_member_type();
        let mut limits = member_type.list_limits();
        limits.extend(member_type.get_network_settings().into_iter().flat_map(NetworkSettings::list_limits));
        limits.extend(self.training.iter().flat_map(TrainingSettings::list_limits));
        limits
    }

    /// A lower bound on the memory of one training step, for rows with `symbols_per_row` source and target symbols.
    pub(crate) fn estimate_step_bytes(&self, symbols_per_row: usize) -> u64 {
        let member_type = self.architecture.as_member_type();
        let hidden_width = member_type.get_network_settings().map_or(0, |network| network.hidden_width);
        (self.get_batch_size() * hidden_width) as u64 * symbols_per_row as u64 * member_type.get_bytes_per_unit()
    }

    /// The tensors that are estimated from `examples` without gradient descent. A count-based member has no others.
    pub(crate) fn compute_constants(
        &self,
        examples: &[Example],
        alphabets: &Alphabets,
    ) -> candle_core::Result<Weights> {
        self.architecture.as_member_type().compute_constants(examples, alphabets)
    }

    /// `vb` supplies the constants and the parameters.
    pub(crate) fn build_model(&self, alphabets: &Alphabets, vb: VarBuilder) -> candle_core::Result<Model> {
        // The cell of a known form has its own id for each feature.
        let feature_count = alphabets.feature_count * if self.uses_known_forms() { 2 } else { 1 };
        self.architecture.as_member_type().build_model(&Alphabets { feature_count, ..alphabets.clone() }, vb)
    }

    fn from_table(table: Table) -> Result<Self, toml::de::Error> {
        if let Some(key) = table.keys().find(|key| !ALL_KEYS.contains(&key.as_str())) {
            return Err(Error::unknown_field(key, &ALL_KEYS));
        }
        let CommonKeys { type_name, direction, bootstrap, is_inverse } = table.clone().try_into()?;
        let architecture = Architecture::from_table(&type_name, table.clone())?;
        let training = architecture.as_member_type().get_network_settings().map(|_| table.try_into()).transpose()?;
        Ok(Self { architecture, training, direction, bootstrap, is_inverse })
    }
}

impl fmt::Display for MemberSettings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let suffixes = [(self.uses_related_rows(), ", related"), (self.uses_known_forms(), ", known forms")];
        let suffix: String = suffixes.into_iter().filter_map(|(applies, suffix)| applies.then_some(suffix)).collect();
        let prefix = if self.is_inverse { "inverse " } else { "" };
        f.pad(&format!("{prefix}{}, {:?}{suffix}", self.architecture.get_name(), self.direction).to_lowercase())
    }
}

/// The keys that every member has.
#[derive(Serialize, Deserialize)]
struct CommonKeys {
    #[serde(rename = "type")]
    type_name: String,
    direction: Direction,
    bootstrap: bool,
    #[serde(rename = "inverse", default, skip_serializing_if = "std::ops::Not::not")]
    is_inverse: bool,
}

static ALL_KEYS: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let mut keys =
        [&["type", "direction", "bootstrap", "inverse"], NetworkSettings::KEYS, TrainingSettings::KEYS].concat();
    keys.extend(Architecture::list_types().into_iter().flat_map(|(_, type_keys)| type_keys.names));
    keys
});

impl Serialize for MemberSettings {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct FlatTable<'a> {
            #[serde(flatten)]
            common: CommonKeys,
            #[serde(flatten)]
            architecture: &'a Architecture,
            #[serde(flatten)]
            training: &'a Option<TrainingSettings>,
        }

        let Self { ref architecture, ref training, direction, bootstrap, is_inverse } = *self;
        let common = CommonKeys { type_name: architecture.get_name().into(), direction, bootstrap, is_inverse };
        FlatTable { common, architecture, training }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for MemberSettings {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_table(Table::deserialize(deserializer)?).map_err(|error| Error::custom(error.to_string().trim_end()))
    }
}
