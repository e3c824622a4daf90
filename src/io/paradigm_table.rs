//! A table with one row for each lemma and one column for each paradigm cell, with all that is needed to write it again.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::decode::lines::Transcript;
use super::decode::record::Record;
use super::decode::workbook::SheetDetails;
use super::detect::{FeatureKind, ParadigmSchema};
use super::query::Query;

pub struct ParadigmTable {
    pub path: PathBuf,
    /// Each cell of each lemma, in reading order.
    pub cells: Vec<TableCell>,
    /// Notes for the user on the rows that have no cells.
    pub notes: Vec<String>,
    pub(super) schema: ParadigmSchema,
    /// The non-empty rows, including titles and the header.
    pub(super) records: Vec<Record>,
    pub(super) original: Original,
}

/// The parts of the input file that its records lack.
pub(super) enum Original {
    Text {
        transcript: Transcript,
        delimiter: u8,
        has_quoting: bool,
    },
    Sheet(SheetDetails),
    /// The records are all that there is, as for a table in memory.
    Memory,
}

pub struct TableCell {
    /// The one-based line number, or sheet row.
    pub line: usize,
    /// The lemma, and the features of the column and of the row.
    pub query: Query,
    pub state: CellState,
    /// Whether the table's own forms show that this column is for another part of speech.
    pub is_other_word_class: bool,
    pub(super) record_index: usize,
    /// The index of the record that has the lemma.
    pub(super) lemma_index: usize,
    /// The index into `ParadigmSchema::cell_columns`.
    pub(super) cell_index: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub enum CellState {
    Empty,
    /// The cell has no usable form, and must not be filled either.
    Excluded,
    /// The gold variants.
    Given(Vec<String>),
    /// An earlier prediction that is neither corrected nor confirmed. With a remark, the cell must not be overwritten.
    Predicted {
        form: String,
        has_remark: bool,
    },
}

impl ParadigmTable {
    /// The features that the header gives the column of `cell`.
    pub fn get_label(&self, cell: &TableCell) -> &str {
        &self.schema.cell_columns[cell.cell_index].1
    }

    /// The value of the part-of-speech column in the row of `cell`.
    pub fn get_part_of_speech(&self, cell: &TableCell) -> Option<&str> {
        self.get_row_feature(cell, FeatureKind::PartOfSpeech)
    }

    /// The value of the declension or conjugation column in the row of `cell`.
    pub fn get_inflection_class(&self, cell: &TableCell) -> Option<&str> {
        self.get_row_feature(cell, FeatureKind::InflectionClass)
    }

    fn get_row_feature(&self, cell: &TableCell, kind: FeatureKind) -> Option<&str> {
        let column = self.schema.feature_columns.iter().find(|column| column.kind == kind)?;
        [cell.record_index, cell.lemma_index].iter().find_map(|&index| self.records[index].get_value(column.index))
    }

    /// The features of `cell` as the table writes them, without the inflection class.
    pub fn format_features_without_class(&self, cell: &TableCell) -> String {
        let (label, class) = (self.get_label(cell), self.get_inflection_class(cell));
        let row_features = cell.query.features.strip_prefix(label).unwrap_or("").split(';').skip(1);
        let is_class =
            |feature: &str| class.is_some_and(|class| feature == class || feature.ends_with(&format!("({class})")));
        [label].into_iter().chain(row_features.filter(|feature| !is_class(feature))).collect::<Vec<_>>().join(";")
    }

    /// The number of columns up to the last one that has any text.
    pub(super) fn count_columns(&self) -> usize {
        let last_columns =
            self.records.iter().filter_map(|record| record.iter_values().last()).map(|(column, _)| column);
        last_columns
            .chain(self.schema.cell_columns.iter().map(|&(column, _)| column))
            .max()
            .map_or(0, |column| column + 1)
    }

    /// Returns the line number and the cells of each row, for output in another format. A comment is one cell.
    pub(super) fn list_rows(&self) -> BTreeMap<usize, Vec<&str>> {
        let mut rows = BTreeMap::new();
        if let Original::Text { transcript, .. } = &self.original {
            let comments = (1..).zip(&transcript.lines).filter(|(_, text)| text.starts_with("# "));
            rows.extend(comments.map(|(line, text)| (line, vec![text.as_str()])));
        }
        for record in &self.records {
            let get_text = |(column, cell)| match &self.original {
                Original::Sheet(sheet) => sheet.typed_values.get(&(record.line, column)).unwrap_or(cell).as_str(),
                _ => String::as_str(cell),
            };
            rows.insert(record.line, record.cells.iter().enumerate().map(get_text).collect());
        }
        rows
    }

    pub fn count_lemmas(&self) -> usize {
        self.cells.chunk_by(|left, right| left.query.source == right.query.source).count()
    }
}
