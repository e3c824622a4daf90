//! Decodes text files and workbooks into records of cells. Assigns no role to any column.

pub mod dialect;
pub mod lines;
pub mod merged_ranges;
pub mod record;
pub mod typed_cells;
pub mod workbook;
