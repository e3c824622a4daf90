//! The known words of the target side: those of `--target-words`, and the training targets. Letter case is ignored.

use std::collections::{HashMap, HashSet};

use super::word_trie::WordTrie;
use crate::dataset::{Symbol, UNKNOWN, Vocabulary};
use crate::ensemble::WordEvidence;
use crate::model::KneserNey;
use crate::task::{Item, Row, split_target};

const NGRAM_ORDER: usize = 6;
/// The n-gram model is estimated whenever a run is loaded, from at most about this many words.
const MAX_NGRAM_WORD_COUNT: usize = 40_000;
/// Training targets are searched only if at least one in this many is the target of several sources.
const SHARED_TARGET_INTERVAL: usize = 100;

pub struct KnownWords {
    /// For each symbol of text, its lowercase if the vocabulary has that, and otherwise the symbol itself.
    lowercase_symbols: Vec<Symbol>,
    space: Option<Symbol>,
    listed_words: WordTrie,
    training_words: WordTrie,
    /// Whether a new source is likely enough to have the target of a training row.
    searches_training_words: bool,
    /// The space-separated parts of the words that have several.
    parts: HashSet<Vec<Symbol>>,
    ngram_model: KneserNey,
}

fn collect_sorted(words: impl Iterator<Item = Vec<Symbol>>) -> Vec<Vec<Symbol>> {
    let mut words = Vec::from_iter(words.filter(|word| !word.is_empty()));
    words.sort_unstable();
    words.dedup();
    words
}

impl KnownWords {
    pub fn new(vocabulary: &Vocabulary, training_rows: &[&Row], listed_words: &[String]) -> Self {
        let symbol_count = vocabulary.target_features.first_symbol;
        let find_symbol = |text: &str| Some(vocabulary.encode_target_symbol(text)).filter(|&symbol| symbol != UNKNOWN);
        let find_lowercase = |symbol| find_symbol(&vocabulary.get_target_symbol(symbol)?.to_lowercase());
        let lowercase_symbols =
            Vec::from_iter((0..symbol_count).map(|symbol| find_lowercase(symbol).unwrap_or(symbol)));
        let mut symbols_by_text: HashMap<String, Symbol> = HashMap::new();
        let mut encode_word = |word: &str| {
            let word = Item::new(word, "").source;
            let mut encode_symbol = |text: &str| {
                if let Some(&symbol) = symbols_by_text.get(text) {
                    return symbol;
                }
                let symbol = find_symbol(&text.to_lowercase()).or_else(|| find_symbol(text)).unwrap_or(UNKNOWN);
                symbols_by_text.insert(text.into(), symbol);
                symbol
            };
            Vec::from_iter(vocabulary.task.target_tokenizer.split(&word).into_iter().map(&mut encode_symbol))
        };
        let listed_words = collect_sorted(listed_words.iter().map(|word| encode_word(word)));
        let pairs: HashSet<_> = training_rows
            .iter()
            .map(|row| (row.item.source.to_lowercase(), encode_word(split_target(&row.target).0)))
            .collect();
        let training_words = collect_sorted(pairs.iter().map(|(_, word)| word.clone()));

        let space = find_symbol(" ");
        let is_space = |symbol: &Symbol| Some(*symbol) == space;
        let phrases = listed_words.iter().chain(&training_words).filter(|word| word.iter().any(is_space));
        let sample_words = |words: &'_ [Vec<Symbol>]| -> Vec<Vec<Symbol>> {
            words.iter().step_by(1 + words.len() / MAX_NGRAM_WORD_COUNT).cloned().collect()
        };
        // The model requires every token to occur.
        let sequences = [sample_words(&listed_words), sample_words(&training_words), vec![(1..symbol_count).collect()]];
        Self {
            ngram_model: KneserNey::fit(&sequences.concat(), symbol_count as usize - 1, NGRAM_ORDER),
            parts: phrases.flat_map(|phrase| phrase.split(is_space)).map(Vec::from).collect(),
            searches_training_words: (pairs.len() - training_words.len()) * SHARED_TARGET_INTERVAL >= pairs.len(),
            lowercase_symbols,
            space,
            listed_words: WordTrie::new(&listed_words),
            training_words: WordTrie::new(&training_words),
        }
    }

    fn to_lowercase(&self, text: &[Symbol]) -> Vec<Symbol> {
        text.iter().map(|&symbol| self.lowercase_symbols[symbol as usize]).collect()
    }

    pub fn is_space(&self, symbol: Symbol) -> bool {
        Some(symbol) == self.space
    }

    pub fn is_listed(&self, text: &[Symbol]) -> bool {
        self.listed_words.contains(&self.to_lowercase(text))
    }

    pub fn is_known(&self, text: &[Symbol]) -> bool {
        self.is_listed(text) || self.training_words.contains(&self.to_lowercase(text))
    }

    /// Sets the fields that depend on `text` alone.
    pub fn compute_evidence(&self, text: &[Symbol]) -> WordEvidence {
        let word = self.to_lowercase(text);
        let parts = word.split(|&symbol| self.is_space(symbol));
        WordEvidence {
            is_listed: self.listed_words.contains(&word),
            is_training_target: self.training_words.contains(&word),
            unknown_part_count: parts.filter(|&part| !self.parts.contains(part) && !self.is_known(part)).count(),
            log_probability: self.ngram_model.score_sequence(&word),
            length: word.len(),
            ..WordEvidence::default()
        }
    }

    /// Returns about `count` known words from each list that are near `text`, with its initial capital if it has one.
    pub fn list_neighbors(&self, text: &[Symbol], count: usize) -> Vec<Vec<Symbol>> {
        let word = self.to_lowercase(text);
        let find_capital = |lowercase: Symbol| {
            (0..).zip(&self.lowercase_symbols).find(|&(symbol, &other)| other == lowercase && symbol != lowercase)
        };
        let restore_case = |neighbor: &[Symbol]| {
            let capital = find_capital(neighbor[0]).filter(|_| text.first() != word.first());
            [&[capital.map_or(neighbor[0], |(symbol, _)| symbol)], &neighbor[1..]].concat()
        };
        let lists = [Some(&self.listed_words), self.searches_training_words.then_some(&self.training_words)];
        let search_list = |words: &WordTrie| -> Vec<Vec<Symbol>> {
            let neighbors = words.find_neighbors(&word, count, word.len().div_ceil(2));
            neighbors.iter().take(2 * count).map(|neighbor| restore_case(neighbor)).collect()
        };
        lists.into_iter().flatten().flat_map(search_list).collect()
    }
}
