// Dot-product attention. The keys are the first `width` columns of memory, and the values are the last `width`.
//
// The attention weights of one head of one query take `max_length` words, whatever the length of its segment.

// One head of one query, computed by a team of whole warps. Every thread of the block must make the same calls.
struct AttentionHead {
    unsigned thread, team_size;
    const float *keys, *values;
    unsigned memory_width, row_count, size;

    // Writes the dot product of `vector` with each of `rows`, which is `keys` or `values`. Eight lanes take a row.
    __device__ __forceinline__ void score_rows(const float *vector, const float *rows, float *scores) const {
        for (unsigned first = thread / WARP_SIZE * 4; first < row_count; first += team_size / 8) {
            unsigned row = first + thread % WARP_SIZE / 8;
            const float *other = rows + min(row, row_count - 1) * memory_width;
            float sum = 0;
#pragma unroll 8
            for (unsigned column = thread % 8; column < size; column += 8)
                sum += vector[column] * __ldg(other + column);
            sum = sum_lanes<8>(sum);
            if (thread % 8 == 0 && row < row_count) scores[row] = sum;
        }
        __syncthreads();
    }

    __device__ __forceinline__ void compute_weights(const float *query, float *weights) const {
        score_rows(query, keys, weights);
        if (thread < WARP_SIZE) {
            Softmax softmax(row_count, [=](unsigned row) { return weights[row]; });
            FOR_LANES(row, row_count) weights[row] = softmax.get_probability(weights[row]);
        }
        __syncthreads();
    }

    __device__ __forceinline__ void compute_grad_scores(const float *grad_output, const float *weights,
                                                        float *grad_scores) const {
        score_rows(grad_output, values, grad_scores);
        if (thread < WARP_SIZE) {
            float mean = compute_warp_dot(weights, grad_scores, row_count);
            FOR_LANES(row, row_count) grad_scores[row] = weights[row] * (grad_scores[row] - mean);
        }
        __syncthreads();
    }

    __device__ __forceinline__ float sum_column(const float *weights, const float *rows, unsigned column) const {
        float sum = 0;
#pragma unroll 8
        for (unsigned row = 0; row < row_count; row++)
            sum += weights[row] * __ldg(rows + (row * memory_width + column));
        return sum;
    }
};

// Query n reads segment `segment_ids[n]` of the memory. A causal query reads no row after row n.
#define ATTENTION_PARAMETERS                                                                               \
    const unsigned *query_count, const unsigned *segment_ids, const unsigned *memory_ends, bool is_causal, \
        unsigned max_length, unsigned head_count, unsigned width, unsigned memory_width, const float *memory

#define GET_HEAD(item)                                                                                            \
    get_head(item, query_count, segment_ids, memory_ends, is_causal, max_length, head_count, width, memory_width, \
             memory)

__device__ __forceinline__ AttentionHead get_head(unsigned item, ATTENTION_PARAMETERS) {
    unsigned query = item / head_count, size = width / head_count;
    Span span = get_span(memory_ends, segment_ids[query]);
    const float *keys = memory + span.first * memory_width + item % head_count * size;
    return {threadIdx.x,  blockDim.x,
            keys,         keys + memory_width - width,
            memory_width, is_causal ? query + 1 - span.first : span.length,
            size};
}

// A block takes a head.
KERNEL(attention_forward, 128, ATTENTION_PARAMETERS, const float *queries, float *weights, float *output) {
    FOR_BLOCKS(item, *query_count * head_count) {
        AttentionHead head = GET_HEAD(item);
        head.compute_weights(queries + item * head.size, weights + item * max_length);
        for (unsigned column = threadIdx.x; column < head.size; column += blockDim.x)
            output[item * head.size + column] = head.sum_column(weights + item * max_length, head.values, column);
    }
}

KERNEL(attention_query_gradient, 128, ATTENTION_PARAMETERS, const float *weights, const float *grad_output,
       float *grad_scores, bool accumulate, float *grad_queries) {
    FOR_BLOCKS(item, *query_count * head_count) {
        AttentionHead head = GET_HEAD(item);
        head.compute_grad_scores(grad_output + item * head.size, weights + item * max_length,
                                 grad_scores + item * max_length);
        for (unsigned column = threadIdx.x; column < head.size; column += blockDim.x) {
            float &gradient = grad_queries[item * head.size + column];
            gradient =
                head.sum_column(grad_scores + item * max_length, head.keys, column) + (accumulate ? gradient : 0);
        }
    }
}

// A thread takes an element of the memory. Segment n of the queries reads segment n of the memory.
KERNEL(attention_memory_gradient, 256, const unsigned *row_count, const unsigned *segment_ids,
       const unsigned *memory_ends, const unsigned *query_ends, bool is_causal, unsigned max_length,
       unsigned head_count, unsigned width, unsigned memory_width, const float *queries, const float *weights,
       const float *grad_scores, const float *grad_output, bool accumulate, float *grad_memory) {
    FOR_THREADS(index, *row_count * memory_width) {
        unsigned row = index / memory_width, column = index % memory_width, segment = segment_ids[row];
        unsigned position = row - get_span(memory_ends, segment).first;
        Span readers = get_span(query_ends, segment);
        auto sum_readers = [=](const float *factors, const float *vectors, unsigned column) {
            factors += column / (width / head_count) * max_length + position;
            float sum = 0;
#pragma unroll 8
            for (unsigned query = is_causal ? row : readers.first; query < readers.first + readers.length; query++)
                sum += __ldg(factors + query * head_count * max_length) * __ldg(vectors + (query * width + column));
            return sum;
        };
        float sum = accumulate ? grad_memory[index] : 0;
        if (column < width) sum += sum_readers(grad_scores, queries, column);
        if (column >= memory_width - width) sum += sum_readers(weights, grad_output, column - (memory_width - width));
        grad_memory[index] = sum;
    }
}
