//! `wordchoir fill`: reads partial paradigms from a file, and writes them completed.

mod cells;
mod known_features;
mod paradigms;
mod table;

use std::path::Path;

pub use cells::{CellFiller, CellForms};
pub use paradigms::{FillCounts, FilledForm, check_task, complete_paradigms};
pub use table::{CompletedTable, complete_table};

use super::files::{FileOptions, check_outside_runs};
use super::origin_columns::OriginColumns;
use crate::error::Result;
use crate::inference::TrainedRun;
use crate::io::{
    ExportedForm, FillInput, ParadigmRow, TableOutput, read_fill_input, write_filled_table, write_hunspell,
    write_paralex, write_unimorph,
};
use crate::task::normalize_whitespace;

/// The number of answers for a cell of a workbook: the prediction, and the alternatives in its note.
const NOTE_ANSWER_COUNT: usize = 3;

pub enum FillFormat<'a> {
    /// A paradigm table if the input is one, and otherwise rows with their origin.
    Input { with_confidence: bool },
    /// Predictions below `min_confidence` are left out.
    Export { format: ExportFormat<'a>, min_confidence: f32 },
}

pub enum ExportFormat<'a> {
    Unimorph,
    /// `language` is an ISO 639 code.
    Paralex {
        directory: &'a Path,
        language: &'a str,
    },
    Hunspell {
        path: &'a Path,
    },
}

/// Writes every cell of each lemma of the input, or else of the training rows. Also returns notes for the user.
pub fn fill_paradigms(run: &TrainedRun, files: &FileOptions, format: &FillFormat) -> Result<(FillCounts, Vec<String>)> {
    paradigms::check_task(run)?;
    check_outside_runs(files.output)?;
    let (options, path) = (run.extend_read_options(&files.reading), files.input.unwrap_or(Path::new("")));
    let input = files.input.map(|path| read_fill_input(path, &options, run.directory.get_layout())).transpose()?;
    let rows = match input {
        Some(FillInput::Table(table)) => {
            let has_notes =
                files.output.and_then(Path::extension).is_some_and(|name| name.eq_ignore_ascii_case("xlsx"));
            let mut completed = complete_table(run, &table, if has_notes { NOTE_ANSWER_COUNT } else { 1 })?;
            match *format {
                FillFormat::Input { with_confidence } => {
                    let output = TableOutput { path: files.output, force: files.force, with_confidence };
                    write_filled_table(&table, &completed.fillings, &output)?;
                }
                FillFormat::Export { ref format, min_confidence } => {
                    let notes = export_forms(completed.list_forms(&table), files, format, min_confidence)?;
                    completed.notes.extend(notes);
                }
            }
            return Ok((completed.counts, completed.notes));
        }
        Some(FillInput::Rows(rows)) => Some(rows),
        None => None,
    };
    match *format {
        FillFormat::Input { with_confidence } => Ok((write_rows(run, rows, files, with_confidence)?, Vec::new())),
        FillFormat::Export { ref format, min_confidence } => {
            let mut forms = Vec::new();
            let counts = complete_paradigms(run, rows, path, &mut |FilledForm { query, form, probability }| {
                let [lemma, features] = [query.source, query.features].map(|text| normalize_whitespace(&text));
                forms.push(ExportedForm { lemma, form, features, inflection_class: None, probability });
                Ok(())
            })?;
            Ok((counts, export_forms(forms, files, format, min_confidence)?))
        }
    }
}

fn write_rows(
    run: &TrainedRun,
    rows: Option<Vec<ParadigmRow>>,
    files: &FileOptions,
    with_confidence: bool,
) -> Result<FillCounts> {
    let columns = OriginColumns { with_confidence };
    let mut writer = files.create_writer(run, &columns.list_names())?;
    let counts = complete_paradigms(run, rows, files.input.unwrap_or(Path::new("")), &mut |filled: FilledForm| {
        Ok(writer.write_prediction(&filled.query, &filled.form, &columns.create_cells(filled.probability))?)
    })?;
    writer.finish()?;
    Ok(counts)
}

/// Returns notes for the user.
fn export_forms(
    mut forms: Vec<ExportedForm>,
    files: &FileOptions,
    format: &ExportFormat,
    min_confidence: f32,
) -> Result<Vec<String>> {
    let form_count = forms.len();
    forms.retain(|form| form.probability.is_none_or(|probability| probability >= min_confidence));
    let omitted_count = form_count - forms.len();
    let mut notes = Vec::from_iter(
        (omitted_count > 0).then(|| format!("predictions left out for their confidence: {omitted_count}")),
    );
    match *format {
        ExportFormat::Unimorph => notes.extend(write_unimorph(&forms, files.output, files.force)?),
        ExportFormat::Paralex { directory, language } => write_paralex(&forms, directory, language, files.force)?,
        ExportFormat::Hunspell { path } => write_hunspell(&forms, path, files.force)?,
    }
    Ok(notes)
}
