//! The contents of `run.json`, in any format.

use std::collections::BTreeMap;

use crate::io::Layout;
use crate::recipe::RecipeRequest;

#[derive(Clone)]
pub struct Manifest {
    pub format: u32,
    pub seed: u64,
    pub layout: Layout,
    /// `None` for a run that was started in format 1.
    pub recipe_request: Option<RecipeRequest>,
    pub training_row_count: usize,
    /// The CRC-32 of the unlabeled items that the user gave.
    pub unlabeled_checksum: u32,
    /// The CRC-32 of each file that is written once, at the start, by its name.
    pub checksums: BTreeMap<String, u32>,
    /// For a distilled run, the fingerprint of its teacher.
    pub teacher: Option<u32>,
}
