//! The result of predicting one item.

/// One possible target of an item.
#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    /// A form, phones separated by spaces, or a string. For analysis, the lemma, a tab and the features.
    pub target: String,
    /// The calibrated probability that it is correct. For a training item, its weight among that item's rows.
    pub probability: f32,
}

/// The answers for one item.
#[derive(Clone, Debug, PartialEq)]
pub struct Prediction {
    /// Distinct, best first, and at least one.
    pub answers: Vec<Answer>,
    /// Whether the item has a character or a feature that the training rows lack.
    pub has_unseen: bool,
}

/// Returns `gold`, followed by the other answers of `predicted`. Those keep half of their probability, but no more
/// than a gold answer has, and the gold answers share the remainder.
pub(super) fn merge_answers(gold: &[Answer], predicted: &[Answer]) -> Vec<Answer> {
    let max_probability = gold.last().map_or(1.0, |answer| answer.probability);
    let others = predicted.iter().filter(|answer| gold.iter().all(|known| known.target != answer.target));
    let others = Vec::from_iter(
        others.map(|answer| Answer { probability: answer.probability.min(max_probability) / 2.0, ..answer.clone() }),
    );
    let remainder = 1.0 - others.iter().map(|answer| answer.probability).sum::<f32>();
    let gold = gold.iter().map(|answer| Answer { probability: answer.probability * remainder, ..answer.clone() });
    gold.chain(others).collect()
}
