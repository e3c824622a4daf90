//! `wordchoir dispute`

use std::io::{self, Write};

use super::progress::show_progress;
use super::run_args::{RunArgs, parse_probability};
use crate::commands::dispute::{DisputeCounts, find_disputed_rows};

#[derive(clap::Args, Debug)]
#[command(after_help = "Example:
  wordchoir dispute models/verbs --output typos.xlsx")]
pub struct Args {
    /// List a row only if the members give their suggestion at least this uncalibrated probability
    #[arg(long, value_name = "P", default_value_t = 0.8, value_parser = parse_probability)]
    min_confidence: f32,
    #[command(flatten)]
    run: RunArgs,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let (run, files) = (args.run.load_run()?, args.run.create_file_options(None)?);
    let DisputeCounts { disputed_count, checked_count } =
        show_progress(|observe| find_disputed_rows(&run, &files, args.min_confidence, observe))?;
    Ok(writeln!(
        io::stderr(),
        "{disputed_count} of {checked_count} rows are disputed, the likeliest typos first. Irregular forms are listed too"
    )?)
}
