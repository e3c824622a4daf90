//! Infers the sheet, the dialect, the header and the schema of a file from a sample. Performs no I/O.

mod analysis_queries;
mod column_order;
mod columns;
mod dialect;
mod feature_columns;
mod header;
mod hints;
mod paradigm_columns;
mod paradigm_header;
mod phone_notation;
mod preamble;
mod schema;
mod sheet;
mod task;

pub use dialect::{LineHistory, detect_dialect};
pub use hints::Hints;
pub use paradigm_columns::{FeatureKind, ParadigmSchema, detect_paradigm_table};
pub use phone_notation::{detect_phone_spacing, detect_prenasalization, has_extra_spaces};
pub use preamble::{MAX_PREAMBLE_ROWS, detect_preamble};
pub use schema::{Sample, detect_schema};
pub use sheet::select_sheet;
