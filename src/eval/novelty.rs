//! Accuracy grouped by whether a row's source and feature set occur in the training rows.

use std::collections::HashSet;

use serde::Serialize;

use crate::io::Table;
use crate::task::Row;

/// The gold rows that have the same overlap with the training rows.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct NoveltyGroup {
    /// What occurs in training: `both`, `lemma`, `features` or `neither`. For pronunciation, `word` or `nothing`.
    pub seen: &'static str,
    /// The number of gold rows in the group.
    pub rows: usize,
    /// The percentage of correct rows, or `None` if the group is empty.
    pub accuracy: Option<f64>,
}

/// `correct_mask` has one element for each row of `gold`.
pub(super) fn group_by_novelty(gold: &Table, correct_mask: &[bool], training_rows: &[Row]) -> Vec<NoveltyGroup> {
    let (sources, feature_sets): (HashSet<_>, HashSet<_>) =
        training_rows.iter().map(|row| (&row.item.source, &row.item.features)).unzip();
    let get_overlap = |row: &Row| (sources.contains(&row.item.source), feature_sets.contains(&row.item.features));
    let task = gold.layout.task;
    // Without features, every row has the empty feature set, which occurs in training.
    let definitions: &[_] = if task.has_features {
        &[
            ("both", (true, true)),
            (task.source_name, (true, false)),
            ("features", (false, true)),
            ("neither", (false, false)),
        ]
    } else {
        &[(task.source_name, (true, true)), ("nothing", (false, true))]
    };
    let score_group = |&(seen, overlap)| {
        let members = gold.rows.iter().zip(correct_mask).filter(|(row, _)| get_overlap(row) == overlap);
        let (row_count, correct_count) = (members.clone().count(), members.filter(|(_, correct)| **correct).count());
        let accuracy = (row_count > 0).then(|| 100.0 * correct_count as f64 / row_count as f64);
        NoveltyGroup { seen, rows: row_count, accuracy }
    };
    definitions.iter().map(score_group).collect()
}
