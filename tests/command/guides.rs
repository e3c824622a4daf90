//! The `sh` blocks of the guides, run as they are written but with small members.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::suite::{create_shared_task, get_cell};
use crate::{TestDirectory, get_project_path, is_installed, parse_rows, read_files};

/// Replaces the command, and shrinks every training run.
const SMALL_MEMBERS_WRAPPER: &str = r#"#!/bin/sh
case $1 in train | suite | distill)
    set -- "$@" --set member.steps=30 --set member.hidden=16 --set member.embedding=16 --set rounds=0 --set labelling.items=200
esac
exec "$WORDCHOIR" "$@"
"#;

fn read_shell_blocks(guide: &str) -> Vec<String> {
    let text = fs::read_to_string(get_project_path(&format!("docs/guides/{guide}.md"))).unwrap();
    text.split("```sh\n").skip(1).map(|block| block.split("```").next().unwrap().to_owned()).collect()
}

/// `wrapper` is a command that runs the shell. Returns standard output.
#[track_caller]
fn run_script(directory: &TestDirectory, wrapper: &[&str], script: &str) -> String {
    directory.write("bin/wordchoir", SMALL_MEMBERS_WRAPPER);
    fs::set_permissions(directory.get_path("bin/wordchoir"), fs::Permissions::from_mode(0o755)).unwrap();
    let output = Command::new("env")
        .args(wrapper)
        .args(["bash", "-e", "-o", "pipefail", "-c", script])
        .env("PATH", format!("{}:{}", directory.get_path("bin").display(), std::env::var("PATH").unwrap()))
        .env("WORDCHOIR", env!("CARGO_BIN_EXE_wordchoir"))
        .current_dir(directory.get_path(""))
        .output()
        .unwrap();
    assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn copy_sample_data() -> TestDirectory {
    let directory = TestDirectory::new();
    ["data", "unlabeled"]
        .into_iter()
        .for_each(|source_directory| directory.copy_files(&get_project_path(source_directory), source_directory));
    directory
}

#[test]
fn the_linguists_guide_runs() {
    let directory = copy_sample_data();
    for block in read_shell_blocks("linguist") {
        run_script(&directory, &[], &block);
        if block.contains("wordchoir suggest") {
            // The model's predictions stand in for a speaker's answers.
            run_script(
                &directory,
                &[],
                "wordchoir predict models/forms ask.xlsx --output asked.xlsx; mv asked.xlsx ask.xlsx",
            );
        }
    }
    assert!(directory.read("models/forms-2/run.json").contains("\"training_rows\": 150"));
}

#[test]
fn the_paradigm_table_guide_runs() {
    if !is_installed("hunspell") {
        return;
    }
    let directory = copy_sample_data();
    let out = run_script(&directory, &[], &read_shell_blocks("paradigm-table").concat());
    assert!(out.ends_with("\nkulumm\n") && !out.contains("\nkulum\n"), "{out}");
    assert!(directory.read("models/paradigms-2/run.json").contains("\"training_rows\": 123"));
}

#[test]
fn the_lexicon_guide_runs() {
    let directory = copy_sample_data();
    run_script(&directory, &[], &read_shell_blocks("lexicon").concat());
    assert_eq!(directory.read("lexicon.txt").lines().count(), 1000);
    // Kaldi requires the two files of a dictionary directory to list the same pronunciations.
    let mut weighted_rows = parse_rows(&directory.read("dict/lexiconp.txt"));
    weighted_rows.iter_mut().for_each(|row| drop(row.remove(1)));
    assert_eq!(weighted_rows, parse_rows(&directory.read("dict/lexicon.txt")));
}

#[test]
fn the_string_guide_runs() {
    let output = run_script(&copy_sample_data(), &[], &read_shell_blocks("strings").concat());
    assert!(output.contains("token accuracy") && output.contains("\n1540\t1540\n"), "{output}");
}

#[test]
fn the_analysis_guide_runs() {
    let output = run_script(&copy_sample_data(), &[], &read_shell_blocks("analysis").concat());
    assert!(output.matches("\ttutalus\t").count() == 3 && output.contains("n-best recall"), "{output}");
}

#[test]
fn the_programmers_guide_runs() {
    assert!(
        run_script(&TestDirectory::new(), &[], &read_shell_blocks("programming").concat())
            .contains("-F _wordchoir wordchoir")
    );
}

#[test]
fn slurm_suite_matches_local_suite() {
    if !is_installed("slurmctld") {
        return;
    }
    let (directory, blocks) = (create_shared_task("conll2017"), read_shell_blocks("cluster"));
    let [local, submit, table, voting] = &blocks[..] else { panic!("the guide has other blocks") };
    let local = run_script(&directory, &[], &local.replace("--out runs", "--out local"));
    // The second task is lost, and then submitted again.
    let delete_results = "rm -r runs/default/*/south-low* runs/default/predictions/*/south-*";
    let script = [submit, delete_results, submit, "grep -qx '#SBATCH --array=2' suite.sbatch", table].join("\n");
    let cluster = run_script(&directory, &[get_project_path("tests/with-slurm").to_str().unwrap()], &script);
    for language in ["old-north", "south", "mean"] {
        for column in ["member", "vote", "searched", "test", "dev"] {
            assert_eq!(get_cell(&cluster, language, column), get_cell(&local, language, column));
        }
    }
    assert_eq!(
        read_files(&directory.get_path("runs/default/predictions")),
        read_files(&directory.get_path("local/default/predictions"))
    );
    assert_eq!(glob::glob(directory.get_path("slurm-*.out").to_str().unwrap()).unwrap().count(), 3);
    run_script(&directory, &[], &voting.replace("german", "south"));
}

#[test]
fn the_related_language_guide_runs() {
    let summary = run_script(&copy_sample_data(), &[], &read_shell_blocks("related").concat());
    assert!(summary.contains("Gain from related rows"), "{summary}");
}

#[test]
fn the_known_forms_guide_runs() {
    let directory = copy_sample_data();
    let summary = run_script(&directory, &[], &read_shell_blocks("known-forms").concat());
    assert!(summary.contains("known forms") && directory.get_path("paradigms.xlsx").exists(), "{summary}");
}
