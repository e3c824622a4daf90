//! The state that every stage of a run shares, and training with checkpoints in the run directory.

use candle_core::Device;
use rayon::ThreadPool;

use super::Job;
use super::dev::DevSet;
use super::refit::list_weight_names;
use crate::dataset::{Input, collect_items};
use crate::device::open_backend;
use crate::ensemble::CandidateSet;
use crate::error::{Error, Result};
use crate::history::{RoundRecord, Summary};
use crate::inference::{EnsembleDecoder, Reranker};
use crate::model::Member;
use crate::nn::Weights;
use crate::progress::{Event, Observer};
use crate::store::{Retention, RunSpec, RunWriter, SavedEnsemble};
use crate::task::Row;
use crate::train::{MemberJob, Trainer, TrainingSet};

/// The number of items that are decoded between two progress reports.
pub const DECODING_CHUNK_SIZE: usize = 2048;

pub struct RunContext<'a> {
    pub spec: &'a RunSpec,
    pub dev: DevSet<'a>,
    pub writer: &'a RunWriter,
    pub trainer: Trainer<'a>,
    /// Knows the targets of `spec.split.train` only.
    pub reranker: Option<Reranker>,
    retention: Retention,
}

/// Opens `job.out` and calls `run_stages`, unless the directory holds the finished run.
pub fn run_in_directory(
    mut spec: RunSpec,
    job: &Job,
    (device, workers): (&Device, &ThreadPool),
    retention: Retention,
    observe: Observer,
    run_stages: impl FnOnce(&RunContext) -> Result<Summary>,
) -> Result<Summary> {
    let backend = open_backend(device)?;
    let mut writer = RunWriter::open(&job.out, &mut spec)?;
    if let Some(summary) = writer.directory.read_final_summary(retention) {
        observe(Event::AlreadyFinished);
        return Ok(summary);
    }
    if writer.is_resumed {
        writer.upgrade_format(&spec.split)?;
        observe(Event::Resuming);
    }
    let dev = DevSet::new(&spec);
    let overlap_count = collect_items(&spec.gold.dev).intersection(&collect_items(&spec.gold.train)).count();
    if overlap_count > 0 {
        observe(Event::Overlap { items: overlap_count });
    }
    if spec.split.is_held_out || dev.inputs.is_empty() {
        observe(Event::HeldOut { items: dev.inputs.len() });
    }
    let reranker =
        Reranker::new(&spec.vocabulary, &spec.split.train, &spec.gold.target_words, spec.recipe.uses_analogy());
    let trainer = Trainer::new(&backend, workers, observe, &job.stop);
    run_stages(&RunContext { spec: &spec, dev, reranker, writer: &writer, trainer, retention })
}

impl RunContext<'_> {
    pub fn notify(&self, event: Event) {
        (self.trainer.observe)(event);
    }

    /// Encodes `gold` and `pseudo_labeled`, and adds the model-labelled and related rows that the user gave.
    pub fn create_training_set(&self, gold: &[Row], pseudo_labeled: &[Row]) -> TrainingSet<'_> {
        let RunSpec { vocabulary, gold: given, .. } = self.spec;
        TrainingSet::encode(vocabulary, gold, given.pseudo_labeled.iter().chain(pseudo_labeled))
            .add_related_rows(vocabulary, &given.related)
    }

    /// Loads each job's member if it is stored, and otherwise trains and stores it. `None` if it diverges.
    pub fn train_members(&self, jobs: &[MemberJob]) -> Result<Vec<Option<Member>>> {
        let directory = &self.writer.directory;
        let load_checkpoint = |job: &MemberJob| {
            let bytes = directory.read_weights(&job.name, directory.read_weights_checksum(&job.name).ok()?).ok()?;
            Weights::from_safetensors(&bytes)
                .ok()
                .inspect(|_| self.notify(Event::Skipped { work: job.settings.count_training_rows() }))
        };
        let checkpoints: Vec<Option<Weights>> = jobs.iter().map(load_checkpoint).collect();
        let pending = jobs.iter().zip(&checkpoints).filter(|(_, checkpoint)| checkpoint.is_none()).map(|(job, _)| job);
        let save_checkpoint = |job: &MemberJob, weights: &Weights| self.save_weights(&job.name, weights);
        let mut trained = self.trainer.train_members(&pending.collect::<Vec<_>>(), save_checkpoint)?.into_iter();
        let create_member = |(job, checkpoint): (&MemberJob, Option<Weights>)| {
            let create = |weights| job.create_member(weights, self.trainer.backend);
            checkpoint.or_else(|| trained.next()?).map(create).transpose().map_err(Error::from)
        };
        jobs.iter().zip(checkpoints).map(create_member).collect()
    }

    pub fn save_weights(&self, member_name: &str, weights: &Weights) -> Result<()> {
        Ok(self.writer.save_weights(member_name, &weights.to_safetensors()?)?)
    }

    pub fn create_decoder<'m>(
        &self,
        members: impl Iterator<Item = &'m Member>,
        reranker: Option<&'m Reranker>,
    ) -> EnsembleDecoder<'m> {
        let (beam_width, combination) = (self.spec.recipe.beam_width, self.spec.recipe.combination);
        EnsembleDecoder { members: members.collect(), beam_width, combination, exits_early: false, reranker }
    }

    /// Decoding and scoring one input with one member counts as one unit of work, like training on one row.
    pub fn decode_inputs<'m>(
        &self,
        members: impl Iterator<Item = &'m Member>,
        inputs: &[Input],
        reranker: Option<&'m Reranker>,
    ) -> Result<Vec<CandidateSet>> {
        let (decoder, mut candidate_sets) = (self.create_decoder(members, reranker), Vec::new());
        for chunk in inputs.chunks(DECODING_CHUNK_SIZE) {
            candidate_sets.extend(self.trainer.workers.install(|| decoder.decode_inputs(chunk))?);
            self.trainer.report_work((decoder.members.len() * chunk.len()) as u64)?;
        }
        Ok(candidate_sets)
    }

    /// Saves `ensemble` as the run's final one, and deletes the weights that no command reads.
    pub fn finish(&self, ensemble: SavedEnsemble, rounds: Vec<RoundRecord>) -> Result<Summary> {
        let ensemble = SavedEnsemble { is_run_finished: true, ..ensemble };
        let summary = ensemble.summarize(self.spec.layout.task, rounds);
        let mut retained = self.retention.list_pool_members(&summary);
        retained.extend(ensemble.members.iter().map(|member| member.name.clone()));
        // A finished run is never written again, so the deletion comes first.
        let names = summary.rounds.iter().flat_map(|round| &round.members).flat_map(list_weight_names);
        names.filter(|name| !retained.contains(name)).try_for_each(|name| self.writer.remove_weights(&name))?;
        self.writer.save_ensemble(&ensemble)?;
        Ok(summary)
    }
}
