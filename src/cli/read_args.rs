//! The options that every command has for reading files.

use anyhow::{Context, Error};
use clap::builder::PossibleValuesParser;

use crate::io::ReadOptions;
use crate::task::TaskSpec;

#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "Reading files (rarely needed)")]
pub struct ReadArgs {
    /// The encoding of text that is neither UTF-8 nor marked as UTF-16, such as latin1
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// What each column holds, from lemma, form, features, word, phones, source, target and skip
    #[arg(long, value_name = "NAME,...")]
    columns: Option<String>,
    /// The task of the rows
    #[arg(long, value_parser = PossibleValuesParser::new(TaskSpec::PRESETS.iter().map(|preset| preset.name)))]
    task: Option<String>,
    /// Whether a lexicon has spaces between its phones
    #[arg(long, value_parser = ["spaced", "joined"])]
    phones: Option<String>,
    /// The sheet to read, in a workbook that has several
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// A marker that means an empty cell, such as NA. It may repeat
    #[arg(long = "missing-value", value_name = "TEXT", allow_hyphen_values = true)]
    missing_values: Vec<String>,
    /// A real form or pronunciation that `train` would reject as a marker of an empty cell. It may repeat
    #[arg(long = "literal-value", value_name = "TEXT", allow_hyphen_values = true)]
    literal_values: Vec<String>,
}

impl ReadArgs {
    pub fn to_options(&self) -> anyhow::Result<ReadOptions> {
        let encoding = self.encoding.as_deref().map(str::parse).transpose();
        let columns = self.columns.as_deref().map(str::parse).transpose();
        Ok(ReadOptions {
            task: self.task.as_deref().map(str::parse).transpose().map_err(Error::msg)?,
            encoding: encoding.map_err(Error::msg).context("--encoding")?,
            columns: columns.map_err(Error::msg).context("--columns")?,
            phones: self.phones.as_deref().map(str::parse).transpose().map_err(Error::msg)?,
            sheet: self.sheet.clone(),
            missing_values: self.missing_values.clone(),
            literal_values: self.literal_values.clone(),
            ..ReadOptions::default()
        })
    }
}
