//! Writes output files.

pub mod export;
mod filled_table;
mod output_file;
mod table_text;
mod table_workbook;
mod writer;
mod xlsx_patch;

pub use filled_table::{CellFilling, TableOutput, list_filled_cells, write_filled_table};
pub use output_file::{check_extension, write_output};
pub use writer::{Cell, Writer};
