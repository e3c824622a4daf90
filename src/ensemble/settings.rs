//! The recipe keys that control how members are selected and combined. `configs/base.toml` describes each.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Selection {
    All,
    Search,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Combination {
    Vote,
    WeightedVote,
    CrossScore,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SearchSettings {
    #[serde(rename = "population")]
    pub population_size: usize,
    #[serde(rename = "children")]
    pub offspring_count: usize,
    #[serde(rename = "tournament")]
    pub tournament_size: usize,
    #[serde(rename = "crossover")]
    pub crossover_probability: f64,
    #[serde(rename = "mutation")]
    pub mutation_probability: f64,
    #[serde(rename = "most_members")]
    pub max_member_count: usize,
    #[serde(rename = "caution")]
    pub member_bonus: f64,
}
