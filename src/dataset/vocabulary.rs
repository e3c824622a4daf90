//! Encodes symbols and features as ids, and decodes symbol ids back to text.

use std::collections::BTreeSet;

use unicode_normalization::UnicodeNormalization;

use super::TargetFeatures;
use crate::task::{
    CharacterClass, Item, Row, Spelling, TaskSpec, join_target, parse_features, rejoin_glosses, split_target,
};

pub type Symbol = u32;
/// Ends a sequence. It has no text.
pub const END: Symbol = 0;
/// Stands for any symbol that the training rows lack.
pub const UNKNOWN: Symbol = 1;
/// The number of ids before that of the first real symbol.
const RESERVED_ID_COUNT: usize = 2;

/// An encoded item. Features that the training rows lack are left out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Input {
    pub source: Vec<Symbol>,
    pub features: Vec<u32>,
}

/// An encoded row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Example {
    pub input: Input,
    pub target: Vec<Symbol>,
}

/// The sizes and properties of a [`Vocabulary`] that a model depends on.
#[derive(Clone, Debug)]
pub struct Alphabets {
    /// The character class of each source symbol id.
    pub source_classes: Vec<CharacterClass>,
    pub target_symbol_count: usize,
    /// The number of target symbols, at the end of the ids, that are features.
    pub target_feature_count: usize,
    pub feature_count: usize,
    /// Whether sources and targets use the same ids, so that a symbol can be copied.
    pub is_shared: bool,
    /// The ratio of target symbols to source symbols in the training rows, rounded up.
    pub length_ratio: usize,
    pub max_target_length: usize,
}

impl Alphabets {
    pub fn count_source_symbols(&self) -> usize {
        self.source_classes.len()
    }

    /// The number of target symbols at which decoding stops.
    pub fn get_max_output_length(&self, source_length: usize) -> usize {
        source_length * self.length_ratio + self.max_target_length
    }
}

/// Each list is sorted. A feature's id is its index, and a symbol's id is its index plus `RESERVED_ID_COUNT`.
#[derive(Clone, Debug)]
pub struct Vocabulary {
    pub task: TaskSpec,
    pub sources: Vec<String>,
    pub targets: Vec<String>,
    /// Their ids follow those of `targets`.
    pub target_features: TargetFeatures,
    pub features: Vec<String>,
    /// The entries of `sources` and of `features` that only related languages have. They have ids, but count as unseen.
    pub related_sources: Vec<String>,
    pub related_features: Vec<String>,
    pub spelling: Spelling,
    pub alphabets: Alphabets,
}

fn get_symbol_id(sorted: &[String], symbol: &str) -> Symbol {
    let index = sorted.binary_search_by_key(&symbol, String::as_str);
    index.map_or(UNKNOWN, |index| (index + RESERVED_ID_COUNT) as Symbol)
}

/// The symbols of the text of `target`, in NFD.
fn tokenize_target(task: TaskSpec, target: &str) -> Vec<String> {
    let text: String = split_target(target).0.nfd().collect();
    task.target_tokenizer.split(&text).into_iter().map(String::from).collect()
}

impl Vocabulary {
    pub fn from_rows(task: TaskSpec, rows: &[Row]) -> Self {
        Self::with_related_rows(task, rows, &[])
    }

    /// Has the symbols and features of both lists, and the Unicode form and the target feature sets of `own_rows`.
    pub fn with_related_rows(task: TaskSpec, own_rows: &[Row], related_rows: &[Row]) -> Self {
        let (rows, shared) = (Vec::from_iter(own_rows.iter().chain(related_rows)), task.shares_vocabulary);
        let (mut sources, mut targets) = (BTreeSet::new(), BTreeSet::new());
        let (mut source_length, mut lengths) = (0, Vec::new());
        for Row { item, target } in &rows {
            let (source, text) = (task.source_tokenizer.split(&item.source), tokenize_target(task, target));
            source_length += source.len();
            lengths.push(text.len() + parse_features(split_target(target).1).len());
            sources.extend(source);
            targets.extend(text);
        }
        let mut sources: BTreeSet<String> = sources.into_iter().map(String::from).collect();
        if shared {
            sources.append(&mut targets);
            targets = sources.clone();
        }
        let features: BTreeSet<&String> = rows.iter().flat_map(|row| &row.item.features).collect();
        let target_features = TargetFeatures::from_rows(&rows, own_rows, (RESERVED_ID_COUNT + targets.len()) as Symbol);

        let alphabets = Alphabets {
            source_classes: [CharacterClass::Other, CharacterClass::Consonant]
                .into_iter()
                .chain(sources.iter().filter_map(|symbol| symbol.chars().next()).map(CharacterClass::from_char))
                // A decoder that shares the vocabulary embeds target features as source symbols.
                .chain(target_features.features.iter().filter(|_| shared).map(|_| CharacterClass::Other))
                .collect(),
            target_symbol_count: RESERVED_ID_COUNT + targets.len() + target_features.features.len(),
            target_feature_count: target_features.features.len(),
            feature_count: features.len(),
            is_shared: shared,
            length_ratio: lengths.iter().sum::<usize>().div_ceil(source_length.max(1)),
            max_target_length: lengths.into_iter().max().unwrap_or(0),
        };
        let (mut related_sources, mut related_features) = (Vec::new(), Vec::new());
        if !related_rows.is_empty() {
            let own = Self::from_rows(task, own_rows);
            related_sources.extend(sources.iter().filter(|symbol| !own.has_source_symbol(symbol)).cloned());
            related_features
                .extend(features.iter().copied().filter(|feature| !own.features.contains(feature)).cloned());
        }
        Self {
            task,
            related_sources,
            related_features,
            sources: sources.into_iter().collect(),
            targets: targets.into_iter().collect(),
            target_features,
            features: features.into_iter().cloned().collect(),
            // Sources are not used, since an item stores only their NFD.
            spelling: Spelling::from_texts(own_rows.iter().map(|row| row.target.as_str())),
            alphabets,
        }
    }

    fn has_source_symbol(&self, symbol: &str) -> bool {
        get_symbol_id(&self.sources, symbol) != UNKNOWN
    }

    /// Whether the training rows have every symbol of `source`.
    pub fn covers_source(&self, source: &str) -> bool {
        let is_own = |symbol| self.has_source_symbol(symbol) && get_symbol_id(&self.related_sources, symbol) == UNKNOWN;
        self.task.source_tokenizer.split(source).into_iter().all(is_own)
    }

    /// Whether the training rows have every symbol and feature of this item.
    pub fn covers_item(&self, item: &Item) -> bool {
        self.covers_source(&item.source) && (!self.task.has_features || self.has_features(item))
    }

    /// Whether the training rows have every feature of `item`.
    pub fn has_features(&self, item: &Item) -> bool {
        let is_own = |feature| self.features.binary_search(feature).is_ok() && !self.related_features.contains(feature);
        item.features.iter().all(is_own)
    }

    /// If the task folds case, maps each symbol that is known only in the other letter case to that case.
    /// Also joins glosses that the vocabulary has as single features.
    pub fn normalize_item(&self, item: &Item) -> Item {
        let (tokenizer, mut source) = (self.task.source_tokenizer, item.source.clone());
        if self.task.folds_case && !self.covers_source(&source) {
            let fold_symbol = |symbol: &str| {
                let mut cases = [symbol.into(), symbol.to_lowercase(), symbol.to_uppercase()].into_iter();
                cases.find(|case| self.covers_source(case)).unwrap_or_else(|| symbol.into())
            };
            let symbols: Vec<String> = tokenizer.split(&source).into_iter().map(fold_symbol).collect();
            source = symbols.join(tokenizer.get_separator());
        }
        Item { source, features: rejoin_glosses(&item.features, &self.features) }
    }

    pub fn encode_item(&self, item: &Item) -> Input {
        let source = self.normalize_item(item).source;
        let symbols = self.task.source_tokenizer.split(&source);
        Input {
            source: symbols.into_iter().map(|symbol| get_symbol_id(&self.sources, symbol)).collect(),
            features: item
                .features
                .iter()
                .filter_map(|feature| Some(self.features.binary_search(feature).ok()? as u32))
                .collect(),
        }
    }

    pub fn encode_target_symbol(&self, symbol: &str) -> Symbol {
        get_symbol_id(&self.targets, symbol)
    }

    /// The text of a target symbol. `None` for a reserved id or a feature.
    pub fn get_target_symbol(&self, symbol: Symbol) -> Option<&str> {
        self.targets.get((symbol as usize).checked_sub(RESERVED_ID_COUNT)?).map(String::as_str)
    }

    pub fn encode_row(&self, row: &Row) -> Example {
        let text = tokenize_target(self.task, &row.target).into_iter().map(|symbol| self.encode_target_symbol(&symbol));
        let target = text.chain(self.target_features.encode_set(split_target(&row.target).1)).collect();
        Example { input: self.encode_item(&row.item), target }
    }

    /// Converts `text` to the training file's Unicode form.
    pub fn restore_unicode_form(&self, text: &str) -> String {
        self.spelling.restore_unicode_form(text)
    }

    /// Decodes a `target` of `item`. Each `UNKNOWN` in it becomes the next unseen character of the source.
    pub fn decode_target(&self, item: &Item, target: &[Symbol]) -> String {
        let source = self.task.source_tokenizer.split(&item.source);
        let mut unseen = source.into_iter().filter(|symbol| !self.has_source_symbol(symbol));
        let (text, set) = self.target_features.split_symbols(target);
        let symbols: Vec<&str> =
            text.into_iter().filter_map(|symbol| self.get_target_symbol(symbol).or_else(|| unseen.next())).collect();
        let text = self.spelling.restore_unicode_form(&symbols.join(self.task.target_tokenizer.get_separator()));
        if self.task.has_target_features { join_target(&text, &self.target_features.decode_set(&set)) } else { text }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_row(source: &str, features: &str, target: &str) -> Row {
        Row { item: Item::new(source, features), target: target.into() }
    }

    #[test]
    fn shared_vocabulary_gives_both_sides_the_same_ids() {
        let row = create_row("ab\u{E9}", "N;PL", "zab\u{E9}");
        let vocabulary = Vocabulary::from_rows(TaskSpec::INFLECTION, std::slice::from_ref(&row));
        let example = vocabulary.encode_row(&row);
        assert_eq!(example.input.source, example.target[1..]);
        assert_eq!(vocabulary.decode_target(&row.item, &example.target), row.target);
    }

    #[test]
    fn unknown_symbols_are_copied_in_order() {
        let vocabulary = Vocabulary::from_rows(TaskSpec::INFLECTION, &[create_row("ab", "N", "ab")]);
        let item = Item::new("Qa\u{436}", "N;NEW");
        let input = vocabulary.encode_item(&item);
        assert_eq!((&input.source[..], &input.features[..]), (&[UNKNOWN, 2, UNKNOWN][..], &[0][..]));
        assert_eq!(vocabulary.decode_target(&item, &[UNKNOWN, 2, UNKNOWN, 3]), "Qa\u{436}b");
    }

    #[test]
    fn word_is_folded_to_the_case_of_the_lexicon() {
        for word in ["cat", "CAT"] {
            let vocabulary = Vocabulary::from_rows(TaskSpec::G2P, &[create_row(word, "", "k a_T1 <s>")]);
            assert_eq!(vocabulary.normalize_item(&Item::new("Cat", "")).source, word);
            assert_eq!(vocabulary.decode_target(&Item::new("", ""), &[4, 3, 2]), "k a_T1 <s>");
        }
    }
}
