//! The error type of the public API. It joins the errors of the lower layers with those of the commands.

mod run;
mod suite;

pub use run::{Error, Result};
pub use suite::SuiteError;
