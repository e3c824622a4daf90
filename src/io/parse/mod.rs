//! Reads a file: samples it, runs detection on the sample, and applies the schema to every record.

mod entry;
mod file_task;
mod fill_input;
mod inversion;
mod paradigm_cell;
mod prediction_index;
mod queries;
mod reader;
mod records;
mod running_text;
mod standard_tables;
mod table;
mod unpivot;

pub use entry::check_item;
pub use file_task::detect_file_task;
pub use fill_input::{FillInput, ParadigmRow, read_fill_input, read_paradigm_rows};
pub use queries::{UnlabeledList, read_queries, read_unlabeled};
pub use table::{Table, read_predictions, read_predictions_without_layout, read_table, read_table_with_layout};
