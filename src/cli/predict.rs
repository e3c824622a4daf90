//! `wordchoir predict`

use std::io::{self, Write};
use std::path::PathBuf;

use super::run_args::{NbestArgs, RunArgs, filter_dash};
use crate::commands::predict::{PredictCounts, PredictOptions, predict_file};

#[derive(clap::Args, Debug)]
#[command(after_help = "Examples:
  wordchoir predict models/verbs new.tsv --output answers.xlsx
  echo tomato | wordchoir predict models/lexicon --nbest 3 --confidence")]
pub struct Args {
    /// The items: lemma and features, or words, forms or other sources. Any answers in it are ignored [default: standard input]
    #[arg(value_name = "FILE", index = 2)]
    input: Option<PathBuf>,
    #[command(flatten)]
    nbest: NbestArgs,
    /// Add a last column: the probability that the prediction is correct
    #[arg(long)]
    confidence: bool,
    #[command(flatten)]
    run: RunArgs,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let options = PredictOptions {
        files: args.run.create_file_options(filter_dash(&args.input))?,
        nbest: args.nbest.nbest.into(),
        with_confidence: args.confidence,
    };
    let PredictCounts { row_count, unseen_count } = predict_file(&args.run.load_run()?, &options)?;
    if row_count == 0 {
        writeln!(io::stderr(), "note: the input has no rows")?;
    }
    if unseen_count > 0 {
        writeln!(
            io::stderr(),
            "note: {unseen_count} of {row_count} rows have a character or feature that the training rows lack"
        )?;
    }
    Ok(())
}
