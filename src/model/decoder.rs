//! Runs a network's decoder one step at a time, for searches that choose tokens on the host.

use candle_core::Result;

use super::network::{DecoderState, DecoderStep, Network, Token};
use crate::dataset::{END, Input};
use crate::nn::{Backend, Batch, Evaluator, Graph, NO_INDEX, StepLists, Value};

/// Hypotheses that each extend one of the previous step by a token.
#[derive(Default)]
pub struct Step {
    /// The input index of each hypothesis.
    pub input_ids: Vec<u32>,
    /// Its last token.
    pub tokens: Vec<Token>,
    /// Its parent's index in the previous step.
    pub parents: Vec<u32>,
}

impl Step {
    /// An empty hypothesis for each of these inputs.
    pub fn first(input_ids: Vec<u32>) -> Self {
        Self { tokens: vec![END; input_ids.len()], parents: vec![NO_INDEX; input_ids.len()], input_ids }
    }

    pub fn push(&mut self, input_id: u32, parent: usize, token: Token) {
        self.input_ids.push(input_id);
        self.parents.push(parent as u32);
        self.tokens.push(token);
    }
}

/// The batch of a decoder's graph, which holds the inputs and the current step.
pub struct StepCollator {
    pub batch: Batch,
    pub lists: StepLists,
    pub state: DecoderState,
}

impl StepCollator {
    /// Also returns the decoder's graph and its output.
    pub fn new(network: &dyn Network, inputs: &[Input]) -> (Self, Graph, Value) {
        let (mut graph, mut batch) = (Graph::default(), Batch::default());
        let lists = graph.add_step_lists();
        let DecoderStep { probabilities, state } =
            network.build_decoder(&mut graph, &mut batch, &Vec::from_iter(inputs), lists);
        (Self { batch, lists, state }, graph, probabilities)
    }

    pub fn collate(&mut self, step: &Step) {
        let StepLists { input_ids, parents, tokens, .. } = self.lists;
        for (list, words) in [(input_ids, &step.input_ids), (parents, &step.parents), (tokens, &step.tokens)] {
            self.batch.set_list(list, words.iter().copied());
        }
        match &mut self.state {
            DecoderState::Implicit => {}
            DecoderState::Pointer(pointer) => pointer.collate(&mut self.batch, self.lists),
            DecoderState::Collated(collate) => collate(&mut self.batch),
        }
    }
}

/// It encodes its inputs once, and can then run any number of searches.
pub struct Decoder {
    collator: StepCollator,
    evaluator: Box<dyn Evaluator>,
}

impl Decoder {
    pub fn new(network: &dyn Network, inputs: &[Input], backend: &Backend) -> Result<Self> {
        let (collator, graph, probabilities) = StepCollator::new(network, inputs);
        Ok(Self { collator, evaluator: backend.create_evaluator(graph, probabilities)? })
    }

    /// Returns the probability of each next token after each hypothesis, row by row.
    pub fn step(&mut self, step: &Step) -> Result<Vec<f32>> {
        self.collator.collate(step);
        let mut probabilities = self.evaluator.evaluate(&self.collator.batch)?;
        if let DecoderState::Pointer(pointer) = &self.collator.state {
            pointer.mask_invalid_tokens(&self.collator.batch, &mut probabilities);
        }
        Ok(probabilities)
    }
}
