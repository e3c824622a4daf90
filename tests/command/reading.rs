//! Files that must be read consistently with a run's training rows.

use std::io::Write;
use std::process::Stdio;

use crate::{TestDirectory, parse_rows};

const TRAIN: &str = "train --config single --set dev_items=0 --train rows --out run --set member.type";
const LEMMAS: [&str; 4] = ["dora", "milo", "kesu", "tabi"];

/// One row for each lemma and each of `templates`, in which `*` stands for the lemma.
fn expand_rows(lemmas: &[&str], templates: &[&str]) -> String {
    lemmas.iter().flat_map(|lemma| templates.iter().map(|template| template.replace('*', lemma) + "\n")).collect()
}

fn train_on(rows: &str, member_type: &str) -> TestDirectory {
    let directory = TestDirectory::new();
    directory.write("rows", rows);
    directory.run(&format!("{TRAIN}={member_type}"));
    directory
}

fn train_on_verbs() -> TestDirectory {
    train_on(&expand_rows(&LEMMAS, &["*\t*k\tV;FUT;SG", "*\t*t\tV;FUT;PL", "*\t*s\tV;PST;SG"]), "rules")
}

/// Returns standard output followed by standard error.
fn predict_from_pipe(directory: &TestDirectory, input: &str) -> String {
    let mut command = directory.create_command("predict run");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

#[test]
fn a_query_column_of_unknown_name_is_used_or_refused() {
    let directory = train_on_verbs();
    let queries = "lemma,pos,tense,nmb\nsura,V,FUT,SG\nsura,V,FUT,PL\n";
    let expected = "sura\tsurak\tV;FUT;SG\nsura\tsurat\tV;FUT;PL\n";
    assert_eq!(directory.predict_rows("run", queries), parse_rows(expected));
    assert_eq!(predict_from_pipe(&directory, queries), expected);
    directory.write("queries.csv", queries.replace("SG", "one").replace("PL", "many"));
    directory.assert_fails("predict run queries.csv", "the column \"nmb\"");
    assert_eq!(directory.predict_rows("run", "lemma,features,remark\nsura,V;FUT;SG,rare\n")[0][1], "surak");
    let flagged = "lemma,features,team\nsura,V;FUT;SG,PL\ndura,V;FUT;SG,PL\nkura,V;FUT;SG,DE\n";
    assert_eq!(directory.predict_rows("run", flagged)[0][2], "V;FUT;SG");
    assert_eq!(predict_from_pipe(&directory, "verb\tfeatures\nsura\tV;PST;SG\n"), "sura\tsuras\tV;PST;SG\n");
}

#[test]
fn queries_and_gold_rows_qualify_the_columns_that_training_did() {
    let header = "lemma,form,class,person\n";
    let directory = train_on(&(header.to_owned() + &expand_rows(&LEMMAS, &["*,*m,1,2", "*,*b,2,1"])), "rules");
    directory.write("gold.csv", format!("{header}sura,surab,2,1\n"));
    assert_eq!(directory.evaluate_run("run", "gold.csv")["accuracy"], 100.0);
}

#[test]
fn a_piped_lexicon_is_refused_and_an_empty_input_is_noted() {
    let directory = train_on_verbs();
    assert!(
        predict_from_pipe(&directory, "sura\ts u r a\n")
            .starts_with("error: standard input, line 1: these rows are for pron")
    );
    assert_eq!(predict_from_pipe(&directory, ""), "note: the input has no rows\n");
}

#[test]
fn repeated_features_and_glosses_select_their_own_forms() {
    let rows = expand_rows(&LEMMAS, &["*\t*t\tV;CAUS", "*\t*tir\tV;CAUS;CAUS", "*\t*m\tV;1DU.FUT"]);
    let answers = train_on(&rows, "rules").predict_rows("run", "sura\tV;CAUS\nsura\tCAUS;V;CAUS\nsura\tFUT.1DU;V\n");
    assert_eq!(answers.iter().map(|row| &row[1]).collect::<Vec<_>>(), ["surat", "suratir", "suram"]);
}

#[test]
fn training_stops_if_most_inputs_conflict() {
    let directory = TestDirectory::new();
    directory.write("rows", "lemma,form,pos,number\n".to_owned() + &expand_rows(&LEMMAS, &["*,*k,N,SG", "*,*t,N,PL"]));
    directory.assert_fails(&format!("{TRAIN}=rules --columns lemma,form,features,skip"), "rows, line 3: 4 of 4 inputs");
    assert!(!directory.get_path("run").exists());
}

#[test]
fn missing_value_marker_stops_training_until_it_is_declared() {
    let directory = TestDirectory::new();
    directory.write("rows", expand_rows(&LEMMAS, &["*\t*k\tN;SG", "*\tunknown\tN;PL"]));
    let advice = "--missing-value \"unknown\"";
    assert!(directory.run("check rows").0.contains(advice));
    directory.assert_fails(&format!("{TRAIN}=rules"), "error: rows, line 2: the target \"unknown\"");
    assert!(directory.run(&format!("check rows {advice}")).0.contains("4 more without an answer\n"));
}

#[test]
fn a_dev_file_that_is_set_aside_is_reported() {
    let directory = TestDirectory::new();
    directory.write("rows", directory.read("inflection-train.tsv"));
    directory.write("dev", directory.read("rows") + &expand_rows(&["sura", "suro"], &["*\t*\tN;NOM;SG"]));
    assert!(
        directory
            .run(&format!("{TRAIN}=rules --dev dev"))
            .1
            .contains("its 2 items that are not in training are too few")
    );
}

#[test]
fn fill_refuses_a_misspelt_feature() {
    let directory = train_on_verbs();
    directory.write("lemmas", "sura\tV\nsura\tsurak\tV;FTU;SG\n");
    directory.assert_fails(
        "fill run lemmas",
        "line 2: the feature FTU is not in the run's rows; the nearest known one is FUT",
    );
}

#[test]
fn a_lemma_with_its_word_class_is_a_paradigm_in_any_tag_set() {
    for (noun, verb) in [("N", "V"), ("IMIE", "CZAS")] {
        let nouns = expand_rows(&LEMMAS[..2], &[&format!("*\t*k\t{noun};ERG;SG"), &format!("*\t*t\t{noun};ABS;PL")]);
        let verbs = expand_rows(&LEMMAS[2..], &[&format!("*\t*s\t{verb};FUT;SG"), &format!("*\t*m\t{verb};PST;PL")]);
        let directory = train_on(&(nouns + &verbs), "rules");
        assert_eq!(directory.run("fill run").0.lines().count(), 8);
        directory.write("lemmas", format!("rado\t{verb}\n"));
        for command in ["fill run", "suggest run --unlabeled", "augment run --min-confidence 0 --unlabeled"] {
            let mut features: Vec<_> = parse_rows(&directory.run(&format!("{command} lemmas")).0)
                .into_iter()
                .map(|row| row[2].clone())
                .collect();
            features.sort();
            assert_eq!(features, [format!("{verb};FUT;SG"), format!("{verb};PST;PL")], "{command}");
        }
    }
}

#[test]
fn a_word_finds_its_entry_in_another_case_or_with_another_apostrophe() {
    let entries = "sıra\ts ɯ r a\nizmir\ti z m i r\nfuß\tf uː s\nMcKay\tm ə k aj\no'er\tɔ r\nsin\ts i n\nsın\ts ɯ n\n";
    let directory = train_on(entries, "pair-ngram");
    directory.write("words", "SIRA\nİzmir\nFUSS\nmckay\no’er\nSIN\nsira\n");
    let rows = parse_rows(&directory.run("lexicon run words --origin").0);
    for (row, entry) in rows.iter().zip(parse_rows(entries)).take(5) {
        assert_eq!(row[1..], [&entry[1], "gold"]);
    }
    assert_eq!([&rows[5][2], &rows[6][2]], ["model-labelled"; 2]);
}

#[test]
fn given_variant_probabilities_are_kept() {
    for separator in ["\t", " "] {
        let rows = "do|0.2|d o\ndo|0.9|d u\nmi|1.0|m i\n".replace('|', separator);
        let directory = train_on(&rows, "pair-ngram");
        assert_eq!(directory.predict_rows("run --confidence", "do\n")[0].join(" "), "do d u 0.8181");
        assert_eq!(directory.run("lexicon run queries.txt --probabilities").0, "do\t1.0000\td u\ndo\t0.2222\td o\n");
    }
}

#[test]
fn kaldis_reserved_symbols_are_left_out_of_a_lexicon() {
    let directory = train_on("dora\td o r a\nmilo\tm i l o\n", "pair-ngram");
    directory.write("words.txt", "<eps> 0\ndora 1\n#0 2\n<s> 3\n</s> 4\n");
    let (output, log) = directory.run("lexicon run words.txt");
    assert!(output == "dora\td o r a\n" && log.contains("left out: 4"), "{output}{log}");
}

#[test]
fn fill_keeps_every_form_of_a_paradigm_with_thousands_of_cells() {
    let rows: String =
        (0..20_000).map(|index| format!("dora\tdora{}\tN;A{};B{}\n", index % 7, index % 150, index / 150)).collect();
    let (output, _) = train_on(&rows, "rules").run("fill run");
    assert_eq!(output.lines().filter(|line| line.ends_with("\tgold")).count(), 20_000);
}
