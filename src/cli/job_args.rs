//! The options of every command that trains.

use std::path::PathBuf;

use super::device_args::DeviceArgs;
use super::read_args::ReadArgs;
use crate::selftrain::Job;

#[derive(clap::Args, Debug)]
pub struct JobArgs {
    /// Change a key of the recipe, such as rounds=0 or member.hidden=64. The last one wins
    #[arg(long = "set", value_name = "KEY=VALUE")]
    settings: Vec<String>,
    #[command(flatten)]
    pub device: DeviceArgs,
    #[command(flatten)]
    reading: ReadArgs,
}

#[derive(clap::Args, Debug)]
pub struct SeedArgs {
    /// The same data, recipe and seed give the same run
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub seed: u64,
}

impl JobArgs {
    /// A job with these options, but no files and no recipe.
    pub fn create_job(&self, out: PathBuf) -> anyhow::Result<Job> {
        let (threads, reading) = (self.device.get_thread_count(), self.reading.to_options()?);
        Ok(Job { out, settings: self.settings.clone(), threads, reading, ..Job::default() })
    }
}
