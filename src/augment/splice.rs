//! Generates sources by joining a prefix of one known word to a suffix of another.

use std::collections::HashMap;

use rand::Rng;
use rand::seq::{IndexedRandom, IteratorRandom};

use super::word_classes::get_part_of_speech;
use crate::io::MAX_SYMBOLS;
use crate::task::Item;

pub struct Splicer<'a> {
    /// Word prefixes, keyed by the part of speech and the character that follows the prefix.
    prefixes: HashMap<(Option<&'static str>, char), Vec<&'a str>>,
}

impl<'a> Splicer<'a> {
    pub fn new(items: &[&'a Item]) -> Self {
        let mut prefixes: HashMap<_, Vec<_>> = HashMap::new();
        for item in items {
            let tag = get_part_of_speech(item);
            for (offset, character) in item.source.char_indices() {
                prefixes.entry((tag, character)).or_default().push(&item.source[..offset]);
            }
        }
        Self { prefixes }
    }

    /// Replaces a prefix of `item`. The words are joined at a common character, so no new character bigram arises.
    /// Returns `None` if no prefix matches or the result exceeds [`MAX_SYMBOLS`].
    pub fn splice(&self, item: &Item, rng: &mut impl Rng) -> Option<Item> {
        let (offset, character) = item.source.char_indices().choose(rng)?;
        let source =
            [self.prefixes.get(&(get_part_of_speech(item), character))?.choose(rng)?, &item.source[offset..]].concat();
        (source.chars().count() <= MAX_SYMBOLS).then(|| Item { source, features: item.features.clone() })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::rng::{RngStream, Seed};

    #[test]
    fn words_of_one_part_of_speech_are_joined_at_a_common_character() {
        let items = [("cat", "N"), ("ham", "N"), ("pay", "V")].map(|(lemma, features)| Item::new(lemma, features));
        let (splicer, rng) = (Splicer::new(&items.each_ref()), &mut Seed(0).create_rng(RngStream::Unlabeled, 0));
        let sources: BTreeSet<_> =
            (0..100).filter_map(|_| splicer.splice(&items[0], rng)).map(|item| item.source).collect();
        assert_eq!(Vec::from_iter(sources), ["cat", "hat"]);
    }
}
