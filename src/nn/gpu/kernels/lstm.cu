// The LSTM. The input term of a token's gates is its row of `table`, plus its sequence's row of `condition` if there is
// one.

// `indices` is null if token n has row n of `table`. The last three outputs before `output` are null in inference.
KERNEL(lstm_forward, RECURRENT_THREADS, RECURRENT_PARAMETERS, bool is_reversed, const float4 *recurrent,
       const float *table, const unsigned *indices, const float *condition, float *gates, float *previous_cells,
       float *previous_hidden, float *output) {
    constexpr unsigned HIDDEN = FIRST_FREE_VECTOR;
    RecurrentBlock block(RECURRENT_ARGUMENTS);
    float *hidden = block.get_vector(HIDDEN);
    for (unsigned step = 0; step < block.max_length; step++) {
        unsigned token = block.get_token(step, is_reversed);
        unsigned row = indices && step < block.tokens.length ? indices[token] : token;
        if (step) block.multiply(recurrent, 4, HIDDEN, 0, GATES, false);
        __syncthreads();
        FOR_UNITS(unit) {
            Gates inputs = Gates::load(table + 4 * row * width + unit, width);
            if (condition) inputs = inputs + Gates::load(condition + 4 * block.sequence * width + unit, width);
            if (previous_hidden) previous_hidden[token * width + unit] = hidden[unit];
            output[token * width + unit] = hidden[unit] =
                cell_forward(block, width, token, unit, inputs, gates, previous_cells);
        }
        __syncthreads();
    }
}

// Replaces the activated `gates` by their gradients.
KERNEL(lstm_backward, RECURRENT_THREADS, RECURRENT_PARAMETERS, bool is_reversed, const float4 *recurrent_transposed,
       const float *previous_cells, const float *grad_output, float *gates) {
    // Four vectors, one for each gate, whose sum is the gradient from the next step.
    constexpr unsigned GRAD_HIDDEN = FIRST_FREE_VECTOR;
    RecurrentBlock block(RECURRENT_ARGUMENTS);
    for (unsigned step = block.max_length; step-- > 0;) {
        unsigned token = block.get_token(step, is_reversed);
        FOR_UNITS(unit) {
            float grad_hidden = grad_output[token * width + unit] + block.sum_blocks(GRAD_HIDDEN, unit);
            cell_backward(block, width, token, unit, grad_hidden, gates, previous_cells);
        }
        __syncthreads();
        if (step) block.multiply(recurrent_transposed, 4, GATES, 1, GRAD_HIDDEN, false);
        __syncthreads();
    }
}

// One decoding step, from complete preactivations.
KERNEL(lstm_cell, 256, const unsigned *row_count, unsigned width, const float *gates, const float *previous_cells,
       float *cells, float *hidden) {
    FOR_THREADS(index, *row_count * width) {
        float cell = previous_cells[index];
        hidden[index] = Gates::load(gates + index / width * 4 * width + index % width, width).forward(cell);
        cells[index] = cell;
    }
}
