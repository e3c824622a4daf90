//! Reads every row of the bundled samples, and of the published data in `../shared/data`.

use std::fs;
use std::path::{Path, PathBuf};

use crate::dataset::validation::check_training_table;
use crate::io::{Layout, Phones, ReadOptions, read_queries, read_table, read_unlabeled};
use crate::task::TaskSpec;

fn list_data_files(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| list_data_files(&entry.unwrap().path())).collect(),
        Err(_) if path.ends_with("README.md") => Vec::new(),
        Err(_) => vec![path.into()],
    }
}

/// Asserts that every line of `path` is read, with the task and the columns that its name implies.
fn assert_reads_every_line(path: &Path) {
    let name = path.to_string_lossy();
    let name_contains = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    let encoding = name_contains(&["0.7b"]).then(|| "latin1".parse().unwrap());
    let options = ReadOptions { encoding, ..ReadOptions::default() };
    let bytes = fs::read(path).unwrap();
    let text = String::from_utf8_lossy(&bytes);
    let line_count = text.lines().filter(|line| !line.trim().is_empty() && !line.starts_with(";;;")).count();
    let (task, columns) = match () {
        () if name_contains(&["g2p", "dict", "wikipron", "wordlists"]) => (TaskSpec::G2P, "word phones"),
        () if name_contains(&["2016-", "inflection2023"]) => (TaskSpec::INFLECTION, "lemma features form"),
        () => (TaskSpec::INFLECTION, "lemma form features"),
    };
    let layout = Layout::standard(task);
    if name_contains(&["wordlists", "words.txt", "-covered-test", "test-covered", ".covered."]) {
        let list = read_unlabeled(path, &options, &layout).unwrap();
        let items: Vec<_> = list.queries.into_iter().map(|query| query.item).collect();
        assert!(items.len() * 1000 >= line_count * 999, "{name}: {} of {line_count}", items.len());
        assert!(task.has_features || items.iter().all(|item| !item.source.contains(' ')), "{name}");
        return;
    }
    let table = read_table(path, &options).unwrap();
    assert_eq!(table.rows.len() + table.unlabeled.len(), line_count, "{name}");
    assert_eq!(table.layout.get_column_names().join(" "), columns, "{name}");
    check_training_table(&table).unwrap();
    assert_eq!(table.layout.phones, Phones::Spaced, "{name}");
    if table.unlabeled.is_empty() {
        let queries = read_queries(Some(path), &options, &layout).unwrap();
        let items = table.rows.into_iter().map(|row| row.item);
        assert!(queries.map(|query| query.unwrap().item).eq(items), "{name}");
    }
}

#[test]
fn reads_every_line_of_the_samples() {
    let files = ["data", "unlabeled"].map(|directory| list_data_files(Path::new(directory))).concat();
    // A paradigm table has several rows on each line.
    files.iter().filter(|path| !path.ends_with("paradigms.csv")).for_each(|path| assert_reads_every_line(path));
}

#[test]
#[ignore = "needs ../shared/data"]
fn reads_every_line_of_the_published_data() {
    let directory = Path::new("../shared/data");
    let files = list_data_files(directory);
    assert!(directory.is_dir() && !files.is_empty(), "{} is missing or empty", directory.display());
    files.iter().for_each(|path| assert_reads_every_line(path));
}
