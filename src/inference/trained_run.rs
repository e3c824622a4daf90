//! Loads a run directory for prediction.

use std::path::Path;
use std::sync::Arc;

use candle_core::Device;
use rayon::ThreadPool;
use rayon::prelude::*;

use super::{GoldLookup, Predictor, Reranker};
use crate::dataset::{Alphabets, GoldRows, NoveltyIndex, Split, Vocabulary};
use crate::device::open_backend;
use crate::ensemble::{Ensemble, EvidenceWeights};
use crate::error::Result;
use crate::history::MemberRecord;
use crate::io::{Conventions, Query, ReadOptions, read_unlabeled};
use crate::model::{Member, MemberSettings};
use crate::nn::{Backend, Weights, create_worker_pool};
use crate::progress::{Event, Observer};
use crate::store::{RunDirectory, SavedMember, StoreError};
use crate::task::{Item, Notation, Row};
use crate::train::TrainingSet;

/// A run directory, with its ensemble loaded.
pub struct TrainedRun {
    pub directory: RunDirectory,
    pub predictor: Predictor,
    pub backend: Backend,
    notation: Notation,
}

impl Predictor {
    /// Loads the run in `directory`. A `thread_count` of zero means one thread for each core.
    pub fn load(directory: &Path, thread_count: usize, device: &Device) -> Result<Self> {
        Ok(TrainedRun::load(directory, thread_count, device)?.predictor)
    }
}

impl TrainedRun {
    /// Loads the run at `path`. A `thread_count` of zero means one thread for each core.
    pub fn load(path: &Path, thread_count: usize, device: &Device) -> Result<Self> {
        Self::load_on_workers(path, create_worker_pool(thread_count)?.into(), device)
    }

    /// As [`load`](Self::load), on workers that other runs may share.
    pub fn load_on_workers(path: &Path, workers: Arc<ThreadPool>, device: &Device) -> Result<Self> {
        let (directory, backend) = (RunDirectory::open(path)?, open_backend(device)?);
        let (saved, vocabulary) = (directory.read_ensemble()?, directory.read_vocabulary()?);
        let load = |member: &SavedMember| {
            load_member(&directory, (&member.name, member.checksum), &member.settings, &vocabulary.alphabets, &backend)
        };
        let index_gold = |mut gold: GoldRows| {
            index_rows(&vocabulary, std::mem::take(&mut gold.train), &gold, &saved.evidence_weights)
        };
        let (members, indices) = workers.join(
            || saved.members.par_iter().map(load).collect::<Result<_>>(),
            || directory.read_gold().map(index_gold),
        );
        let (members, (gold_lookup, novelty_index, reranker)) = (members?, indices?);
        let members = add_known_forms(members, &vocabulary, || Ok(directory.read_gold()?.train))?;
        let predictor = Predictor {
            vocabulary,
            gold_lookup,
            novelty_index,
            reranker,
            members,
            ensemble: Ensemble::new(saved.members.iter().map(|member| member.vote_weight), saved.combination)
                .with_evidence_weights(saved.evidence_weights),
            beam_width: saved.beam_width,
            calibration: saved.calibration,
            workers,
            layout: directory.get_layout().clone(),
            unfinished_round: (!saved.is_run_finished).then_some(saved.round),
        };
        Ok(Self { notation: directory.read_notation()?, directory, predictor, backend })
    }

    /// Loads a member of the pool that the run retained, as it was before any refit.
    pub fn load_pool_member(&self, record: &MemberRecord) -> Result<Member> {
        let (name, alphabets) = (record.get_name(), &self.predictor.vocabulary.alphabets);
        let checksum = self.directory.read_weights_checksum(&name)?;
        let member = load_member(&self.directory, (&name, checksum), &record.settings, alphabets, &self.backend)?;
        let read_rows = || Ok(self.directory.read_split(&self.directory.read_gold()?)?.train);
        Ok(add_known_forms(vec![member], &self.predictor.vocabulary, read_rows)?.swap_remove(0))
    }

    /// Loads the ensemble as it was before it trained on any held-out rows, and returns it with the run's split.
    pub fn load_before_refit(&self) -> Result<(Predictor, Split)> {
        let gold = self.directory.read_gold()?;
        let split = self.directory.read_split(&gold)?;
        let mut predictor = self.predictor.clone();
        if split.is_held_out {
            (predictor.gold_lookup, predictor.novelty_index, predictor.reranker) =
                index_rows(&predictor.vocabulary, split.train.clone(), &gold, &predictor.ensemble.evidence_weights);
            let summary = self.directory.read_summary()?;
            let members = summary.iter_selected_members().map(|(_, record)| self.load_pool_member(record));
            predictor.members = members.collect::<Result<_>>()?;
        }
        Ok((predictor, split))
    }

    /// Indexes the dev rows as well as the training rows.
    pub fn load_all_gold(&self) -> Result<GoldLookup> {
        let GoldRows { train, dev, variant_probabilities, .. } = self.directory.read_gold()?;
        Ok(GoldLookup::new(self.predictor.get_task(), [train, dev].concat(), &variant_probabilities))
    }

    /// `options`, extended so that feature columns are read as they were in training.
    pub fn extend_read_options(&self, options: &ReadOptions) -> ReadOptions {
        let infer = || Arc::new(Conventions::infer(self.predictor.gold_lookup.iter_items(), std::iter::empty()));
        ReadOptions { conventions: (!self.predictor.get_task().has_phone_targets()).then(infer), ..options.clone() }
    }

    /// Reads the items of `file`, or else those that the run was given without answers. Reports any skipped entries.
    pub fn read_unlabeled(&self, file: Option<&Path>, options: &ReadOptions, observe: Observer) -> Result<Vec<Query>> {
        Ok(match file {
            Some(file) => {
                let list = read_unlabeled(file, &self.extend_read_options(options), self.directory.get_layout())?;
                if list.skipped_count > 0 {
                    observe(Event::from_list(file, &list));
                }
                list.queries
            }
            None => self.directory.read_unlabeled()?.iter().map(|item| self.format_item(item)).collect(),
        })
    }

    /// Writes `item` in the Unicode form and the feature notation of the training file.
    pub fn format_item(&self, item: &Item) -> Query {
        let source = self.predictor.vocabulary.restore_unicode_form(&item.source);
        Query { source, features: self.notation.format_features(item), item: item.clone() }
    }
}

/// Indexes `training_rows`, which are those of `gold` that the members trained on.
fn index_rows(
    vocabulary: &Vocabulary,
    training_rows: Vec<Row>,
    gold: &GoldRows,
    weights: &EvidenceWeights,
) -> (GoldLookup, NoveltyIndex, Option<Arc<Reranker>>) {
    let reranker = Reranker::new(vocabulary, &training_rows, &gold.target_words, weights.uses_analogy()).map(Arc::new);
    let novelty_index = NoveltyIndex::new(training_rows.iter().map(|row| &row.item));
    (GoldLookup::new(vocabulary.task, training_rows, &gold.variant_probabilities), novelty_index, reranker)
}

/// Gives the forms of `read_rows` to the members that use known forms. It is not called if there are none.
fn add_known_forms(
    members: Vec<Member>,
    vocabulary: &Vocabulary,
    read_rows: impl FnOnce() -> Result<Vec<Row>>,
) -> Result<Vec<Member>> {
    if !members.iter().any(|member| member.settings.uses_known_forms()) {
        return Ok(members);
    }
    let forms = Arc::new(TrainingSet::encode(vocabulary, &read_rows()?, []).index_known_forms());
    Ok(members.into_iter().map(|member| member.with_known_forms(|| forms.clone())).collect())
}

fn load_member(
    directory: &RunDirectory,
    (name, checksum): (&str, u32),
    settings: &MemberSettings,
    alphabets: &Alphabets,
    backend: &Backend,
) -> Result<Member> {
    let member = Weights::from_safetensors(&directory.read_weights(name, checksum)?)
        .and_then(|weights| Member::new(settings.clone(), alphabets, weights, backend));
    Ok(member.map_err(|error| StoreError::damaged(&directory.get_weights_path(name), error))?)
}
