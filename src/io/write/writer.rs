//! Writes rows as plain text in the training file's layout, as CSV, or as xlsx.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use rust_xlsxwriter::{DocProperties, ExcelDateTime, Format, Workbook, Worksheet, XlsxError};

use super::output_file::{OutputFile, check_extension};
use crate::io::error::FileError;
use crate::io::extension::has_extension;
use crate::io::formula_escape::escape_formula;
use crate::io::layout::{Column, Layout, Separator};
use crate::io::query::Query;
use crate::task::split_target;

/// A row writer. A regular file changes only in [`Writer::finish`], so a failure leaves it intact.
pub struct Writer {
    path: PathBuf,
    layout: Layout,
    output: BufWriter<OutputFile>,
    format: OutputFormat,
}

/// A value to write.
#[derive(Clone, Copy)]
pub enum Cell<'a> {
    /// Written as text, even if it resembles a number or a formula.
    Text(&'a str),
    /// Written as a number with four decimals.
    Probability(f32),
}

impl Cell<'_> {
    fn format_text(self, escape: impl Fn(&str) -> String) -> String {
        match self {
            Self::Text(text) => escape(text),
            Self::Probability(probability) => format!("{:.4}", round_probability(probability)),
        }
    }
}

/// Rounds down to four decimals, so that the sum of n-best probabilities never exceeds 1.
pub(super) fn round_probability(probability: f32) -> f64 {
    f64::from(probability * 1e4).floor() / 1e4
}

enum OutputFormat {
    Text(Separator),
    Csv,
    Xlsx { sheet: Box<Worksheet>, next_row: u32 },
}

impl Writer {
    /// Opens `path`, or standard output if it is `None`. CSV and xlsx files start with a header.
    /// Without `force`, writing fails if it would change an existing file.
    pub fn create(
        path: Option<&Path>,
        force: bool,
        layout: &Layout,
        extra_columns: &[&str],
    ) -> Result<Self, FileError> {
        Self::with_header(path, force, layout, &[&layout.get_column_names(), extra_columns].concat())
    }

    /// Like [`create`](Self::create), with arbitrary columns, for use with [`write_row`](Self::write_row).
    pub fn with_header(
        path: Option<&Path>,
        force: bool,
        layout: &Layout,
        column_names: &[&str],
    ) -> Result<Self, FileError> {
        let display_path = path.unwrap_or(Path::new("standard output"));
        check_extension(display_path, &["tsv", "csv", "xlsx"])?;
        let format = match display_path {
            _ if has_extension(display_path, "csv") => OutputFormat::Csv,
            _ if has_extension(display_path, "xlsx") => OutputFormat::Xlsx { sheet: Box::default(), next_row: 0 },
            _ if has_extension(display_path, "tsv") => OutputFormat::Text(Separator::Tab),
            _ => OutputFormat::Text(layout.separator),
        };
        let output = BufWriter::new(OutputFile::open(path, force).map_err(FileError::wrap_write_error(display_path))?);
        let mut writer = Self { path: display_path.into(), layout: layout.clone(), output, format };
        writer.write_header(column_names).map_err(FileError::wrap_write_error(display_path))?;
        Ok(writer)
    }

    fn write_header(&mut self, column_names: &[&str]) -> io::Result<()> {
        match self.format {
            OutputFormat::Text(_) => return Ok(()),
            // Without a byte-order mark, Excel decodes CSV in a legacy encoding.
            OutputFormat::Csv => self.output.write_all("\u{FEFF}".as_bytes())?,
            OutputFormat::Xlsx { .. } => {}
        }
        self.write_cells(&column_names.iter().copied().map(Cell::Text).collect::<Vec<_>>())
    }

    /// Writes `query` and `target` in the layout's column order, followed by `extra_cells`.
    pub fn write_prediction(&mut self, query: &Query, target: &str, extra_cells: &[Cell]) -> Result<(), FileError> {
        let target = self.layout.format_target(target);
        let (target, features) =
            if self.layout.task.has_target_features { split_target(&target) } else { (&*target, &*query.features) };
        let get_cell = |column: &Column| match column {
            Column::Source => Cell::Text(&query.source),
            Column::Features => Cell::Text(features),
            Column::Target => Cell::Text(target),
        };
        self.write_row(&self.layout.columns.iter().map(get_cell).chain(extra_cells.iter().copied()).collect::<Vec<_>>())
    }

    /// Writes at least two `cells`, in the given order.
    pub fn write_row(&mut self, cells: &[Cell]) -> Result<(), FileError> {
        self.write_cells(cells).map_err(FileError::wrap_write_error(&self.path))
    }

    fn write_cells(&mut self, cells: &[Cell]) -> io::Result<()> {
        match &mut self.format {
            OutputFormat::Text(separator) => {
                // A space separator is unambiguous only between a one-word source, its phones and numbers.
                let is_phrase = matches!(cells[0], Cell::Text(word) if word.trim().contains(char::is_whitespace));
                let has_extra_text = cells[2..].iter().any(|cell| matches!(cell, Cell::Text(_)));
                let separator = if is_phrase || has_extra_text { Separator::Tab } else { *separator };
                let cells: Vec<_> =
                    cells.iter().map(|cell| cell.format_text(|text| text.replace(['\t', '\n', '\r'], " "))).collect();
                writeln!(self.output, "{}", cells.join(separator.as_str()))
            }
            OutputFormat::Csv => {
                let mut csv = csv::Writer::from_writer(Vec::new());
                csv.write_record(cells.iter().map(|cell| cell.format_text(escape_formula)))?;
                self.output.write_all(&csv.into_inner().map_err(|error| error.into_error())?)
            }
            OutputFormat::Xlsx { sheet, next_row } => {
                write_sheet_row(sheet, *next_row, cells).map_err(io::Error::other)?;
                *next_row += 1;
                Ok(())
            }
        }
    }

    /// Flushes buffered rows, so that the reader of a pipe receives them.
    pub fn flush(&mut self) -> Result<(), FileError> {
        self.output.flush().map_err(FileError::wrap_write_error(&self.path))
    }

    /// Completes the output, and replaces a regular file atomically.
    pub fn finish(self) -> Result<(), FileError> {
        let Self { path, mut output, format, .. } = self;
        let commit = || {
            if let OutputFormat::Xlsx { sheet, .. } = format {
                output.write_all(&serialize_workbook(*sheet).map_err(io::Error::other)?)?;
            }
            output.into_inner().map_err(|error| error.into_error())?.commit(None)
        };
        commit().map_err(FileError::wrap_write_error(&path))
    }
}

fn write_sheet_row(sheet: &mut Worksheet, row: u32, cells: &[Cell]) -> Result<(), XlsxError> {
    // The text format prevents `-ing` from becoming a formula when its cell is edited.
    let text_format = Format::new().set_num_format("@");
    for (column, &cell) in (0..).zip(cells) {
        match cell {
            Cell::Text(cell) => sheet.write_string_with_format(row, column, cell, &text_format)?,
            Cell::Probability(probability) => sheet.write_number(row, column, round_probability(probability))?,
        };
    }
    Ok(())
}

/// The creation time is constant, so that equal rows give equal bytes.
pub(super) fn serialize_workbook(mut sheet: Worksheet) -> Result<Vec<u8>, XlsxError> {
    sheet.autofit();
    let mut workbook = Workbook::new();
    workbook.set_properties(&DocProperties::new().set_creation_datetime(&ExcelDateTime::from_ymd(2000, 1, 1)?));
    workbook.push_worksheet(sheet);
    workbook.save_to_buffer()
}
