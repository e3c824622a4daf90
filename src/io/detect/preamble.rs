//! Detects the preamble: the title rows and the header that precede the data.

use super::header::{Header, is_header, is_query_header, is_source_name, is_string_header};
use super::hints::Hints;
use crate::io::cell_heuristics::{
    are_unrelated, has_several_features, is_blank, is_feature_list, is_feature_set, is_majority, is_number,
    is_spaced_phones,
};
use crate::io::decode::record::Record;
use crate::io::origin::is_origin_marker;
use crate::io::phones::split_phones;
use crate::io::schema::ColumnIndices;

/// The number of leading rows that are searched for a header.
pub const MAX_PREAMBLE_ROWS: usize = 20;

pub struct Preamble {
    /// The number of rows before the header, or before the data if there is no header.
    pub title_count: usize,
    pub has_header: bool,
}

/// Titles without a header, and headers of unknown names, are detected only in gold files. Other files are too
/// irregular, and each of their rows must produce a prediction or an error.
pub fn detect_preamble(rows: &[&Record], is_spreadsheet: bool, hints: &Hints) -> Preamble {
    let mut leading_rows = rows.iter().take_while(|row| !is_data_row(row));
    let has_task_names =
        |cells| hints.get_expected_task().and_then(|task| Header::from_task_names(cells, task)).is_some();
    if let Some(title_count) = leading_rows.position(|row| is_header(&row.cells) || has_task_names(&row.cells)) {
        return Preamble { title_count, has_header: true };
    }
    let has_query_header =
        !hints.is_gold() && hints.expects_features() && rows.first().is_some_and(|row| is_query_header(&row.cells));
    let feature_columns = hints.options.columns.as_ref().map(ColumnIndices::from_roles).unwrap_or_default().features;
    if has_query_header || starts_with_feature_names(rows, &feature_columns) {
        return Preamble { title_count: 0, has_header: true };
    }
    let starts_with_string_header =
        |rows: &[&Record]| !hints.expects_features() && rows.len() > 1 && is_string_header(&rows[0].cells);
    if hints.is_gold() {
        let title_count = count_titles(rows);
        let rows = &rows[title_count..];
        let has_header =
            starts_with_unknown_header(rows) || starts_with_string_header(rows) || starts_with_proper_names(rows);
        return Preamble { title_count, has_header };
    }
    let has_header = starts_with_string_header(rows)
        || (is_spreadsheet && rows.len() > 1 && is_source_name(&rows[0].cells[0]) && !is_data_row(rows[0]));
    Preamble { title_count: 0, has_header }
}

/// A title is a row with one cell. In a lexicon a word without phones is too, so there a title must also be
/// followed by a blank line, or contain a space when no word does.
fn count_titles(rows: &[&Record]) -> usize {
    let is_candidate = |row: &&&Record| iter_values(row).count() == 1 && !iter_values(row).any(is_data_cell);
    let (titles, data_rows) = rows.split_at(rows.iter().take_while(is_candidate).count());
    let (Some(last_title), Some(first_row)) = (titles.last(), data_rows.first()) else {
        return 0;
    };
    let has_space = |row: &&Record| row.cells[0].trim().contains(' ');
    let is_distinct =
        first_row.line > last_title.line + 1 || (titles.iter().all(has_space) && !data_rows.iter().any(has_space));
    if is_distinct || iter_values(first_row).any(is_feature_list) { titles.len() } else { 0 }
}

/// Whether the first row is the only one with a word in a column of features or phones, as a header in another
/// language is.
fn starts_with_unknown_header(rows: &[&Record]) -> bool {
    let [first_row, other_rows @ ..] = rows else {
        return false;
    };
    let has_features = is_majority(other_rows, |row| iter_values(row).any(has_several_features));
    let is_word =
        |cell: &str| cell == "IPA" || (split_phones(cell).len() > 3 && !is_number(cell) && !is_origin_marker(cell));
    // A word in any other column is not evidence, because a data row may have a label there.
    let has_codes = |cell: &String| has_several_features(cell) || is_spaced_phones(cell);
    let code_columns: Vec<usize> = (0..first_row.cells.len())
        .filter(|&index| is_majority(other_rows, |row| row.cells.get(index).is_some_and(has_codes)))
        .collect();
    let resembles_header = |row: &Record| {
        !is_data_row(row)
            && iter_values(row).count() > 1
            && code_columns.iter().filter_map(|&index| row.cells.get(index)).any(|cell| is_word(cell.trim()))
            && !(has_features && iter_values(row).any(is_feature_set))
    };
    other_rows.len() > 2
        && resembles_header(first_row)
        && (has_features || is_majority(other_rows, |row| is_data_row(row)))
        && !other_rows.iter().any(|row| resembles_header(row))
}

/// Whether the first row has two unrelated words, such as names of languages, that differ from all other rows: either
/// a column has no other Latin letter, or no other cell starts with a capital.
fn starts_with_proper_names(rows: &[&Record]) -> bool {
    const MIN_NAME_LENGTH: usize = 4;
    let [first_row, other_rows @ ..] = rows else { return false };
    let [left, right] = &first_row.cells[..] else { return false };
    let has_latin_letter = |cell: &str| cell.contains(|c: char| c.is_ascii_alphabetic());
    let is_capitalized = |cell: &str| cell.starts_with(char::is_uppercase);
    let is_name = |cell: &&String| {
        cell.chars().count() >= MIN_NAME_LENGTH
            && cell.contains(|c: char| c.is_ascii_lowercase())
            && cell.chars().all(|c| c.is_ascii_alphabetic() || c == ' ')
    };
    let has_other_script =
        |column: usize| other_rows.iter().all(|row| row.get_value(column).is_some_and(|cell| !has_latin_letter(cell)));
    let is_only_capitalized_row = iter_values(first_row).all(is_capitalized)
        && !other_rows.iter().any(|row| iter_values(row).any(is_capitalized));
    other_rows.len() > 2
        && !is_data_row(first_row)
        && [left, right].iter().all(is_name)
        && are_unrelated(&left.to_lowercase(), &right.to_lowercase())
        && (is_only_capitalized_row || (0..2).any(has_other_script))
}

/// Whether the first row looks like a header of `feature_columns`: none of its cells recurs in its column, and at least
/// one is an ordinary word in a column of feature codes.
fn starts_with_feature_names(rows: &[&Record], feature_columns: &[usize]) -> bool {
    let [first_row, other_rows @ ..] = rows else { return false };
    let get_cell = |row: &Record, column: usize| row.cells.get(column).map_or("", |cell| cell.trim()).to_owned();
    let is_unique = |&column: &usize| other_rows.iter().all(|row| get_cell(row, column) != get_cell(first_row, column));
    let is_word_above_codes = |&column: &usize| {
        let is_code = |cell: String| is_feature_set(&cell) || is_number(&cell);
        let name = get_cell(first_row, column);
        !is_blank(&name) && !is_code(name) && is_majority(other_rows, |row| is_code(get_cell(row, column)))
    };
    iter_values(first_row).count() > 1
        && feature_columns.iter().all(is_unique)
        && feature_columns.iter().any(is_word_above_codes)
}

fn is_data_cell(cell: &str) -> bool {
    is_feature_list(cell) || is_spaced_phones(cell)
}

fn is_data_row(row: &Record) -> bool {
    iter_values(row).count() > 1 && iter_values(row).any(is_data_cell)
}

/// Iterates over the trimmed, non-blank cells of `row`.
fn iter_values(row: &Record) -> impl Iterator<Item = &str> {
    row.iter_values().map(|(_, cell)| cell)
}
