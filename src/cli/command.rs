//! Parses the command line, dispatches to a subcommand, and reports errors.

use std::ffi::OsString;
use std::io::{self, Write};

use clap::{CommandFactory, Parser};

use super::{
    augment, check, dispute, distill, evaluate, fill, gpu, lexicon, predict, report, suggest, suite, train, vote,
};

/// Learns inflection and pronunciation from very little data
#[derive(Parser)]
#[command(name = "wordchoir", version, after_help = EXAMPLES)]
enum Command {
    /// Train on examples, into a run directory. The same command resumes an interrupted run
    Train(train::Args),
    /// Predict new items from a run directory
    Predict(predict::Args),
    /// Score predictions against gold answers
    Evaluate(evaluate::Args),
    /// Show how a file is read, and the rows in it that look wrong
    Check(check::Args),
    /// Write one HTML page about a run: its rounds, members, confidence and errors
    Report(report::Args),
    /// Export new rows that a run labels with high confidence
    Augment(augment::Args),
    /// Fill whole paradigms, keeping the forms that are given
    Fill(fill::Args),
    /// List the items most worth asking a speaker about
    Suggest(suggest::Args),
    /// List likely typos: gold rows that cross-validated members contradict
    Dispute(dispute::Args),
    /// Write a lexicon for a word list, for Kaldi or the Montreal Forced Aligner
    Lexicon(lexicon::Args),
    /// Make one small, fast model of a run's ensemble
    Distill(distill::Args),
    /// Train, predict and score every language of a shared task. The same command resumes
    Suite(suite::Args),
    /// Combine the prediction files of any systems
    Vote(vote::Args),
    /// Check a GPU against the CPU
    Gpu(gpu::Args),
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  source <(wordchoir completions bash)")]
    Completions { shell: clap_complete::Shell },
}

const EXAMPLES: &str = "\
Examples:
  wordchoir train --train verbs.tsv
  wordchoir predict models/verbs new-verbs.tsv --output answers.tsv
  wordchoir evaluate --gold gold.tsv --predicted answers.tsv";

impl Command {
    fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Train(args) => train::run(args),
            Self::Predict(args) => predict::run(args),
            Self::Evaluate(args) => evaluate::run(args),
            Self::Check(args) => check::run(args),
            Self::Report(args) => report::run(args),
            Self::Augment(args) => augment::run(args),
            Self::Fill(args) => fill::run(args),
            Self::Suggest(args) => suggest::run(args),
            Self::Dispute(args) => dispute::run(args),
            Self::Lexicon(args) => lexicon::run(args),
            Self::Distill(args) => distill::run(args),
            Self::Suite(args) => suite::run(args),
            Self::Vote(args) => vote::run(args),
            Self::Gpu(args) => gpu::run(args),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "wordchoir", &mut script);
                Ok(io::stdout().write_all(&script)?)
            }
        }
    }
}

/// Runs a command line, whose first argument is the program name. Returns the exit status.
pub fn run_command_line(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let is_closed_pipe =
        |error: &anyhow::Error| find_io_error(error).is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe);
    match Command::parse_from(arguments).run() {
        Err(error) if !is_closed_pipe(&error) => {
            let _ = writeln!(io::stderr(), "error: {error:#}");
            1
        }
        _ => 0,
    }
}

/// The I/O error among the causes of `error`, if there is one.
pub fn find_io_error(error: &anyhow::Error) -> Option<&io::Error> {
    error.chain().find_map(|cause| cause.downcast_ref())
}
