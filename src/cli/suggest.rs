//! `wordchoir suggest`

use std::io::{self, Write};
use std::path::PathBuf;

use super::progress::log_event;
use super::run_args::RunArgs;
use crate::commands::principal_parts::suggest_principal_parts;
use crate::commands::suggest::suggest_items;

#[derive(clap::Args, Debug)]
#[command(after_help = "Examples:
  wordchoir suggest models/verbs --count 50 --output ask.xlsx
  wordchoir train --train verbs.tsv ask.xlsx --out models/verbs-2      # once it is filled in
  wordchoir suggest models/verbs --unlabeled lemmas.tsv --principal-parts 3 --output parts.xlsx
  wordchoir fill models/verbs parts.xlsx                               # once it is filled in")]
pub struct Args {
    /// How many items to list
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u16).range(1..=10_000))]
    count: u16,
    /// For each lemma, list the N cells that best determine its other cells
    #[arg(long, value_name = "N", conflicts_with = "count", value_parser = clap::value_parser!(u16).range(1..=100))]
    principal_parts: Option<u16>,
    /// The items to choose from [default: those that the run had to self-train on]
    #[arg(long, value_name = "FILE")]
    unlabeled: Option<PathBuf>,
    #[command(flatten)]
    run: RunArgs,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let (run, files) = (args.run.load_run()?, args.run.create_file_options(args.unlabeled.as_deref())?);
    let message = if let Some(cell_count) = args.principal_parts {
        let count = suggest_principal_parts(&run, &files, cell_count.into(), &log_event)?;
        format!("cells listed: {count}. Once they are answered, give the file to fill")
    } else {
        let count = suggest_items(&run, &files, args.count.into(), &log_event)?;
        format!(
            "items listed, the most useful first: {count}. Once they are answered, give the file as a further --train"
        )
    };
    Ok(writeln!(io::stderr(), "{message}")?)
}
