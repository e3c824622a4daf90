//! Rows prepared for learning: their validation, their splits, and their encoding as symbol ids. Knows no tensor.

mod candidate;
mod folds;
mod gold;
mod inversion;
mod known_forms;
mod novelty;
mod split;
mod target_features;
pub mod validation;
mod vocabulary;

pub use candidate::{Candidate, MIN_LOG_PROBABILITY};
pub use folds::{Fold, assign_random_ranks, create_folds};
pub use gold::GoldRows;
pub use known_forms::KnownForms;
pub use novelty::{Novelty, NoveltyIndex, QueryKind};
pub use split::{Split, collect_items, count_unused_dev_items};
pub use target_features::TargetFeatures;
pub use vocabulary::{Alphabets, END, Example, Input, Symbol, UNKNOWN, Vocabulary};
