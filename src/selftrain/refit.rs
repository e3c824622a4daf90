//! Trains the selected members further on all gold rows, including those that were held out to select them.
//!
//! The mask, the estimates and the calibration are fixed first, since no held-out row is left afterwards.

use super::context::RunContext;
use super::labeling::Labeler;
use super::plan::get_continuation_settings;
use super::pool::PoolMember;
use crate::error::Result;
use crate::history::MemberRecord;
use crate::rng::RngStream;
use crate::store::{SavedEnsemble, SavedMember};
use crate::task::Row;
use crate::train::MemberJob;

/// A stage's RNG stream, and the suffix of its members' names.
type Stage = (RngStream, &'static str);
const REFIT: Stage = (RngStream::Refit, "refit");
const RELABELED: Stage = (RngStream::Relabeled, "relabelled");

/// Every name under which a run may store weights of `member`.
pub fn list_weight_names(member: &MemberRecord) -> [String; 3] {
    [member.get_name(), format_stage_name(member, REFIT), format_stage_name(member, RELABELED)]
}

fn format_stage_name(member: &MemberRecord, (_, suffix): Stage) -> String {
    format!("{}-{suffix}", member.get_name())
}

/// The existing pseudo-labels came from members that never saw the held-out rows, and would contradict them.
/// Self-trained members therefore spend half of their steps on gold rows alone, and then half with new labels.
pub fn refit_members(run: &RunContext, members: &[PoolMember], ensemble: &SavedEnsemble) -> Result<Vec<SavedMember>> {
    if ensemble.round == 0 {
        return refit_with_labels(run, members, &[]);
    }
    let members = continue_training(run, members, &[], 0.5, REFIT)?;
    let mut labeler = Labeler::new(run, &run.spec.gold.train);
    labeler.label_items(&members, ensemble.evidence_weights, run.spec.recipe.self_training_round_count)?;
    continue_training(run, &members, &labeler.pseudo_labeled, 0.5, RELABELED)?
        .iter()
        .map(PoolMember::to_saved_member)
        .collect()
}

/// Refits in one stage, with the given `pseudo_labeled` rows.
pub fn refit_with_labels(run: &RunContext, members: &[PoolMember], pseudo_labeled: &[Row]) -> Result<Vec<SavedMember>> {
    continue_training(run, members, pseudo_labeled, 1.0, REFIT)?.iter().map(PoolMember::to_saved_member).collect()
}

/// Trains each member for `step_fraction` of a continuation's steps. One that diverges keeps its previous weights.
fn continue_training(
    run: &RunContext,
    members: &[PoolMember],
    pseudo_labeled: &[Row],
    step_fraction: f64,
    stage @ (stream, _): Stage,
) -> Result<Vec<PoolMember>> {
    let data = &run.create_training_set(&run.spec.gold.train, pseudo_labeled);
    let jobs = members.iter().map(|PoolMember { record, member, .. }| MemberJob {
        name: format_stage_name(record, stage),
        settings: get_continuation_settings(&run.spec.recipe, record).scale_step_count(step_fraction),
        data,
        initial_weights: Some(&member.weights),
        rng: run.spec.seed.create_rng(stream, record.number),
    });
    let jobs: Vec<MemberJob> = jobs.collect();
    let mut successors = Vec::new();
    for ((previous, job), trained) in members.iter().zip(&jobs).zip(run.train_members(&jobs)?) {
        if trained.is_none() {
            run.save_weights(&job.name, &previous.member.weights)?;
        }
        let member = trained.unwrap_or_else(|| previous.member.clone());
        successors.push(PoolMember { record: previous.record.clone(), name: job.name.clone(), member });
    }
    Ok(successors)
}
