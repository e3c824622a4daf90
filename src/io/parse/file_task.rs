//! Detects a file's task without loading its rows.

use std::path::Path;

use super::reader::Reader;
use crate::io::options::ReadOptions;
use crate::io::schema::ReadMode;
use crate::task::TaskSpec;

/// The task that the gold file at `path` would have as a first training file.
/// `None` if that read would fail, or if `path` is a pipe, which can be read only once.
pub fn detect_file_task(path: &Path, options: &ReadOptions) -> Option<TaskSpec> {
    if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
        return None;
    }
    Some(Reader::open(Some(path), options, None, ReadMode::Gold).ok()?.get_layout()?.task)
}
