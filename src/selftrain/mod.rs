//! Ensemble self-training (Yu, Vu & Kuhn 2020). The round loop is in `rounds.rs`.

mod context;
mod cross_validation;
mod dev;
mod distill;
mod job;
mod labeling;
mod plan;
mod pool;
mod refit;
mod related_files;
mod rounds;
mod target_words;

pub use cross_validation::select_fold_members;
pub use distill::distill;
pub use job::Job;
pub use rounds::{train, train_on_workers};
