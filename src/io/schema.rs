//! The result of detection, which parsing applies to every record of a file.

use std::collections::HashSet;

use super::layout::Column;
use super::options::Columns;
use crate::task::TaskSpec;

/// How a file is loaded, and whether its targets are evidence for detection.
#[derive(Clone, Copy, PartialEq)]
pub enum ReadMode {
    /// Loaded into memory. The targets are correct, so they are validated and inform detection.
    Gold,
    /// Loaded into memory. The targets may be absent or arbitrary, as predictions are.
    Unchecked,
    /// Streamed row by row. The targets are ignored.
    Stream,
}

/// How the cells of a record map to a row. Columns are identified by zero-based index.
pub struct Schema {
    pub task: TaskSpec,
    pub mode: ReadMode,
    pub columns: ColumnIndices,
    /// The feature columns whose values are nested under a name, as in `subject(1SG)`, with that name.
    pub qualifiers: Vec<(usize, String)>,
    pub origin_column: Option<usize>,
    /// The column of a lexicon whose header is `probability`.
    pub probability_column: Option<usize>,
    /// Whether unnamed numeric cells follow the source. `columns` applies after they are removed.
    pub has_inline_probabilities: bool,
    /// From this index on, text in a column without a role is an error.
    pub first_strict_column: Option<usize>,
    /// Whether the file is CSV with neither a header nor `--columns`.
    pub is_unnamed_csv: bool,
    /// The phones of the sample, for a lexicon with spaces between phones. Otherwise empty.
    pub phone_inventory: HashSet<String>,
}

/// The zero-based index of each role's column. Features may span several columns.
#[derive(Default)]
pub struct ColumnIndices {
    pub source: usize,
    pub target: Option<usize>,
    pub features: Vec<usize>,
}

impl ColumnIndices {
    pub fn from_roles(Columns { roles, .. }: &Columns) -> Self {
        let find_indices = |role| (0..roles.len()).filter(move |&index| roles[index] == Some(role));
        Self {
            source: find_indices(Column::Source).next().unwrap_or(0),
            target: find_indices(Column::Target).next(),
            features: find_indices(Column::Features).collect(),
        }
    }

    pub fn get_role(&self, index: usize) -> Option<Column> {
        match index {
            _ if index == self.source => Some(Column::Source),
            _ if Some(index) == self.target => Some(Column::Target),
            _ => self.features.contains(&index).then_some(Column::Features),
        }
    }

    /// Returns each role once, from left to right. An absent target column comes last.
    pub fn get_role_order(&self) -> Vec<Column> {
        let mut roles = vec![(self.source, Column::Source), (self.target.unwrap_or(usize::MAX), Column::Target)];
        roles.extend(self.features.first().map(|&index| (index, Column::Features)));
        roles.sort_by_key(|&(index, _)| index);
        roles.into_iter().map(|(_, role)| role).collect()
    }
}
