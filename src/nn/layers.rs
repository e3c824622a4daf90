//! Layers: operations together with their parameters.

use candle_core::{Result, Tensor};
use candle_nn::{Init, VarBuilder};

use super::batch::{Batch, Dimension, List, NO_INDEX, Segments, StepLists};
use super::graph::Graph;
use super::ops::{self, AttentionSpans, Elementwise, Feeding, GateInputs};
use super::value::Value;

fn init_uniform(bound: f64) -> Init {
    Init::Uniform { lo: -bound, up: bound }
}

pub struct Linear {
    weight: Tensor,
    bias: Tensor,
}

impl Linear {
    pub fn new(input_width: usize, output_width: usize, vb: VarBuilder) -> Result<Self> {
        Self::with_bound((input_width as f64).sqrt().recip(), input_width, output_width, vb)
    }

    /// The initial weights are uniform in `-bound..bound`.
    pub fn with_bound(bound: f64, input_width: usize, output_width: usize, vb: VarBuilder) -> Result<Self> {
        Ok(Self {
            weight: vb.get_with_hints((input_width, output_width), "weight", init_uniform(bound))?,
            bias: vb.get_with_hints((1, output_width), "bias", Init::Const(0.0))?,
        })
    }

    pub fn forward(&self, graph: &mut Graph, input: Value) -> Value {
        let (weight, bias) = (graph.add_parameter(&self.weight), graph.add_parameter(&self.bias));
        ops::linear(graph, input, weight, bias)
    }
}

pub struct Embedding(Tensor);

impl Embedding {
    pub fn new(token_count: usize, width: usize, vb: VarBuilder) -> Result<Self> {
        Ok(Self(vb.get_with_hints((token_count, width), "weight", init_uniform(3f64.sqrt()))?))
    }

    pub fn gather(&self, graph: &mut Graph, tokens: List) -> Elementwise {
        Elementwise::gather(graph.add_parameter(&self.0), tokens)
    }

    /// Embeds each distinct token once. Dropout therefore gives all occurrences of a token the same mask.
    pub fn embed_distinct(&self, graph: &mut Graph, rows: Dimension, dropout_rate: f32) -> (Lookup, DistinctTokens) {
        let tokens = DistinctTokens::new(graph, rows);
        let table = self.gather(graph, tokens.distinct).dropout(dropout_rate).apply(graph);
        (Lookup { table, indices: Some(tokens.indices) }, tokens)
    }

    /// Embeds the whole vocabulary, so that a decoder projects it once and not in every step.
    pub fn embed_vocabulary(&self, graph: &mut Graph, batch: &mut Batch, tokens: List) -> Lookup {
        let vocabulary = graph.add_independent_list();
        batch.set_list(vocabulary, 0..self.0.dims()[0] as u32);
        Lookup { table: self.gather(graph, vocabulary).apply(graph), indices: Some(tokens) }
    }
}

/// A vector for each token. A batch has far fewer distinct symbols than tokens, and a layer multiplies each only once.
#[derive(Clone, Copy)]
pub struct Lookup {
    pub table: Value,
    /// Each token's row of `table`. Without it, token n has row n.
    pub indices: Option<List>,
}

/// The distinct tokens of a batch in order of first occurrence, and each token's index among them.
#[derive(Clone, Copy)]
pub struct DistinctTokens {
    pub distinct: List,
    pub indices: List,
}

impl DistinctTokens {
    pub fn new(graph: &mut Graph, rows: Dimension) -> Self {
        Self { distinct: graph.add_independent_list(), indices: graph.add_list(rows) }
    }

    pub fn collate(self, batch: &mut Batch, tokens: impl IntoIterator<Item = u32>) {
        let (mut index_by_token, mut distinct) = (Vec::new(), Vec::new());
        let get_index = |token: u32| {
            index_by_token.resize(index_by_token.len().max(token as usize + 1), NO_INDEX);
            let index = &mut index_by_token[token as usize];
            if *index == NO_INDEX {
                *index = distinct.len() as u32;
                distinct.push(token);
            }
            *index
        };
        batch.set_list(self.indices, tokens.into_iter().map(get_index));
        batch.set_list(self.distinct, distinct);
    }
}

/// An LSTM whose input is a token's vector and, optionally, a context vector for its whole sequence.
pub struct Lstm {
    input: Linear,
    context: Option<Linear>,
    recurrent: Tensor,
}

impl Lstm {
    pub fn new(input_width: usize, context_width: Option<usize>, width: usize, vb: VarBuilder) -> Result<Self> {
        let bound = (width as f64).sqrt().recip();
        let create_projection = |from, name| Linear::with_bound(bound, from, 4 * width, vb.pp(name));
        Ok(Self {
            input: create_projection(input_width, "input")?,
            context: context_width.map(|from| create_projection(from, "context")).transpose()?,
            recurrent: vb.get_with_hints((width, 4 * width), "recurrent", init_uniform(bound))?,
        })
    }

    /// Projects `context [sequences, context_width]` onto the gates.
    pub fn project_context(&self, graph: &mut Graph, context: Option<Value>) -> Option<Value> {
        self.context.as_ref().zip(context).map(|(layer, context)| layer.forward(graph, context))
    }

    /// `condition` is a result of [`project_context`](Self::project_context).
    pub fn project_inputs(&self, graph: &mut Graph, inputs: Lookup, condition: Option<Value>) -> GateInputs {
        GateInputs { table: self.input.forward(graph, inputs.table), indices: inputs.indices, condition }
    }

    /// Returns `[tokens, width]`.
    pub fn forward(
        &self,
        graph: &mut Graph,
        inputs: Lookup,
        context: Option<Value>,
        sequences: Segments,
        is_reversed: bool,
    ) -> Value {
        let condition = self.project_context(graph, context);
        let inputs = self.project_inputs(graph, inputs, condition);
        self.run_sequences(graph, inputs, sequences, is_reversed)
    }

    /// As [`forward`](Self::forward), for inputs that are already projected.
    pub fn run_sequences(
        &self,
        graph: &mut Graph,
        inputs: GateInputs,
        sequences: Segments,
        is_reversed: bool,
    ) -> Value {
        let recurrent = graph.add_parameter(&self.recurrent);
        ops::lstm(graph, inputs, recurrent, sequences, is_reversed)
    }

    /// One decoding step. Returns `[hypotheses, width]`.
    pub fn step(&self, graph: &mut Graph, inputs: GateInputs, step: StepLists) -> Value {
        let (gates, recurrent) = (inputs.gather(graph, step.input_ids), graph.add_parameter(&self.recurrent));
        ops::lstm_step(graph, gates, recurrent, step.parents)
    }
}

pub struct BiLstm([Lstm; 2]);

impl BiLstm {
    /// `width` is that of each direction.
    pub fn new(input_width: usize, context_width: Option<usize>, width: usize, vb: VarBuilder) -> Result<Self> {
        let create_direction = |name| Lstm::new(input_width, context_width, width, vb.pp(name));
        Ok(Self([create_direction("forward")?, create_direction("backward")?]))
    }

    /// Returns `[tokens, 2 * width]`.
    pub fn forward(
        &self,
        graph: &mut Graph,
        inputs: Lookup,
        context: Option<Value>,
        sequences: Segments,
    ) -> Elementwise {
        let forward = self.0[0].forward(graph, inputs, context, sequences, false);
        Elementwise::concatenate(forward, self.0[1].forward(graph, inputs, context, sequences, true))
    }
}

/// An LSTM that attends in each step, and receives the result as an input of the next.
pub struct FeedingLstm {
    input: Linear,
    weights: Tensor,
    /// Views of `weights`, for decoding.
    parts: [Tensor; 3],
}

impl FeedingLstm {
    pub fn new(input_width: usize, width: usize, vb: VarBuilder) -> Result<Self> {
        let bound = (width as f64).sqrt().recip();
        let input = Linear::with_bound(bound, input_width, 4 * width, vb.pp("input"))?;
        let weights = vb.get_with_hints(Feeding::get_weight_shape(width), "weights", init_uniform(bound))?;
        Ok(Self { input, parts: Feeding::split_weights(&weights.detach())?, weights })
    }

    pub fn project_inputs(&self, graph: &mut Graph, inputs: Lookup) -> GateInputs {
        GateInputs { table: self.input.forward(graph, inputs.table), indices: inputs.indices, condition: None }
    }

    /// Each row of `memory` holds a key and then a value. Returns `[tokens, width]`.
    pub fn forward(&self, graph: &mut Graph, inputs: Lookup, memory: Value, feeding: Feeding) -> Value {
        let (inputs, weights) = (self.project_inputs(graph, inputs), graph.add_parameter(&self.weights));
        feeding.apply(graph, weights, inputs, memory)
    }

    /// One decoding step. Returns `[hypotheses, width]`.
    pub fn step(
        &self,
        graph: &mut Graph,
        inputs: GateInputs,
        memory: Value,
        sources: Segments,
        step: StepLists,
    ) -> Value {
        let [recurrent, feed, mix] = self.parts.each_ref().map(|part| graph.add_parameter(part));
        let previous_output = ops::gather_state(graph, step.parents, mix.width);
        let gates = inputs.gather(graph, step.input_ids);
        let gates = ops::linear(graph, previous_output, feed, gates);
        let hidden = ops::lstm_step(graph, gates, recurrent, step.parents);
        let context = ops::attend(graph, hidden, memory, AttentionSpans::for_step(sources, step.input_ids), 1);
        let output = Elementwise::from(ops::linear(graph, hidden, mix, context)).tanh().apply(graph);
        graph.bind_state(previous_output, output);
        output
    }
}
