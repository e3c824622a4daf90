// AdamW with gradient clipping, over all parameters as one array.

// Writes one partial sum of squares for each block.
KERNEL(gradient_squares, 256, const float *gradient, unsigned length, float *partial_sums) {
    __shared__ float warp_sums[256 / WARP_SIZE];
    float sum = 0;
#pragma unroll 8
    FOR_THREADS(index, length) sum += gradient[index] * gradient[index];
    sum = sum_lanes(sum);
    if (threadIdx.x % WARP_SIZE == 0) warp_sums[threadIdx.x / WARP_SIZE] = sum;
    __syncthreads();
    if (threadIdx.x > 0) return;
    for (unsigned warp = 1; warp < 256 / WARP_SIZE; warp++) sum += warp_sums[warp];
    partial_sums[grid.index] = sum;
}

// `AdamStep` in `adam.rs`.
struct AdamStep {
    float beta1, beta2, epsilon, step_size, decay_factor, max_grad_norm;
};

// A gradient that is not finite sets `has_diverged` and changes no weight.
KERNEL(adam, 256, const float *gradient, unsigned length, const float *partial_sums, unsigned partial_count,
       const AdamStep *adam_step, float *weights, float *means, float *squares, unsigned *has_diverged) {
    AdamStep step = *adam_step;
    float total = 0;
    FOR_LANES(index, partial_count) total += partial_sums[index];
    total = sum_lanes(total);
    if (!isfinite(total)) {
        *has_diverged = 1;
        return;
    }
    float clip = fminf(step.max_grad_norm / sqrtf(total), 1);
    FOR_THREADS(index, length) {
        float clipped = gradient[index] * clip, weight = weights[index];
        float mean = means[index] * step.beta1 + clipped * (1 - step.beta1);
        float square = squares[index] * step.beta2 + clipped * clipped * (1 - step.beta2);
        means[index] = mean, squares[index] = square;
        weights[index] = weight * step.decay_factor - mean * step.step_size / (sqrtf(square) + step.epsilon);
    }
}
