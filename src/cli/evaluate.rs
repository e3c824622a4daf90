//! `wordchoir evaluate`: scores a file of predictions against gold rows.

use std::io::{self, Write};
use std::path::PathBuf;

use super::read_args::ReadArgs;
use crate::eval::{BaselineComparison, EvaluateOptions, Evaluation, NoveltyGroup, evaluate, format_percentage};

#[derive(clap::Args, Debug)]
#[command(after_help = "Examples:
  wordchoir evaluate --gold test.tsv --predicted answers.tsv
  wordchoir evaluate --gold test.tsv --predicted answers.tsv --train train.tsv --baseline other.tsv --json")]
pub struct Args {
    /// The gold file. If an input has several targets, any of them is correct
    #[arg(long, value_name = "FILE")]
    gold: PathBuf,
    /// The predictions to score, in any order
    #[arg(long, value_name = "FILE")]
    predicted: PathBuf,
    /// The training files, to score seen and unseen lemmas and feature sets separately
    #[arg(long, value_name = "FILE", num_args = 1..)]
    train: Vec<PathBuf>,
    /// Another system's predictions, for a paired test of the difference
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: ReadArgs,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let Args { gold, predicted, train, baseline, json: prints_json, reading } = args;
    let evaluation = evaluate(&EvaluateOptions { gold, predicted, train, baseline, reading: reading.to_options()? })?;
    let Evaluation { scores, groups, baseline } = &evaluation;
    let warnings = [
        (scores.missing, "gold rows without a prediction, counted as wrong"),
        (scores.extra, "predictions without a gold row, ignored"),
        (baseline.map_or(0, |comparison| comparison.missing), "gold rows that the baseline lacks, counted as wrong"),
    ];
    for (count, description) in warnings.into_iter().filter(|&(count, _)| count > 0) {
        writeln!(io::stderr(), "warning: {description}: {count}")?;
    }
    let mut stdout = io::stdout().lock();
    if prints_json {
        writeln!(stdout, "{}", serde_json::to_string(&evaluation)?)?;
        return Ok(());
    }
    writeln!(stdout, "rows           {}", scores.rows)?;
    writeln!(stdout, "accuracy       {:.2}%", scores.accuracy)?;
    writeln!(stdout, "edit distance  {:.3}", scores.edit_distance)?;
    if let Some((wer, per)) = scores.wer.zip(scores.per) {
        writeln!(stdout, "WER            {wer:.2}%\nPER            {per:.2}%")?;
    }
    let percentages = [
        ("token accuracy", scores.token_accuracy),
        ("lemmas", scores.lemma_accuracy),
        ("features", scores.feature_accuracy),
        ("n-best recall", scores.recall),
    ];
    for (name, percentage) in percentages.into_iter().filter_map(|(name, value)| Some((name, value?))) {
        writeln!(stdout, "{name:<14} {percentage:.2}%")?;
    }
    if !groups.is_empty() {
        writeln!(stdout, "\nseen in training    rows  accuracy")?;
    }
    for NoveltyGroup { seen, rows, accuracy } in groups {
        writeln!(stdout, "{seen:<16}  {rows:>6}  {:>8}", format_percentage(*accuracy))?;
    }
    if let Some(BaselineComparison { accuracy, gained, lost, p_value, .. }) = baseline {
        writeln!(stdout, "\nbaseline       {accuracy:.2}%\nrows gained    {gained}\nrows lost      {lost}")?;
        writeln!(stdout, "p              {p_value:.4} (McNemar's exact test, two-sided)")?;
    }
    Ok(())
}
