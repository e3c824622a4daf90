//! Assigns a role to each column: from the header where it names one, and otherwise from the cells.

use std::collections::HashSet;

use super::column_order::{OrderEvidence, WordPair};
use super::header::Header;
use super::hints::Hints;
use crate::io::cell_heuristics::{
    is_blank, is_decimal, is_feature_list, is_feature_set, is_majority, is_number, is_spaced_phones, is_transcription,
};
use crate::io::layout::Column;
use crate::io::origin::{is_origin_marker, is_pseudo_label_marker};
use crate::io::schema::{ColumnIndices, ReadMode};

/// The Sørensen–Dice coefficient above which two words may be a lemma and its form.
const MIN_SIMILARITY: f64 = 0.4;

/// Columns are identified by zero-based index. Methods that return `Option` return `None` if the sample is ambiguous.
pub struct ColumnDetector<'a> {
    pub rows: &'a [Vec<String>],
    pub header: &'a Header,
    pub hints: &'a Hints,
}

impl ColumnDetector<'_> {
    pub fn detect_columns(&self) -> Option<ColumnIndices> {
        let find_named =
            |role| self.header.roles.iter().filter(move |&&(_, other)| other == role).map(|&(index, _)| index);
        let (source, target) = (find_named(Column::Source).next(), find_named(Column::Target).next());
        let mut unassigned = self.find_unassigned_columns();
        let mut features: Vec<_> = find_named(Column::Features).collect();
        if self.header.has_features.is_none() {
            let named_count = usize::from(source.is_some()) + usize::from(target.is_some());
            features.extend(self.detect_feature_column(&unassigned, named_count)?);
            unassigned.retain(|column| !features.contains(column));
        }
        let (source, target) = match (source, unassigned.as_slice()) {
            (Some(source), &[column]) => (source, target.or(Some(column))),
            (Some(source), []) => (source, target),
            (Some(_), _) if target.is_none() && self.hints.is_gold() => return None,
            (Some(source), _) => (source, target),
            (None, []) => (self.find_reference_column(Column::Source).unwrap_or(0), None),
            (None, &[column, ..]) if target.is_some() => (column, target),
            (None, &[column]) => (column, None),
            (None, &[left, right, ..]) if self.is_target_first(left, right, &features)? => (right, Some(left)),
            (None, &[left, right, ..]) => (left, Some(right)),
        };
        Some(ColumnIndices { source, target, features })
    }

    /// A lemma or a form may be the word `gold`, so that marker alone counts only after the required columns.
    pub fn is_origin_column(&self, column: usize) -> bool {
        let is_extra_column = column > 2 || (column == 2 && self.matches_majority(1, is_spaced_phones));
        self.matches_majority(column, is_origin_marker)
            && (is_extra_column || self.iter_values(column).any(is_pseudo_label_marker))
    }

    /// Iterates over the trimmed, non-blank cells of `column`.
    pub fn iter_values(&self, column: usize) -> impl Iterator<Item = &str> {
        self.rows.iter().filter_map(move |row| row.get(column)).map(|cell| cell.trim()).filter(|cell| !is_blank(cell))
    }

    /// Iterates over the cells of two columns, in the rows where neither is blank.
    pub fn iter_pairs(&self, left: usize, right: usize) -> impl Iterator<Item = (&str, &str)> {
        let pairs = self.rows.iter().filter_map(move |row| Some((row.get(left)?.trim(), row.get(right)?.trim())));
        pairs.filter(|(left_cell, right_cell)| !is_blank(left_cell) && !is_blank(right_cell))
    }

    fn matches_majority(&self, column: usize, predicate: fn(&str) -> bool) -> bool {
        is_majority(self.iter_values(column), predicate)
    }

    fn find_reference_column(&self, role: Column) -> Option<usize> {
        self.hints.reference_layout.as_ref()?.find_column(role)
    }

    /// Returns the columns without a known header name, except empty ones, counts, row numbers and origins.
    fn find_unassigned_columns(&self) -> Vec<usize> {
        let width = self.rows.iter().map(|row| row.len()).max().unwrap_or(0);
        let is_candidate = |&column: &usize| {
            self.header.get_name(column).is_none()
                && self.iter_values(column).next().is_some()
                && !self.is_origin_column(column)
        };
        let mut columns: Vec<_> = (0..width).filter(is_candidate).collect();
        let is_numeric = |column| self.iter_values(column).all(is_number);
        let text_column_count = columns.iter().filter(|&&column| !is_numeric(column)).count();
        // Without a surplus column, integers may be a grammatical person or a plain text target.
        let allows_integers = (self.hints.expects_features() && columns.len() <= 3)
            || (self.hints.expects_plain_text() && columns.len() <= 2);
        columns.retain(|&column| {
            let is_source = self.header.roles.is_empty() && column == 0 && text_column_count < 2;
            is_source || (allows_integers && !self.matches_majority(column, is_decimal)) || !is_numeric(column)
        });
        columns
    }

    /// Returns `Some(None)` if the file has no feature column.
    /// `named_count` is the number of source and target columns that the header names.
    fn detect_feature_column(&self, unassigned: &[usize], named_count: usize) -> Option<Option<usize>> {
        let width = unassigned.len() + named_count;
        if width < 2 || (width == 2 && self.hints.expects_plain_text()) {
            return Some(None);
        }
        // A lemma or an incorrect prediction may also resemble features, so the reference layout breaks ties.
        let reference_column = self.find_reference_column(Column::Features);
        let list_columns = unassigned.iter().copied().filter(|&column| self.matches_majority(column, is_feature_list));
        if let Some(column) = list_columns.max_by_key(|&column| Some(column) == reference_column) {
            return Some(Some(column));
        }
        // A single row may resemble phones by chance, so it does not override the expected task.
        let expects_features = self.hints.expects_features();
        let has_phones = unassigned.iter().any(|&column| self.matches_majority(column, is_spaced_phones))
            && (!expects_features || self.rows.len() > 1);
        if has_phones || self.hints.excludes_features() || (width == 2 && !expects_features) {
            return Some(None);
        }
        self.detect_undelimited_feature_column(unassigned, named_count).map(Some)
    }

    /// Finds a feature column whose cells are single features, or are in an unknown notation.
    fn detect_undelimited_feature_column(&self, unassigned: &[usize], named_count: usize) -> Option<usize> {
        let mut default_order = match &self.hints.reference_layout {
            Some(layout) => layout.columns.clone(),
            None => vec![Column::Source, Column::Target, Column::Features],
        };
        default_order.retain(|&role| unassigned.len() > 2 || role != Column::Target);
        let find_default_column = |role| {
            let index = default_order.iter().position(|&other| other == role)?;
            unassigned.get(index).copied().filter(|_| self.hints.expects_features() && named_count == 0)
        };
        // A lemma may be uppercase too, so the default feature column is tried first and the source column never.
        let [default_column, source] = [Column::Features, Column::Source].map(find_default_column);
        let mut candidates = default_column.into_iter().chain(unassigned.iter().rev().copied());
        let code_column =
            candidates.find(|&column| Some(column) != source && self.matches_majority(column, is_feature_set));
        let only_column = unassigned.first().copied().filter(|_| unassigned.len() == 1);
        code_column.or(only_column).or(default_column).or_else(|| self.find_dissimilar_column(unassigned))
    }

    /// Of exactly three `columns`, returns the one that remains when the other two have similar spellings.
    fn find_dissimilar_column(&self, columns: &[usize]) -> Option<usize> {
        let &[first, second, third] = columns else { return None };
        [(first, second, third), (first, third, second), (second, third, first)]
            .into_iter()
            .find(|&(left, right, _)| is_majority(self.iter_pairs(left, right), is_similar_pair))
            .map(|(_, _, remaining)| remaining)
    }

    /// Whether column `left` holds the targets, and column `right` the sources.
    fn is_target_first(&self, left: usize, right: usize, feature_columns: &[usize]) -> Option<bool> {
        let has_reference = self.hints.reference_layout.is_some();
        let is_first_in_reference =
            self.find_reference_column(Column::Target) < self.find_reference_column(Column::Source);
        if self.hints.expects_plain_text() {
            return Some(is_first_in_reference);
        }
        let Some(&feature_column) = feature_columns.first() else {
            let [left_has_phones, right_has_phones] =
                [left, right].map(|column| self.matches_majority(column, is_transcription));
            let is_conclusive = left_has_phones != right_has_phones && (self.rows.len() > 1 || !has_reference);
            return Some(if is_conclusive { left_has_phones } else { is_first_in_reference });
        };
        // Only correct targets are evidence. The target cells of queries may hold those, or placeholders.
        let is_evidence = |pair: &WordPair| match self.hints.mode {
            ReadMode::Gold => true,
            ReadMode::Stream => is_first_in_reference && is_similar_pair((pair.left, pair.right)),
            ReadMode::Unchecked => false,
        };
        let pairs: Vec<_> =
            self.rows.iter().filter_map(|row| create_word_pair(row, left, right)).filter(is_evidence).collect();
        let feature_set_count = self.iter_values(feature_column).collect::<HashSet<_>>().len();
        OrderEvidence::new(&pairs, feature_set_count).is_form_first(has_reference.then_some(is_first_in_reference))
    }
}

/// Returns `None` if the cell in column `left` or `right` is blank.
fn create_word_pair(row: &[String], left: usize, right: usize) -> Option<WordPair<'_>> {
    let get_word = |column: usize| row.get(column).map(|cell| cell.trim()).filter(|cell| !is_blank(cell));
    let other_columns = (0..row.len()).filter(|&column| column != left && column != right);
    let other_cells = other_columns.map(|column| row[column].trim()).collect();
    Some(WordPair { left: get_word(left)?, right: get_word(right)?, other_cells })
}

fn is_similar_pair((left, right): (&str, &str)) -> bool {
    strsim::sorensen_dice(left, right) > MIN_SIMILARITY
}
