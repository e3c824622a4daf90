//! Writes a Hunspell dictionary that lists every form with its lemma and features.
//!
//! Listing the forms, rather than deriving affix rules, makes the dictionary accept exactly those forms.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use unicode_normalization::UnicodeNormalization;

use super::{ExportedForm, write_files};
use crate::io::error::FileError;
use crate::io::extension::has_extension;
use crate::io::origin::PSEUDO_LABELED;
use crate::io::write::output_file::check_extension;

/// Writes `NAME.dic` and `NAME.aff`, where `path` is one of them or `NAME`.
pub fn write_hunspell(forms: &[ExportedForm], path: &Path, force: bool) -> Result<(), FileError> {
    check_extension(path, &["dic"])?;
    let has_suffix = has_extension(path, "dic") || has_extension(path, "aff");
    let base_path = if has_suffix { path.with_extension("") } else { path.into() };
    // A field ends at a space, and a slash starts the affix flags of a word.
    let format_field = |text: &str| text.nfc().collect::<String>().replace(char::is_whitespace, "_");
    let (mut entries, mut letter_counts) = (BTreeSet::new(), BTreeMap::new());
    for form in forms {
        let origin = form.probability.map_or(String::new(), |_| format!(" or:{PSEUDO_LABELED}"));
        // Hunspell checks text one word at a time, so each word of a periphrastic form is an entry.
        let words: Vec<String> = form.form.split_whitespace().map(|word| word.nfc().collect()).collect();
        let fields = match words.len() {
            1 => format!("\tst:{} is:{}{origin}", format_field(&form.lemma), format_field(&form.features)),
            _ => String::new(),
        };
        for word in words {
            word.chars().for_each(|letter| *letter_counts.entry(letter).or_insert(0_usize) += 1);
            entries.insert(word.replace('/', "\\/") + &fields + "\n");
        }
    }
    // Hunspell reads an entry count of zero as a damaged file.
    let dictionary = format!("{}\n{}", entries.len().max(1), entries.into_iter().collect::<String>());
    let add_extension = |extension: &str| base_path.with_added_extension(extension);
    write_files(
        &[(add_extension("dic"), dictionary.into()), (add_extension("aff"), format_affix_file(&letter_counts).into())],
        force,
    )
}

/// Declares the encoding, the letters to try in suggestions, the characters of words, and their decomposed spellings.
fn format_affix_file(letter_counts: &BTreeMap<char, usize>) -> String {
    let mut letters: Vec<char> = letter_counts.keys().copied().collect();
    letters.sort_by_key(|letter| Reverse(letter_counts[letter]));
    let decompose =
        |&letter: &char| Some((letter.nfd().collect::<String>(), letter)).filter(|(text, _)| text.chars().ne([letter]));
    let conversions: Vec<(String, char)> = letters.iter().filter_map(decompose).collect();
    let all_characters = letters.iter().copied().chain(conversions.iter().flat_map(|(text, _)| text.chars()));
    let word_characters: BTreeSet<char> = all_characters.filter(|c| !c.is_ascii_alphabetic()).collect();
    let mut text = String::from("SET UTF-8\n");
    for (keyword, characters) in
        [("TRY", String::from_iter(letters)), ("WORDCHARS", String::from_iter(word_characters))]
    {
        text.extend((!characters.is_empty()).then(|| format!("{keyword} {characters}\n")));
    }
    text.extend((!conversions.is_empty()).then(|| format!("ICONV {}\n", conversions.len())));
    text.extend(conversions.iter().map(|(decomposed, letter)| format!("ICONV {decomposed} {letter}\n")));
    text
}
