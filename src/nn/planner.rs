//! Assigns a GPU buffer to everything that a graph computes, and collects the jobs that compute it.
//!
//! Buffers are sized for a capacity of each dimension, so a plan serves every batch within those capacities.

use super::batch::{Dimension, List};
use super::launch::{Argument, Buffer, Job, KERNEL_NAMES, Region, ToArguments};
use super::value::{Rows, Value};

/// Every buffer starts on a 128-byte line.
pub const ALIGNMENT: usize = 32;

/// The transpose of an index list, which the host derives for each batch: which entries of `list` select each row.
pub struct Inverse {
    pub list: List,
    pub table_rows: Rows,
    /// One word: the row count of the table.
    pub row_count: Buffer,
    /// Segment n of `positions` holds the positions in `list` whose index is n.
    pub ends: Buffer,
    pub positions: Buffer,
}

/// Where a job puts its contribution to a gradient. As arguments it is `bool accumulate, float *gradient`.
#[derive(Clone, Copy)]
pub struct GradientTarget {
    pub buffer: Buffer,
    /// False for the first contribution, which overwrites the buffer.
    pub accumulate: bool,
}

impl ToArguments for GradientTarget {
    fn append_to(&self, arguments: &mut Vec<Argument>) {
        self.accumulate.append_to(arguments);
        arguments.push(self.buffer.as_output());
    }
}

#[derive(Default)]
pub struct Planner {
    pub max_shared_bytes: usize,
    pub(super) capacities: Vec<usize>,
    pub(super) region_lengths: [usize; 3],
    /// In order of allocation, which is the same for any capacities.
    pub(super) buffers: Vec<Buffer>,
    /// One word for each dimension.
    pub(super) counts: Option<Buffer>,
    /// By list index.
    pub(super) lists: Vec<Option<Buffer>>,
    /// The buffer of each graph node's value, by node index.
    pub(super) values: Vec<Option<Buffer>>,
    /// Where each node's gradient is written, by node index.
    pub(super) gradients: Vec<Option<GradientTarget>>,
    pub(super) inverses: Vec<Inverse>,
    pub(super) jobs: Vec<Job>,
}

impl Planner {
    pub fn get_capacity(&self, dimension: Dimension) -> usize {
        self.capacities[dimension.0]
    }

    pub fn get_row_capacity(&self, rows: Rows) -> usize {
        match rows {
            Rows::Fixed(row_count) => row_count,
            Rows::Dynamic(dimension) => self.get_capacity(dimension),
        }
    }

    /// The word that holds the current batch's count.
    pub fn get_count(&self, dimension: Dimension) -> Buffer {
        self.counts.expect("the counts are allocated first").slice(dimension.0, 1)
    }

    pub fn get_list(&self, list: List) -> Buffer {
        self.lists[list.index].expect("lists are allocated before any job")
    }

    pub fn get_value(&self, value: Value) -> Buffer {
        self.values[value.index].expect("values are allocated before any job")
    }

    pub(super) fn allocate_in(&mut self, region: Region, length: usize) -> Buffer {
        let region_length = &mut self.region_lengths[region as usize];
        let buffer = Buffer { region, offset: *region_length, length };
        *region_length += length.next_multiple_of(ALIGNMENT);
        self.buffers.push(buffer);
        buffer
    }

    /// Allocates `length` uninitialized words.
    pub fn allocate(&mut self, length: usize) -> Buffer {
        self.allocate_in(Region::Workspace, length)
    }

    /// Allocates `width` uninitialized words for each row.
    pub fn allocate_rows(&mut self, rows: Dimension, width: usize) -> Buffer {
        self.allocate(self.get_capacity(rows) * width)
    }

    /// The complete gradient of an operation's output.
    pub fn get_gradient(&self, value: Value) -> Buffer {
        self.gradients[value.index].expect("every value contributes to the objective").buffer
    }

    /// Call it once for each contribution, in the order of the jobs. Returns `None` if `value` needs no gradient.
    pub fn claim_gradient(&mut self, value: Value) -> Option<GradientTarget> {
        if !value.requires_grad {
            return None;
        }
        let target = self.gradients[value.index].unwrap_or_else(|| GradientTarget {
            buffer: self.allocate(self.get_value(value).length),
            accumulate: false,
        });
        self.gradients[value.index] = Some(GradientTarget { accumulate: true, ..target });
        Some(target)
    }

    /// Makes each batch carry the inverse of `list`, which indexes a table of `table_rows`.
    pub fn invert_list(&mut self, list: List, table_rows: Rows) -> &Inverse {
        let existing = self.inverses.iter().position(|other| other.list == list && other.table_rows == table_rows);
        let index = existing.unwrap_or_else(|| {
            let lengths = [1, self.get_row_capacity(table_rows), self.get_capacity(list.rows)];
            let [row_count, ends, positions] = lengths.map(|length| self.allocate_in(Region::Inputs, length));
            self.inverses.push(Inverse { list, table_rows, row_count, ends, positions });
            self.inverses.len() - 1
        });
        &self.inverses[index]
    }

    /// The block count for a kernel in which a thread takes an element.
    pub fn count_element_blocks(element_count: usize) -> usize {
        element_count.div_ceil(256)
    }

    /// The block count for a kernel in which a warp takes a row.
    pub fn count_row_blocks(&self, rows: Dimension) -> usize {
        self.get_capacity(rows).div_ceil(8)
    }

    /// Call it through `job!`.
    pub fn add_job(&mut self, kernel_name: &str, block_count: usize, arguments: Vec<Argument>) -> &mut Job {
        let kernel = KERNEL_NAMES.iter().position(|&name| name == kernel_name).expect("the kernel is listed");
        self.jobs.push_mut(Job { kernel, block_count: block_count.max(1), shared_bytes: 0, arguments })
    }
}
