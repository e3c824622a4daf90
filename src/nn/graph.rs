//! A computation, described once and independently of the device and the batch.

use candle_core::Tensor;
use rand::{Rng, RngExt};

use super::batch::{Batch, Dimension, List, Segments, StepLists};
use super::operation::Operation;
use super::value::{Rows, Value};

pub(super) enum Source {
    /// A matrix on the host. It is trained if it is a variable.
    Parameter(Tensor),
    Input(List),
    Operation(Box<dyn Operation>, Vec<Value>),
}

pub(super) struct Node {
    pub source: Source,
    pub value: Value,
}

/// Nodes in execution order.
#[derive(Default)]
pub struct Graph {
    pub(super) nodes: Vec<Node>,
    pub(super) lists: Vec<List>,
    pub(super) dimension_count: usize,
    /// Earlier nodes run once. This node and later ones run for every batch.
    pub(super) first_step_node: usize,
    pub(super) is_training: bool,
    dropout_seeds: Vec<List>,
}

impl Graph {
    /// A graph that applies dropout and can be differentiated. `Graph::default()` is for inference.
    pub fn for_training() -> Self {
        Self { is_training: true, ..Self::default() }
    }

    pub fn add_dimension(&mut self) -> Dimension {
        self.dimension_count += 1;
        Dimension(self.dimension_count - 1)
    }

    pub fn add_list(&mut self, rows: Dimension) -> List {
        self.add_wide_list(rows, 1)
    }

    pub(super) fn add_wide_list(&mut self, rows: Dimension, width: usize) -> List {
        let list = List { index: self.lists.len(), rows, width };
        self.lists.push(list);
        list
    }

    /// A list with a new dimension.
    pub fn add_independent_list(&mut self) -> List {
        let rows = self.add_dimension();
        self.add_list(rows)
    }

    pub fn add_segments(&mut self, segment_count: Dimension) -> Segments {
        let (ids, max_length) = (self.add_independent_list(), self.add_dimension());
        Segments { rows: ids.rows, max_length, ends: self.add_list(segment_count), ids }
    }

    pub fn add_step_lists(&mut self) -> StepLists {
        let rows = self.add_dimension();
        let [input_ids, parents, tokens] = [(); 3].map(|()| self.add_list(rows));
        StepLists { rows, input_ids, parents, tokens }
    }

    /// A matrix that each batch supplies through the returned list.
    pub fn add_input(&mut self, rows: Dimension, width: usize) -> (Value, List) {
        let list = self.add_wide_list(rows, width);
        (self.add_node(Source::Input(list), Rows::Dynamic(rows), width, false), list)
    }

    /// The same tensor always gives the same value.
    pub fn add_parameter(&mut self, tensor: &Tensor) -> Value {
        let existing = self.iter_parameters().find(|(_, other)| other.id() == tensor.id()).map(|(value, _)| value);
        existing.unwrap_or_else(|| {
            let (rows, width) = tensor.dims2().expect("every parameter is a matrix");
            let requires_grad = self.is_training && tensor.is_variable();
            self.add_node(Source::Parameter(tensor.clone()), Rows::Fixed(rows), width, requires_grad)
        })
    }

    pub(super) fn add_operation(
        &mut self,
        operation: impl Operation + 'static,
        inputs: Vec<Value>,
        (rows, width): (Dimension, usize),
    ) -> Value {
        let requires_grad = inputs.iter().any(|input| input.requires_grad);
        self.add_node(Source::Operation(Box::new(operation), inputs), Rows::Dynamic(rows), width, requires_grad)
    }

    fn add_node(&mut self, source: Source, rows: Rows, width: usize, requires_grad: bool) -> Value {
        let value = Value { index: self.nodes.len(), rows, width, requires_grad };
        self.nodes.push(Node { source, value });
        value
    }

    /// Makes the nodes so far run only for the first batch, as an encoder does before the steps of its decoder.
    pub fn begin_step(&mut self) {
        self.first_step_node = self.nodes.len();
    }

    /// Makes `state` the input of the earlier node `reader`, which therefore reads the state of the previous step.
    pub fn bind_state(&mut self, reader: Value, state: Value) {
        if let Source::Operation(_, inputs) = &mut self.nodes[reader.index].source {
            *inputs = vec![state];
        }
    }

    pub(super) fn iter_parameters(&self) -> impl Iterator<Item = (Value, &Tensor)> {
        self.nodes.iter().filter_map(|node| match &node.source {
            Source::Parameter(tensor) => Some((node.value, tensor)),
            _ => None,
        })
    }

    pub(super) fn iter_trainable(&self) -> impl Iterator<Item = (Value, &Tensor)> {
        self.iter_parameters().filter(|(value, _)| value.requires_grad)
    }

    pub(super) fn add_dropout_seed(&mut self) -> List {
        let seed = self.add_independent_list();
        self.dropout_seeds.push(seed);
        seed
    }

    pub fn draw_dropout_seeds(&self, batch: &mut Batch, rng: &mut impl Rng) {
        self.dropout_seeds.iter().for_each(|&seed| batch.set_list(seed, [rng.random()]));
    }
}
