//! String tasks, analysis, and tasks that a recipe defines.

use std::collections::HashSet;

use crate::{SMALL_RECIPE, TestDirectory, parse_rows};

/// Rewrites each row of the file `source` with `format_row`, into the file `name`.
fn convert_rows(directory: &TestDirectory, source: &str, name: &str, format_row: impl Fn(&[String]) -> String) {
    let rows = parse_rows(&directory.read(source));
    directory.write(name, rows.iter().map(|row| format_row(row) + "\n").collect::<String>());
}

#[test]
fn string_task_keeps_spaces_and_copies_unseen_characters_across_scripts() {
    let directory = TestDirectory::new();
    // Each source is a word in Cyrillic letters. Its target has a space after the second letter.
    let format_row = |row: &[String]| {
        let source: String = row[0].bytes().filter_map(|byte| char::from_u32(0x430 + u32::from(byte - b'a'))).collect();
        format!("{source}\t{} {}", &row[0][..2], &row[0][2..])
    };
    convert_rows(&directory, "g2p-train.tsv", "train.tsv", format_row);
    convert_rows(&directory, "g2p-test.tsv", "test.tsv", format_row);
    let log = directory.run("train --train train.tsv --out run --set rounds=0 --set member.steps=300").1;
    assert!(log.contains("300 string rows"), "{log}");
    assert!(directory.evaluate_run("run", "test.tsv")["accuracy"].as_f64().unwrap() > 85.0);
    let rows = directory.predict_rows("run", "1540\nбасиг7\n漢字\n");
    assert_eq!(rows, [["1540", "1540"], ["басиг7", "ba rid7"], ["漢字", "漢字"]]);
}

#[test]
fn running_tokens_take_their_most_frequent_target_and_are_scored_one_by_one() {
    let directory = TestDirectory::new();
    directory.write("tokens.tsv", "das\tdass\nvnnd\tund\ndas\tdas\n,\t,\ndas\tdas\n");
    directory.run("train --train tokens.tsv --out run --config small.toml --set member.steps=5");
    assert_eq!(directory.predict_rows("run", "das\n"), [["das", "das"]]);
    let scores = directory.evaluate_run("run", "tokens.tsv");
    assert_eq!((&scores["accuracy"], &scores["token_accuracy"]), (&100.0.into(), &80.0.into()));
}

#[test]
fn target_words_count_only_as_far_as_dev_supports_them() {
    let directory = TestDirectory::new();
    // The target's last letter depends on a hash of the word, so only a list can determine it.
    let add_suffix = |word: &str, is_correct: bool| {
        let is_odd = crc32fast::hash(word.as_bytes()) % 2 == 1;
        format!("{word}{}", if is_odd == is_correct { 'q' } else { 'w' })
    };
    for (name, skipped_count) in [("train.tsv", 0), ("dev.tsv", 200), ("test.tsv", 400)] {
        let words = directory.read("g2p-words.txt");
        let rows =
            words.lines().skip(skipped_count).take(200).map(|word| format!("{word}\t{}\n", add_suffix(word, true)));
        directory.write(name, rows.collect::<String>());
    }
    let measure_accuracy = |name: &str, is_correct: fn(usize) -> bool| {
        let words = directory.read("g2p-words.txt");
        let list = words.lines().enumerate().map(|(index, word)| add_suffix(word, is_correct(index)) + "\n");
        directory.write("list.txt", list.collect::<String>());
        let options = "--config small.toml --set 'members=[{type=\"lattice\"}]' --set beam=2";
        directory.run(&format!("train --train train.tsv --dev dev.tsv --target-words list.txt --out {name} {options}"));
        directory.evaluate_run(name, "test.tsv")["accuracy"].as_f64().unwrap()
    };
    assert!(measure_accuracy("informative", |_| true) > 90.0);
    // This list is correct for the test words, but wrong for the dev words, so it must not be followed.
    assert!(measure_accuracy("misleading", |index| index >= 400) < 50.0);
    directory.assert_fails("train --train g2p-train.tsv --target-words list.txt --out phones", "are phones");
}

#[test]
fn analysis_gives_attested_readings_in_the_columns_of_the_training_file() {
    let directory = TestDirectory::new();
    let format_row = |row: &[String]| format!("{}\t{}\t{}", row[0], row[2], row[1]);
    convert_rows(&directory, "inflection-train.tsv", "train.tsv", format_row);
    convert_rows(&directory, "inflection-test.tsv", "test.tsv", format_row);
    directory.write("text.txt", "Nalukmar, tekükmer nalukdu tutalus (nalukdu) 1540 kokilam.\n");
    let options =
        "--task analysis --unlabeled text.txt --config small.toml --set beam=2 --set member.hallucination=0.3";
    let log = directory.run(&format!("train --train train.tsv --out run {options}")).1;
    assert!(log.contains("round 1"), "{log}");
    assert!(directory.read("run/unlabeled.json").matches("\"source\"").count() == 5);

    directory.run("predict run test.tsv --nbest 5 --output readings.csv");
    let scores = directory.run("evaluate --gold test.tsv --predicted readings.csv --json").0;
    let scores: serde_json::Value = serde_json::from_str(&scores).unwrap();
    let [both, lemmas, recall] = ["accuracy", "lemma_accuracy", "recall"].map(|key| scores[key].as_f64().unwrap());
    assert!(both > 70.0 && lemmas >= both && recall > both, "{scores}");

    let training_rows = parse_rows(&directory.read("train.tsv"));
    let attested: HashSet<&String> = training_rows.iter().map(|row| &row[1]).collect();
    directory.write("forms.txt", "nalukmarut\nzzzzzz\n1540\n");
    let rows = parse_rows(&directory.run("predict run forms.txt --nbest 4 --confidence").0);
    assert_eq!(rows[0][..3], ["naluk", "N;ACC;PL", "nalukmarut"]);
    assert!(rows.iter().all(|row| attested.contains(&row[1])), "{rows:?}");
    let forms = rows.chunk_by(|a, b| a[2] == b[2]);
    assert_eq!(forms.clone().count(), 3);
    for readings in forms {
        let probabilities: Vec<f64> = readings.iter().map(|row| row[3].parse().unwrap()).collect();
        assert!(readings.len() > 1 && probabilities.iter().sum::<f64>() <= 1.0, "{readings:?}");
        assert!(probabilities.is_sorted_by(|a, b| a >= b), "{readings:?}");
    }
    directory.run("report run");
    directory.run("augment run --unlabeled text.txt --with-gold --output more.tsv");
    assert!(directory.run("check more.tsv --task analysis").0.contains("300 analysis rows"));
}

#[test]
fn inverse_member_corrects_the_ranking_of_a_weak_member() {
    let directory = TestDirectory::new();
    let weak_member = "{type='lattice', direction='forward', steps=40}";
    let measure_accuracy = |name: &str, members: &str| {
        let options = "--task analysis --config small.toml --set rounds=0 --set beam=10 --set selection=all";
        directory
            .run(&format!("train --train inflection-train.tsv --out {name} {options} --set \"members=[{members}]\""));
        directory.evaluate_run(name, "inflection-test.tsv")["accuracy"].as_f64().unwrap()
    };
    let alone = measure_accuracy("alone", weak_member);
    let with_inverse = measure_accuracy("inverse", &format!("{weak_member}, {{type='lattice', inverse=true}}"));
    assert!(with_inverse > alone + 10.0, "{with_inverse} {alone}");
    directory.assert_fails("train --train g2p-train.tsv --set member.inverse=true", "needs another without it");
}

#[test]
fn evaluate_scores_lemmas_features_and_recall_separately() {
    let directory = TestDirectory::new();
    directory.write("gold.tsv", "walk\twalks\tV;3;SG\nwalk\twalks\tN;PL\ngo\twent\tV;PST\nox\toxen\tN;PL\n");
    let predicted = "walk\twalks\tPL;N\nwend\twent\tV;PST\ngo\twent\tV;PST\nox\toxen\tN;SG\noxe\toxen\tN;PL\n";
    directory.write("predicted.tsv", predicted);
    for option in ["", "--task analysis"] {
        let output = directory.run(&format!("evaluate --gold gold.tsv --predicted predicted.tsv --json {option}")).0;
        let scores: serde_json::Value = serde_json::from_str(&output).unwrap();
        let actual = ["accuracy", "lemma_accuracy", "feature_accuracy", "recall"].map(|key| scores[key].as_f64());
        assert_eq!(actual, [50.0, 75.0, 75.0, 50.0].map(Some), "{output}");
    }
}

#[test]
fn recipe_defines_a_task_with_spaced_sources() {
    let directory = TestDirectory::new();
    let task = "name = 'p2g'\nsource_name = 'sounds'\ntarget_name = 'letters'\nsource_tokenizer = 'words'";
    directory.write("p2g.toml", format!("{SMALL_RECIPE}[task]\n{task}\nshares_vocabulary = false\n"));
    convert_rows(&directory, "g2p-train.tsv", "train.tsv", |row| format!("{}\t{}", row[1], row[0]));
    directory.run("train --train train.tsv --config p2g.toml --out run");
    assert!(directory.read("run/vocabulary.json").contains("\"t\u{361}ʃ\""));
    directory.write("queries.txt", "ʃ a t͡ʃ uː n\n");
    directory.run("predict run queries.txt --output out.csv");
    assert_eq!(directory.read("out.csv"), "\u{FEFF}sounds,letters\nʃ a t͡ʃ uː n,shachoun\n");
    assert_eq!(parse_rows(&directory.run("predict run out.csv").0), [["ʃ a t͡ʃ uː n", "shachoun"]]);
    let log = directory.run("train --train train.tsv --config run/recipe.toml --out run").1;
    assert!(log.contains("finished"), "{log}");
}
