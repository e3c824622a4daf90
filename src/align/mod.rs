//! Aligns a source with a target, for the member types that train on a single alignment of each row.

mod chunks;
mod edit;
mod edit_model;
mod substrings;

pub use chunks::{ChunkModel, ChunkPair};
pub use edit::{Edit, apply_edits};
pub use edit_model::EditModel;
pub use substrings::{build_edit_script, find_common_substrings};
