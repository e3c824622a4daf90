//! Finds the header of a paradigm table, which may have several rows, and gives each column its labels.

use std::collections::HashSet;
use std::ops::Range;

use super::header::{ColumnKind, Precision, parse_name};
use super::hints::Hints;
use super::preamble::MAX_PREAMBLE_ROWS;
use crate::io::decode::merged_ranges::MergedRange;
use crate::io::decode::record::Record;
use crate::io::grammar_terms::{find_part_of_speech_tag, is_inflectional_label};
use crate::task::normalize_whitespace;

const MAX_HEADER_ROWS: usize = 4;

/// Whether `label` is made of grammatical terms, or of features of the reference file.
pub fn is_cell_label(label: &str, hints: &Hints) -> bool {
    let is_known = || hints.options.conventions.as_ref().is_some_and(|conventions| conventions.has_features(label));
    is_inflectional_label(label) || is_known()
}

/// Returns how reliably `name` identifies a column of lemmas, or `None` if it does not.
pub fn rank_lemma_name(name: &str) -> Option<Precision> {
    match parse_name(name) {
        Some((ColumnKind::Lemma, precision)) if precision != Precision::Ambiguous => Some(precision),
        Some((ColumnKind::Word, Precision::Exact)) => Some(Precision::Ambiguous),
        _ => (name.len() > 3 && find_part_of_speech_tag(name.trim()).is_some()).then_some(Precision::Ambiguous),
    }
}

/// Whether `cells` name a column of lemmas and several paradigm cells.
pub fn is_paradigm_header_row(cells: &[String]) -> bool {
    cells.iter().any(|cell| rank_lemma_name(cell).is_some_and(|rank| rank != Precision::Ambiguous))
        && cells.iter().filter(|cell| is_inflectional_label(cell)).count() > 1
}

/// Returns the indices of the header's rows among `records`, or `None` if no row names a lemma or paradigm cells.
pub fn find_header_rows(records: &[&Record], hints: &Hints) -> Option<Range<usize>> {
    let anchor = records.iter().take(MAX_PREAMBLE_ROWS).position(|row| is_label_row(row, hints))?;
    let mut rows = anchor..anchor + 1;
    while rows.len() < MAX_HEADER_ROWS
        && records.get(rows.end).is_some_and(|row| continues_header(&records[rows.clone()], row, hints))
    {
        rows.end += 1;
    }
    let lemma_column = find_named_lemma_column(&records[rows.clone()]).unwrap_or(0);
    while rows.len() < MAX_HEADER_ROWS
        && rows.start > 0
        && is_group_row(records[rows.start - 1], records[rows.start], lemma_column, hints)
    {
        rows.start -= 1;
    }
    Some(rows)
}

fn count_labels(row: &Record, hints: &Hints) -> usize {
    row.iter_values().filter(|(_, cell)| is_cell_label(cell, hints)).count()
}

fn find_named_lemma_column(rows: &[&Record]) -> Option<usize> {
    let mut cells = rows.iter().flat_map(|row| row.iter_values());
    cells.find(|(_, cell)| rank_lemma_name(cell).is_some()).map(|(column, _)| column)
}

/// Whether `row` names a lemma or several paradigm cells. With `--columns`, any row of several cells does.
fn is_label_row(row: &Record, hints: &Hints) -> bool {
    row.iter_values().count() > 1
        && (hints.options.columns.is_some()
            || find_named_lemma_column(&[row]).is_some()
            || count_labels(row, hints) > 1)
}

/// Whether `row`, which follows the non-empty `header`, is a header row too.
fn continues_header(header: &[&Record], row: &Record, hints: &Hints) -> bool {
    let (upper, named_column) = (header[header.len() - 1], find_named_lemma_column(header));
    let (lemma_column, label_count) = (named_column.unwrap_or(0), count_labels(row, hints));
    // Groups leave their later columns empty in the upper row.
    let is_grouped = row.iter_values().any(|(column, _)| column > lemma_column && upper.get_value(column).is_none());
    // A data row may have a few such cells too: its part of speech, its class and its list of predictions.
    let has_labels = label_count > 1 && 2 * label_count > row.iter_values().count();
    let names_lemma = |(column, cell)| {
        rank_lemma_name(cell).is_some_and(|rank| rank != Precision::Ambiguous || column == lemma_column)
    };
    let is_lower_tier = match row.get_value(lemma_column) {
        Some(cell) if named_column.is_some() => upper.get_value(lemma_column) == Some(cell),
        Some(_) => row.iter_values().any(names_lemma) && (label_count > 1 || is_grouped),
        None => has_labels || is_grouped,
    };
    let adds_labels = named_column.is_none() && has_labels && is_grouped;
    (is_lower_tier || adds_labels) && row.iter_values().count() > 1
}

/// Whether `row` labels groups of the columns of `lower`, the first header row.
fn is_group_row(row: &Record, lower: &Record, lemma_column: usize, hints: &Hints) -> bool {
    let groups: Vec<&str> =
        row.iter_values().filter(|&(column, _)| column > lemma_column).map(|(_, cell)| cell).collect();
    let has_repeats =
        lower.iter_values().map(|(_, cell)| cell).collect::<HashSet<_>>().len() < lower.iter_values().count();
    // A title may also contain a grammatical term, but it has more words.
    let is_group = |cell: &&str| is_cell_label(cell, hints) && cell.split_whitespace().count() <= 2;
    row.line + 1 == lower.line && (groups.iter().any(is_group) || (has_repeats && groups.len() > 1))
}

/// The labels above one column.
#[derive(Default)]
pub struct ColumnLabels {
    /// The distinct labels from top to bottom, each with the index of its header row.
    pub tiers: Vec<(usize, String)>,
    /// Whether an upper label is written in this column, rather than inherited from the left.
    pub starts_group: bool,
}

impl ColumnLabels {
    /// The lowest label, or `""` if there is none.
    pub fn get_name(&self) -> &str {
        self.tiers.last().map_or("", |(_, label)| label)
    }
}

/// An upper label covers its merged range. In a row without merged cells, it extends to the next label on its right.
pub fn assign_labels(header: &[&Record], merged_ranges: &[MergedRange], width: usize) -> Vec<ColumnLabels> {
    let mut columns: Vec<ColumnLabels> = (0..width).map(|_| ColumnLabels::default()).collect();
    for (tier, row) in header.iter().enumerate() {
        let spans: Vec<Range<usize>> = merged_ranges
            .iter()
            .filter(|range| range.column_span > 1 && range.rows.contains(&(row.line - 1)))
            .map(MergedRange::get_spanned_columns)
            .collect();
        let lower_rows = &header[tier + 1..];
        let mut group: Option<(usize, &str)> = None;
        for (column, labels) in columns.iter_mut().enumerate() {
            let has_lower_label = lower_rows.iter().any(|lower| lower.get_value(column).is_some());
            let is_covered = |&(first_column, _): &(usize, &str)| match spans.is_empty() {
                true => has_lower_label && !labels.starts_group,
                false => spans.iter().any(|span| span.start == first_column && span.contains(&column)),
            };
            let own_label = row.get_value(column);
            group = own_label.map(|label| (column, label)).or(group.filter(is_covered));
            if let Some(label) = group.map(|(_, label)| normalize_whitespace(label))
                && label != labels.get_name()
            {
                labels.tiers.push((tier, label));
            }
            labels.starts_group |= own_label.is_some() && !lower_rows.is_empty();
            // A label with no other beneath it names only its own column.
            let has_other_label =
                lower_rows.iter().any(|lower| lower.get_value(column).is_some_and(|cell| Some(cell) != own_label));
            if spans.is_empty() && !has_other_label {
                group = None;
            }
        }
    }
    columns
}
