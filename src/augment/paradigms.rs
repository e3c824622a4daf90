//! Infers from the training items which cells each lemma has.
//!
//! Only attested cells are used: a lemma is combined with the feature sets of its word class, and keeps its inherent
//! features. A feature is inherent if it never varies within a lemma, like a noun's gender.

use std::collections::{BTreeMap, BTreeSet};

use super::word_classes::WordClasses;
use crate::task::Item;

/// A feature is inherent if the probability that it is constant within every lemma by chance is below this.
const SIGNIFICANCE_LEVEL: f64 = 0.01;

/// The lemmas with one word class and the same inherent features, and their cells. Each list is sorted.
pub struct Paradigm<'a> {
    word_class: Option<String>,
    inherent: Vec<&'a String>,
    pub lemmas: Vec<&'a String>,
    pub cells: Vec<&'a Vec<String>>,
}

/// The paradigms of a training set.
pub struct Paradigms<'a> {
    pub paradigms: Vec<Paradigm<'a>>,
    pub word_classes: WordClasses<'a>,
}

impl<'a> Paradigms<'a> {
    pub fn infer(items: &[&'a Item]) -> Self {
        let word_classes = WordClasses::infer(items);
        let mut items_by_class: BTreeMap<Option<&str>, Vec<&Item>> = BTreeMap::new();
        for item in items.iter().collect::<BTreeSet<_>>() {
            items_by_class.entry(word_classes.get_class(item)).or_default().push(item);
        }
        let mut paradigms = Vec::new();
        for (word_class, items) in items_by_class {
            let inherent = find_inherent_features(&items);
            let mut groups: BTreeMap<Vec<&String>, (BTreeSet<_>, BTreeSet<_>)> = BTreeMap::new();
            for item in items {
                let item_inherent = item.features.iter().filter(|feature| inherent.contains(feature));
                let (lemmas, cells) = groups.entry(item_inherent.collect()).or_default();
                lemmas.insert(&item.source);
                cells.insert(&item.features);
            }
            paradigms.extend(groups.into_iter().map(|(inherent, (lemmas, cells))| Paradigm {
                word_class: word_class.map(String::from),
                inherent,
                lemmas: Vec::from_iter(lemmas),
                cells: Vec::from_iter(cells),
            }));
        }
        Self { paradigms, word_classes }
    }

    /// Whether `item` names a whole paradigm: it is not a cell, and has only a word class and inherent features.
    pub fn is_paradigm_name(&self, item: &Item) -> bool {
        let word_class = self.word_classes.get_class(item);
        let candidates = || self.paradigms.iter().filter(|paradigm| paradigm.word_class.as_deref() == word_class);
        let is_constant = |paradigm: &Paradigm, feature: &String| {
            Some(feature.as_str()) == word_class || paradigm.cells.iter().all(|cell| cell.contains(feature))
        };
        candidates().all(|paradigm| paradigm.cells.binary_search(&&item.features).is_err())
            && candidates().any(|paradigm| item.features.iter().all(|feature| is_constant(paradigm, feature)))
    }

    /// The cells of the lemma of `items`, which are empty for an unseen word class. Fails if the features of `items` do
    /// not identify one paradigm.
    pub fn get_cells(&self, items: &[&Item]) -> Result<&[&'a Vec<String>], String> {
        let word_class = self.word_classes.get_class(items[0]);
        let candidates: Vec<&Paradigm> =
            self.paradigms.iter().filter(|paradigm| paradigm.word_class.as_deref() == word_class).collect();
        let inherent = candidates.iter().flat_map(|paradigm| &paradigm.inherent).copied();
        let query_features: BTreeSet<&String> = items.iter().flat_map(|item| &item.features).collect();
        let query_inherent: BTreeSet<&String> = inherent.filter(|feature| query_features.contains(feature)).collect();
        let compatible: Vec<_> = candidates
            .iter()
            .filter(|paradigm| query_inherent.iter().all(|feature| paradigm.inherent.contains(feature)))
            .collect();
        let with_lemma = compatible.iter().find(|paradigm| paradigm.lemmas.binary_search(&&items[0].source).is_ok());
        let exact_match = compatible.iter().find(|paradigm| paradigm.inherent.len() == query_inherent.len());
        match with_lemma.or(exact_match).or(compatible.first().filter(|_| compatible.len() == 1)) {
            Some(paradigm) => Ok(&paradigm.cells),
            None if candidates.is_empty() => Ok(&[]),
            None => {
                let format_inherent = |paradigm: &&Paradigm| {
                    paradigm.inherent.iter().map(|feature| feature.as_str()).collect::<Vec<_>>().join(";")
                };
                Err(format!(
                    "its features must have one of {}",
                    candidates.iter().map(format_inherent).collect::<Vec<_>>().join(", ")
                ))
            }
        }
    }
}

/// Whether most of `items` share their lemma with another, and at least a tenth of their lemmas' cells are missing.
/// Only then can members both learn to predict a cell from a known form, and be asked to.
pub fn has_partial_paradigms(items: &BTreeSet<&Item>) -> bool {
    let items = Vec::from_iter(items.iter().copied());
    let single_count = items.chunk_by(|a, b| a.source == b.source).filter(|cells| cells.len() == 1).count();
    let count_cells = |paradigm: &Paradigm| paradigm.lemmas.len() * paradigm.cells.len();
    2 * single_count < items.len()
        && 10 * items.len() <= 9 * Paradigms::infer(&items).paradigms.iter().map(count_cells).sum::<usize>()
}

/// The features that occur in all or none of each lemma's rows, where that is statistically significant.
fn find_inherent_features<'a>(items: &[&'a Item]) -> BTreeSet<&'a String> {
    let mut row_counts: BTreeMap<&String, usize> = BTreeMap::new();
    let mut row_counts_by_feature: BTreeMap<&String, BTreeMap<&String, usize>> = BTreeMap::new();
    for item in items {
        *row_counts.entry(&item.source).or_default() += 1;
        for feature in &item.features {
            *row_counts_by_feature.entry(feature).or_default().entry(&item.source).or_default() += 1;
        }
    }
    let is_inherent = |lemmas: &BTreeMap<&String, usize>| {
        let row_fraction = lemmas.values().sum::<usize>() as f64 / items.len() as f64;
        let repeat_count: usize = lemmas.values().map(|count| count - 1).sum();
        lemmas.iter().all(|(lemma, &count)| count == row_counts[lemma])
            && row_fraction.powf(repeat_count as f64) < SIGNIFICANCE_LEVEL
    };
    row_counts_by_feature.iter().filter(|(_, lemmas)| is_inherent(lemmas)).map(|(&feature, _)| feature).collect()
}

#[test]
fn paradigms_are_partial_only_with_several_forms_and_gaps() {
    let is_partial = |is_known: fn(usize, usize) -> bool| {
        let cells = (0..12).flat_map(|lemma| (0..4).map(move |cell| (lemma, cell)));
        let create_item = |(lemma, cell)| Item::new(&format!("l{lemma}"), &format!("N;C{cell}"));
        let items = Vec::from_iter(cells.filter(|&(lemma, cell)| is_known(lemma, cell)).map(create_item));
        has_partial_paradigms(&items.iter().collect())
    };
    assert!(is_partial(|lemma, cell| lemma % 4 != cell));
    assert!(!is_partial(|lemma, cell| lemma % 4 == cell) && !is_partial(|_, _| true));
}
