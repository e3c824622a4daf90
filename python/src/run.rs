//! A loaded run, which `wordchoir.Model` wraps.

use std::path::PathBuf;

use anyhow::ensure;
use pyo3::prelude::*;
use wordchoir::{Answer, AugmentOptions, Error, InputOptions, Item, LabeledRow, Model, Predictor, cli};

use crate::inputs::{ReadArguments, Table};
use crate::{DeviceOptions, run_interruptibly};

/// The number of items that are predicted between two checks for cancellation.
const CHUNK_SIZE: usize = 2048;

/// A source and its features.
type ItemPair = (String, String);
/// The source, the target, the features, the origin and the confidence.
type RowTuple = (String, String, String, &'static str, f32);

#[derive(FromPyObject)]
struct InputArguments(Option<Table>, ReadArguments);

#[pyclass(frozen)]
pub struct Run {
    model: Model,
    #[pyo3(get)]
    fingerprint: u32,
}

#[pymethods]
impl Run {
    #[new]
    fn new(py: Python, directory: PathBuf, device_options: DeviceOptions) -> PyResult<Self> {
        run_interruptibly(py, |_| {
            let (thread_count, device) = device_options.open()?;
            let model = Model::load(&directory, thread_count, &device)?;
            Ok(Self { fingerprint: model.read_fingerprint()?, model })
        })
    }

    #[getter]
    fn task(&self) -> &'static str {
        self.get_predictor().get_task().name
    }

    /// The names of the source column and the target column.
    #[getter]
    fn column_names(&self) -> (&'static str, &'static str) {
        let task = self.get_predictor().get_task();
        (task.source_name, task.target_name)
    }

    #[getter]
    fn has_features(&self) -> bool {
        let task = self.get_predictor().get_task();
        task.has_features || task.has_target_features
    }

    #[getter]
    fn has_target_features(&self) -> bool {
        self.get_predictor().get_task().has_target_features
    }

    #[getter]
    fn is_finished(&self) -> bool {
        self.get_predictor().get_unfinished_round().is_none()
    }

    fn predict(&self, py: Python, items: Vec<ItemPair>) -> PyResult<Vec<String>> {
        let predictor = self.get_predictor();
        self.predict_in_chunks(py, &items, |items| {
            Ok(predictor.targets(items)?.iter().map(|target| predictor.format_target(target)).collect())
        })
    }

    fn nbest(&self, py: Python, items: Vec<ItemPair>, max_count: usize) -> PyResult<Vec<Vec<(String, f32)>>> {
        let predictor = self.get_predictor();
        let to_pair = |answer: &Answer| (predictor.format_target(&answer.target), answer.probability);
        self.predict_in_chunks(py, &items, |items| {
            let predictions = predictor.predict(items, max_count)?;
            Ok(predictions.iter().map(|prediction| prediction.answers.iter().map(to_pair).collect()).collect())
        })
    }

    fn read_items(&self, py: Python, input: InputArguments) -> PyResult<Vec<ItemPair>> {
        let items = run_with_input(py, input, |input| self.model.read_items(input))?;
        Ok(items.into_iter().map(|item| (item.source, item.features.join(";"))).collect())
    }

    fn predict_rows(&self, py: Python, input: InputArguments, max_count: usize) -> PyResult<Vec<RowTuple>> {
        run_with_input(py, input, |input| self.model.predict_rows(input, max_count)).map(convert_rows)
    }

    fn fill(&self, py: Python, input: InputArguments) -> PyResult<Vec<RowTuple>> {
        run_with_input(py, input, |input| self.model.fill(input, &cli::log_event)).map(convert_rows)
    }

    fn fill_table(&self, py: Python, input: InputArguments) -> PyResult<Vec<Vec<String>>> {
        run_with_input(py, input, |input| self.model.fill_table(input, &cli::log_event))
    }

    fn augment(
        &self,
        py: Python,
        input: InputArguments,
        max_item_count: Option<usize>,
        min_confidence: Option<f32>,
        with_gold: bool,
    ) -> PyResult<Vec<RowTuple>> {
        let defaults = AugmentOptions::default();
        let options = AugmentOptions {
            max_item_count: max_item_count.unwrap_or(defaults.max_item_count),
            min_confidence: min_confidence.unwrap_or(defaults.min_confidence),
            with_gold,
        };
        run_with_input(py, input, |input| self.model.augment(input, &options, &cli::log_event)).map(convert_rows)
    }
}

impl Run {
    fn get_predictor(&self) -> &Predictor {
        self.model.get_predictor()
    }

    fn predict_in_chunks<T: Send>(
        &self,
        py: Python,
        items: &[ItemPair],
        predict_chunk: impl Fn(&[Item]) -> wordchoir::Result<Vec<T>> + Sync,
    ) -> PyResult<Vec<T>> {
        run_interruptibly(py, |stop| {
            let items: Vec<Item> = items.iter().map(|(source, features)| Item::new(source, features)).collect();
            // Before chunking, so that an error has the item's index in the whole list.
            self.get_predictor().validate_items(&items)?;
            let mut results = Vec::with_capacity(items.len());
            for chunk in items.chunks(CHUNK_SIZE) {
                ensure!(!stop.is_requested(), Error::Stopped);
                results.extend(predict_chunk(chunk)?);
            }
            Ok(results)
        })
    }
}

fn run_with_input<T: Send>(
    py: Python,
    InputArguments(table, reading): InputArguments,
    run: impl FnOnce(&InputOptions) -> wordchoir::Result<T> + Send,
) -> PyResult<T> {
    run_interruptibly(py, |stop| {
        let mut reading = reading.parse()?;
        let path = table.map(|table| table.register("input", &mut reading));
        Ok(run(&InputOptions { path, reading, stop: stop.clone() })?)
    })
}

fn convert_rows(rows: Vec<LabeledRow>) -> Vec<RowTuple> {
    let convert_row = |row: LabeledRow| {
        let origin = row.get_origin();
        (row.source, row.target, row.features, origin, row.confidence.unwrap_or(1.0))
    };
    rows.into_iter().map(convert_row).collect()
}
