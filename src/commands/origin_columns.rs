//! The columns that follow a row which may be gold or model-labelled: its origin, and optionally its confidence.

use crate::io::{Cell, origin};

#[derive(Clone, Copy)]
pub struct OriginColumns {
    pub with_confidence: bool,
}

impl OriginColumns {
    pub fn list_names(self) -> Vec<&'static str> {
        self.select_columns([origin::COLUMN_NAME, "confidence"])
    }

    /// `probability` is `None` for a gold row.
    pub fn create_cells(self, probability: Option<f32>) -> Vec<Cell<'static>> {
        let origin = if probability.is_some() { origin::PSEUDO_LABELED } else { origin::GOLD };
        self.select_columns([Cell::Text(origin), Cell::Probability(probability.unwrap_or(1.0))])
    }

    fn select_columns<T>(self, [origin, confidence]: [T; 2]) -> Vec<T> {
        [origin].into_iter().chain(self.with_confidence.then_some(confidence)).collect()
    }
}
