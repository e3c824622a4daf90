//! Merged, typed and hidden cells, and the workbook formats other than xlsx.

use std::io::{Cursor, Write};
use std::path::Path;

use rust_xlsxwriter::{Format, Formula, Workbook, Worksheet};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::fixture::*;
use crate::io::*;

/// Reads a workbook with a header and two rows, after `edit` has changed its sheet.
fn read_edited_workbook(name: &str, edit: impl FnOnce(&mut Worksheet)) -> Result<Table, FileError> {
    let (directory, mut workbook) = (TestDirectory::new(), Workbook::new());
    let sheet = workbook.add_worksheet();
    let rows = [["lemma", "form", "mood", "number"], ["bi", "bik", "IND", "SG"], ["bi", "bit", "IND", "PL"]];
    edit(sheet.write_row_matrix(0, 0, rows).unwrap());
    let hidden_sheet = workbook.add_worksheet().set_hidden(true);
    hidden_sheet.write_row_matrix(0, 0, [["lemma", "form", "features"], ["old", "olds", "N;PL"]]).unwrap();
    read_table(&directory.write_file(name, workbook.save_to_buffer().unwrap()), &ReadOptions::default())
}

#[test]
fn merged_value_applies_to_each_row_of_the_visible_sheet() {
    for name in ["rows.xlsx", "rows.xlsm"] {
        let table = read_edited_workbook(name, |sheet| {
            sheet.merge_range(1, 2, 2, 2, "SBJV", &Format::new()).unwrap();
        });
        assert_eq!(format_rows(&table.unwrap()), ["bi|SBJV SG|bik", "bi|PL SBJV|bit"]);
    }
}

#[test]
fn error_value_or_boolean_is_rejected_as_a_form() {
    for value in ["#SPILL!", "#CALC!", "true"] {
        let table = read_edited_workbook("rows.xlsx", |sheet| {
            match value {
                "true" => sheet.write(2, 1, true).unwrap(),
                _ => sheet.write(2, 1, Formula::new("A1").set_result(value)).unwrap(),
            };
        });
        assert!(table.unwrap_err().to_string().contains(&format!("cell B3 into {value}")));
    }
    let table = read_edited_workbook("rows.xlsx", |sheet| {
        sheet.write(1, 2, true).unwrap();
    });
    assert_eq!(format_rows(&table.unwrap())[0], "bi|SG true|bik");
}

#[test]
fn xls_and_ods_files_are_read() {
    let read_fixture = |name: &str| read_table(&Path::new("tests/fixtures").join(name), &ReadOptions::default());
    for name in ["merged.xls", "merged.ods", "plain.ods"] {
        assert_eq!(format_rows(&read_fixture(name).unwrap()), ["bi|IND SG|bik", "bi|IND PL|bit"], "{name}");
    }
    assert_eq!(
        read_table(&TestDirectory::new().write_file("text.xls", INFLECTION), &ReadOptions::default())
            .unwrap()
            .rows
            .len(),
        7
    );
}

/// Returns an ods file whose spreadsheet element contains `tables`.
fn create_ods(tables: &str) -> Vec<u8> {
    let content = format!(
        "<office:document-content><office:body><office:spreadsheet>{tables}\
         </office:spreadsheet></office:body></office:document-content>"
    );
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in [
        ("mimetype", "application/vnd.oasis.opendocument.spreadsheet"),
        ("META-INF/manifest.xml", "<manifest:manifest/>"),
        ("content.xml", &content),
    ] {
        archive.start_file(name, SimpleFileOptions::default()).unwrap();
        archive.write_all(text.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

#[test]
fn ods_merged_ranges_account_for_sheets_and_repeated_rows_and_columns() {
    let format_cell = |text: &str| match text.split_once('*') {
        _ if text == "^" => "<table:covered-table-cell/>".to_owned(),
        Some((text, row_count)) => format!(
            "<table:table-cell table:style-name=\"a>b\" table:number-rows-spanned='{row_count}' \
             office:value-type=\"string\"><text:p>{text}</text:p></table:table-cell>"
        ),
        None => format!("<table:table-cell office:value-type=\"string\"><text:p>{text}</text:p></table:table-cell>"),
    };
    let format_row = |row: &&str| match *row {
        "" => "<table:table-row table:number-rows-repeated=\"3\"><table:table-cell/></table:table-row>".to_owned(),
        _ => {
            let cells: String = row.split(' ').map(format_cell).collect();
            format!("<table:table-row><table:table-cell table:number-columns-repeated=\"2\"/>{cells}</table:table-row>")
        }
    };
    let format_table = |name: &str, rows: &[&str]| {
        format!("<table:table table:name=\"{name}\">{}</table:table>", rows.iter().map(format_row).collect::<String>())
    };
    let notes = format_table("Notes", &["", "Remark*9"]);
    let rows = [
        "",
        "lemma form mood number",
        "bi*3 bik IND*2 SG",
        "^ bit ^ PL",
        "^ bis SBJV SG",
        "",
        "lo*2 lok IMP SG*2",
        "^ lom IND ^",
    ];
    let bytes = create_ods(&(notes + &format_table("A &amp; B", &rows)));
    let table = read_table(&TestDirectory::new().write_file("rows.ods", bytes), &ReadOptions::default()).unwrap();
    assert_eq!(
        format_rows(&table),
        ["bi|IND SG|bik", "bi|IND PL|bit", "bi|SBJV SG|bis", "lo|IMP SG|lok", "lo|IND SG|lom"]
    );
    assert_eq!(table.line_numbers, [5, 6, 7, 11, 12]);
}
