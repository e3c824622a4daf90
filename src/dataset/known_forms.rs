//! The known forms of each lemma, as sources for its other cells.
//!
//! An input that starts from a known form has that form as its source. Its features are those of the target cell, and
//! then those of the form's cell, with ids shifted by the vocabulary's feature count.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use rand::seq::IndexedRandom;
use rand::{Rng, RngExt};

use super::{Example, Input, Symbol};

/// The maximum number of lemmas from which the predictability of a cell is estimated.
const MAX_COMPARED_LEMMAS: usize = 32;
/// A training row chooses its source among a random number of forms up to this one, as if only those were known.
const MAX_SAMPLED_FORMS: usize = 6;
/// The predictability of a pair of cells that fewer than two lemmas have, and its weight in pairs of lemmas.
const PRIOR_PREDICTABILITY: f32 = 0.15;
const PRIOR_WEIGHT: f32 = 2.0;
/// What each feature that two cells do not share subtracts from a source's rank. It mainly breaks ties.
const FEATURE_PENALTY: f32 = 0.01;

struct Form {
    cell: usize,
    symbols: Vec<Symbol>,
}

#[derive(Default)]
struct Cell {
    features: Vec<u32>,
    /// The index of each lemma that has this cell, in ascending order, and the [`hash_change`] from it to its form.
    changes: Vec<(usize, u64)>,
}

pub struct KnownForms {
    forms_by_lemma: HashMap<Vec<Symbol>, Vec<Form>>,
    cells: Vec<Cell>,
    cell_indices: HashMap<Vec<u32>, usize>,
    feature_count: u32,
}

/// Hashes the multisets of symbols that `target` adds to `source` and removes from it. The change between two forms of
/// a lemma is the difference of their changes from the lemma, so no pair of forms needs aligning.
fn hash_change(source: &[Symbol], target: &[Symbol]) -> u64 {
    let hasher = BuildHasherDefault::<DefaultHasher>::default();
    let sum_hashes =
        |symbols: &[Symbol]| symbols.iter().map(|symbol| hasher.hash_one(symbol)).fold(0, u64::wrapping_add);
    sum_hashes(target).wrapping_sub(sum_hashes(source))
}

impl KnownForms {
    /// Keeps the first form of each cell of a lemma. `feature_count` is that of the vocabulary of `examples`.
    pub fn new<'a>(examples: impl IntoIterator<Item = &'a Example>, feature_count: usize) -> Self {
        let mut paradigms: BTreeMap<&[Symbol], BTreeMap<&Vec<u32>, &Vec<Symbol>>> = BTreeMap::new();
        for Example { input, target } in examples {
            paradigms.entry(&input.source).or_default().entry(&input.features).or_insert(target);
        }
        // The fullest paradigms come first, since they are the ones that are compared.
        let mut paradigms = Vec::from_iter(paradigms);
        paradigms.sort_by_key(|(_, forms)| Reverse(forms.len()));
        let (mut forms_by_lemma, mut cells, mut cell_indices) = (HashMap::new(), Vec::<Cell>::new(), HashMap::new());
        for (lemma_index, (lemma, forms)) in paradigms.into_iter().enumerate() {
            let index_form = |(features, symbols): (&Vec<u32>, &Vec<Symbol>)| {
                let cell = *cell_indices.entry(features.clone()).or_insert_with(|| {
                    cells.push(Cell { features: features.clone(), changes: Vec::new() });
                    cells.len() - 1
                });
                cells[cell].changes.push((lemma_index, hash_change(lemma, symbols)));
                Form { cell, symbols: symbols.clone() }
            };
            forms_by_lemma.insert(lemma.to_vec(), forms.into_iter().map(index_form).collect());
        }
        Self { forms_by_lemma, cells, cell_indices, feature_count: feature_count as u32 }
    }

    /// The number of cells with a known form in the paradigm of `input`.
    pub fn count_forms(&self, input: &Input) -> usize {
        self.forms_by_lemma.get(&input.source).map_or(0, Vec::len)
    }

    /// The probability that two lemmas make the same change from the cell `source` to the cell `target`.
    /// A `source` of `None` is the lemma itself.
    pub fn estimate_predictability(&self, source: Option<&[u32]>, target: &[u32]) -> f32 {
        let get_changes = |features| self.cell_indices.get(features).map_or(&[][..], |&cell| &self.cells[cell].changes);
        let source_changes = source.map(get_changes);
        let subtract_source = |&(lemma, change): &(usize, u64)| {
            let Some(changes) = source_changes else { return Some(change) };
            let index = changes.binary_search_by_key(&lemma, |&(lemma, _)| lemma).ok()?;
            Some(change.wrapping_sub(changes[index].1))
        };
        let mut changes: Vec<u64> =
            get_changes(target).iter().take(MAX_COMPARED_LEMMAS).filter_map(subtract_source).collect();
        changes.sort_unstable();
        let count_pairs = |changes: &[u64]| changes.len() * changes.len().saturating_sub(1);
        let equal_count: usize = changes.chunk_by(|a, b| a == b).map(count_pairs).sum();
        (equal_count as f32 + PRIOR_PREDICTABILITY * PRIOR_WEIGHT) / (count_pairs(&changes) as f32 + PRIOR_WEIGHT)
    }

    /// Returns up to `max_count` inputs that start from other forms of the lemma of `input`, each with its
    /// predictability, best first. The form of the cell of `input` is never among them.
    pub fn list_inputs(&self, input: &Input, max_count: usize) -> Vec<(Input, f32)> {
        self.rank_forms(input, self.forms_by_lemma.get(&input.source).into_iter().flatten(), max_count)
    }

    /// The best of [`Self::list_inputs`], or else `input` itself.
    pub fn select_input(&self, input: &Input) -> Input {
        self.list_inputs(input, 1).pop().map_or_else(|| input.clone(), |(input, _)| input)
    }

    /// As [`Self::select_input`], among a few random forms.
    pub fn sample_input(&self, input: &Input, rng: &mut impl Rng) -> Input {
        let forms = self.forms_by_lemma.get(&input.source).map_or(&[][..], Vec::as_slice);
        let sample_size = rng.random_range(1..=MAX_SAMPLED_FORMS);
        self.rank_forms(input, forms.sample(rng, sample_size), 1)
            .pop()
            .map_or_else(|| input.clone(), |(input, _)| input)
    }

    fn rank_forms<'a>(
        &self,
        input: &Input,
        forms: impl Iterator<Item = &'a Form>,
        max_count: usize,
    ) -> Vec<(Input, f32)> {
        let score_form = |form: &'a Form| {
            let features = &self.cells[form.cell].features;
            let shared_count = features.iter().filter(|feature| input.features.contains(feature)).count();
            let distance = features.len() + input.features.len() - 2 * shared_count;
            let predictability = self.estimate_predictability(Some(features), &input.features);
            (distance > 0).then_some((form, predictability, predictability - FEATURE_PENALTY * distance as f32))
        };
        let mut ranked: Vec<_> = forms.filter_map(score_form).collect();
        ranked.sort_by(|a, b| b.2.total_cmp(&a.2));
        let create_input = |(form, predictability, _): (&Form, f32, f32)| {
            let shifted = self.cells[form.cell].features.iter().map(|feature| feature + self.feature_count);
            let features = input.features.iter().copied().chain(shifted).collect();
            (Input { source: form.symbols.clone(), features }, predictability)
        };
        ranked.into_iter().take(max_count).map(create_input).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rng::{RngStream, Seed};

    /// Cell 0 adds a suffix that depends on the lemma, cell 1 adds 9 to that, and cell 2 adds 8 to the lemma.
    fn create_examples() -> Vec<Example> {
        let list_forms = |lemma: u32| [vec![lemma, lemma + 50], vec![lemma, lemma + 50, 9], vec![lemma, 8]];
        let list_examples = |lemma: u32| {
            let create_input = move |cell| Input { source: vec![lemma], features: vec![cell] };
            (0..).zip(list_forms(lemma)).map(move |(cell, target)| Example { input: create_input(cell), target })
        };
        (10..15).flat_map(list_examples).collect()
    }

    #[test]
    fn predictability_is_the_smoothed_fraction_of_lemma_pairs_with_one_change() {
        let forms = KnownForms::new(&create_examples(), 3);
        let pairs = [(Some(&[0][..]), 1), (None, 2), (None, 1), (Some(&[2][..]), 0), (Some(&[7][..]), 0)];
        let estimates = pairs.map(|(source, target)| forms.estimate_predictability(source, &[target]));
        assert_eq!(estimates, [20.3 / 22.0, 20.3 / 22.0, 0.3 / 22.0, 0.3 / 22.0, 0.15]);
    }

    #[test]
    fn most_predictive_form_is_selected_with_its_features_shifted() {
        let forms = KnownForms::new(&create_examples(), 3);
        let [known, unknown] = [12, 99].map(|lemma| Input { source: vec![lemma], features: vec![1] });
        assert_eq!(forms.select_input(&known), Input { source: vec![12, 62], features: vec![1, 3] });
        assert_eq!(forms.select_input(&unknown), unknown);
    }

    #[test]
    fn row_never_gets_a_form_of_its_own_cell() {
        let mut examples = create_examples();
        let variants = examples.iter().map(|example| Example { target: vec![1; 4], ..example.clone() });
        examples.extend(variants.collect::<Vec<_>>());
        let (forms, rng) = (KnownForms::new(&examples, 3), &mut Seed(0).create_rng(RngStream::Member, 0));
        for Example { input, target } in &examples {
            let listed = forms.list_inputs(input, 9).into_iter().map(|(input, _)| input);
            let inputs: Vec<Input> = listed.chain((0..20).map(|_| forms.sample_input(input, rng))).collect();
            assert!(inputs[..2].iter().all(|other| other.features.len() == 2));
            for other in inputs {
                assert!(other.source != *target && !other.features.contains(&(input.features[0] + 3)));
            }
        }
    }
}
