//! Writes a run directory. Every write is atomic, so a run can be interrupted at any moment.

use std::fs::{self, File, Permissions};
use std::io::ErrorKind;
use std::path::Path;

use serde::de::IgnoredAny;

use super::error::{Result, StoreError};
use super::file_names::*;
use super::json::{add_checksum, encode_compact, encode_pretty, read_checksummed};
use super::lock::lock_directory;
use super::schema::calibration::StoredObservation;
use super::schema::rounds::{StoredEnsemble, StoredRound};
use super::schema::rows::StoredRow;
use super::schema::{FORMAT, convert_all, v2};
use super::{RunDirectory, RunSpec, SavedEnsemble};
use crate::atomic_file::write_atomically;
use crate::dataset::Split;
use crate::ensemble::Observation;
use crate::history::RoundRecord;
use crate::task::Row;

/// A run directory that stays locked until this is dropped.
pub struct RunWriter {
    pub directory: RunDirectory,
    /// Whether the directory already held this run.
    pub is_resumed: bool,
    permissions: Option<Permissions>,
    _lock: File,
}

impl RunWriter {
    /// Opens a directory that is new, empty, or holds the run of `spec`.
    ///
    /// In the last case, damaged initial files are rewritten, and `spec` takes the stored recipe, rows and split.
    pub fn open(path: &Path, spec: &mut RunSpec) -> Result<Self> {
        let (manifest, initial_files) = spec.encode();
        let lock = lock_directory(path)?;
        let is_resumed = path.join(MANIFEST).exists();
        let directory = if is_resumed {
            let directory = RunDirectory::open(path)?;
            if let Some(difference) = spec.find_difference(&manifest, &directory) {
                return Err(StoreError::OtherRun { directory: path.into(), difference });
            }
            directory
        } else {
            RunDirectory { path: path.into(), manifest }
        };
        let writer = Self { directory, is_resumed, permissions: spec.permissions.clone(), _lock: lock };
        // The manifest is written first, since it marks the directory as a run's.
        if !is_resumed {
            writer.save_manifest()?;
        }
        for (name, bytes) in &initial_files {
            if writer.directory.manifest.checksums.get(*name) == Some(&crc32fast::hash(bytes)) {
                writer.write_if_changed(name, bytes)?;
            }
        }
        for (name, json) in [(NOTATION, encode_compact(&spec.notation.0)), (UNLABELED, spec.encode_unlabeled())] {
            if read_checksummed::<IgnoredAny>(&path.join(name)).is_err() {
                writer.write_file(name, &add_checksum(json))?;
            }
        }
        if is_resumed {
            spec.adopt_stored_values(&writer.directory)?;
        }
        Ok(writer)
    }

    /// Migrates a directory in format 1, before training adds records of format 2 to it. `split` must be its own.
    pub fn upgrade_format(&mut self, split: &Split) -> Result<()> {
        if self.directory.manifest.format == FORMAT {
            return Ok(());
        }
        let bytes = encode_compact(&v2::StoredSplit::from(split));
        self.write_file(SPLIT, &bytes)?;
        self.directory.manifest.checksums.insert(SPLIT.into(), crc32fast::hash(&bytes));
        self.directory.manifest.format = FORMAT;
        self.save_manifest()
    }

    fn save_manifest(&self) -> Result<()> {
        self.write_file(MANIFEST, &encode_pretty(&v2::StoredManifest::from(self.directory.manifest.clone())))
    }

    /// `bytes` is in safetensors format.
    pub fn save_weights(&self, member_name: &str, bytes: &[u8]) -> Result<()> {
        self.write_file(&get_checksum_name(member_name), &encode_compact(&crc32fast::hash(bytes)))?;
        self.write_file(&get_weights_name(member_name), bytes)
    }

    /// Succeeds if the member has no stored weights.
    pub fn remove_weights(&self, member_name: &str) -> Result<()> {
        for name in [get_weights_name(member_name), get_checksum_name(member_name)] {
            let file = self.directory.path.join(name);
            match fs::remove_file(&file) {
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(StoreError::writing(&file)(error)),
                _ => {}
            }
        }
        Ok(())
    }

    pub fn save_fold_observations(&self, observations: &[Observation]) -> Result<()> {
        self.write_file(FOLDS, &add_checksum(encode_compact(&convert_all::<_, StoredObservation>(observations))))
    }

    /// `pseudo_labeled` holds the rows that were added for this round.
    pub fn save_round(&self, record: &RoundRecord, pseudo_labeled: &[Row]) -> Result<()> {
        if !pseudo_labeled.is_empty() {
            let lines = pseudo_labeled.iter().flat_map(|row| [encode_compact(&StoredRow::from(row)), vec![b'\n']]);
            self.write_file(&get_pseudo_labels_name(record.round), &lines.collect::<Vec<_>>().concat())?;
        }
        self.write_file(&get_round_name(record.round), &add_checksum(encode_pretty(&StoredRound::from(record.clone()))))
    }

    pub fn save_ensemble(&self, ensemble: &SavedEnsemble) -> Result<()> {
        // Resuming replays the earlier rounds, whose ensembles must not replace a later one.
        let is_later = |stored: SavedEnsemble| stored.finished_round_count > ensemble.finished_round_count;
        if self.directory.read_ensemble().is_ok_and(is_later) {
            return Ok(());
        }
        self.write_file(ENSEMBLE, &add_checksum(encode_pretty(&StoredEnsemble::from(ensemble.clone()))))
    }

    fn write_if_changed(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let is_unchanged = fs::read(self.directory.path.join(name)).is_ok_and(|stored| stored == bytes);
        if is_unchanged { Ok(()) } else { self.write_file(name, bytes) }
    }

    fn write_file(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let (directory, file) = (&self.directory.path, self.directory.path.join(name));
        fs::create_dir_all(file.parent().unwrap_or(directory))
            .and_then(|()| write_atomically(&file, directory, bytes, self.permissions.clone()))
            .map_err(StoreError::writing(&file))
    }
}
