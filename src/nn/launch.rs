//! GPU kernel jobs and their arguments. `gpu/kernels/jobs.cu` has the device side of the calling convention.

use crate::dataset::{END, UNKNOWN};

const _: () = assert!(END == 0 && UNKNOWN == 1, "jobs.cu must define the same token ids");

/// Every kernel. When jobs of several kernels are ready, the scheduler launches the first in this list.
///
/// The slow kernels are late, so that their jobs accumulate and run side by side in one launch.
pub const KERNEL_NAMES: [&str; 29] = [
    "elementwise_forward",
    "elementwise_backward",
    "normalize_forward",
    "normalize_backward",
    "softmax_forward",
    "log_likelihood_backward",
    "lstm_cell",
    "lattice_extend",
    "lattice_cells",
    "lattice_softmax",
    "lattice_marginals",
    "lattice_forward",
    "lattice_backward",
    "lattice_logit_gradient",
    "lattice_state_gradient",
    "select_greedy",
    "attention_forward",
    "attention_query_gradient",
    "attention_memory_gradient",
    "linear",
    "pack_recurrent",
    "lstm_forward",
    "feeding_forward",
    "feeding_backward",
    "lstm_backward",
    "weight_gradient",
    "sum_chunks",
    "gradient_squares",
    "adam",
];

/// The size of a launch's parameter, `Jobs` in `jobs.cu`.
pub const LAUNCH_WORDS: usize = 256;

/// The three consecutive parts of a session's one allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Region {
    /// The weights, their gradients and the optimizer's state. Its layout is independent of the capacity.
    Parameters,
    /// What the host uploads for each batch.
    Inputs,
    Workspace,
}

/// A range of 32-bit words in a region.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Buffer {
    pub(super) region: Region,
    pub(super) offset: usize,
    pub length: usize,
}

impl Buffer {
    pub fn slice(self, offset: usize, length: usize) -> Self {
        assert!(offset + length <= self.length);
        Self { offset: self.offset + offset, length, ..self }
    }

    /// As an argument that the kernel writes, and may also read. A plain `Buffer` is only read.
    pub fn as_output(self) -> Argument {
        Argument::Output(self)
    }

    pub(super) fn overlaps(self, other: Self) -> bool {
        self.region == other.region
            && self.offset < other.offset + other.length
            && other.offset < self.offset + self.length
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Argument {
    Input(Buffer),
    Output(Buffer),
    Null,
    Integer(u32),
    Float(f32),
}

/// Something that stands for one or more arguments of a kernel.
pub trait ToArguments {
    fn append_to(&self, arguments: &mut Vec<Argument>);
}

macro_rules! impl_to_arguments {
    ($($type:ty => $convert:expr),+ $(,)?) => {$(
        impl ToArguments for $type {
            fn append_to(&self, arguments: &mut Vec<Argument>) {
                arguments.push($convert(*self));
            }
        }
    )+};
}

impl_to_arguments! {
    Argument => std::convert::identity,
    Buffer => Argument::Input,
    Option<Buffer> => |buffer: Self| buffer.map_or(Argument::Null, Argument::Input),
    Option<Argument> => |argument: Self| argument.unwrap_or(Argument::Null),
    u32 => Argument::Integer,
    usize => |integer| Argument::Integer(integer as u32),
    bool => |flag| Argument::Integer(u32::from(flag)),
    f32 => Argument::Float,
}

impl ToArguments for Vec<Argument> {
    fn append_to(&self, arguments: &mut Vec<Argument>) {
        arguments.extend(self);
    }
}

/// Concatenates values that implement [`ToArguments`].
macro_rules! arguments {
    ($($argument:expr),+ $(,)?) => {{
        let mut arguments = Vec::new();
        $($crate::nn::launch::ToArguments::append_to(&$argument, &mut arguments);)+
        arguments
    }};
}

/// `job!(planner, kernel, block_count, arguments...)` adds a job to the plan, and returns a reference to it.
macro_rules! job {
    ($planner:expr, $kernel:ident, $block_count:expr, $($argument:expr),+ $(,)?) => {{
        let (block_count, arguments) = ($block_count, $crate::nn::launch::arguments![$($argument),+]);
        $planner.add_job(stringify!($kernel), block_count, arguments)
    }};
}
pub(super) use {arguments, job};

/// One use of a kernel.
#[derive(Clone, Debug, PartialEq)]
pub struct Job {
    /// An index into [`KERNEL_NAMES`].
    pub kernel: usize,
    /// Only a recurrent kernel needs an exact count. The others loop over their items with any number of blocks.
    pub block_count: usize,
    pub shared_bytes: usize,
    pub arguments: Vec<Argument>,
}

/// Independent jobs of one kernel, with their addresses resolved.
#[derive(Clone, Debug, PartialEq)]
pub struct Launch {
    pub kernel: usize,
    pub block_count: u32,
    pub shared_bytes: u32,
    pub words: [u64; LAUNCH_WORDS],
    /// The emulator checks these against the kernel's signature.
    pub arguments: Vec<Argument>,
}

impl Launch {
    pub fn new(jobs: &[&Job], get_address: impl Fn(Buffer) -> u64) -> Self {
        let (mut encoded, mut block_count) = (Vec::new(), 0);
        for job in jobs {
            block_count += job.block_count as u32;
            encoded.push(u64::from(block_count));
            encoded.extend(job.arguments.iter().map(|argument| match *argument {
                Argument::Input(buffer) | Argument::Output(buffer) => get_address(buffer),
                Argument::Null => 0,
                Argument::Integer(integer) => integer.into(),
                Argument::Float(float) => float.to_bits().into(),
            }));
        }
        let mut words = [0; LAUNCH_WORDS];
        words[..encoded.len()].copy_from_slice(&encoded);
        Self {
            kernel: jobs[0].kernel,
            block_count,
            shared_bytes: jobs.iter().map(|job| job.shared_bytes as u32).max().unwrap_or(0),
            words,
            arguments: jobs.iter().flat_map(|job| job.arguments.iter().copied()).collect(),
        }
    }
}
