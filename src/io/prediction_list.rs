//! The `model-labelled` column of a filled paradigm table, which lists the predictions in each row.
//!
//! The list is plain text, so it survives sorting and a change of file format. It repeats each form, so a cell that the
//! user has corrected no longer matches its entry, and is gold.

use unicode_normalization::UnicodeNormalization;

use super::cell_heuristics::{is_blank, is_decimal};
use super::error::ParseErrorKind;
use super::origin::GOLD;
use crate::task::{Item, normalize_whitespace};

pub const ENTRY_SEPARATOR: &str = " | ";

/// Returns the features by which an entry matches the column with `label`.
pub fn compute_cell_key(label: &str) -> Vec<String> {
    Item::new("", &escape_label(label)).features
}

/// Returns the text by which an entry matches `form`.
pub fn compute_form_key(form: &str) -> String {
    escape_separator(&normalize_whitespace(form)).nfd().collect()
}

fn escape_separator(text: &str) -> String {
    text.replace('|', "¦")
}

fn escape_label(label: &str) -> String {
    escape_separator(label).replace(':', "·")
}

/// Returns an entry such as `1SG.PST: pilalam`.
pub fn format_entry(label: &str, form: &str, confidence: Option<&str>) -> String {
    let suffix = confidence.map_or(String::new(), |confidence| format!(" ({confidence})"));
    format!("{}: {}{suffix}", escape_label(label), escape_separator(form))
}

/// Returns the label and the form of each entry in `cell`. `gold` and `ok` stand for an empty list.
pub fn parse_entries(cell: &str) -> Result<Vec<(&str, &str)>, ParseErrorKind> {
    if [GOLD, "ok"].iter().any(|marker| cell.trim().eq_ignore_ascii_case(marker)) {
        return Ok(Vec::new());
    }
    fn parse_entry(entry: &str) -> Result<(&str, &str), ParseErrorKind> {
        let (label, text) =
            entry.trim().split_once(':').ok_or_else(|| ParseErrorKind::InvalidPredictionList(entry.trim().into()))?;
        let parts = text.strip_suffix(')').and_then(|prefix| prefix.rsplit_once(" ("));
        let form = parts.filter(|(_, confidence)| is_decimal(confidence)).map_or(text, |(form, _)| form);
        Ok((label, form.trim()))
    }
    cell.split('|').filter(|entry| !is_blank(entry)).map(parse_entry).collect()
}
