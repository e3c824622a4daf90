// Compiles the kernels for the host, so that they are tested where there is no GPU.
//
// The blocks of a grid run one after another. A block's threads are coroutines, and each warp runs until its next
// barrier. Warps and lanes run in ascending or descending order by block, so that a missing barrier changes the result.

// macOS declares `ucontext` only with this.
#define _XOPEN_SOURCE 600

#include <math.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#include <algorithm>
#include <memory>
#include <type_traits>
#include <vector>

using std::max;
using std::min;

struct alignas(8) float2 {
    float x, y;
};

struct alignas(16) float4 {
    float x, y, z, w;
};

thread_local struct {
    unsigned x;
} threadIdx, blockIdx, blockDim;

thread_local float4 *dynamic_shared;

enum class Yield { Shuffle, Barrier, Exit };

struct Thread {
    jmp_buf context;
    Yield yield;
    // The values of its last two shuffles. A lane can be one shuffle ahead of the lane that reads it.
    alignas(8) char shuffled[2][32];
    unsigned shuffle_count;
    char stack[1 << 14];
};

struct Jobs;
thread_local std::vector<std::unique_ptr<Thread>> threads;
thread_local jmp_buf scheduler;
thread_local void (*current_kernel)(const Jobs &);
thread_local const Jobs *current_jobs;

static void require(bool condition, const char *kernel, const char *message) {
    if (condition) return;
    fprintf(stderr, "%s: %s\n", kernel, message);
    abort();
}

// `swapcontext` makes a system call, so only a thread's first entry uses `ucontext`.
__attribute__((noinline)) static void yield_thread(Yield yield) {
    Thread &thread = *threads[threadIdx.x];
    thread.yield = yield;
    if (!_setjmp(thread.context)) _longjmp(scheduler, 1);
}

__attribute__((noinline)) static Yield resume_thread(unsigned index) {
    threadIdx.x = index;
    if (!_setjmp(scheduler)) _longjmp(threads[threadIdx.x]->context, 1);
    return threads[threadIdx.x]->yield;
}

static void run_thread() {
    for (;;) yield_thread(Yield::Exit), current_kernel(*current_jobs);
}

__attribute__((noinline)) static void spawn_thread() {
    threadIdx.x = threads.size();
    Thread &thread = *threads.emplace_back(new Thread());
    ucontext_t entry;
    getcontext(&entry);
    entry.uc_stack.ss_sp = thread.stack, entry.uc_stack.ss_size = sizeof thread.stack;
    makecontext(&entry, run_thread, 0);
    if (!_setjmp(scheduler)) setcontext(&entry);
}

template <typename T> struct WarpValues {
    unsigned parity;

    WarpValues(const T &value) : parity(threads[threadIdx.x]->shuffle_count++ % 2) {
        static_assert(sizeof(T) <= sizeof Thread::shuffled[0]);
        memcpy(threads[threadIdx.x]->shuffled[parity], &value, sizeof(T));
        yield_thread(Yield::Shuffle);
    }

    T get(unsigned lane) const {
        return *reinterpret_cast<T *>(threads[threadIdx.x / 32 * 32 + lane]->shuffled[parity]);
    }
};

static void __syncthreads() { yield_thread(Yield::Barrier); }
static void __syncwarp() { yield_thread(Yield::Shuffle); }
template <typename T> static T __shfl_sync(unsigned, T value, unsigned lane) { return WarpValues<T>(value).get(lane); }
template <typename T> static T __shfl_xor_sync(unsigned mask, T value, unsigned distance) {
    return __shfl_sync(mask, value, threadIdx.x % 32 ^ distance);
}
template <typename T> static T __shfl_up_sync(unsigned mask, T value, unsigned distance) {
    return __shfl_sync(mask, value, threadIdx.x % 32 - (threadIdx.x % 32 >= distance ? distance : 0));
}
template <typename T> static T __ldg(const T *address) { return *address; }
static float __uint_as_float(unsigned bits) { return *reinterpret_cast<float *>(&bits); }
#define __expf expf
#define __fdividef(dividend, divisor) ((dividend) / (divisor))

// Runs each of `count` lanes or warps until it yields. All of them must yield for the same reason.
template <typename Run> static Yield run_in_turn(const char *name, unsigned count, Run run) {
    auto run_turn = [&](unsigned turn) { return run(blockIdx.x % 2 ? turn : count - 1 - turn); };
    Yield yield = run_turn(0);
    for (unsigned turn = 1; turn < count; turn++)
        require(run_turn(turn) == yield, name, "threads diverge at a barrier or shuffle");
    return yield;
}

static void run_block(const char *name) {
    auto run_warp = [=](unsigned warp) {
        Yield yield;
        do yield = run_in_turn(name, 32, [=](unsigned lane) { return resume_thread(32 * warp + lane); });
        while (yield == Yield::Shuffle);
        return yield;
    };
    while (run_in_turn(name, blockDim.x / 32, run_warp) != Yield::Exit) {
    }
}

// `RawLaunch` in `emulator.rs`.
struct Launch {
    unsigned block_count, shared_bytes;
    const Jobs *jobs;
    size_t job_bytes;
    // For each argument of each job: r (input), w (output), 0 (null), x (float) or n (integer).
    const char *kinds;
    size_t kind_count;
};

template <typename T> static bool matches_kind(char kind) {
    if (std::is_pointer_v<T>) return kind == '0' || kind == (std::is_const_v<std::remove_pointer_t<T>> ? 'r' : 'w');
    return kind == (std::is_same_v<T, float> ? 'x' : 'n');
}

template <typename Grid, typename... Arguments>
static bool matches_kinds(void (*)(Grid, Arguments...), const Launch &launch) {
    bool matches = launch.kind_count % sizeof...(Arguments) == 0;
    for (const char *kind = launch.kinds; matches && kind < launch.kinds + launch.kind_count;)
        matches = (matches_kind<Arguments>(*kind++) && ...);
    return matches;
}

static void run_grid(const char *name, unsigned thread_count, void (*kernel)(const Jobs &), const Launch &launch) {
    constexpr unsigned GUARD_COUNT = 1024;
    while (threads.size() < thread_count) spawn_thread();
    current_kernel = kernel, current_jobs = launch.jobs, blockDim.x = thread_count;
    for (unsigned block = 0; block < launch.block_count; block++) {
        std::vector<float4> shared(launch.shared_bytes ? launch.shared_bytes / 16 + GUARD_COUNT : 0,
                                   float4{NAN, NAN, NAN, NAN});
        blockIdx.x = block, dynamic_shared = shared.data();
        run_block(name);
        for (size_t index = launch.shared_bytes / 16; index < shared.size(); index++)
            require(isnan(shared[index].x), name, "a write past the end of shared memory");
    }
}

#define __device__
#define __forceinline__ inline
#define __shared__ static thread_local
#define ENTRY_POINT(name, thread_count)                                                                 \
    extern "C" void name(const Launch &launch) {                                                        \
        require(launch.job_bytes == sizeof(Jobs), #name, "LAUNCH_WORDS differs from the size of Jobs"); \
        require(matches_kinds(name##_job, launch), #name, "the arguments differ from the parameters");  \
        run_grid(#name, thread_count, Dispatcher<name##_job>::run, launch);                             \
    }

#include "all.cu"
