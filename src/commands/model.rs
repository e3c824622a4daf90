//! The library's form of `predict`, `fill` and `augment`, which returns rows instead of writing a file.

use std::path::{Path, PathBuf};

use candle_core::Device;

use super::augment::{AugmentOptions, label_new_items};
use super::files::{CHUNK_SIZE, FileOptions};
use super::fill::{CompletedTable, FilledForm, check_task, complete_paradigms, complete_table};
use crate::cancellation::Stop;
use crate::error::{Error, Result};
use crate::inference::{Answer, Predictor, TrainedRun};
use crate::io::{
    ExportedForm, FillInput, MemoryTable, ParadigmTable, Query, ReadOptions, list_filled_cells, origin,
    read_fill_input, read_queries,
};
use crate::progress::{Event, Observer};
use crate::task::{Item, split_target};

/// A loaded run that labels whole tables. Its directory must remain in place, since the methods read its gold rows.
pub struct Model(TrainedRun);

/// The table that a method of [`Model`] reads. Build one with `..Default::default()`, or from a [`MemoryTable`].
#[derive(Clone, Debug, Default)]
pub struct InputOptions {
    /// A file, or a path from [`ReadOptions::add_table`]. Without it, the input is the run's own rows.
    pub path: Option<PathBuf>,
    /// Overrides for reading the table.
    pub reading: ReadOptions,
    /// Cancels the call from another thread.
    pub stop: Stop,
}

impl From<MemoryTable> for InputOptions {
    fn from(table: MemoryTable) -> Self {
        let mut reading = ReadOptions::default();
        Self { path: Some(reading.add_table("input", table)), reading, stop: Stop::default() }
    }
}

impl InputOptions {
    /// For error messages.
    fn get_path(&self) -> &Path {
        self.path.as_deref().unwrap_or(Path::new(""))
    }

    fn check_not_stopped(&self) -> Result<()> {
        if self.stop.is_requested() { Err(Error::Stopped) } else { Ok(()) }
    }
}

/// A gold or model-labelled row, with its cells as the command would write them.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct LabeledRow {
    /// The lemma or the word. In analysis, the form.
    pub source: String,
    /// The form, the phones or the target text. In analysis, the lemma.
    pub target: String,
    /// Empty for a task without features.
    pub features: String,
    /// The probability that a model-labelled row is correct. `None` for a gold row.
    pub confidence: Option<f32>,
}

impl LabeledRow {
    /// The value of the `origin` column, by which training distinguishes model-labelled rows from gold rows.
    pub fn get_origin(&self) -> &'static str {
        if self.confidence.is_some() { origin::PSEUDO_LABELED } else { origin::GOLD }
    }
}

impl Model {
    /// Loads the run in `directory`. A `thread_count` of zero means one thread for each core.
    pub fn load(directory: &Path, thread_count: usize, device: &Device) -> Result<Self> {
        TrainedRun::load(directory, thread_count, device).map(Self)
    }

    /// The ensemble, which predicts single items.
    pub fn get_predictor(&self) -> &Predictor {
        &self.0.predictor
    }

    /// A checksum of the ensemble that the run directory holds now. It differs between runs, but not between copies.
    pub fn read_fingerprint(&self) -> Result<u32> {
        Ok(self.0.directory.compute_fingerprint(&[])?)
    }

    /// Reads the items of `input`, as `wordchoir predict` does. Without a path, those that the run had unlabeled.
    pub fn read_items(&self, input: &InputOptions) -> Result<Vec<Item>> {
        Ok(self.read_queries(input)?.into_iter().map(|query| query.item).collect())
    }

    /// Returns up to `max_count` rows for each item of `input`, best first, as `wordchoir predict --confidence` does.
    pub fn predict_rows(&self, input: &InputOptions, max_count: usize) -> Result<Vec<LabeledRow>> {
        let mut rows = Vec::new();
        for queries in self.read_queries(input)?.chunks(CHUNK_SIZE) {
            input.check_not_stopped()?;
            let items: Vec<Item> = queries.iter().map(|query| query.item.clone()).collect();
            for (query, prediction) in queries.iter().zip(self.0.predictor.predict(&items, max_count)?) {
                rows.extend(prediction.answers.into_iter().map(|Answer { target, probability }| {
                    self.format_row(FilledForm { query: query.clone(), form: target, probability: Some(probability) })
                }));
            }
        }
        Ok(rows)
    }

    /// Returns every cell of each lemma of `input`, as `wordchoir fill` does. Without a path, those of training.
    /// A paradigm table also gives one row for each form. `observe` receives a note if any of its cells stay empty.
    pub fn fill(&self, input: &InputOptions, observe: Observer) -> Result<Vec<LabeledRow>> {
        let given_rows = match self.read_fill_input(input)? {
            Some(FillInput::Table(table)) => {
                let forms = self.complete_table(&table, observe)?.list_forms(&table).into_iter();
                let convert_form = |ExportedForm { lemma, form, features, probability, .. }| LabeledRow {
                    source: lemma,
                    target: form,
                    features,
                    confidence: probability,
                };
                return Ok(forms.map(convert_form).collect());
            }
            Some(FillInput::Rows(rows)) => Some(rows),
            None => None,
        };
        let mut rows = Vec::new();
        complete_paradigms(&self.0, given_rows, input.get_path(), &mut |form| {
            rows.push(self.format_row(form));
            input.check_not_stopped()
        })?;
        Ok(rows)
    }

    /// Completes a table with one column for each paradigm cell, and returns the cells that `wordchoir fill` would write,
    /// including the header. `observe` receives a note if any cells stay empty.
    pub fn fill_table(&self, input: &InputOptions, observe: Observer) -> Result<Vec<Vec<String>>> {
        let Some(FillInput::Table(table)) = self.read_fill_input(input)? else {
            return Err(Error::NotParadigmTable(input.get_path().into()));
        };
        Ok(list_filled_cells(&table, &self.complete_table(&table, observe)?.fillings))
    }

    /// Labels the items of `input`, as `wordchoir augment` does. Without a path, the run's own unlabeled items.
    /// `observe` receives an event if invalid entries of `input` are skipped.
    pub fn augment(
        &self,
        input: &InputOptions,
        options: &AugmentOptions,
        observe: Observer,
    ) -> Result<Vec<LabeledRow>> {
        let files =
            FileOptions { input: input.path.as_deref(), reading: input.reading.clone(), ..FileOptions::default() };
        let mut rows = Vec::new();
        label_new_items(&self.0, &files, options, (observe, &input.stop), &mut |form| {
            rows.push(self.format_row(form));
            Ok(())
        })?;
        Ok(rows)
    }

    fn read_fill_input(&self, input: &InputOptions) -> Result<Option<FillInput>> {
        let run = &self.0;
        check_task(run)?;
        let read_path =
            |path| read_fill_input(path, &run.extend_read_options(&input.reading), run.directory.get_layout());
        Ok(input.path.as_deref().map(read_path).transpose()?)
    }

    fn complete_table(&self, table: &ParadigmTable, observe: Observer) -> Result<CompletedTable> {
        let completed = complete_table(&self.0, table, 1)?;
        completed.notes.iter().for_each(|note| observe(Event::Read(&format!("{}: {note}", table.path.display()))));
        Ok(completed)
    }

    fn read_queries(&self, input: &InputOptions) -> Result<Vec<Query>> {
        let run = &self.0;
        let Some(path) = &input.path else { return run.read_unlabeled(None, &input.reading, &|_| ()) };
        let queries = read_queries(Some(path), &run.extend_read_options(&input.reading), run.directory.get_layout())?;
        Ok(queries.collect::<std::result::Result<_, _>>()?)
    }

    fn format_row(&self, FilledForm { query, form, probability }: FilledForm) -> LabeledRow {
        let target = self.0.predictor.format_target(&form);
        let (target, target_features) = split_target(&target);
        let features = query.features + target_features;
        LabeledRow { source: query.source, target: target.into(), features, confidence: probability }
    }
}
