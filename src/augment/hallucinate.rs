//! Stem hallucination (Anastasopoulos & Neubig 2019): symbols that a source and its target share are replaced by
//! random ones on both sides, which trains a member to copy.

use rand::{Rng, RngExt};

use crate::align::find_common_substrings;
use crate::dataset::{Alphabets, Example, Symbol, UNKNOWN};
use crate::task::CharacterClass;

/// The probability that a consonant in the interior of a common substring is resampled.
const RESAMPLING_PROBABILITY: f64 = 0.5;

pub struct Hallucinator {
    /// Sorted. It includes [`UNKNOWN`], so that copying an unseen symbol is trained too. It is empty unless sources
    /// and targets share a vocabulary.
    consonants: Vec<Symbol>,
}

impl Hallucinator {
    pub fn new(alphabets: &Alphabets) -> Self {
        let is_consonant = |&symbol: &Symbol| {
            alphabets.is_shared && alphabets.source_classes[symbol as usize] == CharacterClass::Consonant
        };
        Self { consonants: (UNKNOWN..alphabets.count_source_symbols() as Symbol).filter(is_consonant).collect() }
    }

    /// Keeps the vowels and the first and last symbol of each common substring, since they may condition an affix.
    pub fn resample_stem(&self, example: &mut Example, rng: &mut impl Rng) {
        for substring in find_common_substrings(&example.input.source, &example.target) {
            for offset in 1..substring.length - 1 {
                let symbol = &mut example.input.source[substring.source_start + offset];
                if self.consonants.binary_search(symbol).is_ok() && rng.random_bool(RESAMPLING_PROBABILITY) {
                    *symbol = self.consonants[rng.random_range(0..self.consonants.len())];
                    example.target[substring.target_start + offset] = *symbol;
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dataset::Vocabulary;
    use crate::rng::{RngStream, Seed};
    use crate::task::{Item, Row, TaskSpec};

    #[test]
    fn only_interior_consonants_change_and_identically_on_both_sides() {
        let row = Row { item: Item::new("kartik", "N"), target: "mukartiks".into() };
        let vocabulary = Vocabulary::from_rows(TaskSpec::INFLECTION, std::slice::from_ref(&row));
        let (original, rng) = (vocabulary.encode_row(&row), &mut Seed(0).create_rng(RngStream::Member, 0));
        let mut is_changed = [false; 9];
        for _ in 0..30 {
            let mut example = original.clone();
            Hallucinator::new(&vocabulary.alphabets).resample_stem(&mut example, rng);
            assert_eq!(example.input.source, example.target[2..8]);
            (0..9).for_each(|index| is_changed[index] |= example.target[index] != original.target[index]);
        }
        assert_eq!(is_changed.map(u8::from), [0, 0, 0, 0, 1, 1, 0, 0, 0]);
    }
}
