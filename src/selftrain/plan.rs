//! Which members each round trains, and an estimate of the total work.

use super::context::RunContext;
use crate::history::{MemberRecord, RoundRecord};
use crate::model::{Direction, MemberSettings};
use crate::progress::Event;
use crate::recipe::Recipe;

/// The members of the round after `earlier_rounds`, without accuracies.
///
/// They are the recipe's list, unless the recipe has later rounds continue the best members so far.
pub fn plan_members(recipe: &Recipe, earlier_rounds: &[RoundRecord]) -> Vec<MemberRecord> {
    let pool: Vec<&MemberRecord> = earlier_rounds.iter().flat_map(|round| &round.members).collect();
    let planned: Vec<(Option<usize>, MemberSettings)> = match earlier_rounds.last() {
        Some(previous) if recipe.continuation.member_count > 0 => {
            let parents = select_parents(&pool, &previous.mask, recipe.continuation.member_count);
            parents.into_iter().map(|parent| (Some(parent.number), get_continuation_settings(recipe, parent))).collect()
        }
        _ => recipe.members.iter().map(|settings| (None, settings.clone())).collect(),
    };
    let first_number = earlier_rounds.len() * recipe.members.len().max(recipe.continuation.member_count);
    let create_record = |(number, (parent, settings))| MemberRecord { number, parent, settings, accuracy: None };
    (first_number..).zip(planned).map(create_record).collect()
}

/// Takes `count` members that have no child yet, alternating between the two directions.
/// Within a direction, those in `mask` come first, and then the most accurate.
fn select_parents<'a>(pool: &[&'a MemberRecord], mask: &[usize], count: usize) -> Vec<&'a MemberRecord> {
    let is_childless = |member: &&MemberRecord| pool.iter().all(|child| child.parent != Some(member.number));
    let mut parents: Vec<&MemberRecord> = pool.iter().copied().filter(is_childless).collect();
    let get_priority = |member: &MemberRecord| (mask.contains(&member.number), member.accuracy);
    parents.sort_by(|a, b| get_priority(b).partial_cmp(&get_priority(a)).expect("an accuracy is never NaN"));
    let mut counts_by_direction = [0, 0];
    let rank_within_direction = |member: &'a MemberRecord| {
        let rank = &mut counts_by_direction[usize::from(member.settings.direction == Direction::Backward)];
        *rank += 1;
        (*rank, member)
    };
    let mut ranked: Vec<_> = parents.into_iter().map(rank_within_direction).collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().map(|(_, member)| member).take(count).collect()
}

/// The settings for training `member` further. The step count is scaled only once along a chain of continuations.
pub fn get_continuation_settings(recipe: &Recipe, member: &MemberRecord) -> MemberSettings {
    if member.parent.is_some() {
        return member.settings.clone();
    }
    recipe.related.adjust_continuation(member.settings.scale_step_count(recipe.continuation.step_fraction))
}

/// Reports the planned work, and returns the index of the last round.
pub fn plan_run(run: &RunContext, unlabeled_count: usize) -> usize {
    let recipe = &run.spec.recipe;
    if recipe.self_training_round_count > 0 {
        let lacks_word_list = !recipe.task.has_features && run.spec.unlabeled.is_empty();
        run.notify(if lacks_word_list { Event::NoWordList } else { Event::Unlabelled { items: unlabeled_count } });
    }
    let last_round = if unlabeled_count > 0 { recipe.self_training_round_count } else { 0 };
    run.notify(Event::Planned { work: estimate_work(run, last_round, unlabeled_count) });
    last_round
}

/// Withdraws the planned work of the rounds after `round`.
pub fn skip_later_rounds(run: &RunContext, round: usize, unlabeled_count: usize) {
    let [planned, needed] =
        [run.spec.recipe.self_training_round_count, round].map(|last| estimate_work(run, last, unlabeled_count));
    run.notify(Event::Skipped { work: planned - needed });
}

/// Assumes that every mask is as large as the recipe allows.
fn estimate_work(run: &RunContext, later_round_count: usize, unlabeled_count: usize) -> u64 {
    let (recipe, later_round_count) = (&run.spec.recipe, later_round_count as u64);
    let sample_size = unlabeled_count.min(recipe.labeling.sample_size) as u64;
    let first_member_count = recipe.members.len() as u64;
    let first_round_work: u64 = recipe.members.iter().map(MemberSettings::count_training_rows).sum();
    let continuation_work =
        (first_round_work as f64 / first_member_count as f64 * recipe.continuation.step_fraction) as u64;
    let (later_member_count, later_round_work) = match (recipe.continuation.member_count as u64).min(first_member_count)
    {
        0 => (first_member_count, first_round_work),
        count => (count, count * continuation_work),
    };
    let get_pool_size = |round: u64| first_member_count + round * later_member_count;
    let get_mask_size = |round: u64| get_pool_size(round).min(recipe.search.max_member_count as u64);
    let labeling_work: u64 = (0..later_round_count).map(|round| get_mask_size(round) * sample_size).sum();
    let dev_work = get_pool_size(later_round_count) * run.dev.items.len() as u64;
    let refit_count = if run.spec.split.is_held_out { get_mask_size(later_round_count) } else { 0 };
    let refit_work = refit_count * (continuation_work + sample_size);
    first_round_work + later_round_count * later_round_work + labeling_work + dev_work + refit_work
}
