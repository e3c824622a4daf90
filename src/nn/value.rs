//! The handle of a matrix in a graph.

use super::batch::Dimension;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rows {
    /// The row count of a parameter.
    Fixed(usize),
    Dynamic(Dimension),
}

#[derive(Clone, Copy, Debug)]
pub struct Value {
    /// The index of the node that produces it.
    pub(super) index: usize,
    pub(super) rows: Rows,
    pub width: usize,
    /// Whether it is a trainable parameter or depends on one.
    pub(super) requires_grad: bool,
}

impl Value {
    /// # Panics
    /// For a parameter. Its rows enter a computation only by being gathered.
    pub fn get_dimension(self) -> Dimension {
        match self.rows {
            Rows::Dynamic(dimension) => dimension,
            Rows::Fixed(_) => panic!("a parameter has no dynamic dimension"),
        }
    }
}
