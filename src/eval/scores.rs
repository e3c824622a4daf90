//! Accuracy, edit distance, and the word and phone error rates.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::task::{Item, Row, TaskSpec, Tokenizer, join_target, normalize_whitespace, split_target};

/// The scores of predictions against gold rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scores {
    /// The number of gold rows, including those that repeat an input.
    pub rows: usize,
    /// The percentage of gold rows whose prediction equals a gold target of their input.
    pub accuracy: f64,
    /// The mean Levenshtein distance to the nearest gold target, in NFC code points or in phones.
    pub edit_distance: f64,
    /// The word error rate: the percentage of incorrect rows. `None` unless the targets are phones.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wer: Option<f64>,
    /// The phone error rate: total edits as a percentage of total gold phones. `None` unless the targets are phones.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub per: Option<f64>,
    /// The percentage of gold rows whose prediction equals that row's own target, as running tokens are scored.
    /// `None` except for a string task.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token_accuracy: Option<f64>,
    /// For analysis, the percentage of gold rows whose first prediction has a gold lemma of their form.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lemma_accuracy: Option<f64>,
    /// For analysis, the percentage of gold rows whose first prediction has a gold feature set of their form.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub feature_accuracy: Option<f64>,
    /// For analysis, the percentage of gold rows whose lemma and features are among the predictions for their form.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recall: Option<f64>,
    /// The number of gold rows without a prediction. They count as incorrect.
    pub missing: usize,
    /// The number of predictions whose input has no gold row. They are ignored.
    pub extra: usize,
}

/// The tokenized gold targets of each input. A prediction is correct if it equals any of them.
pub(crate) struct GoldTargets<'a> {
    tokenizer: Tokenizer,
    targets_by_item: HashMap<&'a Item, Vec<Vec<String>>>,
}

impl<'a> GoldTargets<'a> {
    pub fn new(task: TaskSpec, gold_rows: &'a [Row]) -> Self {
        let (tokenizer, mut targets_by_item) = (task.target_tokenizer, HashMap::<_, Vec<_>>::new());
        for row in gold_rows {
            let (targets, target) = (targets_by_item.entry(&row.item).or_default(), tokenize(&row.target, tokenizer));
            if !targets.contains(&target) {
                targets.push(target);
            }
        }
        Self { tokenizer, targets_by_item }
    }

    pub fn is_correct(&self, item: &Item, prediction: &str) -> bool {
        self.targets_by_item.get(item).is_some_and(|targets| targets.contains(&tokenize(prediction, self.tokenizer)))
    }

    /// Scores one optional prediction for each row. An item without gold targets counts as `extra`.
    pub fn compute_scores<'p>(&self, predictions: impl IntoIterator<Item = (&'p Item, Option<&'p str>)>) -> Scores {
        let mut counts = ScoreCounts::default();
        for (item, prediction) in predictions {
            let symbols = tokenize(prediction.unwrap_or(""), self.tokenizer);
            let targets = self.targets_by_item.get(item).into_iter().flatten();
            let distances = targets.map(|target| (strsim::generic_levenshtein(target, &symbols), target.len()));
            match distances.min_by_key(|&(distance, _)| distance) {
                Some((distance, gold_length)) => counts.add_row(distance, gold_length, prediction.is_some()),
                None => counts.extra_count += 1,
            }
        }
        counts.into_scores(self.tokenizer)
    }
}

/// The totals from which every scorer computes its [`Scores`].
#[derive(Default)]
pub(super) struct ScoreCounts {
    row_count: usize,
    correct_count: usize,
    edit_count: usize,
    gold_symbol_count: usize,
    missing_count: usize,
    /// The number of predictions whose input has no gold row.
    pub extra_count: usize,
}

impl ScoreCounts {
    /// `distance` is the edit distance from the prediction to a gold target of `gold_length` symbols.
    pub fn add_row(&mut self, distance: usize, gold_length: usize, has_prediction: bool) {
        self.row_count += 1;
        self.correct_count += usize::from(distance == 0);
        self.edit_count += distance;
        self.gold_symbol_count += gold_length;
        self.missing_count += usize::from(!has_prediction);
    }

    /// `tokenizer` is the one that split the targets.
    pub fn into_scores(self, tokenizer: Tokenizer) -> Scores {
        let Self { row_count, correct_count, edit_count, gold_symbol_count, missing_count, extra_count } = self;
        let divide = |count: usize, total: usize| count as f64 / total.max(1) as f64;
        let has_phones = tokenizer == Tokenizer::Phones;
        Scores {
            rows: row_count,
            accuracy: divide(100 * correct_count, row_count),
            edit_distance: divide(edit_count, row_count),
            wer: has_phones.then(|| divide(100 * (row_count - correct_count), row_count)),
            per: has_phones.then(|| divide(100 * edit_count, gold_symbol_count)),
            token_accuracy: None,
            lemma_accuracy: None,
            feature_accuracy: None,
            recall: None,
            missing: missing_count,
            extra: extra_count,
        }
    }
}

/// Formats `percentage` with one decimal, or as a dash if it is unknown.
pub(crate) fn format_percentage(percentage: Option<f64>) -> String {
    percentage.map_or("-".into(), |percentage| format!("{percentage:.1}%"))
}

/// Returns the symbols of `target`, after normalizing its whitespace and converting it to NFC.
/// Each of its features is one symbol.
pub(super) fn tokenize(target: &str, tokenizer: Tokenizer) -> Vec<String> {
    let (text, features) = split_target(target);
    let normalized: String = normalize_whitespace(text).nfc().collect();
    let features = Item::new("", features).features.into_iter().map(|feature| join_target("", &feature));
    tokenizer.split(&normalized).into_iter().map(String::from).chain(features).collect()
}
