//! `wordchoir lexicon`

use std::io::{self, Write};
use std::path::PathBuf;

use super::run_args::{NbestArgs, RunArgs, filter_dash};
use crate::commands::lexicon::{LexiconCounts, LexiconOptions, write_lexicon};

#[derive(clap::Args, Debug)]
#[command(after_help = "Examples:
  wordchoir lexicon models/lexicon words.txt --output lexicon.txt
  wordchoir lexicon models/lexicon words.txt --nbest 3 --probabilities --output lexiconp.txt")]
pub struct Args {
    /// The words [default: standard input]
    #[arg(value_name = "FILE", index = 2)]
    input: Option<PathBuf>,
    #[command(flatten)]
    nbest: NbestArgs,
    /// Put each variant's probability before its phones. A word's best variant has 1
    #[arg(long)]
    probabilities: bool,
    /// Add a column that says which rows are gold. It is for people and `train`; Kaldi and the aligner do not read it
    #[arg(long)]
    origin: bool,
    #[command(flatten)]
    run: RunArgs,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let options = LexiconOptions {
        files: args.run.create_file_options(filter_dash(&args.input))?,
        nbest: args.nbest.nbest.into(),
        with_probabilities: args.probabilities,
        with_origin: args.origin,
    };
    let LexiconCounts { gold_count, predicted_count, unseen_count, joined_count, reserved_count } =
        write_lexicon(&args.run.load_run()?, &options)?;
    writeln!(io::stderr(), "words from the lexicon: {gold_count}; predicted: {predicted_count}")?;
    if gold_count + predicted_count + reserved_count == 0 {
        writeln!(io::stderr(), "note: the input has no rows")?;
    }
    let notes = [
        (unseen_count, "words with a character that training lacks, whose phones are a guess"),
        (joined_count, "words whose spaces are written as _"),
        (reserved_count, "symbols that Kaldi forbids in a lexicon, left out"),
    ];
    for (count, description) in notes.into_iter().filter(|&(count, _)| count > 0) {
        writeln!(io::stderr(), "note: {description}: {count}")?;
    }
    Ok(())
}
