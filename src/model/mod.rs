//! The member types, and the operations that an ensemble needs from a member: decoding and scoring targets.
//!
//! To add a member type, implement `MemberType` in a new file, add a variant in `architecture.rs`, and add a line to
//! `MEMBERS` in `contract.rs`.

mod architecture;
mod attention;
mod beam;
#[cfg(test)]
mod contract;
mod copy_marks;
mod count_based;
mod decoder;
mod direction;
mod encoder;
mod forced;
#[cfg(test)]
mod gpu_contract;
mod greedy;
mod lattice;
mod member;
mod member_type;
mod monotonic;
mod network;
mod pair_ngram;
mod pointer;
mod rules;
mod settings;
mod tagger;
mod training;
mod transformer;

pub use architecture::Architecture;
pub use direction::Direction;
pub use member::{EncodedBatch, Member};
pub use member_type::{Limit, Model, NetworkSettings};
pub use pair_ngram::KneserNey;
pub use settings::{MemberSettings, TrainingSettings};
pub use training::TrainingGraph;
