//! Sample files, and functions that read and write them in a temporary directory.

use std::fs;
use std::path::PathBuf;

use tempfile::TempDir;
use unicode_normalization::UnicodeNormalization;

use crate::io::{Cell, FileError, Layout, Query, ReadOptions, Table, Writer, read_queries, read_table};
use crate::task::Item;

pub const INFLECTION: &str = "käsi\tkädet\tN;NOM;PL\nkäsi\tkäden\tN;GEN;SG\nkäsi\tkättä\tN;PRT;SG\n\
    olla\ten ole\tV;NEG;1;SG\nolla\tolen\tV;1;SG\nolla\tolet\tV;2;SG\nolla\ton\tV;3;SG\n";
pub const LEXICON: &str = "café\tk a f e\nchat\tʃ a\neau\to\npont neuf\tp ɔ̃ n œ f\nw\td u b l ə v e\n";

pub struct TestDirectory(pub TempDir);

impl TestDirectory {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn write_file(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.0.path().join(name);
        fs::write(&path, bytes).unwrap();
        path
    }
}

pub fn try_parse_table(bytes: impl AsRef<[u8]>, options: &ReadOptions) -> Result<Table, FileError> {
    read_table(&TestDirectory::new().write_file("rows", bytes), options)
}

pub fn parse_table(bytes: impl AsRef<[u8]>) -> Table {
    try_parse_table(bytes, &ReadOptions::default()).unwrap()
}

pub fn format_item(item: &Item) -> String {
    format!("{}|{}", item.source, item.features.join(" ")).nfc().collect()
}

/// Formats each row as `source|features|target`.
pub fn format_rows(table: &Table) -> Vec<String> {
    table.rows.iter().map(|row| format!("{}|{}", format_item(&row.item), row.target.nfc())).collect()
}

pub fn parse_queries(text: &str, layout: &Layout) -> Vec<Query> {
    let queries =
        read_queries(Some(&TestDirectory::new().write_file("queries", text)), &ReadOptions::default(), layout).unwrap();
    queries.map(Result::unwrap).collect()
}

pub fn read_query_items(text: &str, layout: &Layout) -> Vec<String> {
    parse_queries(text, layout).iter().map(|query| format_item(&query.item)).collect()
}

/// Replaces each line of `text` with `format_line` of its tab-separated cells.
pub fn map_lines(text: &str, format_line: impl Fn(Vec<&str>) -> String) -> String {
    text.lines().map(|line| format_line(line.split('\t').collect()) + "\n").collect()
}

/// Writes `target` for each query in `input` to a file called `name`, and returns its contents.
pub fn write_predictions(name: &str, layout: &Layout, input: &str, target: &str, confidence: Option<f32>) -> String {
    let directory = TestDirectory::new();
    let path = directory.0.path().join(name);
    let mut writer = Writer::create(Some(&path), true, layout, confidence.map(|_| "confidence").as_slice()).unwrap();
    for query in parse_queries(input, layout) {
        writer.write_prediction(&query, target, confidence.map(Cell::Probability).as_slice()).unwrap();
    }
    writer.finish().unwrap();
    fs::read_to_string(path).unwrap()
}
