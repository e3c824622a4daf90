//! The edit-lattice member: it copies, deletes, inserts and substitutes, and its likelihood sums over all
//! alignments. The decoder LSTM reads the target prefix only, not the edits, so that the sum is tractable.

use candle_core::{Result, Tensor};
use candle_nn::{Init, VarBuilder};
use serde::{Deserialize, Serialize};

use super::copy_marks::{CopyMarks, MarkLists};
use super::encoder::{CharacterLists, Encoded, Encoder, get_feature_width};
use super::member_type::{MemberType, Model, NetworkSettings, TypeKeys};
use super::network::{DecoderState, DecoderStep, Likelihood, Network, SymbolRng, TeacherForcing, get_inputs};
use crate::dataset::{Alphabets, Example, Input};
use crate::nn::ops::{self, Actions, AttentionSpans, Elementwise, GateInputs, Lattice, LatticeCells, LatticeStep};
use crate::nn::{Batch, Dimension, DistinctTokens, Embedding, Graph, Linear, List, Lstm, Segments, StepLists, Value};

/// The fraction of a column's probability below which the CPU skips a cell.
const MIN_ALPHA: f64 = 1e-4;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LatticeSettings {
    #[serde(flatten)]
    network: NetworkSettings,
    /// Whether the decoder also attends over the features.
    attend_to_features: bool,
    /// Whether the decoder reads [`CopyMarks`]. It has no effect without a shared vocabulary.
    #[serde(default)]
    mark_copies: bool,
}

impl MemberType for LatticeSettings {
    fn get_keys() -> TypeKeys {
        // Recipes written for 0.4.0 may set the first key without a lattice member.
        TypeKeys { names: &["attend_to_features", "mark_copies"], allows_unused: true }
    }

    fn get_network_settings(&self) -> Option<&NetworkSettings> {
        Some(&self.network)
    }

    fn get_bytes_per_unit(&self) -> u64 {
        125
    }

    fn build_model(&self, alphabets: &Alphabets, vb: VarBuilder) -> Result<Model> {
        Ok(Model::Neural(Box::new(EditLattice::new(self, alphabets, vb)?)))
    }
}

struct EditLattice {
    encoder: Encoder,
    /// `None` with a shared vocabulary, where the decoder uses the encoder's embedding.
    targets: Option<Embedding>,
    copy_marks: Option<CopyMarks>,
    decoder: Lstm,
    to_states: Linear,
    feature_attention: Option<FeatureAttention>,
    actions: Actions,
    /// `[hidden + 1, actions]`
    layer: Tensor,
    min_alpha: f64,
    dropout: f32,
    embedding_dropout: f32,
}

/// Lets the decoder attend to one feature at a time, as it writes one affix at a time.
struct FeatureAttention {
    /// The features, and then `null_feature`, which every input has.
    features: Embedding,
    null_feature: u32,
    query: Linear,
    to_states: Linear,
}

/// What [`FeatureAttention`] attends over.
#[derive(Clone, Copy)]
struct FeatureMemory {
    ids: List,
    sets: Segments,
    vectors: Value,
}

/// The lists of whichever embedding the decoder reads.
enum TargetLists {
    Separate(DistinctTokens),
    Shared(CharacterLists),
}

impl EditLattice {
    fn new(settings: &LatticeSettings, alphabets: &Alphabets, vb: VarBuilder) -> Result<Self> {
        let LatticeSettings { network: ref settings, attend_to_features, mark_copies } = *settings;
        let NetworkSettings { embedding_width, hidden_width, dropout, embedding_dropout, .. } = *settings;
        let actions = Actions { symbol_count: alphabets.target_symbol_count, can_copy: alphabets.is_shared };
        let (bound, width) = ((hidden_width as f64).sqrt().recip(), settings.get_lstm_width());
        let create_attention = |vb: VarBuilder| -> Result<FeatureAttention> {
            Ok(FeatureAttention {
                features: Embedding::new(alphabets.feature_count + 1, embedding_width, vb.pp("features"))?,
                null_feature: alphabets.feature_count as u32,
                query: Linear::new(width, embedding_width, vb.pp("query"))?,
                to_states: Linear::new(embedding_width, hidden_width, vb.pp("to_states"))?,
            })
        };
        Ok(Self {
            encoder: Encoder::new(settings, alphabets, vb.pp("encoder"))?,
            targets: (!alphabets.is_shared)
                .then(|| Embedding::new(alphabets.target_symbol_count, embedding_width, vb.pp("targets")))
                .transpose()?,
            copy_marks: (mark_copies && alphabets.is_shared)
                .then(|| CopyMarks::new(embedding_width, vb.pp("marks")))
                .transpose()?,
            decoder: Lstm::new(embedding_width, get_feature_width(settings, alphabets), width, vb.pp("decoder"))?,
            to_states: Linear::new(width, hidden_width, vb.pp("to_states"))?,
            feature_attention: (attend_to_features && alphabets.feature_count > 0)
                .then(|| create_attention(vb.pp("glance")))
                .transpose()?,
            actions,
            layer: vb.get_with_hints(
                (hidden_width + 1, actions.count()),
                "actions",
                Init::Uniform { lo: -bound, up: bound },
            )?,
            min_alpha: MIN_ALPHA,
            dropout,
            embedding_dropout,
        })
    }

    fn embed_features(&self, graph: &mut Graph, examples: Dimension) -> Option<FeatureMemory> {
        let (attention, sets) = (self.feature_attention.as_ref()?, graph.add_segments(examples));
        let ids = graph.add_list(sets.rows);
        Some(FeatureMemory {
            ids,
            sets,
            vectors: attention.features.gather(graph, ids).dropout(self.dropout).apply(graph),
        })
    }

    fn collate_features(&self, batch: &mut Batch, memory: Option<FeatureMemory>, inputs: &[&Input]) {
        if let Some((attention, memory)) = self.feature_attention.as_ref().zip(memory) {
            let sets = inputs.iter().map(|input| input.features.iter().copied().chain([attention.null_feature]));
            let ids = batch.concatenate(memory.sets, sets);
            batch.set_list(memory.ids, ids);
        }
    }

    fn get_lattice(&self, encoded: Encoded) -> Lattice {
        Lattice {
            actions: self.actions,
            source_symbols: encoded.symbols,
            sources: encoded.sources,
            min_alpha: self.min_alpha,
        }
    }

    /// Adds any copy marks to the `rows` tokens of `inputs`.
    fn mark_inputs(&self, graph: &mut Graph, inputs: GateInputs, rows: Dimension) -> (GateInputs, Option<MarkLists>) {
        let marked = self.copy_marks.as_ref().map(|marks| marks.add_to_inputs(graph, &self.decoder, inputs, rows));
        marked.map_or((inputs, None), |(inputs, lists)| (inputs, Some(lists)))
    }

    /// The decoder's term of each cell.
    fn build_decoded(&self, graph: &mut Graph, hidden: Value, features: Option<(Value, AttentionSpans)>) -> Value {
        let hidden = Elementwise::from(hidden).dropout(self.dropout).apply(graph);
        let states = self.to_states.forward(graph, hidden);
        let Some((attention, (memory, spans))) = self.feature_attention.as_ref().zip(features) else { return states };
        let queries = attention.query.forward(graph, hidden);
        let context = ops::attend(graph, queries, memory, spans, 1);
        Elementwise::from(states).plus(attention.to_states.forward(graph, context)).apply(graph)
    }
}

impl Network for EditLattice {
    fn disable_pruning(&mut self) {
        self.min_alpha = 0.0;
    }

    fn reads_tokens_on_host(&self) -> bool {
        self.copy_marks.is_some()
    }

    fn build_likelihood(&self, graph: &mut Graph, examples: Dimension) -> Likelihood<'_> {
        let (encoded, features) = (self.encoder.forward(graph, examples), self.embed_features(graph, examples));
        let teacher @ TeacherForcing { sequences, labels } = TeacherForcing::new(graph, examples);
        let (embedded, target_lists) = if let Some(targets) = &self.targets {
            let (embedded, lists) = targets.embed_distinct(graph, sequences.rows, self.embedding_dropout);
            (embedded, TargetLists::Separate(lists))
        } else {
            let (embedded, lists) = self.encoder.characters.embed_distinct(graph, sequences.rows);
            (embedded, TargetLists::Shared(lists))
        };
        let condition = self.decoder.project_context(graph, encoded.features);
        let gate_inputs = self.decoder.project_inputs(graph, embedded, condition);
        let (gate_inputs, marks) = self.mark_inputs(graph, gate_inputs, sequences.rows);
        let hidden = self.decoder.run_sequences(graph, gate_inputs, sequences, false);
        let attended = features.map(|memory| (memory.vectors, AttentionSpans::new(memory.sets, sequences)));
        let inputs = [encoded.states, self.build_decoded(graph, hidden, attended), graph.add_parameter(&self.layer)];
        let cells = LatticeCells::new(graph, self.get_lattice(encoded), sequences.ids);

        let collate = move |batch: &mut Batch, examples: &[Example], mut rng: SymbolRng| {
            let inputs = get_inputs(examples);
            self.encoder.collate(batch, encoded, &inputs, &mut rng);
            self.collate_features(batch, features, &inputs);
            let previous = teacher.collate_targets(batch, examples);
            match target_lists {
                TargetLists::Separate(lists) => lists.collate(batch, previous),
                TargetLists::Shared(lists) => self.encoder.characters.collate(batch, lists, &previous, &mut rng),
            }
            marks.inspect(|marks| marks.collate_examples(batch, examples));
            cells.collate(batch);
        };
        Likelihood {
            log_likelihoods: cells.log_likelihood(graph, inputs, labels, sequences),
            tokens: None,
            collate: Box::new(collate),
        }
    }

    fn build_decoder(&self, graph: &mut Graph, batch: &mut Batch, inputs: &[&Input], step: StepLists) -> DecoderStep {
        let encoded = self.encoder.encode(graph, batch, inputs);
        let features = self.embed_features(graph, encoded.sources.ends.rows);
        self.collate_features(batch, features, inputs);
        let embedded = match &self.targets {
            Some(targets) => targets.embed_vocabulary(graph, batch, step.tokens),
            None => self.encoder.characters.embed_vocabulary(graph, batch, step.tokens),
        };
        let condition = self.decoder.project_context(graph, encoded.features);
        let gate_inputs = self.decoder.project_inputs(graph, embedded, condition);

        graph.begin_step();
        let (gate_inputs, marks) = self.mark_inputs(graph, gate_inputs, step.rows);
        let mut collate_marks = marks.map(|marks| marks.create_step_collator(inputs, step));
        let hidden = self.decoder.step(graph, gate_inputs, step);
        let attended = features.map(|memory| (memory.vectors, AttentionSpans::for_step(memory.sets, step.input_ids)));
        let inputs = [encoded.states, self.build_decoded(graph, hidden, attended), graph.add_parameter(&self.layer)];
        let lattice = LatticeStep::new(graph, self.get_lattice(encoded), step);
        DecoderStep {
            probabilities: lattice.apply(graph, inputs),
            state: DecoderState::Collated(Box::new(move |batch| {
                lattice.collate(batch);
                collate_marks.iter_mut().for_each(|collate| collate(batch));
            })),
        }
    }
}
