//! `wordchoir vote`, on files with known results.

use crate::TestDirectory;

/// A file with these suffixes on the lemmas `a`, `b` and so on.
fn format_rows(forms: &str) -> String {
    ('a'..).zip(forms.split(' ')).map(|(lemma, form)| format!("{lemma}\t{lemma}{form}\tV;PST\n")).collect()
}

fn create_prediction_files(files: &[(&str, &str)]) -> TestDirectory {
    let directory = TestDirectory::new();
    files.iter().for_each(|(name, forms)| directory.write(name, format_rows(forms)));
    directory
}

#[test]
fn the_majority_wins_by_input_and_a_tie_goes_to_the_first_file() {
    let directory = create_prediction_files(&[("one", "x z é"), ("two", "y y o")]);
    directory.write("three", "d\tPST;V\tnew\nc\tPST;V\tce\u{301}\na\tPST;V\tay\n");
    let (out, log) = directory.run("vote one two three");
    assert_eq!(out, format_rows("y z é") + "d\tnew\tPST;V\n");
    assert!(log.contains("three has no answer for 1 rows"), "{log}");
}

#[test]
fn dev_accuracy_weights_votes_and_search_drops_weak_systems() {
    let (good, bad) = ("r r r r r r r r w", "r r r r r w w w w");
    let directory = create_prediction_files(&[
        ("gold", "r r r r r r r r r"),
        ("good", good),
        ("bad", bad),
        ("poor", "r w w w w w w w w"),
        ("x", "x"),
        ("y", "y"),
    ]);
    let run_vote = |options: &str| directory.run(&format!("vote y y x {options}")).0;
    assert_eq!(run_vote(""), format_rows("y"));
    assert_eq!(run_vote("--dev-gold gold --dev-predicted poor poor good"), format_rows("x"));
    assert_eq!(run_vote("--dev-gold gold --dev-predicted bad bad good"), format_rows("y"));
    assert_eq!(run_vote("--dev-gold gold --dev-predicted bad bad good --search"), format_rows("x"));
    directory.assert_fails("vote y x --dev-gold gold --dev-predicted good", "one for each");
    directory.assert_fails("vote y x --output x", "--force");
}

#[test]
fn nbest_file_is_rejected_in_any_position() {
    let directory = create_prediction_files(&[("best", "x y")]);
    directory.write("nbest", format_rows("x y") + &format_rows("z"));
    directory.assert_fails("vote nbest best", "nbest, line 3");
    directory.assert_fails("vote best nbest", "nbest, line 3");
}

#[test]
fn pronunciations_keep_their_layout() {
    let directory = TestDirectory::new();
    directory.write("one", "cat  K AE1 T\ndog  D AO1 G\n");
    directory.write("two", "dog\tD AA1 G\t0.9\ncat\t\t0.1\n");
    assert_eq!(directory.run("vote one two two").0, "cat  K AE1 T\ndog  D AA1 G\n");
    directory.assert_fails("vote one g2p-test.tsv", "belong together");
}

#[test]
fn forms_may_come_before_their_lemmas() {
    let directory = TestDirectory::new();
    directory.write("one", "goed\tgo\tV;PST\nran\trun\tV;PST\n");
    directory.write("two", "went\tgo\tV;PST\nran\trun\tV;PST\n");
    directory.write("three", "go\twent\tV;PST\nrun\tran\tV;PST\n");
    assert_eq!(directory.run("vote one two three").0, directory.read("two"));
}
