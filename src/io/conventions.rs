//! Properties of a reference file that determine how dev rows, queries and predictions are read.

use std::collections::HashSet;

use super::cell_heuristics::is_majority;
use super::phones::is_superscript_nasal;
use crate::task::{Item, parse_features, split_target};

/// The features and the phone segmentation of a reference file, usually the training file.
#[derive(Clone, Debug, Default)]
pub struct Conventions {
    feature_sets: HashSet<Vec<String>>,
    features: HashSet<String>,
    /// Whether a superscript nasal belongs to the following consonant. `None` if the rows have no such nasal.
    pub(super) has_prenasalization: Option<bool>,
    pub(super) max_source_word_count: usize,
}

impl Conventions {
    pub(crate) fn infer<'a>(items: impl Iterator<Item = &'a Item>, targets: impl Iterator<Item = &'a str>) -> Self {
        let (items, targets) = (Vec::from_iter(items), Vec::from_iter(targets));
        let stored_sets: HashSet<&Vec<String>> = items.iter().map(|item| &item.features).collect();
        let target_sets: HashSet<&str> = targets.iter().map(|target| split_target(target).1).collect();
        // Runs before 0.5 store whole glosses, so the sets are parsed again.
        let mut feature_sets: HashSet<_> = stored_sets.iter().map(|set| parse_features(&set.join(";"))).collect();
        feature_sets.extend(target_sets.iter().filter(|set| !set.is_empty()).map(|set| Item::new("", set).features));
        let phones =
            targets.into_iter().filter(|target| target.contains(is_superscript_nasal)).flat_map(str::split_whitespace);
        Self {
            features: feature_sets.iter().flatten().cloned().collect(),
            feature_sets,
            max_source_word_count: items.iter().map(|item| item.source.split(' ').count()).max().unwrap_or(0),
            has_prenasalization: phones
                .map(|phone| phone.strip_prefix(is_superscript_nasal).is_some_and(|rest| !rest.is_empty()))
                .max(),
        }
    }

    /// Whether most features of the text `cell` are known.
    pub(super) fn has_features(&self, cell: &str) -> bool {
        is_majority(Item::new("", cell).features, |feature| self.features.contains(&feature))
    }

    /// Whether features are nested under `name`, as in `name(1SG)`.
    pub(super) fn has_qualifier(&self, name: &str) -> bool {
        let prefix = Item::new(name, "").source + "(";
        self.features.iter().any(|feature| feature.starts_with(&prefix))
    }

    /// Whether the features of `text` are not a known set, but are a subset of one.
    pub(super) fn is_incomplete_set(&self, text: &str) -> bool {
        let features = Item::new("", text).features;
        !self.feature_sets.contains(&features)
            && self.feature_sets.iter().any(|set| features.iter().all(|feature| set.contains(feature)))
    }
}
