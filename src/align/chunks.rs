//! Many-to-many alignment by expectation-maximization (Jiampojamarn et al. 2007): a row is segmented into
//! pairs of short chunks. One source symbol maps to zero or more target symbols, or two source symbols map to one.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

use crate::dataset::{Example, Symbol};

const ITERATION_COUNT: usize = 10;
/// Larger training sets are subsampled to this many rows, which is enough to estimate the alignment.
const MAX_ROWS: usize = 10_000;
/// The maximum length of a target chunk. It is raised for a row that would otherwise have no alignment.
const MAX_TARGET_CHUNK_LENGTH: usize = 3;
/// The probability of a pair that was never counted, so that every row can be aligned.
const UNSEEN_PROBABILITY: f64 = 1e-9;

/// A source chunk and the target chunk that it maps to.
pub type ChunkPair<'a> = (&'a [Symbol], &'a [Symbol]);

/// An arc of a row's alignment grid: its start cell, its end cell and its label.
type GridArc<'a> = (usize, usize, ChunkPair<'a>);

#[derive(Serialize, Deserialize)]
pub struct ChunkModel {
    /// The maximum length of a source chunk: 1 or 2.
    max_source_length: usize,
    /// The probability of each pair, by its source and then its target.
    pairs: BTreeMap<Vec<Symbol>, BTreeMap<Vec<Symbol>, f64>>,
}

/// Every arc on a complete path through the grid, in topological order. Cell `(i, j)` follows `i` source symbols and
/// `j` target symbols.
fn list_arcs<'a>((source, target): ChunkPair<'a>, max_source_length: usize) -> Vec<GridArc<'a>> {
    let max_target_length = MAX_TARGET_CHUNK_LENGTH.max(target.len().div_ceil(source.len()));
    let is_reachable =
        |i: usize, j: usize| j <= i * max_target_length && target.len() - j <= (source.len() - i) * max_target_length;
    let get_cell_index = |i: usize, j: usize| i * (target.len() + 1) + j;
    let mut arcs = Vec::new();
    for (i, j) in (0..source.len()).flat_map(|i| (0..=target.len()).map(move |j| (i, j))) {
        let chunk_lengths = (0..=max_target_length)
            .map(|target_length| (1, target_length))
            .chain((max_source_length > 1).then_some((2, 1)));
        for (next_i, next_j) in
            chunk_lengths.map(|(source_length, target_length)| (i + source_length, j + target_length))
        {
            if next_i <= source.len() && next_j <= target.len() && is_reachable(i, j) && is_reachable(next_i, next_j) {
                arcs.push((
                    get_cell_index(i, j),
                    get_cell_index(next_i, next_j),
                    (&source[i..next_i], &target[j..next_j]),
                ));
            }
        }
    }
    arcs
}

fn count_cells((source, target): ChunkPair) -> usize {
    (source.len() + 1) * (target.len() + 1)
}

/// Raises `probability` to the length of the pair's longer chunk. Otherwise a path of long chunks, which has fewer
/// factors, would always score highest.
fn compute_weight(probability: f64, (source, target): ChunkPair) -> f64 {
    probability.powi(source.len().max(target.len()) as i32)
}

/// Adds the expected count of each pair in `row` to `counts`, by the forward-backward algorithm.
fn add_expected_counts<'a>(
    row: ChunkPair<'a>,
    max_source_length: usize,
    get_probability: impl Fn(ChunkPair) -> f64,
    counts: &mut HashMap<ChunkPair<'a>, f64>,
) {
    let arcs: Vec<_> = list_arcs(row, max_source_length)
        .into_iter()
        .map(|arc| (arc, compute_weight(get_probability(arc.2), arc.2)))
        .collect();
    let (mut forward, mut backward, end) =
        (vec![0.0; count_cells(row)], vec![0.0; count_cells(row)], count_cells(row) - 1);
    forward[0] = 1.0;
    for &((from, to, _), weight) in &arcs {
        forward[to] += forward[from] * weight;
    }
    if forward[end] < 1e-280 {
        return; // The probability of a very long row underflows, so the row contributes no counts.
    }
    backward[end] = 1.0 / forward[end];
    for &((from, to, pair), weight) in arcs.iter().rev() {
        backward[from] += backward[to] * weight;
        let expected = forward[from] * weight * backward[to];
        if expected > 1e-4 {
            *counts.entry(pair).or_default() += expected;
        }
    }
}

impl ChunkModel {
    pub fn fit(examples: &[Example], max_source_length: usize) -> Self {
        let mut model = Self { max_source_length, pairs: BTreeMap::new() };
        for iteration in 0..ITERATION_COUNT {
            // A low initial probability for gaps keeps the first alignments near the diagonal.
            let get_probability = |pair: ChunkPair| match iteration {
                0 if pair.1.is_empty() => 0.05,
                0 => 0.2,
                _ => model.get_probability(pair),
            };
            let mut counts = HashMap::new();
            for example in examples.iter().step_by(examples.len().div_ceil(MAX_ROWS).max(1)) {
                add_expected_counts(
                    (&example.input.source, &example.target),
                    max_source_length,
                    get_probability,
                    &mut counts,
                );
            }
            let counts: BTreeMap<ChunkPair, f64> = counts.into_iter().collect();
            let total: f64 = counts.values().sum();
            model.pairs.clear();
            for ((source, target), count) in counts {
                model.pairs.entry(source.to_vec()).or_default().insert(target.to_vec(), count / total);
            }
        }
        model
    }

    fn get_probability(&self, (source, target): ChunkPair) -> f64 {
        self.pairs
            .get(source)
            .and_then(|targets| targets.get(target))
            .map_or(UNSEEN_PROBABILITY, |&probability| probability.max(UNSEEN_PROBABILITY))
    }

    /// The most probable segmentation of a row, by the Viterbi algorithm.
    pub fn align<'a>(&self, source: &'a [Symbol], target: &'a [Symbol]) -> Vec<ChunkPair<'a>> {
        let mut best: Vec<(f64, Option<(usize, ChunkPair)>)> = vec![(f64::MIN, None); count_cells((source, target))];
        best[0].0 = 0.0;
        for (from, to, pair) in list_arcs((source, target), self.max_source_length) {
            let score = best[from].0 + compute_weight(self.get_probability(pair), pair).max(f64::MIN_POSITIVE).ln();
            // Pairs that differ only in order tie. The tolerance breaks such ties independently of rounding.
            if score > best[to].0 + 1e-6 {
                best[to] = (score, Some((from, pair)));
            }
        }
        let backtrace = std::iter::successors(best[best.len() - 1].1, |&(from, _)| best[from].1);
        let mut pairs: Vec<ChunkPair> = backtrace.map(|(_, pair)| pair).collect();
        pairs.reverse();
        pairs
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dataset::Input;

    /// Every segmentation of a row, by recursion.
    fn list_segmentations<'a>((source, target): ChunkPair<'a>) -> Vec<Vec<ChunkPair<'a>>> {
        if source.is_empty() {
            return Vec::from_iter(target.is_empty().then(Vec::new));
        }
        let chunk_lengths = [(1, 0), (1, 1), (1, 2), (1, 3), (2, 1)].into_iter();
        let list_with_first_pair = |(source_length, target_length)| {
            let suffixes = list_segmentations((&source[source_length..], &target[target_length..])).into_iter();
            suffixes.map(move |suffix| [vec![(&source[..source_length], &target[..target_length])], suffix].concat())
        };
        chunk_lengths
            .filter(|&(source_length, target_length)| source_length <= source.len() && target_length <= target.len())
            .flat_map(list_with_first_pair)
            .collect()
    }

    #[test]
    fn expected_counts_match_exhaustive_enumeration() {
        let row: ChunkPair = (&[2, 3, 2, 4], &[5, 6, 5, 7, 8]);
        let get_probability = |(source, target): ChunkPair| 2.0 / f64::from(source[0] + target.iter().sum::<u32>());
        let mut counts = HashMap::new();
        add_expected_counts(row, 2, get_probability, &mut counts);

        let compute_path_weight = |segmentation: &Vec<ChunkPair>| {
            segmentation.iter().map(|&pair| compute_weight(get_probability(pair), pair)).product::<f64>()
        };
        let total: f64 = list_segmentations(row).iter().map(compute_path_weight).sum();
        for pair in list_segmentations(row).concat() {
            let count_uses =
                |segmentation: &Vec<ChunkPair>| segmentation.iter().filter(|&&other| other == pair).count() as f64;
            let expected: f64 = list_segmentations(row)
                .iter()
                .map(|segmentation| count_uses(segmentation) * compute_path_weight(segmentation) / total)
                .sum();
            assert!((counts.get(&pair).unwrap_or(&0.0) - expected).abs() < 1e-3, "{pair:?}");
        }
    }

    #[test]
    fn one_source_symbol_aligns_with_two_or_six_target_symbols() {
        let rows: [ChunkPair; 5] = [
            (&[2], &[2]),
            (&[2, 2], &[2, 2]),
            (&[2, 3], &[2, 3, 4]),
            (&[3, 2], &[3, 4, 2]),
            (&[4], &[5, 2, 6, 7, 8, 9]),
        ];
        let create_example = |(source, target): ChunkPair| Example {
            input: Input { source: source.into(), features: Vec::new() },
            target: target.into(),
        };
        let model = ChunkModel::fit(&rows.map(create_example), 2);
        assert_eq!(model.align(&[2, 3, 2], &[2, 3, 4, 2]), [rows[0], (&[3][..], &[3, 4][..]), rows[0]]);
        assert_eq!(model.align(rows[4].0, rows[4].1), [rows[4]]);
    }
}
