//! Every failure of training, prediction and the commands.

use std::path::PathBuf;

use super::SuiteError;
use crate::device::GpuError;
use crate::eval::EvalError;
use crate::io::{FileError, ParseErrorKind};
use crate::nn::gpu::is_out_of_memory;
use crate::recipe::RecipeError;
use crate::store::StoreError;
use crate::train::TrainError;

/// A result whose error is [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

/// Every failure of the library.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An input file cannot be read or parsed, or an output file cannot be written.
    #[error(transparent)]
    File(#[from] FileError),
    /// A recipe or a setting is invalid.
    #[error(transparent)]
    Recipe(#[from] RecipeError),
    /// The run directory cannot be used.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// Predictions cannot be matched with the gold rows.
    #[error(transparent)]
    Eval(#[from] EvalError),
    /// A benchmark suite cannot run.
    #[error(transparent)]
    Suite(#[from] SuiteError),
    /// A tensor operation failed.
    #[error(transparent)]
    Tensor(candle_core::Error),
    /// The GPU cannot be used.
    #[error(transparent)]
    Gpu(#[from] GpuError),
    /// The operating system refused to start a thread.
    #[error("cannot start the worker threads")]
    Threads(#[from] rayon::ThreadPoolBuildError),
    /// `Job::train` is empty.
    #[error("there is no training file")]
    NoTrainingFile,
    /// A file of `Job::related` is for another task than the training file.
    #[error("{} has {found} rows, and the training file has {expected} rows; if both are for one task, name it with --task", path.display())]
    RelatedTask {
        /// The file.
        path: PathBuf,
        /// The display name of its detected task.
        found: &'static str,
        /// The display name of the training file's task.
        expected: &'static str,
    },
    /// A file of `Job::related` holds the target language's own rows.
    #[error("{} repeats {row_count} {role} rows, so it is not another language; pass more rows of the same language to --train", path.display())]
    RelatedRepeatsGold {
        /// The file.
        path: PathBuf,
        /// The number of distinct rows that it shares with the gold rows.
        row_count: usize,
        /// Which gold rows those are: `training` or `dev`.
        role: &'static str,
    },
    /// An item to predict lacks a part or exceeds a limit.
    #[error("item {index}: {cause}")]
    Item {
        /// Its index among the given items.
        index: usize,
        /// What is wrong with it.
        cause: ParseErrorKind,
    },
    /// The command does not apply to the run's task.
    #[error("this run is for {found}, and the command is for {expected}")]
    WrongTask {
        /// The display name of the run's task.
        found: &'static str,
        /// The display name of a task that the command supports.
        expected: &'static str,
    },
    /// `--target-words` was given for a task whose targets are phones.
    #[error(
        "--target-words lists spellings, and the targets of these rows are phones; for other text, pass --task string"
    )]
    TargetWordsForPhones,
    /// There is no item to label.
    #[error(
        "there is no item to label: each has a gold answer, or a symbol that training lacks. List new items with --unlabeled"
    )]
    NoNewItems,
    /// The input of `Model::fill_table` has rows of another kind.
    #[error("{} is not a paradigm table, with a header and one column for each cell; use fill for rows", .0.display())]
    NotParadigmTable(PathBuf),
    /// A lemma matches no paradigm, or several.
    #[error("{}{}: cannot determine the paradigm of {lemma:?}: {cause}", path.display(), line.map_or(String::new(), |line| format!(", line {line}")))]
    Paradigm {
        /// The file that lists the lemma.
        path: PathBuf,
        /// Its line, if known.
        line: Option<usize>,
        /// The lemma as written.
        lemma: String,
        /// The reason.
        cause: String,
    },
    /// A vote has different numbers of prediction files and dev prediction files.
    #[error(
        "there are {file_count} files to vote on and {dev_file_count} after --dev-predicted; give one for each, in the same order"
    )]
    UnevenVote {
        /// The number of prediction files.
        file_count: usize,
        /// The number of dev prediction files.
        dev_file_count: usize,
    },
    /// The run was cancelled through `Job::stop`.
    #[error("the run was stopped; the same call resumes it")]
    Stopped,
    /// The output path is one of a run's own files.
    #[error("{} is part of the run. Choose another --output", .0.display())]
    OutputInRun(PathBuf),
    /// No member produced a target for this source.
    #[error("no member produced a prediction for {0:?}; train again at a lower member.rate")]
    NoAnswer(String),
    /// Every one of this many members diverged.
    #[error("all {0} members diverged (NaN or infinite gradient); lower the rate, as in --set member.rate=0.001")]
    AllDiverged(usize),
}

impl From<candle_core::Error> for Error {
    fn from(error: candle_core::Error) -> Self {
        if is_out_of_memory(&error) { Self::Gpu(GpuError::OutOfMemory) } else { Self::Tensor(error) }
    }
}

impl From<TrainError> for Error {
    fn from(error: TrainError) -> Self {
        match error {
            TrainError::Tensor(error) => error.into(),
            TrainError::Threads(error) => error.into(),
            TrainError::Cancelled => Self::Stopped,
        }
    }
}
