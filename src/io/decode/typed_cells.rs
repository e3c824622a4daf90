//! Spreadsheet cells that hold a date, a boolean or an error value instead of text.

// Sentinels for typed cells, from which the entered text cannot be recovered.
pub const DATE: &str = "#DATE!";
pub const TRUE: &str = "#TRUE!";
pub const FALSE: &str = "#FALSE!";

/// The index of column XFD, the last one in Excel.
const MAX_COLUMN_INDEX: usize = 16_383;

const ERROR_VALUES: [&str; 17] = [
    "#NAME?",
    "#REF!",
    "#VALUE!",
    "#DIV/0!",
    "#N/A",
    "#NUM!",
    "#NULL!",
    "#SPILL!",
    "#CALC!",
    "#BLOCKED!",
    "#UNKNOWN!",
    "#FIELD!",
    "#CONNECT!",
    "#BUSY!",
    "#PYTHON!",
    "#DATA!",
    "#GETTING_DATA",
];

/// Whether a spreadsheet has replaced the entered text, as when `-ing` becomes `#NAME?`.
pub fn is_non_text_cell(cell: &str) -> bool {
    cell.starts_with('#') && ([DATE, TRUE, FALSE].contains(&cell) || ERROR_VALUES.contains(&cell))
}

/// Returns the text of a boolean cell, which is valid as a feature. Any other `cell` is returned unchanged.
pub fn decode_boolean(cell: &str) -> &str {
    match cell {
        TRUE => "true",
        FALSE => "false",
        _ => cell,
    }
}

/// Returns the A1 reference of the zero-based `column` on `line`.
pub fn format_cell_reference(line: usize, column: usize) -> String {
    format!("{}{line}", format_column_name(column))
}

/// Returns the letters of the zero-based `column`.
pub fn format_column_name(column: usize) -> String {
    rust_xlsxwriter::utility::column_number_to_name(column.min(MAX_COLUMN_INDEX) as u16)
}
