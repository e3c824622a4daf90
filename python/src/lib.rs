//! The compiled half of the Python package. It converts arguments to the library's options, and errors to exceptions.

mod inputs;
mod run;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::{anyhow, ensure};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use wordchoir::cli::{self, DeviceChoice, MAX_THREAD_COUNT};
use wordchoir::eval::EvaluateOptions;
use wordchoir::{Device, Job, Stop};

use crate::inputs::{ReadArguments, Table, parse_option};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const SIGNAL_POLL_INTERVAL: Duration = Duration::from_millis(50);

/// An I/O error becomes the matching subclass of `OSError`, and any other a `ValueError`.
fn to_exception(error: anyhow::Error) -> PyErr {
    let message = format!("{error:#}");
    match cli::find_io_error(&error) {
        Some(cause) => std::io::Error::new(cause.kind(), message).into(),
        None => PyValueError::new_err(message),
    }
}

/// Calls `run` on another thread. This thread releases the GIL, and requests a stop on Ctrl-C.
fn run_interruptibly<T: Send>(py: Python, run: impl FnOnce(&Stop) -> anyhow::Result<T> + Send) -> PyResult<T> {
    let stop = &Stop::default();
    py.detach(|| {
        std::thread::scope(|scope| {
            let (sender, receiver) = mpsc::channel();
            scope.spawn(move || sender.send(run(stop)).is_ok());
            loop {
                match receiver.recv_timeout(SIGNAL_POLL_INTERVAL) {
                    Ok(result) => return result.map_err(to_exception),
                    Err(RecvTimeoutError::Timeout) => {
                        Python::attach(|py| py.check_signals()).inspect_err(|_| stop.request())?
                    }
                    Err(RecvTimeoutError::Disconnected) => unreachable!("the worker thread panicked"),
                }
            }
        })
    })
}

#[derive(FromPyObject)]
struct DeviceOptions(Option<i64>, String);

impl DeviceOptions {
    /// Returns the thread count, where zero means one thread for each core, and the device.
    fn open(&self) -> anyhow::Result<(usize, Device)> {
        let Self(thread_count, device) = self;
        let is_valid = thread_count.is_none_or(|count| (1..=MAX_THREAD_COUNT).contains(&count));
        ensure!(is_valid, "threads must be from 1 to {MAX_THREAD_COUNT}");
        Ok((thread_count.unwrap_or(0) as usize, parse_option::<DeviceChoice>("device", device)?.open_device()?))
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct TrainOptions {
    train: Vec<Table>,
    related: Vec<Table>,
    dev: Option<Table>,
    unlabeled: Option<Table>,
    target_words: Option<Table>,
    config: Option<String>,
    settings: Vec<String>,
    out: Option<PathBuf>,
    seed: i128,
    device_options: DeviceOptions,
    reading: ReadArguments,
    quiet: bool,
}

/// Returns the run directory.
#[pyfunction]
fn train(py: Python, options: TrainOptions) -> PyResult<PathBuf> {
    run_interruptibly(py, |stop| {
        let (mut reading, (threads, device)) = (options.reading.parse()?, options.device_options.open()?);
        let train = Table::register_all(options.train, "train", &mut reading);
        let job = Job {
            out: options.out.unwrap_or_else(|| cli::get_default_run_directory(&train)),
            train,
            related: Table::register_all(options.related, "related", &mut reading),
            dev: options.dev.map(|table| table.register("dev", &mut reading)),
            unlabeled: options.unlabeled.map(|table| table.register("unlabeled", &mut reading)),
            target_words: options.target_words.map(|table| table.register("target_words", &mut reading)),
            config: options.config,
            settings: options.settings,
            seed: options.seed.try_into().map_err(|_| anyhow!("seed must be from 0 to {}", u64::MAX))?,
            threads,
            reading,
            stop: stop.clone(),
            ..Job::default()
        };
        match options.quiet {
            true => wordchoir::train(&job, &device, &|_| ())?,
            false => cli::show_progress(|observe| wordchoir::train(&job, &device, observe))?,
        };
        Ok(job.out)
    })
}

/// Returns the evaluation as JSON.
#[pyfunction]
fn evaluate(
    py: Python,
    gold: Table,
    predicted: Table,
    train: Vec<Table>,
    baseline: Option<Table>,
    reading: ReadArguments,
) -> PyResult<String> {
    run_interruptibly(py, |_| {
        let mut reading = reading.parse()?;
        let options = EvaluateOptions {
            gold: gold.register("gold", &mut reading),
            predicted: predicted.register("predicted", &mut reading),
            train: Table::register_all(train, "train", &mut reading),
            baseline: baseline.map(|table| table.register("baseline", &mut reading)),
            reading,
        };
        Ok(serde_json::to_string(&wordchoir::eval::evaluate(&options)?)?)
    })
}

#[pyfunction]
fn run_command_line(py: Python, arguments: Vec<OsString>) -> u8 {
    py.detach(|| cli::run_command_line(arguments))
}

#[pymodule]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::run::Run;
    #[pymodule_export]
    use super::{evaluate, run_command_line, train};

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        if cfg!(feature = "cuda") {
            module.py().import("os")?.getattr("environ")?.call_method1("setdefault", super::cli::GPU_QUEUE_VARIABLE)?;
        }
        Ok(())
    }
}
