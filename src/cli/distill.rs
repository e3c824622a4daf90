//! `wordchoir distill`

use std::io::{self, Write};
use std::path::PathBuf;

use super::job_args::JobArgs;
use super::progress::show_progress;
use super::summary;
use crate::selftrain::{Job, distill};

#[derive(clap::Args, Debug)]
#[command(after_help = "Example:
  wordchoir distill models/verbs --out models/verbs-small")]
pub struct Args {
    /// The run directory of the teacher
    #[arg(value_name = "DIR")]
    teacher: PathBuf,
    /// The new run directory
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Real items to label, in addition to generated ones [default: those that the teacher was given]
    #[arg(long, value_name = "FILE")]
    unlabeled: Option<PathBuf>,
    #[command(flatten)]
    job: JobArgs,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let (job, device) =
        (Job { unlabeled: args.unlabeled, ..args.job.create_job(args.out)? }, args.job.device.choice.open_device()?);
    let summary = show_progress(|observe| distill(&args.teacher, &job, &device, observe))?;
    let out = &mut io::stdout().lock();
    writeln!(out)?;
    Ok(summary::write_estimates(out, &summary, &job.out)?)
}
