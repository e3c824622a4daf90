//! Runs a graph on an NVIDIA GPU.
//!
//! A `Plan` turns a graph into buffers and kernel jobs, `schedule` merges the jobs into launches, and a
//! `Session` replays those launches for every batch. Only `cuda.rs` needs the CUDA toolkit. In tests, `emulator.rs`
//! replaces it and runs the same kernels on the host.

#[cfg(feature = "cuda")]
pub mod cuda;
mod driver;
#[cfg(test)]
pub mod emulator;
mod error;
mod executors;
mod greedy;
mod plan;
mod schedule;
mod session;

pub use driver::{Driver, Gpu};
pub use error::{is_out_of_memory, summarize_error};
pub(super) use executors::{GpuEvaluator, GpuTrainer};
pub use greedy::{GreedyDecoder, Outcome, PointerRules, RowLimits};
