//! `wordchoir augment`

use std::io::{self, Write};
use std::path::PathBuf;

use super::progress::log_event;
use super::run_args::{RunArgs, parse_probability};
use crate::commands::augment::{AugmentOptions, ThresholdStats, export_rows};

#[derive(clap::Args, Debug)]
#[command(after_help = "Examples:
  wordchoir augment models/verbs --with-gold --output more-verbs.tsv
  wordchoir augment models/lexicon --unlabeled words.txt --min-confidence 0.95")]
pub struct Args {
    /// Leave out the rows whose confidence is below this
    #[arg(long, value_name = "P", default_value_t = AugmentOptions::default().min_confidence, value_parser = parse_probability)]
    min_confidence: f32,
    /// Write the training rows before the model-labelled ones
    #[arg(long)]
    with_gold: bool,
    /// Add a last column: the probability that the row is correct
    #[arg(long)]
    confidence: bool,
    /// The items to label [default: those that the run had to self-train on]
    #[arg(long, value_name = "FILE")]
    unlabeled: Option<PathBuf>,
    /// Label at most this many items
    #[arg(long, value_name = "N", default_value_t = AugmentOptions::default().max_item_count as u32, value_parser = clap::value_parser!(u32).range(1..=10_000_000))]
    items: u32,
    #[command(flatten)]
    run: RunArgs,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let files = args.run.create_file_options(args.unlabeled.as_deref())?;
    let options = AugmentOptions {
        max_item_count: args.items as usize,
        min_confidence: args.min_confidence,
        with_gold: args.with_gold,
    };
    let stats = export_rows(&args.run.load_run()?, &files, &options, args.confidence, &log_event)?;
    let (log, item_count) = (&mut io::stderr(), stats[stats.len() - 1].row_count);
    let ThresholdStats { row_count, expected_error_count, .. } = stats[0];
    writeln!(
        log,
        "wrote {row_count} model-labelled rows, of {item_count} items. Expect about {expected_error_count:.0} of them to be wrong"
    )?;
    for ThresholdStats { min_confidence, row_count, expected_error_count } in &stats[1..] {
        writeln!(
            log,
            "  --min-confidence {min_confidence:<4} gives {row_count:>6} rows, about {expected_error_count:.0} wrong"
        )?;
    }
    if item_count == options.max_item_count {
        writeln!(log, "note: there may be more items; raise --items to label them")?;
    }
    Ok(())
}
