//! An input row without a target.

use unicode_normalization::UnicodeNormalization;

use crate::task::Item;

/// An item with the cells that it was parsed from, which the output repeats byte for byte.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Query {
    /// The canonical form of the two cells.
    pub item: Item,
    /// The source cell, unnormalized.
    pub source: String,
    /// The feature cells, unnormalized and joined by semicolons.
    pub features: String,
}

impl From<Item> for Query {
    fn from(item: Item) -> Self {
        Self { source: item.source.nfc().collect(), features: item.features.join(";").nfc().collect(), item }
    }
}
