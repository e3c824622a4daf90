//! The columns of a lattice on the CPU, each computed only over the positions that are likely enough.

use std::ops::Range;

use super::actions::Actions;
use super::layout::Lattice;
use crate::dataset::END;
use crate::nn::batch::Batch;
use crate::nn::matrix::{Matrix, PackedMatrix, get_row_range};
use crate::nn::simd::{add_scaled, softmax, tanh};

/// A [`Lattice`] with its symbols read from a batch.
pub struct Sources<'a> {
    pub actions: Actions,
    pub symbols: &'a [u32],
    min_alpha: f64,
}

impl<'a> Sources<'a> {
    pub fn new(lattice: Lattice, batch: &'a Batch) -> Self {
        Self { actions: lattice.actions, symbols: batch.get_list(lattice.source_symbols), min_alpha: lattice.min_alpha }
    }
}

pub struct Column {
    /// Its row of `decoded`.
    pub state: usize,
    /// The positions of its source, as rows of `encoded`.
    source: Range<usize>,
    /// The first position that is computed.
    pub first: usize,
    /// The probability of reaching each position from `first` on, given the symbols written.
    pub alphas: Vec<f64>,
    /// Each position's index in [`Cells`].
    pub cells: Vec<usize>,
}

impl Column {
    /// The column before any symbol is written.
    pub fn start(source: Range<usize>, state: usize) -> Self {
        Self { state, first: source.start, source, alphas: vec![1.0], cells: Vec::new() }
    }

    /// Returns the column after `symbol`, and the probability of `symbol`.
    pub fn write_symbol(&self, symbol: u32, state: usize, sources: &Sources, cells: &Cells) -> (Self, f64) {
        let mut alphas = vec![0.0; self.alphas.len() + 1];
        for (offset, alpha) in self.alphas.iter().enumerate() {
            let transitions = self.get_transitions(offset, symbol, sources, cells);
            alphas[offset] += alpha * transitions.insert;
            alphas[offset + 1] += alpha * (transitions.substitute + transitions.copy);
        }
        alphas.truncate(self.source.end - self.first);
        if symbol == END {
            // A masked action keeps a probability of about e^-80, which could exceed that of a long deletion.
            alphas.iter_mut().rev().skip(1).for_each(|alpha| *alpha = 0.0);
        }
        let probability: f64 = alphas.iter().sum();
        alphas.iter_mut().for_each(|alpha| *alpha /= probability);

        let is_kept = |alpha: &f64| *alpha >= sources.min_alpha;
        let skipped_count = alphas.iter().position(is_kept).unwrap_or(0);
        alphas.truncate(alphas.iter().rposition(is_kept).unwrap_or(0) + 1);
        alphas.drain(..skipped_count);
        let next =
            Self { state, source: self.source.clone(), first: self.first + skipped_count, alphas, cells: Vec::new() };
        (next, probability)
    }

    /// Includes every position up to the end of the source, however unlikely, so that the target can end here.
    pub fn extend_to_end(&mut self) {
        self.alphas.resize(self.source.end - self.first, 0.0);
    }

    pub fn get_transitions(&self, offset: usize, symbol: u32, sources: &Sources, cells: &Cells) -> Transitions {
        let (actions, probabilities) = (sources.actions, cells.get_probabilities(self.cells[offset]));
        let get = |action: usize| f64::from(probabilities[action]);
        Transitions {
            insert: get(actions.insert(symbol)),
            substitute: get(actions.substitute(symbol)),
            copy: if sources.symbols[self.first + offset] == symbol { get(actions.copy()) } else { 0.0 },
            delete: get(actions.delete()),
        }
    }
}

/// The probabilities of the actions that leave a cell when a given symbol is next.
pub struct Transitions {
    pub insert: f64,
    pub substitute: f64,
    pub copy: f64,
    pub delete: f64,
}

/// The cells computed so far, one row each.
pub struct Cells {
    pub hidden: Vec<f32>,
    probabilities: Vec<f32>,
    action_count: usize,
}

impl Cells {
    pub fn new(actions: Actions) -> Self {
        Self { hidden: Vec::new(), probabilities: Vec::new(), action_count: actions.count() }
    }

    pub fn get_probabilities(&self, cell: usize) -> &[f32] {
        &self.probabilities[get_row_range(cell, self.action_count)]
    }

    fn count(&self) -> usize {
        self.probabilities.len() / self.action_count
    }
}

/// The layer from a cell to its actions.
pub struct ActionClassifier {
    weight: PackedMatrix,
    /// Within the source, and at its end. A masked action has a bias of -1e9.
    biases: [Vec<f32>; 2],
}

impl ActionClassifier {
    /// The last row of `layer` is the bias.
    pub fn new(actions: Actions, layer: Matrix) -> Self {
        let (weight, bias) = layer.split_last_row();
        let biases = [false, true].map(|is_at_end| {
            let mut bias = bias.to_vec();
            actions.mask_invalid(&mut bias, is_at_end, -1e9);
            bias
        });
        Self { weight: PackedMatrix::new(weight), biases }
    }

    /// Computes the cells of `columns`, and extends each by deletions while they carry at least `min_alpha`.
    pub fn compute_cells(
        &self,
        columns: &mut [Column],
        sources: &Sources,
        [encoded, decoded]: [Matrix; 2],
        cells: &mut Cells,
    ) {
        let (width, actions) = (encoded.columns, sources.actions);
        let mut growing: Vec<_> = columns.iter_mut().map(|column| (column, 0)).collect();
        while !growing.is_empty() {
            let first = cells.count();
            for (column, _) in &mut growing {
                for position in column.first + column.cells.len()..column.first + column.alphas.len() {
                    let cell = cells.count();
                    column.cells.push(cell);
                    cells.hidden.extend_from_slice(encoded.row(position));
                    add_scaled(&mut cells.hidden[get_row_range(cell, width)], 1.0, decoded.row(column.state));
                    cells.probabilities.extend_from_slice(&self.biases[usize::from(sources.symbols[position] == END)]);
                }
            }
            let (hidden, logits) =
                (&mut cells.hidden[first * width..], &mut cells.probabilities[first * actions.count()..]);
            tanh(hidden);
            self.weight.add_product(Matrix::new(hidden, width), logits);
            logits.chunks_exact_mut(actions.count()).for_each(softmax);

            growing.retain_mut(|(column, processed_count)| {
                let last = column.source.end - column.first - 1;
                for offset in *processed_count..column.cells.len().min(last) {
                    let deleted = column.alphas[offset]
                        * f64::from(cells.get_probabilities(column.cells[offset])[actions.delete()]);
                    match column.alphas.get_mut(offset + 1) {
                        Some(alpha) => *alpha += deleted,
                        None if deleted >= sources.min_alpha => column.alphas.push(deleted),
                        None => {}
                    }
                }
                *processed_count = column.cells.len();
                column.alphas.len() > column.cells.len()
            });
        }
    }
}
