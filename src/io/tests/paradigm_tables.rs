//! Paradigm tables, compared with their long form.

use rust_xlsxwriter::{Format, Workbook};

use super::fixture::{TestDirectory, format_item, format_rows, parse_table, read_query_items, try_parse_table};
use crate::dataset::validation::check_training_table;
use crate::io::{Layout, ReadOptions, Table, read_fill_input, read_table};
use crate::task::TaskSpec;

const LONG_FORM: &str = "lemma,form,features,class\n\
    talo,talom,1SG.PRS,I\ntalo,talos,2SG.PRS,I\ntalo,talolam,1SG.PST,I\ntalo,talolas,2SG.PST,I\n\
    sote,sotem,1SG.PRS,II\nsote,,2SG.PRS,II\nsote,sotelam,1SG.PST,II\nsote,sotlam,1SG.PST,II\nsote,,2SG.PST,II\n";
const BODY: &str = "talo,walk,I,talom,talos,talolam,talolas,\nsote,sit,II,sotem,,sotelam / sotlam,?,\"asked; rare\"\n";

#[track_caller]
fn assert_equals_long_form(table: &Table) {
    let expected = parse_table(LONG_FORM);
    assert_eq!((&table.rows, &table.unlabeled, &table.layout), (&expected.rows, &expected.unlabeled, &expected.layout));
}

fn get_error(text: &str) -> String {
    try_parse_table(text, &ReadOptions::default()).unwrap_err().to_string()
}

/// Returns the gold forms of `cell`, as the second cell of the lemma `talo`.
fn parse_cell(cell: &str, options: &ReadOptions) -> Result<Vec<String>, String> {
    let table =
        try_parse_table(format!("lemma,SG,PL\ntalo,talo,\"{cell}\"\n"), options).map_err(|error| error.to_string())?;
    Ok(table.rows.into_iter().skip(1).map(|row| row.target).collect())
}

#[test]
fn every_header_layout_gives_the_long_form() {
    for header in [
        "Lemma,Meaning,Class,1SG.PRS,2SG.PRS,1SG.PST,2SG.PST,Notes",
        "Verb,English,Conjugation,PRS;1SG,PRS;2SG,PST 1SG,PST 2SG,",
        "Verbo,Glosa,Class,1SG.PRS,2SG.PRS,1SG.PST,2SG.PST,Notas",
        ",Gloss,Class,1SG.PRS,2SG.PRS,1SG.PST,2SG.PST,Notes on the past",
        "Lemma,Meaning,Class,PRS,,PST,,Notes\n,,,1SG,2SG,1SG,2SG,",
        ",,,PRS,,PST,,\nLemma,Meaning,Class,1SG,2SG,1SG,2SG,Notes",
        "Lemma,Meaning,Class,PRS,PRS,PST,PST,Notes\nLemma,Meaning,Class,1SG,2SG,1SG,2SG,Notes",
        "Entry,,,PRS,,PST,,Other\nLemma,Meaning,Class,1SG,2SG,1SG,2SG,Notes",
        "Lemma,Meaning,Class,Forms,,,,Notes\n,,,PRS,,PST,,\n,,,1SG,2SG,1SG,2SG,",
        "Past and present of some verbs,,,,,,,\n,,,,,,,\nLemma,Meaning,Class,PRS,,PST,,Notes\n,,,1SG,2SG,1SG,2SG,",
    ] {
        println!("{header}");
        assert_equals_long_form(&parse_table(format!("{header}\n{BODY}")));
    }
}

#[test]
fn headings_and_repeated_headers_are_skipped() {
    let header = "Lemma,Meaning,Class,PRS,,PST,,Notes\n,,,1SG,2SG,1SG,2SG,\n";
    let body = BODY.replace("\nsote", &format!("\nSecond class,,,,,,,\n{header}sote"));
    assert_equals_long_form(&parse_table(format!("{header}{body}Source: fieldwork,,,,,,,\n")));
}

#[test]
fn a_first_row_with_grammatical_terms_is_data() {
    for corner in ["Lemma", ""] {
        let header = format!("{corner},POS,PRS,,PST,,model-labelled\n,,1SG,2SG,1SG,2SG,");
        let table = parse_table(format!("{header}\ntalo,verb,talom,talos,talolam,talolas,PST;2SG: talolas\n"));
        assert_eq!((table.rows.len(), table.pseudo_labeled.len()), (3, 1));
        assert_eq!(format_rows(&table)[0], "talo|1SG PRS verb|talom");
    }
}

#[test]
fn a_column_of_interrogative_forms_keeps_its_question_marks() {
    let table = parse_table("lemma,DECL.SG,INT.SG\ntalo,talo,talo mu?\nkesi,kesi,kesi mi?\nmupa,mupa,mupa mu?\n");
    assert_eq!(table.rows[1].target, "talo mu?");
}

#[test]
fn a_lemma_may_have_a_row_for_each_tense() {
    let table = parse_table(
        "Lemma,Class,Tense,1SG,2SG\ntalo,I,PRS,talom,talos\n,,PST,talolam,talolas\nsote,II,PRS,sotem,\n,,PST,sotelam; sotlam,\n",
    );
    assert_equals_long_form(&table);
}

#[test]
fn merged_cells_of_a_workbook_cover_their_columns() {
    let mut workbook = Workbook::new();
    workbook.add_worksheet().write_row(0, 0, ["PRS", "present"]).unwrap().write_row(1, 0, ["PST", "past"]).unwrap();
    let sheet = workbook.add_worksheet();
    for (rows, columns, text) in [((0, 1), (0, 0), "Lemma"), ((0, 0), (1, 2), "PST"), ((2, 2), (1, 2), "talola")] {
        sheet.merge_range(rows.0, columns.0, rows.1, columns.1, text, &Format::new()).unwrap();
    }
    sheet.write_row(1, 1, ["1SG", "2SG", "INF"]).unwrap().write(2, 0, "talo").unwrap().write(2, 3, "talota").unwrap();
    let directory = TestDirectory::new();
    let path = directory.write_file("table.xlsx", workbook.save_to_buffer().unwrap());
    let rows = format_rows(&read_table(&path, &ReadOptions::default()).unwrap());
    assert_eq!(rows, ["talo|1SG PST|talola", "talo|2SG PST|talola", "talo|INF|talota"]);
}

#[test]
fn unknown_labels_are_cells_if_their_values_resemble_the_lemmas() {
    let table = parse_table("Lemma,Traducción,yo,tú\ncantar,sing,canto,cantas\nbeber,drink,bebo,bebes\n");
    assert_eq!(format_rows(&table)[..2], ["cantar|yo|canto", "cantar|tú|cantas"]);
    assert!(table.format_summary().contains("column \"Traducción\" ignored"));
}

#[test]
fn subjects_above_objects_stay_distinct() {
    let table = parse_table("Lemma,1SG,,2SG,\n,2SG,3SG,1SG,3SG\ntalo,talomes,talome,talosem,talose\n");
    assert_eq!(table.rows.len(), 4);
    assert_ne!(table.rows[0].item, table.rows[2].item);
}

#[test]
fn empty_cells_of_another_part_of_speech_are_not_items() {
    for text in [
        "lemma,POS,SG,PL,PRS,PST\ntalo,N,talo,talot,,\nkesi,N,kesi,,,\nmupa,V,,,mupan,mupal\n",
        "lemma,N;SG,N;PL,V;PRS,V;PST\ntalo,talo,talot,,\nkesi,kesi,,,\nmupa,,,mupan,mupal\n",
    ] {
        assert_eq!(parse_table(text).unlabeled.iter().map(format_item).collect::<Vec<_>>(), ["kesi|N PL"]);
    }
}

#[test]
fn a_cell_gives_its_variants_without_remarks() {
    let options = ReadOptions::default();
    for cell in
        ["talot/talon", "talot, talon", "talot; talon", "talot ~ talon", "talot\ntalon", "talot (rare, old) / talon"]
    {
        assert_eq!(parse_cell(cell, &options).unwrap(), ["talot", "talon"], "{cell}");
    }
    assert_eq!(parse_cell("talo(t)", &options).unwrap(), ["talot", "talo"]);
    assert_eq!(parse_cell("ta~talo", &options).unwrap(), ["ta~talo"]);
    assert_eq!(parse_cell("*talon, talot", &options).unwrap(), ["talot"]);
    assert_eq!(parse_cell("ta?lo?", &options).unwrap(), ["ta?lo?"]);
    for cell in ["—", "?", "talot?", "talot (?)", "(not asked)"] {
        assert!(parse_cell(cell, &options).unwrap().is_empty(), "{cell}");
    }
    for cell in ["talot/n", "talot, -on", "on/oli talo"] {
        assert!(parse_cell(cell, &options).unwrap_err().contains("line 2: \""), "{cell}");
        let options = ReadOptions { literal_values: vec![cell.into()], ..ReadOptions::default() };
        assert_eq!(parse_cell(cell, &options).unwrap(), [cell]);
    }
}

#[test]
fn only_listed_and_unchanged_cells_are_model_labeled() {
    let count_rows = |header: &str, rows: &str| {
        let table = parse_table(format!("lemma,{header}\n{rows}\nmupa,mupa,mupat,\n"));
        (table.rows.len() - 2, table.pseudo_labeled.len())
    };
    let header = "SG,PL,model-labelled";
    assert_eq!(count_rows(header, "talo,talo,talo,PL: talo (0.9000)"), (1, 1));
    assert_eq!(count_rows(header, "talo,talo,talot,SG: talo | PL: talon"), (1, 1));
    assert_eq!(count_rows(header, "talo,talo (OK),talot (ask),SG: talo | PL: talot"), (1, 1));
    assert_eq!(count_rows(header, "talo,talo,talot,gold"), (2, 0));
    // The columns are renamed, or the rows are sorted without the list.
    assert_eq!(count_rows("SG,Plural,model-labelled", "talo,talo,talot,PL: talot"), (1, 1));
    assert_eq!(count_rows("SG,PL,guesses", "talo,talo,talot,PL: talot"), (1, 1));
    assert_eq!(count_rows(header, "kesi,kesi,kesit,PL: talot\ntalo,talo,talot,"), (3, 1));
    assert!(get_error(&format!("lemma,{header}\ntalo,talo,talot,talot\n")).contains("is not an entry"));
}

#[test]
fn an_ambiguous_table_is_refused_with_its_cause() {
    for (text, cause) in [
        ("lemma,1SG,2SG,1SG\ntalo,talom,talos,talolam\n", "line 1: columns B and D are both \"1SG\""),
        (",,PRS,,,PST,\nlemma,1,2,3,1,2,3\ntalo,talom,talos,talo,talolam,talolas,talola\n", "are under \"PRS\""),
        ("lemma,1SG,xyz,2SG\ntalo,talom,kuru,talos\n", "column C (\"xyz\")"),
        ("meaning,1SG,2SG\nwalk,talom,talos\n", "no column of lemmas"),
        ("lemma,1SG,2SG\ntalo,talom,talos\n,sotem,sotes\n", "line 3: the lemma or word is missing"),
        (
            "lemma,1SG,2SG\ntalo,talom,talos\nlemma,NOM,GEN\nkesi,kesi,kesin\n",
            "line 3: a table with a different header",
        ),
        (",talo,sote\n1SG,talom,sotem\n2SG,talos,sotes\n", "transpose it"),
        ("lemma,1SG,2SG\ntalo,talom,#NAME?\n", "cell C2"),
    ] {
        assert!(get_error(text).contains(cause), "{}", get_error(text));
    }
}

#[test]
fn the_columns_option_overrides_detection() {
    let options = ReadOptions { columns: "skip,lemma,features,form,form".parse().ok(), ..ReadOptions::default() };
    let table = try_parse_table("n,palabra,grupo,yo,tú\n1,ser,irr,soy,eres\n", &options).unwrap();
    assert_eq!(format_rows(&table), ["ser|irr yo|soy", "ser|irr tú|eres"]);
}

#[test]
fn files_with_a_row_for_each_form_are_not_tables() {
    for (text, first_row) in [
        ("lemma,form,features,plural,past\ntalo,talot,N;PL,yes,no\nkesi,kesi,N;SG,no,no\n", "talo|N PL|talot"),
        ("lemma\tforma\trasgos\ntalo\ttalot\tN;PL\nkesi\tkesit\tN;PL\nmupa\tmupat\tN;PL\n", "talo|N PL|talot"),
        ("past\tpasts\tN;PL\nfuture\tfutures\tN;PL\nroot\troots\tN;PL\n", "past|N PL|pasts"),
    ] {
        assert_eq!(format_rows(&parse_table(text))[0], first_row);
    }
}

#[test]
fn queries_are_the_cells_of_a_table() {
    let items = read_query_items("lemma,SG,PL\ntalo,talo / talu,\n", &Layout::standard(TaskSpec::INFLECTION));
    assert_eq!(items, ["talo|SG", "talo|PL"]);
}

#[test]
fn a_missing_value_marker_is_never_a_form() {
    let (directory, layout) = (TestDirectory::new(), Layout::standard(TaskSpec::INFLECTION));
    for (cell, marker) in [("n/a", "n/a"), ("N/A (ask)", "N/A"), ("maat / n/a", "n/a"), ("TODO", "TODO")] {
        let path = directory.write_file("table.csv", format!("lemma,SG,PL\ntalo,talo,talot\nmaa,maa,{cell}\n"));
        let (options, expected) = (ReadOptions::default(), format!("line 3: the target \"{marker}\""));
        let training_error = check_training_table(&read_table(&path, &options).unwrap()).unwrap_err();
        for error in [training_error, read_fill_input(&path, &options, &layout).err().unwrap()] {
            assert!(error.to_string().contains(&expected), "{error}");
        }
        let options = ReadOptions { missing_values: vec![marker.into()], ..options };
        assert!(read_fill_input(&path, &options, &layout).is_ok());
        assert!(parse_cell(cell, &options).unwrap().iter().all(|form| form == "maat"));
    }
    let path = directory.write_file("rows.tsv", "talo\ttalot\tN;PL\nmaa\tn/a\tN;PL\n");
    assert!(read_fill_input(&path, &ReadOptions::default(), &layout).is_err());
}

#[test]
fn square_brackets_are_read_like_parentheses() {
    for (cell, expected) in [
        ("talot [check, a/b]", &["talot"][..]),
        ("talot[1]", &["talot"]),
        ("talo[t]", &["talot", "talo"]),
        ("talot [?]", &[]),
        ("[not asked]", &[]),
    ] {
        assert_eq!(parse_cell(cell, &ReadOptions::default()).unwrap(), expected, "{cell}");
    }
}

fn list_predictions(text: &str) -> Vec<String> {
    parse_table(text).pseudo_labeled.iter().map(|row| format_item(&row.item)).collect()
}

#[test]
fn entries_of_a_renamed_column_match_only_that_column() {
    let text = "lemma,NOM,DAT,model-labelled\ntalo,talo,talo,ACC: talo\n";
    assert!(get_error(text).contains("predictions for \"ACC\""), "{}", get_error(text));
    assert!(get_error(text).contains("column B or C"));
    assert_eq!(list_predictions(&format!("{text}kala,kala,kalan,ACC: kalan\n")), ["talo|DAT", "kala|DAT"]);
    assert_eq!(list_predictions(&format!("{text}kala,kala,kalan,NOM: kala\n")), ["talo|DAT", "kala|NOM"]);
}

#[test]
fn a_change_of_letter_case_is_a_correction_only_in_a_minority_of_predictions() {
    let create_text = |forms: [&str; 3]| {
        let [first, second, third] = forms;
        format!(
            "lemma,SG,PL,model-labelled\ntalo,talo,{first},PL: talot\nkala,kala,{second},PL: kalat\nmaß,maß,{third},PL: maßt\n"
        )
    };
    assert_eq!(list_predictions(&create_text(["Talot", "KALAT", "MASST"])).len(), 3);
    assert_eq!(list_predictions(&create_text(["Talot", "kalat", "maßt"])), ["kala|PL", "maß|PL"]);
}

#[test]
fn grammatical_terms_distinguish_cells_from_annotations() {
    let count_rows = |label: &str| parse_table(format!("lemma,1SG,2SG,{label}\ntala,talam,talas,talat\n")).rows.len();
    assert_eq!(["3SG.REF", "1sg.id", "3SG REF", "EVID"].map(count_rows), [3; 4]);
    assert_eq!(["Ref", "Plural example", "1SG.IPA"].map(count_rows), [2; 3]);
    let error = get_error("Infinitivo,Español,1SG,2SG\nfalar,hablar,falo,falas\nmorar,morar,moro,moras\n");
    assert!(error.contains("column B (\"Español\")"), "{error}");
}

#[test]
fn the_columns_suggested_for_unknown_labels_are_valid() {
    let text = "Infinitiv;ich;du;er;Bedeutung\ngehen;gehe;gehst;geht;go\nsagen;sage;sagst;sagt;say\nlachen;lache;lachst;;laugh\n";
    let directory = TestDirectory::new();
    let path = directory.write_file("table.csv", text);
    let error = read_table(&path, &ReadOptions::default()).unwrap_err().to_string();
    let options = ReadOptions { columns: error.rsplit(' ').next().unwrap().parse().ok(), ..ReadOptions::default() };
    assert_eq!(read_table(&path, &options).unwrap().rows.len(), 8);
}

#[test]
fn a_multiword_lemma_is_not_a_heading_if_the_table_has_others() {
    let text = "lemma,meaning,PRS,PST\nwalk,go,walks,walked\ngive up,,,\n";
    assert!(parse_table(text).format_summary().contains("line 3 (if it is a lemma, type ?"));
    assert_eq!(parse_table(text.replace("up,,", "up,,?")).unlabeled.len(), 2);
    assert_eq!(parse_table(format!("{text}look up,search,,\n")).unlabeled.len(), 4);
}
