//! `fill --format`: UniMorph, Paralex and Hunspell.

use std::process::Command;

use crate::paradigm_tables::{TABLE, train_on_table};
use crate::{is_installed, parse_rows};

#[test]
fn unimorph_rows_have_translated_tags() {
    let directory = train_on_table();
    directory.write("input.csv", "Lemma,Class,1SG.PRS,2sg past\nlume,II,lumem / lumen,\nkesi,I,kesim,—\n");
    let (out, log) = directory.run("fill run input.csv --format unimorph");
    let expected =
        "lume\tlumem\tV;1;SG;PRS\nlume\tlumen\tV;1;SG;PRS\nlume\tlumelas\tV;2;SG;PST\n\nkesi\tkesim\tV;1;SG;PRS\n";
    assert!(out == expected && log.contains("cannot mark the model-labelled forms"), "{out}{log}");
    let (out, _) = directory.run("fill run input.csv --format unimorph --min-confidence 1");
    assert_eq!(out, expected.replace("lume\tlumelas\tV;2;SG;PST\n", ""));
    assert_eq!(parse_rows(&directory.run("fill run --format unimorph").0)[0], ["talo", "talom", "V;PRS;1;SG"]);
}

#[test]
fn a_paralex_package_reads_back_with_its_predictions_marked() {
    let directory = train_on_table();
    directory.run("fill run table.csv --format paralex --language fin --output verbs");
    assert!(directory.read("verbs/forms.csv").contains("\nf1,talo,prs.1sg,talom,,\n"));
    assert!(directory.read("verbs/cells.csv").contains("\nprs.1sg,PRS;1;SG\n"));
    assert!(directory.read("verbs/lexemes.csv").contains("\ntalo,talo,verb,\n"));
    let metadata: serde_json::Value = serde_json::from_str(&directory.read("verbs/verbs.package.json")).unwrap();
    assert_eq!(metadata["languages_iso639"][0], "fin");
    for resource in metadata["resources"].as_array().unwrap() {
        let text = directory.read(&format!("verbs/{}", resource["path"].as_str().unwrap()));
        let names =
            resource["schema"]["fields"].as_array().into_iter().flatten().map(|field| field["name"].as_str().unwrap());
        assert!(text.starts_with(&names.collect::<Vec<_>>().join(",")));
    }
    let (out, _) = directory.run("check verbs/forms.csv");
    assert!(out.contains(": 21 inflection rows") && out.contains("3 more are model-labelled"), "{out}");

    let metadata = directory.read("verbs/verbs.package.json");
    std::fs::remove_file(directory.get_path("verbs/forms.csv")).unwrap();
    directory.assert_fails("fill run table.csv --format paralex --output verbs", "--force");
    assert!(!directory.get_path("verbs/forms.csv").exists() && directory.read("verbs/verbs.package.json") == metadata);
    directory.assert_fails("fill run table.csv --format paralex", "needs --output");
}

#[test]
fn hunspell_accepts_exactly_the_exported_forms() {
    if !is_installed("hunspell") {
        return;
    }
    let directory = train_on_table();
    directory.write("input.csv", format!("{TABLE}ʔa'u,go,verb,ʔa'um,ʔa'u-s,en ʔa'ulam,—,\n"));
    directory.run("fill run input.csv --format hunspell --output verbs.dic");
    let run_hunspell = |flag: &str, text: &str| {
        directory.write("text.txt", text);
        let mut command = Command::new("hunspell");
        command
            .args(["-i", "utf-8", "-d", "./verbs", flag, "text.txt"])
            .current_dir(directory.get_path(""))
            .env("LC_ALL", "C.UTF-8");
        let output = command.output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    let text = "Talom kësilem ke\u{308}sis, sotelas talot. ʔa'um ʔa'u-s en ʔa'ulam nurolas\n";
    assert_eq!(run_hunspell("-l", text), "talot\nnurolas\n");
    let analysis = run_hunspell("-m", "pilalam\n");
    assert!(analysis.contains("st:pila is:PST;1SG;verb or:model-labelled"), "{analysis}");
}
