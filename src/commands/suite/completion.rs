//! Paradigm completion for a trial: `fill`, for exactly the rows of the test file and in its layout.

use std::path::Path;

use crate::commands::files::FileOptions;
use crate::commands::fill::{CellFiller, CellForms};
use crate::error::Result;
use crate::inference::TrainedRun;
use crate::io::{ParadigmRow, read_paradigm_rows};
use crate::task::{Item, Row};

/// Writes each row of `test_file` with its form, and returns the items whose form was given.
pub fn complete_test_file(run: &TrainedRun, test_file: &Path, files: &FileOptions) -> Result<Vec<Item>> {
    let rows = read_paradigm_rows(test_file, &run.extend_read_options(&files.reading), run.directory.get_layout())?;
    let normalize_item = |row: &ParadigmRow| run.predictor.vocabulary.normalize_item(&row.query.item);
    let given_rows: Vec<Row> =
        rows.iter().filter_map(|row| Some(Row { target: row.form.clone()?, item: normalize_item(row) })).collect();
    let empty_items: Vec<Item> = rows.iter().filter(|row| row.form.is_none()).map(normalize_item).collect();
    let mut writer = files.create_writer(run, &[])?;
    let cells = CellFiller::new(run, &given_rows)?.fill_cells(&empty_items, 1)?;
    let mut filled_forms = cells.into_iter().map(|cell| match cell {
        CellForms::Gold(mut forms) => forms.swap_remove(0),
        CellForms::Predicted(mut answers) => answers.swap_remove(0).target,
    });
    for row in &rows {
        let form = row.form.clone().or_else(|| filled_forms.next()).expect("each empty cell has a form");
        writer.write_prediction(&row.query, &form, &[])?;
    }
    writer.finish()?;
    Ok(rows.into_iter().filter(|row| row.form.is_some()).map(|row| row.query.item).collect())
}
