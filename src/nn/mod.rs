//! Layers, their operations, and their execution on a CPU or a GPU.
//!
//! A network describes its computation once, as a [`Graph`] of `f32` matrices whose row counts are symbolic.
//! A [`Batch`] holds everything that changes between runs: the row counts and the index lists. Sequences are
//! concatenated with no padding. A [`Backend`] runs the graph on each batch.

mod adam;
mod backend;
mod batch;
mod cpu;
mod executor;
pub mod gpu;
mod graph;
mod launch;
mod layers;
mod matrix;
mod operation;
pub mod ops;
mod planner;
mod simd;
mod value;
mod weights;
mod workers;

pub use adam::{AdamStep, DEFAULT_BETAS};
pub use backend::Backend;
pub use batch::{Batch, Dimension, List, NO_INDEX, Segments, StepLists};
pub use executor::{Evaluator, Objective, Trainer};
pub use graph::Graph;
#[cfg(test)]
pub use launch::KERNEL_NAMES;
pub use layers::{BiLstm, DistinctTokens, Embedding, FeedingLstm, Linear, Lookup, Lstm};
pub use matrix::get_flop_count;
pub use value::Value;
pub use weights::{Variables, Weights, check_shape};
pub use workers::{create_worker_pool, run_tasks};
