//! Decodes the sheets of a workbook (xlsx, xlsm, xls or ods) into records of text.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Cursor, Read, Seek};
use std::path::Path;

use calamine::{Data, Reader, SheetType, SheetVisible, Sheets, open_workbook_auto_from_rs};

use super::merged_ranges::{MergedRange, read_ods_merged_ranges};
use super::record::Record;
use super::typed_cells::{DATE, FALSE, TRUE};
use crate::io::cell_heuristics::is_blank;
use crate::io::error::{FileError, ParseErrorKind};
use crate::io::extension::has_extension;
use crate::io::limits::{MAX_FILE_BYTES, MAX_WORKBOOK_BYTES};

type Workbook<'a> = Sheets<Cursor<&'a [u8]>>;

#[derive(Default)]
pub struct Sheet {
    /// The non-empty rows.
    pub records: Vec<Record>,
    pub details: SheetDetails,
}

/// What the records of a sheet do not show.
#[derive(Default)]
pub struct SheetDetails {
    pub name: String,
    pub merged_ranges: Vec<MergedRange>,
    /// The text of each date and boolean, for which the records have a sentinel, by line number and column.
    pub typed_values: HashMap<(usize, usize), String>,
}

/// Whether `file` is a workbook. Some programs save text with the extension `.xls`, so its signature is checked.
pub fn is_workbook(path: &Path, mut file: &File) -> io::Result<bool> {
    if !has_extension(path, "xls") {
        return Ok(["xlsx", "xlsm", "ods"].iter().any(|extension| has_extension(path, extension)));
    }
    let mut signature = Vec::new();
    file.take(4).read_to_end(&mut signature)?;
    file.rewind()?;
    Ok(signature == b"\xD0\xCF\x11\xE0" || signature == b"PK\x03\x04")
}

/// Reads the sheet named `requested_name` if it exists, and otherwise every visible sheet.
pub fn read_sheets(path: &Path, file: File, requested_name: Option<&str>) -> Result<Vec<Sheet>, FileError> {
    let mut bytes = Vec::new();
    file.take(MAX_WORKBOOK_BYTES + 1).read_to_end(&mut bytes).map_err(FileError::wrap_read_error(path))?;
    if bytes.len() as u64 > MAX_WORKBOOK_BYTES {
        return Err(ParseErrorKind::FileTooLarge(MAX_WORKBOOK_BYTES).in_file(path));
    }
    // The xls parser panics on some corrupt files.
    std::panic::catch_unwind(|| decode_sheets(&bytes, requested_name))
        .unwrap_or_else(|_| Err(wrap_error("corrupt structure")))
        .map_err(|kind| kind.in_file(path))
}

fn wrap_error(error: impl ToString) -> ParseErrorKind {
    ParseErrorKind::InvalidWorkbook(error.to_string())
}

fn decode_sheets(bytes: &[u8], requested_name: Option<&str>) -> Result<Vec<Sheet>, ParseErrorKind> {
    let mut workbook = open_workbook_auto_from_rs(Cursor::new(bytes)).map_err(wrap_error)?;
    let all_names = workbook.sheet_names();
    let worksheets = workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    let visible_sheets = worksheets.filter(|sheet| sheet.visible == SheetVisible::Visible);
    let mut names: Vec<String> = visible_sheets.map(|sheet| sheet.name.clone()).collect();
    match requested_name {
        Some(name) if all_names.iter().any(|other| other == name) => names = vec![name.into()],
        Some(_) if names.len() > 1 => return Err(ParseErrorKind::AmbiguousSheet(names)),
        _ => {}
    }
    let mut ods_ranges = HashMap::new();
    if matches!(workbook, Sheets::Ods(_)) {
        ods_ranges.extend(all_names.into_iter().zip(read_ods_merged_ranges(bytes).map_err(wrap_error)?));
    }
    let decode_sheet = |name: String| {
        let mut grid = read_grid(&mut workbook, &name)?;
        let dimensions = match &mut workbook {
            Sheets::Xlsx(xlsx) => xlsx.merge_cells_by_sheet_name(&name).map_err(wrap_error)?,
            Sheets::Xls(xls) => xls.merge_cells_by_sheet_name(&name).map_err(wrap_error)?,
            Sheets::Xlsb(xlsb) => xlsb.merge_cells_by_sheet_name(&name).map_err(wrap_error)?,
            Sheets::Ods(_) => Vec::new(),
        };
        let merged_ranges: Vec<_> =
            dimensions.into_iter().map(MergedRange::from).chain(ods_ranges.remove(&name).unwrap_or_default()).collect();
        merged_ranges.iter().try_for_each(|range| grid.fill_merged_range(range))?;
        Ok(Sheet { records: grid.rows, details: SheetDetails { name, merged_ranges, typed_values: grid.typed_values } })
    };
    names.into_iter().map(decode_sheet).collect()
}

fn read_grid(workbook: &mut Workbook, sheet_name: &str) -> Result<Grid, ParseErrorKind> {
    let mut grid = Grid::default();
    if let Sheets::Xlsx(xlsx) = workbook {
        // `worksheet_range` would allocate every empty cell up to the last used row and column.
        let mut cells = xlsx.worksheet_cells_reader(sheet_name).map_err(wrap_error)?;
        while let Some(cell) = cells.next_cell().map_err(wrap_error)? {
            let (row, column) = cell.get_position();
            grid.push_cell(row as usize, column as usize, &cell.get_value().clone().into())?;
        }
    } else {
        let range = workbook.worksheet_range(sheet_name).map_err(wrap_error)?;
        let (first_row, first_column) = range.start().unwrap_or_default();
        for (row, column, value) in range.used_cells() {
            grid.push_cell(first_row as usize + row, first_column as usize + column, value)?;
        }
    }
    Ok(grid)
}

/// Returns a date in ISO 8601, or a boolean as a spreadsheet shows it.
fn format_typed_value(value: &Data) -> Option<String> {
    match value {
        Data::DateTime(date) => Some(match date.to_ymd_hms_milli() {
            (_, _, _, hour, minute, second, _) if date.as_f64() < 1.0 => format!("{hour:02}:{minute:02}:{second:02}"),
            (year, month, day, 0, 0, 0, _) => format!("{year}-{month:02}-{day:02}"),
            (year, month, day, hour, minute, second, _) => {
                format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
            }
        }),
        Data::DateTimeIso(text) => Some(text.clone()),
        Data::Bool(value) => Some(value.to_string().to_uppercase()),
        _ => None,
    }
}

/// The non-empty rows of a sheet, limited to `MAX_FILE_BYTES`.
#[derive(Default)]
struct Grid {
    rows: Vec<Record>,
    typed_values: HashMap<(usize, usize), String>,
    byte_count: u64,
}

impl Grid {
    /// Cells must arrive in row order. `row` and `column` are zero-based.
    fn push_cell(&mut self, row: usize, column: usize, value: &Data) -> Result<(), ParseErrorKind> {
        let text = match value {
            Data::DateTime(_) | Data::DateTimeIso(_) => DATE.into(),
            Data::Bool(value) => if *value { TRUE } else { FALSE }.into(),
            value => value.to_string(),
        };
        self.typed_values.extend(format_typed_value(value).map(|text| ((row + 1, column), text)));
        if is_blank(&text) {
            return Ok(());
        }
        if self.rows.last().is_none_or(|last| last.line != row + 1) {
            self.rows.push(Record { line: row + 1, cells: Vec::new() });
        }
        self.set_cell(self.rows.len() - 1, column, text)
    }

    fn set_cell(&mut self, row_index: usize, column: usize, text: String) -> Result<(), ParseErrorKind> {
        let cells = &mut self.rows[row_index].cells;
        let width = cells.len().max(column + 1);
        self.byte_count += (text.len() + (width - cells.len()) * size_of::<String>()) as u64;
        if self.byte_count > MAX_FILE_BYTES {
            return Err(ParseErrorKind::FileTooLarge(MAX_FILE_BYTES));
        }
        cells.resize(width, String::new());
        cells[column] = text;
        Ok(())
    }

    /// Copies the values in the first row of `range` to its other non-empty rows.
    fn fill_merged_range(&mut self, range: &MergedRange) -> Result<(), ParseErrorKind> {
        let Ok(first_index) = self.rows.binary_search_by_key(range.rows.start(), |row| row.line - 1) else {
            return Ok(());
        };
        let end_index = self.rows.partition_point(|row| row.line - 1 <= *range.rows.end());
        for column in range.columns.clone() {
            let Some(text) = self.rows[first_index].cells.get(column).cloned() else { break };
            if !text.is_empty() {
                (first_index + 1..end_index).try_for_each(|index| self.set_cell(index, column, text.clone()))?;
            }
        }
        Ok(())
    }
}
