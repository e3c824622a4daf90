//! Combines the detectors into the schema of a file.

use std::collections::HashSet;

use super::analysis_queries::detect_analysis_queries;
use super::columns::ColumnDetector;
use super::feature_columns::FeatureColumnResolver;
use super::header::{Header, is_paradigm_table_header, is_probability_name};
use super::hints::Hints;
use super::task::detect_task;
use crate::io::cell_heuristics::{
    is_blank, is_decimal, is_feature_list, is_majority, is_spaced_phones, is_transcription,
};
use crate::io::decode::record::{Record, remove_inline_probabilities};
use crate::io::error::ParseErrorKind;
use crate::io::schema::{ColumnIndices, ReadMode, Schema};
use crate::task::TaskSpec;

/// The maximum number of ignored columns that the notes list.
const MAX_IGNORED_COLUMN_NOTES: usize = 8;

/// The records from which a schema is detected.
pub struct Sample<'a> {
    pub header: Option<&'a Record>,
    /// The record that error messages quote.
    pub first_record: &'a Record,
    /// The leading data records.
    pub records: &'a [&'a Record],
    /// Later records, which are used only to find additional feature columns.
    pub remaining_records: &'a [&'a Record],
    pub is_csv: bool,
    /// Whether a space separates the cells, as only a pronouncing dictionary allows.
    pub is_dictionary: bool,
}

/// Returns the schema, and notes for the user on the columns that it ignores.
pub fn detect_schema(sample: &Sample, hints: &Hints) -> Result<(Schema, Vec<String>), ParseErrorKind> {
    if let Some(task) = hints.get_expected_task().filter(|task| task.has_target_features) {
        return detect_analysis_queries(sample, hints, task);
    }
    let header_cells = sample.header.map(|header| &header.cells[..]);
    let is_unnamed = header_cells.is_none() && hints.options.columns.is_none();
    let has_inline_probabilities = is_unnamed
        && !hints.expects_plain_text()
        && sample.records.iter().any(|record| has_inline_probability(&record.cells));
    let rows = sample.records.iter().map(|record| record.cells.clone());
    let rows: Vec<_> =
        if has_inline_probabilities { rows.map(remove_inline_probabilities).collect() } else { rows.collect() };
    let header = header_cells.map(|cells| Header::new(cells, hints)).unwrap_or_default();
    let detector = ColumnDetector { rows: &rows, header: &header, hints };
    let (task, mut columns) = detect_task_and_columns(&detector, &sample.first_record.cells)?;
    if task.is_plain_text() && hints.get_expected_task().is_none() {
        // The columns were assigned as those of a lexicon.
        return detect_schema(sample, &hints.with_task(if sample.is_dictionary { TaskSpec::G2P } else { task }));
    }

    let mut qualifiers = Vec::new();
    if task.has_features && !has_inline_probabilities {
        if is_lexicon(&detector, &columns) {
            return Err(ParseErrorKind::TaskMismatch {
                detected: TaskSpec::G2P.display_name,
                expected: task.display_name,
            });
        }
        let all_rows = sample.records.iter().chain(sample.remaining_records).map(|record| &record.cells[..]);
        let rows = all_rows.filter(|&cells| Some(cells) != header_cells).collect();
        qualifiers = FeatureColumnResolver { rows, header_cells, header: &header, hints }.resolve(&mut columns)?;
    }
    let targets = rows.iter().filter_map(|row| row.get(columns.target?));
    let mut phone_inventory = HashSet::new();
    if task.has_phone_targets() && is_majority(targets.clone(), |target| is_spaced_phones(target)) {
        phone_inventory.extend(targets.flat_map(|target| task.target_tokenizer.split(target)).map(String::from));
    }

    let mut widths: Vec<_> = rows.iter().map(Vec::len).collect();
    widths.sort_unstable();
    let expected_width = header_cells.map(<[_]>::len).or(widths.get(widths.len() / 2).copied());
    let is_unnamed_csv = sample.is_csv && is_unnamed;
    let first_strict_column = if hints.options.columns.is_some() {
        None
    } else if is_unnamed_csv {
        // A surplus column is probably part of a cell that lacks its quotes.
        Some(0)
    } else {
        expected_width.filter(|_| sample.is_csv || (hints.is_gold() && !task.has_features))
    };

    let probability_column = header_cells
        .filter(|_| task.has_phone_targets() && hints.options.columns.is_none())
        .and_then(|cells| cells.iter().position(|cell| is_probability_name(cell)));
    let (origin_columns, ignored_columns): (Vec<_>, Vec<_>) = (0..widths.last().copied().unwrap_or(0))
        .filter(|&column| columns.get_role(column).is_none() && Some(column) != probability_column)
        .filter(|&column| detector.iter_values(column).next().is_some())
        .partition(|&column| detector.is_origin_column(column));
    let format_note = |column: usize| match header_cells.and_then(|cells| cells.get(column)) {
        Some(name) => format!("column {name:?} ignored"),
        None => format!("column {} ignored", column + 1),
    };
    let mut notes: Vec<_> = ignored_columns.into_iter().take(MAX_IGNORED_COLUMN_NOTES).map(format_note).collect();
    if has_inline_probabilities || probability_column.is_some() {
        notes.push("with variant probabilities".into());
    }
    let schema = Schema {
        task,
        mode: hints.mode,
        columns,
        qualifiers,
        origin_column: origin_columns.first().copied().filter(|_| hints.mode != ReadMode::Stream),
        probability_column,
        has_inline_probabilities,
        first_strict_column,
        is_unnamed_csv,
        phone_inventory,
    };
    Ok((schema, notes))
}

/// Returns the expected task if there is one, and fails if the columns contradict it.
fn detect_task_and_columns(
    detector: &ColumnDetector,
    first_cells: &[String],
) -> Result<(TaskSpec, ColumnIndices), ParseErrorKind> {
    let ColumnDetector { rows, header, hints } = detector;
    let has_any_cell = |predicate: fn(&str) -> bool| rows.iter().flatten().any(|cell| predicate(cell));
    let user_columns = hints.options.columns.as_ref();
    if hints.is_gold()
        && user_columns.is_none()
        && is_paradigm_table_header(first_cells)
        && !has_any_cell(is_feature_list)
    {
        return Err(ParseErrorKind::ParadigmTable);
    }
    let columns = user_columns.map(ColumnIndices::from_roles).or_else(|| detector.detect_columns());
    let columns = columns.ok_or_else(|| ParseErrorKind::AmbiguousColumns(first_cells.to_vec()))?;
    let has_features = !columns.features.is_empty();
    match hints.get_expected_task() {
        Some(expected) if expected.has_features == has_features => Ok((expected, columns)),
        Some(expected) if expected.has_features && columns.target.is_none() => {
            Err(ParseErrorKind::MissingFeatures(first_cells[0].clone()))
        }
        Some(expected) => Err(ParseErrorKind::TaskMismatch {
            detected: detect_task(detector, &columns).display_name,
            expected: expected.display_name,
        }),
        None if !has_features
            && user_columns.is_none()
            && header.has_features.is_none()
            && header.has_form_column
            && !header.has_generic_names
            && !has_any_cell(is_spaced_phones) =>
        {
            Err(ParseErrorKind::MissingFeatureColumn)
        }
        None => Ok((detect_task(detector, &columns), columns)),
    }
}

/// Whether the feature column of a two-column file holds transcriptions that are not features of the reference file.
fn is_lexicon(detector: &ColumnDetector, columns: &ColumnIndices) -> bool {
    let (Some(conventions), None, &[column]) =
        (&detector.hints.options.conventions, columns.target, &columns.features[..])
    else {
        return false;
    };
    let cells = detector.rows.iter().filter_map(|row| row.get(column));
    is_majority(cells, |cell| is_transcription(cell) && !conventions.has_features(cell))
}

/// Whether the second cell is a decimal, and the third is not blank.
fn has_inline_probability(cells: &[String]) -> bool {
    matches!(cells, [_, probability, next_cell, ..] if is_decimal(probability) && !is_blank(next_cell))
}
