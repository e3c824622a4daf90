//! Selects the sheet of a workbook that holds the data.

use super::header::is_header;
use super::hints::Hints;
use super::paradigm_columns::detect_paradigm_table;
use super::preamble::MAX_PREAMBLE_ROWS;
use crate::io::decode::workbook::Sheet;
use crate::io::error::ParseErrorKind;

/// Prefers a sheet with a header, and then one with several columns. Fails on a tie.
/// Returns an empty sheet if all of `sheets` are empty.
pub fn select_sheet(mut sheets: Vec<Sheet>, hints: &Hints) -> Result<Sheet, ParseErrorKind> {
    let has_several_sheets = sheets.len() > 1;
    let compute_rank = |sheet: &Sheet| {
        let records: Vec<_> = sheet.records.iter().collect();
        let has_header = records.iter().take(MAX_PREAMBLE_ROWS).any(|record| is_header(&record.cells))
            || (has_several_sheets
                && !matches!(detect_paradigm_table(&records, &sheet.details.merged_ranges, hints), Ok(None)));
        (has_header, sheet.records.iter().any(|record| record.cells.len() > 1))
    };
    sheets.retain(|sheet| !sheet.records.is_empty());
    let max_rank = sheets.iter().map(compute_rank).max();
    sheets.retain(|sheet| Some(compute_rank(sheet)) == max_rank);
    if sheets.len() > 1 {
        return Err(ParseErrorKind::AmbiguousSheet(sheets.into_iter().map(|sheet| sheet.details.name).collect()));
    }
    Ok(sheets.pop().unwrap_or_default())
}
