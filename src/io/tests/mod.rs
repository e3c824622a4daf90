//! Tests of reading and writing whole files, in each supported format.

mod columns;
mod custom_task;
mod datasets;
mod fixture;
mod labeled;
mod lexicons;
mod missing_values;
mod paradigm_tables;
mod properties;
mod standard_tables;
mod unlabeled;
mod workbooks;
mod writing;
