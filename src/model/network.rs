//! The interface of a neural model, on which training, search and scoring are built.
//!
//! Each method adds a computation to a graph, and returns the function that collates a batch for it.

use rand_chacha::ChaCha8Rng;

use super::pointer::Pointer;
use crate::dataset::{END, Example, Input, Symbol};
use crate::nn::{Batch, Dimension, Graph, List, Segments, StepLists, Value};

/// What a decoder chooses at each step: a symbol or an action. [`END`] terminates the sequence.
pub type Token = u32;

pub trait Network: Send + Sync {
    /// The log-likelihood of known targets. `examples` counts the rows of a batch.
    fn build_likelihood(&self, graph: &mut Graph, examples: Dimension) -> Likelihood<'_>;

    /// Encodes `inputs`, which it collates into `batch`, and then computes one decoding step.
    fn build_decoder(&self, graph: &mut Graph, batch: &mut Batch, inputs: &[&Input], step: StepLists) -> DecoderStep;

    /// Makes the CPU compute exactly what a GPU does, where it would otherwise skip negligible work.
    fn disable_pruning(&mut self) {}

    /// Whether collating a decoding step needs the tokens of the previous one, so that a GPU cannot select them itself.
    fn reads_tokens_on_host(&self) -> bool {
        false
    }

    /// The tokens that produce `target`, without [`END`].
    fn tokenize(&self, _input: &Input, target: &[Symbol]) -> Vec<Token> {
        target.to_vec()
    }

    /// The target that `tokens` produce.
    fn detokenize(&self, _input: &Input, tokens: &[Token]) -> Vec<Symbol> {
        tokens.to_vec()
    }
}

/// The generator for symbol dropout. There is none in inference.
pub type SymbolRng<'a> = Option<&'a mut ChaCha8Rng>;

type CollateExamples<'a> = dyn Fn(&mut Batch, &[Example], SymbolRng) + 'a;

pub struct Likelihood<'a> {
    /// One column, with a row for each token or for each example.
    pub log_likelihoods: Value,
    /// The rows of each example, if there is a row for each token.
    pub tokens: Option<Segments>,
    pub collate: Box<CollateExamples<'a>>,
}

pub struct DecoderStep {
    /// For each hypothesis, the probability of each next token.
    pub probabilities: Value,
    pub state: DecoderState,
}

/// What a decoder collates for each step, after the [`StepLists`].
pub enum DecoderState {
    /// Nothing.
    Implicit,
    Pointer(Pointer),
    Collated(Box<dyn FnMut(&mut Batch)>),
}

pub fn get_inputs(examples: &[Example]) -> Vec<&Input> {
    examples.iter().map(|example| &example.input).collect()
}

/// The concatenated reference token sequences of a batch.
#[derive(Clone, Copy)]
pub struct TeacherForcing {
    pub sequences: Segments,
    /// The token to predict at each position.
    pub labels: List,
}

impl TeacherForcing {
    pub fn new(graph: &mut Graph, examples: Dimension) -> Self {
        let sequences = graph.add_segments(examples);
        Self { sequences, labels: graph.add_list(sequences.rows) }
    }

    /// Returns the token that the decoder reads at each position, which is the previous label.
    pub fn collate<S: IntoIterator<Item = Token>>(
        self,
        batch: &mut Batch,
        sequences: impl Iterator<Item = S>,
    ) -> Vec<Token> {
        let mut tokens = batch.concatenate(self.sequences, sequences.map(|tokens| tokens.into_iter().chain([END])));
        batch.set_list(self.labels, tokens.iter().copied());
        // Each sequence starts from the `END` token of the one before it.
        tokens.rotate_right(1);
        tokens
    }

    /// As [`collate`](Self::collate), where the tokens are the symbols of the targets.
    pub fn collate_targets(self, batch: &mut Batch, examples: &[Example]) -> Vec<Token> {
        self.collate(batch, examples.iter().map(|example| example.target.iter().copied()))
    }
}
