//! The transformer, configured as in Wu, Cotterell & Hulden (2021): features have no positional
//! encoding, and each sublayer's input is normalized.

use candle_core::{Result, Tensor};
use candle_nn::VarBuilder;
use serde::{Deserialize, Serialize};

use super::member_type::{Limit, MemberType, Model, NetworkSettings, TypeKeys};
use super::network::{DecoderState, DecoderStep, Likelihood, Network, SymbolRng, TeacherForcing, get_inputs};
use crate::dataset::{Alphabets, END, Example, Input};
use crate::nn::ops::{self, AttentionSpans, Elementwise};
use crate::nn::{Batch, Dimension, Embedding, Graph, Linear, List, NO_INDEX, Segments, StepLists, Value};

const HEAD_COUNT: usize = 4;
/// Later positions share the last encoding. The row after it is for tokens that have no position.
const POSITION_COUNT: usize = 300;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TransformerSettings {
    #[serde(flatten)]
    network: NetworkSettings,
    /// In each of the encoder and the decoder.
    #[serde(rename = "layers")]
    layer_count: usize,
}

impl MemberType for TransformerSettings {
    fn get_keys() -> TypeKeys {
        TypeKeys::new(&["layers"])
    }

    fn list_limits(&self) -> Vec<Limit> {
        vec![("member.layers", self.layer_count as f64, 1.0..=12.0)]
    }

    fn get_network_settings(&self) -> Option<&NetworkSettings> {
        Some(&self.network)
    }

    fn get_bytes_per_unit(&self) -> u64 {
        125
    }

    fn build_model(&self, alphabets: &Alphabets, vb: VarBuilder) -> Result<Model> {
        Ok(Model::Neural(Box::new(Transformer::new(self, alphabets, vb)?)))
    }
}

struct Transformer {
    /// Source symbols, then features.
    sources: Embedding,
    first_feature: u32,
    targets: Embedding,
    positions: Tensor,
    encoder: Vec<Layer>,
    /// Each layer with its attention to the encoder.
    decoder: Vec<(Layer, Attention)>,
    output: Linear,
    embedding_dropout: f32,
}

struct Attention {
    query: Linear,
    keys_and_values: Linear,
    output: Linear,
}

impl Attention {
    fn new(width: usize, vb: VarBuilder) -> Result<Self> {
        Ok(Self {
            query: Linear::new(width, width, vb.pp("query"))?,
            keys_and_values: Linear::new(width, 2 * width, vb.pp("keys_and_values"))?,
            output: Linear::new(width, width, vb.pp("output"))?,
        })
    }

    fn forward(&self, graph: &mut Graph, states: Value, (memory, spans): (Value, AttentionSpans)) -> Value {
        let scale = ((states.width / HEAD_COUNT) as f32).sqrt().recip();
        let queries = Elementwise::from(self.query.forward(graph, states)).scale(scale).apply(graph);
        let context = ops::attend(graph, queries, memory, spans, HEAD_COUNT);
        self.output.forward(graph, context)
    }
}

struct Layer {
    self_attention: Attention,
    expand: Linear,
    contract: Linear,
    dropout: f32,
}

/// From the keys and values of a layer's tokens, to the memory of its self-attention.
type BuildMemory<'a> = &'a dyn Fn(&mut Graph, Value) -> (Value, AttentionSpans);

impl Layer {
    fn new(width: usize, settings: &NetworkSettings, vb: VarBuilder) -> Result<Self> {
        Ok(Self {
            self_attention: Attention::new(width, vb.pp("own"))?,
            expand: Linear::new(width, settings.hidden_width, vb.pp("expand"))?,
            contract: Linear::new(settings.hidden_width, width, vb.pp("contract"))?,
            dropout: settings.dropout,
        })
    }

    fn add_sublayer(&self, graph: &mut Graph, states: Value, build: impl FnOnce(&mut Graph, Value) -> Value) -> Value {
        let normalized = ops::normalize(graph, states);
        let update = Elementwise::from(build(graph, normalized)).dropout(self.dropout).apply(graph);
        Elementwise::from(states).plus(update).apply(graph)
    }

    fn forward(
        &self,
        graph: &mut Graph,
        states: Value,
        build_memory: BuildMemory,
        cross_attention: Option<(&Attention, (Value, AttentionSpans))>,
    ) -> Value {
        let mut states = self.add_sublayer(graph, states, |graph, input| {
            let keys_and_values = self.self_attention.keys_and_values.forward(graph, input);
            let memory = build_memory(graph, keys_and_values);
            self.self_attention.forward(graph, input, memory)
        });
        if let Some((attention, memory)) = cross_attention {
            states = self.add_sublayer(graph, states, |graph, input| attention.forward(graph, input, memory));
        }
        self.add_sublayer(graph, states, |graph, input| {
            let expanded = Elementwise::from(self.expand.forward(graph, input)).relu().apply(graph);
            self.contract.forward(graph, expanded)
        })
    }
}

struct Encoded {
    /// The keys and values for each layer of the decoder.
    layers: Vec<Value>,
    sources: Segments,
    tokens: List,
    positions: List,
}

fn compute_sinusoids(width: usize) -> Vec<f32> {
    let compute_element = |position: usize, column: usize| {
        let angle = position as f32 * 1000f32.powf(-((column - column % 2) as f32) / width as f32);
        2f32.sqrt() * if column.is_multiple_of(2) { angle.sin() } else { angle.cos() }
    };
    let elements =
        (0..POSITION_COUNT).flat_map(|position| (0..width).map(move |column| compute_element(position, column)));
    elements.chain(vec![0.0; width]).collect()
}

fn get_position_row(position: usize) -> u32 {
    position.min(POSITION_COUNT - 1) as u32
}

impl Transformer {
    fn new(settings: &TransformerSettings, alphabets: &Alphabets, vb: VarBuilder) -> Result<Self> {
        let TransformerSettings { network: ref settings, layer_count } = *settings;
        let width = settings.embedding_width.next_multiple_of(HEAD_COUNT);
        let create_layer = |side: &str, index: usize| Layer::new(width, settings, vb.pp(side).pp(index));
        Ok(Self {
            sources: Embedding::new(
                alphabets.count_source_symbols() + alphabets.feature_count,
                width,
                vb.pp("sources"),
            )?,
            first_feature: alphabets.count_source_symbols() as u32,
            targets: Embedding::new(alphabets.target_symbol_count, width, vb.pp("targets"))?,
            positions: Tensor::from_vec(compute_sinusoids(width), (POSITION_COUNT + 1, width), vb.device())?,
            encoder: (0..layer_count).map(|index| create_layer("encoder", index)).collect::<Result<_>>()?,
            decoder: (0..layer_count)
                .map(|index| Ok((create_layer("decoder", index)?, Attention::new(width, vb.pp("across").pp(index))?)))
                .collect::<Result<_>>()?,
            output: Linear::new(width, alphabets.target_symbol_count, vb.pp("output"))?,
            embedding_dropout: settings.embedding_dropout,
        })
    }

    /// Also returns the list of the tokens' positions.
    fn embed(&self, graph: &mut Graph, embedding: &Embedding, tokens: List) -> (Value, List) {
        let positions = graph.add_list(tokens.rows);
        let sum =
            embedding.gather(graph, tokens).plus(Elementwise::gather(graph.add_parameter(&self.positions), positions));
        (sum.dropout(self.embedding_dropout).apply(graph), positions)
    }

    fn encode(&self, graph: &mut Graph, examples: Dimension) -> Encoded {
        let sources = graph.add_segments(examples);
        let tokens = graph.add_list(sources.rows);
        let (mut states, positions) = self.embed(graph, &self.sources, tokens);
        for layer in &self.encoder {
            states = layer.forward(graph, states, &|_, memory| (memory, AttentionSpans::new(sources, sources)), None);
        }
        let states = ops::normalize(graph, states);
        let layers =
            self.decoder.iter().map(|(_, attention)| attention.keys_and_values.forward(graph, states)).collect();
        Encoded { layers, sources, tokens, positions }
    }

    fn collate_inputs(&self, batch: &mut Batch, encoded: &Encoded, inputs: &[&Input]) {
        let sequences = inputs.iter().map(|input| {
            let features = input.features.iter().map(|feature| (self.first_feature + feature, POSITION_COUNT as u32));
            input.source.iter().copied().chain([END]).zip((0..).map(get_position_row)).chain(features)
        });
        let (tokens, positions): (Vec<_>, Vec<_>) = batch.concatenate(encoded.sources, sequences).into_iter().unzip();
        batch.set_list(encoded.tokens, tokens);
        batch.set_list(encoded.positions, positions);
    }

    fn build_logits(
        &self,
        graph: &mut Graph,
        mut states: Value,
        build_memory: BuildMemory,
        (encoded, spans): (&Encoded, AttentionSpans),
    ) -> Value {
        for ((layer, attention), &memory) in self.decoder.iter().zip(&encoded.layers) {
            states = layer.forward(graph, states, build_memory, Some((attention, (memory, spans))));
        }
        let normalized = ops::normalize(graph, states);
        self.output.forward(graph, normalized)
    }
}

impl Network for Transformer {
    fn build_likelihood(&self, graph: &mut Graph, examples: Dimension) -> Likelihood<'_> {
        let encoded = self.encode(graph, examples);
        let teacher @ TeacherForcing { sequences, labels } = TeacherForcing::new(graph, examples);
        let previous_tokens = graph.add_list(sequences.rows);
        let (states, positions) = self.embed(graph, &self.targets, previous_tokens);
        let source = (&encoded, AttentionSpans::new(encoded.sources, sequences));
        let logits = self.build_logits(graph, states, &|_, memory| (memory, AttentionSpans::causal(sequences)), source);

        let collate = move |batch: &mut Batch, examples: &[Example], _: SymbolRng| {
            self.collate_inputs(batch, &encoded, &get_inputs(examples));
            let previous = teacher.collate_targets(batch, examples);
            batch.set_list(previous_tokens, previous);
            batch.set_list(
                positions,
                examples.iter().flat_map(|example| (0..=example.target.len()).map(get_position_row)),
            );
        };
        Likelihood {
            log_likelihoods: ops::log_likelihood(graph, logits, labels),
            tokens: Some(sequences),
            collate: Box::new(collate),
        }
    }

    fn build_decoder(&self, graph: &mut Graph, batch: &mut Batch, inputs: &[&Input], step: StepLists) -> DecoderStep {
        let examples = graph.add_dimension();
        let encoded = self.encode(graph, examples);
        self.collate_inputs(batch, &encoded, inputs);

        graph.begin_step();
        let (cache, (states, positions)) =
            (KeyValueCache::new(graph, step), self.embed(graph, &self.targets, step.tokens));
        let source = (&encoded, AttentionSpans::for_step(encoded.sources, step.input_ids));
        let logits = self.build_logits(graph, states, &|graph, new_rows| cache.append(graph, new_rows), source);
        let collate = move |batch: &mut Batch| {
            let position = cache.collate(batch);
            batch.set_list(positions, vec![get_position_row(position); batch.get_count(step.rows)]);
        };
        DecoderStep { probabilities: ops::softmax(graph, logits), state: DecoderState::Collated(Box::new(collate)) }
    }
}

/// The keys and values of every token of each hypothesis: its parent's rows, and then one new row.
#[derive(Clone, Copy)]
struct KeyValueCache {
    parents: List,
    /// One segment for each hypothesis, whose index `segment_ids` holds.
    segments: Segments,
    segment_ids: List,
    /// Each row's index in the previous step's cache, and among the new rows. One of the two is [`NO_INDEX`].
    previous_rows: List,
    new_rows: List,
}

impl KeyValueCache {
    fn new(graph: &mut Graph, step: StepLists) -> Self {
        let segments = graph.add_segments(step.rows);
        let [segment_ids, previous_rows, new_rows] =
            [step.rows, segments.rows, segments.rows].map(|rows| graph.add_list(rows));
        Self { parents: step.parents, segments, segment_ids, previous_rows, new_rows }
    }

    fn append(self, graph: &mut Graph, new_rows: Value) -> (Value, AttentionSpans) {
        let previous = ops::gather_state(graph, self.previous_rows, new_rows.width);
        let cache = Elementwise::from(previous).plus(Elementwise::gather(new_rows, self.new_rows)).apply(graph);
        graph.bind_state(previous, cache);
        (cache, AttentionSpans::for_step(self.segments, self.segment_ids))
    }

    /// Returns the position of the new tokens.
    fn collate(self, batch: &mut Batch) -> usize {
        let parents = batch.get_list(self.parents).to_vec();
        let position = if parents[0] == NO_INDEX { 0 } else { batch.get_count(self.segments.max_length) };
        let list_rows = |(index, &parent): (u32, &u32)| {
            let inherited = (0..position as u32).map(move |offset| (parent * position as u32 + offset, NO_INDEX));
            inherited.chain([(NO_INDEX, index)])
        };
        let rows = batch.concatenate(self.segments, (0..).zip(&parents).map(list_rows));
        batch.set_list(self.previous_rows, rows.iter().map(|row| row.0));
        batch.set_list(self.new_rows, rows.iter().map(|row| row.1));
        batch.set_list(self.segment_ids, 0..parents.len() as u32);
        position
    }
}
