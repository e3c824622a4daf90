//! One-to-one alignment between two vocabularies, with edit probabilities estimated by expectation-maximization.

use ndarray::{Array2, Axis};

use super::edit::Edit;
use crate::dataset::{Alphabets, END, Example, Symbol};

const ITERATION_COUNT: usize = 8;
/// Larger training sets are subsampled to this many rows, which is enough to estimate the alignment.
const MAX_ROWS: usize = 10_000;
/// Added to every count, so that any pair of words can be aligned.
const SMOOTHING: f64 = 1e-3;

/// The probability of each edit, as `[source symbol, target symbol]`. [`END`] represents the empty string, so
/// its row holds the insertions and its column the deletions.
pub struct EditModel(pub Array2<f32>);

/// An arc of the alignment grid: its start cell, its index in [`EditModel`], and its edit.
type GridArc = ((usize, usize), (usize, usize), Edit);

/// The arcs that end in the cell after `i` source symbols and `j` target symbols.
fn iter_incoming_arcs(source: &[Symbol], target: &[Symbol], (i, j): (usize, usize)) -> impl Iterator<Item = GridArc> {
    let (source_symbol, target_symbol) =
        (i.checked_sub(1).map(|i| source[i] as usize), j.checked_sub(1).map(|j| target[j]));
    let epsilon = END as usize;
    let substitute = source_symbol
        .zip(target_symbol)
        .map(|(input, output)| ((i - 1, j - 1), (input, output as usize), Edit::Substitute(output)));
    let insert = target_symbol.map(|output| ((i, j - 1), (epsilon, output as usize), Edit::Insert(output)));
    let delete = source_symbol.map(|input| ((i - 1, j), (input, epsilon), Edit::Delete));
    [substitute, insert, delete].into_iter().flatten()
}

/// Every cell of the alignment grid except the origin, in topological order.
fn iter_cells(source: &[Symbol], target: &[Symbol]) -> impl DoubleEndedIterator<Item = (usize, usize)> + use<> {
    let width = target.len() + 1;
    (1..(source.len() + 1) * width).map(move |cell| (cell / width, cell % width))
}

impl EditModel {
    pub fn fit(examples: &[Example], alphabets: &Alphabets) -> Self {
        let shape = (alphabets.count_source_symbols(), alphabets.target_symbol_count);
        let mut model = Self(Array2::from_elem(shape, 0.5));
        // A low initial probability for gaps keeps the first alignments near the diagonal.
        model.0.index_axis_mut(Axis(0), END as usize).fill(0.05);
        model.0.index_axis_mut(Axis(1), END as usize).fill(0.05);
        for _ in 0..ITERATION_COUNT {
            let mut counts = Array2::from_elem(shape, SMOOTHING);
            for example in examples.iter().step_by(examples.len().div_ceil(MAX_ROWS).max(1)) {
                model.add_expected_counts(&example.input.source, &example.target, &mut counts);
            }
            let total = counts.sum();
            model.0 = counts.mapv(|count| (count / total) as f32);
        }
        model
    }

    /// Adds the expected count of each edit to `counts`, by the forward-backward algorithm.
    fn add_expected_counts(&self, source: &[Symbol], target: &[Symbol], counts: &mut Array2<f64>) {
        let end = (source.len(), target.len());
        let mut forward = Array2::<f64>::zeros((end.0 + 1, end.1 + 1));
        let mut backward = forward.clone();
        forward[(0, 0)] = 1.0;
        for cell in iter_cells(source, target) {
            forward[cell] = iter_incoming_arcs(source, target, cell)
                .map(|(from, edit_index, _)| forward[from] * f64::from(self.0[edit_index]))
                .sum();
        }
        if forward[end] < 1e-280 {
            return; // The probability of a very long row underflows, so the row contributes no counts.
        }
        backward[end] = 1.0 / forward[end];
        for cell in iter_cells(source, target).rev() {
            for (from, edit_index, _) in iter_incoming_arcs(source, target, cell) {
                let suffix_probability = backward[cell] * f64::from(self.0[edit_index]);
                backward[from] += suffix_probability;
                counts[edit_index] += forward[from] * suffix_probability;
            }
        }
    }

    /// The most probable edit script from `source` to `target`, by the Viterbi algorithm.
    pub fn align(&self, source: &[Symbol], target: &[Symbol]) -> Vec<Edit> {
        let mut best = Array2::from_elem((source.len() + 1, target.len() + 1), (0.0, None));
        for cell in iter_cells(source, target) {
            let scored_arcs = iter_incoming_arcs(source, target, cell)
                .map(|(from, edit_index, edit)| (best[from].0 + self.0[edit_index].ln(), Some((from, edit))));
            // Edits that differ only in order tie. The tolerance breaks such ties independently of rounding.
            best[cell] = scored_arcs
                .reduce(|best, other| if other.0 > best.0 + 1e-3 { other } else { best })
                .expect("every cell except the origin has an incoming arc");
        }
        let backtrace = std::iter::successors(best[(source.len(), target.len())].1, |&(from, _)| best[from].1);
        let mut edits: Vec<Edit> = backtrace.map(|(_, edit)| edit).collect();
        edits.reverse();
        edits
    }
}

#[cfg(test)]
mod tests {
    use super::Edit::{Delete, Substitute};
    use super::*;
    use crate::align::apply_edits;
    use crate::dataset::Vocabulary;
    use crate::task::{Item, Row, TaskSpec};

    #[test]
    fn silent_letters_and_long_targets_are_aligned() {
        let lexicon = [
            ("ab", "A B"),
            ("ahb", "A B"),
            ("hba", "B A"),
            ("bah", "B A"),
            ("a", "A"),
            ("bb", "B B"),
            ("w", "D A B L Y U"),
        ];
        let rows = lexicon.map(|(word, phones)| Row { item: Item::new(word, ""), target: phones.into() });
        let vocabulary = Vocabulary::from_rows(TaskSpec::G2P, &rows);
        let examples = rows.map(|row| vocabulary.encode_row(&row));
        let model = EditModel::fit(&examples, &vocabulary.alphabets);
        let align = |example: &Example| model.align(&example.input.source, &example.target);
        assert_eq!(align(&examples[1]), [Substitute(2), Delete, Substitute(3)]);
        for example in &examples {
            assert_eq!(apply_edits(&example.input.source, align(example)), example.target);
        }
    }
}
