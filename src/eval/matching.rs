//! Matches predictions to gold rows by input, never by position.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use unicode_normalization::UnicodeNormalization;

use super::analysis::add_analysis_scores;
use super::error::{EvalError, MAX_TARGETS_PER_INPUT};
use super::scores::{GoldTargets, Scores, tokenize};
use crate::io::{ReadOptions, Table, read_predictions, read_table};
use crate::task::{Item, TaskSpec};

/// Reads both files with the same feature columns.
pub(super) fn read_gold_and_predictions(
    gold_path: &Path,
    predicted_path: &Path,
    options: &ReadOptions,
) -> Result<(Table, Table), EvalError> {
    let gold = read_table(gold_path, options)?;
    let predicted = read_matching_predictions(predicted_path, options, &gold);
    let match_count = predicted.as_ref().map_or(0, |predicted| count_matching_rows(&gold, predicted));
    if options.task.is_none()
        && gold.layout.task.has_features
        && let Ok(predicted) = &predicted
        && count_matching_rows(predicted, &gold) < predicted.rows.len()
        && collect_targets(&gold) == collect_targets(predicted)
    {
        // The files share their forms rather than their lemmas and features, so the forms were the inputs.
        let [mut gold, mut predicted] = [&gold, predicted].map(|table| table.clone().invert());
        (gold.layout.task, predicted.layout.task) = (TaskSpec::ANALYSIS, TaskSpec::ANALYSIS);
        return Ok((gold, predicted));
    }
    // The gold rows may be too few to show which columns were features in training. The predictions repeat those
    // features, so the gold file is read again with their conventions.
    if match_count < gold.rows.len()
        && options.is_rereadable(gold_path)
        && options.is_rereadable(predicted_path)
        && let Ok(predicted) = read_predictions(predicted_path, options, &gold.layout)
        && let Ok(gold) = read_table(gold_path, &options.with_reference_rows(&predicted.rows))
        && count_matching_rows(&gold, &predicted) > match_count
    {
        check_target_counts(&gold)?;
        return Ok((gold, predicted));
    }
    Ok((gold, predicted?))
}

/// Reads predictions for the rows of `gold`. Fails if they have no input in common.
pub(crate) fn read_matching_predictions(path: &Path, options: &ReadOptions, gold: &Table) -> Result<Table, EvalError> {
    check_target_counts(gold)?;
    let options = options.with_reference_rows(&gold.rows);
    let mut predicted = read_predictions(path, &options, &gold.layout)?;
    let match_count = count_matching_rows(&predicted, gold);
    // Predictions have the column order of their training file, which may be the reverse of the gold file's.
    if match_count < predicted.rows.len()
        && let Ok(swapped) = read_predictions(path, &options, &gold.layout.swap_source_and_target())
        && count_matching_rows(&swapped, gold) > match_count
    {
        predicted = swapped;
    } else if match_count == 0 {
        return Err(EvalError::NoCommonInputs { gold: gold.path.clone(), predicted: path.into() });
    }
    Ok(predicted)
}

pub(super) fn score_tables(gold: &Table, predicted: &Table) -> Result<Scores, EvalError> {
    let items: Vec<_> = iter_items(gold).collect();
    let gold_items: HashSet<_> = items.iter().copied().collect();
    let extra_pairs = iter_items(predicted).filter(|item| !gold_items.contains(item)).map(|item| (item, None));
    let (task, targets) = (gold.layout.task, match_predictions(&items, predicted)?);
    let pairs = iter_items(gold).zip(targets.iter().copied());
    let mut scores = GoldTargets::new(task, &gold.rows).compute_scores(pairs.chain(extra_pairs));
    if task.has_target_features {
        add_analysis_scores(&mut scores, gold, predicted);
    } else if task.is_plain_text() {
        let split = |target| tokenize(target, task.target_tokenizer);
        let pairs = gold.rows.iter().zip(targets);
        let correct_count = pairs.filter(|(row, target)| target.map(split) == Some(split(&row.target))).count();
        scores.token_accuracy = Some(100.0 * correct_count as f64 / gold.rows.len().max(1) as f64);
    }
    Ok(scores)
}

fn collect_targets(table: &Table) -> HashSet<String> {
    table.rows.iter().map(|row| row.target.nfd().collect()).collect()
}

/// Returns, for each gold row, whether its prediction is correct.
pub(super) fn compute_correct_mask(gold: &Table, predicted: &Table) -> Result<Vec<bool>, EvalError> {
    let (gold_targets, items) = (GoldTargets::new(gold.layout.task, &gold.rows), iter_items(gold).collect::<Vec<_>>());
    let pairs = match_predictions(&items, predicted)?.into_iter().zip(items);
    Ok(pairs.map(|(prediction, item)| prediction.is_some_and(|target| gold_targets.is_correct(item, target))).collect())
}

/// Returns the predicted target for each of `items`. An item may have different predictions only if it occurs
/// equally often in `items` and in `predicted`. Its occurrences are then paired in order.
/// With target features, its predictions are an n-best list instead, and the first one is returned.
pub(crate) fn match_predictions<'a>(items: &[&Item], predicted: &'a Table) -> Result<Vec<Option<&'a str>>, EvalError> {
    let (indices_by_item, rows_by_item) = (group_indices(items.iter().copied()), group_indices(iter_items(predicted)));
    let get_target = |row_index: usize| predicted.rows[row_index].target.as_str();
    let mut targets = vec![None; items.len()];
    let distinct_items = items.iter().enumerate().filter(|&(index, item)| indices_by_item[item][0] == index);
    for (_, item) in distinct_items {
        let (item_indices, Some(row_indices)) = (&indices_by_item[item], rows_by_item.get(item)) else { continue };
        let row_indices = if predicted.layout.task.has_target_features { &row_indices[..1] } else { row_indices };
        let first_index = row_indices[0];
        let conflict = row_indices.iter().find(|&&index| !get_target(index).nfd().eq(get_target(first_index).nfd()));
        if let Some(&conflict_index) = conflict.filter(|_| row_indices.len() != item_indices.len()) {
            return Err(EvalError::ConflictingPredictions {
                path: predicted.path.clone(),
                line: predicted.line_numbers[conflict_index],
                first_line: predicted.line_numbers[first_index],
                input: item.source.nfc().collect(),
            });
        }
        for (occurrence, &index) in item_indices.iter().enumerate() {
            targets[index] = Some(get_target(*row_indices.get(occurrence).unwrap_or(&first_index)));
        }
    }
    Ok(targets)
}

fn check_target_counts(gold: &Table) -> Result<(), EvalError> {
    let mut targets_by_item: HashMap<&Item, HashSet<&str>> = HashMap::new();
    for (row, &line) in gold.rows.iter().zip(&gold.line_numbers) {
        let targets = targets_by_item.entry(&row.item).or_default();
        if targets.insert(&row.target) && targets.len() > MAX_TARGETS_PER_INPUT {
            let input = row.item.source.nfc().collect();
            return Err(EvalError::TooManyTargets { path: gold.path.clone(), line, input });
        }
    }
    Ok(())
}

/// Counts the rows of `table` whose item occurs in `other`.
fn count_matching_rows(table: &Table, other: &Table) -> usize {
    let other_items: HashSet<_> = iter_items(other).collect();
    iter_items(table).filter(|item| other_items.contains(item)).count()
}

fn iter_items(table: &Table) -> impl Iterator<Item = &Item> {
    table.rows.iter().map(|row| &row.item)
}

/// Maps each distinct item to the indices of its occurrences, in ascending order.
fn group_indices<'a>(items: impl Iterator<Item = &'a Item>) -> HashMap<&'a Item, Vec<usize>> {
    let mut indices_by_item = HashMap::<_, Vec<_>>::new();
    for (index, item) in items.enumerate() {
        indices_by_item.entry(item).or_default().push(index);
    }
    indices_by_item
}
