//! Cross-validation folds that hold out whole lemmas, single cells and whole feature sets.

use std::collections::{BTreeSet, HashMap};

use rand::Rng;
use rand::seq::SliceRandom;

use super::{QueryKind, collect_items};
use crate::task::{Item, Row};

/// No further fold is made once this many sources have been held out.
const SUFFICIENT_SOURCE_COUNT: usize = 300;
/// A fold evaluates at most this many items of each kind.
const MAX_TEST_ITEMS: usize = 500;
/// Of the items that a fold's held-out sources leave, one in this many is held out as a single cell.
const CELL_INTERVAL: usize = 10;
/// A fold holds out one in this many feature sets, rounded up.
const FEATURE_SET_INTERVAL: usize = 20;
/// Feature sets are held out only if there are at least this many items for each, on average. In sparser data,
/// holding out sources already removes enough of them.
const MIN_ITEMS_PER_FEATURE_SET: usize = 4;

pub struct Fold<'a> {
    pub train: Vec<&'a Row>,
    /// Items that are not in `train`, each with the reason why it was held out.
    pub test: Vec<(&'a Item, QueryKind)>,
}

/// Makes up to `max_fold_count` folds. Each holds out a different `1 / max_fold_count` of the sources.
pub fn create_folds<'a>(rows: &'a [Row], max_fold_count: usize, rng: &mut impl Rng) -> Vec<Fold<'a>> {
    let items = Vec::from_iter(collect_items(rows));
    let source_ranks = assign_random_ranks(items.iter().map(|item| &item.source), rng);
    let feature_set_ranks = assign_random_ranks(items.iter().map(|item| &item.features), rng);
    let item_ranks = assign_random_ranks(items.iter().copied(), rng);
    let fold_count = max_fold_count.min(source_ranks.len());
    if fold_count < 2 {
        return Vec::new();
    }
    let is_dense = feature_set_ranks.len() > 1 && items.len() >= MIN_ITEMS_PER_FEATURE_SET * feature_set_ranks.len();
    let mut shuffled_items = items;
    shuffled_items.sort_by_key(|item| item_ranks[item]);

    let create_fold = |fold: usize| {
        let mut reasons: HashMap<&Item, QueryKind> = HashMap::new();
        let mut training_item_counts: HashMap<&String, usize> = HashMap::new();
        for &item in &shuffled_items {
            if source_ranks[&item.source] % fold_count == fold {
                reasons.insert(item, QueryKind::NewSource);
            } else {
                *training_item_counts.entry(&item.source).or_default() += 1;
            }
        }
        for &item in &shuffled_items {
            let is_in_held_out_set = is_dense && feature_set_ranks[&item.features] % FEATURE_SET_INTERVAL == fold;
            let is_held_out_cell = item_ranks[item] % CELL_INTERVAL == fold;
            // The source keeps a training item, so that it stays known.
            if let Some(count @ 2..) = training_item_counts.get_mut(&item.source)
                && (is_in_held_out_set || is_held_out_cell)
            {
                *count -= 1;
                reasons
                    .insert(item, if is_in_held_out_set { QueryKind::NewFeatureSet } else { QueryKind::KnownSource });
            }
        }
        let list_test_items = |&kind: &QueryKind| {
            let held_out = shuffled_items.iter().filter(|item| reasons.get(*item) == Some(&kind));
            held_out.take(MAX_TEST_ITEMS).map(|&item| (item, kind)).collect::<Vec<_>>()
        };
        Fold {
            train: rows.iter().filter(|row| !reasons.contains_key(&row.item)).collect(),
            test: QueryKind::list(true).iter().flat_map(list_test_items).collect(),
        }
    };
    let sufficient_fold_count = (SUFFICIENT_SOURCE_COUNT * fold_count).div_ceil(source_ranks.len());
    (0..fold_count.min(sufficient_fold_count)).map(create_fold).collect()
}

/// Numbers the distinct `values` in a random order.
pub fn assign_random_ranks<T: Ord + std::hash::Hash>(
    values: impl Iterator<Item = T>,
    rng: &mut impl Rng,
) -> HashMap<T, usize> {
    let mut values = Vec::from_iter(values.collect::<BTreeSet<T>>());
    values.shuffle(rng);
    values.into_iter().zip(0..).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rng::{RngStream, Seed};

    fn create_paradigms(lemma_count: usize, cell_count: usize) -> Vec<Row> {
        let create_row = |index: usize| Row {
            item: Item::new(&format!("l{}", index / cell_count), &format!("C{}", index % cell_count)),
            target: "a".into(),
        };
        (0..lemma_count * cell_count).map(create_row).collect()
    }

    fn create_test_folds(rows: &[Row]) -> Vec<Fold<'_>> {
        create_folds(rows, 5, &mut Seed(1).create_rng(RngStream::CrossValidation, 0))
    }

    #[test]
    fn each_test_item_is_new_in_the_stated_way() {
        let rows = create_paradigms(12, 30);
        let folds = create_test_folds(&rows);
        for Fold { train, test } in &folds {
            for &(item, kind) in test {
                let is_source_known = train.iter().any(|row| row.item.source == item.source);
                assert!(train.iter().all(|row| row.item != *item));
                assert_eq!(is_source_known, kind != QueryKind::NewSource);
                assert!(kind != QueryKind::NewFeatureSet || train.iter().all(|row| row.item.features != item.features));
            }
            assert!(QueryKind::list(true).iter().all(|kind| test.iter().any(|(_, reason)| reason == kind)));
        }
        let new_source_items = folds.iter().flat_map(|fold| &fold.test).filter(|test| test.1 == QueryKind::NewSource);
        let mut new_source_items: Vec<&Item> = new_source_items.map(|test| test.0).collect();
        new_source_items.sort();
        assert_eq!(new_source_items, Vec::from_iter(collect_items(&rows)));
    }

    #[test]
    fn fold_count_follows_the_number_of_sources() {
        let count_folds = |lemma_count| create_test_folds(&create_paradigms(lemma_count, 2)).len();
        assert_eq!([1, 3, 100, 1000, 5000].map(count_folds), [0, 3, 5, 2, 1]);
    }
}
