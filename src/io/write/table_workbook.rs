//! Creates a workbook from a paradigm table that was not read from an xlsx file.

use std::collections::BTreeMap;

use rust_xlsxwriter::{Format, Worksheet, XlsxError};

use super::writer::serialize_workbook;
use super::xlsx_patch::{CellEdit, CellPosition};
use crate::io::paradigm_table::{Original, ParadigmTable};

pub const NEW_SHEET_NAME: &str = "Sheet1";

/// In pixels. Titles, notes and lists of predictions are wider than any form.
const MAX_COLUMN_WIDTH: u32 = 240;

/// The workbook has the text of `edits`, so that the columns fit it, but not their shades or notes.
pub fn create_workbook(table: &ParadigmTable, edits: &BTreeMap<CellPosition, CellEdit>) -> Result<Vec<u8>, XlsxError> {
    let mut sheet = Worksheet::new();
    let text_format = Format::new().set_num_format("@");
    let header_format = text_format.clone().set_bold();
    let header = &table.records[table.schema.header_rows.clone()];
    // An index beyond the limits of a sheet becomes one that `Worksheet` rejects.
    let to_row = |index: usize| u32::try_from(index).unwrap_or(u32::MAX);
    let to_column = |index: usize| u16::try_from(index).unwrap_or(u16::MAX);
    if let Original::Sheet(details) = &table.original {
        for range in &details.merged_ranges {
            let (rows, columns) = (&range.rows, range.get_spanned_columns());
            let (first_row, last_row) = (to_row(*rows.start()), to_row(*rows.end()));
            sheet.merge_range(
                first_row,
                to_column(columns.start),
                last_row,
                to_column(columns.end - 1),
                "",
                &text_format,
            )?;
        }
    }
    for (line, cells) in table.list_rows() {
        let is_header = header.iter().any(|record| record.line == line);
        let format = if is_header { &header_format } else { &text_format };
        for (column, cell) in cells.iter().enumerate().filter(|(_, cell)| !cell.is_empty()) {
            sheet.write_string_with_format(to_row(line - 1), to_column(column), *cell, format)?;
        }
    }
    for (&(line, column), edit) in edits {
        sheet.write_string_with_format(to_row(line - 1), to_column(column), &edit.text, &text_format)?;
    }
    let frozen_row_count = header.last().map_or(0, |record| record.line);
    sheet.set_freeze_panes(to_row(frozen_row_count), to_column(table.schema.lemma_column + 1))?;
    sheet.set_autofit_max_width(MAX_COLUMN_WIDTH);
    serialize_workbook(sheet)
}
