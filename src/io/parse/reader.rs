//! The reader behind every command. Detects the schema from the first records, and then yields one entry per record.

use std::path::Path;

use super::entry::{Entry, parse_entry};
use super::records::RecordStream;
use super::standard_tables::Standard;
use super::unpivot::ParsedTable;
use crate::io::decode::dialect::Dialect;
use crate::io::decode::record::Record;
use crate::io::detect::{Hints, MAX_PREAMBLE_ROWS, Sample, detect_paradigm_table, detect_preamble, detect_schema};
use crate::io::error::{FileError, ParseErrorKind};
use crate::io::extension::is_spreadsheet;
use crate::io::layout::{Layout, Phones, Separator};
use crate::io::limits::MAX_FILE_BYTES;
use crate::io::options::ReadOptions;
use crate::io::paradigm_table::Original;
use crate::io::schema::{ReadMode, Schema};

/// The number of lines from which the dialect and the schema are detected.
pub const SAMPLE_LINE_COUNT: usize = 2000;

pub struct Reader {
    records: RecordStream,
    hints: Hints,
    /// `None` until detection has succeeded on at least one record.
    schema: Option<Schema>,
    header: Option<Record>,
    /// Descriptions of the detected format, and of the rows and columns that are skipped.
    pub notes: Vec<String>,
    byte_count: u64,
    /// The paradigm table whose long form this yields, if it was opened for rewriting.
    pub paradigm_table: Option<(ParsedTable, Original)>,
}

impl Reader {
    /// Opens `path`, or standard input if it is `None`. `reference_layout` fixes the task and breaks ties.
    pub fn open(
        path: Option<&Path>,
        options: &ReadOptions,
        reference_layout: Option<&Layout>,
        mode: ReadMode,
    ) -> Result<Self, FileError> {
        let hints = Hints { options: options.clone(), reference_layout: reference_layout.cloned(), mode };
        Self::from_records(RecordStream::open(path, &hints)?, hints)
    }

    /// Like `open`, but keeps all that is needed to write a paradigm table again.
    pub fn open_for_rewriting(path: &Path, options: &ReadOptions, layout: &Layout) -> Result<Self, FileError> {
        let hints =
            Hints { options: options.clone(), reference_layout: Some(layout.clone()), mode: ReadMode::Unchecked };
        let mut records = RecordStream::open(Some(path), &hints)?;
        records.lines.is_recording = true;
        Self::from_records(records, hints)
    }

    fn from_records(records: RecordStream, hints: Hints) -> Result<Self, FileError> {
        let mut reader =
            Self { records, hints, schema: None, header: None, notes: Vec::new(), byte_count: 0, paradigm_table: None };
        reader.check_size(reader.records.file_size.unwrap_or(0))?;
        if !reader.detects_each_line() {
            reader.detect_format(SAMPLE_LINE_COUNT)?;
        }
        Ok(reader)
    }

    /// Returns `None` if the file has no records. Phone spacing is detected later, from all rows.
    pub fn get_layout(&self) -> Option<Layout> {
        let Schema { task, columns, .. } = self.schema.as_ref()?;
        let separator = match self.records.dialect {
            Dialect::Dictionary { separator, .. } if task.has_phone_targets() && !task.has_features => separator,
            _ => Separator::Tab,
        };
        Some(Layout { task: *task, columns: columns.get_role_order(), separator, phones: Phones::Spaced })
    }

    fn is_pipe(&self) -> bool {
        self.hints.mode == ReadMode::Stream && self.records.file_size.is_none()
    }

    /// A pipe cannot be sampled without blocking, so without a header each of its lines is its own sample.
    fn detects_each_line(&self) -> bool {
        self.is_pipe() && self.header.is_none()
    }

    fn check_size(&self, byte_count: u64) -> Result<(), FileError> {
        if self.hints.mode != ReadMode::Stream && byte_count > MAX_FILE_BYTES {
            return Err(ParseErrorKind::FileTooLarge(MAX_FILE_BYTES).in_file(&self.records.path));
        }
        Ok(())
    }

    /// Detects the dialect, the preamble and the schema from the next `line_count` lines.
    fn detect_format(&mut self, line_count: usize) -> Result<(), FileError> {
        let is_gold = self.hints.is_gold();
        self.records.buffer_sample(line_count, &self.hints)?;
        // A decoding error is reported first, because it may be the cause of a detection error.
        let buffer = &mut self.records.buffered_records;
        if let Some(index) = buffer.iter().position(Result::is_err).filter(|_| is_gold) {
            buffer.remove(index).transpose()?;
        }
        let is_in_memory = self.hints.options.get_memory_table(&self.records.path).is_some();
        self.notes = vec![if is_in_memory { "in memory".into() } else { self.records.describe_format() }];
        let is_paradigm_table = !self.is_pipe() && self.unpivot_paradigm_table()?;
        self.records.lines.is_recording = false;
        if !is_paradigm_table {
            self.consume_preamble();
            self.rewrite_standard_table()?;
        }
        // A row beyond the sample can show that an additional column holds features.
        if is_gold && self.records.buffered_records.iter().flatten().any(|record| record.cells.len() > 3) {
            self.records.buffer_remaining();
        }
        let buffer = &self.records.buffered_records;
        let records: Vec<_> = buffer.iter().take(line_count).flatten().collect();
        let remaining_records: Vec<_> = buffer.iter().skip(line_count).flatten().filter(|_| is_gold).collect();
        let Some(first_record) = self.header.as_ref().or(records.first().copied()) else {
            return Ok(());
        };
        let result = self.run_schema_detection(first_record, &records, &remaining_records);
        let (schema, notes) = result.inspect_err(|_| self.records.buffered_records.clear())?;
        self.schema = Some(schema);
        self.notes.extend(notes);
        Ok(())
    }

    fn run_schema_detection(
        &self,
        first_record: &Record,
        records: &[&Record],
        remaining_records: &[&Record],
    ) -> Result<(Schema, Vec<String>), FileError> {
        let (header, is_csv) = (self.header.as_ref(), self.records.dialect.is_csv());
        let is_dictionary = matches!(self.records.dialect, Dialect::Dictionary { .. });
        detect_schema(&Sample { header, first_record, records, remaining_records, is_csv, is_dictionary }, &self.hints)
            .map_err(|kind| kind.at_line(&self.records.path, first_record.line))
    }

    /// If the file is a paradigm table, replaces its records with those of its long form, and returns true.
    fn unpivot_paradigm_table(&mut self) -> Result<bool, FileError> {
        let (stream, hints) = (&mut self.records, &mut self.hints);
        let sample: Vec<_> = stream.buffered_records.iter().flatten().collect();
        let merged_ranges = stream.sheet.as_ref().map_or(&[][..], |sheet| &sheet.merged_ranges);
        let detected = detect_paradigm_table(&sample, merged_ranges, hints);
        let Some(schema) = detected.map_err(|(line, kind)| kind.at_line(&stream.path, line))? else { return Ok(false) };
        let records = stream.read_remaining()?;
        let merged_ranges = stream.sheet.as_ref().map_or(&[][..], |sheet| &sheet.merged_ranges);
        let table = ParsedTable::parse(&stream.path, schema, records, merged_ranges, &hints.options)?;
        let (header, columns) = table.create_long_header();
        hints.options.columns = hints.options.columns.take().and(columns);
        self.header = Some(header);
        self.notes.extend(table.list_notes());
        stream.buffered_records = table.iter_long_records(hints.mode).map(Ok).collect();
        if stream.lines.is_recording {
            let transcript = std::mem::take(&mut stream.lines.transcript);
            let original = match (stream.sheet.take(), &stream.dialect) {
                (Some(sheet), _) => Original::Sheet(sheet),
                _ if transcript.lines.is_empty() => Original::Memory,
                (None, &Dialect::Quoted { delimiter, .. }) => {
                    Original::Text { transcript, delimiter, has_quoting: true }
                }
                (None, Dialect::Tsv) => Original::Text { transcript, delimiter: b'\t', has_quoting: false },
                (None, _) => Original::Memory,
            };
            self.paradigm_table = Some((table, original));
        }
        Ok(true)
    }

    /// If the header is that of a Paralex or a CLDF table, replaces it and the records with plain ones.
    fn rewrite_standard_table(&mut self) -> Result<(), FileError> {
        let Some(header) = self.header.as_ref().filter(|_| !self.is_pipe()) else { return Ok(()) };
        let Some(standard) = Standard::detect(header, &self.hints) else { return Ok(()) };
        let mut records = self.records.read_remaining()?;
        records.retain(|record| record.cells != header.cells);
        let table = standard.rewrite_table(&self.records.path, header, records, &self.hints)?;
        self.records.buffered_records = table.records.into_iter().map(Ok).collect();
        self.header = Some(table.header);
        self.notes.extend(table.notes);
        Ok(())
    }

    /// Removes the titles and the header from the buffered records.
    fn consume_preamble(&mut self) {
        let buffer = &mut self.records.buffered_records;
        let records: Vec<_> = buffer.iter().take(MAX_PREAMBLE_ROWS).map_while(|record| record.as_ref().ok()).collect();
        let mut preamble = detect_preamble(&records, is_spreadsheet(&self.records.path), &self.hints);
        let is_header_given =
            self.hints.options.get_memory_table(&self.records.path).is_some_and(|table| table.has_header);
        if is_header_given && !preamble.has_header && records.first().is_some_and(|record| record.line == 1) {
            (preamble.title_count, preamble.has_header) = (0, true);
        }
        let titles = buffer.drain(..preamble.title_count).flatten();
        self.notes.extend(titles.map(|title| format!("title on line {}", title.line)));
        if preamble.has_header {
            self.header = buffer.pop_front().and_then(Result::ok);
            self.notes.extend(self.header.iter().map(|header| format!("header on line {}", header.line)));
        }
    }

    fn read_entry(&mut self) -> Result<Option<Entry>, FileError> {
        loop {
            if self.detects_each_line() {
                self.detect_format(1)?;
            }
            let Some(record) = self.records.next().transpose()? else {
                return Ok(None);
            };
            self.byte_count += record.cells.iter().map(|cell| cell.len() as u64).sum::<u64>();
            self.check_size(self.byte_count)?;
            // Concatenated files repeat their header.
            if self.header.as_ref().is_some_and(|header| header.cells == record.cells) {
                continue;
            }
            // A pipe's header arrives before any row, so its feature columns are validated against each row in turn.
            let revalidates_header = self.header.is_some() && self.is_pipe() && self.hints.expects_features();
            let schema = match &mut self.schema {
                Some(schema) if !revalidates_header => schema,
                _ => self.schema.insert(self.run_schema_detection(&record, &[&record], &[])?.0),
            };
            let line = record.line;
            return parse_entry(record, schema, &self.hints.options)
                .map(Some)
                .map_err(|kind| kind.at_line(&self.records.path, line));
        }
    }
}

impl Iterator for Reader {
    type Item = Result<Entry, FileError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read_entry().transpose()
    }
}
