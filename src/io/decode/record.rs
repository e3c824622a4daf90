//! One row of a text file or a sheet.

use crate::io::cell_heuristics::{is_blank, is_number};

pub struct Record {
    /// The one-based number of the record's first line, or of its sheet row.
    pub line: usize,
    pub cells: Vec<String>,
}

impl Record {
    /// Returns the trimmed cell in `column`, or `None` if it is blank or absent.
    pub fn get_value(&self, column: usize) -> Option<&str> {
        self.cells.get(column).map(|cell| cell.trim()).filter(|cell| !is_blank(cell))
    }

    /// Iterates over the trimmed, non-blank cells, each with its column.
    pub fn iter_values(&self) -> impl Iterator<Item = (usize, &str)> {
        (0..self.cells.len()).filter_map(|column| Some((column, self.get_value(column)?)))
    }
}

/// Removes the numeric cells that follow the first cell. The last non-blank cell is kept, because a digit is a phone
/// in X-SAMPA.
pub fn remove_inline_probabilities(mut cells: Vec<String>) -> Vec<String> {
    let last_index = cells.iter().rposition(|cell| !is_blank(cell)).unwrap_or(0);
    let number_count = cells[..last_index].iter().skip(1).take_while(|cell| is_number(cell)).count();
    cells.drain(1..=number_count);
    cells
}
