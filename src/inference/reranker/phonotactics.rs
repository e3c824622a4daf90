//! The symbol sequences that occur in a language's words.

use std::collections::HashSet;

use crate::dataset::{END, Symbol};
use crate::task::CharacterClass;

/// A word's bigrams, its trigrams, and the bigrams of its vowels alone, which show vowel harmony.
pub type Ngrams = [Vec<[u32; 3]>; 3];

/// The trigrams of `word`, with [`END`] before and after it.
pub fn iter_trigrams(word: &[Symbol]) -> impl Iterator<Item = [Symbol; 3]> {
    let get_symbol = |index: usize| word.get(index).copied().unwrap_or(END);
    (0..word.len()).map(move |index| [index.wrapping_sub(1), index, index + 1].map(get_symbol))
}

pub struct Phonotactics {
    classes: Vec<CharacterClass>,
    attested: [HashSet<[u32; 3]>; 3],
}

impl Phonotactics {
    /// `classes` has the class of each symbol.
    pub fn new<'a>(words: impl Iterator<Item = &'a [Symbol]>, classes: &[CharacterClass]) -> Self {
        let mut phonotactics = Self { classes: classes.into(), attested: Default::default() };
        for word in words {
            let ngrams = phonotactics.list_ngrams(word);
            phonotactics.attested.iter_mut().zip(ngrams).for_each(|(attested, ngrams)| attested.extend(ngrams));
        }
        phonotactics
    }

    pub fn list_ngrams(&self, word: &[Symbol]) -> Ngrams {
        // A vowel and its combining marks are one unit. Spaces and punctuation stay, since they interrupt harmony.
        let get_class = |symbol: Symbol| self.classes[symbol as usize];
        let letters = word.chunk_by(|_, &next| get_class(next) == CharacterClass::Mark);
        let vowels = letters.filter(|letter| get_class(letter[0]) != CharacterClass::Consonant);
        let vowels =
            Vec::from_iter(vowels.map(|letter| letter.iter().fold(0u32, |id, symbol| id.rotate_left(11) ^ symbol)));
        let list_bigrams = |symbols: &[u32]| {
            let (firsts, seconds) = ([END].iter().chain(symbols), symbols.iter().chain(&[END]));
            firsts.zip(seconds).map(|(&first, &second)| [first, second, END]).collect()
        };
        [list_bigrams(word), iter_trigrams(word).collect(), list_bigrams(&vowels)]
    }

    /// For each kind of n-gram, the number of `ngrams` that are neither attested nor among `source_ngrams`.
    pub fn count_unattested(&self, ngrams: &Ngrams, source_ngrams: &Ngrams) -> [usize; 3] {
        std::array::from_fn(|kind| {
            let is_new =
                |ngram: &&[u32; 3]| !source_ngrams[kind].contains(ngram) && !self.attested[kind].contains(*ngram);
            ngrams[kind].iter().filter(is_new).count()
        })
    }
}
