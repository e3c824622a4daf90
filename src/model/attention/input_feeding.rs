//! The decoder with input feeding. Each step reads the previous attentional state, so it skips and repeats fewer
//! symbols.

use candle_core::Result;
use candle_nn::VarBuilder;

use super::encoder::Encoder;
use crate::dataset::{Alphabets, Input};
use crate::model::member_type::NetworkSettings;
use crate::model::network::{DecoderState, DecoderStep, Likelihood, Network};
use crate::nn::ops::{self, Feeding};
use crate::nn::{Batch, Dimension, FeedingLstm, Graph, Linear, StepLists};

pub struct InputFeedingAttention {
    encoder: Encoder,
    /// Gives keys and values. Luong's score and mix are both linear in the states, so each state is multiplied once.
    to_memory: Linear,
    decoder: FeedingLstm,
    output: Linear,
    dropout: f32,
}

impl InputFeedingAttention {
    pub fn new(settings: &NetworkSettings, alphabets: &Alphabets, vb: VarBuilder) -> Result<Self> {
        let NetworkSettings { embedding_width, hidden_width, dropout, .. } = *settings;
        Ok(Self {
            encoder: Encoder::new(settings, alphabets, &vb)?,
            to_memory: Linear::new(2 * settings.get_lstm_width(), 2 * hidden_width, vb.pp("to_memory"))?,
            decoder: FeedingLstm::new(embedding_width, hidden_width, vb.pp("decoder"))?,
            output: Linear::new(hidden_width, alphabets.target_symbol_count, vb.pp("output"))?,
            dropout,
        })
    }
}

impl Network for InputFeedingAttention {
    fn build_likelihood(&self, graph: &mut Graph, examples: Dimension) -> Likelihood<'_> {
        self.encoder.build_likelihood(graph, examples, |graph, memory, embedded, targets| {
            let keys_and_values = self.to_memory.forward(graph, memory.states);
            let feeding = Feeding { sources: memory.sources, targets, dropout_rate: self.dropout };
            let decoded = self.decoder.forward(graph, embedded, keys_and_values, feeding);
            self.output.forward(graph, decoded)
        })
    }

    fn build_decoder(&self, graph: &mut Graph, batch: &mut Batch, inputs: &[&Input], step: StepLists) -> DecoderStep {
        let memory = self.encoder.encode(graph, batch, inputs);
        let keys_and_values = self.to_memory.forward(graph, memory.states);
        let embedded = self.encoder.targets.embed_vocabulary(graph, batch, step.tokens);
        let gate_inputs = self.decoder.project_inputs(graph, embedded);

        graph.begin_step();
        let decoded = self.decoder.step(graph, gate_inputs, keys_and_values, memory.sources, step);
        let logits = self.output.forward(graph, decoded);
        DecoderStep { probabilities: ops::softmax(graph, logits), state: DecoderState::Implicit }
    }
}
