//! The members trained so far, their candidates for the dev items, and the selection of an ensemble from them.

use super::context::RunContext;
use super::dev::check_targets;
use crate::dataset::QueryKind;
use crate::ensemble::{
    Calibration, CandidateSet, DevCandidates, Ensemble, Evidence, EvidenceWeights, LogisticCalibration, Observation,
    SoftmaxCalibration, estimate_accuracy, select_members,
};
use crate::error::{Error, Result};
use crate::history::{MemberRecord, RoundRecord};
use crate::inference::Reranker;
use crate::model::Member;
use crate::rng::RngStream;
use crate::store::{SavedEnsemble, SavedMember};
use crate::task::Row;
use crate::train::MemberJob;

#[derive(Clone)]
pub struct PoolMember {
    pub record: MemberRecord,
    /// The name of its weights in the run directory.
    pub name: String,
    pub member: Member,
}

impl PoolMember {
    pub fn to_saved_member(&self) -> Result<SavedMember> {
        Ok(SavedMember {
            name: self.name.clone(),
            checksum: crc32fast::hash(&self.member.weights.to_safetensors()?),
            vote_weight: self.record.get_vote_weight(),
            settings: self.member.settings.clone(),
        })
    }
}

/// A round's predictions for the dev items, each by an ensemble that was selected without that item.
pub struct DevResults {
    /// Those of the round's ensemble, fitted to all dev items.
    pub evidence_weights: EvidenceWeights,
    pub observations: Vec<Observation>,
    /// For each item, the score of each target and whether it is correct.
    scored_targets: Vec<Vec<(f32, bool)>>,
}

pub struct Pool<'a> {
    run: &'a RunContext<'a>,
    members: Vec<PoolMember>,
    dev: DevCandidates,
}

impl<'a> Pool<'a> {
    pub fn new(run: &'a RunContext<'a>) -> Self {
        let candidates = vec![CandidateSet::default(); run.dev.items.len()];
        let evidence_kinds = run.reranker.as_ref().map(Reranker::get_kinds).unwrap_or_default();
        Self { run, members: Vec::new(), dev: DevCandidates { candidates, is_correct: Vec::new(), evidence_kinds } }
    }

    fn get_member(&self, number: usize) -> &PoolMember {
        let member = self.members.iter().find(|member| member.record.number == number);
        member.expect("masks and parents refer to members of the pool")
    }

    pub fn get_members(&self, numbers: &[usize]) -> Vec<PoolMember> {
        numbers.iter().map(|&number| self.get_member(number).clone()).collect()
    }

    /// Trains the `planned` members and decodes the dev items with them. Returns those that did not diverge.
    pub fn add_members(&mut self, planned: &[MemberRecord], pseudo_labeled: &[Row]) -> Result<Vec<MemberRecord>> {
        let (run, previous_count) = (self.run, self.members.len());
        let data = &run.create_training_set(&run.spec.split.train, pseudo_labeled);
        let create_job = |record: &MemberRecord| MemberJob {
            name: record.get_name(),
            settings: record.settings.clone(),
            data,
            initial_weights: record.parent.map(|parent| &self.get_member(parent).member.weights),
            rng: run.spec.seed.create_rng(RngStream::Member, record.number),
        };
        let trained = run.train_members(&planned.iter().map(create_job).collect::<Vec<_>>())?;
        for (record, member) in planned.iter().zip(trained) {
            self.members.extend(member.map(|member| PoolMember {
                record: record.clone(),
                name: record.get_name(),
                member,
            }));
        }
        if self.members.is_empty() {
            return Err(Error::AllDiverged(planned.len()));
        }

        let decoder = run.create_decoder(self.members.iter().map(|member| &member.member), run.reranker.as_ref());
        run.trainer.workers.install(|| decoder.update_candidates(&run.dev.inputs, &mut self.dev.candidates))?;
        run.trainer.report_work((planned.len() * run.dev.items.len()) as u64)?;
        let check_item =
            |(item, candidates): (&&_, _)| check_targets(item, candidates, &run.dev.answers, &run.spec.vocabulary);
        self.dev.is_correct = run.dev.items.iter().zip(&self.dev.candidates).map(check_item).collect();
        for (index, member) in self.members.iter_mut().enumerate().skip(previous_count) {
            member.record.accuracy = run.dev.to_percentage(self.dev.count_correct(index));
        }
        Ok(self.members[previous_count..].iter().map(|member| member.record.clone()).collect())
    }

    /// Selects the ensemble of `round` from the whole pool. `members` are those that the round added.
    ///
    /// A stored selection takes precedence. On another device, rounding could lead to a different mask, but the stored
    /// members of later rounds descend from the stored one.
    pub fn select_ensemble(
        &self,
        round: usize,
        members: Vec<MemberRecord>,
        added_rows: usize,
    ) -> (RoundRecord, DevResults) {
        let (dev, recipe) = (&self.run.dev, &self.run.spec.recipe);
        let pool = Ensemble::new(self.members.iter().map(|member| member.record.get_vote_weight()), recipe.combination);
        let rng = &mut self.run.spec.seed.create_rng(RngStream::Search, round);
        let selection = self
            .run
            .trainer
            .workers
            .install(|| select_members(&pool, &self.dev, (recipe.selection, &recipe.search), rng));

        let mut results = DevResults {
            evidence_weights: selection.ensemble.evidence_weights,
            observations: Vec::new(),
            scored_targets: Vec::new(),
        };
        for (index, (candidates, is_correct)) in self.dev.iter_items().enumerate() {
            let ranking = selection.get_held_out_ensemble(index).rank_targets(candidates);
            results.observations.push(Observation::new(dev.items[index], dev.novelties[index], &ranking, is_correct));
            results
                .scored_targets
                .push(ranking.targets.iter().map(|&(target, score)| (score, is_correct[target])).collect());
        }
        if dev.is_leaked {
            results.observations.clear();
        }

        let list_numbers = |members: &[MemberRecord]| members.iter().map(|member| member.number).collect::<Vec<_>>();
        let stored = self.run.writer.directory.read_round(round).ok();
        if let Some(stored) = stored.filter(|stored| list_numbers(&stored.members) == list_numbers(&members)) {
            return (stored, results);
        }
        // An inverse member only scores, so its accuracy says nothing about the members.
        let proposers = Vec::from_iter(members.iter().filter(|member| !member.settings.is_inverse));
        let accuracy_sum: Option<f64> = proposers.iter().map(|member| member.accuracy).sum();
        let to_accuracy = |count| dev.to_percentage(count).filter(|_| !dev.is_leaked);
        let record = RoundRecord {
            round,
            added_rows,
            mask: selection.ensemble.voters.iter().map(|voter| self.members[voter.member].record.number).collect(),
            mean_member: accuracy_sum
                .filter(|_| !proposers.is_empty() && !dev.is_leaked)
                .map(|sum| sum / proposers.len() as f64),
            members,
            whole_pool: to_accuracy(selection.whole_pool_count),
            fitted: to_accuracy(selection.fitted_count),
            expected: to_accuracy(selection.cross_validated_count),
        };
        (record, results)
    }

    /// Fits the confidence and the accuracy estimates of a round's ensemble.
    pub fn calibrate_ensemble(
        &self,
        round: &RoundRecord,
        dev: &DevResults,
        folds: &[Observation],
    ) -> Result<SavedEnsemble> {
        let spec = self.run.spec;
        let self_labeled_fraction = round.added_rows as f64 / (round.added_rows + spec.split.train.len()) as f64;
        let evidence = Evidence { dev: &dev.observations, folds, self_labeled_fraction };
        let kinds = QueryKind::list(spec.layout.task.has_features);
        Ok(SavedEnsemble {
            round: round.round,
            finished_round_count: round.round + 1,
            is_run_finished: false,
            dev_item_count: self.run.dev.items.len(),
            is_held_out: spec.split.is_held_out,
            combination: spec.recipe.combination,
            beam_width: spec.recipe.beam_width,
            evidence_weights: dev.evidence_weights,
            calibration: Calibration {
                logistic: Some(LogisticCalibration::fit(&evidence)),
                softmax: SoftmaxCalibration::fit(&dev.scored_targets),
            },
            estimates: Some(kinds.iter().filter_map(|&kind| estimate_accuracy(kind, &evidence)).collect()),
            members: round
                .mask
                .iter()
                .map(|&number| self.get_member(number).to_saved_member())
                .collect::<Result<_>>()?,
        })
    }
}
