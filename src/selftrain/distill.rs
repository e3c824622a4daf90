//! Distillation: a run's ensemble labels many items, and one small member trains on them.

use std::path::Path;

use candle_core::Device;
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::Job;
use super::context::{DECODING_CHUNK_SIZE, RunContext, run_in_directory};
use super::plan::plan_members;
use super::pool::Pool;
use super::refit::refit_with_labels;
use crate::augment::{Splicer, recombine, select_items_to_label};
use crate::error::Result;
use crate::history::Summary;
use crate::inference::{Predictor, TrainedRun};
use crate::model::MemberSettings;
use crate::progress::{Event, Observer};
use crate::recipe::RecipeRequest;
use crate::rng::RngStream;
use crate::store::{Retention, RunDirectory, RunSpec, SavedEnsemble, read_common_permissions};
use crate::task::{Item, Row};

/// The student's directory stores at most this many of the user's unlabeled items.
const MAX_STORED_ITEMS: usize = 20_000;
/// The fraction of generated items that get a spliced source, since the student is used on new words.
const SPLICED_FRACTION: f64 = 0.9;

/// Distills the run in the directory `teacher` into `job.out`, which becomes an ordinary run directory.
///
/// The rows, the split and the seed are the teacher's. `job.unlabeled` replaces the teacher's unlabeled items.
pub fn distill(teacher: &Path, job: &Job, device: &Device, observe: Observer) -> Result<Summary> {
    let teacher = TrainedRun::load(teacher, job.threads, device)?;
    let queries = teacher.read_unlabeled(job.unlabeled.as_deref(), &job.reading, observe)?;
    let unlabeled: Vec<Item> = queries.into_iter().map(|query| query.item).collect();
    let spec = create_spec(&teacher.directory, &unlabeled, job)?;
    run_in_directory(spec, job, (device, &teacher.predictor.workers), Retention::Selected, observe, |run| {
        let RunSpec { recipe, gold, split, .. } = run.spec;
        let labeling_work = (teacher.predictor.members.len() * recipe.labeling.max_item_count) as u64;
        let stage_work = labeling_work + recipe.members.iter().map(MemberSettings::count_training_rows).sum::<u64>();
        observe(Event::Planned { work: if split.is_held_out { 2 * stage_work } else { stage_work } });

        // Held-out rows can evaluate the student only if its teacher has not trained on them either.
        let pseudo_labeled = generate_rows(run, &teacher.load_before_refit()?.0, &split.train, &unlabeled)?;
        let mut pool = Pool::new(run);
        let members = pool.add_members(&plan_members(recipe, &[]), &pseudo_labeled)?;
        let (record, dev_results) = pool.select_ensemble(0, members, pseudo_labeled.len());
        run.writer.save_round(&record, &[])?;
        observe(Event::Round(&record));
        // The teacher's folds show how overconfident members are on this data, but not how accurate the student is.
        let fold_observations = teacher.directory.read_fold_observations()?.unwrap_or_default();
        let estimates = pool.calibrate_ensemble(&record, &dev_results, &[])?.estimates;
        let mut ensemble =
            SavedEnsemble { estimates, ..pool.calibrate_ensemble(&record, &dev_results, &fold_observations)? };
        if split.is_held_out {
            let pseudo_labeled = generate_rows(run, &teacher.predictor, &gold.train, &unlabeled)?;
            ensemble.members = refit_with_labels(run, &pool.get_members(&record.mask), &pseudo_labeled)?;
        }
        run.finish(ensemble, vec![record])
    })
}

fn create_spec(teacher: &RunDirectory, unlabeled: &[Item], job: &Job) -> Result<RunSpec> {
    let gold = teacher.read_gold()?;
    let settings =
        job.settings.iter().cloned().chain([format!("dev_items={}", teacher.read_recipe()?.max_dev_item_count)]);
    let recipe_request = RecipeRequest::load(job.config.as_deref().unwrap_or("distilled"), settings.collect())?;
    Ok(RunSpec {
        seed: teacher.get_seed(),
        layout: teacher.get_layout().clone(),
        recipe: recipe_request.resolve(teacher.get_layout().task, gold.train.len())?,
        recipe_request,
        split: teacher.read_split(&gold)?,
        gold,
        unlabeled: unlabeled.iter().take(MAX_STORED_ITEMS).cloned().collect(),
        vocabulary: teacher.read_vocabulary()?,
        notation: teacher.read_notation()?,
        teacher: Some(teacher.compute_fingerprint(unlabeled)?),
        permissions: read_common_permissions([&teacher.get_gold_path()].into_iter().chain(&job.unlabeled)),
    })
}

/// Labels items with `teacher`. Up to half are from `unlabeled`, and the rest are generated from `training_rows`.
fn generate_rows(run: &RunContext, teacher: &Predictor, training_rows: &[Row], unlabeled: &[Item]) -> Result<Vec<Row>> {
    let max_count = run.spec.recipe.labeling.max_item_count;
    let rng = &mut run.spec.seed.create_rng(RngStream::Unlabeled, 0);
    let known: Vec<&Item> = training_rows.iter().map(|row| &row.item).collect();
    let (recombined, splicer) = (recombine(&known, max_count, rng), Splicer::new(&known));
    // A small training set has few distinct splices, so the number of attempts is limited.
    let generated = (0..3 * max_count).filter_map(|_| {
        let item = recombined.choose(rng)?;
        if rng.random_bool(SPLICED_FRACTION) { splicer.splice(item, rng) } else { Some(item.clone()) }
    });
    let items = unlabeled.iter().take(max_count / 2).cloned().chain(generated);
    let items = select_items_to_label(items, run.spec.gold.iter_rows(), &run.spec.vocabulary, max_count);
    run.notify(Event::Unlabelled { items: items.len() });

    let mut rows = Vec::new();
    for chunk in items.chunks(DECODING_CHUNK_SIZE) {
        rows.extend(chunk.iter().cloned().zip(teacher.targets(chunk)?).map(|(item, target)| Row { item, target }));
        run.trainer.report_work((teacher.members.len() * chunk.len()) as u64)?;
    }
    Ok(rows)
}
