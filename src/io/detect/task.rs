//! Detects the task of a file for which the caller specifies none.

use std::collections::HashSet;

use unicode_normalization::UnicodeNormalization;

use super::columns::ColumnDetector;
use crate::io::cell_heuristics::{could_be_phones, is_majority, is_phone};
use crate::io::phones::{split_phones, strip_brackets};
use crate::io::schema::ColumnIndices;
use crate::task::TaskSpec;

/// A source and its non-blank target.
type Pair<'a> = (&'a str, &'a str);

/// Returns the task of a sample whose columns have the roles in `columns`.
pub fn detect_task(detector: &ColumnDetector, columns: &ColumnIndices) -> TaskSpec {
    let ColumnDetector { header, hints, .. } = detector;
    let declares_phones = header.declares_phones()
        || hints.options.phones.is_some()
        || hints.options.columns.as_ref().is_some_and(|columns| columns.declares_phones);
    match columns.target {
        _ if !columns.features.is_empty() => TaskSpec::INFLECTION,
        Some(target) if !declares_phones => {
            detect_two_column_task(&detector.iter_pairs(columns.source, target).collect::<Vec<_>>())
        }
        _ => TaskSpec::G2P,
    }
}

fn detect_two_column_task(pairs: &[Pair]) -> TaskSpec {
    let is_lexicon = is_majority(pairs, |(_, target)| strip_brackets(target).is_some())
        || has_spaced_phones(pairs)
        || has_phonetic_letters(pairs)
        || is_majority(pairs, is_joined_xsampa)
        // Targets of one or two letters may be a phone each.
        || pairs.iter().all(|(source, target)| source.chars().count() <= 3 && split_phones(target).len() <= 2);
    if is_lexicon { TaskSpec::G2P } else { TaskSpec::STRING }
}

/// Whether the targets are short tokens between spaces, other than the syllables or morphs of their sources.
fn has_spaced_phones(pairs: &[Pair]) -> bool {
    let has_extra_spaces = |(source, target): &&Pair| target.matches(' ').count() > source.matches(' ').count();
    let spaced: Vec<&Pair> = pairs.iter().filter(has_extra_spaces).collect();
    let tokens = || spaced.iter().flat_map(|(_, target)| target.split_whitespace());
    let is_segmentation = is_majority(&spaced, |(source, target)| {
        let list_letters = |text: &str| text.chars().filter(|c| c.is_alphanumeric()).collect::<String>();
        list_letters(source) == list_letters(target)
    }) && 10 * tokens().filter(|token| !is_phone(token)).count() > tokens().count();
    // A token as long as a word is a phone code if few such tokens make up all targets.
    let has_small_inventory =
        tokens().count() > 3 * spaced.len() && 10 * tokens().collect::<HashSet<_>>().len() < tokens().count();
    4 * spaced.len() >= pairs.len()
        && !is_segmentation
        && (is_majority(&spaced, |(_, target)| could_be_phones(target)) || has_small_inventory)
}

/// Whether the targets have letters of the IPA that no source has.
fn has_phonetic_letters(pairs: &[Pair]) -> bool {
    let source_letters: HashSet<char> = pairs.iter().flat_map(|(source, _)| source.nfc()).collect();
    let count_rows = |is_phonetic: fn(char) -> bool| {
        let has_letter = |target: &str| target.nfc().any(|c| is_phonetic(c) && !source_letters.contains(&c));
        pairs.iter().filter(|(_, target)| has_letter(target)).count()
    };
    // Romanizations use the modifier letters from U+02B9 to U+02BF.
    let exclusive_count =
        count_rows(|c| matches!(c, 'ɐ'..='ʸ' | 'ˀ'..='˿' | 'ⁿ' | '\u{361}' | '\u{1D00}'..='\u{1DBF}'));
    // These are letters of ordinary alphabets too, in which many words are their own targets.
    let shared_count = count_rows(|c| "æðøœŋ".contains(c));
    let unchanged_count = pairs.iter().filter(|(source, target)| source == target).count();
    20 * exclusive_count >= pairs.len() || (10 * shared_count >= pairs.len() && shared_count > unchanged_count)
}

/// Whether the target has the symbols or the inner capitals of X-SAMPA, and the source does not.
fn is_joined_xsampa((source, target): &Pair) -> bool {
    let has_symbols = |text: &str| {
        let has_inner_capital = text.chars().skip(1).any(char::is_uppercase) && text.contains(char::is_lowercase);
        has_inner_capital || text.contains(['{', '@', '\\', ':', '"'])
    };
    target.is_ascii() && !target.contains([' ', ';']) && has_symbols(target) && !has_symbols(source)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn detect_task(text: &str) -> TaskSpec {
        detect_two_column_task(&text.split('|').map(|row| row.split_once('>').unwrap()).collect::<Vec<_>>())
    }

    #[test]
    fn transcriptions_are_pronunciation() {
        for text in [
            "cats>k æ t s|a>ə",
            "sheep>sh iy p|cats>k ae t s",
            "cats>K AE1 T S|dogs>D AO1 G Z",
            "mata>m a t a|kala>k a l a",
            "cats>kæts|bits>bits|hats>hæts",
            "mesa>mesa|pero>peɾo|mano>mano",
            "mesa>/mesa/|mano>/mano/",
            "cats>k{ts|hello>h@loU",
        ] {
            assert_eq!(detect_task(text), TaskSpec::G2P, "{text}");
        }
    }

    #[test]
    fn other_texts_are_strings() {
        for text in [
            "vnnd>und|zuhauß>zu Hause|1540>1540",
            "boku>bok @@u|bolí>bol @@í|a>a",
            "talos>ta lo s|mupaz>mupa s|kesi>ke si",
            "москва>moskva|соль>solʹ",
            "madur>maður|einn>einn|hann>hann",
            "ɛdɔ>ɛdɔ́|akɔ>àkɔ",
            "walked>walk|went>go",
        ] {
            assert_eq!(detect_task(text), TaskSpec::STRING, "{text}");
        }
    }
}
