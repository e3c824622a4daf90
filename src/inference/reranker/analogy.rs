//! Compares a candidate form with the training rows: whether they make the same change, and in which cells.
//!
//! Members that learn from few rows tend to borrow another cell's affix, or to write an impossible sequence of letters.
//! Whether either is a sign of an error depends on the language, so the weights of these terms are fitted on dev.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::phonotactics::{Ngrams, Phonotactics, iter_trigrams};
use crate::align::find_common_substrings;
use crate::dataset::{Example, Input, Symbol, Vocabulary};
use crate::ensemble::{AnalogyEvidence, PATTERN_COUNT, PatternCounts};
use crate::task::Row;

/// The index is built whenever a run is loaded, so patterns are counted in a sample of about this many rows.
const MAX_ROW_COUNT: usize = 20_000;
/// A cell's similarity falls by this many nats for each feature that it does not share with the query.
const NATS_PER_DIFFERENCE: f32 = 0.7;

/// Hashes each pattern of the change from `source` to `target`, in the order of [`AnalogyEvidence::patterns`].
/// The stem is their longest common substring, and the affixes are what precedes and follows it.
fn hash_patterns(source: &[Symbol], target: &[Symbol]) -> [u64; PATTERN_COUNT] {
    let spans = find_common_substrings(source, target).into_iter();
    let stem = spans.rev().max_by_key(|span| span.length).unwrap_or_default();
    let [[old_prefix, old_suffix], [prefix, suffix]] = [(source, stem.source_start), (target, stem.target_start)]
        .map(|(word, start)| [&word[..start], &word[start + stem.length..]]);
    let get_ending = |length| &target[target.len().saturating_sub(length)..];
    let patterns: [&[&[Symbol]]; PATTERN_COUNT] = [
        &[old_prefix, prefix, old_suffix, suffix],
        &[old_prefix, prefix],
        &[old_suffix, suffix],
        &[old_prefix, old_suffix],
        &[get_ending(1)],
        &[get_ending(3)],
        &[&target[..target.len().min(2)]],
        &[&[target.len().wrapping_sub(source.len()) as u32]],
    ];
    let hasher = BuildHasherDefault::<DefaultHasher>::default();
    std::array::from_fn(|kind| hasher.hash_one((kind, patterns[kind])))
}

pub struct AnalogyIndex {
    /// Each cell's features, and its number of rows.
    cells: Vec<(Vec<u32>, f32)>,
    /// For each pattern, the index of each cell that has it and its number of such rows, in the order of the cells.
    cells_by_pattern: HashMap<u64, Vec<(usize, f32)>>,
    phonotactics: Phonotactics,
    forms_by_lemma: HashMap<Vec<Symbol>, Vec<Vec<Symbol>>>,
}

impl AnalogyIndex {
    /// The task must share one vocabulary between sources and targets.
    pub fn new(vocabulary: &Vocabulary, rows: &[&Row]) -> Self {
        let mut examples = Vec::from_iter(rows.iter().map(|row| vocabulary.encode_row(row)));
        examples.sort_by(|a, b| a.input.features.cmp(&b.input.features));
        // Each cell is sampled separately, so that none is lost, and a row stands for those that were skipped.
        let stride = 1 + rows.len() / MAX_ROW_COUNT;
        let (mut cells, mut cells_by_pattern, mut words) = (Vec::new(), HashMap::<_, Vec<_>>::new(), Vec::new());
        for (cell, examples) in examples.chunk_by(|a, b| a.input.features == b.input.features).enumerate() {
            cells.push((examples[0].input.features.clone(), examples.len() as f32));
            let sample =
                examples.iter().step_by(stride).map(|Example { input, target }| [&input.source[..], &target[..]]);
            let row_weight = examples.len() as f32 / sample.len() as f32;
            words.extend(sample.clone().flatten());
            for pattern in sample.flat_map(|[source, target]| hash_patterns(source, target)) {
                let counts = cells_by_pattern.entry(pattern).or_default();
                match counts.last_mut() {
                    Some((last_cell, count)) if *last_cell == cell => *count += row_weight,
                    _ => counts.push((cell, row_weight)),
                }
            }
        }
        let phonotactics = Phonotactics::new(words.into_iter(), &vocabulary.alphabets.source_classes);
        let mut forms_by_lemma = HashMap::<_, Vec<_>>::new();
        for Example { input, target } in examples {
            forms_by_lemma.entry(input.source).or_default().push(target);
        }
        Self { cells, cells_by_pattern, phonotactics, forms_by_lemma }
    }

    pub fn create_query<'a>(&'a self, input: &'a Input) -> AnalogyQuery<'a> {
        let count_differences = |(features, _): &(Vec<u32>, f32)| {
            let shared_count = features.iter().filter(|feature| input.features.contains(feature)).count();
            features.len() + input.features.len() - 2 * shared_count
        };
        let differences = Vec::from_iter(self.cells.iter().map(count_differences));
        // Distances are relative to the nearest cell, so that the similarities cannot all underflow.
        let nearest = differences.iter().copied().min().unwrap_or(0);
        let to_similarity = |difference: &usize| (-NATS_PER_DIFFERENCE * (difference - nearest) as f32).exp();
        let mut row_weights = Vec::from_iter(differences.iter().map(to_similarity));
        let total: f32 = row_weights.iter().zip(&self.cells).map(|(weight, (_, count))| weight * count).sum();
        row_weights.iter_mut().for_each(|weight| *weight /= total);
        AnalogyQuery {
            index: self,
            source: &input.source,
            source_ngrams: self.phonotactics.list_ngrams(&input.source),
            known_forms: self.forms_by_lemma.get(&input.source).map_or(&[], Vec::as_slice),
            own_cell: differences.iter().position(|&difference| difference == 0),
            row_weights,
        }
    }
}

/// What the candidates of one input share.
pub struct AnalogyQuery<'a> {
    index: &'a AnalogyIndex,
    source: &'a [Symbol],
    source_ngrams: Ngrams,
    known_forms: &'a [Vec<Symbol>],
    own_cell: Option<usize>,
    /// For each cell, the weight of one of its rows. The weights of all rows sum to 1.
    row_weights: Vec<f32>,
}

impl AnalogyQuery<'_> {
    pub fn compute_evidence(&self, target: &[Symbol]) -> AnalogyEvidence {
        let count_rows = |pattern: u64| {
            let mut counts = PatternCounts::default();
            for &(cell, count) in self.index.cells_by_pattern.get(&pattern).into_iter().flatten() {
                counts.all_cells += count;
                counts.own_cell += if Some(cell) == self.own_cell { count } else { 0.0 };
                counts.similar_fraction += self.row_weights[cell] * count;
            }
            counts
        };
        let ngrams @ [_, trigrams, _] = &self.index.phonotactics.list_ngrams(target);
        let mut paradigm_trigram_counts = [0, 0];
        let is_new = |trigram: &&[Symbol; 3]| !self.known_forms.is_empty() && !self.source_ngrams[1].contains(trigram);
        for trigram in trigrams.iter().filter(is_new) {
            let is_shared = self.known_forms.iter().any(|form| iter_trigrams(form).any(|other| other == *trigram));
            paradigm_trigram_counts[usize::from(!is_shared)] += 1;
        }
        AnalogyEvidence {
            patterns: hash_patterns(self.source, target).map(count_rows),
            length: target.len(),
            equals_source: target == self.source,
            unattested_ngram_counts: self.index.phonotactics.count_unattested(ngrams, &self.source_ngrams),
            is_known_form: self.known_forms.iter().any(|form| form == target),
            paradigm_trigram_counts,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::task::{Item, TaskSpec};

    fn compute_evidence(lemma: &str, features: &str, form: &str) -> AnalogyEvidence {
        let create_row =
            |(lemma, features, form): (_, _, &str)| Row { item: Item::new(lemma, features), target: form.into() };
        let rows = [
            ("talo", "N;ESS", "talona"),
            ("kylä", "N;ESS", "kylänä"),
            ("kala", "N;ESS", "kalana"),
            ("kala", "N;GEN", "kalan"),
        ];
        let rows = rows.map(create_row);
        let vocabulary = Vocabulary::from_rows(TaskSpec::INFLECTION, &rows);
        let example = vocabulary.encode_row(&create_row((lemma, features, form)));
        AnalogyIndex::new(&vocabulary, &rows.each_ref()).create_query(&example.input).compute_evidence(&example.target)
    }

    #[test]
    fn suffix_is_counted_by_cell() {
        const SUFFIX: usize = 2;
        let similarity = (-2.0 * NATS_PER_DIFFERENCE).exp();
        for (features, expected_own, expected_fraction) in [
            ("N;ESS", 2.0, 2.0 / (3.0 + similarity)),
            ("N;GEN", 0.0, 2.0 * similarity / (3.0 * similarity + 1.0)),
            ("N", 0.0, 0.5),
        ] {
            let counts = compute_evidence("tala", features, "talana").patterns[SUFFIX];
            assert_eq!((counts.all_cells, counts.own_cell), (2.0, expected_own));
            assert!((counts.similar_fraction - expected_fraction).abs() < 1e-6, "{features}");
        }
        assert_eq!(compute_evidence("tala", "N;ESS", "talal").patterns[SUFFIX].all_cells, 0.0);
    }

    #[test]
    fn candidate_is_compared_with_the_other_forms_of_its_lemma() {
        let compare_forms = |lemma, form| {
            let evidence = compute_evidence(lemma, "N;PL", form);
            (evidence.is_known_form, evidence.paradigm_trigram_counts)
        };
        assert_eq!(compare_forms("kala", "kalan"), (true, [2, 0]));
        assert_eq!(compare_forms("kala", "kalant"), (false, [1, 2]));
        assert_eq!(compare_forms("tala", "talan"), (false, [0, 0]));
    }

    #[test]
    fn sample_of_a_large_file_keeps_the_counts_of_every_cell() {
        let create_row = |(features, form): (_, &str)| Row { item: Item::new("ab", features), target: form.into() };
        let paradigm = [("SG", "aba"), ("PL", "abb")].map(create_row);
        let vocabulary = Vocabulary::from_rows(TaskSpec::INFLECTION, &paradigm);
        let index = AnalogyIndex::new(&vocabulary, &paradigm.each_ref().repeat(MAX_ROW_COUNT / 2));
        for Example { input, target } in paradigm.iter().map(|row| vocabulary.encode_row(row)) {
            let counts = index.create_query(&input).compute_evidence(&target).patterns[0];
            assert_eq!(counts.own_cell, (MAX_ROW_COUNT / 2) as f32);
        }
    }

    #[test]
    fn only_sequences_that_no_word_has_are_counted() {
        let count_unattested = |lemma, form| compute_evidence(lemma, "N;ESS", form).unattested_ngram_counts;
        assert_eq!(count_unattested("tylä", "tylänä"), [0, 0, 0]);
        // `äna` breaks the vowel harmony, although each of its letter pairs and triples occurs.
        assert_eq!(count_unattested("tylä", "tyläna"), [0, 0, 1]);
        assert_eq!(count_unattested("talo", "talonna"), [1, 2, 0]);
    }
}
