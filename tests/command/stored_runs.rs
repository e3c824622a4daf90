//! Run directories that released versions wrote, under `tests/stored`.
//!
//! Beside each run `NAME` are its queries with the expected answers, `NAME.tsv`, and the output of `predict` and
//! `augment` with confidences, `NAME.confidence.tsv`.

use std::fs;
use std::path::PathBuf;

use unicode_normalization::UnicodeNormalization;

use crate::{TestDirectory, get_project_path, parse_rows, read_files};

fn list_stored_runs() -> Vec<PathBuf> {
    let manifests = glob::glob(get_project_path("tests/stored/*/*/run.json").to_str().unwrap()).unwrap();
    let runs: Vec<_> = manifests.map(|manifest| manifest.unwrap().parent().unwrap().to_owned()).collect();
    assert!(
        ["format-1", "format-2"].iter().all(|format| runs.iter().any(|run| run.parent().unwrap().ends_with(format)))
    );
    runs
}

#[test]
fn stored_runs_reproduce_their_predictions_and_confidences() {
    for run in list_stored_runs() {
        let (directory, expected) = (TestDirectory::new(), fs::read_to_string(run.with_extension("tsv")).unwrap());
        directory.copy_files(&run, "run");
        directory.write("queries.tsv", &expected);
        assert_eq!(directory.run("predict run queries.tsv").0, expected);
        directory.run("report run");

        let output = directory.run("predict run queries.tsv --confidence --nbest 2").0
            + &directory.run("augment run --unlabeled queries.tsv --min-confidence 0 --confidence").0;
        let expected = fs::read_to_string(run.with_extension("confidence.tsv")).unwrap();
        assert_eq!(output.lines().count(), expected.lines().count(), "{run:?}");
        for (mut row, mut expected_row) in parse_rows(&output).into_iter().zip(parse_rows(&expected)) {
            // The last digit depends on the CPU's instruction set.
            let [confidence, expected] =
                [&mut row, &mut expected_row].map(|row| row.pop().unwrap().parse::<f64>().unwrap());
            assert!(row == expected_row && (confidence - expected).abs() < 0.002, "{run:?}: {row:?} {confidence}");
        }
    }
}

/// The `unfinished` runs were interrupted after round 0 of this command, which uses the default recipe.
const UNFINISHED_COMMAND: &str = "train --train rows.tsv --out run --set rounds=1 --set member.steps=30 \
    --set 'members=[{type=\"lattice\",embedding=4,hidden=6}]' --set search.children=100";

fn copy_unfinished_run(format: &str) -> (TestDirectory, PathBuf) {
    let (directory, stored) = (TestDirectory::new(), get_project_path(&format!("tests/stored/{format}/unfinished")));
    directory.copy_files(&stored, "run");
    directory
        .write("rows.tsv", directory.read("inflection-train.tsv").split_inclusive('\n').take(40).collect::<String>());
    (directory, stored)
}

/// Neither stored recipe is what the command resolves to today: format 1's has no cross-validation, and format 2's
/// has another `labelling.keep`, as if that default had been retuned since.
#[test]
fn unfinished_run_resumes_with_its_stored_recipe() {
    for format in ["format-1", "format-2"] {
        let (directory, stored) = copy_unfinished_run(format);
        directory.assert_fails(&format!("{UNFINISHED_COMMAND} --set labelling.keep=7"), "with another recipe");
        directory.assert_fails(&UNFINISHED_COMMAND.replace("--set search.children=100", ""), "with another recipe");
        let (_, log) = directory.run(UNFINISHED_COMMAND);
        assert!(!log.contains("member 000 ") && log.contains("member 006 "), "{log}");

        let resumed = read_files(&directory.get_path("run"));
        for (name, bytes) in read_files(&stored) {
            let is_rewritten =
                ["run.json", "ensemble.json", "0.json"].iter().any(|rewritten| name.ends_with(rewritten));
            assert!(is_rewritten || resumed[&name] == bytes, "{name:?}");
        }
        assert!(directory.read("run/run.json").contains("\"format\": 2"));
        assert!(!directory.run("predict run inflection-test.tsv").1.contains("unfinished"));
        assert!(directory.run(UNFINISHED_COMMAND).1.contains("already finished"));

        directory.run(&UNFINISHED_COMMAND.replace("--out run", "--out fresh"));
        assert_ne!(directory.read("fresh/recipe.toml"), directory.read("run/recipe.toml"));
    }
}

/// Version 0.4.0 held out the items of these lemmas.
#[test]
fn format_1_split_is_stable() {
    let (directory, _) = copy_unfinished_run("format-1");
    directory.run(UNFINISHED_COMMAND);
    let split: serde_json::Value = serde_json::from_str(&directory.read("run/split.json")).unwrap();
    let sources: Vec<_> =
        split["dev_items"].as_array().unwrap().iter().map(|item| item["source"].as_str().unwrap()).collect();
    assert_eq!(sources.join(" ").nfc().to_string(), "depine köderne momuk nonurna pömilöne rulas sevü vanin");
}
