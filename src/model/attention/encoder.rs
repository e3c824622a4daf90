//! What both attention decoders share: the embeddings and the encoder.

use candle_core::Result;
use candle_nn::VarBuilder;

use crate::dataset::{Alphabets, END, Example, Input};
use crate::model::member_type::NetworkSettings;
use crate::model::network::{Likelihood, SymbolRng, TeacherForcing, get_inputs};
use crate::nn::{Batch, BiLstm, Dimension, DistinctTokens, Embedding, Graph, Lookup, Segments, Value, ops};

pub struct Encoder {
    /// Source symbols, then features.
    sources: Embedding,
    first_feature: u32,
    pub targets: Embedding,
    lstm: BiLstm,
    embedding_dropout: f32,
}

#[derive(Clone, Copy)]
pub struct Memory {
    /// A row for each source symbol and each feature.
    pub states: Value,
    pub sources: Segments,
    tokens: DistinctTokens,
}

impl Encoder {
    pub fn new(settings: &NetworkSettings, alphabets: &Alphabets, vb: &VarBuilder) -> Result<Self> {
        let embedding_width = settings.embedding_width;
        Ok(Self {
            sources: Embedding::new(
                alphabets.count_source_symbols() + alphabets.feature_count,
                embedding_width,
                vb.pp("sources"),
            )?,
            first_feature: alphabets.count_source_symbols() as u32,
            targets: Embedding::new(alphabets.target_symbol_count, embedding_width, vb.pp("targets"))?,
            lstm: BiLstm::new(embedding_width, None, settings.get_lstm_width(), vb.pp("encoder"))?,
            embedding_dropout: settings.embedding_dropout,
        })
    }

    fn forward(&self, graph: &mut Graph, examples: Dimension) -> Memory {
        let sources = graph.add_segments(examples);
        let (embedded, tokens) = self.sources.embed_distinct(graph, sources.rows, self.embedding_dropout);
        Memory { states: self.lstm.forward(graph, embedded, None, sources).apply(graph), sources, tokens }
    }

    fn collate(&self, batch: &mut Batch, memory: Memory, inputs: &[&Input]) {
        let sequences = inputs.iter().map(|input| {
            let features = input.features.iter().map(|feature| self.first_feature + feature);
            input.source.iter().copied().chain([END]).chain(features)
        });
        let tokens = batch.concatenate(memory.sources, sequences);
        memory.tokens.collate(batch, tokens);
    }

    /// Adds the encoder to a decoder's graph, and collates `inputs`.
    pub fn encode(&self, graph: &mut Graph, batch: &mut Batch, inputs: &[&Input]) -> Memory {
        let examples = graph.add_dimension();
        let memory = self.forward(graph, examples);
        self.collate(batch, memory, inputs);
        memory
    }

    /// `build_logits` is given the memory, the embedded previous tokens, and the target sequences.
    pub fn build_likelihood(
        &self,
        graph: &mut Graph,
        examples: Dimension,
        build_logits: impl FnOnce(&mut Graph, Memory, Lookup, Segments) -> Value,
    ) -> Likelihood<'_> {
        let (memory, teacher) = (self.forward(graph, examples), TeacherForcing::new(graph, examples));
        let (embedded, previous_tokens) =
            self.targets.embed_distinct(graph, teacher.sequences.rows, self.embedding_dropout);
        let logits = build_logits(graph, memory, embedded, teacher.sequences);
        let collate = move |batch: &mut Batch, examples: &[Example], _: SymbolRng| {
            self.collate(batch, memory, &get_inputs(examples));
            let previous = teacher.collate_targets(batch, examples);
            previous_tokens.collate(batch, previous);
        };
        let log_likelihoods = ops::log_likelihood(graph, logits, teacher.labels);
        Likelihood { log_likelihoods, tokens: Some(teacher.sequences), collate: Box::new(collate) }
    }
}
