//! Writes the report to its file.

use std::path::{Path, PathBuf};

use super::analysis::RunAnalysis;
use super::page::render_page;
use crate::commands::files::check_outside_runs;
use crate::error::Result;
use crate::inference::TrainedRun;
use crate::io::{check_extension, write_output};
use crate::store::read_common_permissions;

/// Writes the page to `output`, or else into the run directory, and returns its path.
/// With `force`, an existing file with different contents is replaced.
pub fn write_report(run: &TrainedRun, output: Option<&Path>, force: bool) -> Result<PathBuf> {
    let path = output.map_or_else(|| run.directory.path.join("report.html"), PathBuf::from);
    check_outside_runs(Some(&path))?;
    check_extension(&path, &["html"])?;
    let page = render_page(&RunAnalysis::new(run)?).into_string();
    // The page quotes dev rows, so it is no more readable than the run's copy of them.
    write_output(&path, page.as_bytes(), force, read_common_permissions([run.directory.get_gold_path()]))?;
    Ok(path)
}
