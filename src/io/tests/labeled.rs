//! Reading gold files.

use std::fs;

use rust_xlsxwriter::{Formula, Workbook};
use unicode_normalization::UnicodeNormalization;

use super::fixture::*;
use crate::io::limits::{MAX_FEATURES, MAX_FILE_BYTES, MAX_LINE_BYTES};
use crate::io::*;
use crate::task::{Item, TaskSpec};

#[test]
fn reads_published_inflection_layouts() {
    for (text, columns, row) in [
        ("ox\tpos=N,num=PL\toxen\n", "lemma features form", "ox|num=PL pos=N|oxen"),
        ("ox\toxen\tN;PL\n", "lemma form features", "ox|N PL|oxen"),
        ("\nox\toxen\tN|PL;X\tox|en\n\n", "lemma form features", "ox|N PL X|oxen"),
        ("ox\tN;ABL(PL)\toxen\n", "lemma features form", "ox|ABL ABL(PL) N|oxen"),
        ("ox\tN\tox\n", "lemma features form", "ox|N|ox"),
        ("OX\tOXEN\tPL\n", "lemma form features", "OX|PL|OXEN"),
        ("\"ox\toxen/ox,s\"\tN; PL \n", "lemma form features", "\"ox|N PL|oxen/ox,s\""),
        ("\u{200E}ox \tan\u{A0}ox\u{FEFF}\tN;SG\n", "lemma form features", "ox|N SG|an ox"),
        ("word\tword\tN\n", "lemma form features", "word|N|word"),
        ("walk\tpast\twalked\n", "lemma features form", "walk|past|walked"),
        ("ox;oxen;pos=N,num=PL,x=y\n", "lemma form features", "ox|num=PL pos=N x=y|oxen"),
        ("ox,oxen,N;NOM;PL\n", "lemma form features", "ox|N NOM PL|oxen"),
        ("Gloss,Case,Number,Word,Lemma\nx,nom,pl,oxen,ox\n", "features form lemma", "ox|nom pl|oxen"),
    ] {
        let table = parse_table(text);
        assert_eq!(table.layout.get_column_names().join(" "), columns, "{text:?}");
        assert_eq!(format_rows(&table), [row], "{text:?}");
    }
}

#[test]
fn reads_published_lexicon_layouts() {
    use Separator::{Space, Tab, TwoSpaces};
    for (text, separator, rows) in [
        ("an ox\ta n ɒ k s\nan ox\tə n ɒ k s\n", Tab, &["an ox||a n ɒ k s", "an ox||ə n ɒ k s"][..]),
        ("a AH0\na(2) EY1 # letter, name\n'em EH1 M\n", Space, &["a||AH0", "a||EY1", "'em||EH1 M"]),
        (
            ";;; # notes\r\n;;;\r\n#HASH  HH AE1 SH\r\n;SEMI  S EH1 M\r\n\"Q(1)  K Y UW1\r\n",
            TwoSpaces,
            &["#HASH||HH AE1 SH", ";SEMI||S EH1 M", "\"Q||K Y UW1"],
        ),
        ("# HH AE SH\n# a remark here\nox\u{A0}AA K S\n", Space, &["#||HH AE SH", "ox||AA K S"]),
        ("ox\t0.9\t0.1\t1.0\t1\tɒ k s\nax\t1\tæ k s\neu\t2\n", Tab, &["ox||ɒ k s", "ax||æ k s", "eu||2"]),
        ("ox 0.5 Q k s\neux 2\noeuf 0.5 0.25 9 f\n", Space, &["ox||Q k s", "eux||2", "oeuf||9 f"]),
        ("ox 0.5 Q k s\noeuf 1 9 f\n", Space, &["ox||Q k s", "oeuf||9 f"]),
        ("ox\t0.5 ɒ k s\n", Tab, &["ox||ɒ k s"]),
        ("ox\tɒ k s\tN\nax\tæ k s\tV\n", Tab, &["ox||ɒ k s", "ax||æ k s"]),
        ("<s>\ta_T1 b\na}b\t} |\n=1+1\tt u\n", Tab, &["<s>||a_T1 b", "a}b||} |", "=1+1||t u"]),
        ("1\tw ʌ n\n2\tt uː\n", Tab, &["1||w ʌ n", "2||t uː"]),
    ] {
        let table = parse_table(text);
        assert_eq!(table.layout, Layout { separator, ..Layout::standard(TaskSpec::G2P) }, "{text:?}");
        assert_eq!(format_rows(&table), rows, "{text:?}");
    }
}

#[test]
fn equivalent_formats_yield_the_same_rows() {
    for (original, header, foreign_header) in [
        (INFLECTION, "Lemma\tForm\tFeatures\n", "Perusmuoto\tMuoto\tPiirteet\n"),
        (LEXICON, "word\tPronunciation (IPA)\n", "Graphie\tPrononciation\n"),
    ] {
        let with_header = format!("{header}{original}");
        let reverse_columns = |text| map_lines(text, |cells| cells.into_iter().rev().collect::<Vec<_>>().join("\t"));
        let quote_cells = |text, delimiter| map_lines(text, |cells| format!("\"{}\"", cells.join(delimiter)));
        let copies = [
            original.replace('\n', "\r\n"),
            original.replace('\n', "\r"),
            original.replace('\n', " \t\n\n\t\t\n"),
            original.trim_end().into(),
            original.nfd().collect(),
            original.replace('\t', ","),
            format!("\u{FEFF}{with_header}"),
            format!("{}{original}", header.to_uppercase()),
            format!("{foreign_header}{original}"),
            format!("Field notes\n\n{original}"),
            format!("Field notes, 3 May\nSpeaker:\tA\n{with_header}"),
            format!("Field notes,,\n,,\n{}", with_header.replace('\t', ", ")),
            format!("sep=;\n{}", quote_cells(&with_header, "\";\"")),
            format!("```tsv\n{original}```\n"),
            format!("{with_header}{header}"),
            quote_cells(original, "\";\""),
            quote_cells(original, "\"\t\""),
            reverse_columns(original),
            reverse_columns(&with_header),
            map_lines(original, |cells| format!("17\t{}", cells.join("\t"))),
            map_lines(&with_header, |cells| format!("{},\"a note,\nin two lines\"", cells.join(","))).replacen(
                "\"a note,\nin two lines\"",
                "notes",
                1,
            ),
        ];
        let expected = format_rows(&parse_table(original));
        for copy in copies {
            assert_eq!(format_rows(&parse_table(&copy)), expected, "{copy:?}");
        }
        for encode_unit in [u16::to_le_bytes, u16::to_be_bytes] {
            let utf16_bytes: Vec<_> = format!("\u{FEFF}{original}").encode_utf16().flat_map(encode_unit).collect();
            assert_eq!(format_rows(&parse_table(utf16_bytes)), expected);
        }
    }
}

#[test]
fn target_first_order_is_detected_by_length_or_rejected() {
    let detect_first_column = |suffixed_tenths: usize| {
        let format_row = |index: usize| {
            format!("w{index}{}\tw{index}\tN;C{}\n", if index % 10 < suffixed_tenths { "s" } else { "" }, index % 5)
        };
        try_parse_table((0..30).map(format_row).collect::<String>(), &ReadOptions::default())
            .map(|table| table.layout.get_column_names()[0])
    };
    assert_eq!(detect_first_column(1).unwrap(), "lemma");
    assert!(detect_first_column(4).unwrap_err().to_string().contains("--columns"));
    assert_eq!(detect_first_column(9).unwrap(), "form");
}

#[test]
fn empty_cells_do_not_swap_source_and_target() {
    let unlabeled_rows: String = (0..30).map(|index| format!("w{index}\t\tN;PL\n")).collect();
    assert_eq!(parse_table(format!("{unlabeled_rows}ox\toxen\tN;PL\n")).unlabeled.len(), 30);
    let merged_lemmas = format!("ox\tox\tN;SG\n{}", "\toxen\tN;PL\n".repeat(9));
    assert_eq!(
        try_parse_table(merged_lemmas, &ReadOptions::default()).unwrap_err().get_kind(),
        Some(&ParseErrorKind::MissingSource)
    );
}

#[test]
fn target_keeps_its_unicode_form() {
    let table = parse_table("\u{E9}\t\u{E9}e\u{301}\tN;PL\n");
    assert_eq!(table.rows[0].target, "\u{E9}e\u{301}");
    assert_eq!(table.rows[0].item, Item::new("e\u{301}", "PL;N"));
}

#[test]
fn rows_with_empty_forms_are_unlabeled() {
    let table = parse_table("ox\t\tN;SG\nox\toxen\tN;PL\nax\tN;PL\n");
    assert_eq!(format_rows(&table), ["ox|N PL|oxen"]);
    assert_eq!(table.unlabeled.iter().map(format_item).collect::<Vec<_>>(), ["ox|N SG", "ax|N PL"]);
    assert!(
        table
            .format_summary()
            .ends_with("1 inflection row (lemma, form, features); tab-separated; 2 more without an answer")
    );
}

#[test]
fn joined_phones_are_segmented_and_written_joined() {
    let table = parse_table("cheap\tˈt͡ʃiːpʰ\nman\tmãn˧˥\n");
    assert_eq!(format_rows(&table), ["cheap||ˈ t͡ʃ iː pʰ", "man||m ã n ˧˥"]);
    assert_eq!(write_predictions("out", &table.layout, "chee\n", "t͡ʃ iː", None), "chee\tt͡ʃiː\n");
    let spaced = ReadOptions { phones: Some(Phones::Spaced), ..ReadOptions::default() };
    assert_eq!(format_rows(&try_parse_table("eye\tAY1\n", &spaced).unwrap()), ["eye||AY1"]);
}

#[test]
fn parse_error_names_the_line_and_the_cause() {
    let long_word = format!("ox\tɒ k s\n{}\ta b\n", "a".repeat(MAX_SYMBOLS + 1));
    let long_target = format!("ox\t{}\n", "a ".repeat(MAX_SYMBOLS + 1));
    let features: Vec<_> = (0..=MAX_FEATURES).map(|index| format!("F{index}")).collect();
    let many_features = format!("ox\toxen\t{}\n", features.join(";"));
    let cases: [(&[u8], usize, &str); 20] = [
        (b"", 1, "empty"),
        (b"word,phones\n\n", 1, "no data rows"),
        (b"ox\to k s\n\nax\t\n", 3, "\"ax\" has no phones"),
        (b"ax\nox\to k s\n", 1, "\"ax\" has no phones"),
        (b"ox\to k s\nice cream\n", 2, "no phones"),
        (b"ox 12\nax 7\n", 1, "no phones"),
        (b"ox\to k s\ncaf\xE9\tk a f e\n", 2, "--encoding"),
        (b"o\0x\0\t\0o\0\n\0", 1, "--encoding"),
        (b"ox\toxen\tN;PL\nax\taxes\n", 2, "no features"),
        (b"ox\toxen\tN;PL\n\taxes\tN;PL\n", 2, "lemma or word is missing"),
        (b"ox\toxen\tN;PL\nox\tox\tN;SG\nax\tN;PL\taxes\n", 3, "same column"),
        (b"ox oxen N;PL\n", 1, "with tabs"),
        (b"ox;oxen;N;PL\n", 1, "quote a cell"),
        (b"lemma;form;features\nox;oxen;N;PL\n", 2, "quote a cell"),
        (b"word,phones\n\"ox,o k s\nax,a k s\n", 2, "never closed"),
        (b"word,phones\n#NAME?,i n\n", 2, "format the cell as text"),
        (b"go\twent\tpast\n", 1, "--columns"),
        (long_word.as_bytes(), 2, "256 symbols"),
        (long_target.as_bytes(), 1, "256 symbols"),
        (many_features.as_bytes(), 1, "64 features"),
    ];
    for (bytes, line, expected_text) in cases {
        let text = String::from_utf8_lossy(bytes);
        let message = try_parse_table(bytes, &ReadOptions::default()).expect_err(&text).to_string();
        assert!(
            message.contains(&format!("rows, line {line}: ")) && message.contains(expected_text),
            "{text:?}: {message}"
        );
    }
}

#[test]
fn options_resolve_the_errors_that_recommend_them() {
    let latin1_options = ReadOptions { encoding: "latin-1".parse().ok(), ..ReadOptions::default() };
    assert_eq!(format_rows(&try_parse_table(b"caf\xE9\tk a f\n", &latin1_options).unwrap()), ["café||k a f"]);
    let columns = ReadOptions { columns: "form,skip,lemma,features".parse().ok(), ..ReadOptions::default() };
    assert_eq!(format_rows(&try_parse_table("went\tx\tgo\tpast\n", &columns).unwrap()), ["go|past|went"]);
    let task = ReadOptions { task: Some(TaskSpec::INFLECTION), ..ReadOptions::default() };
    assert_eq!(format_rows(&try_parse_table("go\twent\tpast\n", &task).unwrap()), ["go|past|went"]);
    assert!("form,features".parse::<Columns>().is_err());
}

#[test]
fn size_limits_are_inclusive_and_enforced() {
    assert_eq!(parse_table(format!("{}\ta b\n", "z".repeat(MAX_SYMBOLS))).rows.len(), 1);
    let error = try_parse_table("z".repeat(4 * MAX_LINE_BYTES), &ReadOptions::default()).unwrap_err();
    assert_eq!(error.get_kind(), Some(&ParseErrorKind::LineTooLong));
    let directory = TestDirectory::new();
    let path = directory.write_file("sparse", "");
    fs::File::create(&path).unwrap().set_len(MAX_FILE_BYTES + 1).unwrap();
    assert_eq!(
        read_table(&path, &ReadOptions::default()).unwrap_err().get_kind(),
        Some(&ParseErrorKind::FileTooLarge(MAX_FILE_BYTES))
    );
}

#[test]
fn reference_layout_breaks_ties() {
    let directory = TestDirectory::new();
    let read_like = |text, reference: &str| {
        read_table_with_layout(
            &directory.write_file("dev", text),
            &ReadOptions::default(),
            &parse_table(reference).layout,
        )
    };
    let form_first = "form\tlemma\tfeatures\noxen\tox\tN;PL\n";
    assert_eq!(format_rows(&read_like("went\tgo\tpast\n", form_first).unwrap()), ["go|past|went"]);
    assert_eq!(format_rows(&read_like("go\tV;PST\twent\n", INFLECTION).unwrap()), ["go|PST V|went"]);
    for (text, reference) in [(INFLECTION, LEXICON), (LEXICON, INFLECTION)] {
        assert!(matches!(
            read_like(text, reference).unwrap_err().get_kind(),
            Some(ParseErrorKind::TaskMismatch { .. })
        ));
    }
}

#[test]
fn sheet_with_data_is_selected() {
    let directory = TestDirectory::new();
    let path = directory.write_file("Notes.XLSX", "");
    let mut workbook = Workbook::new();
    workbook.add_worksheet().write(0, 0, "About this file").unwrap();
    let mut add_sheet = |name: &str, word: &str| {
        let sheet = workbook.add_worksheet().set_name(name).unwrap();
        sheet.write(0, 0, "Title").unwrap();
        sheet.write_row_matrix(2, 1, [["IPA", "Word"], ["a b", word]]).unwrap();
        if word.is_empty() {
            sheet.write(3, 2, Formula::new("-ing").set_result("#NAME?")).unwrap();
        }
        workbook.save(&path).unwrap();
    };
    add_sheet("First", "ab");
    assert_eq!(format_rows(&read_table(&path, &ReadOptions::default()).unwrap()), ["ab||a b"]);
    add_sheet("Second", "");
    assert!(read_table(&path, &ReadOptions::default()).unwrap_err().to_string().contains("--sheet"));
    let second = ReadOptions { sheet: Some("Second".into()), ..ReadOptions::default() };
    assert!(read_table(&path, &second).unwrap_err().to_string().contains("line 4: a spreadsheet"));
}

#[test]
fn conclusive_column_order_overrides_the_reference_layout() {
    let directory = TestDirectory::new();
    let form_first = parse_table("form\tlemma\tfeatures\noxen\tox\tN;PL\n").layout;
    let plain_rows: String = (0..30).map(|index| format!("stem{index}\tstem{index}s\tN;C{}\n", index % 5)).collect();
    let swapped = map_lines(&plain_rows, |cells| [cells[1], cells[0], cells[2]].join("\t"));
    for text in [&plain_rows, &swapped] {
        let table =
            read_table_with_layout(&directory.write_file("dev", text), &ReadOptions::default(), &form_first).unwrap();
        assert_eq!(format_rows(&table)[0], "stem0|C0 N|stem0s");
        assert_eq!(read_query_items(text, &form_first)[0], "stem0|C0 N");
    }
    let error = read_table_with_layout(
        &directory.write_file("dev", &swapped),
        &ReadOptions::default(),
        &Layout::standard(TaskSpec::INFLECTION),
    );
    assert!(error.unwrap_err().to_string().contains("--columns"));
}

#[test]
fn subject_and_object_features_are_distinct() {
    let table = parse_table("lemma,form,Tense,Subject,Object,remark\nsee,x,PST,1SG,2SG,ok\nsee,y,PST,2SG,1SG,\n");
    assert_eq!(format_rows(&table)[0], "see|PST object object(2SG) subject subject(1SG)|x");
    assert!(table.rows[0].item != table.rows[1].item && table.format_summary().contains("\"remark\" ignored"));
}

#[test]
fn unsupported_table_shapes_have_specific_errors() {
    let get_error_kind = |text| try_parse_table(text, &ReadOptions::default()).unwrap_err().get_kind().cloned();
    assert_eq!(get_error_kind("lemma,form\ncat,cats\n"), Some(ParseErrorKind::MissingFeatureColumn));
    assert_eq!(get_error_kind("lemma,yo,tú\nser,soy,eres\n"), Some(ParseErrorKind::ParadigmTable));
}

#[test]
fn missing_form_marks_and_brackets_are_removed() {
    let table = parse_table("ox\toxen\tN;PL\nax\t?\tN;PL\nmud\t—\tN;PL\n");
    assert_eq!((table.rows.len(), table.unlabeled.len()), (1, 2));
    assert_eq!(format_rows(&parse_table("word,IPA\ncat,/kæt/\ndog,[dɒg]\n")), ["cat||k æ t", "dog||d ɒ g"]);
}

#[test]
fn a_form_alone_is_an_unlabeled_item_for_analysis() {
    let text = "lemma,form,features\npachten,pachteten,V;PST;PL\n,bessert,\n,raste,\n";
    let options = ReadOptions { task: Some(crate::task::TaskSpec::ANALYSIS), ..ReadOptions::default() };
    let table = try_parse_table(text, &options).unwrap();
    assert_eq!(table.rows.len(), 1);
    assert_eq!(table.unlabeled.iter().map(format_item).collect::<Vec<_>>(), ["bessert|", "raste|"]);
    assert!(try_parse_table(text, &ReadOptions::default()).is_err());
    assert!(try_parse_table(format!("{text},lachte,V;PST\n"), &options).is_err());
}

#[test]
fn the_header_of_a_string_task_is_not_a_row() {
    let (latin_rows, cyrillic_rows) = ("vnnd\tund\nseyn\tsein\nthun\ttun\n", "москва\tmoskva\nсоль\tsol\nдом\tdom\n");
    for (header, rows) in [
        ("old\tnew", latin_rows),
        ("word\tsegmentation", "walked\twalk @@ed\nwent\twent\ncats\tcat @@s\n"),
        ("Manuscript\tEdition", latin_rows),
        ("Russian\tLatin", cyrillic_rows),
        ("russian\tenglish", cyrillic_rows),
    ] {
        let (table, expected) = (parse_table(format!("{header}\n{rows}")), parse_table(rows));
        assert_eq!((table.rows, table.layout), (expected.rows, expected.layout), "{header}");
    }
    for first_row in ["old\told", "normalised\tnormalized", "Theil\tTeil", "went\tgo"] {
        assert_eq!(parse_table(format!("{first_row}\n{latin_rows}")).rows.len(), 4, "{first_row}");
    }
    assert_eq!(parse_table(format!("{latin_rows}old\tnew\n")).rows.len(), 4);
}
