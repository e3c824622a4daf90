// Operations that reduce along a row. A warp takes a row.

__device__ float get_inverse_rms(const float *row, unsigned width, float epsilon) {
    return 1 / sqrtf(compute_warp_dot(row, row, width) / width + epsilon);
}

KERNEL(normalize_forward, 256, const unsigned *row_count, unsigned width, float epsilon, const float *input,
       float *output) {
    FOR_WARPS(row, *row_count) {
        float factor = get_inverse_rms(input + row * width, width, epsilon);
        FOR_LANES(column, width) output[row * width + column] = input[row * width + column] * factor;
    }
}

KERNEL(normalize_backward, 256, const unsigned *row_count, unsigned width, float epsilon, const float *input,
       const float *grad_output, bool accumulate, float *grad_input) {
    FOR_WARPS(row, *row_count) {
        float factor = get_inverse_rms(input + row * width, width, epsilon);
        float projection = compute_warp_dot(grad_output + row * width, input + row * width, width) / width;
        FOR_LANES(column, width) {
            unsigned index = row * width + column;
            float gradient = factor * (grad_output[index] - projection * factor * factor * input[index]);
            grad_input[index] = gradient + (accumulate ? grad_input[index] : 0);
        }
    }
}

// With `labels`, it also writes the log-probability of each row's label.
KERNEL(softmax_forward, 256, const unsigned *row_count, unsigned width, const float *logits, const unsigned *labels,
       float *log_likelihoods, float *probabilities) {
    FOR_WARPS(row, *row_count) {
        Softmax softmax(width, [=](unsigned column) { return logits[row * width + column]; });
        FOR_LANES(column, width) {
            float probability = probabilities[row * width + column] =
                softmax.get_probability(logits[row * width + column]);
            if (labels && column == labels[row]) log_likelihoods[row] = logf(probability);
        }
    }
}

KERNEL(log_likelihood_backward, 256, const unsigned *row_count, unsigned width, const float *probabilities,
       const unsigned *labels, const float *grad_output, bool accumulate, float *grad_logits) {
    FOR_WARPS(row, *row_count)
        FOR_LANES(column, width) {
            unsigned index = row * width + column;
            float gradient = grad_output[row] * ((column == labels[row]) - probabilities[index]);
            grad_logits[index] = gradient + (accumulate ? grad_logits[index] : 0);
        }
}
