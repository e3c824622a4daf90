//! Detection of column roles.

use super::fixture::*;
use crate::io::*;
use crate::task::TaskSpec;

fn read_with_columns(text: &str, columns: &str) -> Vec<String> {
    format_rows(
        &try_parse_table(text, &ReadOptions { columns: columns.parse().ok(), ..ReadOptions::default() }).unwrap(),
    )
}

#[test]
fn exact_name_takes_precedence_over_synonym() {
    for (text, expected) in [
        ("Source,Stem,Lemma,Target,Form,Features\ntape 4,dor,dora,x,doran,N;PL\n", "dora|N PL|doran"),
        ("source,headword,ipa\ntape 4,dora,d o r a\n", "dora||d o r a"),
        ("ID,Value,Form,Segments,Source\n1,dora (n.),dora,d o r a,Roe1999\n", "dora||d o r a"),
        ("Form,Segments\ndora,d o r a\n", "dora||d o r a"),
        ("form_id,lexeme,cell,phon_form,orth_form\nf1,dora,erg.du,d o r a k,dorak\n", "dora|du erg|dorak"),
    ] {
        assert_eq!(format_rows(&parse_table(text)), [expected], "{text:?}");
    }
}

#[test]
fn feature_columns_are_validated_against_the_rows() {
    for (text, expected) in [
        ("lemma,form,mood,tense,tags\nbi,bik,IND,FUT,verified\nbi,bis,IND,PST,doubtful\n", "bi|FUT IND|bik"),
        ("lemma,form,pos,tags\nbi,bik,verb,future\n", "bi|future verb|bik"),
        ("lemma,form,tense,tags\nbi,bik,FUT,1;SG\n", "bi|1 FUT SG|bik"),
        ("Lemma,Class,Form,Gloss\nbi,IV,bik,FUT.3PL\nbi,IV,bis,3PL.PST\n", "bi|3PL FUT IV|bik"),
        ("lemma,POS,form,features\nbi,v,bik,FUT;SG\nlo,n,lon,ERG;SG\n", "bi|FUT SG v|bik"),
        ("lemma,POS,form,features\nbi,verb,bik,V;FUT\nlo,noun,lon,N;ERG\n", "bi|FUT V|bik"),
        (
            "lemma,form,tense,evid\nbi,bik,PST,seen\nbi,bim,PST,heard\nlo,lok,PST,seen\nlo,lom,PST,heard\n",
            "bi|PST seen|bik",
        ),
        ("lemma,form,pos,gloss\nbi,bik,V,PST\nlo,lot,V,FUT\n", "bi|PST V|bik"),
        ("lemma,form,pos,owner\nbi,bik,N,mine\nbi,bit,N,yours\n", "bi|N mine|bik"),
        ("lemma,form,pos,tense,Ref,English\nbi,bik,V,PST,FN.12,walk; go\n", "bi|PST V|bik"),
        ("Verb,Forme,Glose\nbi,bik,1SG.PST\nbi,bit,2SG.PST\nlo,lok,1SG.PST\n", "bi|1SG PST|bik"),
        ("bi\tbik\tV;PST\tSG\nbi\tbim\tV;PST\tPL\n", "bi|PST SG V|bik"),
    ] {
        assert_eq!(format_rows(&parse_table(text))[0], expected, "{text:?}");
    }
}

#[test]
fn feature_column_is_detected_beyond_the_sample_and_metadata_is_ignored() {
    let rows: String =
        (0..2500).map(|index| format!("w{index},w{index}s,N;PL,,{}\n", ["AB", "CD"][index % 2])).collect();
    let table = parse_table(format!("lemma,form,features,owner,speaker\n{rows}w0,w0m,N;PL,PSS1,AB\nw2,w2z,N;PL,,CD\n"));
    assert_eq!(format_rows(&table)[2500..], ["w0|N PL PSS1|w0m", "w2|N PL|w2z"]);
}

#[test]
fn equal_values_in_different_columns_are_different_features() {
    let table = parse_table("lemma,form,class,person\nbi,bia,3,1\nbi,bio,1,3\nbi,biu,1,1\n");
    assert_eq!(
        format_rows(&table),
        ["bi|3 person person(1)|bia", "bi|1 person person(3)|bio", "bi|1 person person(1)|biu"]
    );
    assert_eq!(parse_table("lemma,form,person,class\nbi,bia,1,3\nbi,bio,3,1\nbi,biu,1,1\n").rows, table.rows);
    let rows = read_with_columns("bi,bia,3PL,1DU\nbi,bio,1DU,3PL\n", "lemma,form,features,features");
    assert_eq!(rows, ["bi|3PL features2 features2(1DU)|bia", "bi|1DU features2 features2(3PL)|bio"]);
}

#[test]
fn header_is_detected_without_a_known_source_name() {
    for header in ["Noun,Form,Case,Number", "Nom,Forme,Cas,Nombre"] {
        let rows =
            read_with_columns(&format!("{header}\nlo,lon,ERG,SG\nlo,lot,ABS,PL\n"), "lemma,form,features,features");
        assert_eq!(rows, ["lo|ERG SG|lon", "lo|ABS PL|lot"]);
    }
    assert_eq!(format_rows(&parse_table("Noun,Form,Case,Number\nlo,lon,erg,sg\n")), ["lo|erg sg|lon"]);
    let layout = Layout::standard(TaskSpec::INFLECTION);
    assert_eq!(read_query_items("noun\tMSD\nlo\tN;ERG\n", &layout), ["lo|ERG N"]);
    assert_eq!(read_query_items("tag\ttags\tN\n", &layout), ["tag|N"]);
}

#[test]
fn declared_missing_value_clears_targets_and_features() {
    let options = ReadOptions { missing_values: vec!["n/a".into(), "TODO".into()], ..ReadOptions::default() };
    let table = try_parse_table("lemma,form,case,number\nlo,lon,ERG,n/a\nlo,TODO,ABS,PL\n", &options).unwrap();
    assert_eq!((format_rows(&table), table.unlabeled.len()), (vec!["lo|ERG|lon".into()], 1));
    assert_eq!(
        format_rows(&try_parse_table("lo\tl o\nbi\tTODO\nka\tk a\n", &options).unwrap()),
        ["lo||l o", "ka||k a"]
    );
}

/// Returns the name of the first column of `rows`, or `None` if their order is ambiguous.
fn detect_first_column(rows: &str) -> Option<&'static str> {
    match try_parse_table(rows, &ReadOptions::default()) {
        Ok(table) => Some(table.layout.get_column_names()[0]),
        Err(error) => {
            assert!(matches!(error.get_kind(), Some(ParseErrorKind::AmbiguousColumns(_))), "{error}");
            None
        }
    }
}

fn swap_word_columns(rows: &str) -> String {
    map_lines(rows, |cells| [cells[1], cells[0], cells[2]].join("\t"))
}

/// Returns one row for each of `row_count` distinct lemmas.
fn create_suffixed_rows(row_count: usize, feature_set_count: usize) -> String {
    let format_row = |index: usize| {
        let cell = index % feature_set_count;
        format!("dor{index}a\tdor{index}a{}\tN;C{cell}\n", ["n", "t", "ks", "lle", "mi"][cell])
    };
    (0..row_count).map(format_row).collect()
}

#[test]
fn column_order_is_detected_in_small_files() {
    for rows in [
        "dora\tdoran\tN;GEN\ndora\tdorat\tN;PL\n".into(),
        "kantar\tkanto\tV;1\nkantar\tkanta\tV;3\nmirar\tmiro\tV;1\nmirar\tmira\tV;3\n".into(),
        create_suffixed_rows(8, 5),
        create_suffixed_rows(15, 5),
        create_suffixed_rows(19, 5),
    ] {
        assert_eq!(detect_first_column(&rows), Some("lemma"), "{rows}");
        assert_eq!(detect_first_column(&swap_word_columns(&rows)), Some("form"), "{rows}");
    }
}

#[test]
fn weak_evidence_of_form_first_order_is_an_error() {
    for rows in [create_suffixed_rows(5, 5), create_suffixed_rows(30, 1)] {
        assert_eq!(detect_first_column(&rows), Some("lemma"), "{rows}");
        assert_eq!(detect_first_column(&swap_word_columns(&rows)), None, "{rows}");
    }
}

#[test]
fn standard_order_applies_without_evidence() {
    for rows in ["gehen\tgeh\tV;IMP\n", "sing\tsang\tV;PST\nrun\tran\tV;PST\n"] {
        assert_eq!(detect_first_column(rows), Some("lemma"), "{rows}");
    }
}

#[test]
fn target_shared_by_unrelated_lemmas_does_not_reverse_the_order() {
    let marked_rows: String = (0..12).map(|index| format!("mil{index}o\tNA\tN;C{}\n", index % 5)).collect();
    assert_eq!(detect_first_column(&(create_suffixed_rows(18, 5) + &marked_rows)), Some("lemma"));
}
