//! The decoder without input feeding. Its LSTM does not depend on the attention, so training attends for all target
//! positions at once, which is faster.

use candle_core::Result;
use candle_nn::VarBuilder;

use super::encoder::Encoder;
use crate::dataset::{Alphabets, Input};
use crate::model::member_type::NetworkSettings;
use crate::model::network::{DecoderState, DecoderStep, Likelihood, Network};
use crate::nn::ops::{self, AttentionSpans, Elementwise};
use crate::nn::{Batch, Dimension, Graph, Linear, Lstm, StepLists, Value};

pub struct ParallelAttention {
    encoder: Encoder,
    decoder: Lstm,
    query: Linear,
    mix: Linear,
    output: Linear,
    dropout: f32,
}

impl ParallelAttention {
    pub fn new(settings: &NetworkSettings, alphabets: &Alphabets, vb: VarBuilder) -> Result<Self> {
        let NetworkSettings { embedding_width, hidden_width, dropout, .. } = *settings;
        let memory_width = 2 * settings.get_lstm_width();
        Ok(Self {
            encoder: Encoder::new(settings, alphabets, &vb)?,
            decoder: Lstm::new(embedding_width, None, hidden_width, vb.pp("decoder"))?,
            query: Linear::new(hidden_width, memory_width, vb.pp("query"))?,
            mix: Linear::new(hidden_width + memory_width, hidden_width, vb.pp("mix"))?,
            output: Linear::new(hidden_width, alphabets.target_symbol_count, vb.pp("output"))?,
            dropout,
        })
    }

    fn build_logits(&self, graph: &mut Graph, decoded: Value, memory: Value, spans: AttentionSpans) -> Value {
        let queries = self.query.forward(graph, decoded);
        let context = ops::attend(graph, queries, memory, spans, 1);
        let joined = Elementwise::concatenate(decoded, context).apply(graph);
        let mixed = Elementwise::from(self.mix.forward(graph, joined)).tanh().dropout(self.dropout).apply(graph);
        self.output.forward(graph, mixed)
    }
}

impl Network for ParallelAttention {
    fn build_likelihood(&self, graph: &mut Graph, examples: Dimension) -> Likelihood<'_> {
        self.encoder.build_likelihood(graph, examples, |graph, memory, embedded, targets| {
            let decoded = self.decoder.forward(graph, embedded, None, targets, false);
            self.build_logits(graph, decoded, memory.states, AttentionSpans::new(memory.sources, targets))
        })
    }

    fn build_decoder(&self, graph: &mut Graph, batch: &mut Batch, inputs: &[&Input], step: StepLists) -> DecoderStep {
        let memory = self.encoder.encode(graph, batch, inputs);
        let embedded = self.encoder.targets.embed_vocabulary(graph, batch, step.tokens);
        let gate_inputs = self.decoder.project_inputs(graph, embedded, None);

        graph.begin_step();
        let decoded = self.decoder.step(graph, gate_inputs, step);
        let logits =
            self.build_logits(graph, decoded, memory.states, AttentionSpans::for_step(memory.sources, step.input_ids));
        DecoderStep { probabilities: ops::softmax(graph, logits), state: DecoderState::Implicit }
    }
}
