// What the recurrent kernels share: the LSTM cell, and a block that takes SLOT_COUNT sequences through all their steps.
//
// A row of gates holds four blocks of `width` values: input, forget, candidate and output.

// The eight columns of a tensor-core product are eight sequences, so each weight that is read serves all of them.
constexpr unsigned SLOT_COUNT = 8, RECURRENT_THREADS = 512, SLOT_THREADS = RECURRENT_THREADS / SLOT_COUNT;

// The width of a state vector with its zero padding: a whole number of 16-row fragments.
__device__ __forceinline__ unsigned pad_width(unsigned width) { return (width + 15) / 16 * 16; }

// Reorders `weight [width, block_count × width]` into the left fragments of `RecurrentBlock::multiply`.
// The fragments of each square block, or of its transpose, are contiguous along the depth.
KERNEL(pack_recurrent, 256, const float *weight, unsigned width, unsigned block_count, bool is_transposed,
       float4 *packed) {
    unsigned padded = pad_width(width);
    FOR_THREADS(index, block_count * padded * padded / 4) {
        unsigned fragment = index / WARP_SIZE, first_row = fragment / (padded / 8) * 16;
        unsigned block = first_row / padded, unit = first_row % padded + index % WARP_SIZE / 4;
        unsigned depth = fragment % (padded / 8) * 8 + index % 4 * 2;
        auto get = [=](unsigned unit, unsigned depth) {
            unsigned row = is_transposed ? unit : depth, column = is_transposed ? depth : unit;
            return unit < width && depth < width ? weight[(row * block_count + block) * width + column] : 0;
        };
        packed[index] = {get(unit, depth), get(unit + 8, depth), get(unit, depth + 1), get(unit + 8, depth + 1)};
    }
}

// `state` is null when the state vectors of a block fit in shared memory.
#define RECURRENT_PARAMETERS \
    const unsigned *sequence_count, const unsigned *ends, unsigned width, unsigned vector_count, float *state
#define RECURRENT_ARGUMENTS grid, sequence_count, ends, width, vector_count, state

// SLOT_THREADS threads serve each sequence, which has `vector_count` state vectors, all zero at first.
struct RecurrentBlock {
    unsigned padded, slot_stride, sequence, thread, max_length = 0;
    Span tokens = {};
    float *vectors;

    __device__ __forceinline__ RecurrentBlock(Grid grid, RECURRENT_PARAMETERS) {
        // The eight extra words spread the slots over the banks.
        padded = pad_width(width), slot_stride = vector_count * padded + 8;
        vectors = state ? state + grid.index * SLOT_COUNT * slot_stride : reinterpret_cast<float *>(dynamic_shared);
        sequence = grid.index * SLOT_COUNT + threadIdx.x / SLOT_THREADS, thread = threadIdx.x % SLOT_THREADS;
        unsigned count = *sequence_count;
#pragma unroll
        for (unsigned slot = 0; slot < SLOT_COUNT; slot++) {
            unsigned other = grid.index * SLOT_COUNT + slot;
            Span span = other < count ? get_span(ends, other) : Span{};
            max_length = max(max_length, span.length);
            if (other == sequence) tokens = span;
        }
        for (unsigned index = threadIdx.x; index < SLOT_COUNT * slot_stride; index += RECURRENT_THREADS)
            vectors[index] = 0;
        __syncthreads();
    }

    // State vector `index` of this thread's sequence.
    __device__ __forceinline__ float *get_vector(unsigned index) const {
        return vectors + threadIdx.x / SLOT_THREADS * slot_stride + index * padded;
    }

    __device__ __forceinline__ unsigned get_token(unsigned step, bool is_reversed) const {
        return tokens.first + (is_reversed ? tokens.length - 1 - step : step);
    }

    // The sum of one unit over the four vectors from `index` on.
    __device__ __forceinline__ float sum_blocks(unsigned index, unsigned unit) const {
        const float *first = get_vector(index) + unit;
        return first[0] + first[padded] + first[2 * padded] + first[3 * padded];
    }

    // For every sequence and each block b: vector `output + b` = block b of `packed` · vector `input + b × input_step`.
    // The caller adds the barrier.
    __device__ __forceinline__ void multiply(const float4 *packed, unsigned block_count, unsigned input,
                                             unsigned input_step, unsigned output, bool accumulate) const {
        constexpr unsigned PREFETCH = 8;
        unsigned lane = threadIdx.x % WARP_SIZE, group = lane / 4, pair = lane % 4, fragment_count = padded / 8;
        for (unsigned row = threadIdx.x / WARP_SIZE * 16; row < block_count * padded;
             row += RECURRENT_THREADS / WARP_SIZE * 16) {
            const float4 *left = packed + row / 16 * fragment_count * WARP_SIZE + lane;
            const float *right =
                vectors + group * slot_stride + (input + row / padded * input_step) * padded + 2 * pair;
            float sums[2][4] = {};
            for (unsigned first = 0; first < fragment_count; first += PREFETCH) {
                float4 weights[PREFETCH];
#pragma unroll
                for (unsigned index = 0; index < PREFETCH; index++)
                    if (first + index / 2 * 2 < fragment_count)
                        weights[index] = __ldg(left + (first + index) * WARP_SIZE);
#pragma unroll
                for (unsigned index = 0; index < PREFETCH; index++) {
                    // `fragment_count` is even.
                    if (first + index / 2 * 2 >= fragment_count) break;
                    float4 weight = weights[index];
                    float2 values = *reinterpret_cast<const float2 *>(right + (first + index) * 8);
                    multiply_fragments(sums[index % 2], {weight.x, weight.y, weight.z, weight.w}, {values.x, values.y});
                }
            }
#pragma unroll
            for (unsigned index = 0; index < 4; index++) {
                float &result =
                    vectors[(2 * pair + index % 2) * slot_stride + output * padded + row + index / 2 * 8 + group];
                result = sums[0][index] + sums[1][index] + (accumulate ? result : 0);
            }
        }
    }
};

// The units of this thread's sequence, or none if the sequence is shorter than `step + 1`.
#define FOR_UNITS(unit) \
    for (unsigned unit = step < block.tokens.length ? block.thread : width; unit < width; unit += SLOT_THREADS)

// The four gates of one unit, or their gradients.
struct Gates {
    float input, forget, candidate, output;

    __device__ __forceinline__ static Gates load(const float *first, unsigned stride) {
        return {first[0], first[stride], first[2 * stride], first[3 * stride]};
    }

    __device__ __forceinline__ void store(float *first, unsigned stride) const {
        first[0] = input, first[stride] = forget, first[2 * stride] = candidate, first[3 * stride] = output;
    }

    __device__ __forceinline__ Gates operator+(Gates other) const {
        return {input + other.input, forget + other.forget, candidate + other.candidate, output + other.output};
    }

    // Activates the gates in place, updates `cell`, and returns the hidden state.
    __device__ __forceinline__ float forward(float &cell) {
        *this = {compute_sigmoid(input), compute_sigmoid(forget), compute_tanh(candidate), compute_sigmoid(output)};
        cell = input * candidate + forget * cell;
        return output * compute_tanh(cell);
    }

    // From activated gates, returns the gradients of their preactivations, and moves `grad_cell` one step back.
    __device__ __forceinline__ Gates backward(float previous_cell, float grad_hidden, float &grad_cell) const {
        float cell_tanh = compute_tanh(input * candidate + forget * previous_cell);
        float total = grad_hidden * output * (1 - cell_tanh * cell_tanh) + grad_cell;
        grad_cell = total * forget;
        return {total * candidate * input * (1 - input), total * previous_cell * forget * (1 - forget),
                total * input * (1 - candidate * candidate), grad_hidden * cell_tanh * output * (1 - output)};
    }
};

// The state vectors that every recurrent kernel has. In a backward pass, CELL and GATES hold gradients.
enum StateVector : unsigned { CELL = 0, GATES = 1, FIRST_FREE_VECTOR = 5 };

// Updates one unit from the recurrent term in GATES and `inputs`. Saves what the backward pass reads, and returns the
// hidden state.
__device__ __forceinline__ float cell_forward(const RecurrentBlock &block, unsigned width, unsigned token,
                                              unsigned unit, Gates inputs, float *gates, float *previous_cells) {
    Gates values = inputs + Gates::load(block.get_vector(GATES) + unit, block.padded);
    float previous_cell = block.get_vector(CELL)[unit], cell = previous_cell, hidden = values.forward(cell);
    block.get_vector(CELL)[unit] = cell;
    if (gates)
        values.store(gates + 4 * token * width + unit, width), previous_cells[token * width + unit] = previous_cell;
    return hidden;
}

// Replaces one unit's saved `gates` by their gradients, and copies those to GATES.
__device__ __forceinline__ void cell_backward(const RecurrentBlock &block, unsigned width, unsigned token,
                                              unsigned unit, float grad_hidden, float *gates,
                                              const float *previous_cells) {
    float *saved = gates + 4 * token * width + unit;
    Gates gradients = Gates::load(saved, width)
                          .backward(previous_cells[token * width + unit], grad_hidden, block.get_vector(CELL)[unit]);
    gradients.store(saved, width), gradients.store(block.get_vector(GATES) + unit, block.padded);
}
