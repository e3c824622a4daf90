// Arithmetic that several kernels share: activations, dropout, warp reductions and the tensor-core product.

constexpr unsigned ALL_LANES = ~0u;

__device__ __forceinline__ float compute_sigmoid(float value) { return __fdividef(1, 1 + __expf(-value)); }

__device__ __forceinline__ float compute_tanh(float value) { return 2 * compute_sigmoid(2 * value) - 1; }

#define DROPOUT_PARAMETERS const unsigned *dropout_seed, unsigned dropout_threshold, float dropout_scale

// The same hash of an element's index as in `ops/dropout.rs`. A threshold of zero drops nothing.
struct Dropout {
    unsigned seed, threshold;
    float scale;

    __device__ Dropout(DROPOUT_PARAMETERS)
        : seed(dropout_seed ? *dropout_seed : 0), threshold(dropout_threshold), scale(dropout_scale) {}

    __device__ float get_mask(unsigned index) const {
        unsigned hash = index * 0x9E3779B9u ^ seed;
        hash = (hash ^ hash >> 16) * 0x85EBCA6Bu;
        hash = (hash ^ hash >> 13) * 0xC2B2AE35u;
        return hash < threshold ? 0 : scale;
    }
};

// Sums over each aligned group of `LANE_COUNT` lanes. Every lane receives its group's sum.
template <unsigned LANE_COUNT = WARP_SIZE, typename T> __device__ __forceinline__ T sum_lanes(T value) {
#pragma unroll
    for (unsigned distance = LANE_COUNT / 2; distance; distance /= 2)
        value += __shfl_xor_sync(ALL_LANES, value, distance);
    return value;
}

__device__ __forceinline__ float max_lanes(float value) {
#pragma unroll
    for (unsigned distance = WARP_SIZE / 2; distance; distance /= 2)
        value = fmaxf(value, __shfl_xor_sync(ALL_LANES, value, distance));
    return value;
}

__device__ __forceinline__ float compute_warp_dot(const float *left, const float *right, unsigned length) {
    float sum = 0;
    FOR_LANES(index, length) sum += left[index] * right[index];
    return sum_lanes(sum);
}

// The softmax of `get_logit(0..count)`, normalized by one warp. As on the CPU, no probability is zero and NaN
// propagates.
struct Softmax {
    float max_logit = -3e38f, scale = 1;

    template <typename GetLogit> __device__ Softmax(unsigned count, GetLogit get_logit) {
        FOR_LANES(index, count) max_logit = fmaxf(max_logit, get_logit(index));
        max_logit = max_lanes(max_logit);
        float total = 0;
        FOR_LANES(index, count) total += get_probability(get_logit(index));
        scale = 1 / sum_lanes(total);
    }

    __device__ float get_probability(float logit) const {
        float shifted = logit - max_logit;
        return __expf(shifted < -80 ? -80 : shifted) * scale;
    }
};

#ifdef __CUDACC__
// One value from each lane of a warp, readable by every lane. The emulator has a faster equivalent.
template <typename T> struct WarpValues {
    T value;

    __device__ WarpValues(const T &value) : value(value) {}

    __device__ T get(unsigned lane) const {
        T result = value;
        float *words = reinterpret_cast<float *>(&result);
#pragma unroll
        for (unsigned index = 0; index < sizeof(T) / 4; index++)
            words[index] = __shfl_sync(ALL_LANES, words[index], lane);
        return result;
    }
};
#endif

// A warp adds `left [16, 8] · right [8, 8]` to `sums [16, 8]`. With group = lane / 4 and pair = lane % 4, a lane holds:
//   left:  (group, pair), (group + 8, pair), (group, pair + 4), (group + 8, pair + 4)
//   right: (pair, group), (pair + 4, group)
//   sums:  (group, 2 pair), (group, 2 pair + 1), (group + 8, 2 pair), (group + 8, 2 pair + 1)
__device__ __forceinline__ void multiply_fragments(float (&sums)[4], const float (&left)[4], const float (&right)[2]) {
#if __CUDA_ARCH__ >= 800
    auto multiply_tf32 = [&](const float (&a)[4], const float (&b)[2]) {
        asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
            : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
            : "r"(__float_as_uint(a[0])), "r"(__float_as_uint(a[1])), "r"(__float_as_uint(a[2])),
              "r"(__float_as_uint(a[3])), "r"(__float_as_uint(b[0])), "r"(__float_as_uint(b[1])));
    };
    // TF32 ignores the low 13 bits of an operand. Two more products with those bits restore float precision.
    auto get_low_part = [](float value) { return value - __uint_as_float(__float_as_uint(value) & 0xFFFFE000u); };
    multiply_tf32({get_low_part(left[0]), get_low_part(left[1]), get_low_part(left[2]), get_low_part(left[3])}, right);
    multiply_tf32(left, {get_low_part(right[0]), get_low_part(right[1])});
    multiply_tf32(left, right);
#else
    unsigned group = threadIdx.x % WARP_SIZE / 4, pair = threadIdx.x % 4;
    struct Operands {
        float left[4], right[2];
    };
    WarpValues<Operands> lanes(Operands{{left[0], left[1], left[2], left[3]}, {right[0], right[1]}});
#pragma unroll
    for (unsigned source = 0; source < 4; source++) {
        Operands row = lanes.get(4 * group + source);
#pragma unroll
        for (unsigned column = 0; column < 2; column++) {
            Operands other = lanes.get(4 * (2 * pair + column) + source);
            sums[column] += row.left[0] * other.right[0] + row.left[2] * other.right[1];
            sums[2 + column] += row.left[1] * other.right[0] + row.left[3] * other.right[1];
        }
    }
#endif
}
