//! A driver for tests, which runs the kernels on the host and logs every call. See `kernels/emulator.cpp`.
//!
//! Running a kernel needs `ucontext.h`, so a test that does so is ignored unless the target is Unix.

use std::process::Command;
use std::sync::{Arc, LazyLock, Mutex};

use candle_core::{Result, bail};
use libloading::Library;

use super::driver::{Allocation, Driver, Gpu, Stream};
use crate::nn::Backend;
use crate::nn::launch::{Argument, KERNEL_NAMES, Launch};

/// The CPU backend, followed on Unix by a backend for each of `emulators`.
pub fn list_test_backends(emulators: &[Emulator]) -> Vec<Backend> {
    let emulated = emulators.iter().filter(|_| cfg!(unix)).map(Emulator::create_backend);
    [Backend::Cpu].into_iter().chain(emulated).collect()
}

#[repr(C)]
struct RawLaunch {
    block_count: u32,
    shared_bytes: u32,
    jobs: *const u64,
    job_bytes: usize,
    kinds: *const u8,
    kind_count: usize,
}

/// By kernel index. As with CUDA, every kernel is looked up once, and a stream has no way to look one up.
static KERNELS: LazyLock<Vec<extern "C" fn(&RawLaunch)>> = LazyLock::new(|| {
    let directory = tempfile::tempdir().unwrap();
    let (source, path) =
        (concat!(env!("CARGO_MANIFEST_DIR"), "/src/nn/gpu/kernels/emulator.cpp"), directory.path().join("so"));
    // A fortified `longjmp` rejects a jump to another stack.
    let options = ["-std=c++17", "-O1", "-fno-strict-aliasing", "-U_FORTIFY_SOURCE", "-shared", "-fPIC", source, "-o"];
    let status = Command::new("c++").args(options).arg(&path).status().expect("the tests need a C++ compiler");
    assert!(status.success());
    // SAFETY: the library runs nothing as it loads, and is never unloaded.
    let library = Box::leak(Box::new(unsafe { Library::new(&path) }.unwrap()));
    // SAFETY: `ENTRY_POINT` exports every kernel with this type.
    KERNEL_NAMES.iter().map(|name| *unsafe { library.get(name.as_bytes()) }.unwrap()).collect()
});

#[derive(Clone, Debug, PartialEq)]
pub enum Call {
    Allocate,
    FillZeros,
    Copy,
    Upload,
    Download,
    Launch(Box<Launch>),
    Capture(Vec<Launch>),
    Replay,
    Synchronize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Fault {
    CaptureFails,
    OutOfMemory,
    ReplaySkipsLastLaunch,
    SkipsKernel(&'static str),
}

#[derive(Clone)]
pub struct Emulator {
    pub max_shared_bytes: usize,
    pub fault: Option<Fault>,
    /// If false, launches are logged and not run.
    pub runs_kernels: bool,
    pub calls: Arc<Mutex<Vec<Call>>>,
}

impl Default for Emulator {
    fn default() -> Self {
        Self { max_shared_bytes: 64 * 1024, fault: None, runs_kernels: true, calls: Arc::default() }
    }
}

impl Emulator {
    pub fn create_gpu(&self) -> Arc<Gpu> {
        Gpu::new(Arc::new(self.clone()))
    }

    pub fn create_backend(&self) -> Backend {
        Backend::Gpu(self.create_gpu())
    }

    /// The calls since the last time that they were taken.
    pub fn take_calls(&self) -> Vec<Call> {
        std::mem::take(&mut self.calls.lock().unwrap())
    }

    fn log(&self, call: Call) -> Result<()> {
        self.calls.lock().unwrap().push(call);
        Ok(())
    }

    fn run_kernel(&self, launch: &Launch) {
        if !self.runs_kernels || self.fault == Some(Fault::SkipsKernel(KERNEL_NAMES[launch.kernel])) {
            return;
        }
        assert!(launch.shared_bytes as usize <= self.max_shared_bytes);
        let get_kind = |argument: &Argument| match argument {
            Argument::Input(_) => b'r',
            Argument::Output(_) => b'w',
            Argument::Null => b'0',
            Argument::Integer(_) => b'n',
            Argument::Float(_) => b'x',
        };
        let kinds: Vec<u8> = launch.arguments.iter().map(get_kind).collect();
        KERNELS[launch.kernel](&RawLaunch {
            block_count: launch.block_count,
            shared_bytes: launch.shared_bytes,
            jobs: launch.words.as_ptr(),
            job_bytes: size_of_val(&launch.words),
            kinds: kinds.as_ptr(),
            kind_count: kinds.len(),
        });
    }
}

impl Driver for Emulator {
    fn get_max_shared_bytes(&self) -> usize {
        self.max_shared_bytes
    }

    fn open_stream(&self) -> Result<Box<dyn Stream>> {
        Ok(Box::new(EmulatedStream { emulator: self.clone(), recording: Vec::new() }))
    }
}

struct EmulatedStream {
    emulator: Emulator,
    recording: Vec<Launch>,
}

// For every unsafe block below: the session passes only ranges of its live allocation.
impl Stream for EmulatedStream {
    fn allocate(&mut self, length: usize) -> Result<Allocation> {
        if self.emulator.fault == Some(Fault::OutOfMemory) {
            bail!("CUDA_ERROR_OUT_OF_MEMORY");
        }
        // All ones are NaN, so a kernel that reads padding or an unwritten word corrupts its result.
        let mut memory = vec![u128::MAX; length.div_ceil(4)];
        self.emulator.log(Call::Allocate)?;
        Ok(Allocation { address: memory.as_mut_ptr() as u64, _owner: Box::new(memory) })
    }

    fn fill_zeros(&mut self, address: u64, length: usize) -> Result<()> {
        // SAFETY: see above.
        unsafe { (address as *mut u32).write_bytes(0, length) };
        self.emulator.log(Call::FillZeros)
    }

    fn copy(&mut self, destination: u64, source: u64, length: usize) -> Result<()> {
        // SAFETY: see above.
        unsafe { (destination as *mut u32).copy_from(source as *const u32, length) };
        self.emulator.log(Call::Copy)
    }

    fn upload(&mut self, address: u64, words: &[u32]) -> Result<()> {
        // SAFETY: see above.
        unsafe { (address as *mut u32).copy_from(words.as_ptr(), words.len()) };
        self.emulator.log(Call::Upload)
    }

    fn download(&mut self, address: u64, words: &mut [u32]) -> Result<()> {
        // SAFETY: see above.
        unsafe { (address as *const u32).copy_to(words.as_mut_ptr(), words.len()) };
        self.emulator.log(Call::Download)
    }

    fn launch(&mut self, launch: &Launch) -> Result<()> {
        self.emulator.run_kernel(launch);
        self.emulator.log(Call::Launch(launch.clone().into()))
    }

    fn capture(&mut self, launches: &[Launch]) -> Result<()> {
        if self.emulator.fault == Some(Fault::CaptureFails) {
            bail!("CUDA_ERROR_NOT_SUPPORTED");
        }
        self.recording = launches.to_vec();
        if self.emulator.fault == Some(Fault::ReplaySkipsLastLaunch) {
            self.recording.pop();
        }
        self.emulator.log(Call::Capture(launches.to_vec()))
    }

    fn replay(&mut self) -> Result<()> {
        self.recording.iter().for_each(|launch| self.emulator.run_kernel(launch));
        self.emulator.log(Call::Replay)
    }

    fn synchronize(&mut self) -> Result<()> {
        self.emulator.log(Call::Synchronize)
    }
}
