//! One language, size, recipe and seed of a suite.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use candle_core::Device;
use rayon::ThreadPool;
use serde::{Deserialize, Serialize};

use super::completion::complete_test_file;
use super::stages::{Stages, measure_stages};
use crate::commands::files::FileOptions;
use crate::commands::predict::{PredictOptions, predict_file};
use crate::error::{Result, SuiteError};
use crate::eval::{Scorer, Scores};
use crate::inference::TrainedRun;
use crate::io::{read_table_with_layout, write_output};
use crate::progress::{Event, Observer};
use crate::selftrain::{Job, train_on_workers};
use crate::store::Retention;
use crate::task::Item;

#[derive(Clone, Debug)]
pub struct Trial {
    pub recipe: String,
    /// Empty if the suite has no sizes.
    pub size: String,
    pub language: String,
    pub job: Job,
    pub predictions: PathBuf,
    pub(super) test: PathBuf,
    pub(super) answers: Option<PathBuf>,
    pub(super) outcome_file: PathBuf,
    pub(super) command: TestCommand,
    pub(super) excludes_training_items: bool,
    pub(super) scorer: Scorer,
}

/// The command that answers the test file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum TestCommand {
    #[default]
    Predict,
    /// Completes the empty cells, using the forms that the file gives. Those forms are not scored.
    Fill,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outcome {
    /// The wall time of training, on workers that other trials share. `None` if the run was interrupted and resumed.
    pub seconds: Option<f64>,
    /// The cross-validated dev accuracy of the kept round.
    pub expected: Option<f64>,
    /// `None` if the suite has no answers.
    pub test: Option<(Scores, Stages)>,
}

impl Trial {
    /// The stored outcome, if any process has finished this trial with the same settings.
    pub fn read_outcome(&self) -> Option<Outcome> {
        let outcome = serde_json::from_slice(&fs::read(&self.outcome_file).ok()?).ok();
        outcome.filter(|_| self.job.is_stored_in(&self.job.out))
    }

    /// Trains or resumes the run, unless it is finished. The test rows are predicted and scored on every call,
    /// since a shared task releases its answers after its inputs.
    pub fn run(&self, device: &Device, workers: &Arc<ThreadPool>, observe: Observer) -> Result<Outcome> {
        let (start_time, is_resumed) = (Instant::now(), AtomicBool::new(false));
        let summary = train_on_workers(&self.job, (device, workers), Retention::SelectedAndFirstRound, &|event| {
            is_resumed.fetch_or(matches!(event, Event::Resuming | Event::AlreadyFinished), Ordering::Relaxed);
            observe(event);
        })?;
        let seconds = match is_resumed.into_inner() {
            true => self.read_outcome().and_then(|earlier| earlier.seconds),
            false => Some(start_time.elapsed().as_secs_f64()),
        };

        let run = TrainedRun::load_on_workers(&self.job.out, workers.clone(), device)?;
        self.predictions
            .parent()
            .map_or(Ok(()), fs::create_dir_all)
            .map_err(|source| SuiteError::Write { file: self.predictions.clone(), source })?;
        // An outcome record shows that this suite wrote the existing predictions.
        let force = self.outcome_file.exists();
        let files = FileOptions {
            input: Some(&self.test),
            output: Some(&self.predictions),
            force,
            reading: self.job.reading.clone(),
        };
        let mut excluded_items = HashSet::new();
        match self.command {
            TestCommand::Predict => drop(predict_file(&run, &PredictOptions { files, ..PredictOptions::default() })?),
            TestCommand::Fill => excluded_items.extend(complete_test_file(&run, &self.test, &files)?),
        }
        for path in self.job.train.iter().filter(|_| self.excludes_training_items) {
            let table = read_table_with_layout(path, &self.job.reading, run.directory.get_layout())?;
            excluded_items.extend(table.rows.into_iter().map(|row| row.item));
        }
        let score = |answers: &PathBuf| self.score_predictions(answers, &excluded_items, &run);
        let test = self.answers.as_ref().map(score).transpose()?;
        let outcome = Outcome { seconds, expected: summary.rounds[summary.best].expected, test };
        let record = serde_json::to_vec_pretty(&outcome).expect("an outcome has only string keys");
        write_output(&self.outcome_file, &record, true, None)?;
        Ok(outcome)
    }

    fn score_predictions(
        &self,
        answers: &Path,
        excluded_items: &HashSet<Item>,
        run: &TrainedRun,
    ) -> Result<(Scores, Stages)> {
        let (scores, gold_rows) =
            self.scorer.score_files(answers, &self.predictions, excluded_items, &self.job.reading)?;
        if gold_rows.is_empty() {
            return Err(SuiteError::NoScoredRows(answers.into()).into());
        }
        Ok((scores, measure_stages(run, &gold_rows)?))
    }
}
