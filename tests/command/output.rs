//! The overwrite rule, output formats, temporary files and permissions.

use std::fs;
use std::io::Write;
use std::process::Stdio;
use std::time::Duration;

use crate::{TestDirectory, read_files};

const TRAIN: &str = "train --config single --set member.type=rules --train inflection-train.tsv --out run";

fn train_both_tasks() -> TestDirectory {
    let directory = TestDirectory::new();
    directory.run(TRAIN);
    directory.run("train --config single --set member.type=pair-ngram --train g2p-train.tsv --out speech");
    directory
}

#[test]
fn every_command_refuses_to_change_an_existing_file_without_force() {
    let directory = train_both_tasks();
    for command in [
        "predict run inflection-test.tsv",
        "augment run --items 20 --min-confidence 0",
        "fill run",
        "suggest run",
        "dispute run --min-confidence 0",
        "lexicon speech g2p-test.tsv",
        "vote g2p-test.tsv",
        "report run",
    ] {
        let command = format!("{command} --output result");
        directory.run(&command);
        let expected = directory.read("result");
        directory.run(&command);
        for existing in ["", "edited\n", &expected[..expected.len() - 1], &format!("{expected}extra\n")] {
            directory.write("result", existing);
            directory.assert_fails(&command, "--force");
            assert_eq!(directory.read("result"), existing, "{command}");
        }
        directory.run(&format!("{command} --force"));
        assert_eq!(directory.read("result"), expected, "{command}");
        directory.assert_fails(&command.replace("result", "run/gold.json --force"), "part of the run");
        directory.assert_fails(&format!("{command}.json"), "cannot write the .json format");
        fs::remove_file(directory.get_path("result")).unwrap();
    }
}

#[test]
fn a_workbook_has_the_same_bytes_when_it_is_written_later() {
    let directory = train_both_tasks();
    directory.run("predict run inflection-test.tsv --output answers.xlsx");
    // Workbook timestamps have a resolution of one second.
    std::thread::sleep(Duration::from_millis(1100));
    directory.run("predict run inflection-test.tsv --output answers.xlsx");
    directory.assert_fails("predict run inflection-train.tsv --output answers.xlsx", "--force");
    directory.assert_fails("predict run inflection-test.tsv --output answers.ods", ".tsv or .csv or .xlsx");
}

#[test]
fn a_killed_prediction_leaves_no_file() {
    let directory = train_both_tasks();
    let files_before = read_files(&directory.get_path(""));
    let mut child = directory.create_command("predict run --output answers.tsv").stdin(Stdio::piped()).spawn().unwrap();
    // These rows exceed the pipe's capacity and the read-ahead, so the output is open once the write returns.
    child.stdin.as_mut().unwrap().write_all("talo\tN;GEN;PL\n".repeat(30_000).as_bytes()).unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(read_files(&directory.get_path("")) == files_before);
}

#[cfg(unix)]
#[test]
fn a_run_is_no_more_readable_than_its_training_file() {
    use std::os::unix::fs::PermissionsExt;

    let directory = TestDirectory::new();
    fs::set_permissions(directory.get_path("inflection-train.tsv"), fs::Permissions::from_mode(0o600)).unwrap();
    directory.run(TRAIN);
    directory.run("report run");
    for (name, _) in read_files(&directory.get_path("run")).iter().filter(|(_, bytes)| !bytes.is_empty()) {
        let mode = directory.get_path("run").join(name).metadata().unwrap().permissions().mode();
        assert_eq!(mode & 0o777, 0o600, "{name:?}");
    }
}
