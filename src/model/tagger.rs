//! The tagger (Yu, Vu & Kuhn 2020): a BiLSTM tags each source symbol with a short, possibly empty target chunk.
//! The tags are conditionally independent given the source.

use std::collections::BTreeSet;

use candle_core::Result;
use candle_nn::VarBuilder;
use serde::{Deserialize, Serialize};

use super::count_based::{deserialize_table, serialize_table};
use super::encoder::Encoder;
use super::member_type::{MemberType, Model, NetworkSettings};
use super::network::{DecoderState, DecoderStep, Likelihood, Network, SymbolRng, Token, get_inputs};
use super::pointer::Pointer;
use crate::align::ChunkModel;
use crate::dataset::{Alphabets, END, Example, Input, Symbol, UNKNOWN};
use crate::nn::gpu::PointerRules;
use crate::nn::ops::{self, Elementwise};
use crate::nn::{Batch, Dimension, Graph, Linear, StepLists, Value, Weights};
use crate::task::TaskSpec;

/// The tag of the empty chunk. Chunk n has the tag `EMPTY_TAG + n`, after [`END`] and [`UNKNOWN`].
const EMPTY_TAG: Token = 2;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TaggerSettings {
    #[serde(flatten)]
    network: NetworkSettings,
}

impl MemberType for TaggerSettings {
    /// The chunk aligner does not condition on features.
    fn supports_task(&self, task: TaskSpec) -> bool {
        !task.has_features
    }

    fn get_network_settings(&self) -> Option<&NetworkSettings> {
        Some(&self.network)
    }

    fn compute_constants(&self, examples: &[Example], _: &Alphabets) -> Result<Weights> {
        serialize_table(&TagSet::fit(examples))
    }

    fn build_model(&self, alphabets: &Alphabets, vb: VarBuilder) -> Result<Model> {
        Ok(Model::Neural(Box::new(Tagger::new(&self.network, alphabets, vb)?)))
    }
}

/// The target chunks that are tags, and the aligner that segments a row into them.
#[derive(Serialize, Deserialize)]
struct TagSet {
    aligner: ChunkModel,
    /// Sorted, so the empty one is first.
    chunks: Vec<Vec<Symbol>>,
}

impl TagSet {
    fn fit(examples: &[Example]) -> Self {
        let aligner = ChunkModel::fit(examples, 1);
        let pairs = examples.iter().flat_map(|example| aligner.align(&example.input.source, &example.target));
        let chunks: BTreeSet<&[Symbol]> = pairs.map(|pair| pair.1).chain([&[][..]]).collect();
        Self { chunks: chunks.into_iter().map(Vec::from).collect(), aligner }
    }
}

struct Tagger {
    tags: TagSet,
    encoder: Encoder,
    output: Linear,
    dropout: f32,
}

impl Tagger {
    fn new(settings: &NetworkSettings, alphabets: &Alphabets, vb: VarBuilder) -> Result<Self> {
        let tags: TagSet = deserialize_table(&vb)?;
        Ok(Self {
            encoder: Encoder::new(settings, alphabets, vb.pp("encoder"))?,
            output: Linear::new(settings.hidden_width, EMPTY_TAG as usize + tags.chunks.len(), vb.pp("output"))?,
            tags,
            dropout: settings.dropout,
        })
    }

    /// A row for each source symbol, and one for each source's end.
    fn build_logits(&self, graph: &mut Graph, states: Value) -> Value {
        let activated = Elementwise::from(states).tanh().dropout(self.dropout).apply(graph);
        self.output.forward(graph, activated)
    }
}

impl Network for Tagger {
    fn build_likelihood(&self, graph: &mut Graph, examples: Dimension) -> Likelihood<'_> {
        let encoded = self.encoder.forward(graph, examples);
        let (logits, labels) = (self.build_logits(graph, encoded.states), graph.add_list(encoded.sources.rows));
        let collate = move |batch: &mut Batch, examples: &[Example], mut rng: SymbolRng| {
            self.encoder.collate(batch, encoded, &get_inputs(examples), &mut rng);
            let get_tags = |example: &Example| self.tokenize(&example.input, &example.target).into_iter().chain([END]);
            batch.set_list(labels, examples.iter().flat_map(get_tags));
        };
        let log_likelihoods = ops::log_likelihood(graph, logits, labels);
        Likelihood { log_likelihoods, tokens: Some(encoded.sources), collate: Box::new(collate) }
    }

    fn build_decoder(&self, graph: &mut Graph, batch: &mut Batch, inputs: &[&Input], step: StepLists) -> DecoderStep {
        let encoded = self.encoder.encode(graph, batch, inputs);
        let logits = self.build_logits(graph, encoded.states);
        let by_position = ops::softmax(graph, logits);
        let rules = PointerRules {
            pointers: graph.add_list(step.rows),
            source_symbols: encoded.symbols,
            insertion_count: 1,
            deletion_token: EMPTY_TAG,
            masked_tokens: [END; 2],
        };

        graph.begin_step();
        let probabilities = Elementwise::gather(by_position, rules.pointers).apply(graph);
        DecoderStep { probabilities, state: DecoderState::Pointer(Pointer::new(rules, encoded.sources)) }
    }

    /// A chunk that no gold row has is [`UNKNOWN`].
    fn tokenize(&self, input: &Input, target: &[Symbol]) -> Vec<Token> {
        let get_tag = |chunk: &[Symbol]| {
            self.tags
                .chunks
                .binary_search_by(|other| other[..].cmp(chunk))
                .map_or(UNKNOWN, |index| EMPTY_TAG + index as Token)
        };
        self.tags.aligner.align(&input.source, target).into_iter().map(|pair| get_tag(pair.1)).collect()
    }

    fn detokenize(&self, _: &Input, tokens: &[Token]) -> Vec<Symbol> {
        tokens.iter().flat_map(|token| &self.tags.chunks[(token - EMPTY_TAG) as usize]).copied().collect()
    }
}
