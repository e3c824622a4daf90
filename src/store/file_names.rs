//! The paths of a run's files, relative to its directory.

use std::path::Path;

pub const MANIFEST: &str = "run.json";
pub const RECIPE: &str = "recipe.toml";
pub const GOLD: &str = "gold.json";
pub const SPLIT: &str = "split.json";
pub const VOCABULARY: &str = "vocabulary.json";
pub const NOTATION: &str = "notation.json";
pub const UNLABELED: &str = "unlabeled.json";
pub const FOLDS: &str = "folds.json";
pub const ENSEMBLE: &str = "ensemble.json";

pub fn get_weights_name(member_name: &str) -> String {
    format!("members/{member_name}.safetensors")
}

pub fn get_checksum_name(member_name: &str) -> String {
    format!("members/{member_name}.crc32")
}

pub fn get_round_name(round: usize) -> String {
    format!("rounds/{round}.json")
}

pub fn get_pseudo_labels_name(round: usize) -> String {
    format!("rounds/{round}-model-labelled.jsonl")
}

/// Whether `path` is an existing file that belongs to a run.
pub fn is_run_file(path: &Path) -> bool {
    let Ok(path) = path.canonicalize() else { return false };
    let names = [MANIFEST, RECIPE, GOLD, SPLIT, VOCABULARY, NOTATION, UNLABELED, FOLDS, ENSEMBLE, "members", "rounds"];
    let mut run_directories = path.ancestors().filter(|directory| directory.join(MANIFEST).is_file());
    run_directories.any(|directory| names.iter().any(|name| path.starts_with(directory.join(name))))
}
