//! Validates a labeled table: warnings for suspicious rows, and errors for data that must not be trained on.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;

use unicode_normalization::UnicodeNormalization;
use unicode_script::{Script, UnicodeScript};

use crate::io::{
    FileError, ParseErrorKind, Table, WORD_BOUNDARY, are_unrelated, is_explicit_missing_marker, is_missing_value_word,
};
use crate::task::{Item, Row, normalize_whitespace};

/// Maps each symbol to the line number of each of its occurrences.
pub type SymbolInventory = BTreeMap<String, Vec<usize>>;

/// The symbols of each field of a table, in NFC and without spaces.
#[derive(Default)]
pub struct SymbolInventories {
    /// The source characters.
    pub source: SymbolInventory,
    /// The features.
    pub features: SymbolInventory,
    /// The target characters or phones.
    pub target: SymbolInventory,
}

impl SymbolInventories {
    /// Collects the symbols of `table.rows`.
    pub fn from_table(table: &Table) -> Self {
        if table.layout.task.has_target_features {
            let Self { source, features, target } = Self::from_table(&restore_file_rows(table));
            return Self { source: target, features, target: source };
        }
        let mut inventories = Self::default();
        for (row, line) in iter_numbered_rows(table) {
            let (source, target) = (to_nfc(&row.item.source), to_nfc(&row.target));
            for (inventory, symbols) in [
                (&mut inventories.source, table.layout.task.source_tokenizer.split(&source)),
                (&mut inventories.features, row.item.features.iter().map(String::as_str).collect()),
                (&mut inventories.target, table.layout.task.target_tokenizer.split(&target)),
            ] {
                for symbol in symbols.into_iter().filter(|&symbol| symbol != " " && symbol != WORD_BOUNDARY) {
                    inventory.entry(to_nfc(symbol)).or_default().push(line);
                }
            }
        }
        inventories
    }
}

/// A possible mistake in a row.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Warning {
    /// The one-based line number.
    pub line: usize,
    kind: WarningKind,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum WarningKind {
    ConflictingTarget { input: String, target: String, first_target: String, first_line: usize },
    RareScript { word: String, letter: char, main_script: &'static str },
    SharedTarget { target: String, source_count: usize },
    SingletonFeature(String),
    SingletonPhone(String),
    TrainingOverlap { input: String, training_line: usize },
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: ", self.line)?;
        match &self.kind {
            WarningKind::ConflictingTarget { input, target, first_target, first_line } => {
                write!(f, "{input} is \"{target}\" here, but \"{first_target}\" on line {first_line}")
            }
            WarningKind::RareScript { word, letter, main_script } => {
                let (script, code_point) = (letter.script().full_name(), u32::from(*letter));
                write!(f, "\"{word}\" has the {script} letter {letter} (U+{code_point:04X}) in {main_script} text")
            }
            WarningKind::SharedTarget { target, source_count } => write!(
                f,
                "\"{target}\" is the target of {source_count} unrelated inputs; if it marks an empty cell, pass --missing-value \"{target}\""
            ),
            WarningKind::SingletonFeature(feature) => write!(f, "the feature {feature} occurs only here"),
            WarningKind::SingletonPhone(phone) => write!(f, "the phone {phone} occurs only here"),
            WarningKind::TrainingOverlap { input, training_line } => {
                write!(f, "{input} is also on line {training_line} of the training file")
            }
        }
    }
}

/// Returns all warnings for `table`, sorted by line.
pub fn find_warnings(table: &Table) -> Vec<Warning> {
    let table = &*restore_file_rows(table);
    let inventories = SymbolInventories::from_table(table);
    let mut warnings = find_conflicts(table);
    warnings.extend(find_rare_scripts(table));
    warnings.extend(find_shared_targets(table));
    warnings.extend(find_singletons(inventories.features, WarningKind::SingletonFeature));
    if table.layout.task.has_phone_targets() {
        warnings.extend(find_singletons(inventories.target, WarningKind::SingletonPhone));
    }
    warnings.sort();
    warnings.dedup();
    warnings
}

/// Returns a warning for each row of `dev` whose input is also in `train`. Such rows inflate accuracy.
pub fn find_training_overlap(train: &Table, dev: &Table) -> Vec<Warning> {
    let first_rows = index_first_rows(train);
    let check_row = |(row, line): (&Row, usize)| {
        let &(_, training_line) = first_rows.get(&row.item)?;
        Some(Warning { line, kind: WarningKind::TrainingOverlap { input: format_item(&row.item), training_line } })
    };
    iter_numbered_rows(dev).filter_map(check_row).collect()
}

/// Fails if training on `table` would learn a missing-value marker, or if most of its inputs have conflicting targets.
pub fn check_training_table(table: &Table) -> Result<(), FileError> {
    let table = restore_file_rows(table);
    check_missing_value_markers(&table)?;
    check_conflicts(&table)
}

/// Returns the rows as their file has them, so that one file gets the same checks for a task and for its inverse.
fn restore_file_rows(table: &Table) -> Cow<'_, Table> {
    if table.layout.task.has_target_features { Cow::Owned(table.clone().invert()) } else { Cow::Borrowed(table) }
}

/// Fails if most inputs have conflicting targets, which means that a column is missing or misread.
/// Similar pronunciations of one word are variants, not conflicts.
fn check_conflicts(table: &Table) -> Result<(), FileError> {
    const MIN_ROW_COUNT: usize = 4;
    const MIN_VARIANT_SIMILARITY: f64 = 0.5;
    let (task, first_rows) = (table.layout.task, index_first_rows(table));
    let join_symbols = |target: &str| task.target_tokenizer.split(target).concat();
    let is_conflict = |row: &Row| {
        let first_target = &first_rows[&row.item].0.target;
        let is_variant = || {
            strsim::normalized_levenshtein(&join_symbols(&row.target), &join_symbols(first_target))
                >= MIN_VARIANT_SIMILARITY
        };
        !(row.target.nfd().eq(first_target.nfd()) || (task.has_phone_targets() && is_variant()))
    };
    let conflicts: Vec<_> = iter_numbered_rows(table).filter(|(row, _)| is_conflict(row)).collect();
    let conflict_count = conflicts.iter().map(|(row, _)| &row.item).collect::<HashSet<_>>().len();
    let input_count = first_rows.len();
    if table.rows.len() < MIN_ROW_COUNT || 2 * conflict_count <= input_count {
        return Ok(());
    }
    let (row, line) = conflicts[0];
    let (source_text, first_line) = (to_nfc(&row.item.source), first_rows[&row.item].1);
    Err(ParseErrorKind::MostlyConflicting { conflict_count, input_count, source_text, first_line }
        .at_line(&table.path, line))
}

/// The rows that have one target.
struct TargetGroup<'a> {
    target: &'a str,
    first_line: usize,
    sources: Vec<&'a str>,
}

impl TargetGroup<'_> {
    fn count_distinct_sources(&self, predicate: impl Fn(&str) -> bool) -> usize {
        self.sources.iter().filter(|source| predicate(source)).collect::<HashSet<_>>().len()
    }
}

/// Returns the groups in the order of their first rows, except those whose target `--literal-value` names.
fn group_by_target(table: &Table) -> Vec<TargetGroup<'_>> {
    let (mut groups, mut indices) = (Vec::new(), HashMap::new());
    for (row, line) in iter_numbered_rows(table) {
        let index = *indices.entry(&row.target).or_insert_with(|| {
            groups.push(TargetGroup { target: &row.target, first_line: line, sources: Vec::new() });
            groups.len() - 1
        });
        groups[index].sources.push(&row.item.source);
    }
    groups.retain(|group| !table.is_literal_value(group.target));
    groups
}

/// Returns the number of unrelated sources from which a shared target is suspicious. Chance matches increase with
/// the row count, and homophones are more frequent than inflected forms that lemmas share.
fn get_min_shared_source_count(table: &Table) -> usize {
    let row_count = table.rows.len();
    if table.layout.task.has_features { (row_count / 100).clamp(3, 10) } else { (row_count / 50).max(4) }
}

/// Returns a warning for each target that many unrelated sources share, as a missing-value marker would be.
pub fn find_shared_targets(table: &Table) -> Vec<Warning> {
    let table = &*restore_file_rows(table);
    let (task, min_source_count) = (table.layout.task, get_min_shared_source_count(table));
    let check_group = |group: TargetGroup| {
        let source_count =
            group.count_distinct_sources(|source| !task.shares_vocabulary || are_unrelated(source, group.target));
        let kind = WarningKind::SharedTarget { target: table.layout.format_target(group.target), source_count };
        (source_count >= min_source_count).then_some(Warning { line: group.first_line, kind })
    };
    let groups = group_by_target(table).into_iter();
    groups.filter(|group| group.sources.len() >= min_source_count).filter_map(check_group).collect()
}

/// Fails if a target is a missing-value marker. Homophones and suppletive forms are shared targets too, so being
/// shared is sufficient only for a form of many lemmas. Otherwise the target must also be spelled like a marker.
fn check_missing_value_markers(table: &Table) -> Result<(), FileError> {
    /// An inflected form rarely belongs to this many unrelated lemmas. `--literal-value` covers the exceptions.
    const DECISIVE_LEMMA_COUNT: usize = 5;
    let (task, groups) = (table.layout.task, group_by_target(table));
    let min_source_count = get_min_shared_source_count(table);
    let is_marker = |group: &&TargetGroup| {
        let text = table.layout.format_target(group.target);
        let lowercase_text = text.to_lowercase();
        let min_source_count = if is_explicit_missing_marker(&text) { 1 } else { min_source_count };
        if group.sources.len() < min_source_count {
            return false;
        }
        let source_count = group.count_distinct_sources(|source| {
            // Lexicons give one special phone to all non-speech tokens, such as `<unk>` and `[noise]`.
            let is_word = !task.has_phone_targets() || source.starts_with(char::is_alphanumeric);
            is_word && are_unrelated(&source.to_lowercase(), &lowercase_text)
        });
        source_count >= min_source_count
            && (is_missing_value_word(&text)
                || (task.has_features && source_count >= DECISIVE_LEMMA_COUNT)
                || has_marker_characters(&text, group.target, table))
    };
    let Some(group) = groups.iter().find(is_marker) else { return Ok(()) };
    let kind = ParseErrorKind::UndeclaredMissingValue {
        marker: table.layout.format_target(group.target),
        row_count: group.sources.len(),
    };
    Err(kind.at_line(&table.path, group.first_line))
}

/// Whether `text`, the file's spelling of `target`, is ASCII or a symbol, and has a character that no other target has.
/// A rare letter of the language's own script is not evidence.
fn has_marker_characters(text: &str, target: &str, table: &Table) -> bool {
    let other_targets = || table.rows.iter().map(|row| &row.target).filter(|&other| other != target);
    let is_exclusive = |c: char| !other_targets().any(|other| other.contains(c));
    // A rare phone may occur only in one set of homophones, but their spaced transcription is not one token.
    let is_one_token = !table.layout.task.has_phone_targets() || !text.contains(' ');
    let min_exclusive_count = if table.layout.task.has_features || !text.contains(char::is_lowercase) { 1 } else { 2 };
    is_one_token
        && other_targets().next().is_some()
        && text.chars().all(|c| c.is_ascii() || !c.is_alphabetic())
        && text.chars().filter(|&c| is_exclusive(c)).count() >= min_exclusive_count
}

fn find_conflicts(table: &Table) -> Vec<Warning> {
    let first_rows = index_first_rows(table);
    let check_row = |(row, line): (&Row, usize)| {
        let (first_row, first_line) = first_rows[&row.item];
        // `normalize_whitespace` removes `WORD_BOUNDARY`, which is invisible and is not a phone.
        let [target, first_target] = [row, first_row].map(|row| to_nfc(&normalize_whitespace(&row.target)));
        (target != first_target).then(|| Warning {
            line,
            kind: WarningKind::ConflictingTarget { input: format_item(&row.item), target, first_target, first_line },
        })
    };
    iter_numbered_rows(table).filter_map(check_row).collect()
}

/// Finds words with a letter of a script that is rare in the table, such as a Latin `a` in Cyrillic text.
fn find_rare_scripts(table: &Table) -> Vec<Warning> {
    /// A script is rare if the main script has at least this many times as many letters.
    const MIN_FREQUENCY_RATIO: usize = 20;
    // Phones are excluded, because the IPA mixes Latin and Greek letters.
    let includes_targets = !table.layout.task.has_phone_targets();
    let iter_words = || {
        iter_numbered_rows(table).flat_map(|(row, line)| {
            let words = [Some(&row.item.source), includes_targets.then_some(&row.target)];
            words.into_iter().flatten().map(move |word| (word, line))
        })
    };
    let get_script_name = |c: char| {
        Some(c.script())
            .filter(|script| !matches!(script, Script::Common | Script::Inherited | Script::Unknown))
            .map(Script::full_name)
    };
    let mut letter_counts = BTreeMap::<_, usize>::new();
    for name in iter_words().flat_map(|(word, _)| word.nfc().filter_map(get_script_name)) {
        *letter_counts.entry(name).or_default() += 1;
    }
    let Some((&main_script, &max_count)) = letter_counts.iter().max_by_key(|&(_, count)| count) else {
        return Vec::new();
    };
    let is_rare = |&letter: &char| {
        get_script_name(letter).is_some_and(|name| letter_counts[name] * MIN_FREQUENCY_RATIO <= max_count)
    };
    let check_word = |(word, line): (&String, usize)| {
        let letter = word.nfc().find(is_rare)?;
        Some(Warning { line, kind: WarningKind::RareScript { word: to_nfc(word), letter, main_script } })
    };
    iter_words().filter_map(check_word).collect()
}

fn find_singletons(
    inventory: SymbolInventory,
    create_kind: fn(String) -> WarningKind,
) -> impl Iterator<Item = Warning> {
    let singletons = inventory.into_iter().filter(|(_, lines)| lines.len() == 1);
    singletons.map(move |(symbol, lines)| Warning { line: lines[0], kind: create_kind(symbol) })
}

/// Maps each item to its first row and that row's line number.
fn index_first_rows(table: &Table) -> HashMap<&Item, (&Row, usize)> {
    let mut first_rows = HashMap::new();
    for (row, line) in iter_numbered_rows(table) {
        first_rows.entry(&row.item).or_insert((row, line));
    }
    first_rows
}

fn iter_numbered_rows(table: &Table) -> impl Iterator<Item = (&Row, usize)> {
    table.rows.iter().zip(table.line_numbers.iter().copied())
}

fn format_item(item: &Item) -> String {
    to_nfc(format!("\"{}\" {}", item.source, item.features.join(";")).trim_end())
}

fn to_nfc(text: &str) -> String {
    text.nfc().collect()
}
