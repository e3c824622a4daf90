//! What a session needs from a device, and the state that a device's sessions share.

use std::any::Any;
use std::sync::{Arc, Mutex, OnceLock};

use candle_core::Result;

use crate::nn::launch::Launch;

pub trait Driver: Send + Sync {
    /// The most dynamic shared memory that a block can have.
    fn get_max_shared_bytes(&self) -> usize;

    fn open_stream(&self) -> Result<Box<dyn Stream>>;
}

/// A queue of work. Only `download` and `synchronize` wait for all of it. Lengths are in 32-bit words.
pub trait Stream: Send {
    /// Allocates uninitialized memory. The stream must be synchronized before the result is dropped.
    fn allocate(&mut self, length: usize) -> Result<Allocation>;

    fn fill_zeros(&mut self, address: u64, length: usize) -> Result<()>;

    fn copy(&mut self, destination: u64, source: u64, length: usize) -> Result<()>;

    fn upload(&mut self, address: u64, words: &[u32]) -> Result<()>;

    fn download(&mut self, address: u64, words: &mut [u32]) -> Result<()>;

    fn launch(&mut self, launch: &Launch) -> Result<()>;

    /// Records `launches` for [`replay`](Self::replay), in place of any earlier recording. It runs none of them.
    fn capture(&mut self, launches: &[Launch]) -> Result<()>;

    fn replay(&mut self) -> Result<()>;

    fn synchronize(&mut self) -> Result<()>;
}

pub struct Allocation {
    pub address: u64,
    /// Frees the memory when it is dropped.
    pub _owner: Box<dyn Any>,
}

pub struct Gpu {
    pub(super) driver: Arc<dyn Driver>,
    /// Opening a stream pins host memory, which is slow, so sessions reuse streams.
    idle_streams: Mutex<Vec<Box<dyn Stream>>>,
    replay_failure: OnceLock<String>,
}

impl Gpu {
    pub fn new(driver: Arc<dyn Driver>) -> Arc<Self> {
        Arc::new(Self { driver, idle_streams: Mutex::default(), replay_failure: OnceLock::new() })
    }

    /// Makes every later step launch its kernels one by one. The first `cause` is kept.
    pub fn disable_replay(&self, cause: String) {
        self.replay_failure.get_or_init(|| cause);
    }

    pub fn get_replay_failure(&self) -> Option<&str> {
        self.replay_failure.get().map(String::as_str)
    }

    pub(super) fn acquire_stream(&self) -> Result<Box<dyn Stream>> {
        let idle = self.idle_streams.lock().expect("the mutex is not poisoned").pop();
        idle.map_or_else(|| self.driver.open_stream(), Ok)
    }

    pub(super) fn release_stream(&self, stream: Box<dyn Stream>) {
        self.idle_streams.lock().expect("the mutex is not poisoned").push(stream);
    }
}
