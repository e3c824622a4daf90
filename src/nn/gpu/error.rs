//! Interprets the errors of the CUDA libraries, which candle passes on only as text.

use candle_core::Error;

/// The error for a buffer that the kernels cannot index. It counts as running out of memory.
pub(super) const BUFFER_TOO_LARGE: &str = "a GPU buffer would exceed 8 GB";

/// When candle opens a device it creates cuBLAS and cuRAND handles, and `cublasCreate` reports a lack of memory as a
/// failure to initialize.
pub fn is_out_of_memory(error: &Error) -> bool {
    let codes = [
        "CUDA_ERROR_OUT_OF_MEMORY",
        "CUBLAS_STATUS_ALLOC_FAILED",
        "CUBLAS_STATUS_NOT_INITIALIZED",
        "CURAND_STATUS_ALLOCATION_FAILED",
        BUFFER_TOO_LARGE,
    ];
    codes.iter().any(|code| error.to_string().contains(code))
}

/// The message without the backtrace that candle appends under `RUST_BACKTRACE`.
pub fn summarize_error(error: &Error) -> String {
    error.to_string().lines().next().unwrap_or_default().into()
}
