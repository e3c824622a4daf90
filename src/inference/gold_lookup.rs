//! Looks up items that have a gold answer, which takes precedence over any prediction.

use std::collections::HashMap;

use super::Answer;
use crate::task::{Item, Row, TaskSpec, are_case_variants, fold_case};

const APOSTROPHES: [char; 3] = ['\'', '\u{2019}', '\u{2BC}'];

#[derive(Clone)]
pub struct GoldLookup {
    folds_case: bool,
    /// Sorted by descending weight, and then in file order.
    answers: HashMap<Item, Vec<Answer>>,
    /// Whether over 2% of the words are in capitals, such as acronyms: enough for members to have learned them.
    has_all_caps_words: bool,
    /// The lexicon's words that differ from their case-folded form, sorted, by that form.
    cased_words: HashMap<String, Vec<String>>,
    /// The lexicon's apostrophe, if it has exactly one kind.
    apostrophe: Option<char>,
}

fn is_all_caps(word: &str) -> bool {
    word.chars().filter(|character| character.is_uppercase()).count() > 1 && !word.contains(char::is_lowercase)
}

impl GoldLookup {
    /// A row weighs 1, unless `variant_probabilities` lists it.
    pub fn new(task: TaskSpec, rows: Vec<Row>, variant_probabilities: &[(Row, f32)]) -> Self {
        let weights: HashMap<_, f32> =
            variant_probabilities.iter().map(|(row, probability)| ((&row.item, &row.target), *probability)).collect();
        let mut known: HashMap<Item, Vec<Answer>> = HashMap::with_capacity(rows.len());
        for Row { item, target } in rows {
            let weight = weights.get(&(&item, &target)).map_or(1.0, |weight| weight.max(f32::MIN_POSITIVE));
            let answers = known.entry(item).or_default();
            match answers.iter_mut().find(|answer| answer.target == target) {
                Some(answer) => answer.probability += weight,
                None => answers.push(Answer { target, probability: weight }),
            }
        }
        for answers in known.values_mut() {
            let total_weight: f32 = answers.iter().map(|answer| answer.probability).sum();
            answers.iter_mut().for_each(|answer| answer.probability /= total_weight);
            answers.sort_by(|a, b| b.probability.total_cmp(&a.probability));
        }
        let all_caps_count = known.keys().filter(|item| is_all_caps(&item.source)).count();
        let list_words = || known.keys().map(|item| &item.source).filter(|_| task.folds_case);
        let mut cased_words: HashMap<String, Vec<String>> = HashMap::new();
        for (folded, word) in list_words().map(|word| (fold_case(word), word)).filter(|(folded, word)| folded != *word)
        {
            cased_words.entry(folded).or_default().push(word.clone());
        }
        cased_words.values_mut().for_each(|words| words.sort());
        let apostrophes: Vec<char> =
            APOSTROPHES.into_iter().filter(|&mark| list_words().any(|word| word.contains(mark))).collect();
        let apostrophe = apostrophes.first().copied().filter(|_| apostrophes.len() == 1);
        Self {
            folds_case: task.folds_case,
            has_all_caps_words: all_caps_count * 50 > known.len(),
            answers: known,
            cased_words,
            apostrophe,
        }
    }

    pub fn iter_items(&self) -> impl Iterator<Item = &Item> {
        self.answers.keys()
    }

    /// The gold answers of `item`. An ambiguous match from [`Self::normalize_case`] has none.
    pub fn get(&self, item: &Item) -> Option<&[Answer]> {
        self.answers.get(item).map(Vec::as_slice)
    }

    /// Converts a word to the letter case and the apostrophe of its entry, or else to those that the lexicon uses.
    /// If the task does not fold case, returns `item` unchanged.
    ///
    /// If the word matches entries with different pronunciations, the result lists those entries as its features.
    /// It then equals no entry, and the members, which ignore unknown features, predict it.
    pub fn normalize_case(&self, item: &Item) -> Item {
        if !self.folds_case || self.answers.contains_key(item) {
            return item.clone();
        }
        let to_item = |source: &String| Item { source: source.clone(), features: Vec::new() };
        let word =
            self.apostrophe.map_or(item.source.clone(), |mark| item.source.replace(APOSTROPHES, &mark.to_string()));
        if self.answers.contains_key(&to_item(&word)) {
            return to_item(&word);
        }
        let folded = fold_case(&word);
        let candidates = [&folded].into_iter().chain(self.cased_words.get(&folded).into_iter().flatten());
        let matches: Vec<(&String, &[Answer])> = candidates
            .filter_map(|candidate| Some((candidate, self.get(&to_item(candidate))?)))
            .filter(|(candidate, _)| are_case_variants(&word, candidate))
            .collect();
        match matches.first() {
            Some(first) if matches.iter().all(|other| other.1 == first.1) => to_item(first.0),
            Some(first) => {
                Item { source: first.0.clone(), features: matches.iter().map(|entry| entry.0.clone()).collect() }
            }
            None if is_all_caps(&word) && !self.has_all_caps_words => to_item(&word.to_lowercase()),
            None => to_item(&word),
        }
    }
}

#[test]
fn word_matches_its_entry_in_a_mixed_case_lexicon() {
    let rows = ["Baldur", "may", "May", "ox"].map(|word| Row { item: Item::new(word, ""), target: "a".into() });
    let lookup = GoldLookup::new(TaskSpec::G2P, rows.into(), &[]);
    let normalized =
        ["baldur", "May", "MAY", "Ox", "BOX", "Box"].map(|word| lookup.normalize_case(&Item::new(word, "")).source);
    assert_eq!(normalized, ["Baldur", "May", "may", "ox", "box", "Box"]);
}
