//! `wordchoir report`

use std::io::{self, Write};
use std::path::PathBuf;

use super::device_args::DeviceArgs;
use super::run_args::load_run;
use crate::commands::report::write_report;

#[derive(clap::Args, Debug)]
#[command(after_help = "Example:
  wordchoir report models/verbs")]
pub struct Args {
    /// A run directory that `train` or `distill` wrote
    #[arg(value_name = "DIR")]
    run: PathBuf,
    /// Write the page here [default: DIR/report.html]
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Replace the output file if it exists with different contents
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    device: DeviceArgs,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let page = write_report(&load_run(&args.run, &args.device)?, args.output.as_deref(), args.force)?;
    Ok(writeln!(io::stdout(), "{}", page.display())?)
}
