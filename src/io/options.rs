//! User overrides for format detection.

use std::collections::HashMap;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use super::cell_heuristics::MISSING_MARKER;
use super::conventions::Conventions;
use super::layout::{Column, Phones};
use super::memory_table::MemoryTable;
use crate::task::{Row, TaskSpec, normalize_whitespace};

/// Options for reading a file. A field that is `None` is detected from the file's contents.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// The task of the rows, as in `--task`.
    pub task: Option<TaskSpec>,
    /// The encoding of text without a byte-order mark, as in `--encoding`. The default is UTF-8.
    pub encoding: Option<Encoding>,
    /// The role of each column, as in `--columns`.
    pub columns: Option<Columns>,
    /// Whether phones are separated by spaces, as in `--phones`.
    pub phones: Option<Phones>,
    /// The name of the sheet to read from a workbook, as in `--sheet`.
    pub sheet: Option<String>,
    /// Markers that stand for an empty target or feature cell, as in `--missing-value`.
    pub missing_values: Vec<String>,
    /// Targets that are real forms or pronunciations although they resemble such markers, as in `--literal-value`.
    pub literal_values: Vec<String>,
    /// The conventions of a reference file, with which this file must be read consistently.
    // A private field would forbid `..Default::default()` outside the crate.
    #[doc(hidden)]
    pub conventions: Option<Arc<Conventions>>,
    /// The tables that [`add_table`](Self::add_table) has registered, by path.
    #[doc(hidden)]
    pub memory_tables: HashMap<PathBuf, Arc<MemoryTable>>,
    /// Whether the rows are read to be inverted, so that a target alone is an unlabeled item.
    #[doc(hidden)]
    pub is_inverted: bool,
}

impl ReadOptions {
    /// Returns these options for a file that must be read consistently with `rows`.
    pub(crate) fn with_reference_rows(&self, rows: &[Row]) -> Self {
        let conventions = Conventions::infer(rows.iter().map(|row| &row.item), rows.iter().map(|row| &*row.target));
        Self { conventions: Some(Arc::new(conventions)), ..self.clone() }
    }

    pub(super) fn is_literal_value(&self, text: &str) -> bool {
        self.literal_values.iter().any(|value| normalize_whitespace(value) == text)
    }

    pub(super) fn is_missing_value(&self, cell: &str) -> bool {
        cell == MISSING_MARKER || self.missing_values.iter().any(|marker| marker.trim() == cell.trim())
    }
}

/// A text encoding, parsed from a WHATWG label such as `latin1`, `windows-1251` or `shift_jis`.
#[derive(Clone, Copy, Debug)]
pub struct Encoding(pub(super) &'static encoding_rs::Encoding);

impl FromStr for Encoding {
    type Err = String;

    fn from_str(label: &str) -> Result<Self, String> {
        let find_encoding = |label: &str| encoding_rs::Encoding::for_label_no_replacement(label.as_bytes());
        let encoding = find_encoding(label).or_else(|| find_encoding(&label.replace('-', "")));
        encoding.map(Self).ok_or_else(|| {
            format!("unknown encoding {label:?}; expected a label such as latin1, windows-1251 or utf-16le")
        })
    }
}

/// The role of each column of a file, parsed from a list such as `lemma,skip,form,features`.
#[derive(Clone, Debug)]
pub struct Columns {
    /// `None` for a column that is skipped.
    pub(super) roles: Vec<Option<Column>>,
    /// Whether the target column is named `phones`.
    pub(super) declares_phones: bool,
}

impl Columns {
    /// Whether these are the columns of a paradigm table.
    pub(super) fn has_several_forms(&self) -> bool {
        self.roles.iter().filter(|&&role| role == Some(Column::Target)).count() > 1
    }
}

impl FromStr for Columns {
    type Err = String;

    fn from_str(list: &str) -> Result<Self, String> {
        let parse_role = |name: &str| match name.trim() {
            "lemma" | "word" | "source" => Ok(Some(Column::Source)),
            "form" | "phones" | "target" => Ok(Some(Column::Target)),
            "features" => Ok(Some(Column::Features)),
            "skip" => Ok(None),
            _ => Err(format!(
                "unknown column name {name:?}; expected lemma, form, features, word, phones, source, target or skip"
            )),
        };
        let roles = list.to_lowercase().split(',').map(parse_role).collect::<Result<Vec<_>, _>>()?;
        let count_columns = |column| roles.iter().filter(|&&role| role == Some(column)).count();
        let declares_phones = list.to_lowercase().contains("phones");
        if count_columns(Column::Source) != 1 || (count_columns(Column::Target) > 1 && declares_phones) {
            return Err("expected exactly one lemma or word column, and at most one phones column".into());
        }
        Ok(Self { roles, declares_phones })
    }
}
