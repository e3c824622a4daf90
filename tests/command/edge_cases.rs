//! Unusual symbols, sizes and streams.

use std::collections::HashSet;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use crate::{TestDirectory, get_project_path};

fn train_on(rows: &str, options: &str) -> TestDirectory {
    let directory = TestDirectory::new();
    directory.write("rows.tsv", rows);
    directory.run(&format!("train --train rows.tsv --config small.toml --set rounds=0 --out run {options}"));
    directory
}

fn read_sample(name: &str) -> String {
    std::fs::read_to_string(get_project_path("data").join(name)).unwrap()
}

#[test]
fn inflection_copies_unseen_characters() {
    let directory = train_on(&read_sample("inflection-train.tsv"), "--set member.hallucination=0.5");
    let rows = directory.predict_rows("run", "Qaжal\tN;SG;NOM\nkalo\tN;NEW\nkül\tN;PL;DAT\nku\u{308}l\tDAT;PL;N\n");
    assert_eq!(rows[0][1], "Qaжal");
    assert!(rows[1][1].starts_with("kal"));
    assert_eq!((&rows[2][1], &rows[3][0][..], &rows[3][2][..]), (&rows[3][1], "ku\u{308}l", "DAT;PL;N"));
    assert!(directory.run("predict run queries.txt").1.contains("2 of 4 rows"));
}

#[test]
fn every_word_gets_one_pronunciation_in_order() {
    let directory = train_on(&read_sample("g2p-train.tsv"), "");
    let long = "ta".repeat(50);
    let words = ["Tomat", "tomat", "zzzzzz", &long, "tomat", "中", "-", "h"];
    let rows = directory.predict_rows("run", &words.join("\n\n"));
    assert_eq!(rows.iter().map(|row| &row[0]).collect::<Vec<_>>(), words);
    assert!(rows.iter().all(|row| !row[1].is_empty() && row[1].split(' ').count() < 400));
    assert_eq!([&rows[0][1], &rows[1][1]], ["t o m a t"; 2]);

    let rows = directory.predict_rows("run --nbest 5 --confidence", "casec\n");
    let probabilities: Vec<f64> = rows.iter().map(|row| row[2].parse().unwrap()).collect();
    assert!(rows.len() > 1 && rows.iter().map(|row| &row[1]).collect::<HashSet<_>>().len() == rows.len());
    assert!(probabilities.is_sorted_by(|a, b| a >= b) && probabilities.iter().sum::<f64>() <= 1.0);
}

#[test]
fn one_letter_learns_six_phones_and_no_symbol_is_reserved() {
    let get_phones = |letter| match letter {
        'w' => "d a b l j u",
        '<' => "<s>",
        '}' => "a_T1",
        _ => "e",
    };
    let row = |number: usize| {
        let word: String = (0..4).map(|index| ['w', '<', '}', '='][number >> (2 * index) & 3]).collect();
        format!("{word}\t{}\n", word.chars().map(get_phones).collect::<Vec<_>>().join(" "))
    };
    let rows: String = (0..256).filter(|number| number % 50 != 27).map(row).collect();
    for kind in ["lattice", "monotonic"] {
        let directory = train_on(&rows, &format!("--set 'members=[{{type=\"{kind}\"}}]'"));
        assert_eq!(directory.predict_rows("run", &row(27))[0].join("\t"), row(27).trim_end());
    }
}

#[test]
fn tiny_training_sets_train_and_return_their_gold_rows() {
    for name in ["inflection-train.tsv", "g2p-train.tsv"] {
        for count in [1, 5, 100] {
            let rows: String = read_sample(name).split_inclusive('\n').take(count).collect();
            let directory = train_on(&rows, "--set rounds=1 --set member.steps=5");
            assert_eq!(directory.run("predict run rows.tsv").0, rows);
            assert_eq!(directory.predict_rows("run", &read_sample(&name.replace("train", "test"))).len(), 100);
        }
    }
}

#[test]
fn large_vocabulary_trains_and_unseen_dev_symbols_count_as_errors() {
    let character = |number: u32| char::from_u32(0x4E00 + number % 3000).unwrap();
    let rows: String =
        (0..3000).map(|n| format!("{}{}\tp{} p{}\n", character(n), character(n + 7), n % 400, (n + 7) % 400)).collect();
    let directory = TestDirectory::new();
    directory.write("rows.tsv", rows);
    directory.write("dev.tsv", "一x\tq r s\n");
    let (summary, _) = directory.run("train --train rows.tsv --dev dev.tsv --config small.toml --set member.steps=20");
    assert!(summary.contains("0.0%  kept"), "{summary}");
}

#[test]
fn a_line_on_an_open_pipe_is_answered_before_the_next() {
    let directory = TestDirectory::new();
    directory.copy_files(&get_project_path("tests/stored/format-1/g2p"), "run");
    let mut child =
        directory.create_command("predict run").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, output) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()));
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || output.lines().try_for_each(|line| sender.send(line.unwrap())));
    for word in ["a", "tomat"] {
        writeln!(input, "{word}").unwrap();
        assert!(receiver.recv_timeout(Duration::from_secs(60)).unwrap().starts_with(&format!("{word}\t")));
    }
    drop(input);
    assert!(child.wait().unwrap().success());
}

#[cfg(target_os = "linux")]
#[test]
fn a_batch_that_exceeds_the_memory_limit_is_refused() {
    let directory = TestDirectory::new();
    directory.write("rows.tsv", format!("{0}\t{0}s\tN;PL\n", "ta".repeat(50)));
    let script = "ulimit -v 3000000; exec \"$0\" train --train rows.tsv --config single --set member.batch=4096";
    let mut command = std::process::Command::new("sh");
    let output = command
        .args(["-c", script, env!("CARGO_BIN_EXE_wordchoir")])
        .current_dir(directory.get_path(""))
        .output()
        .unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("the memory limit is 2929 MiB"), "{output:?}");
}
