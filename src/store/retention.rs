//! The members whose weights a finished run keeps, besides those that `predict` loads.

use std::collections::BTreeSet;

use crate::history::{MemberRecord, Summary};

#[derive(Clone, Copy, PartialEq)]
pub enum Retention {
    /// The selected members as they were before the refit, which `report` and `distill` read.
    Selected,
    /// Those, and every member of round 0, which a suite scores.
    SelectedAndFirstRound,
}

impl Retention {
    /// The names of those members.
    pub fn list_pool_members(self, summary: &Summary) -> BTreeSet<String> {
        let selected = summary.iter_selected_members().map(|(_, member)| member);
        let first_round = summary.rounds[0].members.iter().filter(|_| self == Self::SelectedAndFirstRound);
        selected.chain(first_round).map(MemberRecord::get_name).collect()
    }
}
