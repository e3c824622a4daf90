//! The memory layout and the jobs of a whole graph, and the image of a batch in that layout.

use crate::nn::batch::{Batch, Dimension, List};
use crate::nn::graph::{Graph, Source};
use crate::nn::launch::{Buffer, Job, Region};
use crate::nn::operation::PlanBackward;
use crate::nn::planner::{ALIGNMENT, GradientTarget, Inverse, Planner};
use crate::nn::value::Rows;

/// A graph's forward pass, to which training or greedy decoding adds its jobs.
pub struct Plan {
    pub planner: Planner,
    /// The jobs of the nodes that run only once. `planner.jobs` run for every batch.
    pub setup_jobs: Vec<Job>,
    /// All trainable parameters, contiguous.
    pub weights: Buffer,
    backward_plans: Vec<PlanBackward>,
}

impl Plan {
    /// `device_lists` are written by kernels. They lie in the workspace, and only the first batch sets them.
    pub fn new(graph: &Graph, capacities: Vec<usize>, device_lists: &[List], max_shared_bytes: usize) -> Self {
        let mut planner = Planner {
            max_shared_bytes,
            capacities,
            values: vec![None; graph.nodes.len()],
            gradients: vec![None; graph.nodes.len()],
            ..Planner::default()
        };
        planner.counts = Some(planner.allocate_in(Region::Inputs, graph.dimension_count));
        for list in &graph.lists {
            let region = if device_lists.contains(list) { Region::Workspace } else { Region::Inputs };
            let buffer = planner.allocate_in(region, planner.get_capacity(list.rows) * list.width);
            planner.lists.push(Some(buffer));
        }

        let get_padded_length = |tensor: &candle_core::Tensor| tensor.elem_count().next_multiple_of(ALIGNMENT);
        let weight_count = graph.iter_trainable().map(|(_, tensor)| get_padded_length(tensor)).sum();
        let (weights, mut weight_offset) = (planner.allocate_in(Region::Parameters, weight_count), 0);
        for node in &graph.nodes {
            let length = planner.get_row_capacity(node.value.rows) * node.value.width;
            planner.values[node.value.index] = Some(match &node.source {
                Source::Parameter(tensor) if node.value.requires_grad => {
                    let buffer = weights.slice(weight_offset, length);
                    weight_offset += get_padded_length(tensor);
                    buffer
                }
                Source::Parameter(_) => planner.allocate_in(Region::Parameters, length),
                Source::Input(list) => planner.get_list(*list),
                Source::Operation(..) => planner.allocate(length),
            });
        }

        let (mut setup_jobs, mut backward_plans) = (Vec::new(), Vec::new());
        for node in &graph.nodes {
            if node.value.index == graph.first_step_node {
                setup_jobs = std::mem::take(&mut planner.jobs);
            }
            if let Source::Operation(operation, inputs) = &node.source {
                let plan_backward = operation.plan(&mut planner, inputs, node.value);
                backward_plans.extend(plan_backward.filter(|_| node.value.requires_grad));
            }
        }
        Self { planner, setup_jobs, weights, backward_plans }
    }

    /// Adds the backward pass, given the gradient of node `output_index`. Returns the gradient of `self.weights`.
    pub fn add_backward(&mut self, graph: &Graph, output_index: usize, grad_output: List) -> Buffer {
        let planner = &mut self.planner;
        let gradient = planner.allocate_in(Region::Parameters, self.weights.length);
        for (value, tensor) in graph.iter_trainable() {
            let buffer = gradient.slice(planner.get_value(value).offset - self.weights.offset, tensor.elem_count());
            planner.gradients[value.index] = Some(GradientTarget { buffer, accumulate: false });
        }
        planner.gradients[output_index] =
            Some(GradientTarget { buffer: planner.get_list(grad_output), accumulate: true });
        self.backward_plans.drain(..).rev().for_each(|plan_backward| plan_backward(planner));
        gradient
    }

    /// The contents of [`Region::Inputs`] for `batch`.
    pub fn build_input_image(&self, graph: &Graph, batch: &Batch) -> Vec<u32> {
        let planner = &self.planner;
        let mut image = vec![0; planner.region_lengths[Region::Inputs as usize]];
        for dimension in (0..graph.dimension_count).map(Dimension) {
            image[planner.get_count(dimension).offset] = batch.get_count(dimension) as u32;
        }
        for &list in &graph.lists {
            let (buffer, words) = (planner.get_list(list), batch.get_list(list));
            if buffer.region == Region::Inputs {
                image[buffer.offset..][..words.len()].copy_from_slice(words);
            }
        }
        planner.inverses.iter().for_each(|inverse| write_inverse(inverse, batch, &mut image));
        image
    }
}

/// A counting sort of the list's positions by index.
fn write_inverse(inverse: &Inverse, batch: &Batch, image: &mut [u32]) {
    let row_count = match inverse.table_rows {
        Rows::Fixed(row_count) => row_count,
        Rows::Dynamic(dimension) => batch.get_count(dimension),
    };
    let (indices, mut cursors, mut total) = (batch.get_list(inverse.list), vec![0; row_count], 0);
    indices.iter().for_each(|&index| cursors[index as usize] += 1);
    for cursor in &mut cursors {
        total += std::mem::replace(cursor, total);
    }
    for (position, &index) in (0..).zip(indices) {
        image[inverse.positions.offset + cursors[index as usize] as usize] = position;
        cursors[index as usize] += 1;
    }
    image[inverse.row_count.offset] = row_count as u32;
    image[inverse.ends.offset..][..row_count].copy_from_slice(&cursors);
}
