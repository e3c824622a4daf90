//! `wordchoir suite`, on a small copy of a shared task's layout.

use crate::{TestDirectory, read_files};

const SUITE: &str =
    "suite conll2017 --data clone --sizes low --set rounds=0 --set member.steps=40 --set member.hidden=16";

pub fn create_shared_task(clone: &str) -> TestDirectory {
    let directory = TestDirectory::new();
    let (train, test) = (directory.read("inflection-train.tsv"), directory.read("inflection-test.tsv"));
    for (language, vowel) in [("old-north", "a"), ("south", "å")] {
        let rows: Vec<_> = test.split_inclusive('\n').map(|row| row.replace('a', vowel)).collect();
        directory.write(&format!("{clone}/all/task1/{language}-train-low"), train.replace('a', vowel));
        directory.write(&format!("{clone}/all/task1/{language}-dev"), rows[..50].concat());
        directory.write(&format!("{clone}/answers/task1/{language}-uncovered-test"), rows[50..].concat());
    }
    directory
}

pub fn get_cell<'a>(table: &'a str, language: &str, column: &str) -> &'a str {
    let row = |name| {
        table
            .lines()
            .map(|line| line.split('|').map(str::trim).collect::<Vec<_>>())
            .find(|row| row.get(3) == Some(&name))
            .unwrap()
    };
    row(language)[row("language").iter().position(|&name| name == column).unwrap()]
}

#[test]
fn table_matches_evaluate_and_is_independent_of_sharding() {
    let directory = create_shared_task("clone");
    let (table, _) = directory.run(&format!("{SUITE} --out whole"));
    let accuracy = |language| {
        let (gold, run) =
            (format!("clone/answers/task1/{language}-uncovered-test"), format!("whole/default/runs/{language}-low"));
        let accuracy = directory.evaluate_run(&run, &gold)["accuracy"].as_f64().unwrap();
        assert_eq!(
            directory.read("answers.tsv"),
            directory.read(&format!("whole/default/predictions/task1/{language}-low-out"))
        );
        assert_eq!(
            [get_cell(&table, language, "test"), get_cell(&table, language, "searched")],
            [&format!("{accuracy:.2}"); 2]
        );
        accuracy
    };
    assert_eq!(get_cell(&table, "mean", "test"), format!("{:.2}", (accuracy("old-north") + accuracy("south")) / 2.0));
    assert_eq!(directory.run(&format!("{SUITE} --out whole")).0, table, "a second call trains nothing");

    let (other, _) = directory.run(&format!("{SUITE} --out whole --seed 2 --shard 3/3"));
    assert_eq!(get_cell(&other, "south", "test"), "-", "another seed's figures are not shown");

    let (half, _) = directory.run(&format!("{SUITE} --out shards --shard 1/2"));
    assert_eq!([get_cell(&half, "south", "test"), get_cell(&half, "mean", "test")], ["-"; 2]);
    let (both, _) = directory.run(&format!("{SUITE} --out shards --shard 2/2"));
    assert_eq!(get_cell(&both, "mean", "test"), get_cell(&table, "mean", "test"));
    assert_eq!(
        read_files(&directory.get_path("shards/default/predictions")),
        read_files(&directory.get_path("whole/default/predictions"))
    );
}

#[test]
fn trial_retrains_a_missing_member_of_round_0() {
    let directory = create_shared_task("clone");
    let line = format!("{SUITE} --out out --languages south --set search.most_members=1 --set validation.folds=0");
    let (table, _) = directory.run(&line);
    let members = directory.get_path("out/default/runs/south-low/members");
    let intact = read_files(&members);
    let selected = directory.read("out/default/runs/south-low/ensemble.json");
    let name = ["000", "001"].into_iter().find(|name| !selected.contains(&format!("\"{name}\""))).unwrap();
    std::fs::remove_file(members.join(format!("{name}.safetensors"))).unwrap();
    assert!(directory.run(&line).0 == table && read_files(&members) == intact);
}

#[test]
fn missing_file_fails_early_and_invalid_file_fails_only_its_trial() {
    let directory = create_shared_task("clone");
    directory.assert_fails("suite conll2017 --data clone --out out", "{language}-train-medium");
    directory.assert_fails(&format!("{SUITE} --out out --languages west"), "it has old-north, south");
    assert!(!directory.get_path("out").exists());

    directory.write("clone/all/task1/old-north-train-low", "");
    directory.assert_fails(&format!("{SUITE} --out out"), "1 of 2 trials failed");
    assert!(directory.get_path("out/default/predictions/task1/south-low-out").exists());
}

#[test]
fn a_suite_extends_another_and_samples_its_rows() {
    let directory = create_shared_task("clone");
    directory.write(
        "custom.toml",
        "extends = 'kylliainen2019'\nlanguages = ['south']\nrecipes.few = { config = 'voting', rows = 200 }",
    );
    let (table, _) = directory.run(&format!("{} --out out", SUITE.replace("conll2017", "custom.toml")));
    assert!(directory.read("out/few/runs/south-low/run.json").contains("\"training_rows\": 200"));
    assert!(get_cell(&table, "south", "best") != "-" && get_cell(&table, "mean", "p") == "-");
}

#[test]
fn slurm_script_requests_a_gpu_only_with_device_cuda() {
    let directory = create_shared_task("conll2017");
    let script = |device| {
        directory.run(&format!("suite conll2017 --data conll2017 --out runs --sizes low --slurm --device {device}")).0
    };
    assert!(script("cuda").contains("\n#SBATCH --gres=gpu:1\n") && !script("auto").contains("gres"));
    directory
        .assert_fails("suite conll2017 --data conll2017 --out runs --sizes low --slurm --device cuda:1", "no number");
}

const FAST_SUITE: &str = "extends = 'conll2017'\nrecipes.rules = { config = 'single', set = ['member.type=rules'] }\n";

#[test]
fn a_language_runs_in_the_sizes_that_it_has_and_needs_all_its_files() {
    let directory = create_shared_task("clone");
    let rows = directory.read("inflection-train.tsv");
    directory.write("clone/all/task1/old-north-train-high", &rows);
    directory.write("clone/all/task1/south_100-train-low", &rows);
    directory.write("custom.toml", format!("{FAST_SUITE}sizes = ['low', 'high']"));
    assert!(directory.run("suite custom.toml --data clone --out out --languages south").1.contains("trial 1 of 1:"));
    assert!(directory.run("suite custom.toml --data clone --out out").1.contains("trial 3 of 3:"));
}

#[test]
fn a_built_in_suite_reports_the_official_measure() {
    let directory = create_shared_task("clone");
    directory.write("clone/all/task1/south-train-low", "do\tdo ka\tN;PL\ndo\tdon\tN;SG\nmi\tmin\tN;SG\n");
    // The first form differs only in spacing, and the last row replaces the one before it.
    let gold = "do\tdo  ka\tN;PL\ndo\tdon\tN;SG\nmi\tmin\tN;SG\nmi\tmit\tN;SG\n";
    directory.write("clone/answers/task1/south-uncovered-test", gold);
    for (scorer, expected) in [("", "33.33"), ("scorer = 'evaluate'", "100.00")] {
        directory.write("custom.toml", format!("{FAST_SUITE}{scorer}"));
        let (table, _) = directory.run("suite custom.toml --data clone --out out --sizes low --languages south");
        assert_eq!(get_cell(&table, "south", "test"), expected);
    }
}

#[test]
fn every_trial_runs_when_standard_error_is_closed() {
    let directory = create_shared_task("clone");
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = directory.create_command(&format!("{SUITE} --out runs")).stderr(writer).output().unwrap();
    assert_ne!(get_cell(&String::from_utf8(output.stdout).unwrap(), "mean", "test"), "-");
}
