//! The sources of a batch's lattices, the positions of their cells, and the GPU jobs that compute those cells.

use super::actions::Actions;
use crate::nn::batch::{Batch, Dimension, List, Segments};
use crate::nn::graph::Graph;
use crate::nn::launch::{Argument, Buffer, arguments, job};
use crate::nn::ops::linear::Product;
use crate::nn::planner::Planner;
use crate::nn::value::Value;

#[derive(Clone, Copy)]
pub struct Lattice {
    pub actions: Actions,
    /// The concatenated sources, each terminated by `END`.
    pub source_symbols: List,
    pub sources: Segments,
    /// The CPU skips a cell that holds less than this fraction of its column's probability. Zero gives the exact sum.
    pub min_alpha: f64,
}

/// The cells of some columns, concatenated. A column has a cell for each position of its source.
#[derive(Clone, Copy)]
pub struct LatticeCells {
    pub(super) lattice: Lattice,
    /// For each column, its source.
    pub(super) source_ids: List,
    /// For each column, the end of its cells.
    pub(super) ends: List,
    pub(super) rows: Dimension,
}

/// The buffers that [`LatticeCells::plan_probabilities`] fills, with a row for each cell.
#[derive(Clone, Copy)]
pub(super) struct CellBuffers {
    pub hidden: Buffer,
    pub probabilities: Buffer,
}

impl LatticeCells {
    pub fn new(graph: &mut Graph, lattice: Lattice, source_ids: List) -> Self {
        Self { lattice, source_ids, ends: graph.add_list(source_ids.rows), rows: graph.add_dimension() }
    }

    /// The sources and `source_ids` must be in the batch already.
    pub fn collate(self, batch: &mut Batch) {
        let (sources, mut cell_count) = (batch.get_spans(self.lattice.sources), 0);
        let add_column = |&source: &u32| {
            cell_count += sources.get(source as usize).len();
            cell_count as u32
        };
        let ends: Vec<u32> = batch.get_list(self.source_ids).iter().map(add_column).collect();
        batch.set_list(self.ends, ends);
        batch.set_count(self.rows, cell_count);
    }

    /// `COLUMN_PARAMETERS` in `lattice.cu`.
    pub(super) fn get_arguments(self, planner: &Planner) -> Vec<Argument> {
        arguments![
            planner.get_count(self.ends.rows),
            planner.get_list(self.ends),
            planner.get_list(self.source_ids),
            planner.get_list(self.lattice.sources.ends)
        ]
    }

    /// The product from a cell's hidden state of `width` to its logits.
    pub(super) fn get_product(self, width: usize) -> Product {
        Product { rows: self.rows, input_width: width, output_width: self.lattice.actions.count() }
    }

    /// Splits a buffer that is shaped like the action layer into its weight and its bias.
    pub(super) fn split_layer(self, layer: Buffer) -> (Buffer, Buffer) {
        let weight_length = layer.length - self.lattice.actions.count();
        (layer.slice(0, weight_length), layer.slice(weight_length, self.lattice.actions.count()))
    }

    pub(super) fn allocate(self, planner: &mut Planner, width: usize) -> CellBuffers {
        let [hidden, probabilities] =
            [width, self.lattice.actions.count()].map(|width| planner.allocate_rows(self.rows, width));
        CellBuffers { hidden, probabilities }
    }

    /// `inputs` are the encoder's states, the decoder's and the action layer. With `transitions`, which is each
    /// column's next symbol and a buffer, it also writes the probabilities of the actions that lead on from each cell.
    pub(super) fn plan_probabilities(
        self,
        planner: &mut Planner,
        inputs: &[Value],
        CellBuffers { hidden, probabilities }: CellBuffers,
        transitions: Option<(List, Buffer)>,
    ) {
        let (columns, block_count, width) =
            (self.get_arguments(planner), planner.get_capacity(self.ends.rows), inputs[0].width);
        let [encoded, decoded, layer] = [0, 1, 2].map(|index| planner.get_value(inputs[index]));
        job!(planner, lattice_cells, block_count, columns, width, encoded, decoded, hidden.as_output());
        let (weight, bias) = self.split_layer(layer);
        self.get_product(width).plan_forward(planner, [hidden, weight, bias, probabilities], true);
        let Lattice { actions, source_symbols, .. } = self.lattice;
        job!(
            planner,
            lattice_softmax,
            block_count,
            columns,
            actions.symbol_count,
            actions.can_copy,
            planner.get_list(source_symbols),
            transitions.map(|(symbols, _)| planner.get_list(symbols)),
            transitions.map(|(_, buffer)| buffer.as_output()),
            probabilities.as_output()
        );
    }
}
