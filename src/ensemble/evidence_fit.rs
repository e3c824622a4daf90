//! Fits the evidence weights: a softmax over each dev item's candidates, with a Gaussian prior on each weight.

use std::ops::Range;

use ndarray::{Array1, Array2, Axis, s};

use super::target_evidence::{ANALOGY_TERM_COUNT, WORD_TERM_COUNT};
use super::{CandidateSet, Combination, Ensemble, EvidenceKinds, EvidenceWeights};

/// A mean and a standard deviation.
type Prior = (f64, f64);

const WORD_PRIORS: [Prior; WORD_TERM_COUNT] =
    [(1.5, 1.5), (0.5, 2.0), (0.0, 1.0), (0.0, 0.2), (0.0, 0.4), (0.0, 0.5), (-4.0, 2.0)];
/// Estimated from the dev files of ten languages, at 100 and 1,000 training rows.
#[rustfmt::skip]
const ANALOGY_PRIORS: [Prior; ANALOGY_TERM_COUNT] = [
    (-0.42, 0.42), (-0.18, 0.34), (0.41, 0.63),
    (-0.27, 0.43), (-0.06, 0.24), (0.11, 0.75),
    (-0.43, 0.35), (0.00, 0.23), (0.25, 0.56),
    (0.08, 0.35), (0.02, 0.20), (-0.01, 0.62),
    (0.09, 0.49), (-0.16, 0.38), (0.00, 0.71),
    (0.00, 0.40), (-0.06, 0.34), (0.01, 0.82),
    (0.39, 0.57), (-0.09, 0.44), (-0.17, 0.84),
    (-0.16, 0.39), (-0.02, 0.34), (-0.10, 0.53),
    (0.12, 0.14), (1.03, 0.84),
    (-0.53, 0.48), (-0.13, 0.19), (-0.17, 0.59),
    (-0.11, 0.56), (0.28, 0.28), (0.02, 0.28),
];
/// The priors of the weight of the members' mean log-probability, with word evidence and without.
const SCALE_PRIORS: [Prior; 2] = [(1.0, 0.3), (0.5, 0.2)];
/// Keeps the members' scores in use, since the other weights are divided by theirs.
const MIN_SCALE: f64 = 0.1;

const MAX_ITERATION_COUNT: usize = 20;
/// The fit ends when a step raises the log-posterior by less than this.
const TOLERANCE: f64 = 0.01;

/// Returns the maximum a posteriori weights of `kinds` for the voters of `ensemble`. The other weights are zero.
/// Each item is its candidates, and whether each of their targets is correct.
pub fn fit_evidence_weights<'a>(
    ensemble: &Ensemble,
    items: impl Iterator<Item = (&'a CandidateSet, &'a Vec<bool>)>,
    kinds: EvidenceKinds,
) -> EvidenceWeights {
    let word_priors = WORD_PRIORS.map(|prior| kinds.words.then_some(prior));
    let priors = [&word_priors[..], &ANALOGY_PRIORS.map(|prior| kinds.analogy.then_some(prior))].concat();
    if priors.iter().all(Option::is_none) {
        return EvidenceWeights::default();
    }
    let (mut values, mut is_correct, mut item_rows) = (Vec::new(), Vec::new(), Vec::new());
    for (candidates, correctness) in items {
        let targets = ensemble.list_proposed_targets(candidates);
        let correct_count = targets.iter().filter(|&&target| correctness[target]).count();
        if (1..targets.len()).contains(&correct_count) {
            item_rows.push(is_correct.len()..is_correct.len() + targets.len());
            for target in targets {
                let scores = ensemble.voters.iter().filter_map(|voter| candidates.get_score(voter.member, target));
                values.push(f64::from(scores.clone().sum::<f32>() / scores.count() as f32));
                let terms = candidates.evidence[target].iter_values().zip(&priors);
                values.extend(terms.filter_map(|(term, prior)| prior.map(|_| f64::from(term))));
                is_correct.push(correctness[target]);
            }
        }
    }
    let all_priors = [SCALE_PRIORS[usize::from(!kinds.words)]].into_iter().chain(priors.iter().flatten().copied());
    let (means, precisions): (Vec<_>, Vec<_>) = all_priors.map(|(mean, deviation)| (mean, deviation.powi(-2))).unzip();
    let terms = Array2::from_shape_vec((is_correct.len(), means.len()), values).expect("each row has every term");
    let fitted =
        Posterior { terms, is_correct, item_rows, means: means.into(), precisions: precisions.into() }.maximize();

    let mut fitted_weights = fitted.iter().skip(1).map(|weight| (weight / fitted[0].max(MIN_SCALE)) as f32);
    let mut weights = priors.iter().map(|prior| prior.and_then(|_| fitted_weights.next()).unwrap_or(0.0));
    let mut take_weight = |_| weights.next().expect("each term has a prior");
    EvidenceWeights { words: std::array::from_fn(&mut take_weight), analogy: std::array::from_fn(take_weight) }
}

/// The weights of `kinds` before any dev item is seen.
pub fn get_prior_weights(kinds: EvidenceKinds) -> EvidenceWeights {
    fit_evidence_weights(&Ensemble::new(std::iter::empty(), Combination::CrossScore), std::iter::empty(), kinds)
}

struct Posterior {
    /// `[candidate, term]`. The first term is the members' mean log-probability.
    terms: Array2<f64>,
    is_correct: Vec<bool>,
    /// The candidates of each item.
    item_rows: Vec<Range<usize>>,
    means: Array1<f64>,
    precisions: Array1<f64>,
}

impl Posterior {
    /// Returns the log-posterior, and each candidate's probability within its item.
    fn evaluate(&self, weights: &Array1<f64>) -> (f64, Array1<f64>) {
        let mut probabilities = self.terms.dot(weights);
        let mut log_posterior = -0.5 * (weights - &self.means).pow2().dot(&self.precisions);
        for rows in &self.item_rows {
            let mut odds = probabilities.slice_mut(s![rows.clone()]);
            let max_score = odds.fold(f64::MIN, |max, &score| max.max(score));
            // The lower bound keeps a correct candidate's probability above zero.
            odds.mapv_inplace(|score| (score - max_score).max(-500.0).exp());
            odds /= odds.sum();
            log_posterior += self.sum_correct(rows, &probabilities).ln();
        }
        (log_posterior, probabilities)
    }

    fn sum_correct(&self, rows: &Range<usize>, probabilities: &Array1<f64>) -> f64 {
        rows.clone().filter(|&row| self.is_correct[row]).map(|row| probabilities[row]).sum()
    }

    fn compute_newton_step(&self, weights: &Array1<f64>, probabilities: &Array1<f64>) -> Array1<f64> {
        let (mut centered, mut posteriors) = (self.terms.clone(), probabilities.clone());
        for rows in &self.item_rows {
            let mut terms = centered.slice_mut(s![rows.clone(), ..]);
            terms -= &probabilities.slice(s![rows.clone()]).dot(&terms);
            let total = self.sum_correct(rows, probabilities);
            rows.clone().for_each(|row| posteriors[row] *= f64::from(self.is_correct[row]) / total);
        }
        let gradient = posteriors.dot(&centered) - (weights - &self.means) * &self.precisions;
        let weighted = &centered * &probabilities.view().insert_axis(Axis(1));
        solve_linear_system(weighted.t().dot(&centered) + Array2::from_diag(&self.precisions), gradient)
    }

    /// Newton's method, with each step halved until it improves the posterior.
    fn maximize(&self) -> Array1<f64> {
        let mut weights = self.means.clone();
        let (mut log_posterior, mut probabilities) = self.evaluate(&weights);
        for _ in 0..MAX_ITERATION_COUNT {
            let step = self.compute_newton_step(&weights, &probabilities);
            let trials = (0..10).map(|halving_count| &weights + &step * 0.5f64.powi(halving_count));
            let mut results = trials.map(|trial| (self.evaluate(&trial), trial));
            let Some(result) = results.find(|((value, _), _)| *value > log_posterior) else { break };
            let previous_value = log_posterior;
            ((log_posterior, probabilities), weights) = result;
            if log_posterior - previous_value < TOLERANCE {
                break;
            }
        }
        weights
    }
}

/// Gauss-Jordan elimination. `matrix` is positive definite, so it needs no pivoting.
fn solve_linear_system(mut matrix: Array2<f64>, mut vector: Array1<f64>) -> Array1<f64> {
    for pivot in 0..vector.len() {
        let pivot_row = matrix.row(pivot).to_owned();
        for row in (0..vector.len()).filter(|&row| row != pivot) {
            let factor = matrix[[row, pivot]] / pivot_row[pivot];
            matrix.row_mut(row).scaled_add(-factor, &pivot_row);
            vector[row] -= factor * vector[pivot];
        }
    }
    vector / matrix.diag()
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;
    use crate::ensemble::{DevCandidates, TargetEvidence, WordEvidence};

    /// Two members disagree on each item. Exactly one target is listed: the correct one in the first items.
    fn fit_weights(item_count: usize, listed_correct_count: usize) -> EvidenceWeights {
        let mut dev = DevCandidates::from_scores(2, item_count, |member| [[-0.5, -1.0], [-1.0, -0.5]][member].into());
        for (index, candidates) in dev.candidates.iter_mut().enumerate() {
            let is_correct_listed = index < listed_correct_count;
            let create_terms = |is_listed| {
                TargetEvidence { words: WordEvidence { is_listed, ..Default::default() }, ..Default::default() }.into()
            };
            candidates.evidence = [is_correct_listed, !is_correct_listed].map(create_terms).into();
        }
        let ensemble = Ensemble::new([1.0; 2].into_iter(), Combination::CrossScore);
        fit_evidence_weights(&ensemble, dev.iter_items(), EvidenceKinds { words: true, analogy: false })
    }

    #[test]
    fn weight_of_the_list_is_its_log_odds_on_dev() {
        for (listed_correct_count, expected) in [(360, 9f32.ln()), (200, 0.0), (100, -3f32.ln())] {
            let weight = fit_weights(400, listed_correct_count).words[0];
            assert!((weight - expected).abs() < 0.05, "{weight} {expected}");
        }
    }

    #[test]
    fn without_dev_items_only_the_requested_kinds_have_their_prior_means() {
        let weights = fit_weights(0, 0);
        assert_eq!(weights.words, WORD_PRIORS.map(|(mean, _)| mean as f32));
        assert!(!weights.uses_analogy());
    }

    #[test]
    fn solution_satisfies_the_linear_system() {
        let (matrix, expected) = (array![[4.0, 1.0, -2.0], [1.0, 3.0, 0.5], [-2.0, 0.5, 5.0]], array![1.0, -2.0, 3.0]);
        let error = solve_linear_system(matrix.clone(), matrix.dot(&expected)) - expected;
        assert!(error.abs().sum() < 1e-12);
    }
}
