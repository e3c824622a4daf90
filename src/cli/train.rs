//! `wordchoir train`

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::bail;

use super::job_args::{JobArgs, SeedArgs};
use super::progress::show_progress;
use super::{shell, summary};
use crate::error::Error;
use crate::selftrain::{Job, train};
use crate::store::StoreError;

#[derive(clap::Args, Debug)]
#[command(after_help = "Examples:
  wordchoir train --train verbs.tsv
  wordchoir train --train lexicon.tsv --unlabeled words.txt --out models/lexicon
  wordchoir train --train verbs.tsv --task analysis --unlabeled corpus.txt --out models/analyzer
  wordchoir train --train spellings.tsv --target-words modern.txt
  wordchoir train --train karelian.tsv --related finnish.tsv
  wordchoir train --train verbs.tsv --dev more-verbs.tsv --set rounds=0")]
pub struct Args {
    /// Examples: lemma, form and features, word and phones, or any source and target
    #[arg(long, value_name = "FILE", required = true, num_args = 1..)]
    train: Vec<PathBuf>,
    /// Examples for selecting the ensemble [default: some held out from the training rows]
    #[arg(long, value_name = "FILE")]
    dev: Option<PathBuf>,
    /// Examples of the same task in related languages, one file for each language
    #[arg(long, value_name = "FILE", num_args = 1..)]
    related: Vec<PathBuf>,
    /// Items to self-train on. Inflection makes its own; other tasks need a word list. Analysis and string tasks also take running text
    #[arg(long, value_name = "FILE")]
    unlabeled: Option<PathBuf>,
    /// A word list of the target spelling, which helps to choose among candidates. For analysis, a list of lemmas
    #[arg(long, value_name = "FILE")]
    target_words: Option<PathBuf>,
    /// A recipe file, or the name of a built-in recipe [default: the task's own]
    #[arg(long, value_name = "FILE")]
    config: Option<String>,
    /// The run directory [default: models/<name of the training file>]
    #[arg(long, value_name = "DIR", overrides_with = "out")]
    out: Option<PathBuf>,
    #[command(flatten)]
    seed: SeedArgs,
    #[command(flatten)]
    job: JobArgs,
}

/// `models/` and the name of the first training file, without its extension.
pub fn get_default_run_directory(training_files: &[PathBuf]) -> PathBuf {
    Path::new("models").join(training_files.first().and_then(|file| file.file_stem()).unwrap_or_default())
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let Args {
        train: training_files,
        dev,
        related,
        unlabeled,
        target_words,
        config,
        out,
        seed: SeedArgs { seed },
        job: job_args,
    } = args;
    let out = out.unwrap_or_else(|| get_default_run_directory(&training_files));
    let job =
        Job { train: training_files, dev, related, unlabeled, target_words, config, seed, ..job_args.create_job(out)? };
    let device = job_args.device.choice.open_device()?;
    match show_progress(|observe| train(&job, &device, observe)) {
        Err(error @ Error::Store(StoreError::OtherRun { .. })) => {
            bail!("{error}. It is left as it is. To train beside it:\n  {}", suggest_command(&job))
        }
        result => Ok(summary::write_summary(&mut io::stdout().lock(), &result?, &job.out)?),
    }
}

/// This process's command line, with `--out` changed to the first of `DIR-2`, `DIR-3`, ... that `job` can use.
fn suggest_command(job: &Job) -> String {
    let append_number = |number| {
        let mut name = job.out.components().as_path().as_os_str().to_owned();
        name.push(format!("-{number}"));
        name
    };
    let directory = (2..).map(append_number).find(|name| !Path::new(name).exists() || job.is_stored_in(name.as_ref()));
    let mut arguments: Vec<OsString> = std::env::args_os().collect();
    if let Some(index) = arguments.iter().position(|argument| argument == "--out") {
        arguments.drain(index..index + 2);
    }
    shell::quote_command(arguments.into_iter().chain(["--out".into()]).chain(directory))
}
