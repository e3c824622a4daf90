//! What happened in each round of a run. Every accuracy is a percentage of the dev items, or `None` if it is unknown.

use crate::ensemble::AccuracyEstimate;
use crate::model::MemberSettings;
use crate::task::TaskSpec;

/// A member of the pool.
#[derive(Clone, Debug)]
pub struct MemberRecord {
    /// Members are numbered in the order in which they are planned.
    pub number: usize,
    /// The number of the member whose weights it started from.
    pub parent: Option<usize>,
    /// Its accuracy alone.
    pub accuracy: Option<f64>,
    pub(crate) settings: MemberSettings,
}

impl MemberRecord {
    /// The name under which its weights are stored.
    pub(crate) fn get_name(&self) -> String {
        format!("{:03}", self.number)
    }

    pub(crate) fn get_vote_weight(&self) -> f32 {
        self.accuracy.map_or(1.0, |accuracy| accuracy as f32 / 100.0)
    }
}

/// One round of a run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RoundRecord {
    /// Counted from 0.
    pub round: usize,
    /// The number of model-labelled rows that its members trained on.
    pub added_rows: usize,
    /// The members that it added to the pool.
    pub members: Vec<MemberRecord>,
    /// The numbers of the selected members, from this round and earlier ones.
    pub mask: Vec<usize>,
    /// The mean accuracy of `members`.
    pub mean_member: Option<f64>,
    /// The accuracy of all members so far, combined.
    pub whole_pool: Option<f64>,
    /// The accuracy of `mask` on the items that it was selected on.
    pub fitted: Option<f64>,
    /// The cross-validated accuracy of the selection.
    pub expected: Option<f64>,
}

/// The result of a run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// The task that it learned.
    pub task: TaskSpec,
    /// The finished rounds.
    pub rounds: Vec<RoundRecord>,
    /// The index of the round whose ensemble is kept.
    pub best: usize,
    /// The number of dev items.
    pub dev_items: usize,
    /// Whether the dev items were held out from the training rows.
    pub held_out: bool,
    /// The expected accuracy on each kind of query that could be measured. `None` for a run in format 1.
    pub estimates: Option<Vec<AccuracyEstimate>>,
}

impl Summary {
    /// False if there are no dev items, or if model-labelled rows may have leaked them into training.
    pub(crate) fn has_dev_scores(&self) -> bool {
        self.rounds[self.best].expected.is_some()
    }

    /// The members of the kept ensemble, each with the round that trained it.
    pub(crate) fn iter_selected_members(&self) -> impl Iterator<Item = (usize, &MemberRecord)> {
        let members = self.rounds.iter().flat_map(|round| round.members.iter().map(|member| (round.round, member)));
        members.filter(|(_, member)| self.rounds[self.best].mask.contains(&member.number))
    }
}
