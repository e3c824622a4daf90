//! The step loop of one member: a fixed number of Adam steps, with linear warmup and linear decay to zero.

use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;

use super::TrainError;
use super::sampler::{MixtureSampler, Role, TrainingSet, TrainingSource};
use crate::augment::Hallucinator;
use crate::dataset::{Example, KnownForms};
use crate::model::{MemberSettings, Model, TrainingGraph, TrainingSettings};
use crate::nn::{AdamStep, Backend, Batch, Variables, Weights};

/// The steps between two checks for divergence on the CPU. On a GPU a check would wait for the device, so the only
/// one is after the last step.
const DIVERGENCE_CHECK_INTERVAL: usize = 100;

/// Trains from `initial_weights`, or from random ones. Returns `None` if a gradient becomes NaN or infinite.
/// An error from `after_step` ends the training.
pub fn train_member(
    settings: &MemberSettings,
    (data, backend): (&TrainingSet, &Backend),
    initial_weights: Option<&Weights>,
    mut rng: ChaCha8Rng,
    after_step: impl Fn() -> Result<(), TrainError>,
) -> Result<Option<Weights>, TrainError> {
    let alphabets = &settings.convert_alphabets(data.alphabets);
    let convert_source = |source: &TrainingSource| TrainingSource {
        role: source.role,
        examples: source.examples.iter().map(|example| settings.convert_example(example, data.alphabets)).collect(),
    };
    let is_used = |source: &&TrainingSource| source.role != Role::Related || settings.uses_related_rows();
    let mut sources: Vec<TrainingSource> = data.sources.iter().filter(is_used).map(convert_source).collect();
    if settings.bootstrap {
        let gold = &mut sources[0].examples;
        *gold = (0..gold.len()).filter_map(|_| gold.choose(&mut rng).cloned()).collect();
    }
    let initial_weights = match initial_weights {
        _ if !settings.is_neural() => {
            let examples: Vec<Example> = sources.iter().flat_map(|source| &source.examples).cloned().collect();
            settings.compute_constants(&examples, alphabets)?
        }
        Some(weights) => weights.clone(),
        None => {
            let gold = sources.iter().filter(|source| source.role != Role::PseudoLabeled);
            settings.compute_constants(&Vec::from_iter(gold.flat_map(|source| source.examples.clone())), alphabets)?
        }
    };
    let known_forms =
        settings.uses_known_forms().then(|| KnownForms::new(&sources[0].examples, data.alphabets.feature_count));
    let variables = Variables::new(initial_weights, rng.random());
    let model = settings.build_model(alphabets, variables.create_var_builder())?;
    let (Model::Neural(network), Some(settings)) = (model, &settings.training) else {
        return Ok(Some(variables.to_weights()));
    };

    let training = TrainingGraph::new(&*network);
    let mut trainer = training.create_trainer(backend)?;
    let batches = Batches {
        settings,
        training: &training,
        hallucinator: &Hallucinator::new(alphabets),
        known_forms: known_forms.as_ref(),
        sampler: MixtureSampler::new(&sources, settings),
        rng,
        step_index: 0,
    };
    trainer.reserve(&mut batches.clone());
    for (step_index, batch) in batches.enumerate() {
        trainer.step(&batch)?;
        let remaining = settings.step_count - step_index;
        let is_check_due = remaining == 0 || (!backend.is_gpu() && remaining.is_multiple_of(DIVERGENCE_CHECK_INTERVAL));
        if is_check_due && trainer.has_diverged()? {
            return Ok(None);
        }
        after_step()?;
    }
    trainer.store_parameters()?;
    Ok(Some(variables.to_rounded_weights()?))
}

/// The collated batch of every step. A clone yields the same batches.
#[derive(Clone)]
struct Batches<'a> {
    settings: &'a TrainingSettings,
    training: &'a TrainingGraph<'a>,
    hallucinator: &'a Hallucinator,
    /// In the member's direction, which changes no predictability.
    known_forms: Option<&'a KnownForms>,
    sampler: MixtureSampler<'a>,
    rng: ChaCha8Rng,
    step_index: usize,
}

impl Batches<'_> {
    fn sample_example(&mut self) -> Example {
        let mut example = self.sampler.next_example(&mut self.rng).clone();
        if let Some(forms) = self.known_forms
            && self.rng.random::<f32>() < self.settings.known_form_probability
        {
            example.input = forms.sample_input(&example.input, &mut self.rng);
        }
        if self.rng.random::<f32>() < self.settings.hallucination_probability {
            self.hallucinator.resample_stem(&mut example, &mut self.rng);
        }
        example
    }
}

impl Iterator for Batches<'_> {
    type Item = Batch;

    fn next(&mut self) -> Option<Batch> {
        // One extra step has a learning rate of zero. Its gradient shows whether the last update diverged.
        let TrainingSettings {
            step_count,
            batch_size,
            learning_rate: peak_rate,
            warmup_fraction,
            betas,
            weight_decay,
            ..
        } = *self.settings;
        if self.step_index > step_count {
            return None;
        }
        let examples: Vec<Example> = (0..batch_size).map(|_| self.sample_example()).collect();
        let progress = (self.step_index as f64 + 0.5) / step_count as f64;
        let learning_rate = peak_rate * (progress / warmup_fraction).min(1.0 - progress).max(0.0);
        let adam_step = AdamStep::with_betas(self.step_index, learning_rate, weight_decay, betas);
        self.step_index += 1;
        Some(self.training.collate(&examples, &mut self.rng, adam_step))
    }
}
