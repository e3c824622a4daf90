//! Splits a line of text into cells.

use csv_core::{ReadRecordResult, ReaderBuilder};

use crate::io::cell_heuristics::{is_blank, is_decimal, is_number, is_spaced_phones};
use crate::io::formula_escape::unescape_formula;
use crate::io::layout::Separator;

pub enum Dialect {
    /// Tab-separated cells without quoting.
    Tsv,
    /// Cells with CSV quoting.
    Quoted { delimiter: u8, parser: Box<csv_core::Reader> },
    /// A word, at least `probability_count` numbers, and phones, all separated by spaces.
    Dictionary { separator: Separator, probability_count: usize },
    /// A word and its frequency, separated by a space.
    WordCounts,
}

impl Dialect {
    pub fn with_quoting(delimiter: u8) -> Self {
        Self::Quoted { delimiter, parser: Box::new(ReaderBuilder::new().delimiter(delimiter).build()) }
    }

    /// Returns the cells of `line`, or `None` if it ends inside a quoted cell.
    pub fn split_line(&mut self, line: &str) -> Option<Vec<String>> {
        match self {
            Self::Quoted { delimiter, parser } => split_quoted_line(parser, line, *delimiter != b'\t'),
            Self::Dictionary { probability_count, .. } if !line.trim().contains('\t') => {
                Some(split_dictionary_line(line, *probability_count))
            }
            Self::WordCounts if !line.contains('\t') => Some(vec![strip_count(line).unwrap_or(line).into()]),
            _ => Some(split_tsv_line(line)),
        }
    }

    pub fn is_csv(&self) -> bool {
        matches!(self, Self::Quoted { delimiter: b',' | b';', .. })
    }

    pub fn get_delimiter_name(&self) -> &'static str {
        match self {
            Self::Quoted { delimiter: b',', .. } => "comma",
            Self::Quoted { delimiter: b';', .. } => "semicolon",
            Self::Tsv | Self::Quoted { .. } => "tab",
            Self::Dictionary { .. } | Self::WordCounts => "space",
        }
    }
}

/// Whether `line` is a comment, a Markdown code fence, or Excel's `sep=;` directive.
/// `#tag`, `;SEMI-COLON` and a `#` followed by its phones are lexicon entries.
pub fn is_comment(line: &str) -> bool {
    let line = line.trim_end();
    let matches_after = |prefix, predicate: fn(&str) -> bool| line.strip_prefix(prefix).is_some_and(predicate);
    matches_after(";;;", |rest| !rest.contains(';') || rest.starts_with(' '))
        || matches_after("# ", |rest| !rest.contains('\t') && !is_spaced_phones(rest))
        || matches_after("```", |rest| rest.chars().all(char::is_alphabetic))
        || matches_after("sep=", |rest| ["", ",", ";"].contains(&rest))
}

/// Whether `line` has only number signs. Such a line is a word in a word list, and a comment elsewhere.
pub fn is_empty_comment(line: &str) -> bool {
    line.trim().chars().all(|c| c == '#')
}

/// Returns the first word of `line`, and the text after the one whitespace character that ends it.
pub fn split_first_word(line: &str) -> (&str, &str) {
    line.trim_start().split_once(char::is_whitespace).unwrap_or((line, ""))
}

/// Returns the text before a trailing number, or `None` if `line` has no such number.
pub fn strip_count(line: &str) -> Option<&str> {
    let (word, last_token) = line.trim_end().rsplit_once(char::is_whitespace)?;
    (is_number(last_token) && !is_blank(word)).then_some(word)
}

/// Returns the phones after the bracketed output symbol of an HTK entry, `WORD [OUTPUT] phones`.
fn strip_output_symbol(after_word: &str) -> Option<&str> {
    let (symbol, phones) = split_first_word(after_word);
    let phones = phones.trim_start();
    (symbol.starts_with('[') && symbol.ends_with(']') && !phones.is_empty() && !phones.starts_with(['[', '#']))
        .then_some(phones)
}

/// Returns two cells: the word, and its phones. A leading probability stays in the second cell.
fn split_dictionary_line(line: &str, probability_count: usize) -> Vec<String> {
    let (word, rest) = split_first_word(line);
    let rest = strip_output_symbol(rest).unwrap_or(rest);
    let tokens = rest.split_whitespace().take_while(|&token| token != "#");
    let phones: Vec<_> = tokens.skip(probability_count).filter(|token| !is_decimal(token)).collect();
    let probability = rest.split_whitespace().next().filter(|token| is_decimal(token) && !phones.is_empty());
    vec![word.into(), probability.into_iter().chain(phones).collect::<Vec<_>>().join(" ")]
}

fn split_tsv_line(line: &str) -> Vec<String> {
    // Brackets may also enclose a transcription, so an HTK output symbol must be empty or equal to the word.
    let htk_entry = line.split_once('\t').and_then(|(word, rest)| {
        let symbol = rest.trim_start().strip_prefix('[')?.split_once(']')?.0;
        let phones = strip_output_symbol(rest).filter(|phones| is_spaced_phones(phones))?;
        (symbol.is_empty() || symbol.eq_ignore_ascii_case(word.trim())).then(|| format!("{word}\t{phones}"))
    });
    htk_entry.as_deref().unwrap_or(line).split('\t').map(String::from).collect()
}

fn split_quoted_line(parser: &mut csv_core::Reader, line: &str, has_formula_escapes: bool) -> Option<Vec<String>> {
    let line = format!("{line}\n");
    let (mut bytes, mut end_offsets) = (vec![0; line.len()], vec![0; line.len()]);
    parser.reset();
    let (result, _, _, cell_count) = parser.read_record(line.as_bytes(), &mut bytes, &mut end_offsets);
    let mut start = 0;
    let decode_cell = |&end: &usize| {
        let cell = String::from_utf8_lossy(&bytes[std::mem::replace(&mut start, end)..end]);
        if has_formula_escapes { unescape_formula(&cell).to_owned() } else { cell.into_owned() }
    };
    (result == ReadRecordResult::Record).then(|| end_offsets[..cell_count].iter().map(decode_cell).collect())
}
