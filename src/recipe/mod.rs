//! Recipes: from TOML and `--set` overrides to the settings of the members, the search and the rounds.

mod built_in;
mod error;
mod limits;
mod memory;
mod related;
mod request;
mod resolve;
mod settings;

pub use error::RecipeError;
pub use limits::MAX_BEAM_WIDTH;
pub use memory::check_batch_memory;
pub use request::RecipeRequest;
pub use settings::{LabelingSettings, Recipe};
