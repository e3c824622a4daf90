// The calling convention. One launch runs several independent jobs of a kernel, each on a range of the blocks.

#include <utility>

// For each job: the end of its block range, then one word for each argument. The size is `LAUNCH_WORDS` in `launch.rs`.
struct Jobs {
    unsigned long long words[256];
};

// The position of a block among the blocks of its job.
struct Grid {
    unsigned index, count;
};

template <typename T> __device__ __forceinline__ T decode_argument(unsigned long long word) {
    if constexpr (std::is_pointer_v<T>) return reinterpret_cast<T>(word);
    else if constexpr (std::is_same_v<T, float>) return __uint_as_float(unsigned(word));
    else return T(word);
}

template <auto JOB> struct Dispatcher;

template <typename... Arguments, void (*JOB)(Grid, Arguments...)> struct Dispatcher<JOB> {
    template <size_t... INDEX>
    __device__ __forceinline__ static void run(const Jobs &jobs, std::index_sequence<INDEX...>) {
        unsigned offset = 0, first_block = 0;
        for (; blockIdx.x >= unsigned(jobs.words[offset]); offset += 1 + sizeof...(Arguments))
            first_block = jobs.words[offset];
        Grid grid = {blockIdx.x - first_block, unsigned(jobs.words[offset]) - first_block};
        JOB(grid, decode_argument<Arguments>(jobs.words[offset + 1 + INDEX])...);
    }

    __device__ __forceinline__ static void run(const Jobs &jobs) { run(jobs, std::index_sequence_for<Arguments...>()); }
};

// The host launches `thread_count` threads in each block, which it reads from the launch bounds.
#ifndef ENTRY_POINT
#define ENTRY_POINT(name, thread_count)                                                                  \
    extern "C" __global__ void __launch_bounds__(thread_count) name(const __grid_constant__ Jobs jobs) { \
        Dispatcher<name##_job>::run(jobs);                                                               \
    }
extern __shared__ float4 dynamic_shared[];
#endif

// A pointer to const is an input, and any other pointer is an output. The scheduler orders jobs by that.
#define KERNEL(name, thread_count, ...)                                 \
    __device__ __forceinline__ void name##_job(Grid grid, __VA_ARGS__); \
    ENTRY_POINT(name, thread_count)                                     \
    __device__ __forceinline__ void name##_job(Grid grid, __VA_ARGS__)

constexpr unsigned WARP_SIZE = 32;

// The indices below `limit`, distributed over the job's blocks, warps or threads, or over the lanes of one warp.
#define FOR_BLOCKS(item, limit) \
    for (unsigned item = grid.index, item##_end = (limit); item < item##_end; item += grid.count)
#define FOR_WARPS(item, limit)                                                                                         \
    for (unsigned item = (grid.index * blockDim.x + threadIdx.x) / WARP_SIZE, item##_end = (limit); item < item##_end; \
         item += grid.count * blockDim.x / WARP_SIZE)
#define FOR_THREADS(item, limit)                                                                         \
    for (unsigned item = grid.index * blockDim.x + threadIdx.x, item##_end = (limit); item < item##_end; \
         item += grid.count * blockDim.x)
#define FOR_LANES(item, limit) for (unsigned item = threadIdx.x % WARP_SIZE; item < (limit); item += WARP_SIZE)

// An index that selects no row.
constexpr unsigned NO_INDEX = ~0u;
// The token that terminates a sequence, and the token for a symbol outside the vocabulary.
constexpr unsigned END = 0, UNKNOWN = 1;

struct Span {
    unsigned first, length;
};

// The rows of segment `index`, given the end of each segment.
__device__ __forceinline__ Span get_span(const unsigned *ends, unsigned index) {
    unsigned first = index ? ends[index - 1] : 0;
    return {first, ends[index] - first};
}
