//! Rows in memory, which every reader accepts instead of a file.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::options::ReadOptions;

/// Rows of text cells. They are detected and validated as the rows of a file are.
///
/// A message numbers them as the lines of that file: from 1, and counting the header.
#[derive(Clone, Debug, Default)]
pub struct MemoryTable {
    pub(super) rows: Vec<Vec<String>>,
    /// Whether the first of `rows` is known to be the header. Otherwise a header is detected.
    pub(super) has_header: bool,
}

impl MemoryTable {
    /// Creates a table from rows of cells, such as `[["walk", "walked", "V;PST"]]`. An empty cell is a missing value.
    pub fn new(rows: impl IntoIterator<Item = impl IntoIterator<Item = impl Into<String>>>) -> Self {
        let rows = rows.into_iter().map(|cells| cells.into_iter().map(Into::into).collect()).collect();
        Self { rows, has_header: false }
    }

    /// Adds a header, which is never read as data, even if its `column_names` are not recognized.
    pub fn with_header(mut self, column_names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.rows.insert(0, column_names.into_iter().map(Into::into).collect());
        Self { has_header: true, ..self }
    }
}

impl ReadOptions {
    /// Registers `table`, and returns the path `<name>`. Wherever these options are used, that path reads `table`
    /// instead of a file. A later table with the same `name` replaces it.
    pub fn add_table(&mut self, name: &str, table: MemoryTable) -> PathBuf {
        let path = PathBuf::from(format!("<{name}>"));
        self.memory_tables.insert(path.clone(), Arc::new(table));
        path
    }

    pub(super) fn get_memory_table(&self, path: &Path) -> Option<&MemoryTable> {
        self.memory_tables.get(path).map(Arc::as_ref)
    }

    /// Whether `path` can be read more than once, unlike a pipe.
    pub(crate) fn is_rereadable(&self, path: &Path) -> bool {
        self.memory_tables.contains_key(path) || path.is_file()
    }
}
