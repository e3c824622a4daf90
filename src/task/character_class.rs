//! Classifies the letters of any script as vowels or consonants by their ASCII transliteration.
//! A hundred rows are too few to infer the classes from the distribution of letters.

use any_ascii::any_ascii_char;
use unicode_normalization::char::is_combining_mark;

/// The coarse phonological class of a character.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CharacterClass {
    /// A letter that is not a vowel.
    Consonant,
    /// A character whose transliteration starts with a, e, i, o, u or y.
    Vowel,
    /// A combining mark other than a vowel sign.
    Mark,
    /// Spaces, punctuation, digits, and the end of a word.
    Other,
}

impl CharacterClass {
    /// The number of variants.
    pub const COUNT: usize = 4;

    /// Classifies one code point.
    pub fn from_char(character: char) -> Self {
        match character {
            _ if any_ascii_char(character).to_lowercase().starts_with(['a', 'e', 'i', 'o', 'u', 'y']) => Self::Vowel,
            _ if is_combining_mark(character) => Self::Mark,
            _ if character.is_alphabetic() => Self::Consonant,
            _ => Self::Other,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn classifies_characters_of_many_scripts() {
        let cases = [
            ("Aıɛяαაा\u{1161}", CharacterClass::Vowel),
            ("kłжπკक", CharacterClass::Consonant),
            ("\u{301}", CharacterClass::Mark),
            ("- 7", CharacterClass::Other),
        ];
        for (characters, expected) in cases {
            assert!(
                characters.chars().all(|character| CharacterClass::from_char(character) == expected),
                "{characters}"
            );
        }
    }
}
