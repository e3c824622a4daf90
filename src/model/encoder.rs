//! The encoder of the lattice, monotonic and tagger members: a BiLSTM over the source, with the features as an
//! input to every step.

use candle_core::Result;
use candle_nn::VarBuilder;
use rand::RngExt;

use super::member_type::NetworkSettings;
use super::network::SymbolRng;
use crate::dataset::{Alphabets, END, Input, Symbol, UNKNOWN};
use crate::nn::ops::Elementwise;
use crate::nn::{Batch, BiLstm, Dimension, DistinctTokens, Embedding, Graph, Linear, List, Lookup, Segments, Value};
use crate::task::CharacterClass;

/// The scale of a class embedding relative to a symbol embedding. Above 1, it favors class-level generalizations.
const CLASS_WEIGHT: f32 = 1.5;

/// Embeds a source symbol as itself plus its class. Symbol dropout replaces the symbol by [`UNKNOWN`] and keeps the
/// class, which trains both the class embeddings and the embedding of unknown symbols.
pub struct CharacterEmbedding {
    symbols: Embedding,
    classes: Embedding,
    class_by_symbol: Vec<CharacterClass>,
    symbol_dropout: f32,
    dropout: f32,
}

/// The distinct pairs of a symbol and a class in a batch.
#[derive(Clone, Copy)]
pub struct CharacterLists {
    symbols: DistinctTokens,
    classes: List,
}

impl CharacterEmbedding {
    fn new(settings: &NetworkSettings, alphabets: &Alphabets, vb: VarBuilder) -> Result<Self> {
        Ok(Self {
            symbols: Embedding::new(alphabets.count_source_symbols(), settings.embedding_width, vb.pp("symbols"))?,
            classes: Embedding::new(CharacterClass::COUNT, settings.embedding_width, vb.pp("classes"))?,
            class_by_symbol: alphabets.source_classes.clone(),
            symbol_dropout: settings.symbol_dropout,
            dropout: settings.embedding_dropout,
        })
    }

    fn build_table(&self, graph: &mut Graph, symbols: List) -> (Value, List) {
        let classes = graph.add_list(symbols.rows);
        let sum = self.symbols.gather(graph, symbols).plus(self.classes.gather(graph, classes).scale(CLASS_WEIGHT));
        (sum.dropout(self.dropout).apply(graph), classes)
    }

    pub fn embed_distinct(&self, graph: &mut Graph, rows: Dimension) -> (Lookup, CharacterLists) {
        let symbols = DistinctTokens::new(graph, rows);
        let (table, classes) = self.build_table(graph, symbols.distinct);
        (Lookup { table, indices: Some(symbols.indices) }, CharacterLists { symbols, classes })
    }

    /// As [`Embedding::embed_vocabulary`].
    pub fn embed_vocabulary(&self, graph: &mut Graph, batch: &mut Batch, tokens: List) -> Lookup {
        let symbols = graph.add_independent_list();
        let (table, classes) = self.build_table(graph, symbols);
        batch.set_list(symbols, 0..self.class_by_symbol.len() as u32);
        batch.set_list(classes, self.class_by_symbol.iter().map(|&class| class as u32));
        Lookup { table, indices: Some(tokens) }
    }

    pub fn collate(&self, batch: &mut Batch, lists: CharacterLists, symbols: &[Symbol], rng: &mut SymbolRng) {
        // A key below `symbol_count` is a symbol, and any other is the class of a dropped one.
        let symbol_count = self.class_by_symbol.len() as u32;
        let get_class = |symbol: Symbol| self.class_by_symbol[symbol as usize] as u32;
        let mut rng = rng.as_mut().filter(|_| self.symbol_dropout > 0.0);
        let get_key = |&symbol: &Symbol| {
            let is_dropped = symbol != END && rng.as_mut().is_some_and(|rng| rng.random::<f32>() < self.symbol_dropout);
            if is_dropped { symbol_count + get_class(symbol) } else { symbol }
        };
        lists.symbols.collate(batch, symbols.iter().map(get_key));
        let split_key =
            |&key: &u32| key.checked_sub(symbol_count).map_or_else(|| (key, get_class(key)), |class| (UNKNOWN, class));
        let (symbols, classes): (Vec<_>, Vec<_>) = batch.get_list(lists.symbols.distinct).iter().map(split_key).unzip();
        batch.set_list(lists.symbols.distinct, symbols);
        batch.set_list(lists.classes, classes);
    }
}

/// Sums a feature set into one vector, and lets the features interact.
struct FeatureBag {
    feature_count: usize,
    sum: Linear,
    expand: Linear,
    contract: Linear,
    to_states: Linear,
}

impl FeatureBag {
    fn new(settings: &NetworkSettings, feature_count: usize, vb: VarBuilder) -> Result<Self> {
        let NetworkSettings { embedding_width, hidden_width, .. } = *settings;
        Ok(Self {
            feature_count,
            sum: Linear::with_bound(0.5, feature_count, embedding_width, vb.pp("sum"))?,
            expand: Linear::new(embedding_width, hidden_width, vb.pp("expand"))?,
            contract: Linear::new(hidden_width, embedding_width, vb.pp("contract"))?,
            to_states: Linear::new(embedding_width, hidden_width, vb.pp("to_states"))?,
        })
    }

    /// Also returns the list of its multi-hot input.
    fn forward(&self, graph: &mut Graph, examples: Dimension) -> (Value, List) {
        let (multi_hot, list) = graph.add_input(examples, self.feature_count);
        let sum = self.sum.forward(graph, multi_hot);
        let expanded = Elementwise::from(self.expand.forward(graph, sum)).relu().apply(graph);
        (Elementwise::from(self.contract.forward(graph, expanded)).plus(sum).apply(graph), list)
    }

    fn collate(&self, batch: &mut Batch, list: List, inputs: &[&Input]) {
        let mut multi_hot = vec![0.0; inputs.len() * self.feature_count];
        for (input, row) in inputs.iter().zip(multi_hot.chunks_exact_mut(self.feature_count)) {
            input.features.iter().for_each(|&feature| row[feature as usize] = 1.0);
        }
        batch.set_floats(list, multi_hot);
    }
}

pub struct Encoder {
    pub characters: CharacterEmbedding,
    features: Option<FeatureBag>,
    lstm: BiLstm,
    /// The layers above `lstm`, each with a residual connection.
    upper_layers: Vec<BiLstm>,
    to_states: Linear,
    dropout: f32,
}

#[derive(Clone, Copy)]
pub struct Encoded {
    /// The concatenated sources, each terminated by [`END`].
    pub symbols: List,
    pub sources: Segments,
    /// `[symbols, hidden]`
    pub states: Value,
    /// `[inputs, embedding]`, for a task that has features.
    pub features: Option<Value>,
    characters: CharacterLists,
    multi_hot: Option<List>,
}

/// The width of [`Encoded::features`].
pub fn get_feature_width(settings: &NetworkSettings, alphabets: &Alphabets) -> Option<usize> {
    (alphabets.feature_count > 0).then_some(settings.embedding_width)
}

impl Encoder {
    pub fn new(settings: &NetworkSettings, alphabets: &Alphabets, vb: VarBuilder) -> Result<Self> {
        let NetworkSettings { embedding_width, hidden_width, dropout, .. } = *settings;
        let (feature_width, lstm_width) = (get_feature_width(settings, alphabets), settings.get_lstm_width());
        Ok(Self {
            characters: CharacterEmbedding::new(settings, alphabets, vb.pp("letters"))?,
            features: feature_width
                .map(|_| FeatureBag::new(settings, alphabets.feature_count, vb.pp("features")))
                .transpose()?,
            lstm: BiLstm::new(embedding_width, feature_width, lstm_width, vb.pp("lstm"))?,
            upper_layers: (1..settings.encoder_layer_count)
                .map(|layer| BiLstm::new(2 * lstm_width, None, lstm_width, vb.pp(format!("lstm{layer}"))))
                .collect::<Result<_>>()?,
            to_states: Linear::new(2 * lstm_width, hidden_width, vb.pp("to_states"))?,
            dropout,
        })
    }

    pub fn forward(&self, graph: &mut Graph, examples: Dimension) -> Encoded {
        let sources = graph.add_segments(examples);
        let (features, multi_hot) = self.features.as_ref().map(|bag| bag.forward(graph, examples)).unzip();
        let (embedded, characters) = self.characters.embed_distinct(graph, sources.rows);
        let mut hidden = self.lstm.forward(graph, embedded, features, sources).dropout(self.dropout).apply(graph);
        for layer in &self.upper_layers {
            let output = layer.forward(graph, Lookup { table: hidden, indices: None }, None, sources);
            hidden = Elementwise::from(output.dropout(self.dropout).apply(graph)).plus(hidden).apply(graph);
        }
        let mut states = self.to_states.forward(graph, hidden);
        if let Some((bag, features)) = self.features.as_ref().zip(features) {
            let feature_states = Elementwise::gather(bag.to_states.forward(graph, features), sources.ids);
            states = Elementwise::from(states).plus(feature_states).apply(graph);
        }
        Encoded { symbols: graph.add_list(sources.rows), sources, states, features, characters, multi_hot }
    }

    pub fn collate(&self, batch: &mut Batch, encoded: Encoded, inputs: &[&Input], rng: &mut SymbolRng) {
        let symbols =
            batch.concatenate(encoded.sources, inputs.iter().map(|input| input.source.iter().copied().chain([END])));
        self.characters.collate(batch, encoded.characters, &symbols, rng);
        batch.set_list(encoded.symbols, symbols);
        if let Some((bag, list)) = self.features.as_ref().zip(encoded.multi_hot) {
            bag.collate(batch, list, inputs);
        }
    }

    /// Adds the encoder to a decoder's graph, and collates `inputs`.
    pub fn encode(&self, graph: &mut Graph, batch: &mut Batch, inputs: &[&Input]) -> Encoded {
        let examples = graph.add_dimension();
        let encoded = self.forward(graph, examples);
        self.collate(batch, encoded, inputs, &mut None);
        encoded
    }
}
