//! Converts an ensemble's ranking of an item's targets into probabilities of being correct.

use super::{LogisticCalibration, Ranking, SoftmaxCalibration};
use crate::dataset::Novelty;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Calibration {
    /// Gives the best target's probability. Runs from version 0.1 have none, and use `softmax` for every target.
    pub logistic: Option<LogisticCalibration>,
    /// Distributes the remaining probability among the other targets.
    pub softmax: SoftmaxCalibration,
}

impl Calibration {
    /// One probability for each target of `ranking`. They never increase, and sum to less than one.
    pub fn compute_probabilities(self, ranking: &Ranking, novelty: Novelty) -> Vec<f32> {
        let mut scores = ranking.targets.iter().map(|target| target.1);
        let Some(logistic) = self.logistic else { return self.softmax.compute_probabilities(scores).0 };
        let best = logistic.compute_confidence(ranking.probabilities, novelty);
        let first = scores.next().map(|_| best);
        let others = self.softmax.compute_probabilities(scores).0.into_iter();
        first.into_iter().chain(others.map(|fraction| best.min(fraction * (1.0 - best)))).collect()
    }
}
