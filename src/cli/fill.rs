//! `wordchoir fill`

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use super::run_args::{RunArgs, filter_dash, parse_probability};
use crate::commands::fill::{ExportFormat, FillCounts, FillFormat, fill_paradigms};

/// The ISO 639 code of an undetermined language.
const UNDETERMINED_LANGUAGE: &str = "und";

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum Format {
    /// Lemma, form and UniMorph tags
    Unimorph,
    /// A Paralex package, in the directory that --output names
    Paralex,
    /// A spelling dictionary: --output NAME.dic also writes NAME.aff
    Hunspell,
}

#[derive(clap::Args, Debug)]
#[command(after_help = "Examples:
  wordchoir fill models/verbs verbs.xlsx --output filled.xlsx
  wordchoir fill models/verbs filled.xlsx --format hunspell --output verbs.dic")]
pub struct Args {
    /// Also write the probability that each form is correct
    #[arg(long, conflicts_with = "format")]
    confidence: bool,
    /// Export the paradigms for another tool [default: a paradigm table for a paradigm table, and otherwise rows]
    #[arg(long)]
    format: Option<Format>,
    /// With --format, leave out the predictions with a lower confidence
    #[arg(long, value_name = "P", requires = "format", value_parser = parse_probability)]
    min_confidence: Option<f32>,
    /// With --format paralex, the ISO 639 code of the language [default: und]
    #[arg(long, value_name = "CODE")]
    language: Option<String>,
    /// A paradigm table, or lemmas with their parts of speech and any known forms [default: the training rows]
    #[arg(value_name = "FILE", index = 2)]
    input: Option<PathBuf>,
    #[command(flatten)]
    run: RunArgs,
}

impl Args {
    fn create_format<'a>(&'a self, output: Option<&'a Path>) -> anyhow::Result<FillFormat<'a>> {
        ensure!(self.language.is_none() || self.format == Some(Format::Paralex), "--language needs --format paralex");
        let require_output = || output.context("this --format writes several files, so it needs --output");
        let language = self.language.as_deref().unwrap_or(UNDETERMINED_LANGUAGE);
        let format = match self.format {
            None => return Ok(FillFormat::Input { with_confidence: self.confidence }),
            Some(Format::Unimorph) => ExportFormat::Unimorph,
            Some(Format::Paralex) => ExportFormat::Paralex { directory: require_output()?, language },
            Some(Format::Hunspell) => ExportFormat::Hunspell { path: require_output()? },
        };
        Ok(FillFormat::Export { format, min_confidence: self.min_confidence.unwrap_or(0.0) })
    }
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let input = args.input.as_ref().map(|_| filter_dash(&args.input).unwrap_or(Path::new("/dev/stdin")));
    let files = args.run.create_file_options(input)?;
    let format = args.create_format(files.output)?;
    let (FillCounts { paradigm_count, gold_count, predicted_count, replaced_count }, mut notes) =
        fill_paradigms(&args.run.load_run()?, &files, &format)?;
    writeln!(
        io::stderr(),
        "paradigms: {paradigm_count}; gold forms: {gold_count}; model-labelled forms: {predicted_count}"
    )?;
    notes.extend((replaced_count > 0).then(|| {
        format!(
            "forms that came marked as model-labelled, and were predicted anew: {replaced_count}. \
             To keep one, mark its row gold, or in a paradigm table add (ok) after it"
        )
    }));
    notes.iter().try_for_each(|note| writeln!(io::stderr(), "note: {note}"))?;
    Ok(())
}
