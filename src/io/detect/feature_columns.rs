//! Validates the detected feature columns against the rows, and keeps equal values of different columns distinct.

use std::collections::HashSet;

use super::header::{ColumnKind, Header, Precision};
use super::hints::Hints;
use crate::io::cell_heuristics::{has_several_features, is_blank, is_decimal, is_feature_set, is_majority, is_number};
use crate::io::decode::typed_cells::decode_boolean;
use crate::io::error::ParseErrorKind;
use crate::io::origin::is_origin_marker;
use crate::io::schema::{ColumnIndices, ReadMode};
use crate::task::{is_gloss, parse_features};

/// Any categorical column is a feature if it resolves this many conflicts per input.
const DECISIVE_CONFLICT_RATE: f64 = 0.25;
/// The same threshold for a column whose name does not mark it as metadata.
const MIN_CONFLICT_RATE: f64 = 0.02;

/// With this many distinct values, a column of features must repeat some.
const MAX_UNREPEATED_VALUES: usize = 20;

/// The data rows and the header of a file with features. Columns are identified by zero-based index.
pub struct FeatureColumnResolver<'a> {
    pub rows: Vec<&'a [String]>,
    pub header_cells: Option<&'a [String]>,
    pub header: &'a Header,
    pub hints: &'a Hints,
}

impl FeatureColumnResolver<'_> {
    /// Corrects `indices.features`, and returns the columns whose values are nested under a name.
    pub fn resolve(&self, indices: &mut ColumnIndices) -> Result<Vec<(usize, String)>, ParseErrorKind> {
        if self.hints.options.columns.is_none() {
            self.remove_unconfirmed_columns(indices);
            self.add_unnamed_columns(indices)?;
        }
        let list_columns: Vec<usize> =
            indices.features.iter().copied().filter(|&column| self.is_list_column(column)).collect();
        indices.features.retain(|column| list_columns.contains(column) || !self.is_redundant(*column, &list_columns));
        indices.features.sort_unstable();
        Ok(self.find_qualifiers(&indices.features))
    }

    fn get_cell<'r>(&self, row: &'r [String], column: usize) -> &'r str {
        let cell = row.get(column).map_or("", |cell| decode_boolean(cell.trim()));
        if is_blank(cell) || self.hints.options.is_missing_value(cell) { "" } else { cell }
    }

    fn iter_values(&self, column: usize) -> impl Iterator<Item = &str> {
        self.rows.iter().map(move |row| self.get_cell(row, column)).filter(|cell| !cell.is_empty())
    }

    fn has_values(&self, column: usize) -> bool {
        self.iter_values(column).next().is_some()
    }

    fn get_kind(&self, column: usize) -> Option<ColumnKind> {
        self.header.get_name(column).map(|(kind, _)| kind)
    }

    /// Whether the column holds whole feature sets rather than the values of one category.
    fn is_list_column(&self, column: usize) -> bool {
        match self.get_kind(column) {
            Some(ColumnKind::Features) => true,
            Some(ColumnKind::Category | ColumnKind::Argument) => false,
            _ => is_majority(self.iter_values(column), has_several_features),
        }
    }

    fn has_codes(&self, column: usize) -> bool {
        is_majority(self.iter_values(column), |cell| is_feature_set(cell) || (is_gloss(cell) && !cell.contains(' ')))
    }

    /// Whether the column has few distinct values, unlike ids, notes and segmented forms.
    fn is_categorical(&self, column: usize) -> bool {
        let distinct_count = self.iter_values(column).collect::<HashSet<_>>().len();
        let is_annotation = is_majority(self.iter_values(column), |cell| is_decimal(cell) || is_origin_marker(cell));
        // In a small file values need not repeat, so they must look like tags.
        let has_tags = self.has_codes(column)
            || (self.header_cells.is_some()
                && self.iter_values(column).all(|cell| cell.chars().all(char::is_alphabetic)));
        !is_annotation
            && (2 * distinct_count <= self.rows.len() || (distinct_count < MAX_UNREPEATED_VALUES && has_tags))
    }

    /// Whether the column only repeats a feature of `list_columns`, as `noun` repeats the `N` of `N;PL`.
    fn is_redundant(&self, column: usize, list_columns: &[usize]) -> bool {
        if list_columns.is_empty() || !self.has_values(column) || self.get_kind(column) == Some(ColumnKind::Argument) {
            return false;
        }
        let is_repeated = |row: &&&[String]| {
            let value = self.get_cell(row, column).to_lowercase();
            parse_features(&self.join_cells(row, list_columns).to_lowercase())
                .iter()
                .any(|feature| value.starts_with(feature))
        };
        let is_known = self
            .hints
            .options
            .conventions
            .as_ref()
            .is_some_and(|conventions| conventions.has_qualifier(&self.get_label(column)));
        !is_known && 10 * self.rows.iter().filter(is_repeated).count() >= 9 * self.iter_values(column).count()
    }

    fn join_cells(&self, row: &[String], columns: &[usize]) -> String {
        columns.iter().map(|&column| self.get_cell(row, column)).collect::<Vec<_>>().join(";")
    }

    /// Whether the reference file has this column's values as features. `None` without a reference file.
    fn is_known(&self, column: usize) -> Option<bool> {
        let conventions = self.hints.options.conventions.as_ref()?;
        Some(
            conventions.has_qualifier(&self.get_label(column))
                || is_majority(self.iter_values(column), |cell| conventions.has_features(cell)),
        )
    }

    /// Drops named columns that the rows do not confirm, provided that other columns hold the features.
    fn remove_unconfirmed_columns(&self, indices: &mut ColumnIndices) {
        let has_reliable_column = indices.features.iter().any(|&column| {
            matches!(self.header.get_name(column), Some((_, Precision::Exact))) && self.has_values(column)
        });
        indices.features.retain(|&column| {
            self.header.get_name(column) != Some((ColumnKind::Features, Precision::Ambiguous))
                || !has_reliable_column
                || self.is_known(column) == Some(true)
                || self.has_codes(column)
        });
        // Beside a list of features, a category of the queries counts only if the reference file has it too.
        if !self.hints.is_gold() && indices.features.iter().any(|&column| self.is_list_column(column)) {
            indices.features.retain(|&column| {
                self.get_kind(column) != Some(ColumnKind::Category)
                    || !self.has_values(column)
                    || self.is_known(column) != Some(false)
            });
        }
    }

    /// Adds the columns that hold features although the header does not name them as such.
    fn add_unnamed_columns(&self, indices: &mut ColumnIndices) -> Result<(), ParseErrorKind> {
        // In queries, a column may have been assigned the target role only by elimination.
        let is_target_guessed = !self.hints.is_gold() && self.header_cells.is_some();
        let width = self.rows.iter().map(|row| row.len()).max().unwrap_or(0);
        let mut candidates: Vec<usize> = (0..width)
            .filter(|&column| {
                let is_guessed_target =
                    is_target_guessed && indices.target == Some(column) && self.get_kind(column).is_none();
                (indices.get_role(column).is_none() || is_guessed_target) && self.has_values(column)
            })
            .filter(|&column| {
                !matches!(self.get_kind(column), Some(ColumnKind::Form | ColumnKind::Word | ColumnKind::Phones))
            })
            .collect();
        loop {
            let is_feature = |&column: &usize| self.is_feature_column(column, indices);
            let best_index = candidates.iter().position(is_feature).or_else(|| {
                let counts = candidates.iter().map(|&column| self.count_resolved_conflicts(column, indices));
                counts
                    .enumerate()
                    .filter(|&(_, count)| count > 0)
                    .max_by_key(|&(_, count)| count)
                    .map(|(index, _)| index)
            });
            let Some(index) = best_index else { break };
            let column = candidates.remove(index);
            indices.features.push(column);
            indices.target = indices.target.filter(|&target| target != column);
        }
        match candidates.into_iter().find(|&column| self.is_needed_by_queries(column, indices)) {
            Some(column) => Err(ParseErrorKind::UnusedColumn(
                self.header_cells.map_or("", |cells| self.get_cell(cells, column)).into(),
            )),
            None => Ok(()),
        }
    }

    /// Whether `column` holds feature codes, while the named columns hold only properties of the lemma.
    fn is_sole_inflectional_column(&self, column: usize, indices: &ColumnIndices) -> bool {
        let is_lexical = |&feature: &usize| {
            matches!(
                self.header.get_name(feature),
                Some((ColumnKind::Category, Precision::Synonym | Precision::Ambiguous))
            )
        };
        if self.get_kind(column).is_some() || !indices.features.iter().all(is_lexical) {
            return false;
        }
        let features: Vec<String> = self.iter_values(column).flat_map(parse_features).collect();
        is_majority(&features, |feature| is_feature_set(feature) || is_number(feature))
            && is_majority(self.iter_values(column), is_feature_set)
            && features.iter().collect::<HashSet<_>>().len() <= MAX_UNREPEATED_VALUES.max(features.len() / 2)
    }

    /// Whether the column's values are the reference file's features, or else the file's only inflectional ones.
    fn is_feature_column(&self, column: usize, indices: &ColumnIndices) -> bool {
        if self.is_sole_inflectional_column(column, indices) {
            return true;
        }
        let Some(conventions) = &self.hints.options.conventions else { return false };
        if conventions.has_qualifier(&self.get_label(column)) {
            return true;
        }
        // A row number can equal a person, and the N of a Y/N column a noun.
        // Such a column counts only if the feature sets are incomplete without it.
        let is_ambiguous = matches!(self.get_kind(column), Some(ColumnKind::Metadata | ColumnKind::Lemma))
            || is_majority(self.iter_values(column), is_number)
            || 10 * self.iter_values(column).filter(|cell| !conventions.has_features(cell)).count()
                > self.iter_values(column).count();
        let is_spurious = is_ambiguous
            && !is_majority(&self.rows, |row| conventions.is_incomplete_set(&self.join_cells(row, &indices.features)));
        let is_row_number = self.get_kind(column).is_some() && is_majority(self.iter_values(column), is_number);
        let is_repeat = |row: &&[String]| {
            let features = parse_features(&self.join_cells(row, &indices.features));
            parse_features(self.get_cell(row, column)).iter().any(|feature| features.contains(feature))
        };
        self.is_known(column) == Some(true) && !is_spurious && !is_row_number && !self.rows.iter().all(is_repeat)
    }

    /// Returns the number of distinct inputs made of `input_columns`, and of surplus values of `target` among them.
    fn count_conflicts(&self, input_columns: &[usize], target: usize) -> (usize, usize) {
        let labeled_rows = self.rows.iter().filter(|row| !self.get_cell(row, target).is_empty());
        let pairs: HashSet<_> =
            labeled_rows.map(|row| (self.join_cells(row, input_columns), self.get_cell(row, target))).collect();
        let input_count = pairs.iter().map(|(input, _)| input).collect::<HashSet<_>>().len();
        (input_count, pairs.len() - input_count)
    }

    /// The conflicts among gold rows that `column` resolves, or 0 if they are few enough to be variant forms.
    fn count_resolved_conflicts(&self, column: usize, indices: &ColumnIndices) -> usize {
        let Some(target) = indices.target.filter(|_| self.hints.is_gold() && self.is_categorical(column)) else {
            return 0;
        };
        let mut input_columns = [&[indices.source], &indices.features[..]].concat();
        let (input_count, conflict_count) = self.count_conflicts(&input_columns, target);
        input_columns.push(column);
        let resolved_count = conflict_count - self.count_conflicts(&input_columns, target).1;
        let rate = resolved_count as f64 / input_count.max(1) as f64;
        let is_metadata = matches!(self.get_kind(column), Some(ColumnKind::Metadata | ColumnKind::Lemma));
        let is_likely = self.has_codes(column) || (resolved_count > 1 && rate >= MIN_CONFLICT_RATE);
        if rate >= DECISIVE_CONFLICT_RATE || (is_likely && !is_metadata) { resolved_count } else { 0 }
    }

    /// Whether ignoring a column of unknown name would leave queries incomplete or indistinguishable.
    fn is_needed_by_queries(&self, column: usize, indices: &ColumnIndices) -> bool {
        let Some(conventions) = self.hints.options.conventions.as_ref().filter(|_| self.hints.mode == ReadMode::Stream)
        else {
            return false;
        };
        if self.header_cells.is_none() || self.get_kind(column).is_some() {
            return false;
        }
        let input_columns = [&[indices.source], &indices.features[..]].concat();
        let (input_count, conflict_count) = self.count_conflicts(&input_columns, column);
        let separates_rows =
            self.is_categorical(column) && conflict_count as f64 >= DECISIVE_CONFLICT_RATE * input_count as f64;
        separates_rows
            || is_majority(&self.rows, |row| conventions.is_incomplete_set(&self.join_cells(row, &indices.features)))
    }

    /// The name under which the column's values would be nested: its header, or else its ordinal among features.
    fn get_label(&self, column: usize) -> String {
        let name = self.header_cells.map_or("", |cells| self.get_cell(cells, column));
        let label = name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
        if !label.is_empty() {
            return label;
        }
        let user_columns =
            self.hints.options.columns.as_ref().map(ColumnIndices::from_roles).unwrap_or_default().features;
        format!("features{}", user_columns.iter().position(|&other| other == column).unwrap_or(column) + 1)
    }

    /// Nests arguments, and each column that shares a value with a preceding one. Queries follow the reference file.
    fn find_qualifiers(&self, columns: &[usize]) -> Vec<(usize, String)> {
        if columns.len() == 1 && self.header_cells.is_none() {
            return Vec::new();
        }
        let mut columns = columns.to_vec();
        let is_part_of_speech =
            |column| self.header.get_name(column) == Some((ColumnKind::Category, Precision::Synonym));
        // Sorting by label makes the result independent of the order of named columns.
        columns.sort_by_cached_key(|&column| {
            (!self.is_list_column(column), !is_part_of_speech(column), self.get_label(column))
        });
        let (mut bare_features, mut qualifiers) = (HashSet::new(), Vec::new());
        for column in columns {
            let values: HashSet<&str> = self.iter_values(column).collect();
            let features: HashSet<String> = values.into_iter().flat_map(parse_features).collect();
            let is_shared = !features.is_disjoint(&bare_features);
            let is_qualified = match (self.get_kind(column), &self.hints.options.conventions) {
                (Some(ColumnKind::Argument), _) => true,
                (Some(ColumnKind::Features), _) => false,
                (_, Some(conventions)) => {
                    conventions.has_qualifier(&self.get_label(column)) || (is_shared && self.hints.is_gold())
                }
                (_, None) => is_shared,
            };
            if is_qualified {
                qualifiers.push((column, self.get_label(column)));
            } else {
                bare_features.extend(features);
            }
        }
        qualifiers
    }
}
