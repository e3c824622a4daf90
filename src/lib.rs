//! wordchoir learns word-to-word mappings, such as inflection and pronunciation, from very little data.
//!
//! [`train`] runs a [`Job`] into a run directory, and a [`Predictor`] predicts from that directory.
//! A [`Model`] also completes paradigms and labels new rows, and [`eval`] scores predictions.
//! A [`MemoryTable`] can replace any input file.
//!
//! ```no_run
#![doc = include_str!("../examples/inflect.rs")]
//! ```

#![deny(missing_docs)]

mod align;
mod atomic_file;
mod augment;
mod cancellation;
#[doc(hidden)]
pub mod cli;
mod commands;
mod dataset;
mod device;
mod ensemble;
mod error;
pub mod eval;
mod history;
mod inference;
mod io;
mod model;
mod nn;
mod progress;
mod recipe;
mod rng;
mod selftrain;
mod store;
mod task;
mod train;

pub use cancellation::Stop;
pub use candle_core::Device;
pub use commands::augment::AugmentOptions;
pub use commands::model::{InputOptions, LabeledRow, Model};
pub use dataset::QueryKind;
pub use device::{GpuError, open_gpu};
pub use ensemble::AccuracyEstimate;
pub use error::{Error, Result};
pub use history::{MemberRecord, RoundRecord, Summary};
pub use inference::{Answer, Prediction, Predictor};
pub use io::{Columns, Encoding, FileError, MemoryTable, ParseErrorKind, Phones, ReadOptions};
pub use progress::Event;
pub use recipe::RecipeError;
pub use selftrain::{Job, train};
pub use store::StoreError;
pub use task::{Item, TaskSpec, Tokenizer};
