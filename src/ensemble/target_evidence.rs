//! What is known about a candidate apart from the members' scores, and how much that counts.

/// The number of patterns in an [`AnalogyEvidence`].
pub const PATTERN_COUNT: usize = 8;
pub(super) const WORD_TERM_COUNT: usize = 7;
pub(super) const ANALOGY_TERM_COUNT: usize = 3 * PATTERN_COUNT + 8;

/// The kinds of evidence that a run has.
#[derive(Clone, Copy, Default)]
pub struct EvidenceKinds {
    pub words: bool,
    pub analogy: bool,
}

/// The fields of a kind that the run lacks are zero.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TargetEvidence {
    pub words: WordEvidence,
    pub analogy: AnalogyEvidence,
}

/// How a candidate's text relates to the known words of the target side.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct WordEvidence {
    /// Whether `--target-words` lists it.
    pub is_listed: bool,
    pub is_training_target: bool,
    /// The number of its space-separated parts that are in no listed word and no training target.
    pub unknown_part_count: usize,
    /// Under an n-gram model of the listed words and the training targets.
    pub log_probability: f32,
    pub length: usize,
    /// To the source.
    pub edit_distance: usize,
    /// The number of unseen source symbols that it lacks.
    pub dropped_symbol_count: usize,
}

/// How a candidate form relates to its lemma and to the training rows.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct AnalogyEvidence {
    /// The training rows that have the same: change at both ends; prefix change; suffix change; removed affixes; last
    /// symbol; last three symbols; first two symbols; change in length.
    pub patterns: [PatternCounts; PATTERN_COUNT],
    pub length: usize,
    pub equals_source: bool,
    /// Its bigrams, trigrams and vowel bigrams that are in no training word and not in the source.
    pub unattested_ngram_counts: [usize; 3],
    /// Whether it is a training form of the same lemma.
    pub is_known_form: bool,
    /// Of its trigrams that the source lacks, those that the lemma's training forms have, and those that they lack.
    /// Both are zero for a new lemma.
    pub paradigm_trigram_counts: [usize; 2],
}

/// The training rows that have one pattern.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PatternCounts {
    /// Their fraction of all rows, where each is weighted by its cell's similarity to the query.
    pub similar_fraction: f32,
    pub all_cells: f32,
    pub own_cell: f32,
}

/// One number for each term of a [`TargetEvidence`]. The order of the terms is part of the run format.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct EvidenceTerms {
    pub words: [f32; WORD_TERM_COUNT],
    pub analogy: [f32; ANALOGY_TERM_COUNT],
}

/// The weight of each term, in nats of a member's log-probability. The default ignores the evidence.
pub type EvidenceWeights = EvidenceTerms;

impl From<TargetEvidence> for EvidenceTerms {
    fn from(TargetEvidence { words, analogy }: TargetEvidence) -> Self {
        /// Below this, a smaller fraction makes little difference.
        const FRACTION_SCALE: f32 = 0.05;
        let pattern_terms = analogy.patterns.map(|counts| {
            [counts.similar_fraction / FRACTION_SCALE, counts.all_cells, counts.own_cell].map(f32::ln_1p)
        });
        let counts = [analogy.length, analogy.equals_source.into()].into_iter().chain(analogy.unattested_ngram_counts);
        let counts = counts
            .chain([analogy.is_known_form.into()])
            .chain(analogy.paradigm_trigram_counts)
            .map(|count| count as f32);
        let mut analogy_terms = pattern_terms.into_iter().flatten().chain(counts);
        Self {
            words: [
                words.is_listed.into(),
                words.is_training_target.into(),
                words.unknown_part_count as f32,
                words.log_probability,
                words.length as f32,
                words.edit_distance as f32,
                words.dropped_symbol_count as f32,
            ],
            analogy: std::array::from_fn(|_| analogy_terms.next().expect("the count includes every term")),
        }
    }
}

impl EvidenceTerms {
    pub(super) fn iter_values(&self) -> impl Iterator<Item = f32> {
        self.words.iter().chain(&self.analogy).copied()
    }

    /// What `terms` add to each member's log-probability under these weights.
    pub fn compute_bonus(&self, terms: &Self) -> f32 {
        self.iter_values().zip(terms.iter_values()).map(|(weight, term)| weight * term).sum()
    }

    /// Whether these weights need the analogy terms.
    pub fn uses_analogy(&self) -> bool {
        self.analogy.iter().any(|&weight| weight != 0.0)
    }
}
