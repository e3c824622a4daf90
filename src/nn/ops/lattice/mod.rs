//! The edit lattice: the probability of a target, summed over every way of editing the source into it.
//!
//! A cell is a source position and a number of symbols written, and a column is the cells of one such number.
//! `tanh(encoded + decoded)` feeds one softmax over a cell's actions. Once a model has learned a little, most cells
//! are almost unreachable. The CPU skips those, and a GPU computes every cell.

mod actions;
mod column;
mod layout;
mod likelihood;
mod step;
#[cfg(test)]
mod tests;

pub use actions::Actions;
pub use layout::{Lattice, LatticeCells};
pub use step::LatticeStep;
