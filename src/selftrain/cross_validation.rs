//! Measures accuracy and confidence on held-out lemmas, cells and feature sets, where the dev items are too few.
//!
//! Repeating the whole run for each fold would take five times as long, so a fold trains only two members.
//! They are discarded afterwards, and have no effect on the run's ensemble.

use super::context::RunContext;
use super::dev::check_targets;
use crate::dataset::{Fold, NoveltyIndex, QueryKind, Vocabulary, create_folds};
use crate::ensemble::{Ensemble, Observation, get_prior_weights, has_sufficient_dev_items};
use crate::error::Result;
use crate::eval::GoldTargets;
use crate::history::MemberRecord;
use crate::inference::Reranker;
use crate::model::{Direction, Member, MemberSettings};
use crate::progress::Event;
use crate::rng::RngStream;
use crate::task::Row;
use crate::train::{MemberJob, TrainingSet};

/// The settings of the most accurate of `members` in each direction, other than inverse ones.
pub fn select_fold_members(members: &[MemberRecord]) -> Vec<MemberSettings> {
    let find_best = |direction| {
        let members =
            members.iter().rev().filter(|member| member.settings.direction == direction && !member.settings.is_inverse);
        members.max_by(|a, b| a.get_vote_weight().total_cmp(&b.get_vote_weight()))
    };
    [Direction::Forward, Direction::Backward]
        .into_iter()
        .filter_map(find_best)
        .map(|best| best.settings.clone())
        .collect()
}

/// Returns the members of the pool's most common type, or all of `members` if another type is far more accurate.
///
/// Dev accuracy alone is a poor guide if the dev items are cells of known lemmas: it favors attention members, which
/// memorize known stems but fail on new ones.
fn filter_representative_members(members: &[MemberRecord]) -> Vec<MemberRecord> {
    const MAX_ACCURACY_GAP: f64 = 20.0;
    let list_same_type = |member: &MemberRecord| -> Vec<MemberRecord> {
        let type_name = member.settings.architecture.get_name();
        members.iter().filter(|other| other.settings.architecture.get_name() == type_name).cloned().collect()
    };
    let common_members = members.iter().rev().map(list_same_type).max_by_key(Vec::len).unwrap_or_default();
    let find_max_accuracy =
        |members: &[MemberRecord]| members.iter().filter_map(|member| member.accuracy).fold(0.0, f64::max);
    let is_representative = find_max_accuracy(members) - find_max_accuracy(&common_members) <= MAX_ACCURACY_GAP;
    if is_representative { common_members } else { members.to_vec() }
}

/// Returns the folds' predictions for their test items. `members` and `dev` are those of round 0.
pub fn cross_validate(run: &RunContext, members: &[MemberRecord], dev: &[Observation]) -> Result<Vec<Observation>> {
    let (spec, validation) = (run.spec, &run.spec.recipe.validation);
    if run.dev.items.is_empty() || has_sufficient_dev_items(QueryKind::NewSource, dev) {
        return Ok(Vec::new());
    }
    let folds =
        create_folds(&spec.gold.train, validation.fold_count, &mut spec.seed.create_rng(RngStream::CrossValidation, 0));
    let settings: Vec<_> = select_fold_members(&filter_representative_members(members))
        .iter()
        .map(|member| member.scale_step_count(validation.step_fraction))
        .collect();
    let get_name = |job_index: usize| format!("fold-{}-{}", job_index / settings.len(), job_index % settings.len());
    let job_indices = 0..folds.len() * settings.len();

    let mut observations = run.writer.directory.read_fold_observations().ok().flatten();
    if observations.is_none() && !folds.is_empty() {
        run.notify(Event::CrossValidating { fold_count: folds.len() });
        let test_item_count: usize = folds.iter().map(|fold| fold.test.len()).sum();
        let work = settings
            .iter()
            .map(|member| member.count_training_rows() * folds.len() as u64 + test_item_count as u64)
            .sum();
        run.notify(Event::Planned { work });

        // Each fold has its own vocabulary, so that a character or feature of its test items can be unseen.
        // The user's model-labelled rows are left out, since they may contain the held-out lemmas.
        let related = &spec.gold.related;
        let create_vocabulary = |fold: &Fold| {
            let rows: Vec<Row> = fold.train.iter().copied().cloned().collect();
            Vocabulary::with_related_rows(spec.layout.task, &rows, related)
        };
        let vocabularies: Vec<Vocabulary> = folds.iter().map(create_vocabulary).collect();
        let encode_fold = |index: usize| {
            TrainingSet::encode(&vocabularies[index], folds[index].train.iter().copied(), [])
                .add_related_rows(&vocabularies[index], related)
        };
        let training_sets: Vec<TrainingSet> = (0..folds.len()).map(encode_fold).collect();
        let create_job = |index: usize| MemberJob {
            name: get_name(index),
            settings: settings[index % settings.len()].clone(),
            data: &training_sets[index / settings.len()],
            initial_weights: None,
            rng: spec.seed.create_rng(RngStream::CrossValidation, index + 1),
        };
        let trained = run.train_members(&job_indices.clone().map(create_job).collect::<Vec<_>>())?;

        let (answers, observations) =
            (GoldTargets::new(spec.layout.task, &spec.gold.train), observations.insert(Vec::new()));
        for ((fold, vocabulary), members) in folds.iter().zip(&vocabularies).zip(trained.chunks(settings.len())) {
            observations.extend(test_fold(
                run,
                fold,
                vocabulary,
                &members.iter().flatten().collect::<Vec<_>>(),
                &answers,
            )?);
        }
        run.writer.save_fold_observations(observations)?;
    }
    job_indices.into_iter().try_for_each(|index| run.writer.remove_weights(&get_name(index)))?;
    Ok(observations.unwrap_or_default())
}

fn test_fold(
    run: &RunContext,
    fold: &Fold,
    vocabulary: &Vocabulary,
    members: &[&Member],
    answers: &GoldTargets,
) -> Result<Vec<Observation>> {
    if members.is_empty() {
        return Ok(Vec::new());
    }
    let inputs: Vec<_> = fold.test.iter().map(|(item, _)| vocabulary.encode_item(item)).collect();
    let reranker = Reranker::new(
        vocabulary,
        fold.train.iter().copied(),
        &run.spec.gold.target_words,
        run.spec.recipe.uses_analogy(),
    );
    let candidate_sets = run.decode_inputs(members.iter().copied(), &inputs, reranker.as_ref())?;
    // The run's weights may have been fitted to these items.
    let weights = get_prior_weights(reranker.as_ref().map(Reranker::get_kinds).unwrap_or_default());
    let ensemble =
        Ensemble::new(members.iter().map(|_| 1.0), run.spec.recipe.combination).with_evidence_weights(weights);
    let novelty_index = NoveltyIndex::new(fold.train.iter().map(|row| &row.item));
    let observe_item = |(&(item, kind), candidates)| {
        let (novelty, is_correct) =
            (novelty_index.classify(item, vocabulary), check_targets(item, candidates, answers, vocabulary));
        Observation::new(item, novelty, &ensemble.rank_targets(candidates), &is_correct).into_held_out(kind)
    };
    Ok(fold.test.iter().zip(&candidate_sets).map(observe_item).collect())
}
