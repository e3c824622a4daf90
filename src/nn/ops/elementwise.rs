//! `dropout(activation(term + term))` as one operation, where a term is a scaled and optionally gathered matrix.

use super::dropout::Dropout;
use crate::nn::batch::{Batch, Dimension, List, NO_INDEX};
use crate::nn::graph::Graph;
use crate::nn::launch::{Argument, Buffer, arguments, job};
use crate::nn::matrix::{Matrix, get_row_range};
use crate::nn::operation::{BackwardPass, Operation, PlanBackward, Saved};
use crate::nn::planner::Planner;
use crate::nn::simd::{self, add_scaled};
use crate::nn::value::{Rows, Value};

/// `Activation` in `elementwise.cu` has the same values.
#[derive(Clone, Copy, PartialEq)]
enum Activation {
    Identity,
    Tanh,
    Relu,
}

/// How an input enters the sum.
#[derive(Clone, Copy)]
struct Term {
    /// The input's row for each row of the output. Without it, the rows correspond.
    indices: Option<List>,
    scale: f32,
}

/// An expression under construction. Call its methods in the order of the formula, and then [`apply`](Self::apply).
#[must_use]
pub struct Elementwise {
    /// One or two. The first is aligned with the first column of the output, and the second with the last.
    terms: Vec<(Value, Term)>,
    width: usize,
    activation: Activation,
    dropout_rate: f32,
}

impl From<Value> for Elementwise {
    fn from(value: Value) -> Self {
        Self::from_term(value, None)
    }
}

impl Elementwise {
    /// The rows of `table` that `indices` select, or all its rows.
    pub fn from_term(table: Value, indices: Option<List>) -> Self {
        let terms = vec![(table, Term { indices, scale: 1.0 })];
        Self { terms, width: table.width, activation: Activation::Identity, dropout_rate: 0.0 }
    }

    pub fn gather(table: Value, indices: List) -> Self {
        Self::from_term(table, Some(indices))
    }

    /// The columns of `left`, then those of `right`.
    pub fn concatenate(left: Value, right: Value) -> Self {
        Self { width: left.width + right.width, ..Self::from(left).plus(right) }
    }

    fn is_linear(&self) -> bool {
        self.activation == Activation::Identity && self.dropout_rate == 0.0
    }

    pub fn scale(mut self, factor: f32) -> Self {
        assert!(self.is_linear());
        self.terms.iter_mut().for_each(|(_, term)| term.scale *= factor);
        self
    }

    pub fn plus(mut self, other: impl Into<Self>) -> Self {
        let other = other.into();
        assert!(self.is_linear() && other.is_linear() && self.terms.len() + other.terms.len() == 2);
        self.terms.extend(other.terms);
        self
    }

    fn activate(self, activation: Activation) -> Self {
        assert!(self.is_linear());
        Self { activation, ..self }
    }

    pub fn tanh(self) -> Self {
        self.activate(Activation::Tanh)
    }

    pub fn relu(self) -> Self {
        self.activate(Activation::Relu)
    }

    pub fn dropout(self, dropout_rate: f32) -> Self {
        assert!(self.dropout_rate == 0.0);
        Self { dropout_rate, ..self }
    }

    pub fn apply(mut self, graph: &mut Graph) -> Value {
        if !graph.is_training {
            self.dropout_rate = 0.0;
        }
        let (first, Term { indices, scale }) = self.terms[0];
        if self.is_linear() && self.terms.len() == 1 && indices.is_none() && scale == 1.0 {
            return first;
        }
        let rows = indices.map_or_else(|| first.get_dimension(), |indices| indices.rows);
        let (inputs, terms) = self.terms.into_iter().unzip();
        let (width, activation, dropout) = (self.width, self.activation, Dropout::new(graph, self.dropout_rate));
        graph.add_operation(Sum { terms, rows, width, activation, dropout }, inputs, (rows, width))
    }
}

/// The rows `parents` of a state from the previous decoding step. Name the state later with [`Graph::bind_state`].
pub fn gather_state(graph: &mut Graph, parents: List, width: usize) -> Value {
    graph.add_operation(Sum::for_gather(parents, width), Vec::new(), (parents.rows, width))
}

struct Sum {
    terms: Vec<Term>,
    rows: Dimension,
    width: usize,
    activation: Activation,
    dropout: Dropout,
}

/// Plans `output = table[indices]` for a table that is no value of the graph.
pub(super) fn plan_gather(planner: &mut Planner, table: Buffer, indices: List, width: usize, output: Buffer) {
    Sum::for_gather(indices, width).plan_forward(planner, &[(table, width)], output);
}

/// Plans the gradient of `table`, given that of `table[indices]`, or of `table` itself without `indices`.
pub(super) fn plan_scatter(planner: &mut Planner, grad_output: Buffer, indices: Option<List>, table: Value) {
    let sum = arguments![
        Argument::Null,
        grad_output,
        table.width,
        Activation::Identity as u32,
        Dropout::NONE.get_arguments(planner)
    ];
    plan_term_gradient(planner, &sum, table, Term { indices, scale: 1.0 }, 0);
}

/// `sum` holds the arguments of `elementwise_backward` that all terms share.
fn plan_term_gradient(planner: &mut Planner, sum: &[Argument], input: Value, term: Term, first_column: usize) {
    let Some(target) = planner.claim_gradient(input) else { return };
    let readers = match (term.indices, input.rows) {
        (Some(indices), rows) => {
            let inverse = planner.invert_list(indices, rows);
            arguments![inverse.row_count, inverse.ends, inverse.positions]
        }
        (None, Rows::Dynamic(rows)) => arguments![planner.get_count(rows), Argument::Null, Argument::Null],
        (None, Rows::Fixed(_)) => unreachable!("a parameter is only gathered"),
    };
    let block_count = Planner::count_element_blocks(target.buffer.length);
    job!(
        planner,
        elementwise_backward,
        block_count,
        sum.to_vec(),
        readers,
        input.width,
        first_column,
        term.scale,
        target
    );
}

impl Sum {
    fn for_gather(indices: List, width: usize) -> Self {
        let terms = vec![Term { indices: Some(indices), scale: 1.0 }];
        Self { terms, rows: indices.rows, width, activation: Activation::Identity, dropout: Dropout::NONE }
    }

    fn get_first_column(&self, term_index: usize, term_width: usize) -> usize {
        term_index * (self.width - term_width)
    }

    /// Calls `visit` with each pair of an element range of the output and the range of the term that it reads.
    fn for_each_range(
        &self,
        batch: &Batch,
        term_index: usize,
        term_width: usize,
        mut visit: impl FnMut([std::ops::Range<usize>; 2]),
    ) {
        let (row_count, indices) =
            (batch.get_count(self.rows), self.terms[term_index].indices.map(|list| batch.get_list(list)));
        if indices.is_none() && term_width == self.width {
            return visit([0..row_count * term_width, 0..row_count * term_width]);
        }
        for row in 0..row_count {
            let (index, first) = (
                indices.map_or(row as u32, |indices| indices[row]),
                row * self.width + self.get_first_column(term_index, term_width),
            );
            if index != NO_INDEX {
                visit([first..first + term_width, get_row_range(index as usize, term_width)]);
            }
        }
    }

    /// `inputs` are each term's buffer and width.
    fn plan_forward(&self, planner: &mut Planner, inputs: &[(Buffer, usize)], output: Buffer) {
        let [left, right] = [0, 1].map(|index| match self.terms.get(index).zip(inputs.get(index)) {
            Some((term, &(buffer, width))) => {
                arguments![buffer, term.indices.map(|list| planner.get_list(list)), width, term.scale]
            }
            None => arguments![Argument::Null, Argument::Null, 0u32, 0f32],
        });
        job!(
            planner,
            elementwise_forward,
            Planner::count_element_blocks(output.length),
            planner.get_count(self.rows),
            self.width,
            self.activation as u32,
            self.dropout.get_arguments(planner),
            left,
            right,
            output.as_output()
        );
    }
}

impl Operation for Sum {
    fn forward(&self, inputs: &[Matrix], batch: &Batch, _: &mut Saved) -> Vec<f32> {
        let length = batch.get_count(self.rows) * self.width;
        let mut output = Vec::with_capacity(length);
        for (term_index, (term, input)) in self.terms.iter().zip(inputs).enumerate() {
            // The first term is usually a plain copy, which needs no zeros beneath it.
            let is_copy = term_index == 0 && term.scale == 1.0;
            self.for_each_range(batch, term_index, input.columns, |[destination, source]| {
                if is_copy {
                    output.resize(destination.start, 0.0);
                    output.extend_from_slice(&input.values[source]);
                } else {
                    output.resize(length, 0.0);
                    add_scaled(&mut output[destination], term.scale, &input.values[source]);
                }
            });
        }
        output.resize(length, 0.0);
        match self.activation {
            Activation::Identity => {}
            Activation::Tanh => simd::tanh(&mut output),
            Activation::Relu => output.iter_mut().for_each(|value| *value = if *value < 0.0 { 0.0 } else { *value }),
        }
        self.dropout.apply(batch, 0, &mut output);
        output
    }

    fn backward(&self, BackwardPass { inputs, batch, output, mut grad_output, .. }: BackwardPass) -> Vec<Vec<f32>> {
        self.dropout.apply(batch, 0, &mut grad_output);
        let (pairs, unscale) = (grad_output.iter_mut().zip(output.values), self.dropout.scale.recip());
        match self.activation {
            Activation::Identity => {}
            Activation::Tanh => pairs.for_each(|(gradient, value)| *gradient *= 1.0 - (value * unscale).powi(2)),
            Activation::Relu => {
                pairs.for_each(|(gradient, &value)| *gradient = if value > 0.0 { *gradient } else { 0.0 })
            }
        }
        let compute_gradient = |(term_index, (term, input)): (usize, (&Term, &Matrix))| {
            if term.indices.is_none() && term.scale == 1.0 && input.columns == self.width {
                let is_last = term_index + 1 == inputs.len();
                return if is_last { std::mem::take(&mut grad_output) } else { grad_output.clone() };
            }
            let mut gradient = input.zeros_like();
            self.for_each_range(batch, term_index, input.columns, |[source, destination]| {
                add_scaled(&mut gradient[destination], term.scale, &grad_output[source]);
            });
            gradient
        };
        self.terms.iter().zip(inputs).enumerate().map(compute_gradient).collect()
    }

    fn plan(&self, planner: &mut Planner, inputs: &[Value], output: Value) -> Option<PlanBackward> {
        let buffers: Vec<_> = inputs.iter().map(|&input| (planner.get_value(input), input.width)).collect();
        self.plan_forward(planner, &buffers, planner.get_value(output));
        let get_term =
            |(index, &input): (usize, &Value)| (input, self.terms[index], self.get_first_column(index, input.width));
        let (terms, activation, dropout): (Vec<_>, _, _) =
            (inputs.iter().enumerate().map(get_term).collect(), self.activation, self.dropout);
        Some(Box::new(move |planner| {
            let sum = arguments![
                planner.get_value(output),
                planner.get_gradient(output),
                output.width,
                activation as u32,
                dropout.get_arguments(planner)
            ];
            for (input, term, first_column) in terms {
                plan_term_gradient(planner, &sum, input, term, first_column);
            }
        }))
    }
}

#[cfg(test)]
mod tests {
    use candle_core::{Device, Result, Tensor};

    use super::*;
    use crate::nn::ops::oracle::{Fixture, check, compute_output};

    #[test]
    fn gathered_sum_matches_reference() -> Result<()> {
        let indices = [3, 0, 3, 1, 3, 3, 3, 3, 3, 3, 3, 0];
        let build = |fixture: &mut Fixture| {
            let (list, right) = (fixture.add_list(&indices), fixture.get_input(1));
            let left = Elementwise::gather(fixture.get_input(0), list).scale(1.5);
            left.plus(right).tanh().apply(&mut fixture.graph)
        };
        check(&[(5, 19), (12, 19)], build, |x| {
            ((x[0].index_select(&Tensor::new(&indices, &Device::Cpu)?, 0)? * 1.5)? + &x[1])?.tanh()
        })
    }

    #[test]
    fn concatenation_of_a_shared_input_matches_reference() -> Result<()> {
        let build = |fixture: &mut Fixture| {
            let (left, right) = (fixture.get_input(0), fixture.get_input(1));
            let joined = Elementwise::concatenate(left, right).apply(&mut fixture.graph);
            Elementwise::concatenate(right, joined).apply(&mut fixture.graph)
        };
        check(&[(3, 7), (3, 18)], build, |x| Tensor::cat(&[&x[1], &x[0], &x[1]], 1))
    }

    #[test]
    fn relu_matches_reference() -> Result<()> {
        let build = |fixture: &mut Fixture| Elementwise::from(fixture.get_input(0)).relu().apply(&mut fixture.graph);
        check(&[(3, 7)], build, |x| x[0].relu())
    }

    #[test]
    fn dropout_masks_independently_at_its_rate() -> Result<()> {
        let drop = |fixture: &mut Fixture, input: Elementwise| input.dropout(0.3).apply(&mut fixture.graph);
        let ones = [Tensor::ones((100, 101), candle_core::DType::F32, &Device::Cpu)?];
        let drop_once = |fixture: &mut Fixture| {
            let input = fixture.get_input(0);
            drop(fixture, input.into())
        };
        let drop_twice = |fixture: &mut Fixture| {
            let input = drop_once(fixture);
            drop(fixture, input.into())
        };
        let mask = compute_output(&ones, drop_once)?;
        let get_mean = |values: Tensor| values.to_dtype(candle_core::DType::F32)?.mean_all()?.to_scalar::<f32>();
        assert!((get_mean(mask.eq(0f32)?)? - 0.3).abs() < 0.02);
        assert!(
            (get_mean(compute_output(&ones, drop_twice)?)? - 1.0).abs() < 0.04,
            "independent masks each keep the mean"
        );

        let build = |fixture: &mut Fixture| {
            let input = Elementwise::from(fixture.get_input(0));
            drop(fixture, input.tanh())
        };
        check(&[(100, 101)], build, |x| x[0].tanh()? * &mask)
    }
}
