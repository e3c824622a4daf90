//! The errors of opening and using a GPU.

use crate::nn::gpu::{is_out_of_memory, summarize_error};

/// The reason that a GPU cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum GpuError {
    /// The crate was compiled without the `cuda` feature.
    #[error(
        "this build has no GPU code. In the source directory, run `cargo install --locked --path . --features cuda`"
    )]
    NotBuilt,
    /// The CUDA driver could not enumerate any device.
    #[error("no NVIDIA GPU can be used; `nvidia-smi` should list one. The driver said {0}")]
    NoDevice(
        /// The driver's error message.
        String,
    ),
    /// The requested ordinal is out of range.
    #[error("there is no GPU {ordinal}: this machine has {count}, numbered from 0")]
    InvalidOrdinal {
        /// The requested zero-based device index.
        ordinal: usize,
        /// The number of visible GPUs.
        count: usize,
    },
    /// The device could not be initialized, or could not load or run the kernels.
    #[error("GPU {ordinal} cannot run the kernels: {cause}")]
    Failed {
        /// The zero-based device index.
        ordinal: usize,
        /// The underlying error message.
        cause: String,
    },
    /// A device memory allocation failed.
    #[error("the GPU has too little free memory")]
    OutOfMemory,
    /// The self-test that precedes the first use of a GPU did not reproduce the CPU's results.
    #[error("on GPU {ordinal}, the {name} member differs from the CPU's by {difference:.1e}")]
    CpuMismatch {
        /// The zero-based device index.
        ordinal: usize,
        /// The member type that failed.
        name: &'static str,
        /// The maximum of `|gpu - cpu| / (1 + |cpu|)` over the compared values.
        difference: f32,
    },
}

impl GpuError {
    pub(super) fn from_cause(ordinal: usize, cause: candle_core::Error) -> Self {
        if is_out_of_memory(&cause) {
            Self::OutOfMemory
        } else {
            Self::Failed { ordinal, cause: summarize_error(&cause) }
        }
    }
}
