//! What an operation implements: its passes on the CPU, and its jobs on a GPU.

use std::any::Any;

use super::batch::Batch;
use super::matrix::Matrix;
use super::planner::Planner;
use super::value::Value;

pub trait Operation {
    /// Computes the output on the CPU. `saved` holds what the previous run left in it.
    fn forward(&self, inputs: &[Matrix], batch: &Batch, saved: &mut Saved) -> Vec<f32>;

    /// Returns the gradient of each input on the CPU. It may be empty for an input that requires none.
    fn backward(&self, _pass: BackwardPass) -> Vec<Vec<f32>> {
        unreachable!("this operation is only for decoding")
    }

    /// Adds the jobs of the forward pass, and returns a function that adds those of the backward pass.
    fn plan(&self, planner: &mut Planner, inputs: &[Value], output: Value) -> Option<PlanBackward>;
}

pub type PlanBackward = Box<dyn FnOnce(&mut Planner)>;

pub struct BackwardPass<'a> {
    pub inputs: &'a [Matrix<'a>],
    pub batch: &'a Batch,
    pub saved: Saved,
    pub output: Matrix<'a>,
    pub grad_output: Vec<f32>,
}

/// State that a forward pass leaves for the backward pass, or for the next decoding step.
#[derive(Default)]
pub struct Saved(Option<Box<dyn Any>>);

impl Saved {
    pub fn set<T: 'static>(&mut self, state: T) {
        self.0 = Some(Box::new(state));
    }

    pub fn take<T: 'static>(&mut self) -> Option<T> {
        self.0.take().map(|state| *state.downcast().expect("an operation saves one type"))
    }

    pub fn into_state<T: 'static>(mut self) -> T {
        self.take().expect("the forward pass has run")
    }
}
