//! Writes a Paralex package: tables of forms, lexemes, cells and tags, with their Frictionless metadata.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::Path;

use any_ascii::any_ascii;
use serde_json::{Value, json};

use super::unimorph::convert_feature_sets;
use super::{ExportedForm, write_files};
use crate::io::error::{FileError, ParseErrorKind};
use crate::io::grammar_terms::{find_part_of_speech_tag, split_words};
use crate::io::origin::PSEUDO_LABELED;
use crate::io::write::output_file::check_extension;
use crate::io::write::writer::round_probability;
use crate::task::parse_features;

/// The version of the standard that the package follows.
const PARALEX_VERSION: &str = "2.3.3";

/// The UniMorph tag of each part of speech, and its name in the LexInfo ontology.
const PART_OF_SPEECH_NAMES: [(&str, &str); 8] = [
    ("N", "noun"),
    ("PROPN", "properNoun"),
    ("V", "verb"),
    ("ADJ", "adjective"),
    ("ADV", "adverb"),
    ("PRO", "pronoun"),
    ("NUM", "numeral"),
    ("DET", "determiner"),
];

struct PackageTable {
    name: &'static str,
    /// The name and the description of each column. The first is the primary key.
    columns: &'static [(&'static str, &'static str)],
    rows: Vec<Vec<String>>,
}

/// Assigns each distinct key an identifier, which is its preferred one unless that is taken.
struct IdTable<K> {
    ids: HashMap<K, String>,
    used_ids: HashSet<String>,
}

impl<K: std::hash::Hash + Eq> IdTable<K> {
    fn new() -> Self {
        Self { ids: HashMap::new(), used_ids: HashSet::new() }
    }

    /// Returns the identifier, and whether it is new.
    fn assign_id(&mut self, key: K, preferred_id: &str, separator: &str) -> (String, bool) {
        if let Some(id) = self.ids.get(&key) {
            return (id.clone(), false);
        }
        let numbered_ids = (2_usize..).map(|number| format!("{preferred_id}{separator}{number}"));
        let id = [preferred_id.to_owned()]
            .into_iter()
            .chain(numbered_ids)
            .find(|id| !self.used_ids.contains(id))
            .unwrap_or_default();
        self.used_ids.insert(id.clone());
        self.ids.insert(key, id.clone());
        (id, true)
    }
}

/// Returns the words of `features` in lowercase ASCII, joined by dots, without the part of speech.
fn format_cell_id(features: &str) -> String {
    let ascii = any_ascii(features).to_lowercase();
    let mut words: Vec<&str> = split_words(&ascii).collect();
    if let Some(index) =
        words.iter().position(|word| find_part_of_speech_tag(word).is_some()).filter(|_| words.len() > 1)
    {
        words.remove(index);
    }
    if words.is_empty() { "cell".into() } else { words.join(".") }
}

fn create_tables(forms: &[ExportedForm]) -> [PackageTable; 4] {
    let tags = convert_feature_sets(forms);
    let (mut lexeme_ids, mut cell_ids, mut cell_ids_by_text) = (IdTable::new(), IdTable::new(), HashMap::new());
    let (mut form_rows, mut lexeme_rows, mut cell_rows) = (Vec::new(), Vec::new(), Vec::new());
    for (number, form) in (1..).zip(forms) {
        let tags = &tags[form.features.as_str()];
        let (lexeme_id, is_new) =
            lexeme_ids.assign_id((&form.lemma, tags.part_of_speech, &form.inflection_class), &form.lemma, "_");
        if is_new {
            let name = PART_OF_SPEECH_NAMES
                .iter()
                .find(|(tag, _)| Some(*tag) == tags.part_of_speech)
                .map_or("", |entry| entry.1);
            let inflection_class = form.inflection_class.clone().unwrap_or_default();
            lexeme_rows.push(vec![lexeme_id.clone(), form.lemma.clone(), name.into(), inflection_class]);
        }
        let cell_id: &String = cell_ids_by_text.entry(&form.features).or_insert_with(|| {
            // Parts of speech share a cell such as `nom.sg`.
            let features = tags
                .part_of_speech
                .and_then(|tag| tags.text.strip_prefix(tag)?.strip_prefix(';'))
                .unwrap_or(&tags.text);
            let (id, is_new) = cell_ids.assign_id(parse_features(features), &format_cell_id(&form.features), ".alt");
            cell_rows.extend(is_new.then(|| vec![id.clone(), features.into()]));
            id
        });
        let (origin, confidence) = form.probability.map_or(Default::default(), |probability| {
            (PSEUDO_LABELED.into(), format!("{:.4}", round_probability(probability)))
        });
        form_rows.push(vec![format!("f{number}"), lexeme_id, cell_id.clone(), form.form.clone(), origin, confidence]);
    }
    let tag_row = [PSEUDO_LABELED, "epistemic_tag", "Predicted by a model, and not confirmed"].map(String::from);
    [
        PackageTable {
            name: "forms",
            columns: &[
                ("form_id", "The identifier of the row"),
                ("lexeme", "The identifier of the lexeme"),
                ("cell", "The identifier of the paradigm cell"),
                ("orth_form", "The inflected form"),
                ("epistemic_tag", "Marks a predicted form"),
                ("confidence", "The estimated probability that a predicted form is correct"),
            ],
            rows: form_rows,
        },
        PackageTable {
            name: "lexemes",
            columns: &[
                ("lexeme_id", "The identifier of the lexeme"),
                ("label", "The lemma"),
                ("POS", "The part of speech"),
                ("inflection_class", "The declension or conjugation"),
            ],
            rows: lexeme_rows,
        },
        PackageTable {
            name: "cells",
            columns: &[("cell_id", "The features, separated by dots"), ("unimorph", "The features as UniMorph tags")],
            rows: cell_rows,
        },
        PackageTable {
            name: "tags",
            columns: &[
                ("tag_id", "The tag"),
                ("tag_column_name", "The column that has the tag"),
                ("comment", "Its meaning"),
            ],
            rows: vec![tag_row.into()],
        },
    ]
}

impl PackageTable {
    fn format_csv(&self) -> io::Result<Vec<u8>> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        writer.write_record(self.columns.iter().map(|(name, _)| name))?;
        self.rows.iter().try_for_each(|row| writer.write_record(row))?;
        writer.into_inner().map_err(|error| error.into_error())
    }

    fn describe_resource(&self) -> Value {
        let describe_field = |&(name, description): &(&str, &str)| json!({ "name": name, "type": if name == "confidence" { "number" } else { "string" }, "description": description });
        let describe_key = |&(name, _): &(&str, &str)| {
            let reference = json!({ "resource": format!("{name}s"), "fields": [format!("{name}_id")] });
            ["lexeme", "cell"].contains(&name).then(|| json!({ "fields": [name], "reference": reference }))
        };
        let schema = json!({
            "fields": self.columns.iter().map(describe_field).collect::<Vec<_>>(),
            "primaryKey": [self.columns[0].0],
            "foreignKeys": self.columns.iter().filter_map(describe_key).collect::<Vec<_>>(),
        });
        json!({
            "name": self.name, "type": "table", "path": format!("{}.csv", self.name), "format": "csv", "encoding": "utf-8",
            "dialect": { "delimiter": "," }, "schema": schema,
        })
    }
}

/// Writes the package into `directory`, which also names it. `language` is an ISO 639 code.
pub fn write_paralex(forms: &[ExportedForm], directory: &Path, language: &str, force: bool) -> Result<(), FileError> {
    check_extension(directory, &[]).map_err(|_| ParseErrorKind::ExpectedDirectory.in_file(directory))?;
    let directory_name = any_ascii(&directory.file_name().unwrap_or_default().to_string_lossy()).to_lowercase();
    let name = Some(split_words(&directory_name).collect::<Vec<_>>().join("-")).filter(|name| !name.is_empty());
    let name = name.unwrap_or("paradigms".into());
    let tables = create_tables(forms);
    let mut resources: Vec<Value> = tables.iter().map(PackageTable::describe_resource).collect();
    resources.push(json!({ "name": "readme", "type": "text", "path": "README.md" }));
    let metadata = json!({ "name": name, "languages_iso639": [language], "paralex-version": PARALEX_VERSION, "resources": resources });
    let predicted_count = forms.iter().filter(|form| form.probability.is_some()).count();
    let readme = format!(
        "# {name}\n\nInflected forms in the Paralex format, completed by wordchoir.\n\n\
         Of the {} forms, {predicted_count} are predictions that nobody has confirmed. Their `epistemic_tag` is `{PSEUDO_LABELED}`,\n\
         and their `confidence` is the estimated probability that they are correct.\n",
        forms.len()
    );
    let mut files = vec![
        (directory.join(format!("{name}.package.json")), format!("{metadata:#}\n").into_bytes()),
        (directory.join("README.md"), readme.into_bytes()),
    ];
    for table in &tables {
        let path = directory.join(format!("{}.csv", table.name));
        let bytes = table.format_csv().map_err(FileError::wrap_write_error(&path))?;
        files.push((path, bytes));
    }
    write_files(&files, force)
}
