//! The overwrite rule of every output: without `force`, an existing file is refused unless its bytes would not change.

use std::fs::{self, File, Permissions};
use std::io::{self, BufRead, BufReader, ErrorKind, Seek, Write};
use std::path::{Path, PathBuf};

use crate::atomic_file::write_atomically;
use crate::io::error::{FileError, ParseErrorKind};
use crate::io::extension::has_extension;

/// Extensions that denote a particular file format.
const FORMAT_EXTENSIONS: [&str; 20] = [
    "tsv", "csv", "xlsx", "html", "xls", "xlsm", "xlsb", "ods", "numbers", "json", "jsonl", "xml", "yaml", "pdf",
    "doc", "docx", "odt", "parquet", "gz", "zip",
];

/// A destination for bytes. A regular file changes only in [`OutputFile::commit`].
pub enum OutputFile {
    /// Standard output, a device or a pipe, which is written directly.
    Stream(Box<dyn Write + Send>),
    /// An existing file without `force`. Writes are compared with its bytes, and fail at the first difference.
    Existing(BufReader<File>),
    /// `buffer` is an unnamed temporary file, so a killed process leaves no partial output.
    Staged { buffer: File, path: PathBuf, force: bool },
}

impl OutputFile {
    /// Opens `path`, or standard output if it is `None`.
    pub fn open(path: Option<&Path>, force: bool) -> io::Result<Self> {
        let Some(path) = path else { return Ok(Self::Stream(Box::new(io::stdout()))) };
        let is_descriptor = ["/dev/stdout", "/dev/stderr", "/dev/fd"].iter().any(|prefix| path.starts_with(prefix));
        match fs::metadata(path) {
            Ok(metadata) if is_descriptor || !metadata.is_file() => {
                Ok(Self::Stream(Box::new(File::options().append(true).open(path)?)))
            }
            Ok(_) if !force => Ok(Self::Existing(BufReader::new(File::open(path)?))),
            _ => {
                // A symbolic link is kept, and its target is replaced.
                let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
                Ok(Self::Staged { buffer: tempfile::tempfile_in(path.parent().unwrap_or(&path))?, path, force })
            }
        }
    }

    /// Completes the output. A replaced file keeps its permissions, and a new one gets `new_permissions`.
    pub fn commit(self, new_permissions: Option<Permissions>) -> io::Result<()> {
        match self {
            Self::Stream(mut stream) => stream.flush(),
            Self::Existing(mut file) => check_unchanged(file.fill_buf()?.is_empty()),
            Self::Staged { mut buffer, path, force } => {
                buffer.rewind()?;
                let old_permissions = fs::metadata(&path).ok().map(|metadata| metadata.permissions());
                if old_permissions.is_some() && !force {
                    // Another process has created the file since `open`.
                    let mut existing = Self::open(Some(&path), false)?;
                    io::copy(&mut buffer, &mut existing)?;
                    return existing.commit(None);
                }
                write_atomically(&path, path.parent().unwrap_or(&path), buffer, old_permissions.or(new_permissions))
            }
        }
    }
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Stream(stream) => stream.write(bytes),
            Self::Staged { buffer, .. } => buffer.write(bytes),
            Self::Existing(file) => {
                let existing_bytes = file.fill_buf()?;
                let length = existing_bytes.len().min(bytes.len());
                check_unchanged(bytes.is_empty() || (length > 0 && existing_bytes[..length] == bytes[..length]))?;
                file.consume(length);
                Ok(length)
            }
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        if let Self::Stream(stream) = self { stream.flush() } else { Ok(()) }
    }
}

fn check_unchanged(is_unchanged: bool) -> io::Result<()> {
    if is_unchanged { Ok(()) } else { Err(io::Error::new(ErrorKind::AlreadyExists, ParseErrorKind::OutputExists)) }
}

/// Fails if the extension of `path` names a file format other than those in `supported`.
pub fn check_extension(path: &Path, supported: &'static [&'static str]) -> Result<(), FileError> {
    match FORMAT_EXTENSIONS.into_iter().find(|extension| has_extension(path, extension)) {
        Some(extension) if !supported.contains(&extension) => {
            Err(ParseErrorKind::UnsupportedOutputFormat { extension, supported }.in_file(path))
        }
        _ => Ok(()),
    }
}

/// Writes `bytes` to `path` under the overwrite rule, and creates the parent directory.
pub fn write_output(
    path: &Path,
    bytes: &[u8],
    force: bool,
    new_permissions: Option<Permissions>,
) -> Result<(), FileError> {
    let write_bytes = || {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let mut output = OutputFile::open(Some(path), force)?;
        output.write_all(bytes)?;
        output.commit(new_permissions)
    };
    write_bytes().map_err(FileError::wrap_write_error(path))
}
