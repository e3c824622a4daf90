//! Reads files whose targets are optional: queries and unlabeled items.

use std::path::Path;

use super::reader::Reader;
use super::running_text::read_running_text;
use crate::io::error::{FileError, ParseErrorKind};
use crate::io::layout::Layout;
use crate::io::options::ReadOptions;
use crate::io::query::Query;
use crate::io::schema::ReadMode;

/// Streams the rows of `path`, or of standard input if it is `None`, and ignores any targets.
/// On a pipe, each query is yielded before the next line is read.
pub fn read_queries(
    path: Option<&Path>,
    options: &ReadOptions,
    layout: &Layout,
) -> Result<impl Iterator<Item = Result<Query, FileError>> + Send + 'static + use<>, FileError> {
    let reader = Reader::open(path, options, Some(layout), ReadMode::Stream)?;
    Ok(reader.map(|entry| entry.map(|entry| entry.query)))
}

/// The contents of a word list, or of a file of inflection rows without forms.
#[derive(Debug, Default)]
pub struct UnlabeledList {
    /// The valid entries, in file order.
    pub queries: Vec<Query>,
    /// The number of invalid entries, which the caller must report.
    pub skipped_count: usize,
    /// The line and the cause of the first invalid entry.
    pub first_error: Option<FileError>,
}

/// Word lists are noisy, so an entry that is empty, is not text or exceeds a limit is skipped and counted.
/// For a plain text task, running text gives its words. `options.columns` describes labeled files, and is ignored.
pub fn read_unlabeled(path: &Path, options: &ReadOptions, layout: &Layout) -> Result<UnlabeledList, FileError> {
    let options = ReadOptions { columns: None, ..options.clone() };
    if let Some(queries) = layout.task.is_plain_text().then(|| read_running_text(path, &options)).flatten() {
        return Ok(UnlabeledList { queries, ..UnlabeledList::default() });
    }
    let is_skippable = |kind: &ParseErrorKind| {
        use ParseErrorKind::{LineTooLong, MissingSource, NonTextCell, TooManyFeatures, TooManySymbols};
        matches!(kind, LineTooLong | TooManySymbols(_) | TooManyFeatures | MissingSource | NonTextCell { .. })
    };
    let mut list = UnlabeledList::default();
    for entry in Reader::open(Some(path), &options, Some(layout), ReadMode::Unchecked)? {
        match entry {
            Ok(entry) => list.queries.push(entry.query),
            Err(error) if error.get_kind().is_some_and(is_skippable) => {
                list.skipped_count += 1;
                list.first_error.get_or_insert(error);
            }
            Err(error) => return Err(error),
        }
    }
    if list.queries.is_empty() {
        return Err(list.first_error.unwrap_or_else(|| ParseErrorKind::Empty.at_line(path, 1)));
    }
    Ok(list)
}
