//! Why a run directory cannot be used.

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

pub type Result<T> = std::result::Result<T, StoreError>;

/// A failure to read or write a run directory.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// The directory has no manifest.
    #[error("{} is not a run directory: it has no run.json. Give a directory that `wordchoir train` wrote", .0.display())]
    NotARun(PathBuf),
    /// The output path is a file, or a directory with files that are not a run's.
    #[error("{} contains other files. Choose a new or empty directory with --out", .0.display())]
    Occupied(PathBuf),
    /// The directory holds a run with other rows, another recipe or another seed.
    #[error("{} holds another run, {difference}", directory.display())]
    OtherRun {
        /// The run directory.
        directory: PathBuf,
        /// The first difference that was found.
        difference: String,
    },
    /// Another process holds the directory's lock.
    #[error("another process is training in {}. Wait for it, or choose another directory with --out", .0.display())]
    Busy(PathBuf),
    /// A later version wrote the directory.
    #[error("{} is in format {format}, from a later wordchoir. Upgrade to use it", directory.display())]
    UnsupportedFormat {
        /// The run directory.
        directory: PathBuf,
        /// Its format version.
        format: u32,
    },
    /// The run has no ensemble yet.
    #[error("{} has not finished a round yet. Repeat its `wordchoir train` command to resume", .0.display())]
    NoRound(PathBuf),
    /// A file is missing, cannot be parsed, or does not match its checksum.
    #[error("{} is damaged: {cause}. Restore it from a copy, or repeat the `wordchoir train` command", file.display())]
    Damaged {
        /// The file.
        file: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// A file cannot be written.
    #[error("cannot write {}. Once that is fixed, the same command resumes", file.display())]
    Write {
        /// The file.
        file: PathBuf,
        /// The operating system's error.
        source: io::Error,
    },
}

impl StoreError {
    pub(crate) fn damaged(file: &Path, cause: impl Display) -> Self {
        Self::Damaged { file: file.into(), cause: cause.to_string() }
    }

    pub(super) fn writing(file: &Path) -> impl FnOnce(io::Error) -> Self {
        |source| Self::Write { file: file.into(), source }
    }
}
