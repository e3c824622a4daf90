//! Applies what is known about targets to the members' candidates, whatever the members' types.

mod analogy;
mod known_words;
mod phonotactics;
mod proposer;
mod word_trie;

use crate::dataset::{Input, Symbol, Vocabulary};
use crate::ensemble::{EvidenceKinds, TargetEvidence};
use crate::task::Row;
use analogy::AnalogyIndex;
pub use proposer::{NeighborCache, WordProposer};

pub struct Reranker {
    /// `Some` if the task is plain text, or the run has target words.
    pub proposer: Option<WordProposer>,
    analogy_index: Option<AnalogyIndex>,
}

impl Reranker {
    /// Returns `None` if the run has no kind of evidence.
    pub fn new<'a>(
        vocabulary: &Vocabulary,
        training_rows: impl IntoIterator<Item = &'a Row>,
        target_words: &[String],
        uses_analogy: bool,
    ) -> Option<Self> {
        let (rows, uses_words) =
            (Vec::from_iter(training_rows), vocabulary.task.is_plain_text() || !target_words.is_empty());
        (uses_words || uses_analogy).then(|| Self {
            proposer: uses_words.then(|| WordProposer::new(vocabulary, &rows, target_words)),
            analogy_index: uses_analogy.then(|| AnalogyIndex::new(vocabulary, &rows)),
        })
    }

    pub fn get_kinds(&self) -> EvidenceKinds {
        EvidenceKinds { words: self.proposer.is_some(), analogy: self.analogy_index.is_some() }
    }

    /// The evidence for each of `targets`, which are candidates for `input`.
    pub fn compute_evidence(&self, input: &Input, targets: &[Vec<Symbol>]) -> Vec<TargetEvidence> {
        let query = self.analogy_index.as_ref().map(|index| index.create_query(input));
        let compute_evidence = |target: &Vec<Symbol>| TargetEvidence {
            words: self.proposer.as_ref().map(|proposer| proposer.compute_evidence(input, target)).unwrap_or_default(),
            analogy: query.as_ref().map(|query| query.compute_evidence(target)).unwrap_or_default(),
        };
        targets.iter().map(compute_evidence).collect()
    }
}
