//! `wordchoir vote`

use std::io::{self, Write};
use std::path::PathBuf;

use super::read_args::ReadArgs;
use super::run_args::filter_dash;
use crate::commands::vote::{DevOptions, VoteOptions, combine_files};
use crate::eval::format_percentage;

#[derive(clap::Args, Debug)]
#[command(after_help = "Examples:
  wordchoir vote a.out b.out c.out > voted.out
  wordchoir vote a.out b.out c.out --dev-gold dev.tsv --dev-predicted a.dev b.dev c.dev --search")]
pub struct Args {
    /// Each system's predictions. A tie goes to the answer that comes first
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Gold answers, by which each system's vote is weighted
    #[arg(long, value_name = "FILE", requires = "dev_predicted")]
    dev_gold: Option<PathBuf>,
    /// Each system's predictions for those, in the same order
    #[arg(long, value_name = "FILE", num_args = 1.., requires = "dev_gold")]
    dev_predicted: Vec<PathBuf>,
    /// Let only the systems vote that do best together, found by genetic search
    #[arg(long, requires = "dev_gold")]
    search: bool,
    /// The search's seed
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Write here, as TSV, CSV or xlsx by the extension [default: standard output]
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Replace the output file if it exists with different contents
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    reading: ReadArgs,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let dev = args.dev_gold.map(|gold| DevOptions {
        gold,
        predicted: args.dev_predicted,
        searches: args.search,
        seed: args.seed,
    });
    let output = filter_dash(&args.output).map(PathBuf::from);
    let options =
        VoteOptions { files: args.files, dev, output, force: args.force, reading: args.reading.to_options()? };
    let task_hint =
        if options.reading.task.is_none() { "; if the files hold analyses, pass --task analysis" } else { "" };
    for (file, system) in options.files.iter().zip(combine_files(&options)?) {
        if system.dev_accuracy.is_some() {
            let suffix = if system.is_selected { "" } else { ", left out" };
            writeln!(io::stderr(), "{}: {} on dev{suffix}", file.display(), format_percentage(system.dev_accuracy))?;
        }
        if system.abstention_count > 0 {
            writeln!(
                io::stderr(),
                "warning: {} has no answer for {} rows{task_hint}",
                file.display(),
                system.abstention_count
            )?;
        }
    }
    Ok(())
}
