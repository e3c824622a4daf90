//! Encodes the feature set at the end of a target as symbols, one for each feature.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::{Symbol, UNKNOWN};
use crate::task::{Item, Row, split_target};

/// Empty for a task without target features.
#[derive(Clone, Debug, Default)]
pub struct TargetFeatures {
    /// In order of decreasing frequency, so that a set starts with its part of speech.
    pub features: Vec<String>,
    /// The id of the first of `features`. Lower ids are symbols of text.
    pub first_symbol: Symbol,
    /// The attested sets, each with its text in the training file.
    pub sets: BTreeMap<Vec<Symbol>, String>,
}

impl TargetFeatures {
    /// Has the features of `rows`, and the sets of `own_rows`.
    pub fn from_rows(rows: &[&Row], own_rows: &[Row], first_symbol: Symbol) -> Self {
        let mut counts: BTreeMap<String, usize> = BTreeMap::new();
        for feature in rows.iter().flat_map(|row| Item::new("", split_target(&row.target).1).features) {
            *counts.entry(feature).or_default() += 1;
        }
        let mut features = Vec::from_iter(counts.keys().cloned());
        features.sort_by_key(|feature| Reverse(counts[feature]));
        Self::new(features, own_rows.iter().map(|row| split_target(&row.target).1), first_symbol)
    }

    /// Of several `set_texts` with the same features, the first is kept.
    pub fn new<'a>(features: Vec<String>, set_texts: impl Iterator<Item = &'a str>, first_symbol: Symbol) -> Self {
        let mut encoding = Self { features, first_symbol, sets: BTreeMap::new() };
        for text in set_texts.filter(|text| !text.is_empty()) {
            encoding.sets.entry(encoding.encode_set(text)).or_insert_with(|| text.into());
        }
        encoding
    }

    /// Returns the ids of the features in `text`, in ascending order.
    pub fn encode_set(&self, text: &str) -> Vec<Symbol> {
        let encode_feature = |feature: &String| {
            let index = self.features.iter().position(|known| known == feature);
            index.map_or(UNKNOWN, |index| self.first_symbol + index as Symbol)
        };
        let mut set = Vec::from_iter(Item::new("", text).features.iter().map(encode_feature));
        set.sort_unstable();
        set
    }

    /// Returns the text of an attested `set`, and otherwise its features joined by semicolons.
    pub fn decode_set(&self, set: &[Symbol]) -> String {
        let list_names = || set.iter().map(|symbol| &*self.features[(symbol - self.first_symbol) as usize]);
        self.sets.get(set).cloned().unwrap_or_else(|| list_names().collect::<Vec<_>>().join(";"))
    }

    /// Returns the symbols of the text of `target`, and those of its features, each in their order.
    pub fn split_symbols(&self, target: &[Symbol]) -> (Vec<Symbol>, Vec<Symbol>) {
        target.iter().partition(|&&symbol| symbol < self.first_symbol)
    }
}
