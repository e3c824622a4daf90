//! Reads and writes data files. No other module depends on a file format.
//!
//! Each submodule imports only from those before it, and from the files beside this one:
//!
//! 1. `decode` turns bytes into records of cells.
//! 2. `detect` infers a dialect and a schema from a sample. It performs no I/O.
//! 3. `parse` samples a file, runs detection, and applies the schema to every record.
//! 4. `write` writes rows under the overwrite rule.

mod cell_heuristics;
mod conventions;
mod decode;
mod detect;
mod error;
mod extension;
mod formula_escape;
mod grammar_terms;
mod layout;
mod limits;
mod memory_table;
mod options;
pub(crate) mod origin;
mod paradigm_table;
mod parse;
mod phones;
mod prediction_list;
mod query;
mod schema;
#[cfg(test)]
mod tests;
mod write;

pub(crate) use cell_heuristics::{are_unrelated, is_explicit_missing_marker, is_missing_form, is_missing_value_word};
pub use conventions::Conventions;
pub use error::{FileError, ParseErrorKind};
pub use grammar_terms::{find_part_of_speech_tag, find_unimorph_tags};
pub use layout::{Column, Layout, Phones, Separator};
pub use limits::MAX_SYMBOLS;
pub use memory_table::MemoryTable;
pub use options::{Columns, Encoding, ReadOptions};
pub use paradigm_table::{CellState, ParadigmTable, TableCell};
pub use parse::{FillInput, read_fill_input};
pub use parse::{
    ParadigmRow, Table, UnlabeledList, read_paradigm_rows, read_predictions, read_predictions_without_layout,
    read_queries, read_table, read_table_with_layout, read_unlabeled,
};
pub(crate) use parse::{check_item, detect_file_task};
pub(crate) use phones::WORD_BOUNDARY;
pub use query::Query;
pub use write::export::{ExportedForm, write_hunspell, write_paralex, write_unimorph};
pub use write::{Cell, CellFilling, TableOutput, Writer, list_filled_cells, write_filled_table};
pub(crate) use write::{check_extension, write_output};
