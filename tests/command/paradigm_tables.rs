//! Training on paradigm tables, and filling them.

use std::io::Read;

use calamine::{Reader, Xlsx, open_workbook};
use rust_xlsxwriter::{Color, ExcelDateTime, Format, Note, Workbook};

use crate::{TestDirectory, parse_rows, read_files};

const TRAIN: &str = "train --config small.toml --set rounds=0 --set 'members=[{type=\"rules\"}]'";
const LABELS: [&str; 4] = ["PRS;1SG", "PRS;2SG", "PST;1SG", "PST;2SG"];

/// The predictions are `pilalam`, `sotes` and `sotelas`.
pub const TABLE: &str = "Lemma,Meaning,POS,PRS,,PST,,Notes\n,,,1SG,2SG,1SG,2SG,\n\
    talo,walk,verb,talom,talos,talolam,talolas,\n\
    mupa,sing,verb,mupam,mupas,mupalam,mupalas,=loud\n\
    kësi,eat,verb,kësim,kësis,kësilam / kësilem,kësilas,\n\
    nuro,see,verb,nurom,nuros,nurolam,—,\n\
    pila,run,verb,pilam,pilas,,pilalas,\n\
    sote,sit,verb,sotem,,sotelam,,rare\n";

pub fn train_on_table() -> TestDirectory {
    let directory = TestDirectory::new();
    directory.write("table.csv", TABLE);
    directory.run(&format!("{TRAIN} --train table.csv --out run"));
    directory
}

/// Returns a workbook of `rows`, whose first two are the header of `TABLE`.
fn create_workbook(rows: &[Vec<String>]) -> Workbook {
    let mut workbook = Workbook::new();
    let sheet = workbook.add_worksheet();
    for column in [3, 5] {
        sheet.merge_range(0, column, 0, column + 1, "", &Format::new()).unwrap();
    }
    for (row, cells) in (0..).zip(rows) {
        sheet.write_row(row, 0, cells).unwrap();
    }
    workbook
}

fn split_csv(text: &str) -> Vec<Vec<String>> {
    parse_rows(&text.trim_start_matches('\u{FEFF}').replace(',', "\t"))
}

fn read_sheet(directory: &TestDirectory, name: &str) -> Vec<Vec<String>> {
    let mut workbook: Xlsx<_> = open_workbook(directory.get_path(name)).unwrap();
    let range = workbook.worksheet_range_at(0).unwrap().unwrap();
    range.rows().map(|row| row.iter().map(ToString::to_string).collect()).collect()
}

fn read_part(directory: &TestDirectory, name: &str, part: &str) -> String {
    let mut archive = zip::ZipArchive::new(std::fs::File::open(directory.get_path(name)).unwrap()).unwrap();
    let mut text = String::new();
    archive.by_name(part).unwrap().read_to_string(&mut text).unwrap();
    text
}

/// Returns the reference of each cell of the first sheet that has a fill, with its color.
fn list_shaded_cells(directory: &TestDirectory, name: &str) -> Vec<(String, String)> {
    let texts = ["xl/styles.xml", "xl/worksheets/sheet1.xml"].map(|part| read_part(directory, name, part));
    let [styles, sheet] = [&texts[0], &texts[1]].map(|text| roxmltree::Document::parse(text).unwrap());
    let get_style_element = |list: &str, index: &str| {
        let list = styles.descendants().find(|node| node.has_tag_name(list))?;
        list.children().nth(index.parse().ok()?)
    };
    let find_color = |cell: roxmltree::Node| {
        let fill =
            get_style_element("fills", get_style_element("cellXfs", cell.attribute("s")?)?.attribute("fillId")?)?;
        Some((cell.attribute("r")?.into(), fill.descendants().find_map(|node| node.attribute("rgb"))?.into()))
    };
    sheet.descendants().filter(|node| node.has_tag_name("c")).filter_map(find_color).collect()
}

/// Returns the reference and the text of each note of the first sheet.
fn list_notes(directory: &TestDirectory, name: &str) -> Vec<(String, String)> {
    let text = read_part(directory, name, "xl/comments1.xml");
    let document = roxmltree::Document::parse(&text).unwrap();
    let parse_note = |note: roxmltree::Node| {
        Some((
            note.attribute("ref")?.into(),
            note.descendants().filter(|node| node.is_text()).filter_map(|node| node.text()).collect(),
        ))
    };
    let notes: Vec<_> = document.descendants().filter_map(parse_note).collect();
    let drawing = read_part(directory, name, "xl/drawings/vmlDrawing1.vml");
    assert_eq!(drawing.matches("<x:Row>").count(), notes.len(), "each note has one shape");
    notes
}

fn join_references(cells: &[(String, String)]) -> String {
    cells.iter().map(|(reference, _)| reference.as_str()).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_table_trains_the_same_model_as_its_long_form() {
    let directory = TestDirectory::new();
    let rows = split_csv(TABLE);
    let mut long_form = String::new();
    for row in &rows[2..] {
        for (cell, label) in row[3..].iter().zip(LABELS) {
            long_form.extend(cell.split(" / ").map(|form| format!("{}\t{form}\t{label};{}\n", row[0], row[2])));
        }
    }
    directory.write("long.tsv", long_form);
    directory.write("table.csv", TABLE);
    directory.write("table.tsv", TABLE.replace(',', "\t"));
    create_workbook(&rows).save(directory.get_path("table.xlsx")).unwrap();
    let train = |file: &str| {
        directory.run(&format!("train --config small.toml --set member.steps=20 --train {file} --out runs/{file}"));
        (
            read_files(&directory.get_path(&format!("runs/{file}/members"))),
            directory.read(&format!("runs/{file}/gold.json")),
        )
    };
    let expected = train("long.tsv");
    assert!(expected.0.len() > 1);
    for file in ["table.csv", "table.tsv", "table.xlsx"] {
        assert!(train(file) == expected, "{file}");
    }
}

#[test]
fn fill_changes_only_the_empty_cells_of_a_text_file() {
    let directory = train_on_table();
    let input =
        "\u{FEFF}# verbs\r\nLemma;Notes;1SG.PRS;2SG.PST\r\n\r\n\"talo\";\"a;\nb\"; talum ;\r\nlume;=1+1;?;-\r\n";
    directory.write("input.csv", input);
    directory.run("fill run input.csv --output filled.csv");
    let expected = "\u{FEFF}# verbs\r\nLemma;Notes;1SG.PRS;2SG.PST;model-labelled\r\n\r\n\
        \"talo\";\"a;\nb\"; talum ;talolas;\r\nlume;=1+1;lumem;-;1SG.PRS: lumem\r\n";
    assert_eq!(directory.read("filled.csv"), expected);
}

#[test]
fn predictions_become_gold_only_when_corrected_or_confirmed() {
    let directory = train_on_table();
    let count_rows = |file: &str, name: &str| {
        directory.run(&format!("{TRAIN} --train {file} --out {name}-{file}"));
        let gold: serde_json::Value =
            serde_json::from_str(&directory.read(&format!("{name}-{file}/gold.json"))).unwrap();
        ["train", "modelled"].map(|key| gold[key].as_array().map_or(0, Vec::len))
    };
    for file in ["filled.csv", "filled.tsv", "filled.xlsx"] {
        directory.run(&format!("fill run table.csv --output {file}"));
        assert_eq!(count_rows(file, "unedited"), [21, 3], "{file}");
        let mut rows = match file {
            "filled.xlsx" => read_sheet(&directory, file),
            _ => split_csv(&directory.read(file)),
        };
        assert_eq!([&rows[6][5], &rows[7][4], &rows[7][6]], ["pilalam", "sotes", "sotelas"]);
        (rows[6][5], rows[7][4]) = ("pillam".into(), "sotes (ok)".into());
        // The user edits the table, and saves it in each format.
        let join_rows = |delimiter| rows.iter().map(|row| row.join(delimiter) + "\n").collect::<String>();
        directory.write("edited.csv", join_rows(","));
        directory.write("edited.tsv", join_rows("\t"));
        create_workbook(&rows).save(directory.get_path("edited.xlsx")).unwrap();
        for edited in ["edited.csv", "edited.tsv", "edited.xlsx"] {
            assert_eq!(count_rows(edited, file), [23, 1], "{file}, {edited}");
            let (out, log) = directory.run(&format!("fill run {edited}"));
            assert!(log.contains("gold forms: 23; model-labelled forms: 1"), "{log}");
            assert!(
                out.contains("pillam") && out.contains("sotes (ok)") && out.ends_with("PST;2SG: sotelas\n"),
                "{out}"
            );
            assert!(!out.contains("pilalam") && out.matches("model-labelled").count() == 1, "{out}");
        }
    }
}

#[test]
fn fill_shades_a_workbook_and_keeps_its_other_contents() {
    let directory = train_on_table();
    let mut workbook = create_workbook(&split_csv(TABLE));
    let sheet = workbook.worksheet_from_index(0).unwrap();
    sheet.write_with_format(2, 3, "talom", &Format::new().set_background_color(Color::Blue)).unwrap();
    sheet
        .write_with_format(2, 7, ExcelDateTime::from_ymd(2020, 3, 4).unwrap(), &Format::new().set_num_format("d/m/yy"))
        .unwrap();
    sheet.write_formula(4, 7, "=LEN(A5)").unwrap().insert_note(7, 4, &Note::new("ask again")).unwrap();
    workbook.add_worksheet().write(0, 0, "about the speakers").unwrap();
    workbook.save(directory.get_path("table.xlsx")).unwrap();
    directory.run("fill run table.xlsx --output filled.xlsx");
    directory.run("fill run table.xlsx --output filled.xlsx");

    let (mut expected, filled) = (read_sheet(&directory, "table.xlsx"), read_sheet(&directory, "filled.xlsx"));
    (expected[6][5], expected[7][4], expected[7][6]) = ("pilalam".into(), "sotes".into(), "sotelas".into());
    assert_eq!(filled.iter().map(|row| &row[..8]).collect::<Vec<_>>(), expected);
    assert!(read_part(&directory, "filled.xlsx", "xl/worksheets/sheet1.xml").contains("<f>LEN(A5)</f>"));
    let [before, after] =
        ["table.xlsx", "filled.xlsx"].map(|name| read_part(&directory, name, "xl/worksheets/sheet2.xml"));
    assert_eq!(before, after);
    let (shaded, notes) = (list_shaded_cells(&directory, "filled.xlsx"), list_notes(&directory, "filled.xlsx"));
    assert_eq!([join_references(&shaded), join_references(&notes)], ["D3 F7 E8 G8", "E8 I2 F7 G8"]);
    assert!(notes[0].1.ends_with("ask again") && notes[2].1.starts_with("Model-labelled. Confidence: "), "{notes:?}");
    assert!(directory.run("fill run table.xlsx").0.contains("\t2020-03-04\t"));

    // Once the run has the forms as gold, their cells lose the shade and the note.
    directory.write("more.tsv", "sote\tsotlas\tPST;2SG;verb\n");
    directory.run(&format!("{TRAIN} --train filled.xlsx more.tsv --out run-2"));
    directory.run("fill run-2 filled.xlsx --output filled.xlsx --force");
    assert_eq!(read_sheet(&directory, "filled.xlsx")[7][6..], ["sotlas", "rare", "PRS;2SG: sotes"]);
    assert_eq!(join_references(&list_shaded_cells(&directory, "filled.xlsx")), "D3 F7 E8");
    assert_eq!(join_references(&list_notes(&directory, "filled.xlsx")), "E8 I2 F7");
}

#[test]
fn shades_and_notes_follow_the_predictions() {
    let directory = TestDirectory::new();
    directory.run("train --config small.toml --set rounds=0 --train inflection-train.tsv --out run");
    let lemmas: Vec<String> = parse_rows(&directory.read("inflection-test.tsv"))
        .into_iter()
        .filter(|row| row[2].starts_with('N'))
        .map(|row| row[0].clone())
        .collect();
    // The labels are in another notation than the run's, and lack the part of speech.
    directory.write("table.csv", format!("Lemma,acc.pl,Genitive singular\n{}\n", lemmas.join("\n")));
    directory.run("fill run table.csv --confidence --output filled.xlsx");
    let (rows, notes) = (read_sheet(&directory, "filled.xlsx"), list_notes(&directory, "filled.xlsx"));
    directory.write(
        "queries.tsv",
        lemmas.iter().map(|lemma| format!("{lemma}\tN;ACC;PL\n{lemma}\tN;GEN;SG\n")).collect::<String>(),
    );
    let predictions = parse_rows(&directory.run("predict run queries.tsv --confidence").0);
    let shaded = list_shaded_cells(&directory, "filled.xlsx");
    for ((reference, color), (_, note)) in shaded.iter().zip(&notes[1..]) {
        let (row, column) = (reference[1..].parse::<usize>().unwrap() - 1, usize::from(reference.starts_with('C')));
        let [_, form, _, confidence] = &predictions[2 * (row - 1) + column][..] else {
            panic!("expected four columns")
        };
        assert!(
            rows[row][column + 1] == *form && rows[row][3].contains(&format!("{form} ({confidence})")),
            "{:?}",
            rows[row]
        );
        let expected_color = match confidence.parse().unwrap() {
            0.9.. => "FFE3F4DE",
            0.6.. => "FFFFE89A",
            _ => "FFF6B189",
        };
        assert!(
            color == expected_color && note.contains("Alternatives:\n") && !note.contains(&format!("\n{form} (")),
            "{note}"
        );
    }
    assert!(shaded.len() > 20 && shaded.iter().any(|(_, color)| *color != shaded[0].1));
}

#[test]
fn fill_reports_the_cells_that_it_cannot_predict() {
    let directory = TestDirectory::new();
    directory.run(&format!("{TRAIN} --train inflection-train.tsv --out run"));
    directory.write("table.tsv", "lemma\tPOS\tGEN.SG\tPST.1SG\tPTS.2SG\ntalo\tnoun\n");
    let (out, log) = directory.run("fill run table.tsv");
    assert_eq!(parse_rows(&out)[1][2..5].iter().map(String::is_empty).collect::<Vec<_>>(), [false, true, true]);
    assert!(log.contains("the run has no noun with") && log.contains("the nearest known one is PST: 1"), "{log}");
}
