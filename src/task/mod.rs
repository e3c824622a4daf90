//! Task specifications, rows, features, and the Unicode handling of their text.

mod analysis;
mod case;
mod character_class;
mod definition;
mod features;
mod notation;
mod row;
mod spec;
mod spelling;

pub use analysis::{join_target, split_target};
pub use case::{are_case_variants, fold_case};
pub use character_class::CharacterClass;
pub use definition::TaskDefinition;
pub use features::{is_gloss, parse_features, rejoin_glosses};
pub use notation::Notation;
pub use row::{Item, Row, normalize_whitespace};
pub use spec::{TaskSpec, Tokenizer};
pub use spelling::Spelling;
