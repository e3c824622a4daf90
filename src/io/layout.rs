//! The column order and the separators of a training file, which output files reproduce.

use super::phones::WORD_BOUNDARY;
use crate::task::{TaskSpec, normalize_whitespace};

/// The order of a file's columns, and how its cells and phones are separated.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    /// The task of the rows.
    pub task: TaskSpec,
    /// Each role once, from left to right.
    pub columns: Vec<Column>,
    /// The cell separator of plain text output.
    pub separator: Separator,
    /// Always `Spaced` for a task whose targets are not phones.
    pub phones: Phones,
}

/// The role of a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Column {
    /// The lemma or the word.
    Source,
    /// The feature set.
    Features,
    /// The form or the phones.
    Target,
}

/// The cell separator of a plain text file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Separator {
    /// As in TSV.
    Tab,
    /// As in a Kaldi lexicon.
    Space,
    /// As in CMUdict 0.7b.
    TwoSpaces,
}

/// How a file writes a pronunciation. In memory, phones are always separated by spaces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phones {
    /// With spaces between phones, as in `k æ t`.
    Spaced,
    /// With spaces only between words or syllables, as in `kæt` and `aɪs kɹiːm`.
    Joined,
}

impl Layout {
    /// The layout of most published data: source, target and any features, separated by tabs.
    pub fn standard(task: TaskSpec) -> Self {
        if task.has_target_features {
            return Self::standard(task.invert()).invert();
        }
        let features = task.has_features.then_some(Column::Features);
        let columns = [Column::Source, Column::Target].into_iter().chain(features).collect();
        Self { task, columns, separator: Separator::Tab, phones: Phones::Spaced }
    }

    /// Returns the header of each column.
    pub(crate) fn get_column_names(&self) -> Vec<&'static str> {
        let get_name = |column: &Column| match column {
            Column::Source => self.task.source_name,
            Column::Target => self.task.target_name,
            Column::Features => "features",
        };
        self.columns.iter().map(get_name).collect()
    }

    /// Formats an in-memory `target` with this layout's phone spacing.
    pub fn format_target(&self, target: &str) -> String {
        match self.phones {
            Phones::Spaced if target.contains(WORD_BOUNDARY) => normalize_whitespace(target),
            Phones::Spaced => target.to_owned(),
            Phones::Joined => {
                normalize_whitespace(&self.task.target_tokenizer.split(target).concat().replace(WORD_BOUNDARY, " "))
            }
        }
    }

    /// Returns this layout with the source and target columns exchanged.
    pub(crate) fn swap_source_and_target(&self) -> Self {
        let swap_role = |column: &Column| match column {
            Column::Source => Column::Target,
            Column::Target => Column::Source,
            Column::Features => Column::Features,
        };
        Self { columns: self.columns.iter().map(swap_role).collect(), ..self.clone() }
    }

    /// Returns the layout of the same file for the inverse task.
    pub(super) fn invert(&self) -> Self {
        Self { task: self.task.invert(), ..self.swap_source_and_target() }
    }

    pub(super) fn find_column(&self, role: Column) -> Option<usize> {
        self.columns.iter().position(|&column| column == role)
    }
}

impl Separator {
    pub(super) fn as_str(self) -> &'static str {
        match self {
            Self::Tab => "\t",
            Self::Space => " ",
            Self::TwoSpaces => "  ",
        }
    }
}

impl std::str::FromStr for Phones {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name {
            "spaced" => Ok(Self::Spaced),
            "joined" => Ok(Self::Joined),
            _ => Err("expected spaced or joined"),
        }
    }
}
