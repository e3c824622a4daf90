//! The `attention` member type.

use candle_core::Result;
use candle_nn::VarBuilder;
use serde::{Deserialize, Serialize};

use super::input_feeding::InputFeedingAttention;
use super::parallel::ParallelAttention;
use crate::dataset::Alphabets;
use crate::model::member_type::{MemberType, Model, NetworkSettings, TypeKeys};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AttentionSettings {
    #[serde(flatten)]
    network: NetworkSettings,
    /// Whether each decoder step also reads the previous step's attentional state.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    input_feeding: bool,
}

impl MemberType for AttentionSettings {
    fn get_keys() -> TypeKeys {
        TypeKeys::new(&["input_feeding"])
    }

    fn get_network_settings(&self) -> Option<&NetworkSettings> {
        Some(&self.network)
    }

    fn build_model(&self, alphabets: &Alphabets, vb: VarBuilder) -> Result<Model> {
        Ok(Model::Neural(if self.input_feeding {
            Box::new(InputFeedingAttention::new(&self.network, alphabets, vb)?)
        } else {
            Box::new(ParallelAttention::new(&self.network, alphabets, vb)?)
        }))
    }
}
