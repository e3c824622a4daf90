//! Streams the records of a text file, a workbook or standard input, without blank lines and comments.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::io::cell_heuristics::is_blank;
use crate::io::decode::dialect::{Dialect, is_comment, is_empty_comment};
use crate::io::decode::lines::{Line, Lines};
use crate::io::decode::record::Record;
use crate::io::decode::workbook::{SheetDetails, is_workbook, read_sheets};
use crate::io::detect::{Hints, LineHistory, detect_dialect, select_sheet};
use crate::io::error::{FileError, ParseErrorKind};
use crate::io::extension::has_extension;
use crate::io::limits::MAX_FILE_BYTES;

/// A quoted cell that spans more lines than this is reported as unclosed.
const MAX_CELL_LINES: usize = 50;

/// Trailing empty cells beyond this width are dropped. A spreadsheet may pad each row with thousands of them.
const MAX_PADDED_WIDTH: usize = 64;

/// The number of lines that a pipe waits for, if its first line may be either a word or a word and its count.
const LOOKAHEAD_LINE_COUNT: usize = 3;

pub struct RecordStream {
    pub path: PathBuf,
    pub dialect: Dialect,
    /// The size of a regular file. `None` for a pipe or a device, where reading ahead may block.
    pub file_size: Option<u64>,
    /// Records that have been split but not yet consumed.
    pub buffered_records: VecDeque<Result<Record, FileError>>,
    /// Lines that have been read but not yet split.
    buffered_lines: VecDeque<Result<Line, FileError>>,
    pub lines: Lines,
    history: LineHistory,
    pub sheet: Option<SheetDetails>,
    /// Whether a line of only number signs is a comment rather than a word.
    skips_empty_comments: bool,
}

impl RecordStream {
    /// Opens `path`, or standard input if it is `None`.
    pub fn open(path: Option<&Path>, hints: &Hints) -> Result<Self, FileError> {
        let Some(path) = path else {
            return Self::from_reader(Path::new("standard input"), io::stdin(), None, hints);
        };
        if let Some(table) = hints.options.get_memory_table(path) {
            let records = table.rows.iter().zip(1..).map(|(cells, line)| Ok(Record { line, cells: cells.clone() }));
            let buffered_records = records.filter(is_error_or_nonblank).collect();
            return Ok(Self { buffered_records, ..Self::from_reader(path, io::empty(), Some(0), hints)? });
        }
        let file = File::open(path).map_err(FileError::wrap_read_error(path))?;
        if is_workbook(path, &file).map_err(FileError::wrap_read_error(path))? {
            let sheets = read_sheets(path, file, hints.options.sheet.as_deref())?;
            let sheet = select_sheet(sheets, hints).map_err(|kind| kind.in_file(path))?;
            return Ok(Self {
                sheet: Some(sheet.details),
                buffered_records: sheet.records.into_iter().map(Ok).collect(),
                ..Self::from_reader(path, io::empty(), Some(0), hints)?
            });
        }
        let metadata = file.metadata().map_err(FileError::wrap_read_error(path))?;
        Self::from_reader(path, file, metadata.is_file().then_some(metadata.len()), hints)
    }

    fn from_reader(
        path: &Path,
        reader: impl Read + Send + 'static,
        file_size: Option<u64>,
        hints: &Hints,
    ) -> Result<Self, FileError> {
        Ok(Self {
            path: path.into(),
            dialect: Dialect::Tsv,
            file_size,
            buffered_records: VecDeque::new(),
            buffered_lines: VecDeque::new(),
            lines: Lines::new(path, reader, hints.options.encoding)?,
            history: LineHistory::default(),
            sheet: None,
            skips_empty_comments: hints.is_gold() || hints.expects_features(),
        })
    }

    /// Detects the dialect from the next `line_count` lines, and buffers their records.
    /// Does nothing if records are already buffered.
    pub fn buffer_sample(&mut self, line_count: usize, hints: &Hints) -> Result<(), FileError> {
        while self.buffered_records.is_empty() && self.buffer_lines(line_count) {
            if self.buffered_lines[0].as_ref().is_ok_and(|line| self.history.needs_lookahead(&line.text, hints)) {
                self.buffer_lines(LOOKAHEAD_LINE_COUNT);
            }
            let valid_lines: Vec<_> = self.buffered_lines.iter().flatten().collect();
            if let Some(first_number) = valid_lines.first().map(|line| line.number) {
                let texts: Vec<_> = valid_lines.iter().map(|line| line.text.as_str()).collect();
                self.dialect = detect_dialect(&texts, has_extension(&self.path, "csv"), hints, &mut self.history)
                    .inspect_err(|_| self.buffered_lines.clear())
                    .map_err(|kind| kind.at_line(&self.path, first_number))?;
            }
            while !self.buffered_lines.is_empty() {
                let record = self.read_record();
                self.buffered_records.extend(record.filter(is_error_or_nonblank));
            }
        }
        Ok(())
    }

    /// Buffers the remaining records, up to the first error or `MAX_FILE_BYTES`.
    pub fn buffer_remaining(&mut self) {
        let mut byte_count = 0;
        while byte_count <= MAX_FILE_BYTES
            && let Some(record) = self.read_nonblank_record()
        {
            byte_count += record.as_ref().map_or(MAX_FILE_BYTES + 1, |record| record.cells.concat().len() as u64);
            self.buffered_records.push_back(record);
        }
    }

    /// Consumes all remaining records. Fails at the first error, or beyond `MAX_FILE_BYTES`.
    pub fn read_remaining(&mut self) -> Result<Vec<Record>, FileError> {
        self.buffer_remaining();
        let records = std::mem::take(&mut self.buffered_records).into_iter().collect::<Result<_, _>>()?;
        match self.next() {
            Some(_) => Err(ParseErrorKind::FileTooLarge(MAX_FILE_BYTES).in_file(&self.path)),
            None => Ok(records),
        }
    }

    /// Returns a note that names the sheet or the delimiter.
    pub fn describe_format(&self) -> String {
        match &self.sheet {
            Some(sheet) => format!("sheet {:?}", sheet.name),
            None => format!("{}-separated", self.dialect.get_delimiter_name()),
        }
    }

    /// Buffers up to `line_count` lines. Returns false at the end of the input.
    fn buffer_lines(&mut self, line_count: usize) -> bool {
        while self.buffered_lines.len() < line_count
            && let Some(line) = self.read_data_line()
        {
            // On a pipe or a device, an invalid line may never end.
            let must_stop = line.is_err() && self.file_size.is_none();
            self.buffered_lines.push_back(line);
            if must_stop {
                break;
            }
        }
        !self.buffered_lines.is_empty()
    }

    fn read_data_line(&mut self) -> Option<Result<Line, FileError>> {
        let is_skipped = |Line { text, .. }: &Line| {
            is_blank(text) || is_comment(text) || (self.skips_empty_comments && is_empty_comment(text))
        };
        self.lines.find(|line| !line.as_ref().is_ok_and(is_skipped))
    }

    fn next_line(&mut self) -> Option<Result<Line, FileError>> {
        self.buffered_lines.pop_front().or_else(|| self.read_data_line())
    }

    /// Splits the next line, joining it with following lines while a quoted cell is open.
    fn read_record(&mut self) -> Option<Result<Record, FileError>> {
        Some(self.next_line()?.and_then(|Line { number, mut text }| {
            for _ in 0..MAX_CELL_LINES {
                if let Some(mut cells) = self.dialect.split_line(&text) {
                    while cells.len() > MAX_PADDED_WIDTH && cells.pop_if(|cell| cell.is_empty()).is_some() {}
                    cells.shrink_to_fit();
                    return Ok(Record { line: number, cells });
                }
                let Some(continuation) = self.next_line() else { break };
                text = format!("{text}\n{}", continuation?.text);
            }
            Err(ParseErrorKind::UnclosedQuote.at_line(&self.path, number))
        }))
    }

    fn read_nonblank_record(&mut self) -> Option<Result<Record, FileError>> {
        std::iter::from_fn(|| self.read_record()).find(is_error_or_nonblank)
    }
}

impl Iterator for RecordStream {
    type Item = Result<Record, FileError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.buffered_records.pop_front().or_else(|| self.read_nonblank_record())
    }
}

fn is_error_or_nonblank(record: &Result<Record, FileError>) -> bool {
    !record.as_ref().is_ok_and(|record| record.cells.iter().all(|cell| is_blank(cell)))
}
