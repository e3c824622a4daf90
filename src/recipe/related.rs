//! The members that train jointly with the rows of related languages.

use serde::{Deserialize, Serialize};

use super::{Recipe, RecipeError};
use crate::model::MemberSettings;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RelatedSettings {
    #[serde(rename = "members")]
    pub member_count: usize,
    #[serde(rename = "fraction")]
    pub batch_fraction: f32,
    #[serde(rename = "steps")]
    pub step_factor: f64,
    #[serde(rename = "continuing_fraction")]
    pub continuation_batch_fraction: f32,
    #[serde(rename = "continuing_steps")]
    pub continuation_step_fraction: f64,
}

/// The values of `configs/base.toml`. A run whose stored recipe lacks them has no related rows, so they have no effect.
impl Default for RelatedSettings {
    fn default() -> Self {
        let settings = super::built_in::BUILT_IN_RECIPES["base"]["related"].clone();
        settings.try_into().expect("the base recipe is valid")
    }
}

impl RelatedSettings {
    /// Changes the settings for continuing a member, if it uses related rows.
    pub fn adjust_continuation(&self, mut settings: MemberSettings) -> MemberSettings {
        let Some(training) = settings.training.as_mut().filter(|training| training.related_fraction > 0.0) else {
            return settings;
        };
        training.related_fraction = self.continuation_batch_fraction;
        settings.scale_step_count(self.continuation_step_fraction)
    }

    /// The counterpart of `member` that trains jointly, if it is neural. Its total weight decay is the same.
    fn create_joint_member(&self, member: &MemberSettings) -> Option<MemberSettings> {
        let mut joint = member.scale_step_count(self.step_factor);
        let training = joint.training.as_mut()?;
        training.related_fraction = self.batch_fraction;
        training.weight_decay /= self.step_factor;
        Some(joint)
    }
}

impl Recipe {
    /// Adds members that use related rows, unless the recipe lists some itself. The others stay, so that the search can
    /// reject an unhelpful language.
    pub fn add_related_members(&mut self) -> Result<(), RecipeError> {
        if !self.members.iter().any(MemberSettings::uses_related_rows) {
            let joint = self.members.iter().filter_map(|member| self.related.create_joint_member(member));
            let joint: Vec<_> = joint.take(self.related.member_count).collect();
            joint.first().ok_or(RecipeError::NoNeuralMember)?;
            self.members.extend(joint);
        }
        Ok(())
    }
}
