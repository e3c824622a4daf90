//! The data of the report: a run's history, and its predictions for the dev items.

use std::collections::{BTreeMap, BTreeSet};

use unicode_segmentation::UnicodeSegmentation;

use crate::align::find_common_substrings;
use crate::error::Result;
use crate::eval::GoldTargets;
use crate::history::{MemberRecord, Summary};
use crate::inference::{Answer, TrainedRun};
use crate::io::Query;
use crate::task::{Item, TaskSpec, Tokenizer};

pub struct RunAnalysis {
    pub name: String,
    pub task: TaskSpec,
    pub training_row_count: usize,
    pub summary: Summary,
    /// In descending order of confidence.
    pub predictions: Vec<DevPrediction>,
}

pub struct DevPrediction {
    pub query: Query,
    pub gold: String,
    pub answer: Answer,
    pub is_correct: bool,
}

/// Totals over a group of dev items.
#[derive(Clone, Copy, Default)]
pub struct GroupStats {
    pub item_count: usize,
    pub error_count: usize,
    probability_sum: f64,
}

impl GroupStats {
    /// As a percentage.
    pub fn compute_accuracy(self) -> f64 {
        100.0 * (self.item_count - self.error_count) as f64 / self.item_count as f64
    }

    /// As a percentage.
    pub fn compute_mean_confidence(self) -> f64 {
        100.0 * self.probability_sum / self.item_count as f64
    }
}

impl RunAnalysis {
    pub fn new(run: &TrainedRun) -> Result<Self> {
        let ((predictor, mut split), task) = (run.load_before_refit()?, run.predictor.get_task());
        let summary = run.directory.read_summary()?;
        if !summary.has_dev_scores() {
            split.dev.clear();
        }
        let answers = GoldTargets::new(task, &split.dev);
        let first_targets: BTreeMap<&Item, &String> =
            split.dev.iter().rev().map(|row| (&row.item, &row.target)).collect();
        let items: Vec<Item> = first_targets.keys().copied().cloned().collect();
        let mut predictions = Vec::new();
        for ((item, gold), answer) in first_targets.into_iter().zip(predictor.predict_best(&items)?) {
            let is_correct = answers.is_correct(item, &answer.target);
            predictions.push(DevPrediction { query: run.format_item(item), gold: gold.clone(), answer, is_correct });
        }
        predictions.sort_by(|a, b| b.answer.probability.total_cmp(&a.answer.probability));
        let path = run.directory.path.canonicalize().unwrap_or_default();
        Ok(Self {
            name: path.file_name().unwrap_or_default().to_string_lossy().into(),
            task,
            training_row_count: run.directory.read_gold()?.train.len(),
            summary,
            predictions,
        })
    }

    pub fn iter_errors(&self) -> impl Iterator<Item = &DevPrediction> {
        self.predictions.iter().filter(|prediction| !prediction.is_correct)
    }

    /// The pool's members, by their type and direction.
    pub fn group_members(&self) -> BTreeMap<String, Vec<&MemberRecord>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for member in self.summary.rounds.iter().flat_map(|round| &round.members) {
            groups.entry(member.settings.to_string()).or_default().push(member);
        }
        groups
    }

    /// Ten bins of confidence, by the lower bound of each as a percentage.
    pub fn group_by_confidence(&self) -> BTreeMap<usize, GroupStats> {
        self.group_predictions(|prediction| vec![10 * ((prediction.answer.probability * 10.0) as usize).min(9)])
    }

    /// Groups by feature, or by letter if the task has no features. Sorted by errors in excess of the overall rate.
    pub fn group_by_feature(&self) -> Vec<(String, GroupStats)> {
        let groups = self.group_predictions(|DevPrediction { query, .. }| match self.task.has_features {
            true => query.item.features.clone(),
            false => query.source.graphemes(true).map(String::from).collect(),
        });
        let error_rate = self.iter_errors().count() as f64 / self.predictions.len() as f64;
        let count_excess_errors = |group: GroupStats| group.error_count as f64 - error_rate * group.item_count as f64;
        let mut groups: Vec<_> = groups.into_iter().filter(|(_, group)| group.error_count > 0).collect();
        groups.sort_by(|a, b| count_excess_errors(b.1).total_cmp(&count_excess_errors(a.1)));
        groups
    }

    fn group_predictions<K: Ord>(&self, list_keys: impl Fn(&DevPrediction) -> Vec<K>) -> BTreeMap<K, GroupStats> {
        let mut groups = BTreeMap::<K, GroupStats>::new();
        for prediction in &self.predictions {
            for key in BTreeSet::from_iter(list_keys(prediction)) {
                let group = groups.entry(key).or_default();
                group.item_count += 1;
                group.error_count += usize::from(!prediction.is_correct);
                group.probability_sum += f64::from(prediction.answer.probability);
            }
        }
        groups
    }
}

/// Splits `text` into graphemes or phones, each with whether it is unmatched in an alignment with `other`.
pub fn diff_tokens<'a>(tokenizer: Tokenizer, text: &'a str, other: &'a str) -> Vec<(&'a str, bool)> {
    let [tokens, other_tokens] = [text, other].map(|text| match tokenizer {
        // A combining mark cannot be highlighted apart from its base.
        Tokenizer::Characters => text.graphemes(true).collect(),
        Tokenizer::Phones | Tokenizer::Words => tokenizer.split(text),
    });
    let all_tokens = [&tokens[..], &other_tokens].concat();
    let to_ids = |tokens: &[&str]| -> Vec<u32> {
        tokens
            .iter()
            .filter_map(|token| all_tokens.iter().position(|known| known == token))
            .map(|id| id as u32)
            .collect()
    };
    let matches = find_common_substrings(&to_ids(&tokens), &to_ids(&other_tokens));
    let is_matched =
        |index| matches.iter().any(|span| (span.source_start..span.source_start + span.length).contains(&index));
    tokens.iter().enumerate().map(|(index, &token)| (token, !is_matched(index))).collect()
}

#[test]
fn diff_marks_whole_graphemes_and_phones() {
    let list_unmatched = |tokenizer, text, other| {
        diff_tokens(tokenizer, text, other).into_iter().filter(|token| token.1).map(|token| token.0).collect::<Vec<_>>()
    };
    assert_eq!(list_unmatched(Tokenizer::Characters, "Ma\u{308}nner", "Manne"), ["a\u{308}", "r"]);
    assert_eq!(list_unmatched(Tokenizer::Phones, "t͡ʃ a t", "ʃ a t"), ["t͡ʃ"]);
}
