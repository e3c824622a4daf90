//! The Rust API on rows in memory, against the command on files.

use wordchoir::eval::{EvaluateOptions, evaluate};
use wordchoir::{
    AugmentOptions, Device, Error, InputOptions, Job, LabeledRow, MemoryTable, Model, ReadOptions, TaskSpec,
};

use crate::{TestDirectory, parse_rows, read_files};

const SETTINGS: [&str; 3] = ["member.type=lattice", "member.steps=60", "member.hidden=16"];

fn load_table(directory: &TestDirectory, name: &str) -> MemoryTable {
    MemoryTable::new(parse_rows(&directory.read(name)))
}

/// Trains the run `from-file` with the command.
fn train_from_files(directory: &TestDirectory, options: &str) -> Model {
    directory.run(&format!("train {options} --out from-file --config single --set {}", SETTINGS.join(" --set ")));
    Model::load(&directory.get_path("from-file"), 1, &Device::Cpu).unwrap()
}

/// Trains the run `from-memory`, with the tables and options of `job`.
fn train_from_memory(directory: &TestDirectory, job: Job) -> wordchoir::Result<()> {
    let (settings, out) = (SETTINGS.map(String::from).into(), directory.get_path("from-memory"));
    let job = Job { config: Some("single".into()), settings, seed: 1, out, ..job };
    wordchoir::train(&job, &Device::Cpu, &|_| ()).map(drop)
}

#[track_caller]
fn assert_same_runs(directory: &TestDirectory) {
    let [expected, actual] = ["from-file", "from-memory"].map(|name| read_files(&directory.get_path(name)));
    assert!(expected == actual, "the run directories differ");
}

fn list_cells(rows: &[LabeledRow]) -> Vec<[&str; 4]> {
    rows.iter().map(|row| [&row.source, &row.target, &row.features, row.get_origin()]).collect()
}

#[test]
fn rows_in_memory_train_the_same_run_as_files() {
    for task in ["inflection", "g2p"] {
        let directory = TestDirectory::new();
        let (train, dev) = (format!("{task}-train.tsv"), format!("{task}-test.tsv"));
        train_from_files(&directory, &format!("--train {train} --dev {dev}"));
        let mut reading = ReadOptions::default();
        let train = vec![reading.add_table("train", load_table(&directory, &train))];
        let dev = Some(reading.add_table("dev", load_table(&directory, &dev)));
        train_from_memory(&directory, Job { train, dev, reading, ..Job::default() }).unwrap();
        assert_same_runs(&directory);
    }
}

#[test]
fn invalid_row_in_memory_gives_the_message_of_the_file() {
    let directory = TestDirectory::new();
    let rows = directory.read("inflection-train.tsv") + "\tkalat\tN;PL\n";
    directory.write("invalid.tsv", format!("lemma\tform\tfeatures\n{rows}"));
    let log = directory.assert_fails("train --train invalid.tsv", "invalid.tsv, line 302");
    let mut reading = ReadOptions::default();
    let table = MemoryTable::new(parse_rows(&rows)).with_header(["lemma", "form", "features"]);
    let train = vec![reading.add_table("verbs", table)];
    let error = train_from_memory(&directory, Job { train, reading, ..Job::default() }).unwrap_err();
    assert!(log.replace("invalid.tsv", "<verbs>").contains(&error.to_string()), "{error}");
}

#[test]
fn rows_in_memory_are_scored_without_their_unrecognized_header() {
    let mut reading = ReadOptions::default();
    let gold = MemoryTable::new([["cat", "k æ t"], ["dog", "d ɒ g"]]).with_header(["x", "y"]);
    let gold = reading.add_table("gold", gold);
    let predicted = reading.add_table("predicted", MemoryTable::new([["dog", "d o g"], ["cat", "k æ t"]]));
    let scores = evaluate(&EvaluateOptions { gold, predicted, reading, ..EvaluateOptions::default() }).unwrap().scores;
    assert_eq!((scores.rows, scores.accuracy, scores.edit_distance), (2, 50.0, 0.5));
}

#[test]
fn model_returns_the_rows_that_the_commands_write() {
    let directory = TestDirectory::new();
    let model = train_from_files(&directory, "--train inflection-train.tsv");
    let run_command = |line: &str| parse_rows(&directory.run(line).0);

    directory.write("lemmas.tsv", "zuva\t\tN\nzuva\tzuvaxx\tN;GEN;PL\n");
    let mut input = InputOptions::from(load_table(&directory, "lemmas.tsv"));
    let filled = model.fill(&input, &|_| ()).unwrap();
    assert_eq!(run_command("fill from-file lemmas.tsv"), list_cells(&filled));
    assert_eq!(filled.iter().filter(|row| row.confidence.is_none()).count(), 1);

    let options = AugmentOptions { max_item_count: 50, min_confidence: 0.0, with_gold: true };
    let augmented = model.augment(&InputOptions::default(), &options, &|_| ()).unwrap();
    assert_eq!(run_command("augment from-file --items 50 --min-confidence 0 --with-gold"), list_cells(&augmented));
    assert_eq!(augmented.len(), 350);

    let predicted = model.predict_rows(&load_table(&directory, "inflection-test.tsv").into(), 2).unwrap();
    let expected_rows = run_command("predict from-file inflection-test.tsv --nbest 2 --confidence");
    assert_eq!(predicted.len(), expected_rows.len());
    for (row, expected) in predicted.iter().zip(expected_rows) {
        assert_eq!(expected[..3], [&*row.source, &row.target, &row.features]);
        assert!((row.confidence.unwrap() - expected[3].parse::<f32>().unwrap()).abs() < 2e-4);
    }

    input.stop.request();
    assert!(matches!(model.fill(&input, &|_| ()), Err(Error::Stopped)));
    input.path = None;
    assert!(matches!(model.augment(&input, &options, &|_| ()), Err(Error::Stopped)));
}

#[test]
fn paradigm_table_in_memory_is_completed_as_its_file_is() {
    let directory = TestDirectory::new();
    let model = train_from_files(&directory, "--train inflection-train.tsv");
    directory.write("table.tsv", "lemma\tN;NOM;PL\tN;GEN;PL\tnotes\nzuva\t\tzuvaxx\trare\ntalo\t\t\t\n");
    let input = InputOptions::from(load_table(&directory, "table.tsv"));
    let rows = model.fill_table(&input, &|_| ()).unwrap();
    assert_eq!(rows, parse_rows(&directory.run("fill from-file table.tsv").0));
    let forms: Vec<String> = model.fill(&input, &|_| ()).unwrap().into_iter().map(|row| row.target).collect();
    assert_eq!(forms, [&rows[1][1..3], &rows[2][1..3]].concat());
}

#[test]
fn analysis_with_target_words_matches_the_command() {
    let directory = TestDirectory::new();
    let test_rows = parse_rows(&directory.read("inflection-test.tsv"));
    for (name, column) in [("lemmas.txt", 0), ("forms.txt", 1)] {
        directory.write(name, test_rows.iter().map(|row| format!("{}\n", row[column])).collect::<String>());
    }
    let model = train_from_files(&directory, "--train inflection-train.tsv --task analysis --target-words lemmas.txt");
    let mut reading = ReadOptions { task: Some(TaskSpec::ANALYSIS), ..ReadOptions::default() };
    let train = vec![reading.add_table("train", load_table(&directory, "inflection-train.tsv"))];
    let target_words = Some(reading.add_table("lemmas", load_table(&directory, "lemmas.txt")));
    train_from_memory(&directory, Job { train, target_words, reading, ..Job::default() }).unwrap();
    assert_same_runs(&directory);

    let rows = model.predict_rows(&load_table(&directory, "forms.txt").into(), 3).unwrap();
    let cells: Vec<[&str; 3]> = rows.iter().map(|row| [&*row.target, &row.source, &row.features]).collect();
    assert_eq!(parse_rows(&directory.run("predict from-file forms.txt --nbest 3").0), cells);
}
