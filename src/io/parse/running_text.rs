//! Reads the words of running text, as unlabeled items.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use unicode_segmentation::UnicodeSegmentation;

use crate::io::decode::lines::Lines;
use crate::io::decode::workbook::is_workbook;
use crate::io::limits::{MAX_FILE_BYTES, MAX_SYMBOLS};
use crate::io::options::ReadOptions;
use crate::io::query::Query;
use crate::task::Item;

/// The number of leading lines from which running text is detected.
const SAMPLE_LINE_COUNT: usize = 2000;
/// A line of a word list may have this many words, even if every training source is one word.
const MAX_PHRASE_WORD_COUNT: usize = 3;

/// Returns the distinct words of `path`, most frequent first, or `None` unless it is a regular file of running text:
/// one whose words are mostly in lines that have no tab, and are longer than every source of the reference file.
///
/// Any other file, or an unreadable one, is left to the reader of word lists, which reports errors.
pub fn read_running_text(path: &Path, options: &ReadOptions) -> Option<Vec<Query>> {
    let max_word_count = options.conventions.as_ref()?.max_source_word_count.max(MAX_PHRASE_WORD_COUNT);
    let mut lines = open_lines(path, options)?;
    let sample = lines.by_ref().take(SAMPLE_LINE_COUNT).collect::<Option<Vec<_>>>()?;
    let compute_margin = |text: &str| {
        let word_count = text.split_whitespace().filter(|word| word.contains(char::is_alphabetic)).count();
        if word_count > max_word_count && !text.contains('\t') { word_count as i64 } else { -(word_count as i64) }
    };
    if sample.iter().map(|line| compute_margin(line)).sum::<i64>() <= 0 {
        return None;
    }
    let mut counts: HashMap<String, usize> = HashMap::new();
    for line in sample.into_iter().map(Some).chain(lines) {
        for word in line?.unicode_words().filter(|word| word.contains(char::is_alphabetic)) {
            *counts.entry(word.to_owned()).or_default() += 1;
        }
    }
    let mut words = Vec::from_iter(counts);
    words.sort_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
    let queries =
        words.into_iter().map(|(source, _)| Query { item: Item::new(&source, ""), source, features: "".into() });
    Some(queries.filter(|query| query.item.source.chars().count() <= MAX_SYMBOLS).collect())
}

/// The lines of a text file or of a table in memory. An invalid line is `None`.
fn open_lines<'a>(path: &Path, options: &'a ReadOptions) -> Option<Box<dyn Iterator<Item = Option<String>> + 'a>> {
    if let Some(table) = options.get_memory_table(path) {
        let rows = table.rows.iter().skip(usize::from(table.has_header));
        return Some(Box::new(rows.map(|cells| Some(cells.join("\t")))));
    }
    let file = path.is_file().then(|| File::open(path).ok())??;
    if is_workbook(path, &file).ok()? || file.metadata().ok()?.len() > MAX_FILE_BYTES {
        return None;
    }
    let lines = Lines::new(path, file.take(MAX_FILE_BYTES), options.encoding).ok()?;
    Some(Box::new(lines.map(|line| Some(line.ok()?.text))))
}
