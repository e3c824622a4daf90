//! `wordchoir dispute`: finds likely typos, as gold rows that cross-validated members agree to be something else.

use rayon::prelude::*;

use super::files::FileOptions;
use crate::cancellation::Stop;
use crate::dataset::{Candidate, Example, GoldRows, assign_random_ranks};
use crate::error::{Error, Result};
use crate::eval::GoldTargets;
use crate::inference::TrainedRun;
use crate::io::Cell;
use crate::model::Member;
use crate::progress::{Event, Observer};
use crate::rng::RngStream;
use crate::selftrain::select_fold_members;
use crate::task::Row;
use crate::train::{MemberJob, Trainer, TrainingSet};

const FOLD_COUNT: usize = 5;
const BATCH_SIZE: usize = 256;

#[derive(Clone, Copy, Debug)]
pub struct DisputeCounts {
    pub disputed_count: usize,
    pub checked_count: usize,
}

/// One member's result for one gold row.
struct RowScores {
    best_candidate: Option<Candidate>,
    gold_log_probability: f32,
}

/// A row for which all members predict one target. The log-probabilities are means over the members.
struct Dispute<'a> {
    row: &'a Row,
    suggestion: String,
    suggestion_log_probability: f32,
    gold_log_probability: f32,
}

/// Trains new members on four fifths of the training items at a time. Writes each remaining row, dev rows included,
/// for which they all predict the same other target, in descending order of that target's odds against the gold one.
pub fn find_disputed_rows(
    run: &TrainedRun,
    files: &FileOptions,
    min_confidence: f32,
    observe: Observer,
) -> Result<DisputeCounts> {
    let mut writer = files.create_writer(run, &["suggestion", "confidence"])?;
    let rows: Vec<Row> = run.directory.read_gold()?.iter_rows().cloned().collect();
    let mut disputes = run.predictor.workers.install(|| cross_validate_rows(run, &rows, observe))?;
    let answers = GoldTargets::new(run.predictor.get_task(), &rows);
    disputes.retain(|dispute| {
        !answers.is_correct(&dispute.row.item, &dispute.suggestion)
            && dispute.suggestion_log_probability.exp() >= min_confidence
    });
    let compute_log_odds = |dispute: &Dispute| dispute.suggestion_log_probability - dispute.gold_log_probability;
    disputes.sort_by(|a, b| compute_log_odds(b).total_cmp(&compute_log_odds(a)));
    for Dispute { row, suggestion, suggestion_log_probability, .. } in &disputes {
        let suggestion = run.directory.get_layout().format_target(suggestion);
        let cells = [Cell::Text(&suggestion), Cell::Probability(suggestion_log_probability.exp())];
        writer.write_prediction(&run.format_item(&row.item), &row.target, &cells)?;
    }
    writer.finish()?;
    Ok(DisputeCounts { disputed_count: disputes.len(), checked_count: rows.len() })
}

/// `rows` holds the run's training rows and then its dev rows. An item's variants share a fold.
fn cross_validate_rows<'a>(run: &TrainedRun, rows: &'a [Row], observe: Observer) -> Result<Vec<Dispute<'a>>> {
    let (vocabulary, seed) = (&run.predictor.vocabulary, run.directory.get_seed());
    let GoldRows { train: training_rows, related, .. } = run.directory.read_gold()?;
    let ranks = assign_random_ranks(rows.iter().map(|row| &row.item), &mut seed.create_rng(RngStream::Dispute, 0));
    let get_fold = |row: &Row| ranks[&row.item] % FOLD_COUNT;
    let has_both_sides = |&fold: &usize| fold < ranks.len() && training_rows.iter().any(|row| get_fold(row) != fold);
    let encode_fold = |fold| {
        let rows = training_rows.iter().filter(|row| get_fold(row) != fold);
        (fold, TrainingSet::encode(vocabulary, rows, []).add_related_rows(vocabulary, &related))
    };
    let folds: Vec<(usize, TrainingSet)> = (0..FOLD_COUNT).filter(has_both_sides).map(encode_fold).collect();

    let member_settings = select_fold_members(&run.directory.read_round(0)?.members);
    let mut jobs = Vec::new();
    for (fold, data) in &folds {
        jobs.extend(member_settings.iter().enumerate().map(|(index, settings)| MemberJob {
            name: format!("fold-{fold}-{index}"),
            settings: settings.clone(),
            data,
            initial_weights: None,
            rng: seed.create_rng(RngStream::Dispute, fold * member_settings.len() + index + 1),
        }));
    }
    observe(Event::Planned { work: jobs.iter().map(|job| job.settings.count_training_rows()).sum() });
    let stop = Stop::default();
    let trained = Trainer::new(&run.backend, &run.predictor.workers, observe, &stop)
        .train_members(&jobs.iter().collect::<Vec<_>>(), |_, _| Ok::<_, Error>(()))?;

    let mut disputes = Vec::new();
    let fold_results = jobs.chunks(member_settings.len()).zip(trained.chunks(member_settings.len()));
    for ((fold, _), (fold_jobs, fold_weights)) in folds.iter().zip(fold_results) {
        let test_rows: Vec<&Row> = rows.iter().filter(|row| get_fold(row) == *fold).collect();
        let examples: Vec<Example> = test_rows.iter().map(|row| vocabulary.encode_row(row)).collect();
        let scores = fold_jobs.par_iter().zip(fold_weights).map(|(job, weights)| {
            let weights = weights.clone().ok_or(Error::AllDiverged(1))?;
            score_examples(&job.create_member(weights, &run.backend)?, &examples)
        });
        let scores_by_member: Vec<Vec<RowScores>> = scores.collect::<Result<_>>()?;
        disputes.extend(test_rows.into_iter().enumerate().filter_map(|(index, row)| {
            combine_if_unanimous(run, row, &scores_by_member.iter().map(|scores| &scores[index]).collect::<Vec<_>>())
        }));
    }
    Ok(disputes)
}

fn score_examples(member: &Member, examples: &[Example]) -> Result<Vec<RowScores>> {
    let mut results = Vec::new();
    for batch in examples.chunks(BATCH_SIZE) {
        let mut encoded = member.encode_batch(batch.iter().map(|example| &example.input))?;
        let gold_scores =
            encoded.score_targets(&batch.iter().map(|example| &example.target[..]).enumerate().collect::<Vec<_>>())?;
        for (candidates, gold_log_probability) in encoded.decode_nbest(1)?.into_iter().zip(gold_scores) {
            results.push(RowScores { best_candidate: candidates.into_iter().next(), gold_log_probability });
        }
    }
    Ok(results)
}

fn combine_if_unanimous<'a>(run: &TrainedRun, row: &'a Row, member_scores: &[&RowScores]) -> Option<Dispute<'a>> {
    let (target, member_count) = (&member_scores[0].best_candidate.as_ref()?.target, member_scores.len() as f32);
    let suggestion = run.predictor.vocabulary.decode_target(&row.item, target);
    let mut dispute = Dispute { row, suggestion, suggestion_log_probability: 0.0, gold_log_probability: 0.0 };
    for scores in member_scores {
        let candidate = scores.best_candidate.as_ref().filter(|candidate| candidate.target == *target)?;
        dispute.suggestion_log_probability += candidate.log_probability / member_count;
        dispute.gold_log_probability += scores.gold_log_probability / member_count;
    }
    Some(dispute)
}
