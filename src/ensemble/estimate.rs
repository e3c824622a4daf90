//! Estimates the accuracy on each kind of query, with a confidence interval.

use std::collections::{BTreeMap, BTreeSet};

use statrs::distribution::{ContinuousCDF, StudentsT};

use super::logistic_calibration::fit_fold_confidence;
use super::{Evidence, Observation};
use crate::dataset::QueryKind;

/// With this many sampling units among the dev items, an estimate ignores the cross-validation folds.
const SUFFICIENT_DEV_UNIT_COUNT: usize = 100;
/// With fewer sampling units than this, there is no estimate.
const MIN_UNIT_COUNT: usize = 3;

/// The typical error of the folds' mean calibrated confidence that does not come from sampling, as a fraction.
const CONFIDENCE_BIAS: f64 = 0.04;
/// The log-odds of accuracy that a run's ensemble gains over the two members of a fold, which train on fewer rows.
const ENSEMBLE_GAIN: f64 = 0.05;
/// The further log-odds that it gains if all of its training rows are self-labeled.
const SELF_TRAINING_GAIN: f64 = 0.4;
/// The standard deviation of the gain across data sets, in log-odds. It widens the interval on both sides.
const GAIN_UNCERTAINTY: f64 = 0.2;

/// The accuracy to expect on one kind of query. All figures are percentages.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct AccuracyEstimate {
    /// The queries that it applies to.
    pub kind: QueryKind,
    /// The point estimate.
    pub accuracy: f64,
    /// The lower and upper bounds of its 95% interval.
    pub interval: (f64, f64),
    /// The number of distinct lemmas or words, cells, or feature sets that it was measured on.
    pub unit_count: usize,
}

/// Whether `dev` alone measures `kind` well enough.
pub fn has_sufficient_dev_items(kind: QueryKind, dev: &[Observation]) -> bool {
    let samples = dev.iter().filter(|observation| kind.includes(observation.novelty));
    samples.map(|observation| kind.get_unit(&observation.item)).collect::<BTreeSet<_>>().len()
        >= SUFFICIENT_DEV_UNIT_COUNT
}

/// `None` if `evidence` has too few items of this kind.
///
/// The dev items measure the ensemble itself, so they are used alone if they suffice or if the folds contradict them.
pub fn estimate_accuracy(kind: QueryKind, evidence: &Evidence) -> Option<AccuracyEstimate> {
    let gain = SELF_TRAINING_GAIN * evidence.self_labeled_fraction + ENSEMBLE_GAIN;
    // With few lemmas, the folds' calibrated confidence has less sampling noise than their accuracy.
    let get_fold_confidence = fit_fold_confidence(evidence.folds);
    let get_value = |sample: &Observation| match (kind, sample.held_out_as) {
        (QueryKind::NewSource, Some(_)) => get_fold_confidence(sample),
        _ => f64::from(sample.is_correct),
    };
    let estimate = |samples: &[&Observation]| estimate_from_samples(kind, samples, get_value, gain);
    let dev: Vec<&Observation> = evidence.dev.iter().filter(|observation| kind.includes(observation.novelty)).collect();
    let folds = select_fold_samples(kind, evidence.folds);
    let (dev_estimate, fold_estimate) = (estimate(&dev), estimate(&folds));
    let are_disjoint =
        |(a, b): (AccuracyEstimate, AccuracyEstimate)| a.interval.1 < b.interval.0 || b.interval.1 < a.interval.0;
    if has_sufficient_dev_items(kind, evidence.dev) || dev_estimate.zip(fold_estimate).is_some_and(are_disjoint) {
        return dev_estimate;
    }
    estimate(&[evidence.list_independent_dev(kind), folds].concat())
}

/// An item whose feature set the folds removed on purpose is a sample only of new feature sets. Counting it for another
/// kind of query would overstate how often a feature set is new.
fn select_fold_samples(kind: QueryKind, folds: &[Observation]) -> Vec<&Observation> {
    let removed = folds.iter().filter(|observation| observation.held_out_as == Some(QueryKind::NewFeatureSet));
    let removed_sets: BTreeSet<_> = removed.map(|observation| &observation.item.features).collect();
    let is_sample = |Observation { novelty, item, .. }: &&Observation| {
        let has_removed_set = novelty.is_new_feature_set && removed_sets.contains(&item.features);
        kind.includes(*novelty) && (kind == QueryKind::NewFeatureSet || !has_removed_set)
    };
    folds.iter().filter(is_sample).collect()
}

/// The interval is from the samples' outcomes. The noisier those are, the closer the estimate is to the mean of `get_value`.
/// `fold_gain` is the log-odds that is added for the samples that come from folds.
fn estimate_from_samples(
    kind: QueryKind,
    samples: &[&Observation],
    get_value: impl Fn(&Observation) -> f64,
    fold_gain: f64,
) -> Option<AccuracyEstimate> {
    // For each unit: its number of observations, and the number of those that are correct.
    let mut units: BTreeMap<_, (f64, f64)> = BTreeMap::new();
    for sample in samples {
        let (count, correct_count) = units.entry(kind.get_unit(&sample.item)).or_default();
        *count += 1.0;
        *correct_count += f64::from(sample.is_correct);
    }
    if units.len() < MIN_UNIT_COUNT {
        return None;
    }
    let (unit_count, sample_count) = (units.len() as f64, samples.len() as f64);
    let accuracy = units.values().map(|unit| unit.1).sum::<f64>() / sample_count;

    // The cluster-robust variance, expressed as a number of independent items.
    let squared_residuals = units.values().map(|(count, correct_count)| (correct_count - accuracy * count).powi(2));
    let variance = squared_residuals.sum::<f64>() / sample_count.powi(2) * unit_count / (unit_count - 1.0);
    let effective_count = if variance > 0.0 { accuracy * (1.0 - accuracy) / variance } else { unit_count };
    let quantile = StudentsT::new(0.0, 1.0, unit_count - 1.0).expect("there are several units").inverse_cdf(0.975);
    let (low, high) = compute_wilson_interval(accuracy, effective_count.min(sample_count), quantile);

    let fold_fraction = samples.iter().filter(|sample| sample.held_out_as.is_some()).count() as f64 / sample_count;
    let gain = fold_fraction * fold_gain;
    let to_percentage =
        |fraction: f64, log_odds: f64| 100.0 * fraction / (fraction + (1.0 - fraction) * (-log_odds).exp());
    let margin = fold_fraction * GAIN_UNCERTAINTY;
    let interval = (to_percentage(low, -margin), to_percentage(high, gain + margin));
    let mean_value = samples.iter().map(|sample| get_value(sample)).sum::<f64>() / sample_count;
    let value_weight = variance / (variance + CONFIDENCE_BIAS.powi(2));
    let point = accuracy + value_weight * (mean_value - accuracy);
    Some(AccuracyEstimate {
        kind,
        accuracy: to_percentage(point, gain).clamp(interval.0, interval.1),
        interval,
        unit_count: units.len(),
    })
}

/// Wilson's score interval around a `fraction` of `count` independent items.
fn compute_wilson_interval(fraction: f64, count: f64, quantile: f64) -> (f64, f64) {
    let prior = quantile * quantile / count;
    let margin = (prior * fraction * (1.0 - fraction) + prior * prior / 4.0).sqrt();
    let compute_bound = |margin: f64| ((fraction + prior / 2.0 + margin) / (1.0 + prior)).clamp(0.0, 1.0);
    (compute_bound(-margin), compute_bound(margin))
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::dataset::Novelty;
    use crate::rng::{RngStream, Seed};

    fn estimate_new_sources(dev: &[Observation], folds: &[Observation]) -> Option<AccuracyEstimate> {
        estimate_accuracy(QueryKind::NewSource, &Evidence { dev, folds, self_labeled_fraction: 0.0 })
    }

    fn create_sample(shape: (usize, usize), accuracy: f64, is_new_source: bool) -> Vec<Observation> {
        Observation::create_sample(shape, accuracy, 0.9, Novelty { is_new_source, ..Novelty::default() })
    }

    #[test]
    fn wilson_interval_matches_the_textbook_value() {
        let (low, high) = compute_wilson_interval(0.5, 20.0, 1.96);
        assert_eq!(format!("{low:.3} {high:.3}"), "0.299 0.701");
    }

    #[test]
    fn known_lemmas_do_not_count_as_new_ones() {
        let known = create_sample((50, 1), 1.0, false);
        assert_eq!(estimate_new_sources(&known, &[]), None);
        let estimate = estimate_new_sources(&[known, create_sample((10, 4), 0.3, true)].concat(), &[]).unwrap();
        assert!((estimate.accuracy - 30.0).abs() < 1e-9 && estimate.unit_count == 10, "{estimate:?}");
    }

    fn create_fold_sample(shape: (usize, usize), accuracy: f64) -> Vec<Observation> {
        create_sample(shape, accuracy, true)
            .into_iter()
            .map(|sample| sample.into_held_out(QueryKind::NewSource))
            .collect()
    }

    #[test]
    fn feature_set_that_a_fold_removed_does_not_lower_the_estimate_for_new_lemmas() {
        let mut folds = create_fold_sample((20, 4), 1.0);
        for observation in folds.iter_mut().step_by(4) {
            (observation.novelty.is_new_feature_set, observation.is_correct) = (true, false);
        }
        assert!(estimate_new_sources(&[], &folds).unwrap().interval.1 < 95.0);
        folds[0].held_out_as = Some(QueryKind::NewFeatureSet);
        assert!(estimate_new_sources(&[], &folds).unwrap().interval.1 > 99.9);
    }

    #[test]
    fn folds_that_contradict_the_dev_items_are_ignored() {
        let dev = create_sample((50, 1), 0.9, true);
        assert_eq!(estimate_new_sources(&dev, &create_fold_sample((300, 1), 0.1)), estimate_new_sources(&dev, &[]));
        assert_eq!(estimate_new_sources(&dev, &create_fold_sample((300, 1), 0.8)).unwrap().unit_count, 300);
    }

    #[test]
    fn dev_item_that_a_fold_also_tested_counts_once() {
        let folds = create_fold_sample((100, 1), 0.5);
        assert_eq!(estimate_new_sources(&create_sample((20, 1), 0.7, true), &folds), estimate_new_sources(&[], &folds));
    }

    /// Each lemma has its own accuracy, uniform from 0 to 1, so the true accuracy is 50%.
    #[test]
    fn interval_covers_the_truth_when_the_cells_of_a_lemma_are_correlated() {
        let rng = &mut Seed(1).create_rng(RngStream::CrossValidation, 0);
        let (mut sample, mut covered_count) = (create_sample((10, 40), 0.0, true), 0);
        for _ in 0..400 {
            for lemma in sample.chunks_mut(40) {
                let accuracy = rng.random();
                lemma.iter_mut().for_each(|observation| observation.is_correct = rng.random_bool(accuracy));
            }
            let (low, high) = estimate_new_sources(&sample, &[]).unwrap().interval;
            covered_count += usize::from((low..high).contains(&50.0));
        }
        assert!((370..=396).contains(&covered_count), "{covered_count} of 400");
    }
}
