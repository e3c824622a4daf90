//! Loads a labeled file into memory.

use std::collections::HashMap;
use std::mem::take;
use std::path::{Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

use super::inversion::read_inverted;
use super::reader::Reader;
use crate::io::cell_heuristics::{is_majority, is_missing_form, is_spaced_phones};
use crate::io::detect::{detect_phone_spacing, detect_prenasalization, has_extra_spaces};
use crate::io::error::{FileError, ParseErrorKind, check_symbol_count};
use crate::io::extension::is_spreadsheet;
use crate::io::layout::{Layout, Phones};
use crate::io::options::ReadOptions;
use crate::io::phones::{WORD_BOUNDARY, segment_phones, split_variants, strip_brackets};
use crate::io::query::Query;
use crate::io::schema::ReadMode;
use crate::task::{Item, Notation, Row, normalize_whitespace};

/// Predictions override the phone spacing of the reference layout only with at least this many rows.
const MIN_ROWS_FOR_SPACING: usize = 5;

/// The contents of a file of gold rows or predictions.
#[derive(Clone, Debug)]
pub struct Table {
    /// The file that was read.
    pub path: PathBuf,
    /// The detected task and format.
    pub layout: Layout,
    /// The labeled rows in file order, including duplicates.
    pub rows: Vec<Row>,
    /// The one-based line number of each of `rows`.
    pub line_numbers: Vec<usize>,
    /// The variant probability of each of `rows`, unnormalized, as a lexicon gives it. 1 where none is given.
    pub probabilities: Vec<f32>,
    /// The items of a gold file whose target is missing.
    pub unlabeled: Vec<Item>,
    /// The targets of a gold file that have no item, which are the unlabeled items of the inverse task.
    pub(super) inverse_unlabeled: Vec<Item>,
    /// The rows of a gold file whose origin marker is `model-labelled`. They are not in `rows`.
    pub pseudo_labeled: Vec<Row>,
    /// For a file of predictions, the original input text of each of `rows`. Otherwise empty.
    pub queries: Vec<Query>,
    pub(crate) notation: Notation,
    /// The targets that `--literal-value` declares not to be missing-value markers.
    literal_values: Vec<String>,
    /// Descriptions of the detected format, for the summary line.
    pub(crate) notes: Vec<String>,
}

impl Table {
    /// The rows with a given probability other than 1. A negative value is not a probability, and only orders variants.
    pub fn list_variant_probabilities(&self) -> Vec<(Row, f32)> {
        let rows = self.rows.iter().zip(self.probabilities.iter().copied());
        let weighted =
            rows.filter(|&(_, probability)| probability != 1.0 && (0.0..f32::INFINITY).contains(&probability));
        weighted.map(|(row, probability)| (row.clone(), probability)).collect()
    }

    /// Whether `--literal-value` names the in-memory `target`.
    pub(crate) fn is_literal_value(&self, target: &str) -> bool {
        self.literal_values.iter().any(|value| value.nfd().eq(self.layout.format_target(target).nfd()))
    }

    /// Fails if every row is pseudo-labeled.
    pub(crate) fn require_gold_rows(self) -> Result<Self, FileError> {
        if self.rows.is_empty() { Err(ParseErrorKind::NoGoldRows.in_file(&self.path)) } else { Ok(self) }
    }

    /// Sorts the variants of each item by descending probability, within the indices that the item occupies.
    pub(crate) fn sort_variants(&mut self) {
        if self.probabilities.iter().all(|&probability| probability == 1.0) {
            return;
        }
        let mut indices_by_item: HashMap<&Item, Vec<usize>> = HashMap::new();
        for (index, row) in self.rows.iter().enumerate() {
            indices_by_item.entry(&row.item).or_default().push(index);
        }
        let mut permutation = vec![0; self.rows.len()];
        for indices in indices_by_item.into_values() {
            let mut sorted_indices = indices.clone();
            sorted_indices.sort_by(|&left, &right| self.probabilities[right].total_cmp(&self.probabilities[left]));
            for (new_index, old_index) in indices.into_iter().zip(sorted_indices) {
                permutation[new_index] = old_index;
            }
        }
        self.rows = permutation.iter().map(|&index| self.rows[index].clone()).collect();
        self.line_numbers = permutation.iter().map(|&index| self.line_numbers[index]).collect();
        self.probabilities = permutation.iter().map(|&index| self.probabilities[index]).collect();
    }

    /// Returns one line with the path, the row count, the task, the columns and the notes.
    pub fn format_summary(&self) -> String {
        let (row_count, task) = (self.rows.len(), self.layout.task);
        let noun = if row_count == 1 { "row" } else { "rows" };
        let (column_names, notes) = (self.layout.get_column_names().join(", "), self.notes.join("; "));
        format!("{}: {row_count} {task} {noun} ({column_names}); {notes}", self.path.display())
    }

    fn push_row(&mut self, row: Row, line_number: usize, probability: f32) {
        self.rows.push(row);
        self.line_numbers.push(line_number);
        self.probabilities.push(probability);
    }

    /// Records `spacing` in the layout, and segments joined phones. Their original spaces become `WORD_BOUNDARY`.
    fn apply_phone_spacing(&mut self, spacing: Phones, options: &ReadOptions) {
        self.layout.phones = spacing;
        if spacing == Phones::Joined {
            self.notes.push("phones written without spaces".into());
            let inherited = options.conventions.as_ref().and_then(|conventions| conventions.has_prenasalization);
            let has_prenasalization = inherited.unwrap_or_else(|| detect_prenasalization(&self.rows));
            let separator = self.layout.task.target_tokenizer.get_separator();
            let boundary = [separator, WORD_BOUNDARY, separator].concat();
            for row in &mut self.rows {
                // A single row may have spaces between its phones, which are not boundaries.
                let is_segmented = has_extra_spaces(row) && is_spaced_phones(&row.target);
                let words = row.target.split(' ').map(|word| segment_phones(word, has_prenasalization).join(separator));
                row.target = words.collect::<Vec<_>>().join(if is_segmented { separator } else { &boundary });
            }
        }
    }
}

/// Reads a gold file. Detects its task and columns unless `options` specifies them.
pub fn read_table(path: &Path, options: &ReadOptions) -> Result<Table, FileError> {
    read_gold_table(path, options, None)?.require_gold_rows()
}

/// Reads a gold file for the task of `layout`, which also breaks ties in detection.
pub fn read_table_with_layout(path: &Path, options: &ReadOptions, layout: &Layout) -> Result<Table, FileError> {
    read_gold_table(path, options, Some(layout))
}

/// Reads predictions for a gold file of `layout`. Rows with an empty target are kept.
/// `options.columns` describes the gold file, and is ignored.
pub fn read_predictions(path: &Path, options: &ReadOptions, layout: &Layout) -> Result<Table, FileError> {
    read_prediction_table(path, &ReadOptions { columns: None, ..options.clone() }, Some(layout))
}

/// Reads predictions without a gold file. Detects their task and columns unless `options` specifies them.
pub fn read_predictions_without_layout(path: &Path, options: &ReadOptions) -> Result<Table, FileError> {
    read_prediction_table(path, options, None)
}

fn read_prediction_table(
    path: &Path,
    options: &ReadOptions,
    reference_layout: Option<&Layout>,
) -> Result<Table, FileError> {
    if let Some(result) =
        read_inverted(options, reference_layout, |options, layout| read_prediction_table(path, options, layout))
    {
        return result;
    }
    let (mut table, _) = read_all_rows(path, options, reference_layout, ReadMode::Unchecked)?;
    if table.layout.task.has_phone_targets() {
        // Inaccurate predictions are weak evidence, so they override the reference only if none has an extra space.
        let is_conclusive = reference_layout.is_none()
            || (table.rows.len() >= MIN_ROWS_FOR_SPACING && !table.rows.iter().any(has_extra_spaces));
        let detected = detect_phone_spacing(&table.rows).filter(|_| is_conclusive);
        let spacing = options.phones.or(detected).or(reference_layout.map(|layout| layout.phones));
        table.apply_phone_spacing(spacing.unwrap_or(Phones::Spaced), options);
    }
    Ok(table)
}

fn read_gold_table(path: &Path, options: &ReadOptions, reference_layout: Option<&Layout>) -> Result<Table, FileError> {
    if let Some(result) =
        read_inverted(options, reference_layout, |options, layout| read_gold_table(path, options, layout))
    {
        return result;
    }
    let (mut table, pseudo_label_mask) = read_all_rows(path, options, reference_layout, ReadMode::Gold)?;
    let task = table.layout.task;
    if task.has_phone_targets() {
        let spacing = options.phones.or_else(|| detect_phone_spacing(&table.rows));
        let spacing = spacing.or(reference_layout.map(|layout| layout.phones));
        table.apply_phone_spacing(spacing.unwrap_or(Phones::Spaced), options);
    }
    let (line_numbers, probabilities) = (take(&mut table.line_numbers), take(&mut table.probabilities));
    for (index, row) in take(&mut table.rows).into_iter().enumerate() {
        let symbol_count = task.target_tokenizer.split(&row.target.nfd().collect::<String>()).len();
        check_symbol_count(&row.target, symbol_count).map_err(|kind| kind.at_line(path, line_numbers[index]))?;
        if pseudo_label_mask[index] {
            table.pseudo_labeled.push(row);
        } else {
            table.push_row(row, line_numbers[index], probabilities[index]);
        }
    }
    if !table.pseudo_labeled.is_empty() {
        table.notes.push(format!("{} more are model-labelled", table.pseudo_labeled.len()));
    }
    Ok(table)
}

/// Returns a table whose `rows` include the pseudo-labeled ones, and a mask that is true for those.
fn read_all_rows(
    path: &Path,
    options: &ReadOptions,
    reference_layout: Option<&Layout>,
    mode: ReadMode,
) -> Result<(Table, Vec<bool>), FileError> {
    let mut reader = Reader::open(Some(path), options, reference_layout, mode)?;
    let Some(layout) = reader.get_layout() else {
        // Without a schema, the file is empty or starts with undecodable lines.
        return Err(reader.find_map(Result::err).unwrap_or_else(|| ParseErrorKind::Empty.at_line(path, 1)));
    };
    let (task, is_gold) = (layout.task, mode == ReadMode::Gold);
    let mut table = Table {
        path: path.into(),
        layout,
        rows: Vec::new(),
        line_numbers: Vec::new(),
        probabilities: Vec::new(),
        unlabeled: Vec::new(),
        inverse_unlabeled: Vec::new(),
        pseudo_labeled: Vec::new(),
        queries: Vec::new(),
        notation: Notation::default(),
        literal_values: options.literal_values.iter().map(|value| normalize_whitespace(value)).collect(),
        notes: take(&mut reader.notes),
    };
    let mut pseudo_label_mask = Vec::new();
    // Paradigms have gaps, and an additional spreadsheet may be partly completed output of `suggest`.
    let allows_missing_targets = task.has_features || (reference_layout.is_some() && is_spreadsheet(path));
    for entry in reader {
        let entry = entry?;
        table.notation.record_features(&entry.query.item, &entry.query.features);
        table.queries.extend((!is_gold).then(|| entry.query.clone()));
        let (item, target) = (entry.query.item, normalize_whitespace(&entry.target));
        let is_missing = target.is_empty() || (task.has_features && is_missing_form(&target));
        if item.source.is_empty() {
            table.inverse_unlabeled.extend((!is_missing).then(|| Item::new(&target, "")));
        } else if !is_missing || !is_gold {
            let variants =
                if task.has_phone_targets() { split_variants(&item.source, &target) } else { vec![&*target] };
            // Only the first variant of a prediction counts.
            for variant in variants.into_iter().take(if is_gold { usize::MAX } else { 1 }) {
                pseudo_label_mask.push(entry.is_pseudo_labeled);
                table.push_row(Row { item: item.clone(), target: variant.to_owned() }, entry.line, entry.probability);
            }
        } else if allows_missing_targets || entry.is_marked_missing {
            table.unlabeled.push(item);
        } else {
            let kind = ParseErrorKind::MissingTarget { source_text: entry.query.source, target_name: task.target_name };
            return Err(kind.at_line(path, entry.line));
        }
    }
    if task.has_phone_targets() && is_majority(&table.rows, |row| strip_brackets(&row.target).is_some()) {
        table.notes.push("slashes or brackets around phones ignored".into());
        for row in &mut table.rows {
            row.target = strip_brackets(&row.target).unwrap_or(&row.target).to_owned();
        }
    }
    match (table.rows.len(), table.unlabeled.len() + table.inverse_unlabeled.len()) {
        (0, 0) => return Err(ParseErrorKind::Empty.at_line(path, 1)),
        (0, _) if table.unlabeled.is_empty() => return Err(ParseErrorKind::MissingSource.in_file(path)),
        (0, _) => return Err(ParseErrorKind::NoTargets.in_file(path)),
        (_, 0) => {}
        (_, unlabeled_count) => table.notes.push(format!("{unlabeled_count} more without an answer")),
    }
    Ok((table, pseudo_label_mask))
}
