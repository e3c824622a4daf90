//! Formats a paradigm table with edits as CSV or TSV. In the input's own dialect, unedited cells keep their bytes.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use csv_core::{ReadFieldResult, ReaderBuilder};

use super::xlsx_patch::{CellEdit, CellPosition};
use crate::io::error::ParseErrorKind;
use crate::io::extension::has_extension;
use crate::io::formula_escape::escape_formula;
use crate::io::limits::MAX_LINE_BYTES;
use crate::io::paradigm_table::{Original, ParadigmTable};

#[derive(Clone, Copy, PartialEq)]
struct TextDialect {
    delimiter: u8,
    has_quoting: bool,
}

impl TextDialect {
    const CSV: Self = Self { delimiter: b',', has_quoting: true };
    const TSV: Self = Self { delimiter: b'\t', has_quoting: false };

    /// In TSV, a line break between the variants in a cell of forms becomes a slash.
    fn format_cell(self, text: &str, is_form: bool) -> String {
        if !self.has_quoting {
            let lines: Vec<&str> = text.split(['\n', '\r']).filter(|line| !line.is_empty()).collect();
            return lines.join(if is_form { " / " } else { " " }).replace('\t', " ");
        }
        // A lone dash is no formula.
        let text = if self.delimiter == b'\t' || text == "-" { text.into() } else { escape_formula(text) };
        match text.contains([char::from(self.delimiter), '"', '\n', '\r']) {
            true => format!("\"{}\"", text.replace('"', "\"\"")),
            false => text,
        }
    }

    /// Returns the cells of `record` with their quotes, or `None` if it ends inside a quoted cell.
    fn split_raw_cells(self, record: &str) -> Option<Vec<String>> {
        if !self.has_quoting {
            return Some(record.split(char::from(self.delimiter)).map(String::from).collect());
        }
        let mut parser = ReaderBuilder::new().delimiter(self.delimiter).build();
        let text = format!("{record}\n");
        let (mut cells, mut offset, mut buffer) = (Vec::new(), 0, vec![0; text.len()]);
        loop {
            let (ReadFieldResult::Field { record_end }, length, _) =
                parser.read_field(&text.as_bytes()[offset..], &mut buffer)
            else {
                return None;
            };
            cells.push(text.get(offset..(offset + length).checked_sub(1)?)?.to_owned());
            offset += length;
            if record_end {
                return Some(cells);
            }
        }
    }
}

/// The extension of `path` selects CSV or TSV. Any other keeps the dialect of a text file.
pub fn format_text_table(
    table: &ParadigmTable,
    edits: &BTreeMap<CellPosition, CellEdit>,
    path: &Path,
) -> io::Result<String> {
    let (is_csv, is_tsv) = (has_extension(path, "csv"), has_extension(path, "tsv"));
    let original = match table.original {
        Original::Text { ref transcript, delimiter, has_quoting }
            if !(if delimiter == b'\t' { is_csv } else { is_tsv }) =>
        {
            Some((transcript, TextDialect { delimiter, has_quoting }))
        }
        _ => None,
    };
    let dialect = original.map_or(if is_csv { TextDialect::CSV } else { TextDialect::TSV }, |(_, dialect)| dialect);
    // Without a byte-order mark, Excel decodes CSV in a legacy encoding.
    let has_bom = original.map_or(is_csv, |(transcript, _)| transcript.has_bom || (is_csv && !transcript.is_utf8));
    let line_end = if original.is_some_and(|(transcript, _)| transcript.has_crlf) { "\r\n" } else { "\n" };
    let width = edits.keys().map(|&(_, column)| column + 1).max().unwrap_or(0).max(table.count_columns());
    let mut is_form_column = vec![false; width];
    table.schema.cell_columns.iter().for_each(|&(column, _)| is_form_column[column] = true);

    let mut output = String::from(if has_bom { "\u{FEFF}" } else { "" });
    let mut push_line = |text: &str| {
        output.extend([text, line_end]);
        if text.len() > MAX_LINE_BYTES { Err(io::Error::other(ParseErrorKind::FilledRowTooLong)) } else { Ok(()) }
    };
    let format_row = |line: usize, mut cells: Vec<String>| {
        cells.resize(cells.len().max(width), String::new());
        for (&(_, column), edit) in edits.range((line, 0)..=(line, usize::MAX)) {
            cells[column] = dialect.format_cell(&edit.text, false);
        }
        cells.join(&char::from(dialect.delimiter).to_string())
    };
    let is_record = |line: usize| table.records.binary_search_by_key(&line, |record| record.line).is_ok();
    if let Some((transcript, _)) = original {
        let mut lines = (1..).zip(&transcript.lines);
        while let Some((line, text)) = lines.next() {
            let mut text = Cow::from(text);
            while is_record(line) {
                if let Some(cells) = dialect.split_raw_cells(&text) {
                    text = format_row(line, cells).into();
                    break;
                }
                let Some((_, continuation)) = lines.next() else { break };
                text = format!("{text}\n{continuation}").into();
            }
            push_line(&text)?;
        }
    } else {
        let mut line_count = 0;
        for (line, cells) in table.list_rows() {
            (line_count + 1..line).try_for_each(|_| push_line(""))?;
            line_count = line;
            let format_cell =
                |(column, cell): (usize, &&str)| dialect.format_cell(cell, is_form_column.get(column) == Some(&true));
            push_line(&format_row(line, cells.iter().enumerate().map(format_cell).collect()))?;
        }
    }
    Ok(output)
}
