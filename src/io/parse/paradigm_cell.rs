//! Parses the text of one cell of a paradigm table: its variants, remarks and marks of doubt.

use crate::io::cell_heuristics::{is_integer, is_missing_form, is_missing_value_word};
use crate::io::error::ParseErrorKind;
use crate::io::options::ReadOptions;
use crate::task::normalize_whitespace;

/// The remarks that confirm a prediction.
const CONFIRMATIONS: [&str; 3] = ["(ok)", "[ok]", "✓"];

/// The opening and the closing character of a remark, or of optional letters.
const BRACKET_PAIRS: [(char, char); 2] = [('(', ')'), ('[', ']')];

/// A tilde without spaces marks reduplication, and a slash without spaces occurs in `n/a`, so neither is among these.
const VARIANT_SEPARATORS: [&str; 5] = ["\n", " / ", ",", ";", " ~ "];

#[derive(Debug, PartialEq)]
pub enum CellContent {
    /// The form is not known yet.
    Empty,
    /// The cell has text but no usable form: a dash for a gap in the paradigm, a remark, or a doubtful form.
    Excluded,
    Forms {
        variants: Vec<String>,
        is_confirmed: bool,
    },
}

pub struct CellParser<'a> {
    pub options: &'a ReadOptions,
    /// Whether `?` is part of the table's orthography, as a glottal stop or in interrogative forms.
    pub is_question_mark_a_letter: bool,
}

impl CellParser<'_> {
    /// Punctuation that also occurs in `lemma` is part of the form.
    pub fn parse_cell(&self, cell: &str, lemma: &str) -> Result<CellContent, ParseErrorKind> {
        let text = normalize_whitespace(cell);
        if text.chars().all(|c| c == '?') || self.options.is_missing_value(&text) {
            return Ok(CellContent::Empty);
        }
        if self.options.is_literal_value(&text) {
            return Ok(CellContent::Forms { variants: vec![text], is_confirmed: false });
        }
        if is_missing_form(&text) {
            return Ok(CellContent::Excluded);
        }
        // Excel quotes a cell that has a comma even in a tab-separated file.
        let cell = cell.trim();
        let cell = cell
            .strip_prefix('"')
            .and_then(|rest| rest.strip_suffix('"'))
            .filter(|_| !lemma.contains('"'))
            .unwrap_or(cell);
        let unconfirmed = CONFIRMATIONS.iter().find_map(|mark| {
            let (rest, suffix) = cell.split_at_checked(cell.len().checked_sub(mark.len())?)?;
            suffix.eq_ignore_ascii_case(mark).then_some(rest)
        });
        let mut cell = unconfirmed.unwrap_or(cell).to_owned();
        for brackets in iter_bracket_pairs(lemma) {
            cell = remove_remarks(&cell, brackets);
        }
        for separator in VARIANT_SEPARATORS.iter().filter(|&separator| !lemma.contains(separator)) {
            cell = cell.replace(separator, "\n");
        }
        let mut parts = Vec::new();
        for part in cell.split('\n').map(normalize_whitespace) {
            // A marker stays whole, so that it is validated as in the long form.
            if lemma.contains('/') || is_missing_value_word(&part) || self.options.is_missing_value(&part) {
                parts.push(part);
            } else if has_partial_variant(&part) {
                return Err(ParseErrorKind::AbbreviatedVariant(text));
            } else {
                parts.extend(part.split('/').map(normalize_whitespace));
            }
        }
        parts.retain(|part| !is_missing_form(part) && !self.options.is_missing_value(part));
        if parts.iter().any(|part| is_affix(part, lemma)) && !parts.iter().all(|part| is_affix(part, lemma)) {
            return Err(ParseErrorKind::AbbreviatedVariant(text));
        }
        let mut variants = Vec::new();
        for form in parts
            .iter()
            .filter(|part| !self.is_doubtful(part, lemma))
            .flat_map(|part| expand_optional_letters(part, lemma))
        {
            if !variants.contains(&form) {
                variants.push(form);
            }
        }
        Ok(match variants.is_empty() {
            true => CellContent::Excluded,
            false => CellContent::Forms { variants, is_confirmed: unconfirmed.is_some() },
        })
    }

    /// Whether `form` is starred as ungrammatical, or has a question mark.
    fn is_doubtful(&self, form: &str, lemma: &str) -> bool {
        (form.starts_with('*') && !lemma.starts_with('*'))
            || form.ends_with(" ?")
            || (!self.is_question_mark_a_letter && (form.starts_with('?') || form.ends_with('?')))
    }
}

/// Iterates over the pairs of brackets that are not part of the spelling of `lemma`.
fn iter_bracket_pairs(lemma: &str) -> impl Iterator<Item = (char, char)> {
    BRACKET_PAIRS.into_iter().filter(move |&(open, _)| !lemma.contains(open))
}

/// Removes each bracketed text that is not attached to a word, and each footnote such as `[1]`.
/// `(?)` leaves its question mark.
fn remove_remarks(cell: &str, (open, close): (char, char)) -> String {
    let (mut output, mut rest) = (String::new(), cell);
    while let Some((before, inner)) = rest.split_once(open)
        && let Some((remark, after)) = inner.split_once(close)
    {
        output += before;
        let is_attached = output.ends_with(|c: char| !c.is_whitespace()) || after.starts_with(char::is_alphanumeric);
        if remark.trim() == "?" {
            output += " ?";
        } else if is_attached && !(open == '[' && is_integer(remark)) {
            output += &format!("{open}{remark}{close}");
        }
        rest = after;
    }
    output + rest
}

/// Expands `talo(m)` to `talom` and `talo`.
fn expand_optional_letters(form: &str, lemma: &str) -> Vec<String> {
    let expand_pair = |(open, close): (char, char)| {
        let (before, rest) = form.split_once(open)?;
        let (optional, after) = rest.split_once(close).filter(|(_, after)| !after.contains(open))?;
        Some(vec![[before, optional, after].concat(), [before, after].concat()])
    };
    iter_bracket_pairs(lemma).find_map(expand_pair).unwrap_or_else(|| vec![form.into()])
}

fn is_affix(text: &str, lemma: &str) -> bool {
    (text.starts_with('-') && !lemma.starts_with('-')) || (text.ends_with('-') && !lemma.ends_with('-'))
}

/// Whether a slash applies to only a part of the form, as in `cantado/a` and `has/have gone`.
fn has_partial_variant(variants: &str) -> bool {
    let measure_text = |text: &str| (text.split_whitespace().count(), text.trim().chars().count());
    let sizes: Vec<_> = variants.split('/').map(measure_text).filter(|&(word_count, _)| word_count > 0).collect();
    sizes.windows(2).any(|pair| pair[0].0 != pair[1].0 || 3 * pair[0].1.min(pair[1].1) <= pair[0].1.max(pair[1].1))
}
