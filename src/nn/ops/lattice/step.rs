//! The forward algorithm one symbol at a time, for decoding.

use super::column::{ActionClassifier, Cells, Column, Sources};
use super::layout::{Lattice, LatticeCells};
use crate::dataset::END;
use crate::nn::batch::{Batch, List, NO_INDEX, Spans, StepLists};
use crate::nn::graph::Graph;
use crate::nn::launch::job;
use crate::nn::matrix::Matrix;
use crate::nn::operation::{Operation, PlanBackward, Saved};
use crate::nn::planner::Planner;
use crate::nn::simd::add_scaled;
use crate::nn::value::Value;

/// The newest column of each hypothesis.
#[derive(Clone, Copy)]
pub struct LatticeStep {
    cells: LatticeCells,
    step: StepLists,
    /// For each hypothesis, the first cell of its parent's column in the previous step, or [`NO_INDEX`].
    parent_cells: List,
}

impl LatticeStep {
    pub fn new(graph: &mut Graph, lattice: Lattice, step: StepLists) -> Self {
        Self { cells: LatticeCells::new(graph, lattice, step.input_ids), step, parent_cells: graph.add_list(step.rows) }
    }

    /// The probability of each next symbol. `inputs` are those of [`LatticeCells::log_likelihood`], with one row of
    /// `decoded` for each hypothesis.
    pub fn apply(self, graph: &mut Graph, inputs: [Value; 3]) -> Value {
        graph.add_operation(self, inputs.into(), (self.step.rows, self.cells.lattice.actions.symbol_count))
    }

    /// `batch` must hold this step's [`StepLists`], and be otherwise as the previous step left it.
    pub fn collate(self, batch: &mut Batch) {
        let get_first_cell = |&parent: &u32| match parent {
            NO_INDEX => NO_INDEX,
            _ => Spans(batch.get_list(self.cells.ends)).get(parent as usize).start as u32,
        };
        let parent_cells: Vec<u32> = batch.get_list(self.step.parents).iter().map(get_first_cell).collect();
        batch.set_list(self.parent_cells, parent_cells);
        self.cells.collate(batch);
    }
}

/// What the CPU keeps between steps.
struct Frontier {
    classifier: ActionClassifier,
    columns: Vec<Column>,
    cells: Cells,
}

impl Frontier {
    fn compute_marginals(&self, sources: &Sources) -> Vec<f32> {
        let (actions, symbol_count) = (sources.actions, sources.actions.symbol_count);
        let mut marginals = vec![0.0; self.columns.len() * symbol_count];
        for (column, marginal) in self.columns.iter().zip(marginals.chunks_exact_mut(symbol_count)) {
            for ((&alpha, &cell), &symbol) in
                column.alphas.iter().zip(&column.cells).zip(&sources.symbols[column.first..])
            {
                let probabilities = self.cells.get_probabilities(cell);
                add_scaled(marginal, alpha as f32, &probabilities[..symbol_count]);
                add_scaled(marginal, alpha as f32, &probabilities[symbol_count..2 * symbol_count]);
                if actions.can_copy && symbol != END {
                    marginal[symbol as usize] += alpha as f32 * probabilities[actions.copy()];
                }
            }
        }
        marginals
    }
}

impl Operation for LatticeStep {
    fn forward(&self, inputs: &[Matrix], batch: &Batch, saved: &mut Saved) -> Vec<f32> {
        let (sources, spans) = (Sources::new(self.cells.lattice, batch), batch.get_spans(self.cells.lattice.sources));
        let previous = saved.take().unwrap_or_else(|| Frontier {
            classifier: ActionClassifier::new(sources.actions, inputs[2]),
            columns: Vec::new(),
            cells: Cells::new(sources.actions),
        });
        let [input_ids, parents, tokens] =
            [self.step.input_ids, self.step.parents, self.step.tokens].map(|list| batch.get_list(list));
        let create_column = |state: usize| match parents[state] {
            NO_INDEX => Column::start(spans.get(input_ids[state] as usize), state),
            parent => previous.columns[parent as usize].write_symbol(tokens[state], state, &sources, &previous.cells).0,
        };
        let columns = (0..parents.len()).map(create_column).collect();
        let mut frontier = Frontier { columns, cells: Cells::new(sources.actions), ..previous };
        frontier.classifier.compute_cells(&mut frontier.columns, &sources, [inputs[0], inputs[1]], &mut frontier.cells);
        let marginals = frontier.compute_marginals(&sources);
        saved.set(frontier);
        marginals
    }

    fn plan(&self, planner: &mut Planner, inputs: &[Value], output: Value) -> Option<PlanBackward> {
        let (Lattice { actions, source_symbols, .. }, columns) =
            (self.cells.lattice, self.cells.get_arguments(planner));
        let (buffers, block_count) =
            (self.cells.allocate(planner, inputs[0].width), planner.count_row_blocks(self.step.rows));
        let [incoming, alphas] = [(); 2].map(|()| planner.allocate_rows(self.cells.rows, size_of::<f64>() / 4));
        job!(
            planner,
            lattice_extend,
            block_count,
            columns,
            actions.symbol_count,
            planner.get_list(source_symbols),
            planner.get_list(self.parent_cells),
            planner.get_list(self.step.tokens),
            buffers.probabilities,
            alphas,
            incoming.as_output()
        );
        self.cells.plan_probabilities(planner, inputs, buffers, None);
        job!(
            planner,
            lattice_marginals,
            block_count,
            columns,
            actions.symbol_count,
            actions.can_copy,
            planner.get_list(source_symbols),
            buffers.probabilities,
            incoming,
            alphas.as_output(),
            planner.get_value(output).as_output()
        );
        None
    }
}
