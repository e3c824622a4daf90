//! What each command does, as a function with typed options. Nothing here prints or exits.

pub mod augment;
pub mod dispute;
pub mod estimates;
pub mod files;
pub mod fill;
mod grouping;
pub mod lexicon;
pub mod model;
mod new_items;
mod origin_columns;
pub mod predict;
pub mod principal_parts;
pub mod report;
pub mod suggest;
pub mod suite;
pub mod vote;
