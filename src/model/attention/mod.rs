//! Soft attention (Luong et al. 2015): an LSTM decoder attends over a BiLSTM encoding of the source and the features.

mod encoder;
mod input_feeding;
mod parallel;
mod settings;

pub use settings::AttentionSettings;
