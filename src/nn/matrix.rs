//! The matrix product.
//!
//! Library implementations lack two properties that are needed here: the right operand is packed once for all steps
//! of a recurrence, and each output row is bitwise independent of the other rows in the batch.

use std::cell::Cell;
use std::ops::Range;

use fast_transpose::{FlipMode, FlopMode, transpose_plane_f32};
use pulp::{Simd, with_simd};

use super::simd::{Lanes, get_arch, iter_offsets};

thread_local!(static FLOP_COUNT: Cell<u64> = const { Cell::new(0) });

/// The number of floating-point operations in this thread's matrix products so far.
pub fn get_flop_count() -> u64 {
    FLOP_COUNT.get()
}

/// A row-major matrix, or the transpose of one.
#[derive(Clone, Copy)]
pub struct Matrix<'a> {
    pub values: &'a [f32],
    pub rows: usize,
    pub columns: usize,
    is_transposed: bool,
}

impl<'a> Matrix<'a> {
    pub fn new(values: &'a [f32], columns: usize) -> Self {
        Self { values, rows: values.len() / columns, columns, is_transposed: false }
    }

    pub fn t(self) -> Self {
        Self { rows: self.columns, columns: self.rows, is_transposed: !self.is_transposed, ..self }
    }

    pub fn row(self, row: usize) -> &'a [f32] {
        debug_assert!(!self.is_transposed);
        &self.values[get_row_range(row, self.columns)]
    }

    pub fn split_last_row(self) -> (Self, &'a [f32]) {
        let (other_rows, last_row) = self.values.split_at((self.rows - 1) * self.columns);
        (Self::new(other_rows, self.columns), last_row)
    }

    /// A copy of the given rows, in the given order.
    pub fn gather_rows(self, rows: &[u32]) -> Vec<f32> {
        rows.iter().map(|&row| self.row(row as usize)).collect::<Vec<_>>().concat()
    }

    pub fn zeros_like(self) -> Vec<f32> {
        vec![0.0; self.values.len()]
    }

    pub fn matmul(self, right: Matrix) -> Vec<f32> {
        let mut product = vec![0.0; self.rows * right.columns];
        PackedMatrix::new(right).add_product(self, &mut product);
        product
    }

    /// The row stride and the column stride, in elements.
    fn get_strides(self) -> (usize, usize) {
        if self.is_transposed { (1, self.rows) } else { (self.columns, 1) }
    }
}

/// The element range of `row` in a row-major matrix of `width` columns.
pub fn get_row_range(row: usize, width: usize) -> Range<usize> {
    row * width..(row + 1) * width
}

/// Storage that keeps packed panels aligned to 64 bytes.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct CacheLine([f32; 16]);

// SAFETY: a `CacheLine` is 64 bytes of `f32` with no padding, so every bit pattern is valid.
unsafe impl bytemuck::Zeroable for CacheLine {}
// SAFETY: as above.
unsafe impl bytemuck::Pod for CacheLine {}

/// A right operand, split into column panels a few registers wide. Each panel is contiguous, and is read sequentially.
pub struct PackedMatrix {
    panels: Vec<CacheLine>,
    rows: usize,
    columns: usize,
}

impl PackedMatrix {
    pub fn new(matrix: Matrix) -> Self {
        Self { panels: pack(matrix), rows: matrix.rows, columns: matrix.columns }
    }

    /// `sum += left · self`
    pub fn add_product(&self, left: Matrix, sum: &mut [f32]) {
        assert_eq!((left.columns, left.rows * self.columns), (self.rows, sum.len()));
        FLOP_COUNT.set(FLOP_COUNT.get() + 2 * (sum.len() * self.rows) as u64);
        multiply(left, self, sum);
    }
}

/// The number of output rows that are accumulated in registers.
const TILE_ROWS: usize = 6;
/// The number of panel rows in one block, chosen so that a block fits in the L1 cache.
const BLOCK_DEPTH: usize = 128;

/// The column range of each panel. Its width is limited so that a tile and its operands fit in registers.
#[inline(always)]
fn iter_panels<S: Simd>(columns: usize) -> impl Iterator<Item = Range<usize>> {
    let width = S::F32_LANES * if S::REGISTER_COUNT >= 32 { 4 } else { 2 };
    (0..columns).step_by(width).map(move |first| first..columns.min(first + width))
}

#[with_simd(pack = get_arch())]
#[inline(always)]
fn pack_with<'a, S: Simd>(simd: S, matrix: Matrix<'a>) -> Vec<CacheLine> {
    let element_count = matrix.rows * matrix.columns.next_multiple_of(S::F32_LANES);
    let mut lines = vec![CacheLine([0.0; 16]); element_count.div_ceil(16)];
    let packed: &mut [f32] = bytemuck::cast_slice_mut(&mut lines);
    for columns in iter_panels::<S>(matrix.columns) {
        let width = columns.len().next_multiple_of(S::F32_LANES);
        let panel = &mut packed[columns.start * matrix.rows..][..width * matrix.rows];
        if matrix.is_transposed {
            transpose(&matrix.values[columns.start * matrix.rows..columns.end * matrix.rows], panel, width);
            continue;
        }
        for (row, target) in panel.chunks_exact_mut(width).enumerate() {
            let source = &matrix.row(row)[columns.clone()];
            for offset in iter_offsets::<S>(width) {
                Lanes::load(simd, source, offset).store(target, offset);
            }
        }
    }
    lines
}

/// Writes the rows of `source` as the first columns of `panel`.
fn transpose(source: &[f32], panel: &mut [f32], width: usize) {
    let length = panel.len() / width;
    if length > 0 {
        // `fast_transpose` is an image library, and reverses the row order without `FlopMode::Flop`.
        transpose_plane_f32(
            source,
            length,
            panel,
            width,
            length,
            source.len() / length,
            FlipMode::NoFlip,
            FlopMode::Flop,
        )
        .expect("the buffer lengths match the dimensions");
    }
}

#[with_simd(multiply = get_arch())]
#[inline(always)]
fn multiply_with<'a, S: Simd>(simd: S, left: Matrix<'a>, right: &'a PackedMatrix, sum: &'a mut [f32]) {
    let packed: &[f32] = bytemuck::cast_slice(&right.panels);
    let strides = left.get_strides();
    for first_depth in (0..right.rows).step_by(BLOCK_DEPTH) {
        let depth = BLOCK_DEPTH.min(right.rows - first_depth);
        for columns in iter_panels::<S>(right.columns) {
            let register_count = columns.len().div_ceil(S::F32_LANES);
            let width = register_count * S::F32_LANES;
            let panel = &packed[columns.start * right.rows + first_depth * width..][..depth * width];
            for (tile_index, sum) in sum.chunks_mut(TILE_ROWS * right.columns).enumerate() {
                let row_count = TILE_ROWS.min(left.rows - tile_index * TILE_ROWS);
                let left = &left.values[tile_index * TILE_ROWS * strides.0 + first_depth * strides.1..];
                let tile = Tile { left, strides, panel, sum, sum_width: right.columns, columns: columns.clone() };
                match register_count {
                    1 => tile.dispatch_row_count::<S, 1>(simd, row_count),
                    2 => tile.dispatch_row_count::<S, 2>(simd, row_count),
                    3 => tile.dispatch_row_count::<S, 3>(simd, row_count),
                    _ => tile.dispatch_row_count::<S, 4>(simd, row_count),
                }
            }
        }
    }
}

/// The operands of the microkernel: up to `TILE_ROWS` rows of the left operand, one block of a panel, and their output.
struct Tile<'a> {
    left: &'a [f32],
    strides: (usize, usize),
    panel: &'a [f32],
    sum: &'a mut [f32],
    sum_width: usize,
    columns: Range<usize>,
}

impl Tile<'_> {
    #[inline(always)]
    fn dispatch_row_count<S: Simd, const REGISTER_COUNT: usize>(self, simd: S, row_count: usize) {
        match row_count {
            1 => self.accumulate::<S, 1, REGISTER_COUNT>(simd),
            2 => self.accumulate::<S, 2, REGISTER_COUNT>(simd),
            3 => self.accumulate::<S, 3, REGISTER_COUNT>(simd),
            4 => self.accumulate::<S, 4, REGISTER_COUNT>(simd),
            5 => self.accumulate::<S, 5, REGISTER_COUNT>(simd),
            _ => self.accumulate::<S, TILE_ROWS, REGISTER_COUNT>(simd),
        }
    }

    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "constant ranges keep the tile in registers")]
    fn accumulate<S: Simd, const ROWS: usize, const REGISTER_COUNT: usize>(self, simd: S) {
        let panel_rows = self.panel.chunks_exact(REGISTER_COUNT * S::F32_LANES);
        let (row_stride, column_stride) = self.strides;
        assert!((ROWS - 1) * row_stride + (panel_rows.len() - 1) * column_stride < self.left.len());

        let mut tile = [[Lanes::splat(simd, 0.0); REGISTER_COUNT]; ROWS];
        for (depth_index, panel_row) in panel_rows.enumerate() {
            for row in 0..ROWS {
                // SAFETY: the assertion above covers the maximum `row` and `depth_index`.
                let factor = Lanes::splat(simd, unsafe {
                    *self.left.get_unchecked(row * row_stride + depth_index * column_stride)
                });
                for register in 0..REGISTER_COUNT {
                    let right = Lanes::load(simd, panel_row, register * S::F32_LANES);
                    tile[row][register] = factor.mul_add(right, tile[row][register]);
                }
            }
        }
        for row in 0..ROWS {
            let sum = &mut self.sum[row * self.sum_width..][self.columns.clone()];
            for register in 0..REGISTER_COUNT {
                let offset = register * S::F32_LANES;
                (Lanes::load(simd, sum, offset) + tile[row][register]).store(sum, offset);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;

    use super::*;

    #[test]
    fn product_matches_ndarray_for_unaligned_sizes_and_transposed_operands() {
        let create_matrix = |rows, columns| {
            Array2::from_shape_fn((rows, columns), |(row, column)| ((row * 7 + column * 3) % 11) as f32 - 5.0)
        };
        for (rows, depth, columns) in [(1, 1, 1), (2, 3, 17), (9, 129, 47), (11, 300, 64), (16, 20, 150), (7, 0, 5)] {
            let (left, right) = (create_matrix(rows, depth), create_matrix(depth, columns));
            let expected: Vec<f32> = left.dot(&right).into_iter().collect();
            let get_layouts = |array: &Array2<f32>| -> [Vec<f32>; 2] {
                [array.iter().copied().collect(), array.t().iter().copied().collect()]
            };
            for (left, is_left_transposed) in get_layouts(&left).iter().zip([false, true]) {
                for (right, is_transposed) in get_layouts(&right).iter().zip([false, true]) {
                    let left = Matrix { values: left, rows, columns: depth, is_transposed: is_left_transposed };
                    assert_eq!(left.matmul(Matrix { values: right, rows: depth, columns, is_transposed }), expected);
                }
            }
        }
    }
}
