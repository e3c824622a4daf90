//! Why a benchmark suite cannot run.

use std::io;
use std::path::PathBuf;

use crate::recipe::RecipeError;

#[derive(Debug, thiserror::Error)]
pub enum SuiteError {
    #[error("{name} is neither a suite file nor a built-in suite ({built_in_names})")]
    Unknown { name: String, built_in_names: String, source: io::Error },
    #[error("{name}: {cause}")]
    Invalid { name: String, cause: String },
    #[error("no file matches {}. Check --data, which is the shared task's directory", .0.display())]
    Missing(PathBuf),
    #[error("both {} and {} match one path of the suite; make that pattern more specific", .0.display(), .1.display())]
    Ambiguous(PathBuf, PathBuf),
    #[error(transparent)]
    Recipe(#[from] RecipeError),
    #[error("the suite has no {kind} called {name}; it has {known}")]
    NotListed { kind: &'static str, name: String, known: String },
    #[error("{} has no row to score: the test file gives every form, or every item is in training", .0.display())]
    NoScoredRows(PathBuf),
    #[error("cannot write {}", file.display())]
    Write { file: PathBuf, source: io::Error },
}
