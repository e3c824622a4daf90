//! The scores of a task whose targets are a lemma and its features.

use std::collections::HashMap;

use super::scores::Scores;
use crate::io::Table;
use crate::task::{Item, Row, split_target};

/// Maps each form to its readings in file order. A reading is an `Item`, so that equal ones compare equal.
fn group_readings(rows: &[Row]) -> HashMap<&Item, Vec<Item>> {
    let mut readings = HashMap::<_, Vec<_>>::new();
    for row in rows {
        readings.entry(&row.item).or_default().push(parse_reading(row));
    }
    readings
}

fn parse_reading(row: &Row) -> Item {
    let (lemma, features) = split_target(&row.target);
    Item::new(lemma, features)
}

/// Sets the lemma accuracy, the feature accuracy and the recall of `scores`. A form's first prediction is its answer.
pub(super) fn add_analysis_scores(scores: &mut Scores, gold: &Table, predicted: &Table) {
    let [gold_readings, predicted_readings] = [gold, predicted].map(|table| group_readings(&table.rows));
    let compute_percentage = |is_correct: &dyn Fn(&Row, &[Item]) -> bool| {
        let check_row =
            |row: &&Row| predicted_readings.get(&row.item).is_some_and(|readings| is_correct(row, readings));
        Some(100.0 * gold.rows.iter().filter(check_row).count() as f64 / gold.rows.len().max(1) as f64)
    };
    let iter_gold = |row: &Row| gold_readings[&row.item].iter();
    scores.lemma_accuracy =
        compute_percentage(&|row, readings| iter_gold(row).any(|expected| expected.source == readings[0].source));
    scores.feature_accuracy =
        compute_percentage(&|row, readings| iter_gold(row).any(|expected| expected.features == readings[0].features));
    scores.recall = compute_percentage(&|row, readings| readings.contains(&parse_reading(row)));
}
