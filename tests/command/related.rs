//! `train --related`, on generated languages.

use crate::{TestDirectory, parse_rows};

const RECIPE: &str = r#"
combination = "cross-score"
validation = { folds = 0 }
search = { children = 200 }
related = { members = 2, steps = 2.0 }
member = { embedding = 24, hidden = 40, batch = 16, steps = 200, rate = 0.02, dropout = 0.1, embedding_dropout = 0.1 }
members = [{ type = "lattice" }]
"#;

const CONSONANTS: [&str; 6] = ["k", "m", "n", "s", "t", "r"];

/// A distinct five-letter stem for each `index` below 216.
pub fn create_stem(index: usize) -> String {
    let [first, second, third] = [1, 6, 36].map(|divisor| CONSONANTS[(index * 37 % 216) / divisor % 6]);
    format!("{first}a{second}o{third}")
}

fn create_rows(stems: std::ops::Range<usize>, cells: &[(&str, &str)]) -> String {
    let create_row = |stem: String, (features, suffix): (&str, &str)| format!("{stem}\t{stem}{suffix}\tN;{features}\n");
    stems.map(|index| create_row(create_stem(index), cells[index % cells.len()])).collect()
}

fn to_cyrillic(text: &str) -> String {
    let convert = |letter| "kmnstrao".find(letter).map_or(letter, |index| "кмнстрао".chars().nth(index).unwrap());
    text.chars().map(convert).collect()
}

fn create_directory() -> TestDirectory {
    let directory = TestDirectory::new();
    directory.write("recipe.toml", RECIPE);
    directory
}

#[test]
fn relative_in_another_script_teaches_missing_cells_and_only_trains_members() {
    let directory = create_directory();
    let cells = [("NOM", ""), ("GEN", "an"), ("DAT", "om"), ("ABL", "ota")];
    directory.write("train.tsv", create_rows(0..30, &cells[..2]));
    directory.write("dev.tsv", create_rows(30..50, &cells));
    directory.write("test.tsv", create_rows(50..70, &cells[2..]));
    directory.write("relative.tsv", to_cyrillic(&create_rows(100..216, &cells)));
    let arguments = "--train train.tsv --dev dev.tsv --config recipe.toml";
    directory.run(&format!("train {arguments} --out alone"));
    let summary = directory.run(&format!("train {arguments} --related relative.tsv --out joint")).0;
    let [alone, joint] =
        ["alone", "joint"].map(|run| directory.evaluate_run(run, "test.tsv")["accuracy"].as_f64().unwrap());
    assert!(alone == 0.0 && joint >= 80.0, "{alone} {joint}");
    assert!(summary.contains("Gain from related rows: +") && summary.contains("on 20 dev items"), "{summary}");

    let own_stems: Vec<String> = (0..30).map(create_stem).collect();
    for command in ["fill joint", "augment joint"] {
        let rows = parse_rows(&directory.run(command).0);
        assert!(!rows.is_empty() && rows.iter().all(|row| own_stems.contains(&row[0]) && !row[2].contains("DAT")));
    }
    directory.write("query.tsv", format!("{}\tN;DAT\n", create_stem(102)));
    let (prediction, log) = directory.run("predict joint query.tsv --confidence");
    assert!(!prediction.contains("1.0000") && log.contains("feature that the training rows lack"), "{log}");
    directory.assert_fails(&format!("train {arguments} --out joint"), "other training, dev or related rows");
}

#[test]
fn related_lexicon_does_not_impose_its_pronunciations() {
    let directory = create_directory();
    let create_lexicon = |stems: std::ops::Range<usize>, vowel: &str| -> String {
        let spell = |stem: &str| Vec::from_iter(stem.chars().map(String::from)).join(" ").replace('a', vowel);
        stems.map(create_stem).map(|stem| format!("{stem}\t{}\n", spell(&stem))).collect()
    };
    directory.write("train.tsv", create_lexicon(0..20, "ɑ"));
    directory.write("test.tsv", create_lexicon(20..40, "ɑ"));
    directory.write("relative.tsv", create_lexicon(20..216, "æ"));
    directory
        .run("train --train train.tsv --related relative.tsv --config recipe.toml --set member.related=0.75 --out run");
    assert!(directory.evaluate_run("run", "test.tsv")["wer"].as_f64().unwrap() <= 20.0);
}

#[test]
fn file_for_another_task_or_with_the_gold_rows_is_refused() {
    let directory = create_directory();
    let (inflection, lexicon, dev) = ("inflection-train.tsv", "g2p-train.tsv", "inflection-test.tsv");
    directory.write("copy.tsv", directory.read(inflection) + "zzz\tzzzs\tV;PST\n");
    directory.write("pairs.tsv", "walked\twalk\ntalked\ttalk\nwalking\twalk\n");
    for (arguments, cause) in [
        (format!("{inflection} --related copy.tsv"), "copy.tsv repeats 300 training rows"),
        (format!("{inflection} --dev {dev} --related {dev}"), "repeats 100 dev rows"),
        (format!("{inflection} --related {lexicon}"), "g2p-train.tsv has pronunciation rows"),
        (format!("{lexicon} --related {inflection}"), "inflection-train.tsv has inflection rows"),
        (format!("{lexicon} --related pairs.tsv"), "pairs.tsv has string rows"),
        (format!("{inflection} --related {dev} --set member.type=rules"), "needs a neural member"),
    ] {
        directory.assert_fails(&format!("train --config recipe.toml --out run --train {arguments}"), cause);
        assert!(!directory.get_path("run").exists());
    }
}
