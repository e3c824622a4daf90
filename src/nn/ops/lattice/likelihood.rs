//! The forward and backward algorithms, for known targets.

use super::column::{ActionClassifier, Cells, Column, Sources};
use super::layout::{CellBuffers, LatticeCells};
use crate::nn::batch::{Batch, List, Segments};
use crate::nn::graph::Graph;
use crate::nn::launch::{arguments, job};
use crate::nn::matrix::{Matrix, get_row_range};
use crate::nn::operation::{BackwardPass, Operation, PlanBackward, Saved};
use crate::nn::ops::linear::sum_rows;
use crate::nn::planner::{GradientTarget, Planner};
use crate::nn::simd::{add_scaled, tanh_backward};
use crate::nn::value::Value;

/// A target with a symbol less likely than this would overflow the backward pass, so it gets no gradient.
const MIN_PROBABILITY: f64 = 1e-200;

/// The CPU drops the gradient of a cell whose posterior probability is below this.
const MIN_POSTERIOR: f64 = 1e-5;

impl LatticeCells {
    /// The log-probability of each of `targets`, as `[targets, 1]`. The columns must be the targets' tokens.
    ///
    /// `inputs` are `encoded`, with a row for each source symbol; `decoded`, with the state before each of
    /// `target_symbols`; and the action layer `[width + 1, actions]`, whose last row is the bias.
    pub fn log_likelihood(
        self,
        graph: &mut Graph,
        inputs: [Value; 3],
        target_symbols: List,
        targets: Segments,
    ) -> Value {
        graph.add_operation(Likelihood { cells: self, target_symbols, targets }, inputs.into(), (targets.ends.rows, 1))
    }
}

#[derive(Clone, Copy)]
struct Likelihood {
    cells: LatticeCells,
    target_symbols: List,
    targets: Segments,
}

/// A target's columns, each with the probability of the symbol written from it.
type Path = Vec<(Column, f64)>;

/// The cells that have a gradient, one row each.
#[derive(Default)]
struct ActiveCells {
    /// Rows of `encoded` and of `decoded`.
    input_rows: Vec<[usize; 2]>,
    cells: Vec<u32>,
    grad_logits: Vec<f32>,
}

impl Operation for Likelihood {
    fn forward(&self, inputs: &[Matrix], batch: &Batch, saved: &mut Saved) -> Vec<f32> {
        let (sources, symbols) = (Sources::new(self.cells.lattice, batch), batch.get_list(self.target_symbols));
        let (source_spans, targets) = (batch.get_spans(self.cells.lattice.sources), batch.get_spans(self.targets));
        let (classifier, mut cells) = (ActionClassifier::new(sources.actions, inputs[2]), Cells::new(sources.actions));
        let mut unfinished: Vec<usize> = (0..targets.count()).collect();
        let mut paths: Vec<Path> = unfinished.iter().map(|_| Vec::new()).collect();
        let mut columns: Vec<_> =
            unfinished.iter().map(|&row| Column::start(source_spans.get(row), targets.get(row).start)).collect();
        while !unfinished.is_empty() {
            let is_last = |row: usize, column: &Column| column.state + 1 == targets.get(row).end;
            for (&row, column) in unfinished.iter().zip(&mut columns) {
                if is_last(row, column) {
                    column.extend_to_end();
                }
            }
            classifier.compute_cells(&mut columns, &sources, [inputs[0], inputs[1]], &mut cells);
            for (row, column) in std::mem::take(&mut unfinished).into_iter().zip(std::mem::take(&mut columns)) {
                let (next, probability) =
                    column.write_symbol(symbols[column.state], column.state + 1, &sources, &cells);
                if !is_last(row, &column) {
                    unfinished.push(row);
                    columns.push(next);
                }
                paths[row].push((column, probability));
            }
        }
        let sum_logs =
            |path: &Path| path.iter().map(|(_, probability)| probability.max(MIN_PROBABILITY).ln()).sum::<f64>() as f32;
        let output = paths.iter().map(sum_logs).collect();
        saved.set((cells, paths));
        output
    }

    fn backward(&self, BackwardPass { inputs, batch, saved, grad_output, .. }: BackwardPass) -> Vec<Vec<f32>> {
        let ((cells, paths), mut active): ((Cells, Vec<Path>), _) = (saved.into_state(), ActiveCells::default());
        let (sources, symbols) = (Sources::new(self.cells.lattice, batch), batch.get_list(self.target_symbols));
        for (path, gradient) in paths.iter().zip(grad_output) {
            if path.iter().all(|(_, probability)| *probability > MIN_PROBABILITY) {
                active.add_path(path, symbols, gradient, &sources, &cells);
            }
        }
        let (width, weight) = (inputs[0].columns, inputs[2].split_last_row().0);
        let hidden = Matrix::new(&cells.hidden, width).gather_rows(&active.cells);
        let grad_logits = Matrix::new(&active.grad_logits, weight.columns);
        let mut grad_hidden = grad_logits.matmul(weight.t());
        tanh_backward(&mut grad_hidden, &hidden);

        let mut gradients = vec![inputs[0].zeros_like(), inputs[1].zeros_like()];
        for (input_rows, grad_hidden) in active.input_rows.into_iter().zip(grad_hidden.chunks_exact(width)) {
            for (gradient, row) in gradients.iter_mut().zip(input_rows) {
                add_scaled(&mut gradient[get_row_range(row, width)], 1.0, grad_hidden);
            }
        }
        gradients.push([Matrix::new(&hidden, width).t().matmul(grad_logits), sum_rows(grad_logits)].concat());
        gradients
    }

    fn plan(&self, planner: &mut Planner, inputs: &[Value], output: Value) -> Option<PlanBackward> {
        let (Self { cells, target_symbols, targets }, [encoded, decoded, layer]) =
            (*self, [0, 1, 2].map(|index| inputs[index]));
        let (width, double_width) = (encoded.width, size_of::<f64>() / 4);
        let buffers @ CellBuffers { hidden, probabilities } = cells.allocate(planner, width);
        let [transitions, alphas] = [4, double_width].map(|width| planner.allocate_rows(cells.rows, width));
        let (scales, target_capacity) =
            (planner.allocate_rows(targets.rows, double_width), planner.get_capacity(targets.ends.rows));
        let layout = arguments![planner.get_list(targets.ends), planner.get_list(cells.ends)];
        cells.plan_probabilities(planner, inputs, buffers, Some((target_symbols, transitions)));
        job!(
            planner,
            lattice_forward,
            target_capacity,
            planner.get_count(targets.ends.rows),
            layout,
            transitions,
            alphas.as_output(),
            scales.as_output(),
            planner.get_value(output).as_output()
        );
        Some(Box::new(move |planner| {
            let (betas, grad_hidden) = (planner.allocate(alphas.length), planner.allocate(hidden.length));
            job!(
                planner,
                lattice_backward,
                target_capacity,
                planner.get_count(targets.ends.rows),
                layout,
                alphas,
                scales,
                planner.get_gradient(output),
                betas.as_output(),
                transitions.as_output()
            );
            job!(
                planner,
                lattice_logit_gradient,
                planner.get_capacity(targets.rows),
                planner.get_count(targets.rows),
                planner.get_list(cells.ends),
                cells.lattice.actions.symbol_count,
                planner.get_list(target_symbols),
                transitions,
                probabilities.as_output()
            );
            let (product, grad_logits) = (cells.get_product(width), probabilities);
            let weight = cells.split_layer(planner.get_value(layer)).0;
            product.plan_input_gradient(
                planner,
                weight,
                grad_logits,
                GradientTarget { buffer: grad_hidden, accumulate: false },
            );
            for (states, segments, is_source) in [(encoded, cells.lattice.sources, true), (decoded, targets, false)] {
                let target = planner.claim_gradient(states).expect("the states come from trained layers");
                job!(
                    planner,
                    lattice_state_gradient,
                    Planner::count_element_blocks(target.buffer.length),
                    planner.get_count(segments.rows),
                    is_source,
                    planner.get_list(segments.ids),
                    planner.get_list(segments.ends),
                    layout,
                    width,
                    hidden,
                    grad_hidden,
                    target
                );
            }
            let target = planner.claim_gradient(layer).expect("a training graph trains every layer");
            let (buffer, grad_bias) = cells.split_layer(target.buffer);
            product.plan_weight_gradient(
                planner,
                hidden,
                grad_logits,
                GradientTarget { buffer, ..target },
                Some(grad_bias),
            );
        }))
    }
}

impl ActiveCells {
    /// The backward algorithm. The gradient of a cell's logits is the expected count of each action given the
    /// target, minus the count that the model predicts.
    fn add_path(&mut self, path: &Path, symbols: &[u32], gradient: f32, sources: &Sources, cells: &Cells) {
        let Some((last, _)) = path.last() else { return };
        // From each position of the next column, the probability of the rest of the target, scaled as the alphas are.
        let (mut next_first, mut next_betas) = (last.first + last.alphas.len() - 1, vec![1.0]);
        for (column, probability) in path.iter().rev() {
            let (actions, symbol) = (sources.actions, symbols[column.state]);
            let get_next_beta = |position: usize| {
                next_betas.get(position.wrapping_sub(next_first)).map_or(0.0, |beta| beta / probability)
            };
            let mut betas = vec![0.0; column.alphas.len() + 1];
            for (offset, alpha) in column.alphas.iter().enumerate().rev() {
                let (position, transitions) =
                    (column.first + offset, column.get_transitions(offset, symbol, sources, cells));
                let beta_by_action = [
                    (actions.insert(symbol), transitions.insert * get_next_beta(position)),
                    (actions.substitute(symbol), transitions.substitute * get_next_beta(position + 1)),
                    (actions.copy(), transitions.copy * get_next_beta(position + 1)),
                    (actions.delete(), transitions.delete * betas[offset + 1]),
                ];
                betas[offset] = beta_by_action.iter().map(|(_, beta)| beta).sum();
                let posterior = alpha * betas[offset];
                if posterior > MIN_POSTERIOR {
                    let (first, predicted) = (self.grad_logits.len(), cells.get_probabilities(column.cells[offset]));
                    self.grad_logits
                        .extend(predicted.iter().map(|probability| probability * -gradient * posterior as f32));
                    for (action, beta) in beta_by_action {
                        self.grad_logits[first + action] += gradient * (alpha * beta) as f32;
                    }
                    self.input_rows.push([position, column.state]);
                    self.cells.push(column.cells[offset] as u32);
                }
            }
            (next_first, next_betas) = (column.first, betas);
        }
    }
}
