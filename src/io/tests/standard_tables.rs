//! The form tables of Paralex and CLDF.

use super::fixture::{TestDirectory, format_rows, parse_table, try_parse_table};
use crate::io::{ReadOptions, read_table};

#[test]
fn paralex_forms_take_their_lemmas_and_classes_from_the_lexemes() {
    let directory = TestDirectory::new();
    directory.write_file("x_lexemes.csv", "lexeme_id,label,inflection_class\nl1,talo,I\n");
    let forms = "form_id,lexeme,cell,orth_form,overabundance_tag,epistemic_tag\n\
        1,l1,nom.pl,talot,short,\n2,l1,nom.pl,talojat,long,attested\n3,l1,gen.pl,#DEF#,,\n4,l1,gen.sg,#MISSING#,,\n\
        5,l1,nom.sg,talo,,new|model-labelled\n";
    let table = read_table(&directory.write_file("x_forms.csv", forms), &ReadOptions::default()).unwrap();
    assert_eq!(format_rows(&table), ["talo|I nom pl|talot", "talo|I nom pl|talojat"]);
    assert_eq!((table.unlabeled.len(), table.pseudo_labeled.len()), (2, 1));
}

#[test]
fn paralex_phones_are_the_forms_if_there_is_no_spelling() {
    let table = parse_table("form_id,lexeme,cell,phon_form\n1,talo,nom.pl,t a l oː t\n");
    assert_eq!(format_rows(&table), ["talo|nom pl|taloːt"]);
}

#[test]
fn cldf_segments_lose_their_markers_and_need_one_language() {
    let text = "ID,Language_ID,Parameter_ID,Form,Segments\n1,x,a,chata,ch/tʃ a + t a\n2,x,b,nupe,\n";
    let table = parse_table(text);
    assert_eq!((format_rows(&table), table.unlabeled.len()), (vec!["chata||tʃ a t a".into()], 1));
    let error = try_parse_table(text.replace("2,x", "2,y"), &ReadOptions::default()).unwrap_err();
    assert!(error.to_string().contains("2 values of Language_ID"), "{error}");
}
