//! Finds a GPU, and checks it against the CPU before it does any work.

mod check;
mod error;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use candle_core::{Device, DeviceLocation};
pub use check::{CheckScope, TOLERANCE, compare_with_cpu};
pub use error::GpuError;

use crate::nn::Backend;
#[cfg(feature = "cuda")]
use crate::nn::gpu::cuda;
use crate::nn::gpu::{Driver, Gpu, summarize_error};

type Result<T> = std::result::Result<T, GpuError>;

/// The environment variable, and its value, that gives a GPU 32 hardware queues in place of 8. The CUDA driver reads
/// it as it starts. The library never changes the environment, so a program sets it before it opens a GPU.
pub const GPU_QUEUE_VARIABLE: (&str, &str) = ("CUDA_DEVICE_MAX_CONNECTIONS", "32");

fn get_ordinal(device: &Device) -> Option<usize> {
    match device.location() {
        DeviceLocation::Cuda { gpu_id } => Some(gpu_id),
        _ => None,
    }
}

pub fn count_gpus() -> Result<usize> {
    if !cfg!(feature = "cuda") {
        return Err(GpuError::NotBuilt);
    }
    cuda::count_devices().map_err(|cause| GpuError::NoDevice(summarize_error(&cause)))
}

/// Opens the GPU with the zero-based index `ordinal`.
///
/// # Errors
/// If the crate was compiled without the `cuda` feature, or that GPU does not exist or cannot be initialized.
pub fn open_gpu(ordinal: usize) -> Result<Device> {
    let count = count_gpus()?;
    if ordinal >= count {
        return Err(GpuError::InvalidOrdinal { ordinal, count });
    }
    Device::new_cuda_with_stream(ordinal).map_err(|cause| GpuError::from_cause(ordinal, cause))
}

/// A name for messages, such as `cuda:0 (NVIDIA H100)`.
pub fn describe_device(device: &Device) -> String {
    let Some(ordinal) = get_ordinal(device) else { return "cpu".into() };
    format!("cuda:{ordinal} ({})", cuda::get_device_name(ordinal).unwrap_or_else(|cause| cause.to_string()))
}

/// Loads the kernels without comparing them with the CPU.
pub fn open_driver(device: &Device, ordinal: usize) -> Result<Arc<dyn Driver>> {
    cuda::open_driver(device).map_err(|cause| GpuError::from_cause(ordinal, cause))
}

/// The backend of `device`. A process loads and checks each GPU once.
pub fn open_backend(device: &Device) -> Result<Backend> {
    static CHECKED: Mutex<BTreeMap<usize, Arc<Gpu>>> = Mutex::new(BTreeMap::new());
    let Some(ordinal) = get_ordinal(device) else { return Ok(Backend::Cpu) };
    let mut checked = CHECKED.lock().expect("the mutex is not poisoned");
    if let Some(gpu) = checked.get(&ordinal) {
        return Ok(Backend::Gpu(gpu.clone()));
    }
    let gpu = check_gpu(open_driver(device, ordinal)?, ordinal)?;
    checked.insert(ordinal, gpu.clone());
    Ok(Backend::Gpu(gpu))
}

/// A GPU that differs from the CPU is an error. One on which only replay fails runs its steps eagerly.
fn check_gpu(driver: Arc<dyn Driver>, ordinal: usize) -> Result<Arc<Gpu>> {
    let gpu = Gpu::new(driver.clone());
    let comparisons =
        compare_with_cpu(driver, &gpu, CheckScope::Quick).map_err(|cause| GpuError::from_cause(ordinal, cause))?;
    match comparisons.into_iter().find(|comparison| !comparison.is_within_tolerance()) {
        Some(failed) => {
            Err(GpuError::CpuMismatch { ordinal, name: failed.name, difference: failed.get_max_difference() })
        }
        None => Ok(gpu),
    }
}

#[cfg(not(feature = "cuda"))]
mod cuda {
    use candle_core::{Error, Result};

    use super::*;

    pub fn count_devices() -> Result<usize> {
        Err(Error::NotCompiledWithCudaSupport)
    }

    pub fn get_device_name(_: usize) -> Result<String> {
        Err(Error::NotCompiledWithCudaSupport)
    }

    pub fn open_driver(_: &Device) -> Result<Arc<dyn Driver>> {
        Err(Error::NotCompiledWithCudaSupport)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::nn::gpu::emulator::{Emulator, Fault};

    fn check_emulator(fault: Option<Fault>) -> Result<Arc<Gpu>> {
        check_gpu(Arc::new(Emulator { fault, ..Emulator::default() }), 3)
    }

    #[test]
    #[cfg_attr(not(unix), ignore = "the kernel emulator needs ucontext.h")]
    fn correct_gpu_passes_and_replays() {
        assert_eq!(check_emulator(None).unwrap().get_replay_failure(), None);
    }

    #[test]
    #[cfg_attr(not(unix), ignore = "the kernel emulator needs ucontext.h")]
    fn wrong_kernel_is_rejected() {
        let result = check_emulator(Some(Fault::SkipsKernel("lattice_state_gradient")));
        assert!(matches!(result, Err(GpuError::CpuMismatch { ordinal: 3, name: "lattice", .. })));
    }

    #[test]
    #[cfg_attr(not(unix), ignore = "the kernel emulator needs ucontext.h")]
    fn decoding_that_never_finishes_is_rejected() {
        assert!(matches!(check_emulator(Some(Fault::SkipsKernel("select_greedy"))), Err(GpuError::Failed { .. })));
    }

    #[test]
    #[cfg_attr(not(unix), ignore = "the kernel emulator needs ucontext.h")]
    fn failed_capture_falls_back_to_eager_steps() {
        let gpu = check_emulator(Some(Fault::CaptureFails)).unwrap();
        assert!(gpu.get_replay_failure().unwrap().contains("CUDA_ERROR_NOT_SUPPORTED"));
    }

    #[test]
    #[cfg_attr(not(unix), ignore = "the kernel emulator needs ucontext.h")]
    fn wrong_replay_falls_back_to_eager_steps() {
        let gpu = check_emulator(Some(Fault::ReplaySkipsLastLaunch)).unwrap();
        assert!(gpu.get_replay_failure().unwrap().contains("differ"));
    }
}
