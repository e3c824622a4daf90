//! The built-in suites on generated trees in each shared task's layout, and `--seeds`.

use crate::suite::{create_shared_task, get_cell};
use crate::{TestDirectory, parse_rows};

const SMALL_OPTIONS: &str = "--data clone --out out --recipes small";
const SMALL_RECIPE: &str = "config = 'single', set = ['member.type=rules', 'member.steps=40', 'member.hidden=16']";

/// Runs the built-in `suite` with one fast member, and returns the table and the log.
fn run_suite(directory: &TestDirectory, suite: &str, member_type: &str) -> (String, String) {
    let recipe = SMALL_RECIPE.replace("rules", member_type);
    directory.write("suite.toml", format!("extends = '{suite}'\nrecipes.small = {{ {recipe} }}"));
    directory.run(&format!("suite suite.toml {SMALL_OPTIONS}"))
}

/// Returns the size and the language of each row of `table`, without the means.
fn list_trials(table: &str) -> Vec<String> {
    let rows = table.lines().filter(|line| line.starts_with("| small"));
    let names = rows.map(|row| row.split('|').skip(2).take(2).map(str::trim).collect::<Vec<_>>().join(" "));
    names.filter(|name| !name.ends_with("mean")).map(|name| name.trim().to_owned()).collect()
}

/// Rows for `stems` in which the singular adds `n` and the plural adds `t`.
fn create_paradigms(stems: &[&str]) -> String {
    stems.iter().map(|stem| format!("{stem}\t{stem}n\tN;SG\n{stem}\t{stem}t\tN;PL\n")).collect()
}

const TRAINING_STEMS: [&str; 6] = ["kala", "talo", "muna", "sulo", "pata", "lato"];
/// The paradigms' rule gives three of these four forms.
const TEST_ROWS: &str = "mato\tmaton\tN;SG\nmato\tmatot\tN;PL\nsuka\tsukan\tN;SG\nsuka\tsuat\tN;PL\n";

/// Writes training, dev and test files, each converted by `convert_rows`.
fn write_language(directory: &TestDirectory, paths: [&str; 3], convert_rows: impl Fn(&str) -> String) {
    let contents = [create_paradigms(&TRAINING_STEMS), create_paradigms(&["puko", "nasa"]), TEST_ROWS.into()];
    for (path, rows) in paths.iter().zip(contents) {
        directory.write(&format!("clone/{path}"), convert_rows(&rows));
    }
}

#[test]
fn conll2018_finds_surprise_languages_and_skips_absent_sizes() {
    let directory = TestDirectory::new();
    // A language in both directories is read from the first.
    let trials = [("all", "north", "low"), ("all", "north", "medium"), ("all", "north", "high")];
    for (group, language, size) in
        trials.into_iter().chain([("surprise", "north", "low"), ("surprise", "old-south", "low")])
    {
        let paths = [&format!("train-{size}"), "dev", "test"].map(|part| format!("task1/{group}/{language}-{part}"));
        write_language(&directory, paths.each_ref().map(String::as_str), str::to_owned);
    }
    let (table, _) = run_suite(&directory, "conll2018", "rules");
    assert_eq!(list_trials(&table), ["low north", "low old-south", "medium north", "high north"]);
    assert_eq!(get_cell(&table, "old-south", "test"), "75.00");
}

#[test]
fn inflection2022_finds_both_language_groups() {
    let directory = TestDirectory::new();
    for (group, language, size) in
        [("development", "ang", "small"), ("development", "ang", "large"), ("surprise", "evn", "small")]
    {
        let paths = [&format!("_{size}.train"), ".dev", ".gold"]
            .map(|part| format!("part1/{group}_languages/{language}{part}"));
        write_language(&directory, paths.each_ref().map(String::as_str), str::to_owned);
    }
    let (table, _) = run_suite(&directory, "inflection2022", "rules");
    assert_eq!(list_trials(&table), ["small ang", "small evn", "large ang"]);
    assert_eq!(get_cell(&table, "evn", "test"), "75.00");
}

#[test]
fn inflection2023_scores_the_last_column() {
    let directory = TestDirectory::new();
    let move_form_last =
        |rows: &str| parse_rows(rows).iter().map(|row| format!("{}\t{}\t{}\n", row[0], row[2], row[1])).collect();
    write_language(&directory, ["part1/data/fra.trn", "part1/data/fra.dev", "part1/data/fra.tst"], move_form_last);
    assert_eq!(get_cell(&run_suite(&directory, "inflection2023", "rules").0, "fra", "test"), "75.00");
    assert!(directory.read("out/small/predictions/fra.out").starts_with("mato\tN;SG\tmaton\n"));
}

#[test]
fn g2p2021_has_different_languages_in_each_size() {
    let directory = TestDirectory::new();
    for (size, language) in [("low", "mlt_latn"), ("medium", "hbs_latn"), ("high", "eng_us")] {
        for (part, sample) in [("train", "train"), ("dev", "test"), ("test", "test")] {
            let rows = directory.read(&format!("g2p-{sample}.tsv"));
            directory.write(&format!("clone/data/{size}/{language}_{part}.tsv"), rows);
        }
    }
    let (table, _) = run_suite(&directory, "g2p2021", "pair-ngram");
    assert_eq!(list_trials(&table), ["low mlt_latn", "medium hbs_latn", "high eng_us"]);
    let wer = directory.evaluate_run("out/small/runs/eng_us-high", "g2p-test.tsv")["wer"].as_f64().unwrap();
    assert_eq!(get_cell(&table, "eng_us", "test"), format!("{wer:.2}"));
}

#[test]
fn g2p2022_scores_only_the_words_outside_training() {
    let directory = TestDirectory::new();
    let lexicon = directory.read("g2p-train.tsv");
    let lines: Vec<&str> = lexicon.split_inclusive('\n').collect();
    let files = [("ger_100_train", &lines[20..60]), ("ger_train", &lines[..150]), ("ger_dev", &lines[150..200])];
    for (name, lines) in files {
        directory.write(&format!("clone/data/target_languages/{name}.tsv"), lines.concat());
    }
    directory.write("clone/data/transfer_languages/dut_ger.tsv", lines[200..].concat());
    let (table, log) = run_suite(&directory, "g2p2022", "lattice");
    assert_eq!(list_trials(&table), ["ger"]);
    assert!(log.contains("dut_ger.tsv"), "{log}");
    directory.write("new.tsv", [&lines[..20], &lines[60..150]].concat().concat());
    let wer = directory.evaluate_run("out/small/runs/ger", "new.tsv")["wer"].as_f64().unwrap();
    assert!(wer > 0.0);
    assert_eq!(get_cell(&table, "ger", "test"), format!("{wer:.2}"));
}

#[test]
fn transfer2019_runs_each_pair_with_its_own_relative() {
    let directory = TestDirectory::new();
    for relative in ["east", "old-west"] {
        let paths = ["train-low", "dev", "test"].map(|part| format!("task1/{relative}--south/south-{part}"));
        write_language(&directory, paths.each_ref().map(String::as_str), str::to_owned);
        directory.write(&format!("clone/task1/{relative}--south/south-test-covered"), "mato\tN;SG\n");
        let related_rows = create_paradigms(&["lumo", "kosa", "tupa"]);
        directory.write(&format!("clone/task1/{relative}--south/{relative}-train-high"), related_rows);
    }
    let (table, log) = run_suite(&directory, "transfer2019", "lattice");
    assert_eq!(list_trials(&table), ["east--south", "old-west--south"]);
    assert_eq!(log.matches("a related language").count(), 2, "{log}");
    for relative in ["east", "old-west"] {
        assert!(log.contains(&format!("{relative}--south/{relative}-train-high")), "{log}");
    }
}

#[test]
fn related_files_are_listed_by_language_and_disabled_by_recipe() {
    let directory = create_shared_task("clone");
    directory.write("clone/cousin.tsv", create_paradigms(&TRAINING_STEMS));
    let command = format!("suite suite.toml {SMALL_OPTIONS} --sizes low --set member.type=lattice");
    let write_suite = |related: &str, recipe_keys: &str| {
        let recipe = format!("recipes.small = {{ {SMALL_RECIPE}{recipe_keys} }}");
        directory.write("suite.toml", format!("extends = 'conll2017'\nrelated = {related}\n{recipe}"));
    };
    for related in ["{ south = 'absent.tsv' }", "['cousin.tsv', '{language}-absent.tsv']"] {
        write_suite(related, "");
        directory.assert_fails(&command, "absent.tsv");
    }
    write_suite("3", "");
    directory.assert_fails(&command, "a list of paths");
    write_suite("{ south = ['cousin.tsv'] }", "");
    let (_, log) = directory.run(&command);
    let (first_log, second_log) = log.split_once("trial 2 of 2").unwrap();
    assert!(!first_log.contains("cousin.tsv") && second_log.contains("cousin.tsv"), "{log}");
    write_suite("'cousin.tsv'", ", related = false");
    assert!(!directory.run(&command.replace("--out out", "--out alone")).1.contains("cousin.tsv"));
}

#[test]
fn completion_keeps_given_forms_and_scores_only_empty_cells() {
    let directory = TestDirectory::new();
    for size in ["low", "medium", "high"] {
        let train = format!("all/task2/north-train-{size}");
        let paths = [&train, "all/task2/north-uncovered-dev", "answers/task2/north-uncovered-test"];
        write_language(&directory, paths, str::to_owned);
    }
    // The feature V is not in training, and no member can predict the given form of its first cell.
    directory
        .write("clone/answers/task2/north-uncovered-test", format!("{TEST_ROWS}olla\ton\tV;SG\nolla\tovat\tV;PL\n"));
    let covered = "mato\t\tN;SG\nmato\t\tN;PL\nsuka\t\tN;SG\nsuka\tsuat\tN;PL\nolla\ton\tV;SG\nolla\t\tV;PL\n";
    directory.write("clone/all/task2/north-covered-test", covered);
    let (table, _) = run_suite(&directory, "conll2017-task2", "rules");
    let predictions = directory.read("out/small/predictions/task2/north-low-out");
    assert!(predictions.starts_with(&format!("{TEST_ROWS}olla\ton\tV;SG\nolla\t")), "{predictions}");
    assert_eq!(predictions.lines().count(), 6);
    assert_eq!(get_cell(&table, "north", "test"), "75.00");

    directory.write("clone/all/task2/north-covered-test", directory.read("clone/answers/task2/north-uncovered-test"));
    directory.assert_fails(&format!("suite suite.toml {SMALL_OPTIONS}"), "has no row to score");
}

#[test]
fn seeds_show_the_mean_and_standard_deviation_of_separate_runs() {
    let directory = create_shared_task("clone");
    directory.write("suite.toml", format!("extends = 'conll2017'\nrecipes.small = {{ {SMALL_RECIPE}, rows = 40 }}"));
    let command = "suite suite.toml --data clone --sizes low";
    let single_tables = [3, 8].map(|seed| directory.run(&format!("{command} --out single-{seed} --seed {seed}")).0);

    let (partial_table, _) = directory.run(&format!("{command} --out out --seeds 3,8 --shard 1/2"));
    assert_eq!(get_cell(&partial_table, "south", "test"), "-", "a mean needs every seed");
    let (table, _) = directory.run(&format!("{command} --out out --seeds 3,8"));
    for language in ["old-north", "south", "mean"] {
        let [first, second] =
            single_tables.each_ref().map(|table| get_cell(table, language, "test").parse::<f64>().unwrap());
        assert_ne!(first, second);
        let expected = format!("{:.2} ± {:.2}", (first + second) / 2.0, (first - second).abs() / 2f64.sqrt());
        assert_eq!(get_cell(&table, language, "test"), expected);
    }
    let predictions = "predictions/task1/south-low-out";
    assert_eq!(
        directory.read(&format!("out/small/seed-8/{predictions}")),
        directory.read(&format!("single-8/small/{predictions}"))
    );
    directory.assert_fails(&format!("{command} --out out --seeds 3,3"), "more than once");
}
