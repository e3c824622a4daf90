//! Converts NFD model output to the Unicode form of the training file, which need not be a normal form.

use std::collections::BTreeMap;

use unicode_normalization::{UnicodeNormalization, is_nfc, is_nfd};
use unicode_segmentation::UnicodeSegmentation;

/// The most frequent code point sequence of each grapheme in the training targets.
#[derive(Clone, Debug)]
pub struct Spelling {
    /// Whether the default form is NFC rather than NFD.
    pub composed: bool,
    /// The graphemes whose most frequent form is not the default, keyed by their NFD.
    pub exceptions: BTreeMap<String, String>,
}

impl Spelling {
    /// Infers the default form and its exceptions from `texts`.
    pub fn from_texts<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
        for grapheme in texts.into_iter().flat_map(|text| text.graphemes(true)) {
            *counts.entry(grapheme).or_default() += 1;
        }
        let count_in_form = |is_in_form: fn(&str) -> bool| {
            counts.iter().filter(|(grapheme, _)| is_in_form(grapheme)).map(|(_, count)| count).sum::<usize>()
        };
        let default_spelling =
            Self { composed: count_in_form(is_nfc) >= count_in_form(is_nfd), exceptions: BTreeMap::new() };

        let mut ascending_counts: Vec<_> = counts.into_iter().collect();
        ascending_counts.sort_by_key(|&(_, count)| count);
        let mut exceptions: BTreeMap<String, String> =
            ascending_counts.into_iter().map(|(grapheme, _)| (grapheme.nfd().collect(), grapheme.to_owned())).collect();
        exceptions.retain(|decomposed, preferred| default_spelling.restore_unicode_form(decomposed) != *preferred);
        Self { exceptions, ..default_spelling }
    }

    /// Rewrites each grapheme of `text` in its recorded form.
    pub fn restore_unicode_form(&self, text: &str) -> String {
        let decomposed: String = text.nfd().collect();
        let mut output = String::with_capacity(text.len());
        for grapheme in decomposed.graphemes(true) {
            match self.exceptions.get(grapheme) {
                Some(preferred) => output.push_str(preferred),
                None if self.composed => output.extend(grapheme.nfc()),
                None => output.push_str(grapheme),
            }
        }
        output
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unseen_graphemes_use_the_default_form() {
        assert_eq!(Spelling::from_texts(["caf\u{E9}"]).restore_unicode_form("u\u{308}"), "\u{FC}");
        assert_eq!(Spelling::from_texts(["cafe\u{301}"]).restore_unicode_form("\u{FC}"), "u\u{308}");
        assert_eq!(Spelling::from_texts(["\u{AC00}"]).restore_unicode_form("\u{1112}\u{1161}\u{11AB}"), "\u{D55C}");
    }

    #[test]
    fn unnormalized_text_round_trips() {
        // One composed grapheme, one decomposed grapheme, and two marks in non-canonical order.
        let word = "\u{E9}o\u{302} \u{628}\u{651}\u{64E}";
        assert_eq!(Spelling::from_texts([word]).restore_unicode_form(&word.nfd().collect::<String>()), word);
    }
}
