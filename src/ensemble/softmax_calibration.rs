//! Converts the ensemble's scores for an item's targets into a distribution over those targets.

/// A softmax over the scores, with one extra class for "no target is correct".
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SoftmaxCalibration {
    pub inverse_temperature: f32,
    /// The score of the extra class.
    pub none_score: f32,
}

impl SoftmaxCalibration {
    /// Fits both parameters by grid search. Each item lists its targets' scores, and whether each target is correct.
    pub fn fit(items: &[Vec<(f32, bool)>]) -> Self {
        let grid = (-12..=24).flat_map(|exponent| {
            let inverse_temperature = 1.15f32.powi(exponent);
            (-40..=8).map(move |eighths| Self { inverse_temperature, none_score: eighths as f32 / 8.0 })
        });
        let fits = grid.map(|calibration| (calibration, calibration.compute_log_posterior(items)));
        fits.max_by(|a, b| a.1.total_cmp(&b.1)).expect("the grid is not empty").0
    }

    /// The Gaussian prior dominates when there are few items, and keeps the probabilities away from 0 and 1.
    fn compute_log_posterior(self, items: &[Vec<(f32, bool)>]) -> f32 {
        let compute_log_likelihood = |targets: &Vec<(f32, bool)>| {
            let (probabilities, none_probability) = self.compute_probabilities(targets.iter().map(|target| target.0));
            let correct = targets.iter().zip(probabilities).filter(|((_, is_correct), _)| *is_correct);
            correct.map(|(_, probability)| probability).reduce(|a, b| a + b).unwrap_or(none_probability).max(1e-6).ln()
        };
        let log_prior = -self.inverse_temperature.ln().powi(2) - (self.none_score + 1.0).powi(2) / 2.0;
        items.iter().map(compute_log_likelihood).sum::<f32>() + log_prior
    }

    /// Returns the probability of each score, and that of the extra class.
    pub fn compute_probabilities(self, scores: impl Iterator<Item = f32>) -> (Vec<f32>, f32) {
        let to_odds = |score: f32| f64::from(self.inverse_temperature * (score - self.none_score)).exp();
        let odds: Vec<f64> = scores.map(to_odds).collect();
        let total = 1.0 + odds.iter().sum::<f64>();
        (odds.into_iter().map(|odds| (odds / total) as f32).collect(), (1.0 / total) as f32)
    }
}
