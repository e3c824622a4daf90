//! `wordchoir report`: one offline HTML page about a run. Every value is escaped, and the page has no script.

mod analysis;
mod chart;
mod page;
mod write;

pub use write::write_report;
