//! The targets that the members of a pool propose for one item, with each member's scores for them.

use super::EvidenceTerms;
use crate::dataset::{Candidate, MIN_LOG_PROBABILITY, Symbol};

/// The early-exit margin, in nats per remaining member.
/// Half of it saves a tenth to a quarter of the time, and changes about twice as many answers.
const EARLY_EXIT_MARGIN: f32 = 3.0;

#[derive(Clone, Default)]
pub struct CandidateSet {
    /// In the order in which they were first proposed.
    pub targets: Vec<Vec<Symbol>>,
    /// For each of `targets`. Empty in a run that uses no evidence, and possibly for a single target.
    pub evidence: Vec<EvidenceTerms>,
    /// Whether every member must run, because a listed word can outweigh any agreement.
    pub forbids_early_exit: bool,
    /// One entry for each member that has decoded the item.
    members: Vec<MemberScores>,
}

#[derive(Clone, Default)]
struct MemberScores {
    /// The indices of the targets that the member proposed, best first.
    proposals: Vec<usize>,
    /// The member's log-probability of each target that it has scored.
    scores: Vec<Option<f32>>,
}

impl CandidateSet {
    pub fn get_member_count(&self) -> usize {
        self.members.len()
    }

    /// Appends a member with its `candidates`, which are sorted best first.
    pub fn add_member(&mut self, candidates: Vec<Candidate>) {
        let member = self.members.len();
        self.members.push(MemberScores::default());
        for Candidate { target, log_probability } in candidates {
            let index = self.targets.iter().position(|known| *known == target).unwrap_or(self.targets.len());
            if index == self.targets.len() {
                self.targets.push(target);
            }
            self.members[member].proposals.push(index);
            self.set_score(member, index, log_probability);
        }
    }

    pub fn get_score(&self, member: usize, target: usize) -> Option<f32> {
        *self.members.get(member)?.scores.get(target)?
    }

    pub fn set_score(&mut self, member: usize, target: usize, log_probability: f32) {
        let scores = &mut self.members[member].scores;
        scores.resize(self.targets.len(), None);
        scores[target] = Some(log_probability.max(MIN_LOG_PROBABILITY));
    }

    /// The indices of the targets that `member` proposed, best first.
    pub fn get_proposals(&self, member: usize) -> &[usize] {
        self.members.get(member).map_or(&[], |scores| &scores.proposals)
    }

    /// Whether the first two or more of `member_count` members agree on target 0 so strongly that the others need not
    /// run: each of those would have to prefer one other target by [`EARLY_EXIT_MARGIN`] to change the answer.
    pub fn can_exit_early(&self, member_count: usize) -> bool {
        let agrees = |&member: &usize| !self.forbids_early_exit && self.get_proposals(member) == [0];
        let agreeing_members = (0..member_count - 1).take_while(agrees);
        let mut log_odds = 0.0;
        agreeing_members.filter_map(|member| self.get_score(member, 0)).zip(1..).any(|(score, agreeing_count)| {
            log_odds += score - (1.0 - score.exp()).max(1e-4).ln();
            agreeing_count > 1 && log_odds >= EARLY_EXIT_MARGIN * (member_count - agreeing_count) as f32
        })
    }

    /// The target indices in the order that breaks ties. It is lexicographic, so it does not depend on the members.
    pub fn list_in_tie_order(&self) -> Vec<usize> {
        let mut indices: Vec<usize> = (0..self.targets.len()).collect();
        indices.sort_by_key(|&target| &self.targets[target]);
        indices
    }

    /// From `scores[member][symbol]`, for one-symbol targets. Each member proposes its highest-scoring target.
    #[cfg(test)]
    pub(super) fn from_scores(scores: &[Vec<f32>]) -> Self {
        let mut candidates = Self::default();
        for scores in scores {
            let (best, &log_probability) = (0..).zip(scores).max_by(|a, b| a.1.total_cmp(b.1)).unwrap();
            candidates.add_member(vec![Candidate { target: vec![best], log_probability }]);
        }
        for (member, scores) in scores.iter().enumerate() {
            for target in 0..candidates.targets.len() {
                candidates.set_score(member, target, scores[candidates.targets[target][0] as usize]);
            }
        }
        candidates
    }
}

#[test]
fn early_exit_needs_several_confident_members_that_agree() {
    let (confident, uncertain, opposed) = ([-0.001, -9.0], [-0.3, -9.0], [-9.0, -0.001]);
    let can_exit_early = |scores: &[[f32; 2]], member_count| {
        CandidateSet::from_scores(&scores.iter().map(Vec::from).collect::<Vec<_>>()).can_exit_early(member_count)
    };
    assert!(can_exit_early(&[confident, confident], 6));
    assert!(!can_exit_early(&[confident, confident], 7));
    assert!(!can_exit_early(&[uncertain, uncertain], 3));
    assert!(!can_exit_early(&[confident, opposed, confident, confident], 5));
    assert!(!can_exit_early(&[confident], 2));
}
