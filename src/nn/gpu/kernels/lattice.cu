// The edit lattice, with every cell computed.
//
// Column n belongs to row n of the decoder's states. It has one cell for each position of source `source_ids[n]`,
// and its cells end at `cell_ends[n]`. The actions are an insertion of each of `symbol_count` symbols, a substitution
// by each, delete and copy.

#define COLUMN_PARAMETERS \
    const unsigned *column_count, const unsigned *cell_ends, const unsigned *source_ids, const unsigned *source_ends

// A target with a symbol less likely than this gets no gradient, and a cell with a smaller alpha is unreachable.
constexpr double MIN_PROBABILITY = 1e-200;

// The probabilities of the actions that leave a cell when a given symbol is next, or the expected counts of those
// actions.
struct alignas(16) Transitions {
    float insert, substitute, copy, remove;
};

template <typename GetProbability>
__device__ __forceinline__ Transitions get_transitions(GetProbability get_probability, unsigned symbol_count,
                                                       unsigned source_symbol, unsigned symbol) {
    return {get_probability(symbol), get_probability(symbol_count + symbol),
            source_symbol == symbol ? get_probability(2 * symbol_count + 1) : 0, get_probability(2 * symbol_count)};
}

// The value of the lane before this one. Lane 0 receives `carry`, which becomes the value of the last lane.
template <typename T> __device__ __forceinline__ T shift_lanes(T value, T &carry) {
    unsigned lane = threadIdx.x % WARP_SIZE;
    T rotated = __shfl_sync(ALL_LANES, value, (lane + WARP_SIZE - 1) % WARP_SIZE), shifted = lane ? rotated : carry;
    carry = rotated;
    return shifted;
}

// Solves `x[lane] = offset + factor × x[lane - 1]`. `carry` is the x before lane 0, and becomes the x of the last lane.
__device__ __forceinline__ double scan_affine(double offset, double factor, double &carry) {
    unsigned lane = threadIdx.x % WARP_SIZE;
#pragma unroll
    for (unsigned distance = 1; distance < WARP_SIZE; distance *= 2) {
        double other_offset = __shfl_up_sync(ALL_LANES, offset, distance),
               other_factor = __shfl_up_sync(ALL_LANES, factor, distance);
        if (lane >= distance) offset += factor * other_offset, factor *= other_factor;
    }
    offset += factor * carry;
    carry = __shfl_sync(ALL_LANES, offset, WARP_SIZE - 1);
    return offset;
}

// Every lane of a warp takes every iteration, so `index` may be past `length`.
#define FOR_ALL_LANES(index, length) \
    for (unsigned index = threadIdx.x % WARP_SIZE; index / WARP_SIZE * WARP_SIZE < (length); index += WARP_SIZE)

// Carries alpha along one column, WARP_SIZE positions at a time and in order.
struct ColumnScan {
    double alpha_carry = 0, moved_carry = 0;
    float delete_carry = 0;

    // The alpha of this lane's cell: what enters it from the column before, plus deletions from earlier positions.
    __device__ __forceinline__ double add_deletions(double incoming, float delete_probability) {
        return scan_affine(incoming, shift_lanes(delete_probability, delete_carry), alpha_carry);
    }

    // What enters this lane's cell of the next column, before normalization.
    __device__ __forceinline__ double write_symbol(double alpha, Transitions transitions) {
        return alpha * transitions.insert +
               shift_lanes(alpha * (double(transitions.substitute) + transitions.copy), moved_carry);
    }
};

// `tanh(encoded + decoded)` for each cell. A block takes a column.
KERNEL(lattice_cells, 256, COLUMN_PARAMETERS, unsigned width, const float *encoded, const float *decoded,
       float *hidden) {
    FOR_BLOCKS(column, *column_count) {
        Span cells = get_span(cell_ends, column);
        const float *source = encoded + get_span(source_ends, source_ids[column]).first * width;
        for (unsigned unit = threadIdx.x; unit < width; unit += blockDim.x) {
            float state = decoded[column * width + unit];
#pragma unroll 4
            for (unsigned position = 0; position < cells.length; position++)
                hidden[(cells.first + position) * width + unit] =
                    compute_tanh(__ldg(source + (position * width + unit)) + state);
        }
    }
}

// Replaces each cell's logits by probabilities. At the end of the source only insertions are valid, and only there may
// the target end. With `target_symbols`, it also writes each cell's transitions. A block takes a column, and a warp a
// cell.
KERNEL(lattice_softmax, 256, COLUMN_PARAMETERS, unsigned symbol_count, bool can_copy, const unsigned *source_symbols,
       const unsigned *target_symbols, Transitions *transitions, float *logits) {
    unsigned action_count = 2 * symbol_count + 2;
    FOR_BLOCKS(column, *column_count) {
        Span cells = get_span(cell_ends, column);
        const unsigned *source = source_symbols + get_span(source_ends, source_ids[column]).first;
        for (unsigned position = threadIdx.x / WARP_SIZE; position < cells.length; position += blockDim.x / WARP_SIZE) {
            float *values = logits + (cells.first + position) * action_count;
            auto get_logit = [=](unsigned action) {
                bool is_masked_within =
                    action == END || action == symbol_count + END || (action + 1 == action_count && !can_copy);
                return (position + 1 == cells.length ? action >= symbol_count : is_masked_within) ? -1e9f
                                                                                                  : values[action];
            };
            Softmax softmax(action_count, get_logit);
            auto get_probability = [=](unsigned action) { return softmax.get_probability(get_logit(action)); };
            if (target_symbols && threadIdx.x % WARP_SIZE == 0)
                transitions[cells.first + position] =
                    get_transitions(get_probability, symbol_count, source[position], target_symbols[column]);
            __syncwarp();
            FOR_LANES(action, action_count) values[action] = get_probability(action);
        }
    }
}

// The forward algorithm. A warp takes a target, and a lane a source position. Each column's alphas are normalized by
// the probability of the symbols before it. `scales` receives the inverse probability of each column's symbol, or
// zero in the last column of a target that gets no gradient.
KERNEL(lattice_forward, 32, const unsigned *target_count, const unsigned *target_ends, const unsigned *cell_ends,
       const Transitions *transitions, double *alphas, double *scales, float *log_likelihoods) {
    FOR_WARPS(target, *target_count) {
        Span columns = get_span(target_ends, target), cells = get_span(cell_ends, columns.first);
        double scale = 1, total = 0;
        bool is_learnable = true;
        for (unsigned column = 0; column < columns.length; column++, cells.first += cells.length) {
            bool is_last = column + 1 == columns.length;
            ColumnScan scan;
            double probability = 0;
            FOR_ALL_LANES(position, cells.length) {
                unsigned cell = cells.first + position;
                bool is_inside = position < cells.length;
                Transitions leaving = is_inside ? transitions[cell] : Transitions{};
                double alpha =
                    scan.add_deletions(column ? (is_inside ? alphas[cell] * scale : 0) : position == 0, leaving.remove);
                double next = scan.write_symbol(alpha, leaving);
                if (!is_inside) continue;
                alphas[cell] = alpha;
                if (!is_last) probability += alphas[cell + cells.length] = next;
                else if (position + 1 == cells.length) probability = alpha * leaving.insert;
            }
            probability = sum_lanes(probability);
            is_learnable &= probability > MIN_PROBABILITY;
            scale = 1 / probability;
            total += log(fmax(probability, MIN_PROBABILITY));
            if (threadIdx.x == 0) scales[columns.first + column] = is_learnable ? scale : 0;
        }
        if (threadIdx.x == 0) log_likelihoods[target] = total;
    }
}

// The backward algorithm. Replaces each cell's `transitions` by their expected counts, times the target's gradient.
// A warp takes a target, and its lanes take the source positions from the last to the first.
KERNEL(lattice_backward, 32, const unsigned *target_count, const unsigned *target_ends, const unsigned *cell_ends,
       const double *alphas, const double *scales, const float *grad_output, double *betas, Transitions *transitions) {
    FOR_WARPS(target, *target_count) {
        Span columns = get_span(target_ends, target), cells = get_span(cell_ends, columns.first + columns.length - 1);
        bool is_learnable = scales[columns.first + columns.length - 1] != 0;
        double gradient = grad_output[target];
        for (unsigned column = columns.length; column-- > 0; cells.first -= cells.length) {
            bool is_last = column + 1 == columns.length;
            double scale = scales[columns.first + column], next_carry = 0, beta_carry = 0, deleted_carry = 0;
            FOR_ALL_LANES(distance, cells.length) {
                unsigned cell = cells.first + cells.length - 1 - distance;
                bool is_inside = distance < cells.length;
                double alpha = is_inside ? alphas[cell] : 0;
                Transitions leaving = is_inside ? transitions[cell] : Transitions{};
                // The scaled betas of the next column, at this position and at the one after it.
                double stay = scale * (is_last ? distance == 0 : is_inside ? betas[cell + cells.length] : 0);
                double move = shift_lanes(is_last ? 0 : stay, next_carry);
                bool is_reached = is_learnable && alpha > MIN_PROBABILITY;
                double written = leaving.insert * stay + (double(leaving.substitute) + leaving.copy) * move;
                double beta = scan_affine(is_reached ? written : 0, is_reached ? leaving.remove : 0, beta_carry);
                double deleted = shift_lanes(beta, deleted_carry), weight = gradient * alpha;
                if (!is_inside) continue;
                betas[cell] = beta;
                transitions[cell] =
                    is_reached
                        ? Transitions{float(weight * leaving.insert * stay), float(weight * leaving.substitute * move),
                                      float(weight * leaving.copy * move), float(weight * leaving.remove * deleted)}
                        : Transitions{};
            }
        }
    }
}

// Replaces each cell's probabilities by the gradient of its logits: the expected count of each action given the target,
// minus the count that the model predicts. A block takes a column.
KERNEL(lattice_logit_gradient, 256, const unsigned *column_count, const unsigned *cell_ends, unsigned symbol_count,
       const unsigned *target_symbols, const Transitions *counts, float *probabilities) {
    unsigned action_count = 2 * symbol_count + 2;
    FOR_BLOCKS(column, *column_count) {
        Span cells = get_span(cell_ends, column);
        unsigned symbol = target_symbols[column];
        for (unsigned index = threadIdx.x; index < cells.length * action_count; index += blockDim.x) {
            unsigned action = index % action_count;
            Transitions count = counts[cells.first + index / action_count];
            float taken = action == symbol                  ? count.insert
                          : action == symbol_count + symbol ? count.substitute
                          : action == 2 * symbol_count      ? count.remove
                          : action == 2 * symbol_count + 1  ? count.copy
                                                            : 0;
            float &value = probabilities[cells.first * action_count + index];
            value = taken - (count.insert + count.substitute + count.copy + count.remove) * value;
        }
    }
}

// The gradient of the encoder's states if `is_source`, and else of the decoder's. A thread takes an element.
// `segment_ids` and `segment_ends` are those of the side in question.
KERNEL(lattice_state_gradient, 256, const unsigned *row_count, bool is_source, const unsigned *segment_ids,
       const unsigned *segment_ends, const unsigned *target_ends, const unsigned *cell_ends, unsigned width,
       const float *hidden, const float *grad_hidden, bool accumulate, float *grad_states) {
    FOR_THREADS(index, *row_count * width) {
        unsigned row = index / width, stride = width;
        Span cells;
        if (is_source) {
            Span source = get_span(segment_ends, segment_ids[row]), columns = get_span(target_ends, segment_ids[row]);
            cells = {get_span(cell_ends, columns.first).first + row - source.first, columns.length};
            stride *= source.length;
        } else {
            cells = get_span(cell_ends, row);
        }
        float sum = accumulate ? grad_states[index] : 0;
#pragma unroll 8
        for (unsigned step = 0; step < cells.length; step++) {
            unsigned element = cells.first * width + index % width + step * stride;
            float activated = __ldg(hidden + element);
            sum += __ldg(grad_hidden + element) * (1 - activated * activated);
        }
        grad_states[index] = sum;
    }
}

// Decoding, before the new columns' cells are computed: column n writes `tokens[n]` after the previous step's column
// whose cells start at `parent_cells[n]`. Writes what enters each new cell, not normalized. A warp takes a column.
KERNEL(lattice_extend, 256, COLUMN_PARAMETERS, unsigned symbol_count, const unsigned *source_symbols,
       const unsigned *parent_cells, const unsigned *tokens, const float *probabilities, const double *alphas,
       double *incoming) {
    FOR_WARPS(column, *column_count) {
        Span cells = get_span(cell_ends, column);
        const unsigned *source = source_symbols + get_span(source_ends, source_ids[column]).first;
        unsigned parent = parent_cells[column];
        ColumnScan scan;
        FOR_ALL_LANES(position, cells.length) {
            bool has_parent = parent != NO_INDEX && position < cells.length;
            auto get_probability = [=](unsigned action) {
                return probabilities[(parent + position) * (2 * symbol_count + 2) + action];
            };
            Transitions leaving = has_parent
                                      ? get_transitions(get_probability, symbol_count, source[position], tokens[column])
                                      : Transitions{};
            double next = scan.write_symbol(has_parent ? alphas[parent + position] : 0, leaving);
            if (position < cells.length) incoming[cells.first + position] = has_parent ? next : position == 0;
        }
    }
}

// Decoding: the alphas of each new column, and the probability of each next symbol. A warp takes a column.
KERNEL(lattice_marginals, 256, COLUMN_PARAMETERS, unsigned symbol_count, bool can_copy, const unsigned *source_symbols,
       const float *probabilities, const double *incoming, double *alphas, float *marginals) {
    unsigned action_count = 2 * symbol_count + 2;
    FOR_WARPS(column, *column_count) {
        Span cells = get_span(cell_ends, column);
        const unsigned *source = source_symbols + get_span(source_ends, source_ids[column]).first;
        double total = 0;
        FOR_LANES(position, cells.length) total += incoming[cells.first + position];
        total = sum_lanes(total);
        ColumnScan scan;
        FOR_ALL_LANES(position, cells.length) {
            unsigned cell = cells.first + position;
            bool is_inside = position < cells.length;
            double alpha = scan.add_deletions(is_inside ? incoming[cell] / total : 0,
                                              is_inside ? probabilities[cell * action_count + 2 * symbol_count] : 0);
            if (is_inside) alphas[cell] = alpha;
        }
        __syncwarp();
        FOR_LANES(symbol, symbol_count) {
            float sum = 0;
#pragma unroll 4
            for (unsigned position = 0; position < cells.length; position++) {
                const float *cell = probabilities + (cells.first + position) * action_count;
                Transitions leaving = get_transitions([=](unsigned action) { return cell[action]; }, symbol_count,
                                                      source[position], symbol);
                sum += float(alphas[cells.first + position]) *
                       (leaving.insert + leaving.substitute + (can_copy && symbol != END ? leaving.copy : 0));
            }
            marginals[column * symbol_count + symbol] = sum;
        }
    }
}
