//! The records of `gold.json`, `unlabeled.json` and `vocabulary.json`, and of the layout in `run.json`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{convert_all, define_stored_enum};
use crate::dataset::{Alphabets, GoldRows, TargetFeatures, Vocabulary};
use crate::io::{Column, Layout, Phones, Separator};
use crate::task::{CharacterClass, Item, Row, Spelling, TaskSpec};

define_stored_enum!(StoredColumn, Column, [Source = "source", Features = "features", Target = "target"]);
define_stored_enum!(StoredSeparator, Separator, [Tab = "tab", Space = "space", TwoSpaces = "two_spaces"]);
define_stored_enum!(StoredPhones, Phones, [Spaced = "spaced", Joined = "joined"]);
define_stored_enum!(
    StoredClass,
    CharacterClass,
    [Consonant = "consonant", Vowel = "vowel", Mark = "mark", Other = "other"]
);

#[derive(Serialize, Deserialize)]
pub struct StoredLayout {
    pub columns: Vec<StoredColumn>,
    separator: StoredSeparator,
    phones: StoredPhones,
}

impl From<&Layout> for StoredLayout {
    fn from(layout: &Layout) -> Self {
        let columns = convert_all(layout.columns.iter().copied());
        Self { columns, separator: layout.separator.into(), phones: layout.phones.into() }
    }
}

impl StoredLayout {
    pub fn into_layout(self, task: TaskSpec) -> Layout {
        Layout {
            task,
            columns: convert_all(self.columns),
            separator: self.separator.into(),
            phones: self.phones.into(),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct StoredItem {
    source: String,
    features: Vec<String>,
}

impl From<&Item> for StoredItem {
    fn from(item: &Item) -> Self {
        Self { source: item.source.clone(), features: item.features.clone() }
    }
}

impl From<StoredItem> for Item {
    fn from(StoredItem { source, features }: StoredItem) -> Self {
        Self { source, features }
    }
}

#[derive(Serialize, Deserialize)]
pub struct StoredRow {
    item: StoredItem,
    target: String,
}

impl From<&Row> for StoredRow {
    fn from(row: &Row) -> Self {
        Self { item: (&row.item).into(), target: row.target.clone() }
    }
}

impl From<StoredRow> for Row {
    fn from(row: StoredRow) -> Self {
        Self { item: row.item.into(), target: row.target }
    }
}

#[derive(Serialize, Deserialize)]
pub struct StoredGold {
    train: Vec<StoredRow>,
    dev: Vec<StoredRow>,
    #[serde(rename = "modelled", default, skip_serializing_if = "Vec::is_empty")]
    pseudo_labeled: Vec<StoredRow>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    related: Vec<StoredRow>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    target_words: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    variant_probabilities: Vec<(StoredRow, f32)>,
}

impl From<&GoldRows> for StoredGold {
    fn from(gold: &GoldRows) -> Self {
        let variants = gold.variant_probabilities.iter().map(|(row, probability)| (row.into(), *probability));
        Self {
            train: convert_all(&gold.train),
            dev: convert_all(&gold.dev),
            pseudo_labeled: convert_all(&gold.pseudo_labeled),
            related: convert_all(&gold.related),
            target_words: gold.target_words.clone(),
            variant_probabilities: variants.collect(),
        }
    }
}

impl From<StoredGold> for GoldRows {
    fn from(gold: StoredGold) -> Self {
        let variants = gold.variant_probabilities.into_iter().map(|(row, probability)| (row.into(), probability));
        Self {
            train: convert_all(gold.train),
            dev: convert_all(gold.dev),
            pseudo_labeled: convert_all(gold.pseudo_labeled),
            related: convert_all(gold.related),
            target_words: gold.target_words,
            variant_probabilities: variants.collect(),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct StoredVocabulary {
    task: String,
    sources: Vec<String>,
    targets: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    target_features: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    target_feature_sets: Vec<String>,
    features: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    related_sources: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    related_features: Vec<String>,
    spelling: StoredSpelling,
    alphabets: StoredAlphabets,
}

#[derive(Serialize, Deserialize)]
struct StoredSpelling {
    composed: bool,
    exceptions: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize)]
struct StoredAlphabets {
    classes: Vec<StoredClass>,
    targets: usize,
    features: usize,
    shared: bool,
    stretch: usize,
    longest_target: usize,
}

impl From<Vocabulary> for StoredVocabulary {
    fn from(
        Vocabulary {
            task,
            sources,
            targets,
            target_features,
            features,
            related_sources,
            related_features,
            spelling,
            alphabets,
        }: Vocabulary,
    ) -> Self {
        let (target_feature_sets, target_features) =
            (target_features.sets.into_values().collect(), target_features.features);
        let spelling = StoredSpelling { composed: spelling.composed, exceptions: spelling.exceptions };
        let alphabets = StoredAlphabets {
            classes: convert_all(alphabets.source_classes),
            targets: alphabets.target_symbol_count,
            features: alphabets.feature_count,
            shared: alphabets.is_shared,
            stretch: alphabets.length_ratio,
            longest_target: alphabets.max_target_length,
        };
        Self {
            task: task.name.into(),
            sources,
            targets,
            target_features,
            target_feature_sets,
            features,
            related_sources,
            related_features,
            spelling,
            alphabets,
        }
    }
}

impl StoredVocabulary {
    pub fn into_vocabulary(self, task: TaskSpec) -> Vocabulary {
        let Self {
            sources,
            targets,
            target_features,
            target_feature_sets,
            features,
            related_sources,
            related_features,
            spelling,
            alphabets,
            ..
        } = self;
        let first_symbol = alphabets.targets.saturating_sub(target_features.len()) as u32;
        let target_features =
            TargetFeatures::new(target_features, target_feature_sets.iter().map(String::as_str), first_symbol);
        let spelling = Spelling { composed: spelling.composed, exceptions: spelling.exceptions };
        let alphabets = Alphabets {
            source_classes: convert_all(alphabets.classes),
            target_symbol_count: alphabets.targets,
            target_feature_count: target_features.features.len(),
            feature_count: alphabets.features,
            is_shared: alphabets.shared,
            length_ratio: alphabets.stretch,
            max_target_length: alphabets.longest_target,
        };
        Vocabulary {
            task,
            sources,
            targets,
            target_features,
            features,
            related_sources,
            related_features,
            spelling,
            alphabets,
        }
    }
}
