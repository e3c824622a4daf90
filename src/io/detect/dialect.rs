//! Detects the dialect of a text file from a sample of its lines.

use super::header::is_header;
use super::hints::Hints;
use super::paradigm_header::is_paradigm_header_row;
use super::preamble::MAX_PREAMBLE_ROWS;
use crate::io::cell_heuristics::{
    could_be_phones, is_blank, is_decimal, is_feature_list, is_feature_set, is_majority, is_number, is_spaced_phones,
};
use crate::io::decode::dialect::{Dialect, split_first_word, strip_count};
use crate::io::error::ParseErrorKind;
use crate::io::layout::{Column, Phones, Separator};
use crate::io::schema::ReadMode;

/// Counts the lines of earlier samples. On a pipe each line is a sample, and only these counts give it context.
#[derive(Default)]
pub struct LineHistory {
    line_count: usize,
    /// The lines whose text after the source is, or may be, a second cell.
    splittable_count: usize,
    /// Whether the first sample was a frequency list.
    has_counts: bool,
}

impl LineHistory {
    /// Whether `line` is the first of a word list and ends in a number, so that only later lines can show what that is.
    pub fn needs_lookahead(&self, line: &str, hints: &Hints) -> bool {
        let is_ambiguous = hints.is_word_list() && hints.options.columns.is_none() && !line.contains('\t');
        self.line_count == 0 && is_ambiguous && strip_count(line).is_some()
    }
}

/// `lines` must contain no blank line and no comment. They are added to `history`.
pub fn detect_dialect(
    lines: &[&str],
    has_csv_extension: bool,
    hints: &Hints,
    history: &mut LineHistory,
) -> Result<Dialect, ParseErrorKind> {
    if is_majority(lines, |line| is_festival_entry(line)) {
        return Err(ParseErrorKind::FestivalLexicon);
    }
    if !hints.expects_plain_text() && is_dictionary_with_phrases(lines) {
        return Ok(detect_dictionary_format(lines));
    }
    let tabbed_lines: Vec<_> = lines.iter().filter(|line| line.contains('\t')).collect();
    if tabbed_lines.len() * 4 >= lines.len() {
        let is_quoted = |cell: &&str| cell.len() > 1 && cell.starts_with('"') && cell.ends_with('"');
        let has_quoting =
            !tabbed_lines.is_empty() && tabbed_lines.iter().all(|line| line.split('\t').filter(is_quoted).count() > 1);
        return Ok(if has_quoting { Dialect::with_quoting(b'\t') } else { Dialect::Tsv });
    }
    if !hints.expects_plain_text() && is_majority(lines, |line| ends_with_features(line)) {
        // A lemma or a form may contain a space, so only `lemma features` is unambiguous.
        return match lines.iter().find(|line| line.split_whitespace().count() > 2) {
            Some(line) => Err(ParseErrorKind::SpaceSeparatedColumns((*line).into())),
            None => Ok(detect_dictionary_format(lines)),
        };
    }
    // A single query such as `1,000` is one source, not two cells.
    let may_be_one_source = lines.len() == 1
        && !has_csv_extension
        && hints.is_word_list()
        && hints.options.columns.as_ref().is_none_or(|columns| columns.roles.len() == 1);
    Ok(match detect_csv_delimiter(lines, may_be_one_source) {
        Some(delimiter) => Dialect::with_quoting(delimiter),
        None if has_csv_extension => Dialect::with_quoting(b','),
        None if hints.is_word_list() => detect_word_list_dialect(lines, hints, history)?,
        None => detect_space_dialect(lines, hints),
    })
}

/// Like `detect_space_dialect`, but fails where the end of a line could be either a second cell or part of the word.
fn detect_word_list_dialect(
    lines: &[&str],
    hints: &Hints,
    history: &mut LineHistory,
) -> Result<Dialect, ParseErrorKind> {
    /// A single line that ends in a number may be a name such as `route 66`.
    const MIN_FREQUENCY_LIST_LENGTH: usize = 2;
    let has_count = |line: &str| strip_count(line).is_some();
    let dialect = detect_space_dialect(lines, hints);
    match hints.options.columns.as_ref().map(|columns| &columns.roles[..]) {
        Some([_]) => return Ok(Dialect::Tsv),
        Some(roles) if roles.contains(&Some(Column::Target)) => return Ok(detect_dictionary_format(lines)),
        Some(_) if lines.iter().any(|line| has_count(line)) => return Ok(Dialect::WordCounts),
        Some(_) => return Ok(dialect),
        None => {}
    }
    let is_dictionary = matches!(dialect, Dialect::Dictionary { .. });
    let &[line] = lines else {
        let counted_line_count = lines.iter().filter(|line| has_count(line)).count();
        let is_frequency_list = lines.len() >= MIN_FREQUENCY_LIST_LENGTH && 10 * counted_line_count >= 9 * lines.len();
        (history.line_count, history.has_counts) = (lines.len(), is_frequency_list);
        return match lines.iter().find(|line| has_count(line)) {
            Some(line) if matches!(dialect, Dialect::WordCounts) && !is_frequency_list => {
                Err(ParseErrorKind::AmbiguousWordEnd((*line).into()))
            }
            _ => Ok(dialect),
        };
    };
    // Unspaced phones look like the second word of a phrase, while spaced phones identify a dictionary entry.
    let has_joined_phones = hints.reference_layout.as_ref().is_some_and(|layout| layout.phones == Phones::Joined);
    let is_entry = is_dictionary && !(has_joined_phones && hints.mode == ReadMode::Stream);
    let has_csv_count = line.rsplit_once([',', ';']).is_some_and(|(word, count)| !is_number(word) && is_number(count));
    let has_phones = !hints.expects_plain_text() && is_spaced_phones(split_first_word(line).1);
    let is_splittable = is_dictionary || has_count(line) || has_csv_count || has_phones;
    history.line_count += 1;
    history.splittable_count += usize::from(is_splittable);
    // In a file, such lines are split if they are the majority. A first line such as `u s a` is never split.
    let could_be_split = is_splittable
        && 2 * history.splittable_count > history.line_count
        && (history.line_count > 1 || !matches!(dialect, Dialect::Tsv));
    match () {
        () if history.has_counts && has_count(line) => Ok(Dialect::WordCounts),
        () if is_entry => Ok(dialect),
        () if could_be_split => Err(ParseErrorKind::AmbiguousWordEnd(line.into())),
        () => Ok(Dialect::Tsv),
    }
}

/// For lines with no other delimiter, decides whether spaces separate cells or are part of the source.
fn detect_space_dialect(lines: &[&str], hints: &Hints) -> Dialect {
    let remainders = lines.iter().map(|line| split_first_word(line).1);
    let is_dictionary = match &hints.reference_layout {
        _ if hints.expects_plain_text() => false,
        Some(layout) if layout.task.has_features => is_majority(remainders, is_feature_set),
        // A single line such as `vitamin B C` may be a phrase rather than a word and its phones.
        Some(layout) if layout.separator == Separator::Tab => {
            lines.len() > 1 && is_majority(remainders, is_spaced_phones)
        }
        Some(layout) if layout.phones == Phones::Joined => {
            is_majority(lines, |line| !is_blank(split_first_word(line).1) && strip_count(line).is_none())
        }
        Some(_) => is_majority(remainders.filter(|rest| !is_blank(rest) && !is_number(rest)), could_be_phones),
        None => !is_majority(remainders, is_number),
    };
    match is_dictionary {
        true => detect_dictionary_format(lines),
        false if is_majority(lines, |line| strip_count(line).is_some()) => Dialect::WordCounts,
        false => Dialect::Tsv,
    }
}

/// Features also contain commas and semicolons. Prefers the delimiter that yields a header, and then the one that
/// yields more cells of plain text. With `requires_phones`, the second cell of a data row must be spaced phones.
fn detect_csv_delimiter(lines: &[&str], requires_phones: bool) -> Option<u8> {
    let score_delimiter = |delimiter: u8| {
        lines.iter().find(|line| line.contains(char::from(delimiter)))?;
        let mut dialect = Dialect::with_quoting(delimiter);
        let rows: Vec<_> = lines.iter().filter_map(|line| dialect.split_line(line)).collect();
        let has_header = rows.iter().take(MAX_PREAMBLE_ROWS).any(|row| is_header(row) || is_paradigm_header_row(row));
        let is_split = |row: &Vec<String>| row.get(1).is_some_and(|cell| !requires_phones || is_spaced_phones(cell));
        let is_plain_text = |cell: &&String| !cell.contains([',', ';']) && !is_feature_set(cell);
        let plain_cell_count = rows.iter().flatten().filter(is_plain_text).count();
        (has_header || is_majority(&rows, is_split)).then_some(((has_header, plain_cell_count), delimiter))
    };
    let candidates = [b';', b','].into_iter().filter_map(score_delimiter);
    candidates.max_by_key(|&(score, _)| score).map(|(_, delimiter)| delimiter)
}

fn detect_dictionary_format(lines: &[&str]) -> Dialect {
    let has_two_spaces = is_majority(lines, |line| split_first_word(line).1.starts_with(' '));
    let count_leading_numbers = |line: &&str| {
        let mut inner_tokens = split_first_word(line).1.split_whitespace();
        inner_tokens.next_back();
        inner_tokens.take_while(|token| is_number(token)).count()
    };
    // `1` is both a probability and an X-SAMPA phone, so a column of numbers needs many rows or a decimal.
    let is_conclusive =
        lines.len() >= 10 || lines.iter().any(|line| line.split_whitespace().nth(1).is_some_and(is_decimal));
    Dialect::Dictionary {
        separator: if has_two_spaces { Separator::TwoSpaces } else { Separator::Space },
        probability_count: lines.iter().map(count_leading_numbers).min().filter(|_| is_conclusive).unwrap_or(0),
    }
}

/// Whether `line` is a Scheme list such as `("word" nil (...))`.
fn is_festival_entry(line: &str) -> bool {
    let line = line.trim();
    line.strip_prefix('(').is_some_and(|list| list.trim_start().starts_with('"')) && line.ends_with("))")
}

/// Whether only the sources that contain a space are followed by a tab, which is how `Writer` writes a dictionary.
fn is_dictionary_with_phrases(lines: &[&str]) -> bool {
    let (tabbed_lines, untabbed_lines): (Vec<&str>, Vec<&str>) = lines.iter().partition(|line| line.contains('\t'));
    let is_phrase_entry = |line: &&str| {
        line.split_once('\t').is_some_and(|(word, rest)| {
            word.trim().contains(char::is_whitespace) && !is_blank(rest) && !is_number(rest) && !is_feature_list(rest)
        })
    };
    !tabbed_lines.is_empty()
        && !untabbed_lines.is_empty()
        && tabbed_lines.iter().all(is_phrase_entry)
        && untabbed_lines.iter().all(|line| !is_blank(split_first_word(line).1))
}

/// Whether `line` is a space-separated inflection row, such as `kala N;PL`.
fn ends_with_features(line: &str) -> bool {
    line.trim().rsplit_once(' ').is_some_and(|(words, last_token)| {
        let has_feature_case = last_token.contains('=') || !last_token.contains(char::is_lowercase);
        !words.contains([',', ';', '"']) && is_feature_list(last_token) && has_feature_case && last_token.is_ascii()
    })
}
