//! Detects the column of forms in the queries of a task with target features.

use super::hints::Hints;
use super::schema::{Sample, detect_schema};
use crate::io::error::ParseErrorKind;
use crate::io::layout::Layout;
use crate::io::options::ReadOptions;
use crate::io::schema::{ColumnIndices, Schema};
use crate::task::TaskSpec;

/// The sample is either rows of the inverse of `task`, of which only the target column is read, or a word list.
pub fn detect_analysis_queries(
    sample: &Sample,
    hints: &Hints,
    task: TaskSpec,
) -> Result<(Schema, Vec<String>), ParseErrorKind> {
    let detect_with_layout = |layout: Layout| {
        let options = ReadOptions { conventions: None, ..hints.options.clone() };
        detect_schema(sample, &Hints { options, reference_layout: Some(layout), mode: hints.mode })
    };
    let layout = hints.reference_layout.clone().unwrap_or_else(|| Layout::standard(task));
    if let Ok((schema @ Schema { columns: ColumnIndices { target: Some(source), .. }, .. }, notes)) =
        detect_with_layout(layout.invert())
    {
        let columns = ColumnIndices { source, ..ColumnIndices::default() };
        return Ok((Schema { task, columns, first_strict_column: None, ..schema }, notes));
    }
    let (schema, notes) = detect_with_layout(Layout::standard(TaskSpec { has_target_features: false, ..task }))?;
    Ok((Schema { task, ..schema }, notes))
}
