//! `wordchoir augment`: exports new rows whose confidence is above a threshold.

use super::files::{CHUNK_SIZE, FileOptions};
use super::fill::FilledForm;
use super::new_items::collect_new_items;
use super::origin_columns::OriginColumns;
use crate::cancellation::Stop;
use crate::error::{Error, Result};
use crate::inference::{Answer, TrainedRun};
use crate::progress::Observer;

/// The thresholds that are reported beside the requested one, where they are lower.
const ALTERNATIVE_THRESHOLDS: [f32; 6] = [0.95, 0.9, 0.8, 0.7, 0.5, 0.0];

/// The options of `wordchoir augment`. Build them with `..Default::default()`, since they may gain fields.
#[derive(Clone, Debug)]
pub struct AugmentOptions {
    /// The maximum number of items to label, as in `--items`.
    pub max_item_count: usize,
    /// Rows with a lower confidence are omitted.
    pub min_confidence: f32,
    /// Whether the training rows precede the model-labelled ones.
    pub with_gold: bool,
}

impl Default for AugmentOptions {
    fn default() -> Self {
        Self { max_item_count: 20_000, min_confidence: 0.9, with_gold: false }
    }
}

/// The rows whose confidence is at least `min_confidence`.
#[derive(Clone, Copy, Debug)]
pub struct ThresholdStats {
    pub min_confidence: f32,
    pub row_count: usize,
    pub expected_error_count: f32,
}

/// Passes each row to `emit_row`, and returns the confidence of every item, including those below the threshold.
/// The input of `files`, if there is one, lists the items to label.
pub fn label_new_items(
    run: &TrainedRun,
    files: &FileOptions,
    options: &AugmentOptions,
    (observe, stop): (Observer, &Stop),
    emit_row: &mut dyn FnMut(FilledForm) -> Result<()>,
) -> Result<Vec<f32>> {
    let mut queries = collect_new_items(run, files, options.max_item_count, observe, |item| {
        run.predictor.vocabulary.covers_item(item)
    })?;
    for row in run.directory.read_gold()?.train.into_iter().filter(|_| options.with_gold) {
        emit_row(FilledForm { query: run.format_item(&row.item), form: row.target, probability: None })?;
    }
    queries.sort_by(|a, b| a.item.cmp(&b.item));
    let mut confidences = Vec::with_capacity(queries.len());
    for chunk in queries.chunks(CHUNK_SIZE) {
        if stop.is_requested() {
            return Err(Error::Stopped);
        }
        let items: Vec<_> = chunk.iter().map(|query| query.item.clone()).collect();
        for (query, Answer { target, probability }) in chunk.iter().zip(run.predictor.predict_best(&items)?) {
            confidences.push(probability);
            if probability >= options.min_confidence {
                emit_row(FilledForm { query: query.clone(), form: target, probability: Some(probability) })?;
            }
        }
    }
    Ok(confidences)
}

/// Returns the statistics for the requested threshold, and then for lower ones. The last covers every item.
pub fn export_rows(
    run: &TrainedRun,
    files: &FileOptions,
    options: &AugmentOptions,
    with_confidence: bool,
    observe: Observer,
) -> Result<Vec<ThresholdStats>> {
    let columns = OriginColumns { with_confidence };
    let mut writer = files.create_writer(run, &columns.list_names())?;
    let confidences = label_new_items(run, files, options, (observe, &Stop::default()), &mut |row| {
        Ok(writer.write_prediction(&row.query, &row.form, &columns.create_cells(row.probability))?)
    })?;
    writer.finish()?;

    let compute_stats = |min_confidence: f32| {
        let probabilities = confidences.iter().copied().filter(|&value| value >= min_confidence);
        let expected_error_count = probabilities.clone().fold(0.0, |sum, probability| sum + (1.0 - probability));
        ThresholdStats { min_confidence, row_count: probabilities.count(), expected_error_count }
    };
    let lower_thresholds = ALTERNATIVE_THRESHOLDS.into_iter().filter(|&threshold| threshold < options.min_confidence);
    Ok([options.min_confidence].into_iter().chain(lower_thresholds).map(compute_stats).collect())
}
