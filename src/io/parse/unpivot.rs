//! Rewrites a paradigm table as one record for each form, so that the rest of the reader treats it as its long form.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::paradigm_cell::{CellContent, CellParser};
use super::prediction_index::PredictionIndex;
use crate::io::cell_heuristics::{DEFECTIVE_MARKER, is_missing_form};
use crate::io::decode::merged_ranges::MergedRange;
use crate::io::decode::record::Record;
use crate::io::decode::typed_cells::{decode_boolean, format_cell_reference, is_non_text_cell};
use crate::io::detect::{FeatureKind, ParadigmSchema};
use crate::io::error::{FileError, ParseErrorKind};
use crate::io::grammar_terms::{find_part_of_speech_tag, is_inflectional_label, split_words};
use crate::io::options::{Columns, ReadOptions};
use crate::io::origin;
use crate::io::paradigm_table::CellState;
use crate::io::schema::ReadMode;
use crate::task::Item;

/// With this many forms, a column in which each ends in a question mark is not a column of doubtful forms.
const MIN_INTERROGATIVE_COUNT: usize = 3;

/// A paradigm table whose cells are parsed.
pub struct ParsedTable {
    pub schema: ParadigmSchema,
    pub records: Vec<Record>,
    pub rows: Vec<LemmaRow>,
    /// The line numbers of the rows that are skipped as headings, in ascending order.
    pub heading_lines: Vec<usize>,
}

pub struct LemmaRow {
    pub record_index: usize,
    /// The index of the record that has the lemma. It is an earlier one if a lemma has several rows.
    pub lemma_index: usize,
    /// The state of each of `ParadigmSchema::cell_columns`.
    pub states: Vec<CellState>,
    /// For each of `states`, whether it is empty because its column is for another part of speech.
    pub is_other_word_class: Vec<bool>,
}

impl ParsedTable {
    pub fn parse(
        path: &Path,
        schema: ParadigmSchema,
        mut records: Vec<Record>,
        merged_ranges: &[MergedRange],
        options: &ReadOptions,
    ) -> Result<Self, FileError> {
        let covered_cells = spread_merged_forms(&schema, &mut records, merged_ranges);
        let mut table = Self { schema, records, rows: Vec::new(), heading_lines: Vec::new() };
        table.heading_lines = table.find_heading_lines();
        let parser = CellParser { options, is_question_mark_a_letter: table.has_question_mark_letter() };
        let lemma_rows = table.find_lemma_rows().map_err(|(line, kind)| kind.at_line(path, line))?;
        let lemma_records: Vec<_> = lemma_rows.iter().map(|&(index, _)| &table.records[index]).collect();
        let predictions =
            PredictionIndex::new(&lemma_records, &table.schema).map_err(|(line, kind)| kind.at_line(path, line))?;
        let row_parser = RowParser { table: &table, parser, predictions };
        let mut rows = Vec::new();
        for (record_index, lemma_index) in lemma_rows {
            let record = &table.records[record_index];
            let mut states =
                row_parser.parse_row(record, lemma_index).map_err(|kind| kind.at_line(path, record.line))?;
            for (state, (column, _)) in states.iter_mut().zip(&table.schema.cell_columns) {
                if *state == CellState::Empty && covered_cells.contains(&(record_index, *column)) {
                    *state = CellState::Excluded;
                }
            }
            rows.push(LemmaRow { record_index, lemma_index, states, is_other_word_class: Vec::new() });
        }
        table.rows = rows;
        table.mark_other_word_classes();
        Ok(table)
    }

    fn iter_forms<'a>(&'a self, record: &'a Record) -> impl Iterator<Item = &'a str> {
        self.schema.cell_columns.iter().filter_map(|&(column, _)| record.get_value(column))
    }

    fn has_question_mark_letter(&self) -> bool {
        let is_inside_word = |form: &str| {
            form.contains('?')
                && form.split(['/', ',', ';', ' ', '\n', '(', ')']).any(|word| word.trim_matches('?').contains('?'))
        };
        let records = &self.records[self.schema.header_rows.end..];
        // An interrogative cell may be written with its question mark.
        let is_interrogative = |&(column, _): &(usize, String)| {
            let forms = || {
                records.iter().filter_map(move |record| record.get_value(column)).filter(|form| !is_missing_form(form))
            };
            forms().count() >= MIN_INTERROGATIVE_COUNT && forms().all(|form| form.ends_with('?'))
        };
        self.schema.cell_columns.iter().any(is_interrogative)
            || records.iter().any(|record| {
                record
                    .get_value(self.schema.lemma_column)
                    .is_some_and(|lemma| lemma.contains('?') && !is_missing_form(lemma))
                    || self.iter_forms(record).any(is_inside_word)
            })
    }

    /// A heading is a row with only a lemma, which has a space or a colon although no lemma with other values has.
    fn find_heading_lines(&self) -> Vec<usize> {
        let (records, lemma_column) = (&self.records[self.schema.header_rows.end..], self.schema.lemma_column);
        let header = &self.records[self.schema.header_rows.clone()];
        let is_label = |lemma: &str| header.iter().any(|row| row.get_value(lemma_column) == Some(lemma));
        let lemma_records = records.iter().filter(|record| record.iter_values().count() > 1);
        let lemmas: Vec<&str> = lemma_records
            .filter_map(|record| record.get_value(lemma_column))
            .filter(|lemma| !is_label(lemma))
            .collect();
        let has_forms = records.iter().any(|record| self.iter_forms(record).next().is_some());
        let is_unused = |&mark: &char| has_forms && !lemmas.iter().any(|lemma| lemma.contains(mark));
        let marks: Vec<char> = [' ', ':'].into_iter().filter(is_unused).collect();
        let is_heading = |record: &&Record| {
            record.get_value(lemma_column).is_some_and(|text| text.contains(&marks[..]))
                && record.iter_values().count() == 1
        };
        records.iter().filter(is_heading).map(|record| record.line).collect()
    }

    /// Returns the index of each record of forms with that of its lemma, without headings and repeated headers.
    fn find_lemma_rows(&self) -> Result<Vec<(usize, usize)>, (usize, ParseErrorKind)> {
        let (schema, header) = (&self.schema, &self.records[self.schema.header_rows.clone()]);
        let data_indices = schema.header_rows.end..self.records.len();
        let lemma_name = header.iter().find_map(|row| row.get_value(schema.lemma_column));
        let mut rows: Vec<(usize, usize)> = Vec::new();
        for index in data_indices {
            let record = &self.records[index];
            let is_header_copy =
                |row: &Record| record.iter_values().all(|(column, cell)| row.get_value(column) == Some(cell));
            let lemma = record.get_value(schema.lemma_column);
            let is_heading = self.heading_lines.binary_search(&record.line).is_ok();
            if is_heading || (record.iter_values().count() > 1 && header.iter().any(is_header_copy)) {
                continue;
            }
            let label_count = self.iter_forms(record).filter(|cell| is_inflectional_label(cell)).count();
            if (lemma.is_none() || lemma == lemma_name) && label_count > 1 {
                return Err((record.line, ParseErrorKind::SecondTableHeader));
            }
            let continues_lemma = schema
                .feature_columns
                .iter()
                .any(|column| column.kind == FeatureKind::Inflectional && record.get_value(column.index).is_some());
            match (lemma, rows.last()) {
                (Some(_), _) => rows.push((index, index)),
                (None, Some(&(_, lemma_index))) if continues_lemma => rows.push((index, lemma_index)),
                (None, _) if self.iter_forms(record).next().is_none() => {}
                (None, _) => return Err((record.line, ParseErrorKind::MissingSource)),
            }
        }
        Ok(rows)
    }

    /// The word class of a row is its part of speech, or else the one that starts the labels of its forms.
    fn mark_other_word_classes(&mut self) {
        let get_tag = |(_, label): &(usize, String)| find_part_of_speech_tag(split_words(label).next()?);
        let column_tags: Option<Vec<&str>> = self.schema.cell_columns.iter().map(get_tag).collect();
        let class_column = self.schema.feature_columns.iter().find(|column| column.kind == FeatureKind::PartOfSpeech);
        let is_given = |state: &CellState| matches!(state, CellState::Given(_));
        let get_class = |row: &LemmaRow| match class_column {
            Some(column) => self.records[row.lemma_index].get_value(column.index),
            None => Some(column_tags.as_ref()?[row.states.iter().position(is_given)?]),
        };
        let normalize_class = |class: &str| Item::new(&class.to_lowercase(), "").source;
        let classes: Vec<Option<String>> = self.rows.iter().map(|row| get_class(row).map(normalize_class)).collect();
        let mut used_columns: HashMap<&str, HashSet<usize>> = HashMap::new();
        for (row, class) in self.rows.iter().zip(&classes).filter_map(|(row, class)| Some((row, class.as_deref()?))) {
            used_columns
                .entry(class)
                .or_default()
                .extend((0..row.states.len()).filter(|&index| is_given(&row.states[index])));
        }
        for (row, class) in self.rows.iter_mut().zip(&classes) {
            let is_other = |index: usize, class: &str| match (&column_tags, class_column) {
                (Some(tags), None) => !tags[index].eq_ignore_ascii_case(class),
                _ => !used_columns[class].contains(&index) && used_columns.values().any(|used| used.contains(&index)),
            };
            let mark_cell = |(index, state): (usize, &CellState)| {
                *state == CellState::Empty && class.as_ref().is_some_and(|class| is_other(index, class))
            };
            row.is_other_word_class = row.states.iter().enumerate().map(mark_cell).collect();
        }
    }

    /// Returns the header of the long form, and the roles of its columns.
    pub fn create_long_header(&self) -> (Record, Option<Columns>) {
        let feature_names = self.schema.feature_columns.iter().map(|column| column.name.as_str());
        let names = ["lemma", "form", "features", origin::COLUMN_NAME].into_iter().chain(feature_names);
        let cells: Vec<String> = names.map(String::from).collect();
        let roles = String::from("lemma,form,features,skip") + &",features".repeat(self.schema.feature_columns.len());
        (Record { line: self.records[self.schema.header_rows.end - 1].line, cells }, roles.parse().ok())
    }

    /// Each variant has a record, except in `ReadMode::Stream`. A cell without a form has one too, except for a cell
    /// of another word class in `ReadMode::Gold`.
    pub fn iter_long_records(&self, mode: ReadMode) -> impl Iterator<Item = Record> {
        self.rows
            .iter()
            .flat_map(move |row| (0..row.states.len()).flat_map(move |index| self.list_cell_records(row, index, mode)))
    }

    fn list_cell_records(&self, row: &LemmaRow, cell_index: usize, mode: ReadMode) -> Vec<Record> {
        let (record, lemma_record) = (&self.records[row.record_index], &self.records[row.lemma_index]);
        let create_record = |form: &str, origin: &str| {
            let lemma = &lemma_record.cells[self.schema.lemma_column];
            let row_features = self.schema.feature_columns.iter().map(|column| {
                // CSV has the value of a vertically merged cell only in its first row.
                let inherited =
                    lemma_record.get_value(column.index).filter(|_| column.kind != FeatureKind::Inflectional);
                record.get_value(column.index).or(inherited).filter(|value| !is_missing_form(value)).unwrap_or("")
            });
            let cells = [lemma, form, &self.schema.cell_columns[cell_index].1, origin].into_iter().chain(row_features);
            Record { line: record.line, cells: cells.map(String::from).collect() }
        };
        match &row.states[cell_index] {
            CellState::Given(variants) => variants
                .iter()
                .take(if mode == ReadMode::Stream { 1 } else { usize::MAX })
                .map(|form| create_record(form, ""))
                .collect(),
            CellState::Predicted { form, .. } => vec![create_record(form, origin::PSEUDO_LABELED)],
            _ if mode == ReadMode::Gold && row.is_other_word_class[cell_index] => Vec::new(),
            CellState::Empty => vec![create_record("", "")],
            CellState::Excluded => vec![create_record(DEFECTIVE_MARKER, "")],
        }
    }

    pub fn describe_headings(&self) -> Option<String> {
        let (count, line) = (self.heading_lines.len(), self.heading_lines.first()?);
        Some(format!(
            "rows skipped as headings: {count}, the first on line {line} (if it is a lemma, type ? in one of its empty cells)"
        ))
    }

    /// Describes the table for the summary line.
    pub fn list_notes(&self) -> Vec<String> {
        const MAX_LISTED_COUNT: usize = 8;
        let labels: Vec<&str> = self.schema.cell_columns.iter().map(|(_, label)| label.as_str()).collect();
        let listed_labels = match labels.len() {
            ..=MAX_LISTED_COUNT => labels.join(", "),
            count => format!("{}, …, {}", labels[..MAX_LISTED_COUNT - 1].join(", "), labels[count - 1]),
        };
        let mut notes =
            vec![format!("paradigm table of {} rows and {} cells ({listed_labels})", self.rows.len(), labels.len())];
        notes.extend(self.schema.ignored_names.iter().map(|name| format!("column {name:?} ignored")));
        notes.extend(self.describe_headings());
        let excluded_count =
            self.rows.iter().flat_map(|row| &row.states).filter(|&state| *state == CellState::Excluded).count();
        notes.extend(
            (excluded_count > 0)
                .then(|| format!("cells with only a dash, a remark or a doubtful form: {excluded_count}")),
        );
        notes
    }
}

/// Copies a form that is merged across columns to each of them.
/// Returns the record index and the column of each cell that a merged range covers.
fn spread_merged_forms(
    schema: &ParadigmSchema,
    records: &mut [Record],
    ranges: &[MergedRange],
) -> HashSet<(usize, usize)> {
    let form_columns: Vec<usize> = schema.cell_columns.iter().map(|&(column, _)| column).collect();
    let mut covered_cells = HashSet::new();
    for range in ranges {
        let columns = range.get_spanned_columns();
        let [first_index, end_index] = [*range.rows.start(), range.rows.end().saturating_add(1)]
            .map(|row| records.partition_point(|record| record.line - 1 < row));
        for (index, record) in
            records.iter_mut().enumerate().take(end_index).skip(first_index.max(schema.header_rows.end))
        {
            let form = record.cells.get(columns.start).filter(|_| form_columns.contains(&columns.start)).cloned();
            for &column in form_columns.iter().filter(|column| columns.contains(column)) {
                if (record.line - 1, column) != (*range.rows.start(), columns.start) {
                    covered_cells.insert((index, column));
                    record.cells.resize(record.cells.len().max(column + 1), String::new());
                    record.cells[column] = form.clone().unwrap_or_default();
                }
            }
        }
    }
    covered_cells
}

struct RowParser<'a> {
    table: &'a ParsedTable,
    parser: CellParser<'a>,
    predictions: PredictionIndex,
}

impl RowParser<'_> {
    fn parse_row(&self, record: &Record, lemma_index: usize) -> Result<Vec<CellState>, ParseErrorKind> {
        let schema = &self.table.schema;
        let lemma = &self.table.records[lemma_index].cells[schema.lemma_column];
        for column in schema.cell_columns.iter().map(|&(column, _)| column).chain([schema.lemma_column]) {
            if let Some(cell) = record
                .get_value(column)
                .filter(|cell| is_non_text_cell(cell) && !self.parser.options.is_missing_value(cell))
            {
                let reference = format_cell_reference(record.line, column);
                return Err(ParseErrorKind::NonTextCell { reference, value: decode_boolean(cell).into() });
            }
        }
        let parse_state = |(cell_index, &(column, _)): (usize, &(usize, String))| {
            let is_predicted = |form: &str| self.predictions.contains(record.line, cell_index, form);
            let cell = record.get_value(column).unwrap_or("");
            if !cell.is_empty() && is_predicted(cell) {
                return Ok(CellState::Predicted { form: cell.into(), has_remark: false });
            }
            Ok(match self.parser.parse_cell(cell, lemma)? {
                CellContent::Empty => CellState::Empty,
                CellContent::Excluded => CellState::Excluded,
                CellContent::Forms { mut variants, is_confirmed: false }
                    if variants.len() == 1 && is_predicted(&variants[0]) =>
                {
                    CellState::Predicted { form: variants.remove(0), has_remark: true }
                }
                CellContent::Forms { variants, .. } => CellState::Given(variants),
            })
        };
        schema.cell_columns.iter().enumerate().map(parse_state).collect()
    }
}
