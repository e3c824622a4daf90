//! Ranks an item's candidates by vote, weighted vote or cross-scoring.

use super::{CandidateSet, Combination, EvidenceWeights};
use crate::dataset::MIN_LOG_PROBABILITY;

/// Scores are summed as integers, in this many units per vote or nat, so the order of summation cannot change a ranking.
const FIXED_POINT_SCALE: f32 = 16_384.0;

/// To break ties, a vote is increased by this fraction of the member's probability for its target.
const TIE_BREAK_WEIGHT: f32 = 1.0 / 128.0;

#[derive(Clone, Copy, Debug)]
pub struct Voter {
    /// The member's index in a [`CandidateSet`].
    pub member: usize,
    /// Used only by [`Combination::WeightedVote`].
    pub weight: f32,
}

/// A subset of a pool's members, and the rule that combines them.
#[derive(Clone, Debug)]
pub struct Ensemble {
    pub voters: Vec<Voter>,
    pub combination: Combination,
    pub evidence_weights: EvidenceWeights,
}

/// A summary of the members' probabilities for one target.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MemberProbabilities {
    pub mean: f32,
    pub max: f32,
}

/// An ensemble's ranking of one item's targets.
pub struct Ranking {
    /// For the best target.
    pub probabilities: MemberProbabilities,
    /// The index of each target and its mean score in votes or nats, best first.
    pub targets: Vec<(usize, f32)>,
}

impl Ensemble {
    /// Every member of a pool, given the vote weight of each.
    pub fn new(weights: impl Iterator<Item = f32>, combination: Combination) -> Self {
        Self {
            voters: weights.enumerate().map(|(member, weight)| Voter { member, weight }).collect(),
            combination,
            evidence_weights: EvidenceWeights::default(),
        }
    }

    pub fn with_evidence_weights(self, evidence_weights: EvidenceWeights) -> Self {
        Self { evidence_weights, ..self }
    }

    /// What the evidence for `target` adds to each member's log-probability.
    fn compute_bonus(&self, candidates: &CandidateSet, target: usize) -> f32 {
        candidates.evidence.get(target).map_or(0.0, |evidence| self.evidence_weights.compute_bonus(evidence))
    }

    /// The proposal that `voter` ranks first, with the evidence added to its scores.
    fn find_first_choice(&self, candidates: &CandidateSet, voter: Voter) -> Option<usize> {
        let compute_score = |&target: &usize| {
            candidates.get_score(voter.member, target).unwrap_or(MIN_LOG_PROBABILITY)
                + self.compute_bonus(candidates, target)
        };
        // `max_by` returns the last maximum.
        let proposals = candidates.get_proposals(voter.member).iter().rev().copied();
        proposals.max_by(|a, b| compute_score(a).total_cmp(&compute_score(b)))
    }

    /// The probability that `voter` gives to the first of `targets`, after the evidence has redistributed its
    /// probability among them.
    fn compute_probability(&self, candidates: &CandidateSet, voter: Voter, targets: &[(usize, f32)]) -> Option<f32> {
        let best = targets.first()?.0;
        let best_score = candidates.get_score(voter.member, best)?;
        if candidates.evidence.is_empty() {
            return Some(best_score.exp());
        }
        let best_score = best_score + self.compute_bonus(candidates, best);
        let scored =
            targets.iter().filter_map(|&(target, _)| Some((target, candidates.get_score(voter.member, target)?)));
        let total_probability: f32 = scored.clone().map(|(_, score)| score.exp()).sum();
        let odds = scored.map(|(target, score)| (score + self.compute_bonus(candidates, target) - best_score).exp());
        Some(total_probability.min(1.0) / odds.sum::<f32>())
    }

    pub fn apply_mask(&self, mask: &[bool]) -> Self {
        let voters = self.voters.iter().zip(mask).filter(|(_, is_selected)| **is_selected).map(|(&voter, _)| voter);
        Self { voters: voters.collect(), ..*self }
    }

    /// What `voter` adds to the total score of `target`, in fixed point.
    pub(super) fn compute_score(&self, candidates: &CandidateSet, voter: Voter, target: usize) -> i32 {
        let log_probability = candidates.get_score(voter.member, target).unwrap_or(MIN_LOG_PROBABILITY);
        let get_vote = || f32::from(self.find_first_choice(candidates, voter) == Some(target));
        let score = match self.combination {
            Combination::Vote => get_vote() * (1.0 + TIE_BREAK_WEIGHT * log_probability.exp()),
            Combination::WeightedVote => get_vote() * (voter.weight + TIE_BREAK_WEIGHT * log_probability.exp()),
            Combination::CrossScore => log_probability + self.compute_bonus(candidates, target),
        };
        (score * FIXED_POINT_SCALE).round() as i32
    }

    /// The targets that any voter proposed, in the order that breaks ties.
    pub(super) fn list_proposed_targets(&self, candidates: &CandidateSet) -> Vec<usize> {
        let is_proposed =
            |target: &usize| self.voters.iter().any(|voter| candidates.get_proposals(voter.member).contains(target));
        candidates.list_in_tie_order().into_iter().filter(is_proposed).collect()
    }

    fn sort_targets(&self, candidates: &CandidateSet) -> Vec<(usize, f32)> {
        let sum_scores =
            |target| self.voters.iter().map(|&voter| self.compute_score(candidates, voter, target)).sum::<i32>();
        let targets = self.list_proposed_targets(candidates).into_iter();
        let mut totals: Vec<_> = targets.map(|target| (target, sum_scores(target))).collect();
        totals.sort_by_key(|&(_, total)| -total);
        // Evidence shifts all of an item's scores, so the best target's share of it is removed for calibration.
        let is_shifted = self.combination == Combination::CrossScore;
        let offset = totals.first().filter(|_| is_shifted).map_or(0.0, |best| self.compute_bonus(candidates, best.0));
        let to_mean = |total: i32| total as f32 / FIXED_POINT_SCALE / self.voters.len() as f32 - offset;
        totals.into_iter().map(|(target, total)| (target, to_mean(total))).collect()
    }

    pub fn rank_targets(&self, candidates: &CandidateSet) -> Ranking {
        self.create_ranking(candidates, self.sort_targets(candidates))
    }

    /// Ranks first a target that [allows early exit](CandidateSet::can_exit_early), so that the answer is the same
    /// whether or not the remaining members ran.
    pub fn rank_with_early_exit(&self, candidates: &CandidateSet) -> Ranking {
        let mut targets = self.sort_targets(candidates);
        if self.combination == Combination::CrossScore && candidates.can_exit_early(self.voters.len()) {
            targets.sort_by_key(|&(target, _)| target != 0);
        }
        self.create_ranking(candidates, targets)
    }

    fn create_ranking(&self, candidates: &CandidateSet, targets: Vec<(usize, f32)>) -> Ranking {
        let probabilities =
            self.voters.iter().filter_map(|&voter| self.compute_probability(candidates, voter, &targets));
        let (mean, max) =
            (probabilities.clone().sum::<f32>() / self.voters.len() as f32, probabilities.fold(0.0, f32::max));
        Ranking { probabilities: MemberProbabilities { mean, max }, targets }
    }

    /// The index of the best target. `None` if no voter proposed any.
    pub fn find_best_target(&self, candidates: &CandidateSet) -> Option<usize> {
        self.sort_targets(candidates).first().map(|&(target, _)| target)
    }

    /// The fraction of the voters whose first choice is `target`.
    pub fn compute_agreement(&self, candidates: &CandidateSet, target: usize) -> f64 {
        let agrees = |voter: &&Voter| self.find_first_choice(candidates, **voter) == Some(target);
        self.voters.iter().filter(agrees).count() as f64 / self.voters.len() as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dataset::Symbol;

    fn find_best_symbol(scores: &[Vec<f32>], weights: &[f32], combination: Combination) -> Symbol {
        let candidates = CandidateSet::from_scores(scores);
        candidates.targets[Ensemble::new(weights.iter().copied(), combination).find_best_target(&candidates).unwrap()]
            [0]
    }

    #[test]
    fn each_combination_ranks_by_its_own_rule() {
        let scores = [vec![-0.8, -9.0, -1.0], vec![-0.8, -9.0, -1.0], vec![-9.0, -0.5, -1.0], vec![-9.0, -9.0, -0.1]];
        let weights = [0.3, 0.3, 0.9, 0.3];
        assert_eq!(find_best_symbol(&scores, &weights, Combination::Vote), 0);
        assert_eq!(find_best_symbol(&scores, &weights, Combination::WeightedVote), 1);
        assert_eq!(find_best_symbol(&scores, &weights, Combination::CrossScore), 2);
        assert_eq!(find_best_symbol(&scores, &weights[..3], Combination::CrossScore), 0, "no voter proposes symbol 2");
    }

    #[test]
    fn early_exit_target_stays_first_when_later_members_disagree() {
        let candidates = CandidateSet::from_scores(&[vec![-0.001, -9.0], vec![-0.001, -9.0], vec![-25.0, -0.1]]);
        let ensemble = Ensemble::new([1.0; 3].into_iter(), Combination::CrossScore);
        assert_eq!(ensemble.find_best_target(&candidates), Some(1));
        assert_eq!(ensemble.rank_with_early_exit(&candidates).targets[0].0, 0);
    }

    #[test]
    fn tied_vote_goes_to_the_more_confident_member() {
        assert_eq!(find_best_symbol(&[vec![-0.6, -0.9], vec![-5.0, -0.1]], &[1.0; 2], Combination::Vote), 1);
    }
}
