//! `fill` with given forms, and `suggest --principal-parts`, on a generated language.

use crate::related::create_stem;
use crate::{TestDirectory, parse_rows, read_files};

/// The singular follows from the lemma. The other cells share a vowel that the lemma does not show.
fn create_paradigm(index: usize) -> [[String; 3]; 4] {
    let (stem, vowel) = (create_stem(index), ["e", "i", "u"][(index * index + index / 5) % 3]);
    let cells =
        [("SG", "a".into()), ("PL", format!("{vowel}t")), ("DU", format!("{vowel}n")), ("PAUC", format!("{vowel}ks"))];
    cells.map(|(number, suffix)| [stem.clone(), format!("{stem}{suffix}"), format!("N;{number}")])
}

fn format_rows(rows: impl Iterator<Item = [String; 3]>) -> String {
    rows.map(|row| row.join("\t") + "\n").collect()
}

fn train_run() -> TestDirectory {
    let directory = TestDirectory::new();
    directory.write("train.tsv", format_rows((0..20).flat_map(create_paradigm)));
    directory.run("train --train train.tsv --config small.toml --set rounds=0 --out run");
    directory
}

#[test]
fn given_forms_determine_the_other_cells_and_leave_the_run_unchanged() {
    let directory = train_run();
    let stored_files = read_files(&directory.get_path("run"));
    let expected: Vec<[String; 3]> = (20..32).flat_map(create_paradigm).collect();
    let fill_rows = |input: String| {
        directory.write("input.tsv", input + "tomok\t\tN\n");
        let rows = parse_rows(&directory.run("fill run input.tsv --confidence").0);
        let (control, rows): (Vec<_>, Vec<_>) = rows.into_iter().partition(|row| row[0] == "tomok");
        let rows: Vec<_> = rows.into_iter().filter(|row| ["N;DU", "N;PAUC"].contains(&&*row[2])).collect();
        let correct_count = rows.iter().filter(|row| expected.iter().any(|gold| gold[..] == row[..3])).count();
        (correct_count, rows.iter().map(|row| row[4].parse::<f32>().unwrap()).sum::<f32>() / 24.0, control)
    };
    let alone = fill_rows(format_rows((20..32).map(|index| [create_stem(index), String::new(), "N".into()])));
    let given = fill_rows(format_rows(expected.iter().filter(|row| row[2] == "N;PL").cloned()));
    assert!(alone.0 <= 16 && given.0 >= 23, "{} and {} of 24 are correct", alone.0, given.0);
    assert!(given.1 > 0.75 && given.1 > alone.1, "confidence {} and {}", alone.1, given.1);
    assert_eq!(alone.2, given.2, "a lemma without given forms is predicted by the run alone");
    assert!(read_files(&directory.get_path("run")) == stored_files);
}

#[test]
fn cell_that_the_run_lacks_is_learned_from_given_forms_and_a_misspelt_one_is_refused() {
    let directory = train_run();
    let create_row = |index, form: &str| [create_stem(index), form.into(), "N;COLLECTIVE".into()];
    let given = (20..30).map(|index| create_row(index, &format!("{}oro", create_stem(index))));
    let query = [create_row(30, ""), create_paradigm(30)[0].clone()];
    directory.write("input.tsv", format_rows(given.chain(query)));
    let rows = parse_rows(&directory.run("fill run input.tsv").0);
    assert!(rows.iter().any(|row| row[..3] == create_row(30, &format!("{}oro", create_stem(30)))), "{rows:?}");
    directory.write("list.tsv", "tomok\t\tN;SG\ntomok\t\tN\ntomok\t\tN;SG;PL\n");
    assert_eq!(parse_rows(&directory.run("fill run list.tsv").0).len(), 5, "the paradigm and one listed cell");
    directory.write("notation.tsv", format!("{}\t{}\tn;sg\n", create_stem(0), create_paradigm(0)[0][1]));
    assert_eq!(parse_rows(&directory.run("fill run notation.tsv").0)[3][2..], ["N;SG", "gold"]);
    directory.write("typo.tsv", "tomok\ttomokeks\tN;PUAC\n");
    directory.assert_fails(
        "fill run typo.tsv",
        "line 1: the feature PUAC is not in the run's rows; the nearest known one is PAUC",
    );
}

#[test]
fn principal_part_is_a_cell_that_the_lemma_does_not_determine() {
    let directory = train_run();
    directory.write("lemmas.tsv", "tomok\tN\nsanot\tN\n");
    let rows = parse_rows(&directory.run("suggest run --unlabeled lemmas.tsv --principal-parts 1").0);
    assert_eq!(Vec::from_iter(rows.iter().map(|row| [&*row[0], &*row[1]])), [["tomok", ""], ["sanot", ""]]);
    assert!(rows.iter().all(|row| row[2] != "N;SG"), "{rows:?}");
}
