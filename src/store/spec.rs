//! The inputs that determine a run, and whether a run directory holds the run that they describe.

use std::fs::Permissions;
use std::path::Path;

use super::RunDirectory;
use super::error::Result;
use super::file_names::{GOLD, RECIPE, SPLIT, VOCABULARY};
use super::json::encode_compact;
use super::manifest::Manifest;
use super::schema::rows::{StoredGold, StoredItem, StoredVocabulary};
use super::schema::{FORMAT, convert_all, v1, v2};
use crate::dataset::{GoldRows, Split, Vocabulary};
use crate::io::Layout;
use crate::recipe::{Recipe, RecipeRequest};
use crate::rng::Seed;
use crate::task::{Item, Notation};

pub struct RunSpec {
    pub seed: Seed,
    pub layout: Layout,
    /// The user's arguments, which `recipe` was resolved from.
    pub recipe_request: RecipeRequest,
    pub recipe: Recipe,
    pub gold: GoldRows,
    pub split: Split,
    pub unlabeled: Vec<Item>,
    pub vocabulary: Vocabulary,
    pub notation: Notation,
    /// For a distilled run, the [fingerprint](RunDirectory::compute_fingerprint) of its teacher.
    pub teacher: Option<u32>,
    /// For the run's files, if an input file is not readable by everyone. Not part of the run's identity.
    pub permissions: Option<Permissions>,
}

/// The name and the contents of each file whose checksum is in the manifest.
pub(super) type InitialFiles = [(&'static str, Vec<u8>); 4];

impl RunSpec {
    /// Whether `directory` holds this run, finished or not.
    pub fn is_stored_in(&self, directory: &Path) -> bool {
        RunDirectory::open(directory).is_ok_and(|stored| self.find_difference(&self.encode().0, &stored).is_none())
    }

    pub(super) fn encode_unlabeled(&self) -> Vec<u8> {
        encode_compact(&convert_all::<_, StoredItem>(&self.unlabeled))
    }

    pub(super) fn encode(&self) -> (Manifest, InitialFiles) {
        let files = [
            (RECIPE, toml::to_string(&self.recipe).expect("a recipe came from TOML").into_bytes()),
            (GOLD, encode_compact(&StoredGold::from(&self.gold))),
            (VOCABULARY, encode_compact(&StoredVocabulary::from(self.vocabulary.clone()))),
            (SPLIT, encode_compact(&v2::StoredSplit::from(&self.split))),
        ];
        let manifest = Manifest {
            format: FORMAT,
            seed: self.seed.0,
            layout: self.layout.clone(),
            recipe_request: Some(self.recipe_request.clone()),
            training_row_count: self.gold.train.len(),
            unlabeled_checksum: crc32fast::hash(&self.encode_unlabeled()),
            checksums: files.iter().map(|(name, bytes)| (name.to_string(), crc32fast::hash(bytes))).collect(),
            teacher: self.teacher,
        };
        (manifest, files)
    }

    /// Describes the first way in which the run in `directory` is not this one. `manifest` is this spec's.
    ///
    /// Where checksums differ, the decoded values are compared, so that a change of encoding does not matter.
    /// The same recipe arguments count as the same recipe, so that a retuned default does not matter either.
    pub(super) fn find_difference(&self, manifest: &Manifest, directory: &RunDirectory) -> Option<String> {
        let stored = &directory.manifest;
        let has_same_checksum = |name: &str| stored.checksums.get(name) == manifest.checksums.get(name);
        let is_from_format_1 = stored.recipe_request.is_none();
        let is_same_gold =
            |gold: GoldRows| gold == self.gold || (is_from_format_1 && v1::is_same_gold(&gold, &self.gold));
        let is_same_recipe = |recipe: Recipe| {
            recipe == self.recipe
                || (is_from_format_1 && v1::is_same_recipe(&recipe, &self.recipe_request, self.gold.train.len()))
        };
        let (stored_row_count, row_count) = (stored.training_row_count, manifest.training_row_count);
        if stored_row_count != row_count {
            Some(format!("trained on {stored_row_count} rows where there are now {row_count}"))
        } else if stored.layout != self.layout
            || !(has_same_checksum(GOLD) || directory.read_gold().is_ok_and(is_same_gold))
        {
            Some("with other training, dev or related rows, or target words".into())
        } else if stored.unlabeled_checksum != manifest.unlabeled_checksum
            && !(is_from_format_1
                && directory.read_unlabeled().is_ok_and(|items| v1::is_same_items(&items, &self.unlabeled)))
        {
            Some("with other unlabelled items".into())
        } else if stored.teacher != self.teacher {
            Some("with another teacher".into())
        } else if stored.seed != self.seed.0 {
            Some(format!("with seed {}", stored.seed))
        } else if stored.recipe_request == manifest.recipe_request
            || has_same_checksum(RECIPE)
            || directory.read_recipe().is_ok_and(is_same_recipe)
        {
            None
        } else if directory.read_recipe().is_err() {
            Some(format!("or one whose {RECIPE} is damaged"))
        } else {
            Some("with another recipe".into())
        }
    }

    /// Takes the recipe, rows, vocabulary and split of `directory`, whose stored members were trained with them.
    pub(super) fn adopt_stored_values(&mut self, directory: &RunDirectory) -> Result<()> {
        self.recipe = directory.read_recipe()?;
        self.gold = directory.read_gold()?;
        self.vocabulary = directory.read_vocabulary()?;
        self.split = directory.read_split(&self.gold)?;
        Ok(())
    }
}
