//! The calls to the CUDA driver.

use std::ffi::{CString, c_void};
use std::ptr::{null, null_mut};
use std::sync::Arc;

use candle_core::cuda::WrapErr;
use candle_core::cuda::cudarc::driver::sys::{CUdevice_attribute, CUevent_flags, CUfunction_attribute};
use candle_core::cuda::cudarc::driver::{CudaContext, CudaEvent, DevicePtr, PinnedHostSlice, result, sys};
use candle_core::{DType, Device, Result, Storage, Tensor, bail};

use super::driver::{Allocation, Driver, Stream};
use crate::nn::launch::{KERNEL_NAMES, Launch};

/// The driver reads a fat binary as 64-bit words.
#[repr(C, align(8))]
struct Aligned<T: ?Sized>(T);

static FAT_BINARY: &Aligned<[u8]> = &Aligned(*include_bytes!(concat!(env!("OUT_DIR"), "/kernels.fatbin")));

/// The oldest architecture that `build.rs` compiles for.
const MIN_COMPUTE_CAPABILITY: (i32, i32) = (7, 5);

/// A stream uploads through a ring of pinned slots. The slot count is also how many steps the host can queue.
const SLOT_COUNT: usize = 8;
const SLOT_LENGTH: usize = 32 * 1024;

pub fn count_devices() -> Result<usize> {
    Ok(CudaContext::device_count().w()? as usize)
}

pub fn get_device_name(ordinal: usize) -> Result<String> {
    result::device::get_name(result::device::get(ordinal as i32).w()?).w()
}

/// Loads the kernels on `device`. They stay loaded for the life of the process.
pub fn open_driver(device: &Device) -> Result<Arc<dyn Driver>> {
    let context = device.as_cuda_device()?.cuda_stream().context().clone();
    let (major, minor) = context.compute_capability().w()?;
    if (major, minor) < MIN_COMPUTE_CAPABILITY {
        let (min_major, min_minor) = MIN_COMPUTE_CAPABILITY;
        bail!("its compute capability is {major}.{minor}, and the minimum is {min_major}.{min_minor}");
    }
    context.bind_to_thread().w()?;
    let max_shared_bytes =
        context.attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN).w()?;
    if context.has_async_alloc() {
        let mut threshold = context.total_mem().w()? as u64 / 8;
        // SAFETY: the attribute is a `u64`. The pool keeps that many bytes for later sessions, and returns the rest.
        unsafe {
            let pool = result::device::get_default_mem_pool(context.cu_device()).w()?;
            let attribute = sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
            result::mem_pool::set_attribute(pool, attribute, (&raw mut threshold).cast()).w()?;
        }
    }
    // SAFETY: the image is what nvcc wrote.
    let module = unsafe { result::module::load_data(FAT_BINARY.0.as_ptr().cast()) }.w()?;
    let load_kernel = |name: &&str| {
        use CUfunction_attribute::*;
        // SAFETY: the module is never unloaded.
        unsafe {
            let function = result::module::get_function(module, CString::new(*name).expect("no name has a NUL")).w()?;
            let get_attribute = |attribute| result::function::get_function_attribute(function, attribute).w();
            let dynamic_bytes = max_shared_bytes - get_attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?;
            result::function::set_function_attribute(
                function,
                CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                dynamic_bytes,
            )
            .w()?;
            Ok(Kernel { function, thread_count: get_attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)? as u32 })
        }
    };
    let kernels = KERNEL_NAMES.iter().map(load_kernel).collect::<Result<_>>()?;
    Ok(Arc::new(CudaDriver { device: device.clone(), context, kernels, max_shared_bytes: max_shared_bytes as usize }))
}

#[derive(Clone, Copy)]
struct Kernel {
    function: sys::CUfunction,
    /// Its launch bound, which is the block size that it is written for.
    thread_count: u32,
}

// SAFETY: a function handle is valid on every thread of its context.
unsafe impl Send for Kernel {}
// SAFETY: as above.
unsafe impl Sync for Kernel {}

#[derive(Clone)]
struct CudaDriver {
    device: Device,
    context: Arc<CudaContext>,
    kernels: Arc<[Kernel]>,
    max_shared_bytes: usize,
}

impl Driver for CudaDriver {
    fn get_max_shared_bytes(&self) -> usize {
        self.max_shared_bytes
    }

    fn open_stream(&self) -> Result<Box<dyn Stream>> {
        // A blocking event lets a waiting thread sleep, so there can be more streams than cores.
        let flags = Some(CUevent_flags::CU_EVENT_BLOCKING_SYNC);
        // SAFETY: `upload` writes a slot before the device reads it, and the host never reads one.
        let mut staging = unsafe { self.context.alloc_pinned(SLOT_COUNT * SLOT_LENGTH) }.w()?;
        Ok(Box::new(CudaStream {
            driver: self.clone(),
            stream: self.context.new_stream().w()?,
            slots: staging.as_mut_ptr().w()?,
            _staging: staging,
            slot_events: (0..SLOT_COUNT).map(|_| self.context.new_event(flags).w()).collect::<Result<_>>()?,
            idle_event: self.context.new_event(flags).w()?,
            next_slot: 0,
            recording: None,
        }))
    }
}

struct CudaStream {
    driver: CudaDriver,
    stream: Arc<candle_core::cuda::cudarc::driver::CudaStream>,
    /// Points into `_staging`.
    slots: *mut u32,
    _staging: PinnedHostSlice<u32>,
    /// Each completes when the device has read its slot.
    slot_events: Vec<CudaEvent>,
    idle_event: CudaEvent,
    next_slot: usize,
    recording: Option<Recording>,
}

// SAFETY: the stream owns what its pointers refer to, and one thread uses it at a time.
unsafe impl Send for CudaStream {}

/// A CUDA graph that is a chain of kernel nodes.
///
/// It is built node by node. Stream capture would give the same graph, but another thread's call can invalidate it.
struct Recording {
    graph: sys::CUgraph,
    executable: sys::CUgraphExec,
}

impl Drop for Recording {
    fn drop(&mut self) {
        // SAFETY: the handles are not used again. The driver defers freeing an executable that is still running.
        unsafe {
            if !self.executable.is_null() {
                let _ = result::graph::exec_destroy(self.executable);
            }
            let _ = result::graph::destroy(self.graph);
        }
    }
}

impl CudaStream {
    /// Makes the context current on this thread, and returns the raw stream.
    fn bind(&self) -> Result<sys::CUstream> {
        self.driver.context.bind_to_thread().w()?;
        Ok(self.stream.cu_stream())
    }
}

// For every unsafe block below: the session passes only ranges of its live allocation, and the emulator checks
// each launch's arguments against the kernel's signature.
impl Stream for CudaStream {
    fn allocate(&mut self, length: usize) -> Result<Allocation> {
        self.bind()?;
        // SAFETY: the host reads the tensor only by copies, and any bits are a `u32`.
        let tensor = unsafe { Tensor::empty(length, DType::U32, &self.driver.device) }?;
        // The allocation is ordered on the device's stream, and is used on this one.
        self.driver.device.synchronize()?;
        let address = match &*tensor.storage_and_layout().0 {
            Storage::Cuda(storage) => storage.as_cuda_slice::<u32>()?.device_ptr(&storage.device.cuda_stream()).0,
            _ => bail!("the device is not a GPU"),
        };
        Ok(Allocation { address, _owner: Box::new(tensor) })
    }

    fn fill_zeros(&mut self, address: u64, length: usize) -> Result<()> {
        // SAFETY: see above.
        unsafe { result::memset_d8_async(address, 0, 4 * length, self.bind()?) }.w()
    }

    fn copy(&mut self, destination: u64, source: u64, length: usize) -> Result<()> {
        // SAFETY: see above.
        unsafe { result::memcpy_dtod_async(destination, source, 4 * length, self.bind()?) }.w()
    }

    fn upload(&mut self, address: u64, words: &[u32]) -> Result<()> {
        for (chunk, address) in words.chunks(SLOT_LENGTH).zip((address..).step_by(4 * SLOT_LENGTH)) {
            let event = &self.slot_events[self.next_slot];
            event.synchronize().w()?;
            // SAFETY: the slot lies within the staging memory, and the device has finished reading it.
            unsafe {
                let slot = std::slice::from_raw_parts_mut(self.slots.add(self.next_slot * SLOT_LENGTH), chunk.len());
                slot.copy_from_slice(chunk);
                result::memcpy_htod_async(address, slot, self.bind()?).w()?;
            }
            event.record(&self.stream).w()?;
            self.next_slot = (self.next_slot + 1) % SLOT_COUNT;
        }
        Ok(())
    }

    fn download(&mut self, address: u64, words: &mut [u32]) -> Result<()> {
        // A copy to pageable memory would wait by spinning.
        self.synchronize()?;
        // SAFETY: see above. The copy completes before `words` is released.
        unsafe { result::memcpy_dtoh_async(words, address, self.bind()?) }.w()?;
        self.stream.synchronize().w()
    }

    fn launch(&mut self, launch: &Launch) -> Result<()> {
        let Kernel { function, thread_count } = self.driver.kernels[launch.kernel];
        let (grid, block) = ((launch.block_count, 1, 1), (thread_count, 1, 1));
        let parameters = &mut [launch.words.as_ptr().cast_mut().cast::<c_void>()];
        // SAFETY: see above.
        unsafe { result::launch_kernel(function, grid, block, launch.shared_bytes, self.bind()?, parameters) }.w()
    }

    fn capture(&mut self, launches: &[Launch]) -> Result<()> {
        self.bind()?;
        self.recording = None;
        let (mut graph, mut node) = (null_mut(), null_mut());
        // SAFETY: see above. The driver copies each node's parameters, and zeros are valid for the fields left unset.
        unsafe {
            sys::cuGraphCreate(&mut graph, 0).result().w()?;
            let mut recording = Recording { graph, executable: null_mut() };
            for launch in launches {
                let Kernel { function, thread_count } = self.driver.kernels[launch.kernel];
                let parameters = &mut [launch.words.as_ptr().cast_mut().cast::<c_void>()];
                let description = sys::CUDA_KERNEL_NODE_PARAMS {
                    func: function,
                    gridDimX: launch.block_count,
                    gridDimY: 1,
                    gridDimZ: 1,
                    blockDimX: thread_count,
                    blockDimY: 1,
                    blockDimZ: 1,
                    sharedMemBytes: launch.shared_bytes,
                    kernelParams: parameters.as_mut_ptr(),
                    ..std::mem::zeroed()
                };
                let previous: sys::CUgraphNode = node;
                let (dependencies, count) = if previous.is_null() { (null(), 0) } else { (&raw const previous, 1) };
                sys::cuGraphAddKernelNode_v2(&mut node, graph, dependencies, count, &description).result().w()?;
            }
            sys::cuGraphInstantiateWithFlags(&mut recording.executable, graph, 0).result().w()?;
            self.recording = Some(recording);
        }
        Ok(())
    }

    fn replay(&mut self) -> Result<()> {
        let Some(recording) = &self.recording else { bail!("nothing was captured") };
        // SAFETY: see above.
        unsafe { result::graph::launch(recording.executable, self.bind()?) }.w()
    }

    fn synchronize(&mut self) -> Result<()> {
        self.idle_event.record(&self.stream).w()?;
        self.idle_event.synchronize().w()
    }
}
