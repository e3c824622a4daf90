//! Checks evaluation against hand-computed scores.

use std::fs;

use assert_cmd::cargo::cargo_bin_cmd;
use serde_json::{Value, json};
use tempfile::TempDir;
use wordchoir::eval::{EvalError, EvaluateOptions, Scores, evaluate, evaluate_files};

const FORMS: &str = "ox\toxen\tN;PL\nox\tox\tN;SG\ncafé\tcafés\tN;PL\ngo\twent\tV;PST\n";
const LEXICON: &str = "either\tiː ð ə\neither\taɪ ð ə\nchat\tt͡ʃ a t\nstrap\ts t r a p\n";

fn write_files(gold: &str, predicted: &str) -> TempDir {
    let directory = TempDir::new().unwrap();
    fs::write(directory.path().join("gold"), gold).unwrap();
    fs::write(directory.path().join("predicted"), predicted).unwrap();
    directory
}

fn score_text(gold: &str, predicted: &str) -> Result<Scores, EvalError> {
    let directory = write_files(gold, predicted);
    let [gold, predicted] = ["gold", "predicted"].map(|name| directory.path().join(name));
    evaluate_files(&gold, &predicted, &Default::default())
}

fn compute_accuracy(gold: &str, predicted: &str) -> f64 {
    score_text(gold, predicted).unwrap().accuracy
}

#[test]
fn rows_match_by_input_regardless_of_order_and_unicode_form() {
    let predicted = "go\tPST;V\tgoed\ncafe\u{301}\tN;PL\tcafe\u{301}s\nox\tN;SG\tox \nox\tN;PL\toxes\n";
    let scores = score_text(FORMS, predicted).unwrap();
    assert_eq!((scores.rows, scores.accuracy, scores.edit_distance, scores.wer), (4, 50.0, 1.25, None));
}

#[test]
fn any_variant_is_correct_and_edit_distance_counts_phones() {
    let scores = score_text(LEXICON, "either\taɪ ð ə\nchat\tʃ a t\nstrap\ta p\n").unwrap();
    assert_eq!((scores.wer, scores.per, scores.missing), (Some(50.0), Some(400.0 / 14.0), 0));
    assert_eq!(compute_accuracy(LEXICON, LEXICON), 100.0);
}

#[test]
fn missing_rows_are_incorrect_and_extra_rows_are_ignored() {
    let scores = score_text(FORMS, "ox\toxen\tN;PL\nax\taxes\tN;PL\n").unwrap();
    assert_eq!((scores.rows, scores.accuracy, scores.missing, scores.extra), (4, 25.0, 3, 1));
}

#[test]
fn ambiguous_or_unrelated_predictions_are_errors() {
    let two_best = score_text(FORMS, "ox\toxes\tN;PL\nox\toxen\tN;PL\n");
    assert!(matches!(two_best, Err(EvalError::ConflictingPredictions { line: 2, first_line: 1, .. })));
    assert!(matches!(score_text(FORMS, "ax\taxes\tN;PL\n"), Err(EvalError::NoCommonInputs { .. })));
    assert!(matches!(score_text(FORMS, LEXICON), Err(EvalError::File(_))));
}

#[test]
fn malformed_predictions_count_as_incorrect() {
    let long_form = "a".repeat(1000);
    let malformed =
        format!("ox\t\tN;PL\t0.1\nox\tox\tN;SG\t1.0\ncafé\tN;PL\tN;PL\t0.5\ngo\t{long_form}\tV;PST\t1e-5\n");
    assert_eq!(compute_accuracy(FORMS, &malformed), 25.0);
    assert_eq!(compute_accuracy(FORMS, "ox\t\tN;PL\ngo\t\tV;PST\n"), 0.0);
    assert_eq!(compute_accuracy(LEXICON, "either\t\t0.1\nchat\tt͡ʃ a t\t0.9\nstrap\ts\t0.2\n"), 25.0);
    assert_eq!(compute_accuracy("ox AA1 K S\nax AE1 K S\n", "ox AA1 K S 0.9000\nax  0.1000\n"), 50.0);
}

#[test]
fn unspaced_phones_are_scored_as_phones() {
    let gold = "cheap\tt͡ʃiːp\nmat\tmat\n";
    assert_eq!(score_text(gold, "cheap\tʃiːp\nmat\tm a t\n").unwrap().per, Some(100.0 / 6.0));
}

#[test]
fn command_prints_json_and_warns_about_missing_rows() {
    let directory = write_files("ab\ta b\ncd\tc d\n", "ab\ta b\n");
    let mut command = cargo_bin_cmd!("wordchoir");
    command.current_dir(directory.path()).args(["evaluate", "--gold", "gold", "--predicted", "predicted"]);
    let assertion = command.assert().success().stderr("warning: gold rows without a prediction, counted as wrong: 1\n");
    assert!(String::from_utf8_lossy(&assertion.get_output().stdout).contains("accuracy       50.00%"));
    let printed: Value = serde_json::from_slice(&command.arg("--json").output().unwrap().stdout).unwrap();
    let expected =
        json!({"rows": 2, "accuracy": 50.0, "edit_distance": 1.0, "wer": 50.0, "per": 50.0, "missing": 1, "extra": 0});
    assert_eq!(printed, expected);
}

#[test]
fn predictions_may_have_the_target_column_first() {
    assert_eq!(compute_accuracy(FORMS, "oxen\tox\tN;PL\nox\tox\tN;SG\ncafés\tcafé\tN;PL\ngoed\tgo\tV;PST\n"), 75.0);
}

#[test]
fn command_prints_novelty_groups_and_baseline_comparison() {
    let directory = write_files(FORMS, &FORMS.replace("went", "goed"));
    fs::write(directory.path().join("train"), "ox\toxs\tN;GEN\ncat\tcats\tPL;N\n").unwrap();
    let mut command = cargo_bin_cmd!("wordchoir");
    command.current_dir(directory.path());
    command.args("evaluate --gold gold --predicted predicted --train train --baseline gold --json".split(' '));
    let printed: Value = serde_json::from_slice(&command.output().unwrap().stdout).unwrap();
    let groups = [("both", 100.0), ("lemma", 100.0), ("features", 100.0), ("neither", 0.0)];
    assert_eq!(
        printed["groups"],
        json!(groups.map(|(seen, accuracy)| json!({"seen": seen, "rows": 1, "accuracy": accuracy})))
    );
    assert_eq!(["accuracy", "gained", "lost"].map(|key| printed["baseline"][key].as_f64().unwrap()), [100.0, 0.0, 1.0]);
}

#[test]
fn too_many_targets_for_one_input_is_an_error() {
    let gold: String = (0..20_000).map(|index| format!("ox\toxen{index}\tN;PL\n")).collect();
    assert!(matches!(score_text(&gold, &gold), Err(EvalError::TooManyTargets { line: 257, .. })));
}

#[test]
fn predictions_use_the_gold_phone_segmentation() {
    assert_eq!(compute_accuracy("lindo\tliⁿdo\nmbata\tᵐbata\n", "lindo\tliⁿdo\nmbata\tbataⁿ\n"), 50.0);
}

#[test]
fn evaluate_returns_the_groups_and_the_baseline_comparison() {
    let directory = write_files(LEXICON, "either\taɪ ð ə\nchat\tt͡ʃ a t\n");
    let [gold, predicted, train] = ["gold", "predicted", "train"].map(|name| directory.path().join(name));
    fs::write(&train, "chat\tt͡ʃ a t\n").unwrap();
    let options =
        EvaluateOptions { gold, predicted, train: vec![train.clone()], baseline: Some(train), ..Default::default() };
    let evaluation = evaluate(&options).unwrap();
    let groups: Vec<_> = evaluation.groups.iter().map(|group| (group.seen, group.rows)).collect();
    let baseline = evaluation.baseline.unwrap();
    assert_eq!((evaluation.scores.accuracy, groups), (75.0, vec![("word", 1), ("nothing", 3)]));
    assert_eq!((baseline.gained, baseline.lost, baseline.missing), (2, 0, 3));
}
