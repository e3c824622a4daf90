//! Tells a lattice's decoder which symbols of the target prefix look copied from the source.
//!
//! That decoder does not read the edit actions, so it would otherwise have to learn where a stem ends and an affix
//! begins. A mark depends only on the source and the prefix, so the sum over alignments stays tractable.

use candle_core::Result;
use candle_nn::VarBuilder;

use crate::dataset::{Example, Input, Symbol};
use crate::nn::ops::{Elementwise, GateInputs};
use crate::nn::{Batch, Dimension, DistinctTokens, Embedding, Graph, Lstm, NO_INDEX, StepLists};

const MARK_COUNT: usize = 6;

/// Classifies the longest suffix of `prefix` that occurs in `source`: 0 or 1 for those lengths, 2 for a length of two,
/// and 4 for a longer one. The last two gain 1 if the match ends the source. A match that starts both words counts as long.
fn compute_mark(source: &[Symbol], prefix: &[Symbol]) -> u32 {
    let measure_match = |end: usize| {
        let length = source[..end].iter().rev().zip(prefix.iter().rev()).take_while(|(a, b)| a == b).count();
        (length + if length == end && length == prefix.len() { 2 } else { 0 }, end == source.len())
    };
    match (1..=source.len()).map(measure_match).max().unwrap_or_default() {
        (length @ 0..2, _) => length as u32,
        (2, ends_source) => 2 + u32::from(ends_source),
        (_, ends_source) => 4 + u32::from(ends_source),
    }
}

pub struct CopyMarks(Embedding);

/// The mark of each token that the decoder reads.
#[derive(Clone, Copy)]
pub struct MarkLists(DistinctTokens);

impl CopyMarks {
    pub fn new(width: usize, vb: VarBuilder) -> Result<Self> {
        Embedding::new(MARK_COUNT, width, vb).map(Self)
    }

    /// Adds a mark to each of the `rows` tokens of `inputs`, through the input layer of `decoder`.
    pub fn add_to_inputs(
        &self,
        graph: &mut Graph,
        decoder: &Lstm,
        inputs: GateInputs,
        rows: Dimension,
    ) -> (GateInputs, MarkLists) {
        let (embedded, lists) = self.0.embed_distinct(graph, rows, 0.0);
        let marks = decoder.project_inputs(graph, embedded, None);
        let [symbols, marks] = [inputs, marks].map(|term| Elementwise::from_term(term.table, term.indices));
        (GateInputs { table: symbols.plus(marks).apply(graph), indices: None, ..inputs }, MarkLists(lists))
    }
}

impl MarkLists {
    /// Marks every prefix of each target, from the empty one on.
    pub fn collate_examples(self, batch: &mut Batch, examples: &[Example]) {
        let marks = examples.iter().flat_map(|Example { input, target }| {
            (0..=target.len()).map(|length| compute_mark(&input.source, &target[..length]))
        });
        self.0.collate(batch, marks);
    }

    /// Returns a function that marks the hypotheses of each successive `step`.
    pub fn create_step_collator(self, inputs: &[&Input], step: StepLists) -> impl FnMut(&mut Batch) + use<> {
        let sources = Vec::from_iter(inputs.iter().map(|input| input.source.clone()));
        let mut prefixes: Vec<Vec<Symbol>> = Vec::new();
        move |batch| {
            let extend_prefix = |(&parent, &token): (&u32, &Symbol)| match parent {
                NO_INDEX => Vec::new(),
                _ => [&prefixes[parent as usize][..], &[token]].concat(),
            };
            prefixes =
                batch.get_list(step.parents).iter().zip(batch.get_list(step.tokens)).map(extend_prefix).collect();
            let hypotheses = batch.get_list(step.input_ids).iter().zip(&prefixes);
            let marks = Vec::from_iter(hypotheses.map(|(&id, prefix)| compute_mark(&sources[id as usize], prefix)));
            self.0.collate(batch, marks);
        }
    }
}

#[test]
fn marks_follow_the_stem_and_its_end() {
    let list_marks = |source: &str, target: &str| {
        let [source, target] = [source, target].map(|word| Vec::from_iter(word.bytes().map(Symbol::from)));
        Vec::from_iter((0..=target.len()).map(|length| compute_mark(&source, &target[..length])))
    };
    assert_eq!(list_marks("talo", "talossa"), [0, 4, 4, 4, 5, 0, 0, 1]);
    assert_eq!(list_marks("sagen", "gesagt"), [0, 1, 2, 1, 2, 4, 0]);
    assert_eq!(list_marks("ab", "xab"), [0, 0, 1, 3]);
}
