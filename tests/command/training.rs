//! Train, predict and evaluate, on both tasks.

use std::fs;

use unicode_normalization::UnicodeNormalization;

use crate::{TestDirectory, parse_rows, read_files};

#[test]
fn inflection_run_is_accurate_and_relocatable() {
    let directory = TestDirectory::new();
    let (summary, log) = directory.run("train --train inflection-train.tsv --config small.toml --set member.steps=500");
    assert!(log.starts_with("inflection-train.tsv: ") && log.contains("held out"), "{log}");
    let added = directory.read("models/inflection-train/rounds/1-model-labelled.jsonl").lines().count();
    assert!(added > 0 && summary.contains(&format!("\n    1  {added:>10}")), "{summary}");
    assert!(summary.contains("Expected accuracy") && summary.contains("wordchoir predict models/inflection-train"));

    fs::rename(directory.get_path("models/inflection-train"), directory.get_path("moved")).unwrap();
    let accuracy = directory.evaluate_run("moved", "inflection-test.tsv")["accuracy"].as_f64().unwrap();
    assert!(accuracy >= 70.0, "{accuracy}");
}

#[test]
fn default_recipes_reach_an_accuracy_floor_from_100_rows() {
    let directory = TestDirectory::new();
    for (task, min_accuracy) in [("inflection", 90.0), ("g2p", 85.0)] {
        let rows = directory.read(&format!("{task}-train.tsv"));
        directory.write(&format!("{task}.tsv"), rows.split_inclusive('\n').take(100).collect::<String>());
        directory.run(&format!("train --train {task}.tsv"));
        let accuracy = directory.evaluate_run(&format!("models/{task}"), &format!("{task}-test.tsv"))["accuracy"]
            .as_f64()
            .unwrap();
        println!("{task}: {accuracy}");
        assert!(accuracy >= min_accuracy, "{task}: {accuracy}");
    }
}

#[test]
fn pronunciation_self_trains_only_with_a_word_list() {
    let directory = TestDirectory::new();
    let (_, log) = directory.run("train --train g2p-train.tsv --config small.toml --out alone --set member.steps=5");
    assert!(log.contains("will not self-train") && !directory.get_path("alone/rounds/1.json").exists());

    directory.run("train --train g2p-train.tsv --unlabeled g2p-words.txt --config small.toml --out run");
    assert!(directory.get_path("run/rounds/1-model-labelled.jsonl").exists());
    let wer = directory.evaluate_run("run", "g2p-test.tsv")["wer"].as_f64().unwrap();
    assert!(wer <= 15.0, "{wer}");
}

#[test]
fn self_training_stops_when_the_labels_correct_too_little() {
    let directory = TestDirectory::new();
    let train =
        "train --train inflection-train.tsv --config small.toml --set rounds=2 --set labelling.fewest_corrections=0.1";
    // After few steps the members still disagree with each other. A single member always agrees with its own labels.
    for (out, options, expected_round_count) in
        [("diverse", "--set member.steps=10 --set selection=all", 3), ("single", "--set search.most_members=1", 1)]
    {
        let (_, log) = directory.run(&format!("{train} {options} --set labelling.afresh=true --out {out}"));
        assert_eq!(log.lines().filter(|line| line.starts_with("round ")).count(), expected_round_count, "{log}");
        assert_eq!(log.contains("self-training stops"), expected_round_count == 1, "{log}");
        assert!(!directory.run(&format!("predict {out} inflection-test.tsv")).1.contains("unfinished"));
    }
}

#[test]
fn analogy_corrects_weak_members_after_the_run_is_loaded() {
    let directory = TestDirectory::new();
    let train =
        "train --train inflection-train.tsv --config small.toml --set rounds=0 --set member.steps=60 --set beam=4";
    let [without, with] = [false, true].map(|uses_analogy| {
        directory.run(&format!("{train} --set selection=all --set analogy={uses_analogy} --out {uses_analogy}"));
        directory.evaluate_run(&uses_analogy.to_string(), "inflection-test.tsv")["accuracy"].as_f64().unwrap()
    });
    assert!(with >= without + 5.0, "{with} with analogy, and {without} without");
    directory.assert_fails("train --train g2p-train.tsv --set analogy=true", "needs features");
}

#[test]
fn early_exit_does_not_change_predictions() {
    let directory = TestDirectory::new();
    directory
        .run("train --train g2p-train.tsv --config small.toml --set selection=all --set member.copies=2 --out run");
    let answers = |option: &str| {
        let rows = parse_rows(&directory.run(&format!("predict run g2p-words.txt {option}")).0);
        rows.into_iter().map(|row| row[1].clone()).collect::<Vec<_>>()
    };
    assert!(answers("") == answers("--confidence"));
}

#[test]
fn dev_items_are_never_pseudo_labeled() {
    let directory = TestDirectory::new();
    let words =
        |file| directory.read(file).lines().map(|line| line.split('\t').next().unwrap().to_owned()).collect::<Vec<_>>();
    let (dev, new) = (words("g2p-test.tsv"), &words("g2p-words.txt")[..50]);
    directory.write("list.txt", [&dev, new].concat().join("\n"));
    let (_, log) = directory.run(
        "train --train g2p-train.tsv --dev g2p-test.tsv --unlabeled list.txt --config small.toml --set member.steps=60",
    );
    assert!(log.contains("\n50 unlabelled items"), "{log}");
    let added = directory.read("models/g2p-train/rounds/1-model-labelled.jsonl");
    assert!(dev.iter().all(|word| !added.contains(&format!("\"source\":\"{word}\""))));
}

#[test]
fn the_default_recipes_give_the_same_bytes_on_any_number_of_threads() {
    let directory = TestDirectory::new();
    for files in ["inflection-train.tsv", "g2p-train.tsv --unlabeled g2p-words.txt"] {
        let run = |options: &str| {
            let small = "--set rounds=1 --set member.steps=12 --set member.hidden=16 --set labelling.sample=70";
            let _ = fs::remove_dir_all(directory.get_path("run"));
            directory.run(&format!("train --train {files} {small} --out run {options}"));
            let test = files.split(' ').next().unwrap().replace("train", "test");
            let threads = &options[..11];
            (
                read_files(&directory.get_path("run/members")),
                directory.run(&format!("predict run {test} --confidence {threads}")).0,
            )
        };
        let one = run("--threads 1");
        assert!(one == run("--threads 2") && one != run("--threads 2 --seed 2"));
    }
}

#[test]
fn bagging_and_voting_are_recipes() {
    let directory = TestDirectory::new();
    let weights = |recipe: &str| {
        let small = "--set member.steps=3 --set member.hidden=8 --set member.embedding=8";
        directory
            .run(&format!("train --train g2p-train.tsv --dev g2p-test.tsv --config {recipe} {small} --out {recipe}"));
        read_files(&directory.get_path(&format!("{recipe}/members")))
    };
    let voting = weights("voting");
    assert!(
        voting.keys().filter(|name| name.extension().unwrap() == "safetensors").count() == 10
            && voting == weights("weighted-voting")
            && voting != weights("bagging")
    );
}

#[test]
fn file_format_variants_train_identical_weights() {
    let directory = TestDirectory::new();
    let clean = directory.read("inflection-train.tsv");
    let rewrite_rows = |row: fn([&str; 3]) -> String| -> String {
        clean.lines().map(|line| row(line.split('\t').collect::<Vec<_>>().try_into().unwrap()) + "\n").collect()
    };
    let train_weights = |bytes: &[u8]| {
        directory.write("copy", bytes);
        let _ = fs::remove_dir_all(directory.get_path("run"));
        directory
            .run("train --train copy --config small.toml --set member.steps=4 --set labelling.agreement=0 --out run");
        read_files(&directory.get_path("run/members"))
    };
    let expected = train_weights(clean.as_bytes());
    let copies = [
        clean.replace('\n', "\r\n"),
        format!("\u{FEFF}{clean}"),
        clean.nfd().collect(),
        format!("LEMMA\tform\tFeatures\n{clean}"),
        format!("Field notes\n{clean}"),
        clean.replace('\n', "\n\t\t\n\n"),
        clean.trim_end().into(),
        clean.replace('\t', ","),
        rewrite_rows(|[lemma, form, features]| format!("{lemma};{form};\"{features}\"")),
        rewrite_rows(|[lemma, form, features]| format!("{features}\t{lemma}\t{form}")),
        rewrite_rows(|[lemma, form, features]| {
            format!("{lemma} \t{form}\t{}", features.rsplit(';').collect::<Vec<_>>().join("; "))
        }),
    ];
    let utf16 = format!("\u{FEFF}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (number, copy) in copies.map(String::into_bytes).into_iter().chain([utf16]).enumerate() {
        assert!(train_weights(&copy) == expected, "copy {number}");
    }
}

#[test]
fn bad_input_is_refused_before_anything_is_written() {
    let directory = TestDirectory::new();
    directory.write("gap.tsv", "cat\tk a t\ndog\t\nbee\tb i\n");
    directory.write("empty.tsv", "");
    directory.assert_fails("train --train gap.tsv", "gap.tsv, line 2");
    directory.assert_fails("train --train empty.tsv", "empty.tsv, line 1");
    directory.assert_fails("train --train absent.tsv", "absent.tsv");
    directory.assert_fails("train --train g2p-train.tsv --set member.hiden=3", "hiden");
    if !cfg!(feature = "cuda") {
        directory.assert_fails("train --train g2p-train.tsv --device cuda", "--features cuda");
        directory.assert_fails("gpu", "--features cuda");
    }
    assert!(!directory.get_path("models").exists());
}
