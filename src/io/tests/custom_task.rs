//! A task that is not a preset is read and scored from the fields of its `TaskSpec` alone.

use super::fixture::*;
use crate::eval::evaluate_files;
use crate::io::*;
use crate::task::TaskSpec;

const TEXT_TASK: TaskSpec = TaskSpec { name: "text", display_name: "text", ..TaskSpec::STRING };

fn create_options() -> ReadOptions {
    ReadOptions { task: Some(TEXT_TASK), ..ReadOptions::default() }
}

#[test]
fn two_columns_are_read_verbatim() {
    // The later cases would be altered or rejected as lexicons or as inflection rows.
    for text in [
        "vnnd\tund\nzuhauß\tzu Hause\n",
        "a b c\tabc\nx y\txy\n",
        "read(2)\t0.5 litres\nyes\tja, doch\n",
        "one\t/eins/\ntwo\t[zwei]\n",
        "one\t1\ntwo\t2\n",
        "cats\tcat;PL\ndogs\tdog;PL\n",
        "?\t?\n–\t-\n",
    ] {
        let (directory, layout) = (TestDirectory::new(), Layout::standard(TEXT_TASK));
        let path = directory.write_file("rows", text);
        let expected: Vec<_> = text.lines().map(|line| line.replace('\t', "||")).collect();
        for table in
            [read_table(&path, &create_options()), read_table_with_layout(&path, &ReadOptions::default(), &layout)]
        {
            let table = table.unwrap();
            assert_eq!((format_rows(&table), &table.layout), (expected.clone(), &layout), "{text:?}");
        }
    }
}

#[test]
fn queries_and_csv_output_round_trip() {
    let layout = Layout::standard(TEXT_TASK);
    assert_eq!(read_query_items("u s a\ne t c\n", &layout), ["u s a|", "e t c|"]);
    let output = write_predictions("out.csv", &layout, "zuhauß\n", "zu Hause", None);
    assert_eq!(output, "\u{FEFF}source,target\nzuhauß,zu Hause\n");
    let table = try_parse_table(output, &create_options()).unwrap();
    assert_eq!((format_rows(&table), table.layout), (vec!["zuhauß||zu Hause".into()], layout));
}

#[test]
fn errors_use_the_names_of_the_task() {
    let get_message = |text| try_parse_table(text, &create_options()).unwrap_err().to_string();
    assert!(get_message("vnnd\tund\nauff\t\n").contains("line 2: \"auff\" has no target"));
    assert!(get_message(INFLECTION).contains("for inflection, not text"));
}

#[test]
fn edit_distance_counts_characters() {
    let directory = TestDirectory::new();
    let gold = directory.write_file("gold", "vnnd\tund\nzuhauß\tzu Hause\n");
    let predicted = directory.write_file("predicted", "vnnd\tund\nzuhauß\tzuhause\n");
    let scores = evaluate_files(&gold, &predicted, &create_options()).unwrap();
    assert_eq!((scores.accuracy, scores.edit_distance, scores.per), (50.0, 1.0, None));
}
