//! Missing-value markers that `--missing-value` does not declare.

use super::fixture::*;
use crate::dataset::validation::{check_training_table, find_shared_targets};
use crate::io::*;

const LEMMAS: [&str; 6] = ["dora", "milo", "kesu", "tabi", "gupe", "fazu"];

/// Returns a singular and a plural row for each lemma. The first `count` plural forms are `plural`.
fn create_paradigms(plural: &str, count: usize) -> String {
    let format_paradigm = |(index, lemma): (usize, &&str)| {
        let form = if index < count { plural.to_owned() } else { format!("{lemma}t") };
        format!("{lemma}\t{lemma}k\tN;SG\n{lemma}\t{form}\tN;PL\n")
    };
    LEMMAS.iter().enumerate().map(format_paradigm).collect()
}

/// Returns `entries`, followed by four entries whose words start with `prefix` and whose target is `phones`.
fn create_lexicon(entries: &str, prefix: &str, phones: &str) -> String {
    LEMMAS[..4].iter().fold(entries.to_owned(), |text, word| format!("{text}{prefix}{word}\t{phones}\n"))
}

#[test]
fn undeclared_marker_is_an_error_until_it_is_declared() {
    for (text, marker, line) in [
        (create_paradigms("MISSING", 1), "MISSING", 2),
        (create_paradigms("n/a", 2), "n/a", 2),
        (create_paradigms("unknown", 3), "unknown", 2),
        (create_paradigms("NA", 3), "NA", 2),
        (create_paradigms("∅", 3), "∅", 2),
        (create_paradigms("falta", 6), "falta", 2),
        (create_lexicon(LEXICON, "", "???"), "???", 6),
        (create_lexicon("cheap\tt͡ʃiːp\n", "", "MISSING"), "MISSING", 2),
    ] {
        let message = check_training_table(&parse_table(&text)).expect_err(&text).to_string();
        assert!(message.contains(&format!("line {line}: ")), "{message}");
        assert!(message.contains(&format!("--missing-value \"{marker}\"")), "{message}");
        let options = ReadOptions { missing_values: vec![marker.into()], ..ReadOptions::default() };
        check_training_table(&try_parse_table(&text, &options).unwrap()).unwrap();
    }
}

#[test]
fn homophones_and_suppletive_forms_are_not_markers() {
    for text in [
        create_paradigms("fui", 3),
        create_paradigms("none", 1),
        "NULL\tNULL\tN;SG\nNULL\tNULLs\tN;PL\n".into(),
        create_paradigms("na", 2),
        create_paradigms("nan", 2),
        create_paradigms("null", 2),
        "nar\tna\tV;IMP\nnar\tnan\tV;PL\nnull\tnull\tN;SG\nnona\tnone\tN;PL\n".into(),
        "NA\tEH1 N EY1\nTBD\tT IY1 B IY1 D IY1\nNULL\tN AH1 L\nN/A\tEH1 N EY1\n".into(),
        "NA\tna\nnah\tna\nnone\tnone\nNULL\tnull\nnan\tnan\n".into(),
        create_lexicon(LEXICON, "", "o"),
        create_lexicon(LEXICON, "", "ɚ"),
        create_lexicon(LEXICON, "", "S IY1"),
        create_lexicon(LEXICON, "<", "SPN"),
    ] {
        check_training_table(&parse_table(&text)).unwrap();
    }
}

#[test]
fn literal_value_permits_only_the_target_that_it_names() {
    for (text, target) in [
        (create_paradigms("on", 6), "on"),
        (create_paradigms("none", 3), "none"),
        (create_paradigms("NULL", 1), "NULL"),
        (create_lexicon("cheap\tt͡ʃiːp\n", "", "none"), "none"),
    ] {
        let check_with_literal = |value: &str| {
            let options = ReadOptions { literal_values: vec![value.into()], ..ReadOptions::default() };
            let table = try_parse_table(&text, &options).unwrap();
            check_training_table(&table).map(|()| (table.rows.len(), find_shared_targets(&table).len()))
        };
        let message = check_with_literal("other").expect_err(&text).to_string();
        assert!(message.contains(&format!("--literal-value \"{target}\"")), "{message}");
        assert_eq!(check_with_literal(target).unwrap(), (text.lines().count(), 0));
    }
}
