//! Divides the gold rows into those that members train on and those that select the ensemble.

use std::collections::{BTreeSet, HashSet};

use rand::Rng;
use rand::seq::SliceRandom;

use super::GoldRows;
use crate::task::{Item, Row};

/// With fewer training items than this, none is held out.
const MIN_ITEMS_TO_SPLIT: usize = 10;

#[derive(Clone)]
pub struct Split {
    pub train: Vec<Row>,
    /// No item here is in `train`: such an item is looked up, not predicted, so it says nothing about a member.
    pub dev: Vec<Row>,
    /// Whether `dev` was held out from the training rows, rather than taken from a dev file.
    pub is_held_out: bool,
}

impl Split {
    /// Samples at most `max_dev_items` dev items. They are held out from the training rows if `gold` has no dev rows,
    /// or if nearly all of those repeat training items.
    pub fn sample(gold: &GoldRows, max_dev_items: usize, rng: &mut impl Rng) -> Self {
        let [training_items, dev_items] = [&gold.train, &gold.dev].map(|rows| collect_items(rows));
        let mut candidates: Vec<&Item> = dev_items.difference(&training_items).copied().collect();
        let is_held_out = candidates.is_empty() || count_unused_dev_items(&gold.train, &gold.dev) > 0;
        let mut dev_item_count = max_dev_items;
        if is_held_out {
            candidates = training_items.into_iter().collect();
            dev_item_count = max_dev_items.min(get_held_out_size(candidates.len()));
        }
        candidates.shuffle(rng);
        candidates.truncate(dev_item_count);
        Self::from_dev_items(gold, &candidates.iter().copied().collect(), is_held_out && !candidates.is_empty())
    }

    pub fn from_dev_items(gold: &GoldRows, dev_items: &HashSet<&Item>, is_held_out: bool) -> Self {
        let is_dev = |row: &&Row| dev_items.contains(&row.item);
        Self {
            train: gold.train.iter().filter(|row| !is_dev(row)).cloned().collect(),
            dev: if is_held_out { &gold.train } else { &gold.dev }.iter().filter(is_dev).cloned().collect(),
            is_held_out,
        }
    }
}

/// The distinct items of `rows`.
pub fn collect_items(rows: &[Row]) -> BTreeSet<&Item> {
    rows.iter().map(|row| &row.item).collect()
}

/// The number of `dev` items that are not in `train`, if [`Split::sample`] discards them as too few. Otherwise 0.
pub fn count_unused_dev_items(train: &[Row], dev: &[Row]) -> usize {
    let [train, dev] = [train, dev].map(|rows| rows.iter().map(|row| &row.item).collect::<HashSet<_>>());
    let new_count = dev.difference(&train).count();
    let is_too_few = new_count < get_held_out_size(train.len()).min(MIN_ITEMS_TO_SPLIT);
    if new_count < dev.len() && is_too_few { new_count } else { 0 }
}

/// A fifth of the items, up to 50, or a tenth if that is more.
fn get_held_out_size(item_count: usize) -> usize {
    if item_count < MIN_ITEMS_TO_SPLIT { 0 } else { (item_count / 5).min(50).max(item_count / 10) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rng::{RngStream, Seed};

    fn create_rows(words: impl IntoIterator<Item = usize>) -> Vec<Row> {
        words.into_iter().map(|word| Row { item: Item::new(&word.to_string(), ""), target: "a".into() }).collect()
    }

    fn sample_split(train: Vec<Row>, dev: Vec<Row>) -> Split {
        let gold = GoldRows { train, dev, ..GoldRows::default() };
        Split::sample(&gold, 1000, &mut Seed(1).create_rng(RngStream::Split, 0))
    }

    #[test]
    fn variants_of_an_item_are_held_out_together() {
        let split = sample_split(create_rows((0..100).chain(0..100)), Vec::new());
        assert_eq!((split.train.len(), split.dev.len(), split.is_held_out), (160, 40, true));
        assert!(split.dev.iter().all(|row| !split.train.contains(row)));
    }

    #[test]
    fn dev_rows_that_repeat_training_items_are_ignored() {
        let split = sample_split(create_rows(0..20), create_rows(15..30));
        assert_eq!((split.train, split.dev, split.is_held_out), (create_rows(0..20), create_rows(20..30), false));
    }

    #[test]
    fn dev_file_with_too_few_new_items_is_replaced_by_held_out_rows() {
        let split = sample_split(create_rows(0..100), create_rows(1..101));
        assert_eq!((split.dev.len(), split.is_held_out), (20, true));
    }

    #[test]
    fn nothing_is_held_out_from_fewer_than_ten_items() {
        let split = sample_split(create_rows(0..5), Vec::new());
        assert_eq!((split.train.len(), split.dev.len(), split.is_held_out), (5, 0, false));
    }
}
