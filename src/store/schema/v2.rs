//! The manifest of format 2, and `split.json`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::rows::{StoredItem, StoredLayout};
use super::{convert_all, define_stored_enum};
use crate::dataset::{GoldRows, Split, collect_items};
use crate::recipe::RecipeRequest;
use crate::store::manifest::Manifest;
use crate::task::{Item, TaskDefinition, Tokenizer};

define_stored_enum!(StoredTokenizer, Tokenizer, [Characters = "characters", Phones = "phones", Words = "words"]);

#[derive(Serialize, Deserialize)]
pub struct StoredManifest {
    format: u32,
    seed: u64,
    task: StoredTask,
    layout: StoredLayout,
    arguments: Option<StoredArguments>,
    training_rows: usize,
    unlabeled: u32,
    checksums: BTreeMap<String, u32>,
    teacher: Option<u32>,
}

/// An absent field has the value of the preset that `name` selects.
#[derive(Serialize, Deserialize)]
struct StoredTask {
    name: String,
    has_features: bool,
    target_tokenizer: StoredTokenizer,
    shares_vocabulary: bool,
    folds_case: bool,
    source_name: Option<String>,
    target_name: Option<String>,
    source_tokenizer: Option<StoredTokenizer>,
    has_target_features: Option<bool>,
}

#[derive(Serialize, Deserialize)]
struct StoredArguments {
    /// A built-in recipe's name, or a recipe file's keys.
    config: String,
    set: Vec<String>,
}

impl From<Manifest> for StoredManifest {
    fn from(manifest: Manifest) -> Self {
        let task = manifest.layout.task;
        let convert = |request: RecipeRequest| StoredArguments { config: request.config, set: request.settings };
        Self {
            format: manifest.format,
            seed: manifest.seed,
            task: StoredTask {
                name: task.name.into(),
                has_features: task.has_features,
                target_tokenizer: task.target_tokenizer.into(),
                shares_vocabulary: task.shares_vocabulary,
                folds_case: task.folds_case,
                source_name: Some(task.source_name.into()),
                target_name: Some(task.target_name.into()),
                source_tokenizer: Some(task.source_tokenizer.into()),
                has_target_features: Some(task.has_target_features),
            },
            layout: (&manifest.layout).into(),
            arguments: manifest.recipe_request.map(convert),
            training_rows: manifest.training_row_count,
            unlabeled: manifest.unlabeled_checksum,
            checksums: manifest.checksums,
            teacher: manifest.teacher,
        }
    }
}

impl TryFrom<StoredManifest> for Manifest {
    type Error = String;

    fn try_from(record: StoredManifest) -> Result<Self, String> {
        let task = TaskDefinition {
            name: record.task.name,
            source_name: record.task.source_name,
            target_name: record.task.target_name,
            source_tokenizer: record.task.source_tokenizer.map(Into::into),
            target_tokenizer: Some(record.task.target_tokenizer.into()),
            has_features: Some(record.task.has_features),
            has_target_features: record.task.has_target_features,
            shares_vocabulary: Some(record.task.shares_vocabulary),
            folds_case: Some(record.task.folds_case),
        };
        let convert = |arguments: StoredArguments| RecipeRequest {
            config: arguments.config,
            settings: arguments.set,
            label: String::new(),
        };
        Ok(Self {
            format: record.format,
            seed: record.seed,
            layout: record.layout.into_layout(task.try_into()?),
            recipe_request: record.arguments.map(convert),
            training_row_count: record.training_rows,
            unlabeled_checksum: record.unlabeled,
            checksums: record.checksums,
            teacher: record.teacher,
        })
    }
}

#[derive(Serialize, Deserialize)]
pub struct StoredSplit {
    held_out: bool,
    dev_items: Vec<StoredItem>,
}

impl From<&Split> for StoredSplit {
    fn from(split: &Split) -> Self {
        Self { held_out: split.is_held_out, dev_items: convert_all(collect_items(&split.dev)) }
    }
}

impl StoredSplit {
    pub fn into_split(self, gold: &GoldRows) -> Split {
        let dev_items: Vec<Item> = convert_all(self.dev_items);
        Split::from_dev_items(gold, &dev_items.iter().collect(), self.held_out)
    }
}
