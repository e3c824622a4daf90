//! Predicts the other cells of lemmas whose forms a run never saw.
//!
//! Most of what such forms tell is learned only by training on them, so two small members are trained in memory, on
//! the run's rows and the given ones. They predict a cell from the lemma and from its most predictive known forms.
//! Those predictions are mixed with the run's own.

use std::collections::HashSet;

use rayon::prelude::*;

use super::mixture::Mixture;
use super::{Answer, EnsembleDecoder, Predictor, TrainedRun};
use crate::cancellation::Stop;
use crate::dataset::{Input, KnownForms, QueryKind, Vocabulary};
use crate::ensemble::{Combination, Ensemble, UNSEEN_FEATURE_LIMIT};
use crate::error::{Error, Result};
use crate::model::{Member, MemberSettings};
use crate::recipe::{MAX_BEAM_WIDTH, RecipeRequest};
use crate::rng::RngStream;
use crate::task::{Item, Row};
use crate::train::{MemberJob, Trainer, TrainingSet};

/// The number of known forms that a cell is predicted from, beside the lemma.
const SOURCE_FORM_COUNT: usize = 2;
/// Added to the weight of the lemma as a source. Members train on it far more often than on any one other cell.
const LEMMA_WEIGHT_BONUS: f32 = 0.3;
/// The accuracy that is assumed for a run without an estimate.
const DEFAULT_RUN_ACCURACY: f32 = 0.5;
/// The given rows are repeated until they match the run's rows in number, but at most this often.
const MAX_REPEAT_COUNT: usize = 10;
/// The run's rows beyond this many do not lengthen the training, so that the time depends on the input alone.
const MAX_SCHEDULED_ROW_COUNT: usize = 3000;

pub struct Completer<'a> {
    predictor: &'a Predictor,
    /// Given forms often have characters that the run's vocabulary lacks.
    vocabulary: Vocabulary,
    known_forms: KnownForms,
    members: Vec<Member>,
    given_lemmas: HashSet<String>,
    run_accuracy: f32,
}

impl<'a> Completer<'a> {
    /// Trains on `given_rows`, whose items are normalized. `None` if they are all among the run's training rows.
    pub fn train(run: &'a TrainedRun, given_rows: &[Row]) -> Result<Option<Self>> {
        let predictor = &run.predictor;
        let is_new = |row: &&Row| {
            let answers = predictor.gold_lookup.get(&row.item).unwrap_or_default();
            answers.iter().all(|answer| answer.target != predictor.vocabulary.restore_unicode_form(&row.target))
        };
        let given: Vec<&Row> = given_rows.iter().filter(is_new).collect();
        if given.is_empty() {
            return Ok(None);
        }
        // A given form replaces the run's form of the same cell.
        let (mut run_rows, given_items) =
            (run.directory.read_gold()?.train, HashSet::<_>::from_iter(given.iter().map(|row| &row.item)));
        run_rows.retain(|row| !given_items.contains(&row.item));
        let rows: Vec<Row> = run_rows.iter().chain(given.iter().copied()).cloned().collect();
        let spelling = predictor.vocabulary.spelling.clone();
        let vocabulary = Vocabulary { spelling, ..Vocabulary::from_rows(predictor.get_task(), &rows) };
        let repeated = given.repeat((run_rows.len() / given.len()).clamp(1, MAX_REPEAT_COUNT));
        let data = TrainingSet::encode(&vocabulary, run_rows.iter().chain(repeated), []);

        let row_count = rows.len().min(given.len().max(MAX_SCHEDULED_ROW_COUNT));
        let recipe = RecipeRequest::load("completion", Vec::new())?.resolve(predictor.get_task(), row_count)?;
        let members = train_members(run, recipe.members, &data)?;
        let given_lemmas = given.iter().map(|row| row.item.source.clone()).collect();
        Ok(Some(Self {
            predictor,
            known_forms: data.index_known_forms(),
            vocabulary,
            members,
            given_lemmas,
            run_accuracy: read_run_accuracy(run)?,
        }))
    }

    /// Returns up to `max_count` answers for each of the normalized `items`, which have no gold form.
    pub fn predict(&self, items: &[Item], max_count: usize) -> Result<Vec<Vec<Answer>>> {
        let inputs: Vec<Input> = items.iter().map(|item| self.vocabulary.encode_item(item)).collect();
        let run_weights = inputs.iter().map(|input| self.known_forms.estimate_predictability(None, &input.features));
        let run_weights: Vec<f32> = run_weights.collect();
        let mut mixtures = self.predictor.workers.install(|| self.mix_sources(items, &inputs, max_count))?;

        // The run's ensemble is the slowest source, and can change only about a tenth of the answers.
        let is_undecided = |&index: &usize| !mixtures[index].is_decided(run_weights[index]);
        let indices: Vec<usize> = (0..items.len()).filter(is_undecided).collect();
        let undecided_items: Vec<Item> = indices.iter().map(|&index| items[index].clone()).collect();
        let mut answers = vec![Vec::new(); items.len()];
        for (index, prediction) in indices.into_iter().zip(self.predictor.predict(&undecided_items, max_count)?) {
            match self.applies_to(&items[index]) {
                true => mixtures[index].add_answers(prediction.answers, run_weights[index]),
                false => answers[index] = prediction.answers,
            }
        }
        for (index, mixture) in mixtures.into_iter().enumerate().filter(|&(index, _)| self.applies_to(&items[index])) {
            let form_count = self.known_forms.count_forms(&inputs[index]);
            answers[index] = mixture.rank_answers(max_count, form_count, self.run_accuracy);
            if !self.vocabulary.has_features(&items[index]) {
                answers[index].iter_mut().for_each(|answer| answer.probability *= UNSEEN_FEATURE_LIMIT);
            }
        }
        Ok(answers)
    }

    /// Whether the given rows have the lemma of `item`, or a feature of it that the run lacks.
    /// Any other item gets the run's own answers.
    fn applies_to(&self, item: &Item) -> bool {
        self.given_lemmas.contains(&item.source)
            || (self.vocabulary.has_features(item) && !self.predictor.vocabulary.has_features(item))
    }

    /// Mixes the members' predictions from the lemma and from known forms, each weighted by its predictability.
    fn mix_sources(&self, items: &[Item], inputs: &[Input], max_count: usize) -> Result<Vec<Mixture>> {
        let list_sources = |(index, input): (usize, &Input)| {
            let lemma_weight = self.known_forms.estimate_predictability(None, &input.features) + LEMMA_WEIGHT_BONUS;
            let sources = [(input.clone(), lemma_weight)].into_iter();
            let sources = sources.chain(self.known_forms.list_inputs(input, SOURCE_FORM_COUNT));
            sources.map(move |(input, weight)| (input, (index, weight)))
        };
        let selected = inputs.par_iter().enumerate().filter(|&(index, _)| self.applies_to(&items[index]));
        let (source_inputs, origins): (Vec<Input>, Vec<_>) = selected.flat_map_iter(list_sources).unzip();

        let (members, combination) = (self.members.iter().collect(), Combination::CrossScore);
        let beam_width = max_count.clamp(1, MAX_BEAM_WIDTH);
        let decoder = EnsembleDecoder { members, beam_width, combination, exits_early: false, reranker: None };
        let ensemble = Ensemble::new(self.members.iter().map(|_| 1.0), combination);
        let mut mixtures: Vec<Mixture> = items.iter().map(|_| Mixture::default()).collect();
        for ((index, weight), candidates) in origins.into_iter().zip(decoder.decode_inputs(&source_inputs)?) {
            let create_answer = |(target, score): (usize, f32)| Answer {
                target: self.vocabulary.decode_target(&items[index], &candidates.targets[target]),
                probability: score.exp(),
            };
            mixtures[index]
                .add_answers(ensemble.rank_targets(&candidates).targets.into_iter().map(create_answer), weight);
        }
        Ok(mixtures)
    }
}

/// The run's expected accuracy on new lemmas, as a fraction.
fn read_run_accuracy(run: &TrainedRun) -> Result<f32> {
    let estimates = run.directory.read_ensemble()?.estimates.unwrap_or_default();
    let estimate = estimates.iter().find(|estimate| estimate.kind == QueryKind::NewSource);
    Ok(estimate.map_or(DEFAULT_RUN_ACCURACY, |estimate| estimate.accuracy as f32 / 100.0))
}

/// The members read the inputs that they are given, and select no known form themselves.
fn train_members(run: &TrainedRun, settings: Vec<MemberSettings>, data: &TrainingSet) -> Result<Vec<Member>> {
    let create_job = |(index, settings)| MemberJob {
        name: format!("completion-{index}"),
        settings,
        data,
        initial_weights: None,
        rng: run.directory.get_seed().create_rng(RngStream::Completion, index),
    };
    let jobs: Vec<MemberJob> = settings.into_iter().enumerate().map(create_job).collect();
    let trained = Trainer::new(&run.backend, &run.predictor.workers, &|_| (), &Stop::default())
        .train_members(&Vec::from_iter(&jobs), |_, _| Ok::<_, Error>(()))?;
    let trained = jobs.iter().zip(trained);
    let members = trained
        .filter_map(|(job, weights)| Some(Member::new(job.settings.clone(), data.alphabets, weights?, &run.backend)));
    Ok(members.collect::<candle_core::Result<_>>()?)
}
