//! Writes a paradigm table again with its empty cells filled, and marks the predictions.

use std::collections::{BTreeMap, HashSet};
use std::io::{self, Write};
use std::path::Path;

use super::output_file::{OutputFile, check_extension};
use super::table_text::format_text_table;
use super::table_workbook::{NEW_SHEET_NAME, create_workbook};
use super::writer::round_probability;
use super::xlsx_patch::{CellEdit, CellPosition, SheetPatch, patch_workbook};
use crate::io::error::FileError;
use crate::io::extension::has_extension;
use crate::io::origin::PSEUDO_LABELED;
use crate::io::paradigm_table::{CellState, Original, ParadigmTable};
use crate::io::prediction_list::{ENTRY_SEPARATOR, format_entry};

/// The least confidence of each shade, and its ARGB color. The colors get darker, so they also differ in grayscale.
const SHADES: [(f32, &str); 3] = [(0.9, "FFE3F4DE"), (0.6, "FFFFE89A"), (0.0, "FFF6B189")];

const NOTE_PREFIX: &str = "Model-labelled. Confidence: ";
const ALTERNATIVES_HEADING: &str = "Alternatives:";
const LEGEND: &str = "This column lists the predictions in each row, which train does not take as gold.\n\
    Confidence: green from 90%, yellow from 60%, orange below.\n\
    To correct a prediction, type over it. To confirm one, add (ok) after it.\n\
    To confirm a whole row, clear its cell in this column.";

/// An alternative with a lower probability is left out of the note.
const MIN_ALTERNATIVE_PROBABILITY: f32 = 0.005;

/// A longer list continues in another column, because an xlsx cell holds at most 32,767 UTF-16 code units.
const MAX_LIST_BYTES: usize = 32_000;

/// The new contents of a cell.
pub enum CellFilling {
    Gold(Vec<String>),
    /// At least one form with its probability, best first.
    Predicted(Vec<(String, f32)>),
}

pub struct TableOutput<'a> {
    /// Without it, standard output.
    pub path: Option<&'a Path>,
    pub force: bool,
    /// Whether the `model-labelled` column gives each prediction's confidence.
    pub with_confidence: bool,
}

/// `fillings` has an element for each of `table.cells`, which is `None` if the cell is to stay as it is.
pub fn write_filled_table(
    table: &ParadigmTable,
    fillings: &[Option<CellFilling>],
    output: &TableOutput,
) -> Result<(), FileError> {
    let path = output.path.unwrap_or(Path::new("standard output"));
    check_extension(path, &["tsv", "csv", "xlsx"])?;
    let (edits, reset_cells) = list_edits(table, fillings, output.with_confidence);
    let write_table = || -> io::Result<()> {
        let mut file = OutputFile::open(output.path, output.force)?;
        if has_extension(path, "xlsx") {
            let (workbook, sheet_name) = match &table.original {
                Original::Sheet(sheet) if has_extension(&table.path, "xlsx") => {
                    (std::fs::read(&table.path)?, sheet.name.as_str())
                }
                _ => (create_workbook(table, &edits).map_err(io::Error::other)?, NEW_SHEET_NAME),
            };
            let shades = &SHADES.map(|(_, color)| color);
            let patch = SheetPatch { sheet_name, edits: &edits, reset_cells: &reset_cells, shades, is_generated_note };
            file.write_all(&patch_workbook(&workbook, &patch)?)?;
        } else {
            file.write_all(format_text_table(table, &edits, path)?.as_bytes())?;
        }
        file.commit(None)
    };
    write_table().map_err(FileError::wrap_write_error(path))
}

/// Returns the cells that [`write_filled_table`] would write as text, with a row for each line of the input.
pub fn list_filled_cells(table: &ParadigmTable, fillings: &[Option<CellFilling>]) -> Vec<Vec<String>> {
    let (edits, _) = list_edits(table, fillings, false);
    let mut rows: Vec<Vec<String>> = Vec::new();
    for (line, cells) in table.list_rows() {
        rows.resize(line - 1, Vec::new());
        rows.push(cells.into_iter().map(String::from).collect());
    }
    let width = rows.iter().map(Vec::len).chain(edits.keys().map(|&(_, column)| column + 1)).max().unwrap_or(0);
    rows.iter_mut().for_each(|cells| cells.resize(width, String::new()));
    edits.into_iter().for_each(|((line, column), edit)| rows[line - 1][column] = edit.text);
    rows
}

/// Returns the cells that change, and those that are no longer predictions if they were.
fn list_edits(
    table: &ParadigmTable,
    fillings: &[Option<CellFilling>],
    with_confidence: bool,
) -> (BTreeMap<CellPosition, CellEdit>, HashSet<CellPosition>) {
    let (mut edits, mut reset_cells) = (BTreeMap::new(), HashSet::new());
    let mut lists: BTreeMap<usize, Vec<String>> = BTreeMap::new();
    for (cell, filling) in table.cells.iter().zip(fillings) {
        let (column, label) = &table.schema.cell_columns[cell.cell_index];
        let position = (cell.line, *column);
        let entry = match (filling, &cell.state) {
            (Some(CellFilling::Gold(forms)), _) => {
                edits.insert(position, CellEdit { text: forms.join(" / "), ..CellEdit::default() });
                continue;
            }
            (Some(CellFilling::Predicted(answers)), _) => {
                let (form, probability) = &answers[0];
                let shade = SHADES.iter().find(|(minimum, _)| probability >= minimum).map(|&(_, color)| color);
                edits.insert(
                    position,
                    CellEdit { text: form.clone(), shade, note: Some(format_note(answers)), format_column: None },
                );
                let confidence = with_confidence.then(|| format!("{:.4}", round_probability(*probability)));
                format_entry(label, form, confidence.as_deref())
            }
            (None, CellState::Predicted { form, .. }) => format_entry(label, form, None),
            (None, _) => {
                reset_cells.insert(position);
                continue;
            }
        };
        let chunks = lists.entry(cell.line).or_default();
        match chunks.last_mut().filter(|chunk| chunk.len() + entry.len() < MAX_LIST_BYTES) {
            Some(chunk) => chunk.extend([ENTRY_SEPARATOR, &entry]),
            None => chunks.push(entry),
        }
    }
    add_list_edits(table, lists, &mut edits);
    (edits, reset_cells)
}

/// Replaces the contents of the `model-labelled` columns with `lists`, by line. Appends columns as they are needed.
fn add_list_edits(
    table: &ParadigmTable,
    mut lists: BTreeMap<usize, Vec<String>>,
    edits: &mut BTreeMap<CellPosition, CellEdit>,
) {
    let schema = &table.schema;
    let mut columns = schema.prediction_columns.clone();
    let new_count = lists.values().map(Vec::len).max().unwrap_or(0).saturating_sub(columns.len());
    let header_line = table.records[schema.header_rows.end - 1].line;
    for column in (table.count_columns()..).take(new_count) {
        let (text, note) = (PSEUDO_LABELED.into(), Some(LEGEND.into()));
        let format_column = schema.cell_columns.last().map(|&(column, _)| column);
        edits.insert((header_line, column), CellEdit { text, shade: None, note, format_column });
        columns.push(column);
    }
    for row in table.cells.chunk_by(|left, right| left.line == right.line) {
        let record = &table.records[row[0].record_index];
        let mut chunks = lists.remove(&record.line).unwrap_or_default().into_iter();
        for &column in &columns {
            let text = chunks.next().unwrap_or_default();
            if text != record.get_value(column).unwrap_or("") {
                edits.insert((record.line, column), CellEdit { text, ..CellEdit::default() });
            }
        }
    }
}

fn format_note(answers: &[(String, f32)]) -> String {
    // Rounding down keeps the figure within its shade, and below 100%.
    let mut lines = vec![format!("{NOTE_PREFIX}{}%", (answers[0].1 * 100.0).floor())];
    // The runner-up is the likeliest correction, however improbable it is.
    let alternatives = answers
        .iter()
        .enumerate()
        .skip(1)
        .filter(|(rank, answer)| *rank == 1 || answer.1 >= MIN_ALTERNATIVE_PROBABILITY);
    lines.extend((answers.len() > 1).then(|| ALTERNATIVES_HEADING.into()));
    lines.extend(alternatives.map(|(_, (form, probability))| format!("{form} ({:.1}%)", probability * 100.0)));
    lines.join("\n")
}

/// False if the user has added any text to the note.
fn is_generated_note(note: &str) -> bool {
    let mut lines = note.trim().lines();
    lines.next().is_some_and(|line| line.starts_with(NOTE_PREFIX) && line.ends_with('%'))
        && lines.all(|line| line == ALTERNATIVES_HEADING || line.ends_with("%)"))
}
