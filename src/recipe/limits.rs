//! The valid ranges of a recipe's numeric keys. The ranges of member keys are defined in `model`.

use super::Recipe;
use crate::ensemble::Combination;
use crate::model::Limit;

/// The maximum number of members in a round.
pub const MAX_MEMBERS: usize = 1000;

/// The maximum number of candidates that a member decodes for an item.
pub const MAX_BEAM_WIDTH: usize = 100;

/// Fails if a number is out of range, or a member type does not support the recipe's task.
pub fn check_recipe(recipe: &Recipe) -> Result<(), String> {
    let (search, labeling) = (&recipe.search, &recipe.labeling);
    let mut limits = vec![
        ("rounds", recipe.self_training_round_count as f64, 0.0..=1000.0),
        ("beam", recipe.beam_width as f64, 1.0..=MAX_BEAM_WIDTH as f64),
        ("the number of members", recipe.members.len() as f64, 1.0..=MAX_MEMBERS as f64),
        ("search.population", search.population_size as f64, 10.0..=1e4),
        ("search.children", search.offspring_count as f64, 0.0..=1e7),
        ("search.tournament", search.tournament_size as f64, 1.0..=1e4),
        ("search.crossover", search.crossover_probability, 0.0..=1.0),
        ("search.mutation", search.mutation_probability, 0.0..=1.0),
        ("search.most_members", search.max_member_count as f64, 1.0..=1e6),
        ("search.caution", search.member_bonus, 0.0..=1000.0),
        ("labelling.items", labeling.max_item_count as f64, 0.0..=1e7),
        ("labelling.agreement", labeling.min_agreement, 0.0..=1.0),
        ("labelling.unanimous", labeling.max_unanimous_fraction, 0.0..=1.0),
        ("labelling.fewest_corrections", labeling.min_corrections_per_row, 0.0..=1e6),
        ("continuing.members", recipe.continuation.member_count as f64, 0.0..=MAX_MEMBERS as f64),
        ("continuing.steps", recipe.continuation.step_fraction, 0.001..=10.0),
        ("validation.folds", recipe.validation.fold_count as f64, 0.0..=20.0),
        ("validation.steps", recipe.validation.step_fraction, 0.001..=10.0),
        ("related.members", recipe.related.member_count as f64, 1.0..=MAX_MEMBERS as f64),
        ("related.fraction", recipe.related.batch_fraction.into(), 0.01..=0.99),
        ("related.steps", recipe.related.step_factor, 0.1..=100.0),
        ("related.continuing_fraction", recipe.related.continuation_batch_fraction.into(), 0.01..=0.99),
        ("related.continuing_steps", recipe.related.continuation_step_fraction, 0.001..=10.0),
    ];
    if recipe.validation.fold_count == 1 {
        return Err("validation.folds is 1, and must be 0 or at least 2".into());
    }
    if recipe.uses_analogy() && !(recipe.task.has_features && recipe.task.shares_vocabulary) {
        return Err(format!(
            "analogy needs features and a shared vocabulary, so the task {} must set analogy = false",
            recipe.task
        ));
    }
    let inverse_count = recipe.members.iter().filter(|member| member.is_inverse).count();
    if inverse_count > 0 && (inverse_count == recipe.members.len() || recipe.combination != Combination::CrossScore) {
        return Err("a member with inverse = true needs another without it, and combination = \"cross-score\"".into());
    }
    for member in &recipe.members {
        if !member.supports_task(recipe.task) {
            let article = if member.is_inverse { "an inverse" } else { "a" };
            return Err(format!(
                "{article} member of type {} cannot learn {}",
                member.architecture.get_name(),
                recipe.task
            ));
        }
        limits.extend(member.list_limits());
    }
    check_limits(limits)
}

/// Fails with a message for the first value that is outside its range.
pub fn check_limits(limits: Vec<Limit>) -> Result<(), String> {
    match limits.into_iter().find(|(_, value, range)| !range.contains(value)) {
        Some((key, value, range)) => {
            Err(format!("{key} is {value}, and must be from {} to {}", range.start(), range.end()))
        }
        None => Ok(()),
    }
}
