//! Rewrites text in the script of a training set, through the ASCII transliteration that every letter has.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use any_ascii::any_ascii_char;
use unicode_normalization::UnicodeNormalization;
use unicode_script::{Script, UnicodeScript};

/// A script counts as the training set's own if it has at least this fraction of the letters.
const MIN_SCRIPT_FRACTION: f64 = 0.05;

pub struct Transliterator {
    scripts: HashSet<Script>,
    /// For each lowercase ASCII transliteration, the most frequent training character that has it, lowercase if possible.
    characters: HashMap<String, char>,
}

fn to_ascii(character: char) -> String {
    any_ascii_char(character).to_lowercase()
}

fn has_script(character: char) -> bool {
    !matches!(character.script(), Script::Common | Script::Inherited | Script::Unknown)
}

impl Transliterator {
    /// Targets the scripts and the characters of `texts`.
    pub fn new<'a>(texts: impl Iterator<Item = &'a str>) -> Self {
        let (mut counts, mut script_counts) = (BTreeMap::<char, usize>::new(), HashMap::<Script, usize>::new());
        for character in texts.flat_map(|text| text.nfd()).filter(|&character| has_script(character)) {
            *counts.entry(character).or_default() += 1;
            *script_counts.entry(character.script()).or_default() += 1;
        }
        let min_count = MIN_SCRIPT_FRACTION * counts.values().sum::<usize>() as f64;
        let scripts = script_counts.into_iter().filter(|&(_, count)| count as f64 >= min_count);
        let mut by_frequency = Vec::from_iter(counts);
        by_frequency.sort_by_key(|&(character, count)| (character.is_uppercase(), Reverse(count)));
        Self {
            scripts: scripts.map(|(script, _)| script).collect(),
            // A later entry replaces an earlier one, so the preferred character comes last.
            characters: by_frequency.iter().rev().map(|&(character, _)| (to_ascii(character), character)).collect(),
        }
    }

    /// Replaces each letter of another script that has an equivalent. The result is in NFD.
    pub fn transliterate(&self, text: &str) -> String {
        let is_foreign = |character: char| has_script(character) && !self.scripts.contains(&character.script());
        let convert = |character| is_foreign(character).then(|| self.spell_ascii(&to_ascii(character))).flatten();
        text.nfd().map(|character| convert(character).unwrap_or_else(|| character.into())).collect()
    }

    /// Spells `ascii` by greedy longest match. `None` if it is empty, or a part of it matches no character.
    fn spell_ascii(&self, ascii: &str) -> Option<String> {
        let find_prefix = |length| Some((length, *self.characters.get(&ascii[..length])?));
        let (length, character) = (1..=ascii.len()).rev().find_map(find_prefix)?;
        let rest = if length < ascii.len() { self.spell_ascii(&ascii[length..])? } else { String::new() };
        Some(format!("{character}{rest}"))
    }
}

#[test]
fn only_letters_of_another_script_are_replaced() {
    let to_cyrillic = Transliterator::new(["сон", "мак", "Сом"].into_iter());
    assert_eq!(to_cyrillic.transliterate("Nos-kot ж"), "нос-коt ж");
    let to_latin = Transliterator::new(["shum", "bar"].into_iter());
    assert_eq!(to_latin.transliterate("шуба Q"), "shuba Q");
}
