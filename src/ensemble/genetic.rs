//! The genetic search over masks. No other file uses genevo, or the older `rand` that it depends on.

use std::collections::HashMap;
use std::sync::Mutex;

use genevo::genetic::{Children, Parents};
use genevo::operator::prelude::{ElitistReinserter, TournamentSelector};
use genevo::operator::{CrossoverOp, GeneticOperator, MutationOp};
use genevo::prelude::{Algorithm, FitnessFunction, Population, Rng, genetic_algorithm};
use genevo::random::{SliceRandom, get_rng};

use super::SearchSettings;

type Mask = Vec<bool>;

/// Must stay below 50: when genevo breeds that many parent pairs at once, it produces duplicates.
const OFFSPRING_PER_GENERATION: usize = 20;

/// Returns the fittest mask that was evaluated. It has from one to `settings.max_member_count` members.
pub fn search_masks(
    member_count: usize,
    fitness: &(dyn Fn(&[bool]) -> i64 + Sync),
    settings: &SearchSettings,
    seed: [u8; 32],
) -> Mask {
    let mut rng = get_rng(seed);
    let cache = FitnessCache { fitness, fitness_by_mask: &Mutex::default() };
    let operators = GeneticOperators { settings };
    // The first individual has density 1, so the result is no less fit than the whole pool.
    let create_individual = |index: usize| {
        let density = 1.0 - index as f64 / settings.population_size as f64;
        operators.repair_mask((0..member_count).map(|_| rng.r#gen::<f64>() < density).collect(), &mut rng)
    };
    let initial_population = (0..settings.population_size).map(create_individual).collect();
    let offspring_fraction = OFFSPRING_PER_GENERATION as f64 / settings.population_size as f64;
    let mut algorithm = genetic_algorithm()
        .with_evaluation(cache)
        .with_selection(TournamentSelector::new(offspring_fraction, 2, settings.tournament_size, 1.0, false))
        .with_crossover(operators)
        .with_mutation(operators)
        .with_reinsertion(ElitistReinserter::new(cache, true, offspring_fraction.min(0.5)))
        .with_initial_population(Population::with_individuals(initial_population))
        .build();
    for generation in 0..=settings.offspring_count / OFFSPRING_PER_GENERATION {
        algorithm.next(generation as u64, &mut rng).expect("a recipe's population is never too small");
    }
    let fitness_by_mask = cache.fitness_by_mask.lock().expect("the mutex is not poisoned");
    fitness_by_mask
        .iter()
        .max_by_key(|&(mask, fitness)| (fitness, mask))
        .expect("the population is not empty")
        .0
        .clone()
}

/// Memoizes the fitness, since genevo evaluates the whole population again in each generation.
#[derive(Clone, Copy)]
struct FitnessCache<'a> {
    fitness: &'a (dyn Fn(&[bool]) -> i64 + Sync),
    fitness_by_mask: &'a Mutex<HashMap<Mask, i64>>,
}

impl FitnessFunction<Mask, i64> for FitnessCache<'_> {
    fn fitness_of(&self, mask: &Mask) -> i64 {
        let mut fitness_by_mask = self.fitness_by_mask.lock().expect("the mutex is not poisoned");
        fitness_by_mask
            .get(mask)
            .copied()
            .unwrap_or_else(|| *fitness_by_mask.entry(mask.clone()).or_insert((self.fitness)(mask)))
    }

    fn average(&self, values: &[i64]) -> i64 {
        values.iter().map(|value| value / values.len() as i64).sum()
    }

    fn highest_possible_fitness(&self) -> i64 {
        i64::MAX
    }

    fn lowest_possible_fitness(&self) -> i64 {
        i64::MIN
    }
}

#[derive(Clone, Copy)]
struct GeneticOperators<'a> {
    settings: &'a SearchSettings,
}

impl GeneticOperators<'_> {
    /// Adds a random member to an empty mask, and removes random members from one that has too many.
    fn repair_mask(self, mut mask: Mask, rng: &mut impl Rng) -> Mask {
        let mut selected: Vec<usize> = (0..mask.len()).filter(|&member| mask[member]).collect();
        if selected.is_empty() {
            let member = rng.gen_range(0..mask.len());
            mask[member] = true;
        }
        let excess_count = selected.len().saturating_sub(self.settings.max_member_count);
        for &mut member in selected.partial_shuffle(rng, excess_count).0 {
            mask[member] = false;
        }
        mask
    }
}

impl GeneticOperator for GeneticOperators<'_> {
    fn name() -> String {
        "uniform crossover and bit flips".into()
    }
}

impl CrossoverOp<Mask> for GeneticOperators<'_> {
    fn crossover<R: Rng>(&self, parents: Parents<Mask>, rng: &mut R) -> Children<Mask> {
        let select_bit =
            |(&first, &second)| if rng.gen_bool(self.settings.crossover_probability) { first } else { second };
        vec![parents[0].iter().zip(&parents[1]).map(select_bit).collect()]
    }
}

impl MutationOp<Mask> for GeneticOperators<'_> {
    fn mutate<R: Rng>(&self, mask: Mask, rng: &mut R) -> Mask {
        self.repair_mask(
            mask.into_iter().map(|bit| bit ^ rng.gen_bool(self.settings.mutation_probability)).collect(),
            rng,
        )
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;
    use crate::ensemble::Combination;
    use crate::ensemble::score_matrix::ScoreMatrix;
    use crate::ensemble::score_matrix::tests::{create_random_pool, enumerate_masks};

    pub const SETTINGS: SearchSettings = SearchSettings {
        population_size: 100,
        offspring_count: 4000,
        tournament_size: 10,
        crossover_probability: 0.6,
        mutation_probability: 0.05,
        max_member_count: 12,
        member_bonus: 0.5,
    };

    #[test]
    fn search_matches_exhaustive_enumeration() {
        for (seed, combination) in (0..6).zip([Combination::Vote, Combination::CrossScore].into_iter().cycle()) {
            let (pool, dev) = create_random_pool((12, 150), seed, combination);
            let matrix = ScoreMatrix::new(&pool, dev.iter_items());
            let mask = search_masks(12, &|mask| matrix.count_correct(mask) as i64, &SETTINGS, [seed as u8 + 1; 32]);
            let optimum = enumerate_masks(12).map(|mask| matrix.count_correct(&mask)).max().unwrap();
            assert!(optimum > matrix.count_correct(&[true; 12]), "the whole pool must not be optimal");
            assert_eq!(matrix.count_correct(&mask), optimum, "seed {seed}");
        }
    }

    #[test]
    fn mask_size_stays_within_its_limits() {
        let count_members = |mask: &[bool]| mask.iter().filter(|&&is_selected| is_selected).count() as i64;
        let settings = SearchSettings { max_member_count: 7, ..SETTINGS };
        assert_eq!(count_members(&search_masks(30, &count_members, &settings, [1; 32])), 7);
        assert_eq!(count_members(&search_masks(30, &|mask| -count_members(mask), &settings, [1; 32])), 1);
    }
}
