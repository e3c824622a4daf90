//! Errors in matching predictions to gold rows.

use std::path::PathBuf;

use crate::io::FileError;

/// Each prediction is compared with every gold target of its input, so their number is bounded.
pub(super) const MAX_TARGETS_PER_INPUT: usize = 256;

/// The predictions could not be scored.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum EvalError {
    /// A file could not be read or parsed.
    #[error(transparent)]
    File(#[from] FileError),
    /// An input has different predictions, and their number differs from its number of gold rows.
    #[error("{}, line {line}: {input:?} has a different prediction on line {first_line}; keep one prediction for each gold row", path.display())]
    ConflictingPredictions {
        /// The file of predictions.
        path: PathBuf,
        /// The one-based line number of the conflicting prediction.
        line: usize,
        /// The one-based line number of the input's first prediction.
        first_line: usize,
        /// The input's source text.
        input: String,
    },
    /// The two files have no input in common.
    #[error("{} has none of the inputs of {}; check that the files belong together", predicted.display(), gold.display())]
    NoCommonInputs {
        /// The gold file.
        gold: PathBuf,
        /// The file of predictions.
        predicted: PathBuf,
    },
    /// An input has more than 256 distinct gold targets.
    #[error("{}, line {line}: {input:?} has more than {MAX_TARGETS_PER_INPUT} different targets; check the columns with `wordchoir check`", path.display())]
    TooManyTargets {
        /// The gold file.
        path: PathBuf,
        /// The one-based line number of the first target beyond the limit.
        line: usize,
        /// The input's source text.
        input: String,
    },
}
