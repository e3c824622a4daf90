// Matrix products. A block of eight warps takes a TILE_SIZE × TILE_SIZE tile of the result, and a warp 32 × 16 of it.
//
// cuBLAS needs the row count at launch time. These kernels read it from device memory, and run many products in one
// launch.

constexpr unsigned TILE_SIZE = 64, TILE_DEPTH = 32, TILE_THREADS = 256;
constexpr unsigned LOADS_PER_THREAD = TILE_SIZE * TILE_DEPTH / TILE_THREADS;

// One operand, indexed by (outer, depth). `outer` is a row of the result for the left one, and a column for the right
// one.
template <bool DEPTH_IS_CONTIGUOUS> struct Operand {
    const float *values;
    unsigned stride, first_outer, outer_count;
    float *tile;
    float staged[LOADS_PER_THREAD];

    static constexpr unsigned LINE_LENGTH = DEPTH_IS_CONTIGUOUS ? TILE_DEPTH : TILE_SIZE;
    static constexpr unsigned LINE_STEP = TILE_THREADS / LINE_LENGTH;
    // The padding makes fragment reads free of bank conflicts.
    static constexpr unsigned TILE_STRIDE = DEPTH_IS_CONTIGUOUS ? TILE_DEPTH + 4 : TILE_SIZE + 8;

    // Reads this thread's part of a tile from global memory, with zeros outside the matrix.
    __device__ __forceinline__ void load(unsigned first_depth, unsigned depth_end) {
        unsigned line = threadIdx.x / LINE_LENGTH + (DEPTH_IS_CONTIGUOUS ? first_outer : first_depth);
        unsigned column = threadIdx.x % LINE_LENGTH + (DEPTH_IS_CONTIGUOUS ? first_depth : first_outer);
        unsigned line_end = DEPTH_IS_CONTIGUOUS ? outer_count : depth_end;
        if (column >= (DEPTH_IS_CONTIGUOUS ? depth_end : outer_count)) line_end = 0;
#pragma unroll
        for (unsigned index = 0; index < LOADS_PER_THREAD; index++, line += LINE_STEP)
            staged[index] = line < line_end ? __ldg(values + (line * stride + column)) : 0;
    }

    __device__ __forceinline__ void store() const {
#pragma unroll
        for (unsigned index = 0; index < LOADS_PER_THREAD; index++)
            tile[(threadIdx.x / LINE_LENGTH + index * LINE_STEP) * TILE_STRIDE + threadIdx.x % LINE_LENGTH] =
                staged[index];
    }

    __device__ __forceinline__ float get(unsigned outer, unsigned depth) const {
        return DEPTH_IS_CONTIGUOUS ? tile[outer * TILE_STRIDE + depth] : tile[depth * TILE_STRIDE + outer];
    }
};

constexpr unsigned TILE_WORDS = TILE_SIZE * (TILE_DEPTH + 4);

// Writes one tile of `output = addend + left · right`, summed over `first_depth..depth_end`. `addend` may be null.
// `visit_right` is called for each tile of the right operand while it is in shared memory.
template <typename Left, typename Right, typename Visit>
__device__ __forceinline__ void multiply_tile(Left left, Right right, unsigned first_depth, unsigned depth_end,
                                              const float *addend, unsigned addend_stride, float *output,
                                              Visit visit_right) {
    unsigned warp = threadIdx.x / WARP_SIZE, group = threadIdx.x % WARP_SIZE / 4, pair = threadIdx.x % 4;
    unsigned warp_row = warp / 4 * 32, warp_column = warp % 4 * 16;
    bool is_warp_inside =
        left.first_outer + warp_row < left.outer_count && right.first_outer + warp_column < right.outer_count;
    float sums[2][2][4] = {};
    auto for_each_sum = [&](auto visit) {
#pragma unroll
        for (unsigned index = 0; index < 16; index++) {
            unsigned row = left.first_outer + warp_row + index / 8 * 16 + index % 4 / 2 * 8 + group;
            unsigned column = right.first_outer + warp_column + index / 4 % 2 * 8 + 2 * pair + index % 2;
            if (row < left.outer_count && column < right.outer_count)
                visit(row, column, sums[index / 8][index / 4 % 2][index % 4]);
        }
    };
    if (addend)
        for_each_sum([=](unsigned row, unsigned column, float &sum) { sum = addend[row * addend_stride + column]; });
    left.load(first_depth, depth_end), right.load(first_depth, depth_end);
    for (; first_depth < depth_end; first_depth += TILE_DEPTH) {
        left.store(), right.store();
        __syncthreads();
        if (first_depth + TILE_DEPTH < depth_end)
            left.load(first_depth + TILE_DEPTH, depth_end), right.load(first_depth + TILE_DEPTH, depth_end);
        visit_right(right);
        if (is_warp_inside) {
#pragma unroll
            for (unsigned offset = 0; offset < TILE_DEPTH; offset += 8) {
#pragma unroll
                for (unsigned fragment = 0; fragment < 4; fragment++) {
                    unsigned row = warp_row + fragment / 2 * 16 + group,
                             column = warp_column + fragment % 2 * 8 + group;
                    unsigned depth = offset + pair;
                    multiply_fragments(sums[fragment / 2][fragment % 2],
                                       {left.get(row, depth), left.get(row + 8, depth), left.get(row, depth + 4),
                                        left.get(row + 8, depth + 4)},
                                       {right.get(column, depth), right.get(column, depth + 4)});
                }
            }
        }
        __syncthreads();
    }
    for_each_sum([&](unsigned row, unsigned column, float sum) { output[row * right.outer_count + column] = sum; });
}

__device__ __forceinline__ unsigned count_tiles(unsigned length) { return (length + TILE_SIZE - 1) / TILE_SIZE; }

// `output = input [rows, depth] · weight + addend`. `weight` is `[depth, width]`, or its transpose.
// An `addend_stride` of zero adds a bias. `addend` may be null, or `output` itself.
KERNEL(linear, TILE_THREADS, const unsigned *row_count, unsigned depth, unsigned width, const float *input,
       const float *weight, bool is_transposed, const float *addend, unsigned addend_stride, float *output) {
    __shared__ float tiles[2][TILE_WORDS];
    unsigned rows = *row_count, column_tiles = count_tiles(width);
    FOR_BLOCKS(tile, count_tiles(rows) * column_tiles) {
        Operand<true> left = {input, depth, tile / column_tiles * TILE_SIZE, rows, tiles[0]};
        unsigned first_column = tile % column_tiles * TILE_SIZE;
        auto multiply = [&](auto right) {
            multiply_tile(left, right, 0, depth, addend, addend_stride, output, [](auto &) {});
        };
        if (is_transposed) multiply(Operand<true>{weight, depth, first_column, width, tiles[1]});
        else multiply(Operand<false>{weight, width, first_column, width, tiles[1]});
    }
}

// For each chunk of `chunk_rows` rows, writes `[input_width + 1, width]` partial sums: `inputᵀ · grad_output`, and then
// the column sums of `grad_output`, which are the gradient of a bias.
KERNEL(weight_gradient, TILE_THREADS, const unsigned *row_count, unsigned chunk_rows, unsigned input_width,
       unsigned width, const float *input, const float *grad_output, float *partial_sums) {
    __shared__ float tiles[2][TILE_WORDS];
    unsigned rows = *row_count, column_tiles = count_tiles(width),
             chunk_tiles = count_tiles(input_width) * column_tiles;
    FOR_BLOCKS(item, (rows + chunk_rows - 1) / chunk_rows * chunk_tiles) {
        unsigned chunk = item / chunk_tiles, tile = item % chunk_tiles;
        float *sums = partial_sums + chunk * (input_width + 1) * width, column_sum = 0;
        Operand<false> left = {input, input_width, tile / column_tiles * TILE_SIZE, input_width, tiles[0]};
        Operand<false> right = {grad_output, width, tile % column_tiles * TILE_SIZE, width, tiles[1]};
        bool sums_column = left.first_outer == 0 && threadIdx.x < TILE_SIZE && right.first_outer + threadIdx.x < width;
        multiply_tile(left, right, chunk * chunk_rows, min(rows, (chunk + 1) * chunk_rows), nullptr, 0, sums,
                      [&](const Operand<false> &gradients) {
                          if (!sums_column) return;
#pragma unroll
                          for (unsigned row = 0; row < TILE_DEPTH; row++) column_sum += gradients.get(threadIdx.x, row);
                      });
        if (sums_column) sums[input_width * width + right.first_outer + threadIdx.x] = column_sum;
    }
}

// Adds up the chunks of `weight_gradient`. `grad_bias` may be null.
KERNEL(sum_chunks, 256, const unsigned *row_count, unsigned chunk_rows, unsigned weight_length, unsigned width,
       const float *partial_sums, bool accumulate, float *grad_weight, float *grad_bias) {
    unsigned chunk_count = (*row_count + chunk_rows - 1) / chunk_rows;
    FOR_THREADS(index, weight_length + (grad_bias ? width : 0)) {
        float *output = index < weight_length ? grad_weight + index : grad_bias + (index - weight_length);
        float sum = accumulate ? *output : 0;
#pragma unroll 4
        for (unsigned chunk = 0; chunk < chunk_count; chunk++)
            sum += partial_sums[chunk * (weight_length + width) + index];
        *output = sum;
    }
}
