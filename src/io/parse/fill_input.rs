//! Reads the input of `fill`: rows of partial paradigms, or a paradigm table.

use std::path::Path;

use super::entry::Entry;
use super::reader::Reader;
use super::unpivot::ParsedTable;
use crate::io::cell_heuristics::{DEFECTIVE_MARKER, are_unrelated, is_explicit_missing_marker, is_missing_form};
use crate::io::error::{FileError, ParseErrorKind};
use crate::io::layout::Layout;
use crate::io::options::ReadOptions;
use crate::io::paradigm_table::{CellState, ParadigmTable, TableCell};
use crate::io::query::Query;
use crate::io::schema::ReadMode;
use crate::task::normalize_whitespace;

/// A row of a partial paradigm, which is the input of `fill`.
#[derive(Clone, Debug)]
pub struct ParadigmRow {
    /// The one-based line number.
    pub line: usize,
    /// The lemma and the features.
    pub query: Query,
    /// The gold form. `None` if the form is missing or pseudo-labeled.
    pub form: Option<String>,
    /// Whether the origin marker is `model-labelled`.
    pub is_pseudo_labeled: bool,
    /// Whether the paradigm lacks this cell, so that it must not be filled.
    pub is_defective: bool,
}

pub enum FillInput {
    Rows(Vec<ParadigmRow>),
    Table(Box<ParadigmTable>),
}

/// Reads inflection rows in which the form is optional. A paradigm table gives the rows of its long form.
pub fn read_paradigm_rows(path: &Path, options: &ReadOptions, layout: &Layout) -> Result<Vec<ParadigmRow>, FileError> {
    collect_rows(Reader::open(Some(path), options, Some(layout), ReadMode::Unchecked)?, path)
}

fn collect_rows(reader: Reader, path: &Path) -> Result<Vec<ParadigmRow>, FileError> {
    let convert_entry = |Entry { line, query, target, is_pseudo_labeled, .. }| ParadigmRow {
        line,
        query,
        form: Some(normalize_whitespace(&target)).filter(|form| !is_pseudo_labeled && !is_missing_form(form)),
        is_pseudo_labeled,
        is_defective: target == DEFECTIVE_MARKER,
    };
    let rows = reader.map(|entry| entry.map(convert_entry)).collect::<Result<Vec<_>, _>>()?;
    if rows.is_empty() { Err(ParseErrorKind::Empty.at_line(path, 1)) } else { Ok(rows) }
}

/// Like [`read_paradigm_rows`], but keeps a paradigm table whole, so that it can be written again.
pub fn read_fill_input(path: &Path, options: &ReadOptions, layout: &Layout) -> Result<FillInput, FileError> {
    let mut reader = Reader::open_for_rewriting(path, options, layout)?;
    let Some((table, original)) = reader.paradigm_table.take() else {
        let rows = collect_rows(reader, path)?;
        check_markers(rows.iter().filter_map(|row| Some((row.line, &row.query, row.form.as_ref()?))), path, options)?;
        return Ok(FillInput::Rows(rows));
    };
    let (notes, mut cells) = (Vec::from_iter(table.describe_headings()), Vec::new());
    let ParsedTable { schema, records, rows, .. } = table;
    for row in rows {
        for (cell_index, (state, is_other_word_class)) in
            row.states.into_iter().zip(row.is_other_word_class).enumerate()
        {
            // The reader yields an entry for each variant of each cell, in this order.
            let entry_count = if let CellState::Given(variants) = &state { variants.len() } else { 1 };
            let last_entry = reader.by_ref().take(entry_count).try_fold(None, |_, entry| entry.map(Some))?;
            let Entry { line, query, .. } = last_entry.ok_or_else(|| ParseErrorKind::Empty.in_file(path))?;
            cells.push(TableCell {
                line,
                query,
                state,
                is_other_word_class,
                record_index: row.record_index,
                lemma_index: row.lemma_index,
                cell_index,
            });
        }
    }
    if cells.is_empty() {
        return Err(ParseErrorKind::Empty.at_line(path, 1));
    }
    let given_forms = cells.iter().flat_map(|cell| {
        let variants = if let CellState::Given(variants) = &cell.state { &variants[..] } else { &[] };
        variants.iter().map(move |form| (cell.line, &cell.query, form))
    });
    check_markers(given_forms, path, options)?;
    Ok(FillInput::Table(Box::new(ParadigmTable { path: path.into(), cells, notes, schema, records, original })))
}

/// Fails if one of `forms`, each with its line number and its query, is an undeclared missing-value marker.
fn check_markers<'a>(
    forms: impl Iterator<Item = (usize, &'a Query, &'a String)>,
    path: &Path,
    options: &ReadOptions,
) -> Result<(), FileError> {
    let mut markers = forms.filter(|(_, query, form)| {
        is_explicit_missing_marker(form)
            && !options.is_literal_value(form)
            && are_unrelated(&query.item.source.to_lowercase(), &form.to_lowercase())
    });
    let Some((line, _, marker)) = markers.next() else { return Ok(()) };
    let row_count = 1 + markers.filter(|&(_, _, form)| form == marker).count();
    Err(ParseErrorKind::UndeclaredMissingValue { marker: marker.clone(), row_count }.at_line(path, line))
}
