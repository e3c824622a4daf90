//! A file for a task with target features has the rows of the inverse task. This converts between the two.

use std::mem::take;

use super::table::Table;
use crate::io::error::FileError;
use crate::io::layout::Layout;
use crate::io::options::ReadOptions;
use crate::task::{Item, Row, Spelling, TaskSpec, join_target, normalize_whitespace, split_target};

impl Table {
    /// Exchanges the source and the target of each row, and moves its features to the other side.
    /// An item without a target has no inverse, and is dropped. A target without an item becomes unlabeled.
    pub(crate) fn invert(mut self) -> Self {
        // A source is stored in NFD, so its Unicode form is taken from the targets.
        let spelling = Spelling::from_texts(self.rows.iter().map(|row| row.target.as_str()));
        let invert_row = |Row { item, target }: Row| {
            let (text, features) = split_target(&target);
            let source = spelling.restore_unicode_form(&item.source);
            let notation = normalize_whitespace(&self.notation.format_features(&item));
            let target = if item.features.is_empty() { source } else { join_target(&source, &notation) };
            Row { item: Item::new(text, features), target }
        };
        let [rows, pseudo_labeled] =
            [take(&mut self.rows), take(&mut self.pseudo_labeled)].map(|rows| rows.into_iter().map(invert_row));
        (self.rows, self.pseudo_labeled) = (rows.collect(), pseudo_labeled.collect());
        self.unlabeled = take(&mut self.inverse_unlabeled);
        self.layout = self.layout.invert();
        self.queries = self.rows.iter().take(self.queries.len()).map(|row| row.item.clone().into()).collect();
        self
    }
}

/// If the expected task has target features, reads the rows of its inverse with `read_table`, and inverts them.
pub fn read_inverted(
    options: &ReadOptions,
    reference_layout: Option<&Layout>,
    read_table: impl FnOnce(&ReadOptions, Option<&Layout>) -> Result<Table, FileError>,
) -> Option<Result<Table, FileError>> {
    let task = reference_layout.map(|layout| layout.task).or(options.task).filter(|task| task.has_target_features)?;
    let options = ReadOptions { task: Some(TaskSpec::invert(task)), is_inverted: true, ..options.clone() };
    Some(read_table(&options, reference_layout.map(Layout::invert).as_ref()).map(Table::invert))
}
