//! Reads a run directory in any format, and detects damaged files.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::error::{Result, StoreError};
use super::file_names::*;
use super::json::{encode_compact, read_bytes, read_checksummed, read_json};
use super::manifest::Manifest;
use super::schema::calibration::StoredObservation;
use super::schema::rounds::{StoredEnsemble, StoredRound};
use super::schema::rows::{StoredGold, StoredItem, StoredVocabulary};
use super::schema::{FORMAT, convert_all, v1, v2};
use super::{Retention, SavedEnsemble, SavedMember};
use crate::dataset::{GoldRows, Split, Vocabulary};
use crate::ensemble::Observation;
use crate::history::{RoundRecord, Summary};
use crate::io::Layout;
use crate::recipe::Recipe;
use crate::rng::Seed;
use crate::task::{Item, Notation};

pub struct RunDirectory {
    pub path: PathBuf,
    pub(super) manifest: Manifest,
}

impl RunDirectory {
    pub fn open(path: &Path) -> Result<Self> {
        /// The one field that every format has.
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        let file = path.join(MANIFEST);
        if !file.exists() {
            return Err(StoreError::NotARun(path.into()));
        }
        let manifest: Manifest = match read_json::<Version>(&file, None)?.format {
            1 => read_json::<v1::StoredManifest>(&file, None)?.into(),
            format if format > FORMAT => return Err(StoreError::UnsupportedFormat { directory: path.into(), format }),
            _ => {
                let record: v2::StoredManifest = read_json(&file, None)?;
                record.try_into().map_err(|cause| StoreError::damaged(&file, cause))?
            }
        };
        let (columns, expected_columns) = (&manifest.layout.columns, Layout::standard(manifest.layout.task).columns);
        if columns.len() != expected_columns.len() || !expected_columns.iter().all(|column| columns.contains(column)) {
            return Err(StoreError::damaged(&file, "its layout lacks or repeats a column"));
        }
        Ok(Self { path: path.into(), manifest })
    }

    pub fn get_seed(&self) -> Seed {
        Seed(self.manifest.seed)
    }

    /// The layout of the first training file.
    pub fn get_layout(&self) -> &Layout {
        &self.manifest.layout
    }

    /// The path of the run's copy of its training and dev rows.
    pub fn get_gold_path(&self) -> PathBuf {
        self.path.join(GOLD)
    }

    pub fn get_weights_path(&self, member_name: &str) -> PathBuf {
        self.path.join(get_weights_name(member_name))
    }

    fn get_checksum(&self, name: &str) -> Result<u32> {
        let checksum = self.manifest.checksums.get(name).copied();
        checksum.ok_or_else(|| StoreError::damaged(&self.path.join(MANIFEST), format!("it does not list {name}")))
    }

    /// Reads a file whose checksum is in the manifest.
    fn read_listed<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        read_json(&self.path.join(name), Some(self.get_checksum(name)?))
    }

    /// Returns `None` if the file does not exist.
    fn read_optional<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let file = self.path.join(name);
        file.exists().then(|| read_checksummed(&file)).transpose()
    }

    pub fn read_gold(&self) -> Result<GoldRows> {
        self.read_listed::<StoredGold>(GOLD).map(Into::into)
    }

    pub fn read_vocabulary(&self) -> Result<Vocabulary> {
        Ok(self.read_listed::<StoredVocabulary>(VOCABULARY)?.into_vocabulary(self.manifest.layout.task))
    }

    pub fn read_recipe(&self) -> Result<Recipe> {
        let file = self.path.join(RECIPE);
        let bytes = read_bytes(&file, Some(self.get_checksum(RECIPE)?))?;
        toml::from_slice(&bytes).map_err(|error| StoreError::damaged(&file, error))
    }

    /// `gold` must be this run's rows.
    pub fn read_split(&self, gold: &GoldRows) -> Result<Split> {
        match self.manifest.format {
            1 => Ok(v1::recover_split(gold, &self.read_recipe()?, self.manifest.seed)),
            _ => Ok(self.read_listed::<v2::StoredSplit>(SPLIT)?.into_split(gold)),
        }
    }

    /// Empty for a run from version 0.1.
    pub fn read_notation(&self) -> Result<Notation> {
        Ok(Notation(self.read_optional(NOTATION)?.unwrap_or_default()))
    }

    /// The items that the user gave without answers. Empty for a run from version 0.1.
    pub fn read_unlabeled(&self) -> Result<Vec<Item>> {
        Ok(convert_all(self.read_optional::<Vec<StoredItem>>(UNLABELED)?.unwrap_or_default()))
    }

    /// The results of cross-validation, if it has run.
    pub fn read_fold_observations(&self) -> Result<Option<Vec<Observation>>> {
        Ok(self.read_optional::<Vec<StoredObservation>>(FOLDS)?.map(convert_all))
    }

    pub fn read_ensemble(&self) -> Result<SavedEnsemble> {
        let record = self.read_optional::<StoredEnsemble>(ENSEMBLE)?;
        record.map(Into::into).ok_or_else(|| StoreError::NoRound(self.path.clone()))
    }

    pub fn read_round(&self, round: usize) -> Result<RoundRecord> {
        read_checksummed::<StoredRound>(&self.path.join(get_round_name(round))).map(Into::into)
    }

    /// A checksum that identifies this ensemble as the teacher of a distilled run, together with the `items` to label.
    pub fn compute_fingerprint(&self, items: &[Item]) -> Result<u32> {
        let ensemble: Box<RawValue> = read_checksummed(&self.path.join(ENSEMBLE))?;
        let compact_ensemble = RawValue::from_string(ensemble.get().split_whitespace().collect());
        let compact_ensemble =
            compact_ensemble.map_err(|error| StoreError::damaged(&self.path.join(ENSEMBLE), error))?;
        Ok(crc32fast::hash(&encode_compact(&(compact_ensemble, convert_all::<_, StoredItem>(items)))))
    }

    /// The checksum that was stored beside a member's weights. Runs from version 0.1 have none.
    pub fn read_weights_checksum(&self, member_name: &str) -> Result<u32> {
        read_json(&self.path.join(get_checksum_name(member_name)), None)
    }

    /// A member's weights, in safetensors format.
    pub fn read_weights(&self, member_name: &str, checksum: u32) -> Result<Vec<u8>> {
        read_bytes(&self.get_weights_path(member_name), Some(checksum))
    }

    /// The summary of the rounds that have finished so far.
    pub fn read_summary(&self) -> Result<Summary> {
        let ensemble = self.read_ensemble()?;
        let rounds = (0..ensemble.finished_round_count).map(|round| self.read_round(round));
        Ok(ensemble.summarize(self.manifest.layout.task, rounds.collect::<Result<_>>()?))
    }

    /// `None` if the run is unfinished, or has damage that resuming would repair, or lacks a member of `retention`.
    pub fn read_final_summary(&self, retention: Retention) -> Option<Summary> {
        let is_intact = |member: &SavedMember| self.read_weights(&member.name, member.checksum).is_ok();
        let ensemble = self.read_ensemble().ok()?;
        let summary = self.read_summary().ok()?;
        // Version 0.1 stored no checksums for the members from before the refit.
        let is_pool_member_intact = |name: String| match self.read_weights_checksum(&name) {
            Ok(checksum) => self.read_weights(&name, checksum).is_ok(),
            Err(_) => self.manifest.format == 1,
        };
        let is_complete = ensemble.is_run_finished
            && ensemble.members.iter().all(is_intact)
            && retention.list_pool_members(&summary).into_iter().all(is_pool_member_intact)
            && self.read_fold_observations().is_ok();
        is_complete.then_some(summary)
    }
}
