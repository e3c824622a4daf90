//! Operations with hand-written backward passes. Each has a CPU implementation and a plan of GPU jobs.
//!
//! Both are tested against a reference composed of candle's operations, and against finite differences.

mod attention;
mod dropout;
mod elementwise;
mod feeding;
mod lattice;
mod linear;
mod lstm;
mod normalize;
#[cfg(test)]
mod oracle;
mod recurrent;
mod softmax;

pub use attention::{AttentionSpans, attend};
pub use elementwise::{Elementwise, gather_state};
pub use feeding::Feeding;
pub use lattice::{Actions, Lattice, LatticeCells, LatticeStep};
pub use linear::linear;
pub use lstm::{lstm, lstm_step};
pub use normalize::normalize;
pub use recurrent::GateInputs;
pub use softmax::{log_likelihood, softmax};
