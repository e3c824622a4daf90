//! `wordchoir predict`: predicts the rows of a file or a pipe, in constant memory.

use super::files::FileOptions;
use crate::error::Result;
use crate::inference::TrainedRun;
use crate::io::Cell;

#[derive(Clone, Debug, Default)]
pub struct PredictOptions<'a> {
    pub files: FileOptions<'a>,
    /// The maximum number of answers for an item. Zero counts as one.
    pub nbest: usize,
    pub with_confidence: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct PredictCounts {
    pub row_count: usize,
    /// The rows with a character or a feature that the training rows lack.
    pub unseen_count: usize,
}

pub fn predict_file(run: &TrainedRun, options: &PredictOptions) -> Result<PredictCounts> {
    let chunks = options.files.read_chunks(run)?;
    let mut writer = options.files.create_writer(run, options.with_confidence.then_some("confidence").as_slice())?;
    let exits_early = options.nbest <= 1 && !options.with_confidence;
    let mut counts = PredictCounts::default();
    for queries in chunks {
        let queries = queries?;
        let items: Vec<_> = queries.iter().map(|query| query.item.clone()).collect();
        for (query, prediction) in
            queries.iter().zip(run.predictor.predict_items(&items, options.nbest, exits_early)?)
        {
            counts.row_count += 1;
            counts.unseen_count += usize::from(prediction.has_unseen);
            for answer in prediction.answers {
                let confidence = options.with_confidence.then_some(Cell::Probability(answer.probability));
                writer.write_prediction(query, &answer.target, confidence.as_slice())?;
            }
        }
        writer.flush()?;
    }
    writer.finish()?;
    Ok(counts)
}
