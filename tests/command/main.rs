//! End-to-end tests of the `wordchoir` binary.

mod check;
mod completion;
mod distill;
mod edge_cases;
mod estimates;
mod exports;
mod guides;
mod labeling;
mod library;
mod output;
mod paradigm_tables;
mod reading;
mod related;
mod report;
mod run_directory;
mod stored_runs;
mod suite;
mod suite_layouts;
mod tasks;
mod training;
mod vote;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use tempfile::TempDir;

/// A recipe with self-training that takes about a second.
const SMALL_RECIPE: &str = r#"
combination = "cross-score"
rounds = 1
validation = { folds = 0 }
search = { children = 200 }
labelling = { sample = 200, keep = 100, agreement = 0.5 }
member = { embedding = 24, hidden = 40, batch = 16, steps = 250, rate = 0.02, dropout = 0.1, embedding_dropout = 0.1 }
members = [{ type = "lattice" }, { type = "monotonic", direction = "forward" }, { type = "attention", direction = "backward" }]
"#;

fn get_project_path(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A temporary working directory, which starts with the samples and `small.toml`.
struct TestDirectory(TempDir);

impl TestDirectory {
    fn new() -> Self {
        let directory = Self(TempDir::new().unwrap());
        for source_directory in ["data", "unlabeled"] {
            directory.copy_files(&get_project_path(source_directory), "");
        }
        directory.write("small.toml", SMALL_RECIPE);
        directory
    }

    fn get_path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.get_path(name).parent().unwrap()).unwrap();
        fs::write(self.get_path(name), bytes).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.get_path(name)).unwrap()
    }

    fn copy_files(&self, source_directory: &Path, to: &str) {
        for (name, bytes) in read_files(source_directory) {
            self.write(Path::new(to).join(name).to_str().unwrap(), bytes);
        }
    }

    fn create_command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_wordchoir"));
        command.args(shlex::split(line).unwrap()).current_dir(&self.0).env("LC_ALL", "C");
        command
    }

    /// Returns standard output and standard error.
    #[track_caller]
    fn run(&self, line: &str) -> (String, String) {
        let Output { status, stdout, stderr } = self.create_command(line).output().unwrap();
        let [out, log] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(status.success(), "{line}: {log}");
        (out, log)
    }

    #[track_caller]
    fn assert_fails(&self, line: &str, cause: &str) -> String {
        let output = self.create_command(line).output().unwrap();
        let log = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.code() == Some(1) && log.contains(cause), "{line}: {log}");
        log
    }

    /// The rows that `predict` gives for this text, split into cells.
    #[track_caller]
    fn predict_rows(&self, run: &str, text: &str) -> Vec<Vec<String>> {
        self.write("queries.txt", text);
        parse_rows(&self.run(&format!("predict {run} queries.txt")).0)
    }

    fn evaluate_run(&self, run: &str, gold: &str) -> serde_json::Value {
        self.run(&format!("predict {run} {gold} --output answers.tsv --force"));
        serde_json::from_str(&self.run(&format!("evaluate --gold {gold} --predicted answers.tsv --json")).0).unwrap()
    }
}

fn parse_rows(text: &str) -> Vec<Vec<String>> {
    text.lines().map(|line| line.split('\t').map(String::from).collect()).collect()
}

/// A missing program skips its test with a message, or fails it if `WORDCHOIR_REQUIRE_PROGRAMS` is set.
fn is_installed(program: &str) -> bool {
    let found = Command::new(program).arg("--version").output().is_ok();
    if !found {
        assert!(std::env::var_os("WORDCHOIR_REQUIRE_PROGRAMS").is_none(), "{program} is not installed");
        println!("skipped: {program} is not installed");
    }
    found
}

/// The contents of every file under `source_directory`, by relative path.
fn read_files(source_directory: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let files =
        glob::glob(source_directory.join("**/*").to_str().unwrap()).unwrap().flatten().filter(|path| path.is_file());
    files.map(|path| (path.strip_prefix(source_directory).unwrap().into(), fs::read(path).unwrap())).collect()
}
