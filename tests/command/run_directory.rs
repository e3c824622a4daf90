//! Interruption, locking, repair and damage detection of a run directory.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::Stdio;
use std::thread::sleep;
use std::time::Duration;

use rand::seq::{IndexedRandom, IteratorRandom};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use wordchoir::{Device, Item, Predictor};

use crate::{TestDirectory, get_project_path, read_files};

const TRAIN: &str =
    "train --train inflection-train.tsv --config small.toml --set member.steps=60 --set validation.folds=2";

/// Kills a run `delay` after the first log line that satisfies `is_trigger_line`, unless it has finished.
fn kill_run(directory: &TestDirectory, line: &str, is_trigger_line: impl FnMut(&String) -> bool, delay: Duration) {
    let mut child = directory.create_command(line).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut log = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    log.find(is_trigger_line);
    sleep(delay);
    child.kill().unwrap();
    child.wait().unwrap();
}

#[test]
fn killed_run_resumes_to_identical_bytes() {
    let directory = TestDirectory::new();
    let (summary, log) = directory.run(&format!("{TRAIN} --out uninterrupted"));
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for attempt in 0..5 {
        let line = format!("{TRAIN} --out cut{attempt}");
        for _ in 0..2 {
            let mut lines = 0..rng.random_range(0..log.lines().count());
            kill_run(&directory, &line, |_| lines.next().is_none(), Duration::from_micros(rng.random_range(0..20_000)));
        }
        assert_eq!(directory.run(&line).0, summary.replace("predict uninterrupted", &format!("predict cut{attempt}")));
        assert!(
            read_files(&directory.get_path(&format!("cut{attempt}")))
                == read_files(&directory.get_path("uninterrupted"))
        );
    }
}

/// On another device, the same members could give another mask.
#[test]
fn resume_keeps_the_stored_mask() {
    let directory = TestDirectory::new();
    directory.run(&format!("{TRAIN} --set search.most_members=1 --out elsewhere"));
    directory.run(&format!("{TRAIN} --set selection=all --out run"));
    let selection = directory.read("elsewhere/rounds/0.json");
    assert_ne!(directory.read("run/rounds/0.json"), selection);
    directory.write("run/rounds/0.json", &selection);
    fs::remove_file(directory.get_path("run/ensemble.json")).unwrap();
    directory.run(&format!("{TRAIN} --set selection=all --out run"));
    assert_eq!(directory.read("run/rounds/0.json"), selection);
}

#[test]
fn unfinished_run_predicts_with_a_warning() {
    let directory = TestDirectory::new();
    let line = format!("{TRAIN} --set rounds=1000 --set labelling.afresh=true --out run");
    kill_run(&directory, &line, |line| line.starts_with("round 0"), Duration::ZERO);
    let (out, log) = directory.run("predict run inflection-test.tsv");
    assert!(out.lines().count() == 100 && log.contains("unfinished"), "{log}");
}

#[test]
fn resume_after_write_error_reuses_trained_members() {
    let directory = TestDirectory::new();
    directory.run(&format!("{TRAIN} --out uninterrupted"));
    directory.write("run/run.json", directory.read("uninterrupted/run.json"));
    directory.write("run/rounds", "a file where a directory must go");
    directory.assert_fails(&format!("{TRAIN} --out run"), "the same command resumes");
    directory.assert_fails("predict run inflection-test.tsv", "has not finished a round");

    fs::remove_file(directory.get_path("run/rounds")).unwrap();
    assert!(!directory.run(&format!("{TRAIN} --out run")).1.contains("member 000 "));
    assert!(read_files(&directory.get_path("run")) == read_files(&directory.get_path("uninterrupted")));
}

#[test]
fn training_again_repairs_a_damaged_run() {
    let directory = TestDirectory::new();
    let line = format!("{TRAIN} --out run");
    directory.run(&line);
    let intact = read_files(&directory.get_path("run"));
    for (name, bytes) in intact.iter().filter(|(name, bytes)| !name.ends_with("run.json") && bytes.len() > 1000) {
        let damaged = [&bytes[..bytes.len() - 100], &[0; 100]].concat();
        fs::write(directory.get_path("run").join(name), damaged).unwrap();
    }
    directory.run(&line);
    assert!(read_files(&directory.get_path("run")) == intact);

    // Only `report` and `distill` read the weights from before the refit.
    for name in intact.keys().filter(|name| name.to_str().unwrap().len() == "members/000.safetensors".len()) {
        fs::write(directory.get_path("run").join(name), "").unwrap();
    }
    directory.run(&line);
    assert!(read_files(&directory.get_path("run")) == intact);
}

#[test]
fn finished_run_keeps_only_the_weights_that_its_commands_read() {
    let directory = TestDirectory::new();
    directory.run(&format!("{TRAIN} --set search.most_members=2 --out run"));
    let ensemble: serde_json::Value = serde_json::from_str(&directory.read("run/ensemble.json")).unwrap();
    let names =
        ensemble["content"]["members"].as_array().unwrap().iter().map(|member| member["name"].as_str().unwrap());
    // Each selected member is stored as it was before the refit, and after it.
    let list_files = |name: &str| [format!("{name}.crc32"), format!("{name}.safetensors")].map(PathBuf::from);
    let expected: BTreeSet<PathBuf> = names.flat_map(|name| [&name[..3], name]).flat_map(list_files).collect();
    assert_eq!(BTreeSet::from_iter(read_files(&directory.get_path("run/members")).into_keys()), expected);
    directory.run("report run");
    directory.run("distill run --out student --set labelling.items=50 --set member.steps=5");
}

#[test]
fn run_directory_is_locked_and_never_overwritten() {
    let directory = TestDirectory::new();
    directory.write("notes/mine.txt", "mine");
    directory.assert_fails(&format!("{TRAIN} --out notes"), "contains other files");
    assert_eq!(read_files(&directory.get_path("notes")).len(), 1);

    let line = format!("{TRAIN} --out run");
    directory.run(&line);
    let before = read_files(&directory.get_path("run"));
    let lock = File::open(directory.get_path("run/.lock")).unwrap();
    lock.lock().unwrap();
    directory.assert_fails(&line, "another process");
    lock.unlock().unwrap();
    directory.assert_fails(&format!("{line} --seed 2"), "with seed 1");
    directory.assert_fails("predict run inflection-test.tsv --output run/gold.json", "part of the run");
    directory.assert_fails("predict run inflection-test.tsv --output ./inflection-test.tsv", "inflection-test.tsv");

    directory.assert_fails("predict run inflection-test.tsv --output inflection-train.tsv", "--force");

    directory.write("inflection-train.tsv", directory.read("inflection-train.tsv") + "kalo\tkalo\tN;SG;NOM\n");
    let message = directory.assert_fails(&line, "rows where there are now");
    directory.run(&message[message.rfind(" train --train").unwrap()..]);
    assert!(directory.get_path("run-2/ensemble.json").exists() && read_files(&directory.get_path("run")) == before);
    assert_eq!(directory.assert_fails(&line, "run-2"), message, "the advice does not move on");
}

#[test]
fn a_member_that_diverges_is_left_out() {
    let directory = TestDirectory::new();
    let members = r#"--set 'members=[{type="lattice"}, {type="attention", rate=1e30}]'"#;
    let (summary, log) = directory.run(&format!("{TRAIN} {members} --out run"));
    assert!(
        log.contains("warning: member 002 (attention, forward) is left out") && !summary.contains("attention"),
        "{log}"
    );
    directory.assert_fails(&format!("{TRAIN} --set member.rate=1e30"), "lower the rate");
    let in_the_last_step = r#"--set member.steps=1 --set 'members=[{type="lattice", rate=1e30}]'"#;
    directory.assert_fails(&format!("{TRAIN} {in_the_last_step} --out last"), "lower the rate");
}

#[test]
fn damaged_or_newer_run_is_rejected() {
    let stored = get_project_path("tests/stored/format-1/g2p");
    let assert_rejected = |name: &str, change: &dyn Fn(Vec<u8>) -> Vec<u8>, cause| {
        let directory = TestDirectory::new();
        directory.copy_files(&stored, "run");
        directory.write(&format!("run/{name}"), change(fs::read(stored.join(name)).unwrap()));
        directory.assert_fails("predict run g2p-test.tsv", cause);
    };
    let replace_once = |from, to| move |bytes| String::from_utf8(bytes).unwrap().replacen(from, to, 1).into_bytes();
    for name in ["run.json", "gold.json", "vocabulary.json", "ensemble.json", "members/000.safetensors"] {
        assert_rejected(name, &|bytes| bytes[..bytes.len() / 2].into(), "is damaged");
    }
    assert_rejected("ensemble.json", &replace_once("forward", "backward"), "is damaged");
    assert_rejected("run.json", &replace_once("\"format\": 1", "\"format\": 99"), "later wordchoir");
    TestDirectory::new().assert_fails("predict . g2p-test.tsv", "not a run directory");
}

/// `WORDCHOIR_FUZZ_CASES` raises the number of cases.
#[test]
fn randomly_damaged_run_is_rejected_or_predicts_identically() {
    let (directory, stored) = (TestDirectory::new(), get_project_path("tests/stored/format-2/inflection"));
    directory.copy_files(&stored, "run");
    let answer =
        || Predictor::load(&directory.get_path("run"), 1, &Device::Cpu)?.predict(&[Item::new("kalo", "N;PL;GEN")], 2);
    let (expected, files, mut rng) = (answer().unwrap(), read_files(&stored), ChaCha8Rng::seed_from_u64(1));
    for _ in 0..std::env::var("WORDCHOIR_FUZZ_CASES").map_or(300, |cases| cases.parse().unwrap()) {
        let (name, intact) = files.iter().choose(&mut rng).unwrap();
        let (file, mut bytes) = (directory.get_path("run").join(name), intact.clone());
        let start = rng.random_range(0..=bytes.len());
        let end = bytes.len().min(start + [0, 1, 1, 8, 100_000].choose(&mut rng).unwrap());
        bytes.splice(
            start..end,
            ["", "0", "9999999999", "-", "\"", "}", "\0", "null"].choose(&mut rng).unwrap().bytes(),
        );
        fs::write(&file, bytes).unwrap();
        assert!(answer().ok().is_none_or(|answers| answers == expected), "{name:?} at {start}");
        fs::write(file, intact).unwrap();
    }
}
