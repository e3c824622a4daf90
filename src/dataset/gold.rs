//! The labeled rows that the user gave to a run.

use std::collections::HashSet;

use crate::task::{Row, TaskSpec};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct GoldRows {
    pub train: Vec<Row>,
    /// The rows of the dev file. Held-out rows stay in `train`.
    pub dev: Vec<Row>,
    /// Rows that the training files mark as model-labelled. They train members, and have no other use.
    pub pseudo_labeled: Vec<Row>,
    /// Rows of related languages, each with a feature that names its language. They only train members.
    pub related: Vec<Row>,
    /// The known words of the target side, from `--target-words`. They are evidence among candidates.
    pub target_words: Vec<String>,
    /// The probabilities other than 1 that a lexicon gives to rows of `train` and `dev`.
    pub variant_probabilities: Vec<(Row, f32)>,
}

impl GoldRows {
    /// The row count that sizes a recipe. The rows of a plain text task may be running tokens, so repeats do not count.
    pub fn count_training_examples(&self, task: TaskSpec) -> usize {
        let count_distinct = || self.train.iter().map(|row| (&row.item, &row.target)).collect::<HashSet<_>>().len();
        if task.is_plain_text() { count_distinct() } else { self.train.len() }
    }

    /// The training rows, then the dev rows.
    pub fn iter_rows(&self) -> impl Iterator<Item = &Row> {
        self.train.iter().chain(&self.dev)
    }
}
