//! Accuracy estimates and confidence, on a language whose true accuracies are known by construction.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::{TestDirectory, parse_rows};

const TRAIN: &str = "train --config small.toml --set validation.folds=5 --set member.steps=400 \
    --set 'members=[{type=\"lattice\"}]' --out run --train";
const CELL_COUNT: usize = 12;

/// Each lemma takes one of three prefixes at random, in every cell. A known lemma's cell is therefore predictable,
/// and no model can be more than 33% accurate on new lemmas.
fn create_paradigms(lemma_count: usize, seed: u64) -> Vec<String> {
    let rng = &mut ChaCha8Rng::seed_from_u64(seed);
    let mut rows = Vec::new();
    for _ in 0..lemma_count {
        let lemma: String =
            (0..5).map(|index| *[b"ptkmns", b"aeiaou"][index % 2].choose(rng).unwrap() as char).collect();
        let prefix = ["x", "y", "z"][rng.random_range(0..3)];
        let suffixes = ('b'..).take(CELL_COUNT).enumerate();
        rows.extend(suffixes.map(|(cell, suffix)| format!("{lemma}\t{prefix}{lemma}{suffix}\tV;C{cell}\n")));
    }
    rows
}

/// The point estimate and the bounds on the summary's line for `queries`.
fn parse_estimate(summary: &str, queries: &str) -> [f64; 3] {
    let line = summary.split(&format!("Expected accuracy on {queries}: ")).nth(1).unwrap().lines().next().unwrap();
    let numbers = line.split([' ', '%']).filter_map(|word| word.parse().ok());
    numbers.take(3).collect::<Vec<_>>().try_into().unwrap_or_else(|_| panic!("{summary}"))
}

/// Returns the accuracy and the mean confidence on the gold `rows`, as percentages.
fn measure_run(directory: &TestDirectory, rows: &str) -> (f64, f64) {
    let predictions = directory.predict_rows("run --confidence", rows);
    let correct_count = predictions.iter().zip(parse_rows(rows)).filter(|(row, gold)| row[1] == gold[1]).count();
    let confidence_sum: f64 = predictions.iter().map(|row| row[3].parse::<f64>().unwrap()).sum();
    (100.0 * correct_count as f64 / predictions.len() as f64, 100.0 * confidence_sum / predictions.len() as f64)
}

#[test]
fn new_lemmas_and_new_cells_get_their_own_estimate_and_confidence() {
    let directory = TestDirectory::new();
    let (known_cells, training_rows): (Vec<_>, Vec<_>) =
        create_paradigms(25, 1).into_iter().enumerate().partition(|(index, _)| index % 7 == 0);
    let [known_cells, training_rows] =
        [known_cells, training_rows].map(|rows| rows.into_iter().map(|row| row.1).collect::<String>());
    directory.write("rows.tsv", training_rows);
    let (summary, _) = directory.run(&format!("{TRAIN} rows.tsv"));

    let (accuracy, confidence) = measure_run(&directory, &create_paradigms(60, 2).concat());
    let [estimate, low, high] = parse_estimate(&summary, "new lemmas");
    assert!(
        (low..=high).contains(&accuracy) && estimate < 60.0 && confidence < 55.0,
        "{accuracy} {confidence} {summary}"
    );
    let (accuracy, confidence) = measure_run(&directory, &known_cells);
    let [estimate, ..] = parse_estimate(&summary, "new cells of known lemmas");
    assert!(accuracy > 90.0 && estimate > 75.0 && confidence > 85.0, "{accuracy} {confidence} {summary}");
    assert!(parse_estimate(&summary, "new feature sets")[0] < 10.0, "{summary}");

    let lemma = &known_cells[..5];
    let rows = directory.predict_rows("run --confidence", &format!("{lemma}\tV;C1;NEW\n{lemma}ж\tV;C1\n"));
    assert!(rows.iter().all(|row| row[3].parse::<f64>().unwrap() <= 0.75), "{rows:?}");

    directory.run("report run");
    let (page, estimates) =
        (directory.read("run/report.html"), summary.lines().filter(|line| line.starts_with("Expected")));
    assert_eq!(estimates.filter(|line| page.contains(line)).count(), 3);
    let (student_summary, _) =
        directory.run("distill run --out student --set member.steps=3 --set labelling.items=100");
    assert!(student_summary.contains("new lemmas: unknown"), "{student_summary}");
    assert!(!directory.get_path("run/members/fold-0-0.safetensors").exists());
}

/// The model-labelled rows give away each lemma's prefix, as the labels of a model that trained on these rows would.
#[test]
fn model_labeled_rows_do_not_inflate_the_estimate() {
    let directory = TestDirectory::new();
    let mark_row = |(index, row): (usize, String)| {
        let is_gold = index % CELL_COUNT == index / CELL_COUNT % 3;
        row.replace('\n', if is_gold { "\tgold\n" } else { "\tmodel-labelled\n" })
    };
    directory.write("rows.tsv", create_paradigms(50, 1).into_iter().enumerate().map(mark_row).collect::<String>());
    let (summary, _) = directory.run(&format!("{TRAIN} rows.tsv --set rounds=0"));
    assert!(parse_estimate(&summary, "new lemmas")[0] < 50.0, "{summary}");
    assert!(summary.contains("known lemmas: unknown") && summary.matches('%').count() == 1, "{summary}");
    directory.run("report run");
    assert!(!directory.read("run/report.html").contains("by round"));
}
