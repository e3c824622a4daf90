//! Restores the user's order and delimiters of a feature set, which an item stores sorted.

use std::collections::BTreeMap;

use super::row::Item;

/// Maps each sorted feature set, joined by semicolons, to its text in the input file.
#[derive(Clone, Debug, Default)]
pub struct Notation(pub BTreeMap<String, String>);

impl Notation {
    /// Records `text` for the features of `item`, unless they already have an entry.
    pub fn record_features(&mut self, item: &Item, text: &str) {
        self.0.entry(item.features.join(";")).or_insert_with(|| text.trim().to_owned());
    }

    /// Adds the entries of `other`. Existing entries take precedence.
    pub fn extend(&mut self, other: Self) {
        for (features, text) in other.0 {
            self.0.entry(features).or_insert(text);
        }
    }

    /// Returns the recorded text for the features of `item`, or else the sorted features.
    pub fn format_features(&self, item: &Item) -> String {
        let sorted = item.features.join(";");
        self.0.get(&sorted).cloned().unwrap_or(sorted)
    }
}
