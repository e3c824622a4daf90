//! The entry points of evaluation.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::error::EvalError;
use super::matching::{compute_correct_mask, read_gold_and_predictions, read_matching_predictions, score_tables};
use super::novelty::{NoveltyGroup, group_by_novelty};
use super::scores::Scores;
use super::significance::BaselineComparison;
use crate::io::{ReadOptions, read_table_with_layout};

/// The options of `wordchoir evaluate`.
#[derive(Clone, Debug, Default)]
pub struct EvaluateOptions {
    /// The gold file. If an input has several targets, any of them is correct.
    pub gold: PathBuf,
    /// The predictions to score, in any order.
    pub predicted: PathBuf,
    /// The training files, from which [`Evaluation::groups`] is computed. May be empty.
    pub train: Vec<PathBuf>,
    /// The predictions of another system, from which [`Evaluation::baseline`] is computed.
    pub baseline: Option<PathBuf>,
    /// How all of these files are read.
    pub reading: ReadOptions,
}

/// The result of [`evaluate`]. Serializes to the output of `wordchoir evaluate --json`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Evaluation {
    /// The scores over all gold rows.
    #[serde(flatten)]
    pub scores: Scores,
    /// The accuracy by overlap with the training rows. Empty without training rows.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<NoveltyGroup>,
    /// The comparison with the baseline, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<BaselineComparison>,
}

/// Scores the file `predicted` against the file `gold`. Rows are matched by input, not by position.
pub fn evaluate_files(gold: &Path, predicted: &Path, options: &ReadOptions) -> Result<Scores, EvalError> {
    let (gold, predicted) = read_gold_and_predictions(gold, predicted, options)?;
    score_tables(&gold, &predicted)
}

/// Like [`evaluate_files`], with an optional breakdown by training overlap and an optional baseline.
pub fn evaluate(options: &EvaluateOptions) -> Result<Evaluation, EvalError> {
    let (gold, predicted) = read_gold_and_predictions(&options.gold, &options.predicted, &options.reading)?;
    let scores = score_tables(&gold, &predicted)?;
    let correct_mask = compute_correct_mask(&gold, &predicted)?;
    let mut training_rows = Vec::new();
    for path in &options.train {
        training_rows.extend(read_table_with_layout(path, &options.reading, &gold.layout)?.rows);
    }
    let groups =
        if training_rows.is_empty() { Vec::new() } else { group_by_novelty(&gold, &correct_mask, &training_rows) };
    let compare_with_baseline = |path: &Path| -> Result<_, EvalError> {
        let baseline = read_matching_predictions(path, &options.reading, &gold)?;
        let missing_count = score_tables(&gold, &baseline)?.missing;
        Ok(BaselineComparison::new(&correct_mask, &compute_correct_mask(&gold, &baseline)?, missing_count))
    };
    Ok(Evaluation { scores, groups, baseline: options.baseline.as_deref().map(compare_with_baseline).transpose()? })
}
