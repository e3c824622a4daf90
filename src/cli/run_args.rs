//! The options of every command that predicts from a run directory.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::device_args::DeviceArgs;
use super::read_args::ReadArgs;
use crate::commands::files::FileOptions;
use crate::inference::TrainedRun;
use crate::recipe::MAX_BEAM_WIDTH;

#[derive(clap::Args, Debug)]
pub struct RunArgs {
    /// A run directory that `train` or `distill` wrote
    #[arg(value_name = "DIR", index = 1)]
    run: PathBuf,
    /// Write here, as TSV, CSV or xlsx by the extension [default: standard output]
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Replace the output file if it exists with different contents
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    device: DeviceArgs,
    #[command(flatten)]
    reading: ReadArgs,
}

impl RunArgs {
    pub fn load_run(&self) -> anyhow::Result<TrainedRun> {
        load_run(&self.run, &self.device)
    }

    pub fn create_file_options<'a>(&'a self, input: Option<&'a Path>) -> anyhow::Result<FileOptions<'a>> {
        Ok(FileOptions {
            input,
            output: filter_dash(&self.output),
            force: self.force,
            reading: self.reading.to_options()?,
        })
    }
}

#[derive(clap::Args, Debug)]
pub struct NbestArgs {
    /// Up to this many predictions for each item, one per row, best first
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=MAX_BEAM_WIDTH as i64))]
    pub nbest: u16,
}

/// Maps the path `-`, which means standard input or output, to `None`.
pub fn filter_dash(path: &Option<PathBuf>) -> Option<&Path> {
    path.as_deref().filter(|&path| path != Path::new("-"))
}

pub fn parse_probability(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|value| (0.0..=1.0).contains(value)).ok_or("write a number from 0 to 1, such as 0.9")
}

/// Warns on standard error if the run is unfinished.
pub fn load_run(directory: &Path, device: &DeviceArgs) -> anyhow::Result<TrainedRun> {
    let run = TrainedRun::load(directory, device.get_thread_count(), &device.choice.open_device()?)?;
    if let Some(round) = run.predictor.get_unfinished_round() {
        writeln!(io::stderr(), "warning: this run is unfinished. Predictions are from round {round}, its best so far")?;
    }
    Ok(run)
}
