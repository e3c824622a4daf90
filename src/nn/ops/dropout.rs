//! A dropout mask that is a hash of each element's index, so it is never stored and is the same on every device.

use pulp::{Simd, with_simd};

use crate::nn::batch::{Batch, List};
use crate::nn::graph::Graph;
use crate::nn::launch::{Argument, arguments};
use crate::nn::planner::Planner;
use crate::nn::simd::get_arch;

#[derive(Clone, Copy)]
pub(super) struct Dropout {
    seed: Option<List>,
    /// An element is zeroed if its hash is below this.
    threshold: u32,
    /// The factor of the other elements, which keeps the mean.
    pub scale: f32,
}

impl Dropout {
    pub const NONE: Self = Self { seed: None, threshold: 0, scale: 1.0 };

    /// It has no effect in an inference graph.
    pub fn new(graph: &mut Graph, rate: f32) -> Self {
        if !graph.is_training || rate == 0.0 {
            return Self::NONE;
        }
        Self {
            seed: Some(graph.add_dropout_seed()),
            threshold: (rate * u32::MAX as f32) as u32,
            scale: 1.0 / (1.0 - rate),
        }
    }

    /// Multiplies `values` by the mask, from its element `first_index` on.
    pub fn apply(self, batch: &Batch, first_index: usize, values: &mut [f32]) {
        if let Some(seed) = self.seed {
            apply_mask(batch.get_list(seed)[0], self.threshold, self.scale, first_index as u32, values);
        }
    }

    /// `DROPOUT_PARAMETERS` in the kernels.
    pub fn get_arguments(self, planner: &Planner) -> Vec<Argument> {
        arguments![self.seed.map(|seed| planner.get_list(seed)), self.threshold, self.scale]
    }
}

/// The compiler vectorizes this loop only if the constants are passed by value.
#[with_simd(apply_mask = get_arch())]
#[inline(always)]
fn apply_mask_with<S: Simd>(_simd: S, seed: u32, threshold: u32, scale: f32, first_index: u32, values: &mut [f32]) {
    for (offset, value) in values.iter_mut().enumerate() {
        let mut hash = first_index.wrapping_add(offset as u32).wrapping_mul(0x9E37_79B9) ^ seed;
        hash = (hash ^ (hash >> 16)).wrapping_mul(0x85EB_CA6B);
        hash = (hash ^ (hash >> 13)).wrapping_mul(0xC2B2_AE35);
        *value *= if hash < threshold { 0.0 } else { scale };
    }
}
