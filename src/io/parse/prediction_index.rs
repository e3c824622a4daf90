//! Matches the entries of a paradigm table's `model-labelled` column with its cells.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::io::decode::record::Record;
use crate::io::decode::typed_cells::format_column_name;
use crate::io::detect::ParadigmSchema;
use crate::io::error::ParseErrorKind;
use crate::io::prediction_list::{compute_cell_key, compute_form_key, parse_entries};

/// A cell index is an index into `ParadigmSchema::cell_columns`.
#[derive(Default)]
pub struct PredictionIndex {
    /// The form of each entry that its cell still has, by line number and cell index.
    matched_forms: HashMap<(usize, usize), String>,
    /// The cell index and the form of the other entries. They match in any row, since the user may have sorted the
    /// table without the column.
    unmatched_forms: HashSet<(usize, String)>,
    /// Whether the letter case of the table has changed, so that a difference in case is not a correction.
    ignores_case: bool,
}

/// The record and the form of an entry.
type Entry<'a> = (&'a Record, &'a str);

impl PredictionIndex {
    /// An error comes with its line number.
    pub fn new(records: &[&Record], schema: &ParadigmSchema) -> Result<Self, (usize, ParseErrorKind)> {
        let mut entries_by_label: BTreeMap<&str, Vec<Entry>> = BTreeMap::new();
        for &record in records {
            for list in schema.prediction_columns.iter().filter_map(|&column| record.get_value(column)) {
                for (label, form) in parse_entries(list).map_err(|kind| (record.line, kind))? {
                    entries_by_label.entry(label).or_default().push((record, form));
                }
            }
        }
        if entries_by_label.is_empty() {
            return Ok(Self::default());
        }
        let columns = ColumnForms::new(records, schema);
        let entries = columns.resolve_labels(&entries_by_label)?;
        let mut index = Self { ignores_case: columns.is_case_changed(&entries), ..Self::default() };
        for (cell_index, (record, form)) in entries {
            let (key, cell) = (index.compute_key(form), record.get_value(schema.cell_columns[cell_index].0));
            if cell.is_some_and(|cell| index.compute_key(cell) == key) {
                index.matched_forms.insert((record.line, cell_index), key);
            } else {
                index.unmatched_forms.insert((cell_index, key));
            }
        }
        Ok(index)
    }

    fn compute_key(&self, form: &str) -> String {
        if self.ignores_case { fold_case(&compute_form_key(form)) } else { compute_form_key(form) }
    }

    /// Whether `form`, in the given cell, is a prediction.
    pub fn contains(&self, line: usize, cell_index: usize, form: &str) -> bool {
        self.matched_forms.get(&(line, cell_index)).is_some_and(|key| *key == self.compute_key(form))
            || (!self.unmatched_forms.is_empty()
                && self.unmatched_forms.contains(&(cell_index, self.compute_key(form))))
    }
}

/// `text` is in NFD. Converting to uppercase first equates `ß` with `SS`.
fn fold_case(text: &str) -> String {
    text.to_uppercase().to_lowercase().replace("i\u{307}", "i")
}

/// Returns the key of `cell` without a trailing remark.
fn compute_bare_key(cell: &str) -> String {
    let remark_index = [" (", " ["].iter().filter_map(|bracket| cell.find(bracket)).min();
    compute_form_key(&cell[..remark_index.unwrap_or(cell.len())])
}

/// The forms of each column, which show how the user has edited the table as a whole.
struct ColumnForms<'a> {
    schema: &'a ParadigmSchema,
    /// The cell index and the key of each form.
    exact_keys: HashSet<(usize, String)>,
    /// The cell indices in which each case-folded key occurs.
    indices_by_folded_key: HashMap<String, HashSet<usize>>,
}

impl<'a> ColumnForms<'a> {
    fn new(records: &[&Record], schema: &'a ParadigmSchema) -> Self {
        let mut forms = Self { schema, exact_keys: HashSet::new(), indices_by_folded_key: HashMap::new() };
        for (cell_index, &(column, _)) in schema.cell_columns.iter().enumerate() {
            for key in records.iter().filter_map(|record| record.get_value(column)).map(compute_bare_key) {
                forms.indices_by_folded_key.entry(fold_case(&key)).or_default().insert(cell_index);
                forms.exact_keys.insert((cell_index, key));
            }
        }
        forms
    }

    /// Returns each entry with its cell index, except the entries of a deleted column.
    fn resolve_labels<'b>(
        &self,
        entries_by_label: &BTreeMap<&str, Vec<Entry<'b>>>,
    ) -> Result<Vec<(usize, Entry<'b>)>, (usize, ParseErrorKind)> {
        let labels = || self.schema.cell_columns.iter().map(|(_, label)| label);
        let exact_indices: HashMap<_, usize> = labels().map(|label| compute_cell_key(label)).zip(0..).collect();
        let compute_uppercase_key = |label: &str| compute_cell_key(&label.to_uppercase());
        let uppercase_indices: HashMap<_, usize> =
            labels().map(|label| compute_uppercase_key(label)).zip(0..).collect();
        let find_index = |label: &str| {
            let exact_index = exact_indices.get(&compute_cell_key(label));
            exact_index.or_else(|| uppercase_indices.get(&compute_uppercase_key(label))).copied()
        };
        let used_indices: HashSet<usize> = entries_by_label.keys().filter_map(|label| find_index(label)).collect();
        let mut resolved_entries = Vec::new();
        for (label, entries) in entries_by_label {
            let cell_index = match find_index(label) {
                None => self.find_renamed_column(label, entries, &used_indices)?,
                cell_index => cell_index,
            };
            resolved_entries.extend(entries.iter().filter_map(|&entry| Some((cell_index?, entry))));
        }
        Ok(resolved_entries)
    }

    /// Returns the cell index, outside `used_indices`, that has most forms of `entries`: in their own rows, or else in
    /// any row. Fails if several have as many, or if the best has fewer than half.
    fn find_renamed_column(
        &self,
        label: &str,
        entries: &[Entry],
        used_indices: &HashSet<usize>,
    ) -> Result<Option<usize>, (usize, ParseErrorKind)> {
        let mut match_counts: BTreeMap<usize, (usize, usize)> = BTreeMap::new();
        for (record, form) in entries {
            let key = fold_case(&compute_bare_key(form));
            for &cell_index in self.indices_by_folded_key.get(&key).into_iter().flatten() {
                if !used_indices.contains(&cell_index) {
                    let cell = record.get_value(self.schema.cell_columns[cell_index].0);
                    let (own_row_count, any_row_count) = match_counts.entry(cell_index).or_default();
                    *own_row_count += usize::from(cell.is_some_and(|cell| fold_case(&compute_bare_key(cell)) == key));
                    *any_row_count += 1;
                }
            }
        }
        let Some(&best_counts @ (_, any_row_count)) = match_counts.values().max() else { return Ok(None) };
        match_counts.retain(|_, counts| *counts == best_counts);
        if match_counts.len() == 1 && 2 * any_row_count >= entries.len() {
            return Ok(match_counts.into_keys().next());
        }
        let references: Vec<_> =
            match_counts.keys().map(|&index| format_column_name(self.schema.cell_columns[index].0)).collect();
        let kind = ParseErrorKind::UnknownPredictionLabel { label: label.into(), references: references.join(" or ") };
        Err((entries[0].0.line, kind))
    }

    /// Whether more of `entries` differ from a form of their column only in letter case than equal one.
    /// One such entry among several is a correction.
    fn is_case_changed(&self, entries: &[(usize, Entry)]) -> bool {
        let (mut exact_count, mut folded_count) = (0, 0);
        for &(cell_index, (_, form)) in entries {
            let key = compute_bare_key(form);
            let indices = self.indices_by_folded_key.get(&fold_case(&key));
            if self.exact_keys.contains(&(cell_index, key)) {
                exact_count += 1;
            } else if indices.is_some_and(|indices| indices.contains(&cell_index)) {
                folded_count += 1;
            }
        }
        folded_count > exact_count && folded_count >= entries.len().min(2)
    }
}
