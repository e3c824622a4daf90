//! Scores predictions against gold rows.
//!
//! [`evaluate_files`] returns the [`Scores`] of one file. [`evaluate`] adds a breakdown by overlap with the training
//! rows, and a paired comparison with a baseline. Both ignore differences in Unicode form and whitespace.

mod analysis;
mod error;
mod evaluation;
mod matching;
mod novelty;
mod official;
mod scores;
mod significance;
#[cfg(test)]
mod tests;

pub use error::EvalError;
pub use evaluation::{EvaluateOptions, Evaluation, evaluate, evaluate_files};
pub(crate) use matching::{match_predictions, read_matching_predictions};
pub use novelty::NoveltyGroup;
pub(crate) use official::Scorer;
pub use scores::Scores;
pub(crate) use scores::{GoldTargets, format_percentage};
pub use significance::BaselineComparison;
pub(crate) use significance::compute_t_test_p_value;
