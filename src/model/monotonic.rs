//! Hard monotonic attention (Aharoni & Goldberg 2017) with a copy action (Makarov & Clematide 2018).
//!
//! A pointer advances through the source. An LSTM reads the previous edit and the encoder state at the pointer, and
//! predicts the next edit. It is trained on one alignment of each row.

use candle_core::{Device, Error, Result, Tensor};
use candle_nn::VarBuilder;
use ndarray::Array2;
use serde::{Deserialize, Serialize};

use super::encoder::{Encoder, get_feature_width};
use super::member_type::{MemberType, Model, NetworkSettings};
use super::network::{DecoderState, DecoderStep, Likelihood, Network, SymbolRng, TeacherForcing, Token, get_inputs};
use super::pointer::Pointer;
use crate::align::{self, Edit, EditModel};
use crate::dataset::{Alphabets, END, Example, Input, Symbol};
use crate::nn::gpu::PointerRules;
use crate::nn::ops::{self, Actions, Elementwise};
use crate::nn::{
    Batch, Dimension, Embedding, Graph, Linear, List, Lookup, Lstm, StepLists, Value, Weights, check_shape,
};

const ALIGNER_TENSOR: &str = "aligner";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MonotonicSettings {
    #[serde(flatten)]
    network: NetworkSettings,
}

impl MemberType for MonotonicSettings {
    fn get_network_settings(&self) -> Option<&NetworkSettings> {
        Some(&self.network)
    }

    fn compute_constants(&self, examples: &[Example], alphabets: &Alphabets) -> Result<Weights> {
        let mut weights = Weights::default();
        if !alphabets.is_shared {
            let EditModel(table) = EditModel::fit(examples, alphabets);
            weights
                .insert(ALIGNER_TENSOR, Tensor::from_iter(table.iter().copied(), &Device::Cpu)?.reshape(table.dim())?);
        }
        Ok(weights)
    }

    fn build_model(&self, alphabets: &Alphabets, vb: VarBuilder) -> Result<Model> {
        Ok(Model::Neural(Box::new(HardMonotonic::new(&self.network, alphabets, vb)?)))
    }
}

struct HardMonotonic {
    /// `None` with a shared vocabulary, where rows are aligned by their common substrings.
    aligner: Option<EditModel>,
    actions: Actions,
    encoder: Encoder,
    edits: Embedding,
    pointed: Linear,
    decoder: Lstm,
    to_states: Linear,
    output: Linear,
    dropout: f32,
}

impl HardMonotonic {
    fn new(settings: &NetworkSettings, alphabets: &Alphabets, vb: VarBuilder) -> Result<Self> {
        let NetworkSettings { embedding_width, hidden_width, dropout, .. } = *settings;
        let actions = Actions { symbol_count: alphabets.target_symbol_count, can_copy: alphabets.is_shared };
        let load_aligner = || {
            let (table, shape) =
                (vb.get_unchecked(ALIGNER_TENSOR)?, [alphabets.count_source_symbols(), alphabets.target_symbol_count]);
            check_shape(ALIGNER_TENSOR, &table, &shape)?;
            Array2::from_shape_vec(shape, table.flatten_all()?.to_vec1()?).map(EditModel).map_err(Error::wrap)
        };
        Ok(Self {
            aligner: (!alphabets.is_shared).then(load_aligner).transpose()?,
            actions,
            encoder: Encoder::new(settings, alphabets, vb.pp("encoder"))?,
            edits: Embedding::new(actions.count(), embedding_width, vb.pp("edits"))?,
            pointed: Linear::new(hidden_width, embedding_width, vb.pp("pointed"))?,
            decoder: Lstm::new(
                embedding_width,
                get_feature_width(settings, alphabets),
                settings.get_lstm_width(),
                vb.pp("decoder"),
            )?,
            to_states: Linear::new(settings.get_lstm_width(), hidden_width, vb.pp("to_states"))?,
            output: Linear::new(hidden_width, actions.count(), vb.pp("output"))?,
            dropout,
        })
    }

    fn encode_edit(&self, edit: Edit) -> Token {
        (match edit {
            Edit::Insert(symbol) => self.actions.insert(symbol),
            Edit::Substitute(symbol) => self.actions.substitute(symbol),
            Edit::Delete => self.actions.delete(),
            Edit::Copy => self.actions.copy(),
        }) as Token
    }

    fn decode_edit(&self, token: Token) -> Edit {
        match token as usize {
            action if action == self.actions.copy() => Edit::Copy,
            action if action == self.actions.delete() => Edit::Delete,
            action if action < self.actions.symbol_count => Edit::Insert(token),
            _ => Edit::Substitute(token - self.actions.symbol_count as Token),
        }
    }

    /// The decoder's input: the previous edit, and the encoder's state at the pointer.
    fn embed(&self, graph: &mut Graph, previous_tokens: List, pointed: Value) -> Lookup {
        let sum = self.edits.gather(graph, previous_tokens).plus(self.pointed.forward(graph, pointed));
        Lookup { table: sum.dropout(self.dropout).apply(graph), indices: None }
    }

    fn build_logits(&self, graph: &mut Graph, hidden: Value, pointed: Value) -> Value {
        let hidden = Elementwise::from(hidden).dropout(self.dropout).apply(graph);
        let mixed = Elementwise::from(self.to_states.forward(graph, hidden)).plus(pointed).tanh().apply(graph);
        self.output.forward(graph, mixed)
    }
}

impl Network for HardMonotonic {
    fn build_likelihood(&self, graph: &mut Graph, examples: Dimension) -> Likelihood<'_> {
        let (encoded, teacher) = (self.encoder.forward(graph, examples), TeacherForcing::new(graph, examples));
        let [pointers, previous_tokens] = [(); 2].map(|()| graph.add_list(teacher.sequences.rows));
        let pointed = Elementwise::gather(encoded.states, pointers).apply(graph);
        let embedded = self.embed(graph, previous_tokens, pointed);
        let hidden = self.decoder.forward(graph, embedded, encoded.features, teacher.sequences, false);
        let logits = self.build_logits(graph, hidden, pointed);

        let collate = move |batch: &mut Batch, examples: &[Example], mut rng: SymbolRng| {
            self.encoder.collate(batch, encoded, &get_inputs(examples), &mut rng);
            let previous =
                teacher.collate(batch, examples.iter().map(|example| self.tokenize(&example.input, &example.target)));
            // A script ends on the last row of its source, so its `END` token advances to the next source.
            let advance = |pointer: &mut u32, &token: &Token| {
                *pointer += u32::from(token == END || token as usize >= self.actions.symbol_count);
                Some(*pointer)
            };
            batch.set_list(pointers, [0].into_iter().chain(previous[1..].iter().scan(0, advance)));
            batch.set_list(previous_tokens, previous);
        };
        let log_likelihoods = ops::log_likelihood(graph, logits, teacher.labels);
        Likelihood { log_likelihoods, tokens: Some(teacher.sequences), collate: Box::new(collate) }
    }

    fn build_decoder(&self, graph: &mut Graph, batch: &mut Batch, inputs: &[&Input], step: StepLists) -> DecoderStep {
        let (encoded, actions) = (self.encoder.encode(graph, batch, inputs), self.actions);
        let condition = self.decoder.project_context(graph, encoded.features);
        let rules = PointerRules {
            pointers: graph.add_list(step.rows),
            source_symbols: encoded.symbols,
            insertion_count: actions.symbol_count as u32,
            deletion_token: actions.delete() as Token,
            masked_tokens: [
                actions.substitute(END) as Token,
                if actions.can_copy { END } else { actions.copy() as Token },
            ],
        };

        graph.begin_step();
        let pointed = Elementwise::gather(encoded.states, rules.pointers).apply(graph);
        let embedded = self.embed(graph, step.tokens, pointed);
        let gate_inputs = self.decoder.project_inputs(graph, embedded, condition);
        let hidden = self.decoder.step(graph, gate_inputs, step);
        let logits = self.build_logits(graph, hidden, pointed);
        DecoderStep {
            probabilities: ops::softmax(graph, logits),
            state: DecoderState::Pointer(Pointer::new(rules, encoded.sources)),
        }
    }

    fn tokenize(&self, input: &Input, target: &[Symbol]) -> Vec<Token> {
        let edits = match &self.aligner {
            Some(aligner) => aligner.align(&input.source, target),
            None => align::build_edit_script(&input.source, target),
        };
        edits.into_iter().map(|edit| self.encode_edit(edit)).collect()
    }

    fn detokenize(&self, input: &Input, tokens: &[Token]) -> Vec<Symbol> {
        align::apply_edits(&input.source, tokens.iter().map(|&token| self.decode_edit(token)))
    }
}
