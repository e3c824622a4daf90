//! The input and output files of a command that predicts from a run.

use std::path::Path;
use std::sync::mpsc;
use std::thread;

use crate::error::{Error, Result};
use crate::inference::TrainedRun;
use crate::io::{Query, ReadOptions, Writer, read_queries};
use crate::store::is_run_file;

/// The maximum number of rows that are predicted together, and that are read ahead.
pub const CHUNK_SIZE: usize = 4096;

#[derive(Clone, Debug, Default)]
pub struct FileOptions<'a> {
    pub input: Option<&'a Path>,
    /// Without it, standard output.
    pub output: Option<&'a Path>,
    /// Replace `output` if it exists with different contents.
    pub force: bool,
    pub reading: ReadOptions,
}

impl FileOptions<'_> {
    /// Opens the output for rows in the layout of the run's training file.
    pub fn create_writer(&self, run: &TrainedRun, extra_columns: &[&str]) -> Result<Writer> {
        check_outside_runs(self.output)?;
        Ok(Writer::create(self.output, self.force, run.directory.get_layout(), extra_columns)?)
    }

    /// Streams the input, or else standard input. A file comes in full chunks. A chunk from a pipe holds the rows that
    /// have arrived so far, so that interactive input is answered at once. An error follows the rows before it.
    pub fn read_chunks(&self, run: &TrainedRun) -> Result<impl Iterator<Item = Result<Vec<Query>>> + use<>> {
        let mut queries =
            read_queries(self.input, &run.extend_read_options(&self.reading), run.directory.get_layout())?;
        let (sender, receiver) = mpsc::sync_channel(CHUNK_SIZE);
        thread::spawn(move || queries.try_for_each(|query| sender.send(query)).is_ok());
        let (is_file, mut pending_error) = (self.input.is_some_and(Path::is_file), None);
        Ok(std::iter::from_fn(move || {
            if let Some(error) = pending_error.take() {
                return Some(Err(Error::File(error)));
            }
            let rest = std::iter::from_fn(|| if is_file { receiver.recv().ok() } else { receiver.try_recv().ok() });
            let chunk = [receiver.recv().ok()?].into_iter().chain(rest).take(CHUNK_SIZE);
            Some(Ok(chunk.map_while(|query| query.map_err(|error| pending_error = Some(error)).ok()).collect()))
        }))
    }
}

/// Fails if `output` is one of a run's own files, which not even `--force` may replace.
pub fn check_outside_runs(output: Option<&Path>) -> Result<()> {
    output.filter(|path| is_run_file(path)).map_or(Ok(()), |path| Err(Error::OutputInRun(path.into())))
}
