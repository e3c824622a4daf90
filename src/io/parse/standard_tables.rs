//! Rewrites the form tables of the Paralex and CLDF standards as plain rows, using what the standards say of their columns.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use super::records::RecordStream;
use crate::io::cell_heuristics::MISSING_MARKER;
use crate::io::decode::record::Record;
use crate::io::detect::Hints;
use crate::io::error::{FileError, ParseErrorKind};
use crate::io::options::ReadOptions;
use crate::io::origin::{self, is_pseudo_label_marker};
use crate::io::schema::ReadMode;

#[derive(Clone, Copy)]
pub enum Standard {
    Paralex,
    Cldf,
}

pub struct RewrittenTable {
    pub header: Record,
    pub records: Vec<Record>,
    pub notes: Vec<String>,
}

fn find_column(header: &Record, name: &str) -> Option<usize> {
    header.iter_values().find(|&(_, cell)| cell == name).map(|(column, _)| column)
}

fn get_value(record: &Record, column: Option<usize>) -> &str {
    column.and_then(|column| record.get_value(column)).unwrap_or("")
}

fn create_record<const N: usize>(line: usize, cells: [&str; N]) -> Record {
    Record { line, cells: cells.map(String::from).into() }
}

impl Standard {
    /// Returns the standard whose required columns `header` has, if its rows suit the expected task.
    pub fn detect(header: &Record, hints: &Hints) -> Option<Self> {
        let has_columns = |names: &[&str]| names.iter().all(|name| find_column(header, name).is_some());
        if hints.options.columns.is_some() {
            None
        } else if has_columns(&["form_id", "lexeme", "cell"]) && !hints.excludes_features() {
            Some(Self::Paralex)
        } else {
            let expects_phones = hints.get_expected_task().is_none_or(|task| task.has_phone_targets());
            (has_columns(&["ID", "Language_ID", "Form", "Segments"]) && expects_phones).then_some(Self::Cldf)
        }
    }

    pub fn rewrite_table(
        self,
        path: &Path,
        header: &Record,
        records: Vec<Record>,
        hints: &Hints,
    ) -> Result<RewrittenTable, FileError> {
        match self {
            Self::Paralex => rewrite_paralex_forms(path, header, records, hints),
            Self::Cldf => rewrite_cldf_forms(path, header, records, hints),
        }
    }
}

/// The lemma, the part of speech and the inflection class of each lexeme identifier.
type Lexemes = HashMap<String, [String; 3]>;

/// Reads the `lexemes` table that is named like the `forms` table at `path`, if there is one.
fn read_lexemes(path: &Path, hints: &Hints) -> Result<Option<(String, Lexemes)>, FileError> {
    let name = path.file_name().unwrap_or_default().to_string_lossy().replace("forms", "lexemes");
    let lexemes_path = path.with_file_name(&name);
    if lexemes_path == path || !lexemes_path.is_file() {
        return Ok(None);
    }
    let options = ReadOptions { encoding: hints.options.encoding, ..ReadOptions::default() };
    let hints = Hints { options, reference_layout: None, mode: ReadMode::Gold };
    let mut stream = RecordStream::open(Some(&lexemes_path), &hints)?;
    stream.buffer_sample(super::reader::SAMPLE_LINE_COUNT, &hints)?;
    let records = stream.read_remaining()?;
    let Some((header, records)) = records.split_first() else { return Ok(None) };
    let [id_column, columns @ ..] =
        ["lexeme_id", "label", "POS", "inflection_class"].map(|name| find_column(header, name));
    let parse_lexeme =
        |record| (get_value(record, id_column).into(), columns.map(|column| get_value(record, column).into()));
    Ok(id_column.map(|_| (name, records.iter().map(parse_lexeme).collect())))
}

/// Only the cell and the lexeme give features. Tags do not, although they may distinguish the variants of a cell.
fn rewrite_paralex_forms(
    path: &Path,
    header: &Record,
    records: Vec<Record>,
    hints: &Hints,
) -> Result<RewrittenTable, FileError> {
    let [lexeme, cell, spelling, phones, tags, part_of_speech] =
        ["lexeme", "cell", "orth_form", "phon_form", "epistemic_tag", "POS"].map(|name| find_column(header, name));
    let has_spellings = records.iter().any(|record| !["", MISSING_MARKER].contains(&get_value(record, spelling)));
    let mut notes =
        vec![format!("Paralex forms from {}", if has_spellings { "orth_form" } else { "phon_form, without spaces" })];
    let (lexemes_name, lexemes) = read_lexemes(path, hints)?.unzip();
    notes.extend(lexemes_name.map(|name| format!("lexemes from {name}")));
    let lexemes = lexemes.unwrap_or_default();
    let no_lexeme = Default::default();
    let rewrite_record = |record: Record| {
        let id = get_value(&record, lexeme);
        let [label, lexeme_part_of_speech, class] = lexemes.get(id).unwrap_or(&no_lexeme);
        let form = if has_spellings {
            get_value(&record, spelling).into()
        } else {
            get_value(&record, phones).replace(' ', "")
        };
        let is_pseudo_labeled = get_value(&record, tags).split(['|', ';']).any(is_pseudo_label_marker);
        let origin = if is_pseudo_labeled { origin::PSEUDO_LABELED } else { "" };
        let part_of_speech = Some(get_value(&record, part_of_speech)).filter(|name| !name.is_empty());
        let lemma = if label.is_empty() { id } else { label };
        create_record(
            record.line,
            [lemma, get_value(&record, cell), &form, origin, part_of_speech.unwrap_or(lexeme_part_of_speech), class],
        )
    };
    let header = create_record(header.line, ["lemma", "features", "form", origin::COLUMN_NAME, "POS", "class"]);
    Ok(RewrittenTable { header, records: records.into_iter().map(rewrite_record).collect(), notes })
}

/// Removes the boundary markers from `Segments`, and the source spelling from a segment such as `ch/tʃ`.
fn rewrite_cldf_forms(
    path: &Path,
    header: &Record,
    records: Vec<Record>,
    hints: &Hints,
) -> Result<RewrittenTable, FileError> {
    const MAX_LISTED_LANGUAGES: usize = 5;
    let [language, form, segments] = ["Language_ID", "Form", "Segments"].map(|name| find_column(header, name));
    let languages: BTreeSet<&str> = records.iter().map(|record| get_value(record, language)).collect();
    if languages.len() > 1 && hints.is_gold() {
        let examples = languages.iter().take(MAX_LISTED_LANGUAGES).map(|&name| name.into()).collect();
        return Err(ParseErrorKind::SeveralLanguages { language_count: languages.len(), examples }.in_file(path));
    }
    let rewrite_record = |record: Record| {
        let phones = get_value(&record, segments).split_whitespace().filter_map(|segment| segment.rsplit('/').next());
        let phones = phones.filter(|phone| !["", "+", "_", "#"].contains(phone)).collect::<Vec<_>>().join(" ");
        create_record(record.line, [get_value(&record, form), if phones.is_empty() { MISSING_MARKER } else { &phones }])
    };
    let (header, notes) =
        (create_record(header.line, ["word", "phones"]), vec!["CLDF words from Form, and phones from Segments".into()]);
    Ok(RewrittenTable { header, records: records.into_iter().map(rewrite_record).collect(), notes })
}
