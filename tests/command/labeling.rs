//! `augment`, `fill`, `suggest`, `dispute` and `lexicon`, and files that mix gold rows with a model's.

use crate::{TestDirectory, parse_rows, read_files};

const TRAIN: &str = "train --config small.toml --set rounds=0 --set member.steps=400 --out run";

fn train_inflection_run() -> TestDirectory {
    let directory = TestDirectory::new();
    directory.run(&format!("{TRAIN} --train inflection-train.tsv --dev inflection-test.tsv"));
    directory
}

#[test]
fn augment_applies_the_threshold_and_estimates_errors() {
    let directory = train_inflection_run();
    let all = parse_rows(&directory.run("augment run --items 300 --min-confidence 0 --confidence").0);
    let gold = parse_rows(&(directory.read("inflection-train.tsv") + &directory.read("inflection-test.tsv")));
    assert_eq!(all.len(), 300);
    for row in &all {
        assert!(gold.iter().any(|gold_row| gold_row[2] == row[2]), "{row:?} has its features as the file writes them");
        assert!(gold.iter().all(|gold_row| (&gold_row[0], &gold_row[2]) != (&row[0], &row[2])), "{row:?} is new");
    }
    let confidence = |row: &Vec<String>| row[4].parse::<f64>().unwrap();
    let list_confident = || all.iter().filter(|row| confidence(row) >= 0.9);
    let (out, log) = directory.run("augment run --items 300");
    assert_eq!(parse_rows(&out), list_confident().map(|row| row[..4].to_vec()).collect::<Vec<_>>());
    let error_count: f64 = list_confident().map(|row| 1.0 - confidence(row)).sum();
    assert!(list_confident().count() > 0 && log.contains(&format!("about {error_count:.0} of them")), "{log}");
    assert!(log.contains("--min-confidence 0    gives    300 rows"), "{log}");

    directory.write("exported.tsv", out);
    directory.assert_fails("train --train exported.tsv", "every row is model-labelled");
}

#[test]
fn model_labeled_rows_only_train_members() {
    let directory = TestDirectory::new();
    for (task, label) in [("inflection", "zuzu\tzzz\tN;NOM;SG"), ("g2p", "zuzu\tz z z")] {
        let gold = directory.read(&format!("{task}-train.tsv"));
        let train = |files: &str, out: &str| {
            let line =
                format!("train --config small.toml --set rounds=0 --set member.steps=2 --out {task}-{out} --train");
            directory.run(&format!("{line} {files}"));
            read_files(&directory.get_path(&format!("{task}-{out}/members")))
        };
        let labelled = format!("{label}\tmodel-labelled\n");
        directory.write("marked.tsv", labelled.clone() + &gold.replace('\n', "\tgold\n"));
        directory.write("joined.tsv", gold + &labelled);
        directory.write("apart.tsv", &labelled);
        let marked = train("marked.tsv", "marked");
        assert!(
            marked == train("joined.tsv", "joined") && marked == train(&format!("{task}-train.tsv apart.tsv"), "apart")
        );
        assert!(marked != train(&format!("{task}-train.tsv"), "plain"));

        let stored: serde_json::Value =
            serde_json::from_str(&directory.read(&format!("{task}-marked/gold.json"))).unwrap();
        assert_eq!(["train", "modelled"].map(|key| stored[key].as_array().unwrap().len()), [300, 1]);
        assert!(!directory.run(&format!("predict {task}-marked apart.tsv --confidence")).0.contains("1.0000"));
        directory.assert_fails("train --train apart.tsv", "give gold rows");
    }
}

#[test]
fn an_export_with_gold_reads_back_in_every_format() {
    let directory = train_inflection_run();
    for file in ["more.tsv", "more.csv", "more.xlsx"] {
        directory.run(&format!("augment run --items 50 --min-confidence 0 --with-gold --confidence --output {file}"));
        let (out, _) = directory.run(&format!("check {file}"));
        assert!(out.contains(": 300 inflection rows") && out.contains("50 more are model-labelled"), "{out}");
    }
}

#[test]
fn fill_gives_every_cell_and_keeps_those_that_were_given() {
    let directory = train_inflection_run();
    directory.write("lemmas.tsv", "talo\tN\ntalo\tirregular\tN;PL;GEN\nkulana\tV\ntekük\t\tN\n");
    let rows = parse_rows(&directory.run("fill run lemmas.tsv").0);
    let count = |lemma| rows.iter().filter(|row| row[0] == lemma).count();
    assert_eq!([count("talo"), count("kulana"), count("tekük"), rows.len()], [12, 18, 12, 42]);
    let gold: Vec<String> = rows.iter().filter(|row| row[3] == "gold").map(|row| row[..3].join(" ")).collect();
    assert!(gold[0] == "talo irregular N;PL;GEN" && gold.contains(&"tekük tekük N;NOM;SG".into()), "{gold:?}");
    assert!(gold[1..].iter().all(|row| row.starts_with("tekük")));

    directory.write("lemmas.tsv", "talo\tN\npuna\tADJ\n");
    directory.assert_fails("fill run lemmas.tsv", "lemmas.tsv, line 2");
}

#[test]
fn suggest_selects_uncertain_items_and_keeps_existing_output() {
    let directory = train_inflection_run();
    let rows = parse_rows(&directory.run("suggest run --count 10").0);
    assert!(rows.len() == 10 && rows.iter().all(|row| row[1].is_empty()));
    let confidence = |items: &str| {
        directory.write("items.tsv", items);
        parse_rows(&directory.run("predict run items.tsv --confidence").0)
            .iter()
            .map(|row| row[3].parse::<f64>().unwrap())
            .sum::<f64>()
    };
    assert!(
        confidence(&directory.run("suggest run --count 10").0)
            < confidence(&directory.run("augment run --items 10 --min-confidence 0").0)
    );
    directory.write("listed.tsv", "talo\tV;PL;GEN\n");
    assert_eq!(directory.run("suggest run --unlabeled listed.tsv").0, "talo\t\tV;PL;GEN\n");
    directory.run("suggest run --count 1 --output ask.xlsx");
    directory.assert_fails("suggest run --output ask.xlsx", "--force");
}

#[test]
fn dispute_ranks_injected_typos_first() {
    let directory = TestDirectory::new();
    let typed =
        directory.read("g2p-train.tsv").replace("b a p i n\n", "b o p i n\n").replace("b a z i t\n", "b a z t\n");
    directory.write("typed.tsv", typed);
    directory.run(&format!("{TRAIN} --train typed.tsv --set 'members=[{{type=\"lattice\"}}]'"));
    let mut top_rows: Vec<_> =
        parse_rows(&directory.run("dispute run").0)[..2].iter().map(|row| row[..3].join("/")).collect();
    top_rows.sort();
    assert_eq!(top_rows, ["bapin/b o p i n/b a p i n", "basid/b a z t/b a z i t"]);
}

#[test]
fn a_lexicon_has_each_word_once_with_all_its_known_variants() {
    let directory = TestDirectory::new();
    directory.write("variants.tsv", "either\ti θ e r\neither\ta i θ e r\neither\ti θ e r\n");
    directory.run(&format!("{TRAIN} --train g2p-train.tsv variants.tsv --set member.steps=100"));
    directory.write("words.txt", "Either\nbanano\nEither\nba bo\n");
    let plain = parse_rows(&directory.run("lexicon run words.txt").0);
    assert_eq!(plain.iter().map(|row| row[0].as_str()).collect::<Vec<_>>(), ["Either", "Either", "banano", "ba_bo"]);

    let (out, log) = directory.run("lexicon run words.txt --nbest 3 --probabilities");
    assert!(out.starts_with("Either\t1.0000\ti θ e r\nEither\t0.5000\ta i θ e r\nbanano\t1.0000\t"), "{out}");
    assert!(parse_rows(&out).iter().all(|row| (0.01..=1.0).contains(&row[1].parse::<f64>().unwrap())));
    assert!(log.contains("from the lexicon: 1; predicted: 2"), "{log}");
    let origins: Vec<_> =
        parse_rows(&directory.run("lexicon run words.txt --origin").0).into_iter().map(|row| row[2].clone()).collect();
    assert!(origins == ["gold", "gold", "model-labelled", "model-labelled"] && log.contains("training lacks"));
    directory.assert_fails("fill run", "this run is for pronunciation");
}

#[test]
fn only_an_origin_column_marks_model_labeled_rows() {
    let directory = TestDirectory::new();
    directory.write("glossed.csv", "lemma,form,features,gloss\nmalli,mallit,N;PL,model\nkulta,kullat,N;PL,gold\n");
    assert!(directory.run("check glossed.csv").0.contains(": 2 inflection rows"));
    directory.write("marked.tsv", "a\tas\tN;PL\tgold\nb\tbs\tN;PL\tModel-labeled (?)\nc\tcs\tN;PL\twrong\n");
    directory.assert_fails("check marked.tsv", "line 3: \"wrong\" is no origin");
}
