//! Reads and writes the run directory, which `docs/runs.md` describes. Handles records and bytes, and runs no model.

mod directory;
mod error;
mod file_names;
mod json;
mod lock;
mod manifest;
mod permissions;
mod retention;
mod saved_ensemble;
mod schema;
mod spec;
mod writer;

pub use directory::RunDirectory;
pub use error::StoreError;
pub use file_names::is_run_file;
pub use permissions::read_common_permissions;
pub use retention::Retention;
pub use saved_ensemble::{SavedEnsemble, SavedMember};
pub use spec::RunSpec;
pub use writer::RunWriter;
