//! Runs trained members on new items, and loads them from a run directory.

mod completer;
mod decoder;
mod gold_lookup;
mod mixture;
mod prediction;
mod predictor;
mod reranker;
mod trained_run;

pub use completer::Completer;
pub use decoder::EnsembleDecoder;
pub use gold_lookup::GoldLookup;
pub use prediction::{Answer, Prediction};
pub use predictor::Predictor;
pub use reranker::Reranker;
pub use trained_run::TrainedRun;
