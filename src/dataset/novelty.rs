//! Classifies an item by which of its parts the training rows lack. Accuracy and confidence depend on it.

use std::collections::HashSet;

use crate::task::Item;

/// What is new in an item, relative to a set of training items.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Novelty {
    /// No training item has this lemma or word.
    pub is_new_source: bool,
    /// No training item has exactly this feature set.
    pub is_new_feature_set: bool,
    pub has_unseen_feature: bool,
    pub has_unseen_character: bool,
}

/// The parts of the training items.
#[derive(Clone)]
pub struct NoveltyIndex {
    sources: HashSet<String>,
    feature_sets: HashSet<Vec<String>>,
    features: HashSet<String>,
}

impl NoveltyIndex {
    pub fn new<'a>(training_items: impl Iterator<Item = &'a Item>) -> Self {
        let (mut sources, mut feature_sets) = (HashSet::new(), HashSet::new());
        for item in training_items {
            // Without features, a known source is a training item, which is looked up and never classified.
            sources.extend((!item.features.is_empty()).then_some(&item.source));
            feature_sets.insert(&item.features);
        }
        Self {
            sources: sources.into_iter().cloned().collect(),
            features: feature_sets.iter().copied().flatten().cloned().collect(),
            feature_sets: feature_sets.into_iter().cloned().collect(),
        }
    }

    /// `vocabulary` is that of the members that predict `item`.
    pub fn classify(&self, item: &Item, vocabulary: &super::Vocabulary) -> Novelty {
        let item = vocabulary.normalize_item(item);
        Novelty {
            is_new_source: !self.sources.contains(&item.source),
            is_new_feature_set: !self.feature_sets.contains(&item.features),
            has_unseen_feature: !item.features.iter().all(|feature| self.features.contains(feature)),
            has_unseen_character: !vocabulary.covers_source(&item.source),
        }
    }
}

/// A kind of query for which a run estimates its accuracy. An item can be of two kinds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum QueryKind {
    /// A lemma or word that is not in training.
    NewSource,
    /// A new cell of a lemma that is in training.
    KnownSource,
    /// A feature set that is not in training.
    NewFeatureSet,
}

impl QueryKind {
    /// The kinds that exist for a task with or without features.
    pub(crate) fn list(has_features: bool) -> &'static [Self] {
        if has_features { &[Self::NewSource, Self::KnownSource, Self::NewFeatureSet] } else { &[Self::NewSource] }
    }

    pub(crate) fn includes(self, novelty: Novelty) -> bool {
        match self {
            Self::NewSource => novelty.is_new_source,
            Self::KnownSource => !novelty.is_new_source,
            Self::NewFeatureSet => novelty.is_new_feature_set,
        }
    }

    /// The sampling unit of `item`: the parts that are new in this kind of query. Items with one unit are correlated.
    pub(crate) fn get_unit(self, item: &Item) -> (&str, &[String]) {
        match self {
            Self::NewSource => (&item.source, &[]),
            Self::KnownSource => (&item.source, &item.features),
            Self::NewFeatureSet => ("", &item.features),
        }
    }
}
