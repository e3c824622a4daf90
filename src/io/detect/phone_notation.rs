//! Detects how a lexicon writes its phones.

use crate::io::cell_heuristics::is_majority;
use crate::io::layout::Phones;
use crate::io::phones::{is_stress_mark, is_superscript_nasal, split_phones, starts_with_consonant};
use crate::task::{CharacterClass, Row};

/// Returns whether `rows` separate their phones with spaces, or `None` if every entry is too short to show it.
pub fn detect_phone_spacing(rows: &[Row]) -> Option<Phones> {
    let is_spaced = |row: &&Row| has_extra_spaces(row);
    let is_long = |row: &&Row| split_phones(&row.item.source).len() > 2 || split_phones(&row.target).len() > 3;
    let informative_count = rows.iter().filter(|row| is_spaced(row) || is_long(row)).count();
    match rows.iter().filter(is_spaced).count() {
        _ if informative_count == 0 => None,
        _ if is_majority(rows.iter().flat_map(|row| row.target.split(' ')), is_syllable) => Some(Phones::Joined),
        spaced_count if spaced_count * 4 >= informative_count => Some(Phones::Spaced),
        _ => Some(Phones::Joined),
    }
}

/// Whether the target of `row` has more spaces than the boundaries between its words account for.
pub fn has_extra_spaces(row: &Row) -> bool {
    row.target.matches(' ').count() > row.item.source.matches(' ').count()
}

/// Whether `token` is an onset and a vowel in phonetic letters, unlike a phone code such as `AH0` or `k_I`.
fn is_syllable(token: &str) -> bool {
    let token = token.trim_start_matches(is_stress_mark);
    starts_with_consonant(token)
        && !token.contains(|c: char| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
        && split_phones(token)[1..]
            .iter()
            .any(|phone| phone.starts_with(|c| CharacterClass::from_char(c) == CharacterClass::Vowel))
}

/// Whether superscript nasals mark prenasalization in unspaced `rows`: one starts a word, or all precede a consonant.
pub fn detect_prenasalization(rows: &[Row]) -> bool {
    let mut all_precede_consonants = true;
    for word in rows.iter().flat_map(|row| row.target.split_whitespace()) {
        for (index, nasal) in word.match_indices(is_superscript_nasal) {
            let precedes_consonant = starts_with_consonant(&word[index + nasal.len()..]);
            if precedes_consonant && word[..index].chars().all(is_stress_mark) {
                return true;
            }
            all_precede_consonants &= precedes_consonant;
        }
    }
    all_precede_consonants
}
