//! Writes the UniMorph format: lemma, form and tags, with a blank line between lemmas.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io::Write;
use std::path::Path;

use super::ExportedForm;
use crate::io::error::FileError;
use crate::io::grammar_terms::{find_part_of_speech_tag, find_unimorph_tags};
use crate::io::write::output_file::{OutputFile, check_extension};
use crate::task::{is_gloss, normalize_whitespace, parse_features};

/// A feature set in UniMorph's notation.
pub struct UnimorphTags {
    pub text: String,
    pub part_of_speech: Option<&'static str>,
    /// The features without a known tag, which `text` has as they were written.
    unknown_features: Vec<String>,
}

/// Translates Leipzig glosses and English names, and puts the part of speech first.
pub fn convert_features(features: &str) -> UnimorphTags {
    let features = normalize_whitespace(features);
    let parsed = parse_features(&features);
    let names = features.split([';', ',', '|', ' ']).flat_map(|name| {
        match is_gloss(name) && !parsed.iter().any(|feature| feature == name) {
            true => name.split('.').collect(),
            false => vec![name],
        }
    });
    // A nested feature keeps its notation, as in the data of SIGMORPHON 2023.
    let names: Vec<&str> = if features.contains('(') { features.split(';').collect() } else { names.collect() };
    let (mut tags, mut unknown_features) = (Vec::new(), Vec::new());
    for name in names.into_iter().filter(|name| !name.is_empty() && !name.eq_ignore_ascii_case("person")) {
        let known_tags = find_unimorph_tags(name);
        // The schema has several hundred tags, all in capitals.
        if known_tags.is_none()
            && (name.contains(char::is_lowercase) || !name.is_ascii() || (is_gloss(name) && !name.contains('(')))
        {
            unknown_features.push(name.to_owned());
        }
        tags.extend(known_tags.unwrap_or(vec![name]));
    }
    let index = tags.iter().position(|tag| find_part_of_speech_tag(tag).is_some());
    if let Some(index) = index {
        tags[..=index].rotate_right(1);
    }
    let part_of_speech = tags.first().and_then(|tag| find_part_of_speech_tag(tag.split('.').next()?));
    UnimorphTags { text: tags.join(";"), part_of_speech, unknown_features }
}

/// Converts each distinct feature set of `forms`.
pub fn convert_feature_sets(forms: &[ExportedForm]) -> HashMap<&str, UnimorphTags> {
    let mut tags = HashMap::new();
    for form in forms {
        tags.entry(form.features.as_str()).or_insert_with(|| convert_features(&form.features));
    }
    tags
}

/// Writes to `path`, or else to standard output. Returns notes for the user.
pub fn write_unimorph(forms: &[ExportedForm], path: Option<&Path>, force: bool) -> Result<Vec<String>, FileError> {
    let display_path = path.unwrap_or(Path::new("standard output"));
    check_extension(display_path, &["tsv"])?;
    let (tags, mut written_rows) = (convert_feature_sets(forms), HashSet::new());
    let mut paradigms = Vec::new();
    for paradigm in forms.chunk_by(|left, right| left.lemma == right.lemma) {
        let rows = paradigm.iter().map(|form| (&form.lemma, &form.form, &tags[form.features.as_str()].text));
        let new_rows = rows.filter(|&row| written_rows.insert(row));
        paradigms.push(new_rows.map(|(lemma, form, tags)| format!("{lemma}\t{form}\t{tags}\n")).collect::<String>());
    }
    paradigms.retain(|paradigm| !paradigm.is_empty());
    let write_rows = || {
        let mut output = OutputFile::open(path, force)?;
        output.write_all(paradigms.join("\n").as_bytes())?;
        output.commit(None)
    };
    write_rows().map_err(FileError::wrap_write_error(display_path))?;

    let mut notes = Vec::new();
    if forms.iter().any(|form| form.probability.is_some()) {
        notes.push("the UniMorph format cannot mark the model-labelled forms, so do not train on this file".into());
    }
    if tags.values().any(|tags| tags.part_of_speech.is_none()) {
        notes.push("some rows lack the part of speech that UniMorph requires; add a POS column to the input".into());
    }
    let unknown_features: BTreeSet<&String> = tags.values().flat_map(|tags| &tags.unknown_features).collect();
    if !unknown_features.is_empty() {
        notes.push(format!("features with no known UniMorph tag are written unchanged: {unknown_features:?}"));
    }
    Ok(notes)
}
