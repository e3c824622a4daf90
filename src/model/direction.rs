//! The order in which a member reads sources and writes targets.

use serde::{Deserialize, Serialize};

use crate::dataset::{Example, Input, Symbol};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Direction {
    Forward,
    Backward,
}

impl Direction {
    /// Reverses `symbols` for a backward member. It is its own inverse.
    pub(super) fn apply_to_symbols(self, symbols: &[Symbol]) -> Vec<Symbol> {
        match self {
            Self::Forward => symbols.to_vec(),
            Self::Backward => symbols.iter().rev().copied().collect(),
        }
    }

    pub(super) fn apply_to_input(self, input: &Input) -> Input {
        Input { source: self.apply_to_symbols(&input.source), features: input.features.clone() }
    }

    pub(crate) fn apply_to_example(self, example: &Example) -> Example {
        Example { input: self.apply_to_input(&example.input), target: self.apply_to_symbols(&example.target) }
    }
}
