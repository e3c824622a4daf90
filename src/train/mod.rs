//! Trains members: one member's step loop, and the scheduling of many. Knows no run directory and no dev row.

mod error;
mod gpu_scheduler;
mod member;
mod sampler;
mod trainer;

pub use error::TrainError;
pub use sampler::TrainingSet;
pub use trainer::{MemberJob, Trainer};
#[cfg(test)]
pub use {
    member::train_member,
    sampler::{Role, TrainingSource},
};
