//! Prepares the rows of a related language for joint training with the target language.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use rand::Rng;
use rand::seq::SliceRandom;
use unicode_normalization::UnicodeNormalization;

use super::transliterate::Transliterator;
use crate::dataset::Vocabulary;
use crate::task::{Item, Row, split_target};

/// The maximum number of source characters, of target symbols and of features that one language adds to the
/// vocabulary. Each one slows down every member.
const MAX_ADDED_SYMBOL_COUNT: usize = 80;

/// Returns at most `max_row_count` of `rows`, written like `training_rows`, whose vocabulary is `vocabulary`.
///
/// Each gets one more feature, which names the language by `language_index`. Without it, members would give the target
/// language the related one's affixes or phones. It contains a space, so it equals no parsed feature.
pub fn prepare_related_rows(
    mut rows: Vec<Row>,
    (language_index, max_row_count): (usize, usize),
    (training_rows, vocabulary): (&[Row], &Vocabulary),
    rng: &mut impl Rng,
) -> Vec<Row> {
    let sample = rows.partial_shuffle(rng, max_row_count).0;
    let task = vocabulary.task;
    let source_script = Transliterator::new(training_rows.iter().map(|row| &*row.item.source));
    let target_script = Transliterator::new(training_rows.iter().map(|row| split_target(&row.target).0));
    let rewrite_row = |Row { item, target }: &Row| {
        let item = Item { source: source_script.transliterate(&item.source), features: item.features.clone() };
        let text = split_target(target).0;
        let rewritten = if task.has_phone_targets() { text.nfd().collect() } else { target_script.transliterate(text) };
        let target = rewritten + &target[text.len()..];
        Row { item: vocabulary.normalize_item(&item), target }
    };
    let mut rows: Vec<Row> = sample.iter().map(rewrite_row).collect();

    drop_rare_symbols(&mut rows, &vocabulary.sources, |row| task.source_tokenizer.split(&row.item.source));
    drop_rare_symbols(&mut rows, &vocabulary.targets, |row| task.target_tokenizer.split(split_target(&row.target).0));
    drop_rare_symbols(&mut rows, &vocabulary.features, |row| row.item.features.iter().map(String::as_str).collect());
    for row in &mut rows {
        row.item.features.push(format!("language {}", language_index + 1));
        row.item.features.sort();
    }
    rows
}

/// Keeps the rows whose symbols are all in the sorted list `known`, or among the most frequent others.
fn drop_rare_symbols(rows: &mut Vec<Row>, known: &[String], list_symbols: impl Fn(&Row) -> Vec<&str>) {
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    let is_new = |symbol: &&str| known.binary_search_by_key(symbol, String::as_str).is_err();
    rows.iter().flat_map(&list_symbols).filter(is_new).for_each(|symbol| *counts.entry(symbol).or_default() += 1);
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|&(_, count)| Reverse(count));
    let rare: HashSet<String> = counts.iter().skip(MAX_ADDED_SYMBOL_COUNT).map(|&(symbol, _)| symbol.into()).collect();
    rows.retain(|row| !list_symbols(row).into_iter().any(|symbol| rare.contains(symbol)));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rng::{RngStream, Seed};
    use crate::task::TaskSpec;

    fn prepare(task: TaskSpec, training_row: Row, rows: Vec<Row>, max_row_count: usize) -> Vec<Row> {
        let training_rows = [training_row];
        let vocabulary = Vocabulary::from_rows(task, &training_rows);
        let rng = &mut Seed(0).create_rng(RngStream::Related, 0);
        prepare_related_rows(rows, (0, max_row_count), (&training_rows, &vocabulary), rng)
    }

    fn create_row(source: &str, features: &str, target: &str) -> Row {
        Row { item: Item::new(source, features), target: target.into() }
    }

    #[test]
    fn rows_take_the_script_and_case_of_the_training_rows_and_a_language_feature() {
        let rows =
            prepare(TaskSpec::INFLECTION, create_row("kot", "N", "koty"), vec![create_row("ток", "N", "токы")], 9);
        assert_eq!((&*rows[0].item.source, &*rows[0].target), ("tok", "toky"));
        assert_eq!(rows[0].item.features, ["N", "language 1"]);
        let rows = prepare(TaskSpec::G2P, create_row("kot", "", "k o t"), vec![create_row("TOK", "", "θ o k")], 9);
        assert_eq!((&*rows[0].item.source, &*rows[0].target), ("tok", "θ o k"));
    }

    #[test]
    fn rows_and_added_symbols_are_limited() {
        let create_rows =
            |phone_count| (0..500).map(move |index| create_row("a", "", &format!("p{}", index % phone_count)));
        let count_rows = |phone_count, max_row_count| {
            prepare(TaskSpec::G2P, create_row("a", "", "a"), create_rows(phone_count).collect(), max_row_count).len()
        };
        assert_eq!((count_rows(5, 70), count_rows(100, 1000)), (70, 5 * MAX_ADDED_SYMBOL_COUNT));
    }
}
