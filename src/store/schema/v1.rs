//! The manifest of format 1, and the reconstruction of what that format does not store.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::rows::{StoredColumn, StoredLayout};
use crate::dataset::{GoldRows, Split};
use crate::recipe::{Recipe, RecipeRequest};
use crate::rng::{RngStream, Seed};
use crate::store::manifest::Manifest;
use crate::task::{Item, Row, TaskSpec, normalize_whitespace};

#[derive(Deserialize)]
pub struct StoredManifest {
    seed: u64,
    layout: StoredLayout,
    training_rows: usize,
    unlabeled: u32,
    checksums: BTreeMap<String, u32>,
    #[serde(default)]
    teacher: Option<u32>,
}

impl From<StoredManifest> for Manifest {
    fn from(record: StoredManifest) -> Self {
        let has_features = record.layout.columns.iter().any(|column| matches!(column, StoredColumn::Features));
        Self {
            format: 1,
            seed: record.seed,
            layout: record.layout.into_layout(if has_features { TaskSpec::INFLECTION } else { TaskSpec::G2P }),
            recipe_request: None,
            training_row_count: record.training_rows,
            unlabeled_checksum: record.unlabeled,
            checksums: record.checksums,
            teacher: record.teacher,
        }
    }
}

/// Samples the split again. `format_1_split_is_stable` fails if a change to the sampling, or to `rand`, alters it.
pub fn recover_split(gold: &GoldRows, recipe: &Recipe, seed: u64) -> Split {
    Split::sample(gold, recipe.max_dev_item_count, &mut Seed(seed).create_rng(RngStream::Split, 0))
}

/// Whether `request` gave the `stored` recipe when format 1 was current, with the built-in recipes of that time.
pub fn is_same_recipe(stored: &Recipe, request: &RecipeRequest, training_row_count: usize) -> bool {
    let built_in_recipes = include_str!("v1_recipes.toml").parse().expect("the file is valid TOML");
    request.resolve_with(&built_in_recipes, stored.task, training_row_count).is_ok_and(|recipe| recipe == *stored)
}

/// Compares rows that version 0.4 read with today's reading of a file. That version did not split glosses at their dots,
/// keep the word boundaries of unspaced phones, or sort a word's variants by their probabilities.
pub fn is_same_gold(stored: &GoldRows, requested: &GoldRows) -> bool {
    let is_same_rows = |stored: &[Row], requested_rows: &[Row]| {
        let [mut stored, mut rows] = [stored, requested_rows].map(|rows| {
            rows.iter().map(|row| (parse_item_again(&row.item), normalize_whitespace(&row.target))).collect::<Vec<_>>()
        });
        let has_same_items = stored.iter().map(|row| &row.0).eq(rows.iter().map(|row| &row.0));
        if !requested.variant_probabilities.is_empty() {
            stored.sort();
            rows.sort();
        }
        has_same_items && stored == rows
    };
    is_same_rows(&stored.train, &requested.train)
        && is_same_rows(&stored.dev, &requested.dev)
        && is_same_rows(&stored.pseudo_labeled, &requested.pseudo_labeled)
}

/// Like [`is_same_gold`], for unlabeled items.
pub fn is_same_items(stored: &[Item], requested: &[Item]) -> bool {
    stored.iter().map(parse_item_again).eq(requested.iter().map(parse_item_again))
}

fn parse_item_again(item: &Item) -> Item {
    Item::new(&item.source, &item.features.join(";"))
}

#[test]
fn rows_with_whole_glosses_match_todays_reading() {
    let create_gold = |item| GoldRows { train: vec![Row { item, target: "ran".into() }], ..GoldRows::default() };
    let stored = create_gold(Item { source: "run".into(), features: vec!["1SG.PST".into()] });
    assert!(stored != create_gold(Item::new("run", "1SG.PST")));
    assert!(is_same_gold(&stored, &create_gold(Item::new("run", "1SG.PST"))));
    assert!(!is_same_gold(&stored, &create_gold(Item::new("run", "2SG.PST"))));
}
