//! A target that a member proposes.

use super::Symbol;

#[derive(Clone, Debug, PartialEq)]
pub struct Candidate {
    pub target: Vec<Symbol>,
    pub log_probability: f32,
}

/// The floor of a log-probability, in nats. It keeps one member's rejection of a target from outweighing all the others.
pub const MIN_LOG_PROBABILITY: f32 = -30.0;
