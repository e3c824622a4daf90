// Every kernel, as one module. nvcc compiles it for a GPU, and `emulator.cpp` includes it for the host.
//
// Matrices are row-major. A row count is read from device memory, so one launch serves every batch, and rows past
// the count are neither read nor written. No kernel uses atomics, so every sum has a fixed order.

#include "jobs.cu"
#include "warp.cu"

#include "adam.cu"
#include "attention.cu"
#include "elementwise.cu"
#include "greedy.cu"
#include "lattice.cu"
#include "linear.cu"
#include "rowwise.cu"

#include "recurrent.cu"

#include "feeding.cu"
#include "lstm.cu"
