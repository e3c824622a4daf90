//! Filters unlabeled items before an ensemble labels them.

use std::collections::HashSet;

use crate::dataset::Vocabulary;
use crate::task::{Item, Row};

/// The first `max_items` distinct items that `vocabulary` covers and that are not in `gold_rows`. Dev rows are gold
/// rows, so they are never pseudo-labeled.
pub fn select_items_to_label<'a>(
    items: impl IntoIterator<Item = Item>,
    gold_rows: impl IntoIterator<Item = &'a Row>,
    vocabulary: &Vocabulary,
    max_items: usize,
) -> Vec<Item> {
    filter_new_items(items, gold_rows, vocabulary).filter(|item| vocabulary.covers_item(item)).take(max_items).collect()
}

/// The distinct items that are not in `gold_rows`, case-folded by `vocabulary`.
pub fn filter_new_items<'a>(
    items: impl IntoIterator<Item = Item>,
    gold_rows: impl IntoIterator<Item = &'a Row>,
    vocabulary: &Vocabulary,
) -> impl Iterator<Item = Item> {
    let mut seen: HashSet<Item> = gold_rows.into_iter().map(|row| vocabulary.normalize_item(&row.item)).collect();
    items.into_iter().map(|item| vocabulary.normalize_item(&item)).filter(move |item| seen.insert(item.clone()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::task::TaskSpec;

    #[test]
    fn gold_duplicate_and_out_of_vocabulary_items_are_excluded() {
        let rows = ["ab", "ba"].map(|word| Row { item: Item::new(word, ""), target: "a".into() });
        let vocabulary = Vocabulary::from_rows(TaskSpec::G2P, &rows[..1]);
        let items = ["Ab", "ba", "aa", "ax", "AA", "bb", "bab"].map(|word| Item::new(word, ""));
        assert_eq!(select_items_to_label(items, &rows, &vocabulary, 2), ["aa", "bb"].map(|word| Item::new(word, "")));
    }
}
