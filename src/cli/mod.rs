//! The command line: the only code that prints. Results go to standard output, and progress to standard error.
//!
//! It is part of the library so that the Python package can provide the command. Its exports serve only the two
//! front ends, and are not public API.

mod augment;
mod check;
mod command;
mod device_args;
mod dispute;
mod distill;
mod evaluate;
mod fill;
mod gpu;
mod job_args;
mod lexicon;
mod predict;
mod progress;
mod read_args;
mod report;
mod run_args;
mod scoreboard;
mod shell;
mod slurm;
mod suggest;
mod suite;
mod summary;
mod train;
mod vote;

pub use command::{find_io_error, run_command_line};
pub use device_args::{DeviceChoice, MAX_THREAD_COUNT};
pub use progress::{log_event, show_progress};
pub use train::get_default_run_directory;

pub use crate::device::GPU_QUEUE_VARIABLE;
