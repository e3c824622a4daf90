//! The round loop: train members into a pool, select an ensemble from it, label new items, and repeat.

use candle_core::Device;
use rayon::ThreadPool;

use super::context::{RunContext, run_in_directory};
use super::cross_validation::cross_validate;
use super::labeling::Labeler;
use super::pool::Pool;
use super::refit::refit_members;
use super::{Job, plan};
use crate::error::Result;
use crate::history::{RoundRecord, Summary};
use crate::nn::create_worker_pool;
use crate::progress::{Event, Observer};
use crate::store::Retention;

/// A later round selects from a larger pool, so it is kept unless an earlier one leads by more dev items than this.
const ROUND_TOLERANCE_ITEMS: f64 = 2.5;

/// Runs `job` into its run directory, or resumes it there. `observe` receives its progress.
///
/// A run is a function of its rows, recipe and seed. Resuming replays it from the start, and loads each member that is
/// already stored instead of training it.
pub fn train(job: &Job, device: &Device, observe: &(dyn Fn(Event) + Sync)) -> Result<Summary> {
    train_on_workers(job, (device, &create_worker_pool(job.threads)?), Retention::Selected, observe)
}

/// As [`train`], on workers that other runs may share. `job.threads` is ignored.
pub fn train_on_workers(
    job: &Job,
    (device, workers): (&Device, &ThreadPool),
    retention: Retention,
    observe: Observer,
) -> Result<Summary> {
    run_in_directory(job.read_spec(observe)?, job, (device, workers), retention, observe, run_rounds)
}

fn run_rounds(run: &RunContext) -> Result<Summary> {
    let mut labeler = Labeler::new(run, &run.spec.split.train);
    let last_round = plan::plan_run(run, labeler.count_unlabeled());

    let mut pool = Pool::new(run);
    let mut rounds: Vec<RoundRecord> = Vec::new();
    let (mut fold_observations, mut best_ensemble) = (Vec::new(), None);
    for round in 0..=last_round {
        let members = pool.add_members(&plan::plan_members(&run.spec.recipe, &rounds), &labeler.pseudo_labeled)?;
        let (record, dev_results) = pool.select_ensemble(round, members, labeler.pseudo_labeled.len());
        run.writer.save_round(&record, &labeler.pseudo_labeled)?;
        if round == 0 {
            fold_observations = cross_validate(run, &record.members, &dev_results.observations)?;
        }
        if rounds.iter().all(|earlier| is_within_tolerance(&record, earlier, run.dev.inputs.len())) {
            best_ensemble = Some(pool.calibrate_ensemble(&record, &dev_results, &fold_observations)?);
        }
        if let Some(ensemble) = &mut best_ensemble {
            ensemble.finished_round_count = round + 1;
            run.writer.save_ensemble(ensemble)?;
        }
        run.notify(Event::Round(&record));
        let selected = pool.get_members(&record.mask);
        rounds.push(record);
        if round == last_round {
            break;
        }
        let correction_count = labeler.label_items(&selected, dev_results.evidence_weights, round)?;
        let min_correction_count = run.spec.recipe.labeling.min_corrections_per_row * run.spec.split.train.len() as f64;
        // A stored later round takes precedence, since rounding on another device could change the count.
        if correction_count < min_correction_count && run.writer.directory.read_round(round + 1).is_err() {
            run.notify(Event::StoppedEarly { correction_count, min_correction_count });
            plan::skip_later_rounds(run, round, labeler.count_unlabeled());
            break;
        }
    }

    let mut ensemble = best_ensemble.expect("round 0 has no earlier round to lose to");
    if run.spec.split.is_held_out {
        ensemble.members = refit_members(run, &pool.get_members(&rounds[ensemble.round].mask), &ensemble)?;
    }
    run.finish(ensemble, rounds)
}

fn is_within_tolerance(later: &RoundRecord, earlier: &RoundRecord, dev_item_count: usize) -> bool {
    let accuracies = later.expected.zip(earlier.expected);
    accuracies.is_none_or(|(later, earlier)| (earlier - later) / 100.0 * dev_item_count as f64 <= ROUND_TOLERANCE_ITEMS)
}
