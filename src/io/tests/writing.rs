//! Writing predictions.

use std::fs;

use super::fixture::*;
use crate::io::*;
use crate::task::{Item, TaskSpec};

#[test]
fn output_repeats_the_input_cells_in_the_training_layout() {
    let layout = parse_table("ox\tN;PL\toxen\n").layout;
    let output = write_predictions("out", &layout, "e\u{301}\u{E9} \t\tPL; N\r\n", "x", None);
    assert_eq!(output, "e\u{301}\u{E9} \tPL; N\tx\n");
    let layout = parse_table("OX  AA1 K S\n").layout;
    assert_eq!(write_predictions("out", &layout, "AX(1)\n", "K S", Some(0.5)), "AX(1)  K S  0.5000\n");
    assert_eq!(write_predictions("out.tsv", &layout, "AX\n", "K S", None), "AX\tK S\n");
}

#[test]
fn csv_escapes_formulas() {
    let output =
        write_predictions("out.csv", &Layout::standard(TaskSpec::G2P), "=1+1\n-ing\n'bout\n'-a\n", "a b", None);
    assert_eq!(output, "\u{FEFF}word,phones\n'=1+1,a b\n'-ing,a b\n'bout,a b\n''-a,a b\n");
    assert_eq!(format_rows(&parse_table(output)), ["=1+1||a b", "-ing||a b", "'bout||a b", "'-a||a b"]);
}

#[test]
fn dropped_writer_leaves_the_directory_unchanged() {
    let directory = TestDirectory::new();
    let path = directory.write_file("out.tsv", "original");
    let mut writer = Writer::create(Some(&path), true, &Layout::standard(TaskSpec::G2P), &[]).unwrap();
    writer.write_prediction(&Item::new("ox", "").into(), "o k s", &[]).unwrap();
    writer.flush().unwrap();
    drop(writer);
    assert_eq!(fs::read_to_string(&path).unwrap(), "original");
    assert_eq!(fs::read_dir(directory.0.path()).unwrap().count(), 1);
}

#[cfg(unix)]
#[test]
fn broken_pipe_is_the_error_source() {
    use std::error::Error;
    use std::io::{self, ErrorKind};
    use std::os::fd::AsRawFd;
    use std::path::PathBuf;

    let (pipe_reader, pipe_writer) = io::pipe().unwrap();
    let path = PathBuf::from(format!("/dev/fd/{}", pipe_writer.as_raw_fd()));
    let mut writer = Writer::create(Some(&path), true, &Layout::standard(TaskSpec::G2P), &[]).unwrap();
    drop(pipe_reader);
    let query = Item::new("ox", "").into();
    // A child process that another test spawns may inherit the read end until it calls exec.
    let error = (0..1_000_000).find_map(|_| writer.write_prediction(&query, "o k s", &[]).err()).unwrap();
    let cause = error.source().and_then(|cause| cause.downcast_ref::<io::Error>());
    assert_eq!(cause.map(io::Error::kind), Some(ErrorKind::BrokenPipe));
}

#[test]
fn concurrently_created_file_is_not_replaced() {
    let directory = TestDirectory::new();
    let path = directory.0.path().join("out.tsv");
    let mut writer = Writer::create(Some(&path), false, &Layout::standard(TaskSpec::G2P), &[]).unwrap();
    writer.write_prediction(&Item::new("ox", "").into(), "o k s", &[]).unwrap();
    directory.write_file("out.tsv", "concurrent");
    assert!(writer.finish().is_err());
    assert_eq!(fs::read_to_string(&path).unwrap(), "concurrent");
}
