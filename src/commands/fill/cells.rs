//! Finds the forms of the cells that the input of `fill` leaves empty. Every prediction of `fill` is made here.

use crate::commands::files::CHUNK_SIZE;
use crate::error::Result;
use crate::inference::{Answer, Completer, GoldLookup, Predictor, TrainedRun};
use crate::task::{Item, Row};

/// The forms of one cell.
pub enum CellForms {
    /// Every form that the run's training and dev rows give.
    Gold(Vec<String>),
    /// At least one prediction, best first.
    Predicted(Vec<Answer>),
}

pub struct CellFiller<'a> {
    predictor: &'a Predictor,
    /// `None` if the input gives no form that the run lacks.
    completer: Option<Completer<'a>>,
    gold_lookup: GoldLookup,
}

impl<'a> CellFiller<'a> {
    /// `given_rows` are all the gold forms of the input, with normalized items.
    pub fn new(run: &'a TrainedRun, given_rows: &[Row]) -> Result<Self> {
        Ok(Self {
            predictor: &run.predictor,
            completer: Completer::train(run, given_rows)?,
            gold_lookup: run.load_all_gold()?,
        })
    }

    /// Returns the forms of each of the normalized `items`, with up to `max_count` predictions for each.
    pub fn fill_cells(&self, items: &[Item], max_count: usize) -> Result<Vec<CellForms>> {
        let mut cells = Vec::with_capacity(items.len());
        for chunk in items.chunks(CHUNK_SIZE) {
            let new_items: Vec<Item> =
                chunk.iter().filter(|item| self.gold_lookup.get(item).is_none()).cloned().collect();
            let mut predictions = self.predict(&new_items, max_count)?.into_iter();
            cells.extend(chunk.iter().filter_map(|item| match self.gold_lookup.get(item) {
                Some(answers) => Some(CellForms::Gold(answers.iter().map(|answer| answer.target.clone()).collect())),
                None => predictions.next().map(CellForms::Predicted),
            }));
        }
        Ok(cells)
    }

    fn predict(&self, items: &[Item], max_count: usize) -> Result<Vec<Vec<Answer>>> {
        match &self.completer {
            Some(completer) => completer.predict(items, max_count),
            None => {
                Ok(self.predictor.predict(items, max_count)?.into_iter().map(|prediction| prediction.answers).collect())
            }
        }
    }
}
