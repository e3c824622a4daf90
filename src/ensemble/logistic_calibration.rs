//! The confidence in an item's best target: a logistic regression (Platt 1999) on the members' probabilities for it
//! and on what is new in the item.
//!
//! A run has too few observations to fit it from scratch, so it starts from weights that were fitted across languages.
//! `docs/results.md` says on which data.

use std::collections::HashMap;

use super::{Evidence, MemberProbabilities, Observation};
use crate::dataset::{Novelty, QueryKind};

const TERM_COUNT: usize = 8;
type Weights = [f64; TERM_COUNT];

/// The terms that multiply the log-odds of the mean probability. Their weights stay at least [`MIN_SLOPE`].
const SLOPE_TERMS: std::ops::Range<usize> = 1..4;
const MIN_SLOPE: f64 = 0.05;

/// The typical weights for new sources, for a run's ensemble, in the order of [`compute_terms`].
const ENSEMBLE_PRIOR: Weights = [-2.6, 0.79, 0.74, 0.86, 0.41, 0.36, -2.4, 0.08];
/// What those weights gain if all of the ensemble's training rows are self-labeled.
const SELF_TRAINING_SHIFT: Weights = [1.25, 0.0, 0.0, 0.0, -0.19, 0.0, 0.0, 0.0];
/// The typical weights for new sources, for the two members of a cross-validation fold.
const FOLD_PRIOR: Weights = [-0.57, 1.35, 0.45, 0.42, 0.0, -0.06, -2.02, -0.14];
/// What the intercept for known sources typically gains over that for new ones.
const KNOWN_SOURCE_INTERCEPT: f64 = 0.7;
/// The standard deviation of each weight for new sources, across data sets.
const NEW_SOURCE_DEVIATIONS: Weights = [0.25, 0.2, 0.12, 0.2, 0.1, 0.5, 0.8, 0.3];
/// The standard deviation of each weight for known sources, given that for new ones.
const KNOWN_SOURCE_DEVIATIONS: Weights = [0.6, 0.3, 0.25, 0.3, 0.1, 0.8, 0.8, 0.3];
/// The factor by which the deviations widen for the dev items, if no folds have adapted the prior to the data set.
const NO_FOLD_DEVIATION_FACTOR: f64 = 1.5;
/// The assumed correlation between the outcomes of items that share a new lemma or a held-out feature set.
const CLUSTER_CORRELATION: f64 = 0.1;

/// The highest confidence for an item with an unseen feature, which the members ignore.
pub const UNSEEN_FEATURE_LIMIT: f32 = 0.5;
/// The highest confidence for an item with an unseen character, which the members can only copy or skip.
const UNSEEN_CHARACTER_LIMIT: f32 = 0.75;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LogisticCalibration {
    pub new_source_weights: Weights,
    pub known_source_weights: Weights,
    /// The effective number of independent observations. With `n`, no confidence exceeds `(n + 1) / (n + 2)`.
    pub observation_count: usize,
    /// The highest confidence for an item with an unseen feature, and for one with an unseen character.
    pub unseen_limits: [f32; 2],
}

impl LogisticCalibration {
    /// Fits the weights for new sources first. Those for known sources start from them, and never influence them.
    pub fn fit(evidence: &Evidence) -> Self {
        let prior = std::array::from_fn(|term| {
            ENSEMBLE_PRIOR[term] + SELF_TRAINING_SHIFT[term] * evidence.self_labeled_fraction
        });
        let mut priors = fit_query_kind(evidence, QueryKind::NewSource, [FOLD_PRIOR, prior], NEW_SOURCE_DEVIATIONS);
        let new_source_weights = priors[1];
        priors.iter_mut().for_each(|prior| prior[0] += KNOWN_SOURCE_INTERCEPT);
        let [_, known_source_weights] =
            fit_query_kind(evidence, QueryKind::KnownSource, priors, KNOWN_SOURCE_DEVIATIONS);
        // Held-out dev items also occur in the folds, so the two counts are not added.
        let [fold_count, dev_count] = [evidence.folds, evidence.dev]
            .map(|observations| compute_sample_weights(&Vec::from_iter(observations)).iter().sum::<f64>());
        Self {
            new_source_weights,
            known_source_weights,
            observation_count: fold_count.max(dev_count).round() as usize,
            unseen_limits: [UNSEEN_FEATURE_LIMIT, UNSEEN_CHARACTER_LIMIT],
        }
    }

    pub fn compute_confidence(self, probabilities: MemberProbabilities, novelty: Novelty) -> f32 {
        let weights = if novelty.is_new_source { self.new_source_weights } else { self.known_source_weights };
        let odds_against = (-compute_log_odds(&weights, &compute_terms(probabilities, novelty))).exp();
        let confidence = (1.0 / (1.0 + odds_against + 1.0 / (self.observation_count + 1) as f64)) as f32;
        let limits = self.unseen_limits.into_iter().zip([novelty.has_unseen_feature, novelty.has_unseen_character]);
        limits.filter(|&(_, applies)| applies).fold(confidence, |confidence, (limit, _)| confidence.min(limit))
    }
}

/// Returns a function that gives the probability that a fold's prediction for a new source is correct.
pub(super) fn fit_fold_confidence(folds: &[Observation]) -> impl Fn(&Observation) -> f64 + use<> {
    let samples: Vec<_> = folds.iter().filter(|observation| observation.novelty.is_new_source).collect();
    let weights = fit_weights(&samples, FOLD_PRIOR, NEW_SOURCE_DEVIATIONS);
    move |sample| {
        1.0 / (1.0 + (-compute_log_odds(&weights, &compute_terms(sample.probabilities, sample.novelty))).exp())
    }
}

fn compute_terms(probabilities: MemberProbabilities, novelty: Novelty) -> Weights {
    let to_log_odds =
        |probability: f32| ((f64::from(probability) + 1e-4) / (1.0 - f64::from(probability.min(1.0)) + 1e-4)).ln();
    let log_odds = to_log_odds(probabilities.mean);
    [
        1.0,
        // Piecewise linear, with knots at probabilities of 50% and 95%.
        log_odds.min(0.0),
        log_odds.clamp(0.0, 3.0),
        log_odds.max(3.0) - 3.0,
        // A few weak members lower the mean even where the ensemble is reliable.
        to_log_odds(probabilities.max) - log_odds,
        f64::from(novelty.is_new_feature_set),
        f64::from(novelty.has_unseen_feature),
        f64::from(novelty.has_unseen_character),
    ]
}

fn compute_log_odds(weights: &Weights, terms: &Weights) -> f64 {
    weights.iter().zip(terms).map(|(weight, term)| weight * term).sum()
}

/// Returns the weights of the folds and of the ensemble for `kind`, given their priors in that order. The ensemble's
/// prior is shifted as far as the folds deviate from theirs, and is then fitted to the dev items.
fn fit_query_kind(
    evidence: &Evidence,
    kind: QueryKind,
    [fold_prior, prior]: [Weights; 2],
    deviations: Weights,
) -> [Weights; 2] {
    let folds: Vec<_> = evidence.folds.iter().filter(|observation| kind.includes(observation.novelty)).collect();
    let fold_weights = fit_weights(&folds, fold_prior, deviations);
    let shifted_prior = std::array::from_fn(|term| prior[term] + fold_weights[term] - fold_prior[term]);
    let factor = if folds.is_empty() { NO_FOLD_DEVIATION_FACTOR } else { 1.0 };
    let dev_deviations = deviations.map(|deviation| factor * deviation);
    [fold_weights, fit_weights(&evidence.list_independent_dev(kind), shifted_prior, dev_deviations)]
}

/// Returns the maximum a posteriori weights under a Gaussian prior.
fn fit_weights(observations: &[&Observation], prior: Weights, deviations: Weights) -> Weights {
    const SWEEP_COUNT: usize = 60;
    const MAX_STEP: f64 = 0.3;
    let sample_weights = compute_sample_weights(observations);
    let terms: Vec<Weights> =
        observations.iter().map(|sample| compute_terms(sample.probabilities, sample.novelty)).collect();
    let mut weights = prior;
    // Coordinate-wise Newton steps.
    for term in (0..TERM_COUNT).cycle().take(SWEEP_COUNT * TERM_COUNT) {
        let mut curvature = deviations[term].powi(-2);
        let mut gradient = (prior[term] - weights[term]) * curvature;
        for ((observation, terms), sample_weight) in observations.iter().zip(&terms).zip(&sample_weights) {
            if terms[term] != 0.0 {
                let probability = 1.0 / (1.0 + (-compute_log_odds(&weights, terms)).exp());
                gradient += sample_weight * terms[term] * (f64::from(observation.is_correct) - probability);
                curvature += sample_weight * terms[term].powi(2) * probability * (1.0 - probability);
            }
        }
        let min_weight = if SLOPE_TERMS.contains(&term) { MIN_SLOPE } else { f64::MIN };
        weights[term] = (weights[term] + (gradient / curvature).clamp(-MAX_STEP, MAX_STEP)).max(min_weight);
    }
    weights
}

/// The inverse of each observation's design effect, so that the many cells of one lemma do not count as independent.
fn compute_sample_weights(observations: &[&Observation]) -> Vec<f64> {
    let clusters = observations.iter().map(|observation| {
        let dev_kind = if observation.novelty.is_new_source { QueryKind::NewSource } else { QueryKind::KnownSource };
        observation.held_out_as.unwrap_or(dev_kind).get_unit(&observation.item)
    });
    let mut cluster_sizes: HashMap<_, f64> = HashMap::new();
    clusters.clone().for_each(|cluster| *cluster_sizes.entry(cluster).or_default() += 1.0);
    clusters.map(|cluster| 1.0 / (1.0 + (cluster_sizes[&cluster] - 1.0) * CLUSTER_CORRELATION)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const NEW_SOURCE: Novelty = Novelty {
        is_new_source: true,
        is_new_feature_set: false,
        has_unseen_feature: false,
        has_unseen_character: false,
    };

    fn compute_confidence(dev: &[Observation], folds: &[Observation], probability: f32, novelty: Novelty) -> f32 {
        let calibration = LogisticCalibration::fit(&Evidence { dev, folds, self_labeled_fraction: 0.0 });
        calibration.compute_confidence(MemberProbabilities { mean: probability, max: probability }, novelty)
    }

    #[test]
    fn confidence_matches_the_dev_accuracy_at_each_probability() {
        let groups = [(0.1, 0.15), (0.5, 0.3), (0.99, 0.95)];
        let create_group =
            |(probability, accuracy)| Observation::create_sample((2000, 1), accuracy, probability, NEW_SOURCE);
        let dev: Vec<_> = groups.into_iter().flat_map(create_group).collect();
        for (probability, accuracy) in groups {
            let confidence = compute_confidence(&dev, &[], probability, NEW_SOURCE);
            assert!((f64::from(confidence) - accuracy).abs() < 0.02, "{confidence} for {accuracy}");
        }
    }

    #[test]
    fn accuracy_on_known_lemmas_does_not_raise_confidence_in_new_ones() {
        let dev = Observation::create_sample((200, 1), 0.97, 0.95, Novelty::default());
        let mut folds = Observation::create_sample((30, 20), 0.3, 0.95, NEW_SOURCE);
        folds.iter_mut().for_each(|observation| observation.held_out_as = Some(QueryKind::NewSource));
        let [known, new] =
            [Novelty::default(), NEW_SOURCE].map(|novelty| compute_confidence(&dev, &folds, 0.95, novelty));
        assert!(known > 0.9 && new < 0.5, "{known} {new}");
    }

    #[test]
    fn unseen_feature_or_character_limits_confidence_whatever_the_evidence() {
        let [feature, character] = [true, false].map(|has_unseen_feature| Novelty {
            has_unseen_feature,
            has_unseen_character: !has_unseen_feature,
            ..NEW_SOURCE
        });
        for (novelty, limit) in [(feature, 0.5), (character, 0.75)] {
            assert_eq!(
                compute_confidence(&Observation::create_sample((500, 1), 1.0, 1.0, novelty), &[], 1.0, novelty),
                limit
            );
        }
    }

    #[test]
    fn confidence_is_at_most_one_half_without_observations() {
        assert!(compute_confidence(&[], &[], 1.0, NEW_SOURCE) <= 0.5);
    }
}
