//! `wordchoir suite`: trains, predicts and scores every language, size and recipe of a shared task.

mod completion;
mod config;
mod patterns;
mod scheduler;
mod stages;
mod trial;

pub use config::{Suite, TrialFilter, list_built_in_names};
pub use scheduler::{count_concurrent_trials, run_on_devices};
pub use trial::{Outcome, Trial};
