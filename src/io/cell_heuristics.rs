//! Heuristics that classify the text of one cell. A single cell is weak evidence, so callers take a majority
//! over a column.

use unicode_normalization::UnicodeNormalization;

use super::phones::{split_phones, strip_brackets};
use crate::task::{is_gloss, normalize_whitespace};

/// Whether `predicate` holds for more than half of `items`. False if there are none.
pub fn is_majority<T>(items: impl IntoIterator<Item = T>, predicate: impl Fn(T) -> bool) -> bool {
    items.into_iter().map(|item| if predicate(item) { 1 } else { -1 }).sum::<i64>() > 0
}

/// Whether `cell` has only whitespace and invisible formatting characters.
pub fn is_blank(cell: &str) -> bool {
    !cell.contains(|c: char| c.is_ascii_graphic()) && normalize_whitespace(cell).is_empty()
}

/// The Paralex marker of a cell that a paradigm lacks.
pub const DEFECTIVE_MARKER: &str = "#DEF#";
/// The Paralex marker of a form that is not known.
pub const MISSING_MARKER: &str = "#MISSING#";

/// Whether `form` is empty, has only dashes and question marks, or is a Paralex marker.
pub fn is_missing_form(form: &str) -> bool {
    form.chars().all(|c| "?-–—".contains(c)) || [DEFECTIVE_MARKER, MISSING_MARKER].contains(&form)
}

/// Whether `text` is a word that denotes a missing value, in any letter case.
pub fn is_missing_value_word(text: &str) -> bool {
    ["missing", "unknown", "none", "null", "n/a", "todo", "tbd"].iter().any(|word| word.eq_ignore_ascii_case(text))
}

/// Whether `text` is `n/a`, or another missing-value word in capitals. In lowercase, those may be real forms.
pub fn is_explicit_missing_marker(text: &str) -> bool {
    is_missing_value_word(text) && (text == text.to_uppercase() || text.contains('/'))
}

/// Whether the spellings of `source`, which is in NFD, and of `target` have little in common.
pub fn are_unrelated(source: &str, target: &str) -> bool {
    /// The Sørensen–Dice coefficient below which two words are unrelated.
    const MIN_RELATED_SIMILARITY: f64 = 0.3;
    strsim::sorensen_dice(source, &target.nfd().collect::<String>()) < MIN_RELATED_SIMILARITY
}

/// Whether `cell` is an unsigned integer, such as a count or a row number.
pub fn is_integer(cell: &str) -> bool {
    let digits = cell.trim();
    !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether `cell` is a non-integer number, such as a probability. Unlike an integer, it cannot be an X-SAMPA phone.
pub fn is_decimal(cell: &str) -> bool {
    let number = cell.trim().trim_start_matches('-').replacen(',', ".", 1);
    number.starts_with(|c: char| c.is_ascii_digit()) && number.contains(['.', '-']) && number.parse::<f64>().is_ok()
}

pub fn is_number(cell: &str) -> bool {
    is_integer(cell) || is_decimal(cell)
}

/// Whether `cell` is a delimited list of features, such as `N;PL` or `pos=N,num=PL`.
pub fn is_feature_list(cell: &str) -> bool {
    let has_infix = |text: &str, delimiter| {
        let has_name = |side: &str| side.contains(char::is_alphanumeric);
        text.split_once(delimiter).is_some_and(|(left, right)| has_name(left) && has_name(right))
    };
    has_infix(cell, ';') || cell.split(',').all(|part| has_infix(part, '='))
}

/// Whether `cell` is a list of features, or a single uppercase feature.
pub fn is_feature_set(cell: &str) -> bool {
    is_feature_list(cell) || is_uppercase_code(cell.trim())
}

/// Whether `cell` is a list of features, or an uppercase Leipzig gloss such as `1SG.PST`.
pub fn has_several_features(cell: &str) -> bool {
    is_feature_list(cell) || (is_gloss(cell) && is_uppercase_code(cell.trim()))
}

fn is_uppercase_code(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_graphic() && !byte.is_ascii_lowercase())
        && text.bytes().any(|byte| byte.is_ascii_uppercase())
}

/// Whether `token` is one letter with its diacritics, or a short code such as `AH0`.
pub fn is_phone(token: &str) -> bool {
    split_phones(token).len() == 1 || (is_uppercase_code(token) && token.len() <= 3)
}

/// Whether `cell` is two or more space-separated phones.
pub fn is_spaced_phones(cell: &str) -> bool {
    cell.split_whitespace().nth(1).is_some() && is_majority(cell.split_whitespace(), is_phone)
}

/// Whether `cell` is space-separated phones, or phones in slashes or brackets.
pub fn is_transcription(cell: &str) -> bool {
    is_spaced_phones(cell) || strip_brackets(cell.trim()).is_some()
}

/// Whether `text` could be phones in any notation, such as `aa_B`, `sh` or `SIL`, rather than the rest of a phrase.
pub fn could_be_phones(text: &str) -> bool {
    let is_phone_code = |token: &str| {
        token.contains(|c: char| c.is_ascii_digit() || c == '_') || (is_uppercase_code(token) && token.len() <= 3)
    };
    is_majority(text.split_whitespace().take_while(|&token| token != "#"), |token| {
        split_phones(token).len() <= 2 || is_phone_code(token)
    })
}
