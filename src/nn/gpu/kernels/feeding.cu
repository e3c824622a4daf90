// The attending LSTM with input feeding; `ops/feeding` has the equations. Sequence n attends over segment n of
// `memory`, whose rows hold a key and then a value.

__device__ __forceinline__ AttentionHead get_head(const RecurrentBlock &block, unsigned step, unsigned width,
                                                  const unsigned *memory_ends, const float *memory) {
    Span span = step < block.tokens.length ? get_span(memory_ends, block.sequence) : Span{};
    const float *keys = memory + span.first * 2 * width;
    return {block.thread, SLOT_THREADS, keys, keys + width, 2 * width, span.length, width};
}

#define FEEDING_PARAMETERS                                                                                             \
    RECURRENT_PARAMETERS, const float4 *recurrent, const float4 *feed, const float4 *mix, const unsigned *memory_ends, \
        const float *memory, unsigned max_length, DROPOUT_PARAMETERS

// `mixed` receives the output before dropout.
KERNEL(feeding_forward, RECURRENT_THREADS, FEEDING_PARAMETERS, const float *table, const unsigned *indices,
       float *gates, float *previous_cells, float *previous_hidden, float *previous_output, float *all_hidden,
       float *weights, float *mixed, float *output) {
    constexpr unsigned HIDDEN = FIRST_FREE_VECTOR, OUTPUT = HIDDEN + 1, MIXED = HIDDEN + 2;
    RecurrentBlock block(RECURRENT_ARGUMENTS);
    Dropout dropout(dropout_seed, dropout_threshold, dropout_scale);
    float *hidden = block.get_vector(HIDDEN), *fed = block.get_vector(OUTPUT);
    for (unsigned step = 0; step < block.max_length; step++) {
        unsigned token = block.get_token(step, false);
        unsigned row = indices && step < block.tokens.length ? indices[token] : token;
        AttentionHead head = get_head(block, step, width, memory_ends, memory);
        if (step)
            block.multiply(recurrent, 4, HIDDEN, 0, GATES, false), block.multiply(feed, 4, OUTPUT, 0, GATES, true);
        __syncthreads();
        FOR_UNITS(unit) {
            Gates inputs = Gates::load(table + 4 * row * width + unit, width);
            unsigned index = token * width + unit;
            previous_hidden[index] = hidden[unit], previous_output[index] = fed[unit];
            all_hidden[index] = hidden[unit] = cell_forward(block, width, token, unit, inputs, gates, previous_cells);
        }
        __syncthreads();
        block.multiply(mix, 1, HIDDEN, 0, MIXED, false);
        head.compute_weights(hidden, weights + token * max_length);
        FOR_UNITS(unit) {
            unsigned index = token * width + unit;
            float context = head.sum_column(weights + token * max_length, head.values, unit);
            float activated = mixed[index] = compute_tanh(block.get_vector(MIXED)[unit] + context);
            output[index] = fed[unit] = activated * dropout.get_mask(index);
        }
        __syncthreads();
    }
}

// The three weights are packed as transposes. Replaces `mixed` and `gates` by the gradients of their preactivations.
KERNEL(feeding_backward, RECURRENT_THREADS, FEEDING_PARAMETERS, const float *previous_cells, const float *weights,
       const float *grad_output, float *grad_scores, float *mixed, float *gates) {
    constexpr unsigned GRAD_HIDDEN = FIRST_FREE_VECTOR, GRAD_OUTPUT = GRAD_HIDDEN + 4, GRAD_MIXED = GRAD_OUTPUT + 4;
    RecurrentBlock block(RECURRENT_ARGUMENTS);
    Dropout dropout(dropout_seed, dropout_threshold, dropout_scale);
    float *grad_mixed = block.get_vector(GRAD_MIXED);
    for (unsigned step = block.max_length; step-- > 0;) {
        unsigned token = block.get_token(step, false);
        AttentionHead head = get_head(block, step, width, memory_ends, memory);
        FOR_UNITS(unit) {
            unsigned index = token * width + unit;
            float gradient = (grad_output[index] + block.sum_blocks(GRAD_OUTPUT, unit)) * dropout.get_mask(index);
            mixed[index] = grad_mixed[unit] = gradient * (1 - mixed[index] * mixed[index]);
        }
        __syncthreads();
        block.multiply(mix, 1, GRAD_MIXED, 0, GRAD_HIDDEN, true);
        head.compute_grad_scores(grad_mixed, weights + token * max_length, grad_scores + token * max_length);
        FOR_UNITS(unit) {
            float grad_query = head.sum_column(grad_scores + token * max_length, head.keys, unit);
            cell_backward(block, width, token, unit, block.sum_blocks(GRAD_HIDDEN, unit) + grad_query, gates,
                          previous_cells);
        }
        __syncthreads();
        if (step)
            block.multiply(recurrent, 4, GATES, 1, GRAD_HIDDEN, false),
                block.multiply(feed, 4, GATES, 1, GRAD_OUTPUT, false);
        __syncthreads();
    }
}
