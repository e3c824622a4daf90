//! Reimplements the official scorers of the shared tasks, which compare text without normalizing it.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::Path;

use serde::Deserialize;

use super::error::EvalError;
use super::matching::{read_gold_and_predictions, score_tables};
use super::scores::{ScoreCounts, Scores};
use crate::io::{FileError, ParseErrorKind, ReadOptions, read_table};
use crate::task::{Item, Row, Tokenizer};

/// How a suite scores its predictions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Scorer {
    /// As `wordchoir evaluate` does.
    #[default]
    Evaluate,
    /// SIGMORPHON inflection, 2017 to 2020: the last row of each lemma and feature string counts.
    SigmorphonInflection,
    /// SIGMORPHON G2P, 2020 and 2021: each row counts, and is compared only with its own phones.
    SigmorphonG2p,
}

/// The tab-separated fields of a line, and its one-based number.
type Line = (Vec<String>, usize);

impl Scorer {
    /// Returns the scores, and the gold rows that count towards them. The rows of `excluded_items` do not count.
    pub fn score_files(
        self,
        gold: &Path,
        predicted: &Path,
        excluded_items: &HashSet<Item>,
        options: &ReadOptions,
    ) -> Result<(Scores, Vec<Row>), EvalError> {
        let (field_count, tokenizer) = match self {
            Self::Evaluate => {
                let (mut gold, predicted) = read_gold_and_predictions(gold, predicted, options)?;
                let extra = score_tables(&gold, &predicted)?.extra;
                gold.rows.retain(|row| !excluded_items.contains(&row.item));
                let mut scores = score_tables(&gold, &predicted)?;
                scores.extra = extra;
                return Ok((scores, gold.rows));
            }
            Self::SigmorphonInflection => (3, Tokenizer::Characters),
            Self::SigmorphonG2p => (2, Tokenizer::Phones),
        };
        let (gold_lines, predicted_lines) = (read_lines(gold, field_count)?, read_lines(predicted, field_count)?);
        let (mut gold_entries, predicted_entries) =
            (self.index_entries(&gold_lines), self.index_entries(&predicted_lines));
        let mut counts = ScoreCounts::default();
        counts.extra_count = predicted_entries.keys().filter(|key| !gold_entries.contains_key(*key)).count();
        let table = read_table(gold, options)?;
        let numbered_rows = table.rows.iter().zip(&table.line_numbers);
        let excluded_lines: HashSet<usize> =
            numbered_rows.filter(|(row, _)| excluded_items.contains(&row.item)).map(|(_, &line)| line).collect();
        gold_entries.retain(|_, (_, line)| !excluded_lines.contains(line));
        for (key, (fields, _)) in &gold_entries {
            let prediction = predicted_entries.get(key).map(|(fields, _)| fields[1].as_str());
            let [expected, actual] = [&fields[1], prediction.unwrap_or("")].map(|target| tokenizer.split(target));
            counts.add_row(strsim::generic_levenshtein(&expected, &actual), expected.len(), prediction.is_some());
        }
        let scores = counts.into_scores(tokenizer);

        let mut counted_lines: Vec<usize> = gold_entries.values().map(|(_, number)| *number).collect();
        counted_lines.sort_unstable();
        let counted_rows = table
            .rows
            .into_iter()
            .zip(table.line_numbers)
            .filter(|(_, line)| counted_lines.binary_search(line).is_ok());
        Ok((scores, counted_rows.map(|(row, _)| row).collect()))
    }

    /// Keys inflection by lemma and feature string, so that a later line replaces an earlier one, and G2P by position.
    fn index_entries(self, lines: &[Line]) -> BTreeMap<(&str, String), &Line> {
        let entries = lines.iter().enumerate().map(|(index, line)| {
            let discriminator = if self == Self::SigmorphonG2p { index.to_string() } else { line.0[2].clone() };
            ((line.0[0].as_str(), discriminator), line)
        });
        let mut index = BTreeMap::new();
        index.extend(entries);
        index
    }
}

/// Reads the non-blank lines of `path`, each stripped of surrounding whitespace.
fn read_lines(path: &Path, field_count: usize) -> Result<Vec<Line>, FileError> {
    let text = fs::read_to_string(path).map_err(|source| FileError::Read { path: path.into(), source })?;
    let parse_line = |(line, number): (&str, usize)| {
        let fields: Vec<String> = line.trim().split('\t').map(String::from).collect();
        if fields.len() == field_count {
            Ok((fields, number))
        } else {
            Err(ParseErrorKind::FieldCountMismatch(field_count).at_line(path, number))
        }
    };
    text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty()).map(parse_line).collect()
}
