//! Notations of pronunciation lexicons.

use super::fixture::*;
use crate::eval::evaluate_files;
use crate::io::*;
use crate::task::TaskSpec;

#[test]
fn reads_phones_in_each_lexicon_notation() {
    for (text, expected) in [
        ("dora\t/dora/, /dɔra/\nmilo\t/milo/\n", &["dora||d o r a", "dora||d ɔ r a", "milo||m i l o"][..]),
        ("/dɔra/\tdora\n", &["dora||d ɔ r a"]),
        ("dora\td o r a, d ɔ r a\n", &["dora||d o r a", "dora||d ɔ r a"]),
        ("天\t/tin˥/\n天下\t/tin˥ ha˨˩/\n", &["天||t i n ˥", "天下||t i n ˥ \u{200B} h a ˨˩"]),
        ("张\tzh āng\n中\tzh ōng\n", &["张||zh āng", "中||zh ōng"]),
        ("loud\tla\u{200D}ʊd\n", &["loud||l a\u{200D}ʊ d"]),
        ("ngoma\tᵑɡoma\nlindo\tliⁿdo\n", &["ngoma||ᵑɡ o m a", "lindo||l i ⁿd o"]),
        ("kiann\tkiaⁿ\ntinnto\ttiⁿto\n", &["kiann||k i aⁿ", "tinnto||t iⁿ t o"]),
        ("DORA  [DORA]  d o r a\nSIL  []  s i l\n", &["DORA||d o r a", "SIL||s i l"]),
        ("DORA\t[DORA]\td o r a\n", &["DORA||d o r a"]),
        ("dora\td o r a\nmilo m i l o\n", &["dora||d o r a", "milo||m i l o"]),
        ("##\n# Title\ndora\td o r a\n#\n", &["dora||d o r a"]),
        ("e\te\tvowel\nab\ta b\nba\tb a\nbe\tb e\n", &["e||e", "ab||a b", "ba||b a", "be||b e"]),
    ] {
        assert_eq!(format_rows(&parse_table(text)), expected, "{text:?}");
    }
}

#[test]
fn festival_lexicon_has_a_specific_error() {
    let text = "MNCL\n(\"dora\" n (((d o) 1) ((r a) 0)))\n(\"mi\" nil (((m i) 1)))\n";
    assert_eq!(
        try_parse_table(text, &ReadOptions::default()).unwrap_err().get_kind(),
        Some(&ParseErrorKind::FestivalLexicon)
    );
}

#[test]
fn dictionary_with_a_phrase_round_trips() {
    for dictionary in ["dora d o r a\n", "dora dora\n"] {
        let layout = parse_table(dictionary).layout;
        let output = write_predictions("out", &layout, "mi lo\t\nmilo\t\n", "m i l o", None);
        assert_eq!(format_rows(&parse_table(&output)), ["mi lo||m i l o", "milo||m i l o"], "{output:?}");
    }
}

#[test]
fn variant_probabilities_stay_aligned_with_their_rows() {
    for text in [
        "do\t0.25\td o\nmi\t1\tm i\ndo\t0.5\td u\n",
        "do 0.25 d o\nmi 1.0 m i\ndo 0.5 d u\n",
        "do\t0.25 d o\nmi\tm i\ndo 0.5 d u\n",
        "word,phones,probability\ndo,d o,0.25\nmi,m i,\ndo,d u,0.5\n",
        "fa\t0.75\tf a\tmodel-labelled\ndo\t0.25\td o\tgold\nmi\t1.0\tm i\tgold\ndo\t0.5\td u\tgold\n",
    ] {
        let mut table = parse_table(text);
        assert_eq!(table.probabilities, [0.25, 1.0, 0.5], "{text:?}");
        table.sort_variants();
        assert_eq!(format_rows(&table), ["do||d u", "mi||m i", "do||d o"], "{text:?}");
        assert_eq!(table.probabilities, [0.5, 1.0, 0.25], "{text:?}");
    }
}

const UNSPACED_LEXICON: &str = "ais krim\tais krim\nmakan\tmakan\nminum\tminʊm\nrumah\trumah\nbuku\tbuku\n";

#[test]
fn unspaced_lexicon_keeps_word_and_syllable_boundaries() {
    for text in [UNSPACED_LEXICON, "天下\ttin˥ ha˨˩\n天\ttin˥\n"] {
        let table = parse_table(text);
        let format_row = |row: &crate::task::Row| {
            write_predictions("out", &table.layout, &format!("{}\t\n", row.item.source), &row.target, None)
        };
        assert_eq!(table.rows.iter().map(format_row).collect::<String>(), text);
        let directory = TestDirectory::new();
        let predictions = read_predictions_without_layout(&directory.write_file("out", text), &ReadOptions::default());
        assert_eq!(predictions.unwrap().rows, table.rows);
    }
}

#[test]
fn word_boundary_is_not_written_or_scored_as_a_phone() {
    let table = parse_table(UNSPACED_LEXICON);
    assert_eq!(Layout::standard(TaskSpec::G2P).format_target(&table.rows[0].target), "a i s k r i m");
    assert_eq!(table.layout.format_target(&format!("a {WORD_BOUNDARY} {WORD_BOUNDARY} i {WORD_BOUNDARY}")), "a i");
    let directory = TestDirectory::new();
    let gold = directory.write_file("gold", UNSPACED_LEXICON);
    for phones in ["ais krim", "aiskrim", "a i s k r i m"] {
        let predicted = directory.write_file("out", UNSPACED_LEXICON.replace("\tais krim", &format!("\t{phones}")));
        assert_eq!(evaluate_files(&gold, &predicted, &ReadOptions::default()).unwrap().accuracy, 100.0, "{phones}");
    }
}
