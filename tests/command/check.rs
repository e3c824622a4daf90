//! `wordchoir check`

use std::fs;

use assert_cmd::cargo::cargo_bin_cmd;
use tempfile::TempDir;

const INFLECTION: &str = "käsi\tkädet\tN;NOM;PL\nkäsi\tkäden\tN;GEN;SG\nkäsi\tkättä\tN;PRT;SG\n\
    olla\ten ole\tV;NEG;1;SG\nolla\tolen\tV;1;SG\nolla\tolet\tV;2;SG\nolla\ton\tV;3;SG\n";

#[test]
fn check_lists_warnings_by_line() {
    let directory = TempDir::new().unwrap();
    let write_file = |name: &str, text: &str| fs::write(directory.path().join(name), text).unwrap();
    let mistakes = "olla\tolin\tV;1;SG\nk\u{430}si\tkasi\tN;NOM;GS\n";
    write_file("train", &format!("{INFLECTION}{INFLECTION}{mistakes}"));
    write_file("dev", "uusi\tuudet\tN;NOM;PL\nolla\ton\tSG;3;V\n");
    write_file("lexicon", "ab\ta b\nba\tb a\nbá\tb á\n");
    let run_check = |args: &[&str]| {
        let mut command = cargo_bin_cmd!("wordchoir");
        let run = command.current_dir(directory.path()).env("LC_ALL", "C").arg("check").args(args).assert().success();
        String::from_utf8(run.get_output().stdout.clone()).unwrap()
    };
    let report = run_check(&["train", "--dev", "dev"]);
    let warnings: Vec<_> = report.lines().filter(|line| line.contains(", line ")).collect();
    assert_eq!(
        warnings,
        [
            "train, line 15: \"olla\" 1;SG;V is \"olin\" here, but \"olen\" on line 5",
            "train, line 16: \"k\u{430}si\" has the Cyrillic letter \u{430} (U+0430) in Latin text",
            "train, line 16: the feature GS occurs only here",
            "dev, line 2: \"olla\" 3;SG;V is also on line 7 of the training file",
        ]
    );
    assert_eq!(
        run_check(&["lexicon"]),
        "lexicon: 3 pronunciation rows (word, phones); tab-separated\n\
         letters (3): a b á\nphones (3): a b á\nlexicon, line 3: the phone á occurs only here\n"
    );
}
