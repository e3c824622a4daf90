//! The members' scores on the dev items as an integer matrix, from which a mask's accuracy takes microseconds.

use ndarray::{Array1, Array2};

use super::{CandidateSet, Ensemble};

/// A column is one target of an item that has both correct and incorrect targets. No mask changes the other items.
pub struct ScoreMatrix {
    /// `[member, column]`.
    scores: Array2<i32>,
    /// `[member, column]`: 1 if the member proposed the target.
    is_proposed: Array2<u8>,
    /// `[column]`.
    is_correct: Vec<bool>,
    /// For each item in the matrix, the index after its last column.
    item_ends: Vec<usize>,
    /// The number of items whose targets are all correct.
    always_correct_count: usize,
}

impl ScoreMatrix {
    /// Each item is its candidates, and whether each of their targets is correct.
    pub fn new<'a>(pool: &Ensemble, items: impl IntoIterator<Item = (&'a CandidateSet, &'a Vec<bool>)>) -> Self {
        let (mut columns, mut is_correct, mut item_ends) = (Vec::new(), Vec::new(), Vec::new());
        let mut always_correct_count = 0;
        for (candidates, correctness) in items.into_iter().filter(|(_, correctness)| correctness.contains(&true)) {
            if correctness.contains(&false) {
                for target in candidates.list_in_tie_order() {
                    columns.push((candidates, target));
                    is_correct.push(correctness[target]);
                }
                item_ends.push(columns.len());
            } else {
                always_correct_count += 1;
            }
        }
        let shape = (pool.voters.len(), columns.len());
        let scores = Array2::from_shape_fn(shape, |(voter, column)| {
            let (candidates, target) = columns[column];
            pool.compute_score(candidates, pool.voters[voter], target)
        });
        let is_proposed = Array2::from_shape_fn(shape, |(voter, column)| {
            let (candidates, target) = columns[column];
            candidates.get_proposals(pool.voters[voter].member).contains(&target).into()
        });
        Self { scores, is_proposed, is_correct, item_ends, always_correct_count }
    }

    pub fn get_member_count(&self) -> usize {
        self.scores.nrows()
    }

    /// The number of items that the ensemble of the members in `mask` answers correctly.
    pub fn count_correct(&self, mask: &[bool]) -> usize {
        let mut totals = Array1::<i32>::zeros(self.is_correct.len());
        let mut is_proposed = Array1::<u8>::zeros(self.is_correct.len());
        for member in (0..mask.len()).filter(|&member| mask[member]) {
            totals += &self.scores.row(member);
            is_proposed |= &self.is_proposed.row(member);
        }
        totals.zip_mut_with(&is_proposed, |total, &flag| *total = if flag == 0 { i32::MIN } else { *total });
        let mut start = 0;
        let is_item_correct = |&&end: &&usize| {
            // `max_by_key` returns the last maximum, and a tie must go to the first column.
            let columns = (std::mem::replace(&mut start, end)..end).rev();
            columns.max_by_key(|&column| totals[column]).is_some_and(|column| self.is_correct[column])
        };
        self.always_correct_count + self.item_ends.iter().filter(is_item_correct).count()
    }
}

#[cfg(test)]
pub(super) mod tests {
    use rand::RngExt;

    use super::*;
    use crate::ensemble::{Combination, DevCandidates};
    use crate::rng::{RngStream, Seed};

    /// Members of decreasing accuracy, on items whose correct target is symbol 0. Integer scores make many ties.
    pub fn create_random_pool(
        (member_count, item_count): (usize, usize),
        seed: u64,
        combination: Combination,
    ) -> (Ensemble, DevCandidates) {
        let mut rng = Seed(seed).create_rng(RngStream::Search, 0);
        let dev = DevCandidates::from_scores(member_count, item_count, |member| {
            (0..4).map(|target| -(rng.random_range(0..if target == 0 { 3 + member } else { 9 }) as f32)).collect()
        });
        (Ensemble::new((0..member_count).map(|member| 1.0 / (1.0 + member as f32)), combination), dev)
    }

    pub fn enumerate_masks(member_count: usize) -> impl Iterator<Item = Vec<bool>> {
        (1..1 << member_count).map(move |bits| (0..member_count).map(|member| bits >> member & 1 == 1).collect())
    }

    #[test]
    fn count_matches_direct_ranking_for_every_mask() {
        for combination in [Combination::Vote, Combination::WeightedVote, Combination::CrossScore] {
            let (pool, dev) = create_random_pool((5, 60), 1, combination);
            let matrix = ScoreMatrix::new(&pool, dev.iter_items());
            for mask in enumerate_masks(5) {
                let ensemble = pool.apply_mask(&mask);
                let correct_items = dev
                    .iter_items()
                    .filter(|(candidates, is_correct)| is_correct[ensemble.find_best_target(candidates).unwrap()]);
                assert_eq!(matrix.count_correct(&mask), correct_items.count(), "{combination:?} {mask:?}");
            }
        }
    }
}
