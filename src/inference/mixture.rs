//! Mixes the predictions for one cell from several sources, and calibrates the result.

use super::Answer;

/// The weights of a logistic regression for the best answer: the intercept, the log-odds of its mixed probability, the
/// logarithm of the number of known forms, and the run's accuracy. `docs/results.md` says on which data they were fitted.
const CONFIDENCE_WEIGHTS: [f32; 4] = [-2.0, 0.69, 0.76, 3.5];

#[derive(Default)]
pub struct Mixture {
    /// Each distinct target, with the weighted sum of its probabilities, best first.
    answers: Vec<Answer>,
    total_weight: f32,
}

impl Mixture {
    /// Adds the `answers` of one source.
    pub fn add_answers(&mut self, answers: impl IntoIterator<Item = Answer>, weight: f32) {
        self.total_weight += weight;
        for Answer { target, probability } in answers {
            match self.answers.iter_mut().find(|answer| answer.target == target) {
                Some(answer) => answer.probability += weight * probability,
                None => self.answers.push(Answer { target, probability: weight * probability }),
            }
        }
        self.answers.sort_by(|a, b| b.probability.total_cmp(&a.probability));
    }

    /// Whether no further source of `weight` can change the best answer.
    pub fn is_decided(&self, weight: f32) -> bool {
        let get_probability = |rank: usize| self.answers.get(rank).map_or(0.0, |answer| answer.probability);
        get_probability(0) - get_probability(1) > weight
    }

    /// Returns the best `max_count` answers, with probabilities that never increase and sum to less than one.
    /// `run_accuracy` is the expected fraction of new lemmas' cells that the run predicts without known forms.
    pub fn rank_answers(mut self, max_count: usize, known_form_count: usize, run_accuracy: f32) -> Vec<Answer> {
        self.answers.truncate(max_count);
        let Some((best, others)) = self.answers.split_first_mut() else { return Vec::new() };
        let probability = (best.probability / self.total_weight).clamp(1e-3, 1.0 - 1e-3);
        let log_odds = (probability / (1.0 - probability)).ln();
        let terms = [1.0, log_odds, (known_form_count.max(1) as f32).ln(), run_accuracy];
        let log_odds: f32 = terms.iter().zip(CONFIDENCE_WEIGHTS).map(|(term, weight)| term * weight).sum();
        // Four decimals must not round it to 1, which marks a gold form.
        best.probability = (1.0 / (1.0 + (-log_odds).exp())).min(0.999);
        let scale = (1.0 - best.probability) / (1.0 - probability) / self.total_weight;
        others.iter_mut().for_each(|other| other.probability = best.probability.min(other.probability * scale));
        self.answers
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_mixture() -> Mixture {
        let mut mixture = Mixture::default();
        let create_answer = |(target, probability): (&str, f32)| Answer { target: target.into(), probability };
        mixture.add_answers([("a", 0.75), ("b", 0.25)].map(create_answer), 1.0);
        mixture.add_answers([("b", 0.5), ("c", 0.125)].map(create_answer), 2.0);
        mixture
    }

    #[test]
    fn weighted_sum_ranks_the_answers_and_its_margin_decides() {
        let mixture = create_mixture();
        assert!(mixture.is_decided(0.49) && !mixture.is_decided(0.5));
        let answers = mixture.rank_answers(3, 50, 0.9);
        assert_eq!(Vec::from_iter(answers.iter().map(|answer| &*answer.target)), ["b", "a", "c"]);
        assert!(answers.iter().map(|answer| answer.probability).sum::<f32>() < 1.0);
    }

    #[test]
    fn confidence_rises_with_the_number_of_known_forms() {
        let [one, five] = [1, 5].map(|count| create_mixture().rank_answers(1, count, 0.6)[0].probability);
        assert!(one + 0.2 < five, "{one} {five}");
    }
}
