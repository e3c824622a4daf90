// `dropout(activation(term + term))`, where a term is a scaled matrix, optionally gathered by row and offset by column.

// `Activation` in `ops/elementwise.rs`.
enum Activation : unsigned { IDENTITY, TANH, RELU };

struct Term {
    const float *values;
    const unsigned *indices;
    unsigned width, first_column;
    float scale;

    __device__ float get(unsigned row, unsigned column) const {
        column -= first_column;
        if (column >= width) return 0;
        if (indices) row = indices[row];
        return row == NO_INDEX ? 0 : scale * values[row * width + column];
    }
};

// An absent term has a width of zero.
KERNEL(elementwise_forward, 256, const unsigned *row_count, unsigned width, Activation activation, DROPOUT_PARAMETERS,
       const float *left, const unsigned *left_indices, unsigned left_width, float left_scale, const float *right,
       const unsigned *right_indices, unsigned right_width, float right_scale, float *output) {
    Term first = {left, left_indices, left_width, 0, left_scale};
    Term second = {right, right_indices, right_width, width - right_width, right_scale};
    Dropout dropout(dropout_seed, dropout_threshold, dropout_scale);
    FOR_THREADS(index, *row_count * width) {
        float sum = first.get(index / width, index % width) + second.get(index / width, index % width);
        if (activation == TANH) sum = compute_tanh(sum);
        if (activation == RELU) sum = sum < 0 ? 0 : sum;
        output[index] = sum * dropout.get_mask(index);
    }
}

// The gradient of one term. For a gathered term, segment n of `inverse_rows` lists the output rows that read row n.
KERNEL(elementwise_backward, 256, const float *output, const float *grad_output, unsigned width, Activation activation,
       DROPOUT_PARAMETERS, const unsigned *term_row_count, const unsigned *inverse_ends, const unsigned *inverse_rows,
       unsigned term_width, unsigned first_column, float scale, bool accumulate, float *grad_term) {
    Dropout dropout(dropout_seed, dropout_threshold, dropout_scale);
    FOR_THREADS(index, *term_row_count * term_width) {
        auto get_gradient = [&](unsigned row) {
            unsigned element = row * width + first_column + index % term_width;
            float gradient = grad_output[element] * dropout.get_mask(element);
            if (activation == IDENTITY) return gradient;
            float activated = output[element] / dropout.scale;
            return activation == TANH ? gradient * (1 - activated * activated) : activated > 0 ? gradient : 0;
        };
        float sum = inverse_ends ? 0 : get_gradient(index / term_width);
        Span readers = inverse_ends ? get_span(inverse_ends, index / term_width) : Span{};
        // Eight rows are requested before any is added, so that their latencies overlap.
        for (unsigned first = 0; first < readers.length; first += 8) {
            unsigned rows[8];
            float gradients[8];
#pragma unroll
            for (unsigned offset = 0; offset < 8; offset++)
                rows[offset] = inverse_rows[readers.first + min(first + offset, readers.length - 1)];
#pragma unroll
            for (unsigned offset = 0; offset < 8; offset++) gradients[offset] = get_gradient(rows[offset]);
#pragma unroll
            for (unsigned offset = 0; offset < 8; offset++)
                sum += first + offset < readers.length ? gradients[offset] : 0;
        }
        grad_term[index] = scale * sum + (accumulate ? grad_term[index] : 0);
    }
}
