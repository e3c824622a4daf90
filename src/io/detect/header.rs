//! Recognizes column names in a header.

use std::collections::HashSet;

use super::hints::Hints;
use crate::io::cell_heuristics::{is_feature_list, is_feature_set};
use crate::io::layout::Column;
use crate::task::TaskSpec;

/// The kind of column that a header cell names.
#[derive(Clone, Copy, PartialEq)]
pub enum ColumnKind {
    Lemma,
    Form,
    Word,
    Phones,
    Features,
    /// The values of one grammatical category, such as `tense`.
    Category,
    /// A verbal argument or a possessor. Several such columns share values, such as `1SG`.
    Argument,
    /// An id, a note or similar.
    Metadata,
}

/// How reliably a name identifies its column. Of two names of one kind, the smaller value wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Precision {
    Exact,
    Synonym,
    /// The name has other common meanings: `source` may be a citation, and `tags` editorial labels.
    Ambiguous,
}

/// Ignores letter case, punctuation, a plural `s` and a parenthesized suffix.
fn normalize_name(cell: &str) -> String {
    let name = cell.split('(').next().unwrap_or(cell).to_lowercase().replace(|c: char| !c.is_alphabetic(), "");
    name.strip_suffix('s').unwrap_or(&name).to_owned()
}

pub fn parse_name(cell: &str) -> Option<(ColumnKind, Precision)> {
    use Precision::{Ambiguous, Exact, Synonym};
    let name = normalize_name(cell);
    Some(match name.as_str() {
        "lemma" | "lemmata" => (ColumnKind::Lemma, Exact),
        "lexeme" | "baseform" | "citationform" | "dictionaryform" | "headword" | "infinitive" | "stem" | "root"
        | "base" => (ColumnKind::Lemma, Synonym),
        "source" | "input" => (ColumnKind::Lemma, Ambiguous),
        "form" => (ColumnKind::Form, Exact),
        "inflected" | "inflectedform" | "wordform" | "orthform" | "surface" | "surfaceform" | "targetform" => {
            (ColumnKind::Form, Synonym)
        }
        "inflection" | "phonform" | "target" | "output" | "prediction" => (ColumnKind::Form, Ambiguous),
        "word" => (ColumnKind::Word, Exact),
        "spelling" | "orthography" | "grapheme" => (ColumnKind::Word, Synonym),
        "phone" => (ColumnKind::Phones, Exact),
        "phoneme" | "pronunciation" | "pron" | "ipa" | "transcription" | "phonetic" | "arpabet" | "xsampa" => {
            (ColumnKind::Phones, Synonym)
        }
        "segment" => (ColumnKind::Phones, Ambiguous),
        "feature" | "feat" | "msd" | "featureset" => (ColumnKind::Features, Exact),
        "tag" | "morphology" | "analysi" | "cell" => (ColumnKind::Features, Ambiguous),
        "case" | "number" | "person" | "tense" | "aspect" | "mood" | "voice" | "polarity" | "definitenes"
        | "evidentiality" | "degree" | "politenes" | "negation" | "tam" => (ColumnKind::Category, Exact),
        // These are often constant within a lemma, so they need not identify a cell.
        "po" | "partofspeech" | "wordclas" => (ColumnKind::Category, Synonym),
        "gender" | "clas" | "nounclas" | "animacy" | "verbclas" | "inflectionclas" | "inflectionalclas"
        | "declension" | "conjugation" => (ColumnKind::Category, Ambiguous),
        _ if ["subj", "obj", "agent", "patient", "recipient", "possessor"].iter().any(|role| name.contains(role))
            && name.len() < 20 =>
        {
            (ColumnKind::Argument, Exact)
        }
        "id" | "count" | "frequency" | "freq" | "probability" | "confidence" | "note" | "comment" | "translation"
        | "meaning" | "origin" | "suggestion" | "speaker" | "date" => (ColumnKind::Metadata, Exact),
        _ => return None,
    })
}

fn parse_kind(cell: &str) -> Option<ColumnKind> {
    parse_name(cell).map(|(kind, _)| kind)
}

/// Whether a row names the source and another kind of column, or else columns that imply a source.
/// The kinds must differ, because `word`, `word`, `N` is a valid English data row.
pub fn is_header(cells: &[String]) -> bool {
    // Arguments are matched loosely, and `word`, `subject` may be data.
    let kinds: Vec<_> = cells
        .iter()
        .filter_map(|cell| parse_kind(cell))
        .filter(|&kind| kind != ColumnKind::Argument || cells.len() > 3)
        .collect();
    let has_any = |expected: &[ColumnKind]| kinds.iter().any(|kind| expected.contains(kind));
    let categories: HashSet<_> = cells
        .iter()
        .filter(|cell| parse_kind(cell) == Some(ColumnKind::Category))
        .map(|cell| normalize_name(cell))
        .collect();
    let has_source_name = has_any(&[ColumnKind::Lemma, ColumnKind::Word]) && kinds.iter().any(|&kind| kind != kinds[0]);
    let implies_source = (has_any(&[ColumnKind::Form]) && has_any(&[ColumnKind::Phones]))
        || (cells.len() > 2
            && (categories.len() > 1
                || (has_any(&[ColumnKind::Form]) && has_any(&[ColumnKind::Features, ColumnKind::Category]))));
    (has_source_name || implies_source) && !cells.iter().any(|cell| is_feature_list(cell))
}

/// Whether a row of inflection queries has the name of the features column in place of features.
pub fn is_query_header(cells: &[String]) -> bool {
    let (names, others): (Vec<_>, Vec<_>) =
        cells.iter().partition(|cell| parse_kind(cell) == Some(ColumnKind::Features));
    names.len() == 1 && parse_kind(&cells[0]).is_none() && !others.iter().any(|cell| is_feature_set(cell))
}

/// Whether `cells` are two different words that commonly name the columns of a string task.
pub fn is_string_header(cells: &[String]) -> bool {
    const NAMES: &str = "word source target input output src tgt old new before after from to original raw text token \
        spelling historical modern normalized normalised normalization normalisation standard dialect variant \
        segmentation segmented morphemes morphs syllables syllabification hyphenation transliteration romanization \
        romanisation romanized native latin cyrillic misspelling error typo wrong incorrect correct correction corrected";
    let is_name = |cell: &str| NAMES.split_whitespace().any(|name| name.eq_ignore_ascii_case(cell.trim()));
    // A data row may map a word to a variant of itself, such as `normalised` to `normalized`.
    matches!(cells, [left, right] if is_name(left) && is_name(right)
        && strsim::normalized_levenshtein(&left.to_lowercase(), &right.to_lowercase()) < 0.6)
}

pub fn is_source_name(cell: &str) -> bool {
    matches!(parse_kind(cell), Some(ColumnKind::Lemma | ColumnKind::Word))
}

pub fn is_probability_name(cell: &str) -> bool {
    normalize_name(cell) == "probability"
}

/// Whether `cells` could be the header of a paradigm table: `lemma`, and then one column for each paradigm cell.
pub fn is_paradigm_table_header(cells: &[String]) -> bool {
    let [first, rest @ ..] = cells else { return false };
    first.trim().eq_ignore_ascii_case("lemma") && rest.len() > 1 && rest.iter().all(|cell| parse_kind(cell).is_none())
}

/// The column roles that a header determines. The default value describes a file without a header.
#[derive(Default)]
pub struct Header {
    /// Whether the rows have features, or `None` if the names do not determine that.
    pub has_features: Option<bool>,
    /// Zero-based column indices, with their roles.
    pub roles: Vec<(usize, Column)>,
    /// The meaning of each column's name, where it is known.
    names: Vec<Option<(ColumnKind, Precision)>>,
    pub has_form_column: bool,
    /// Whether the source and the target have names that imply no task, such as `input` and `output`.
    pub has_generic_names: bool,
}

impl Header {
    pub fn new(cells: &[String], hints: &Hints) -> Self {
        let mut names: Vec<_> = cells.iter().map(|cell| parse_name(cell)).collect();
        let has_generic_names = [ColumnKind::Lemma, ColumnKind::Form]
            .iter()
            .all(|&kind| names.contains(&Some((kind, Precision::Ambiguous))));
        if let Some(header) = hints.get_expected_task().and_then(|task| Self::from_task_names(cells, task)) {
            return header;
        }
        if hints.expects_plain_text()
            && !has_generic_names
            && !names.contains(&Some((ColumnKind::Features, Precision::Exact)))
        {
            // Under `form` and `lemma`, only the column order shows which of the two is the source.
            names.iter_mut().for_each(|name| *name = name.filter(|name| name.0 == ColumnKind::Metadata));
        }
        let find_best = |names: &[Option<(ColumnKind, Precision)>], kind| {
            let matching = names.iter().enumerate().filter_map(|(index, name)| {
                name.filter(|name| name.0 == kind).map(|(_, precision)| (precision, index))
            });
            matching.min()
        };
        // Beside a lemma and a form, `segments` are morphs rather than phones.
        if find_best(&names, ColumnKind::Lemma).is_some_and(|lemma| lemma.0 != Precision::Ambiguous)
            && find_best(&names, ColumnKind::Form).is_some()
        {
            names.iter_mut().filter(|name| **name == Some((ColumnKind::Phones, Precision::Ambiguous))).for_each(
                |name| {
                    *name = Some((ColumnKind::Metadata, Precision::Exact));
                },
            );
        }
        let [form, word, phones] = [ColumnKind::Form, ColumnKind::Word, ColumnKind::Phones]
            .map(|kind| find_best(&names, kind).map(|(_, index)| index));
        let lemma = find_best(&names, ColumnKind::Lemma)
            .filter(|lemma| lemma.0 != Precision::Ambiguous || word.and(form).is_none())
            .map(|(_, index)| index);
        let features: Vec<_> = (0..names.len())
            .filter(|&index| {
                matches!(names[index], Some((ColumnKind::Features | ColumnKind::Category | ColumnKind::Argument, _)))
            })
            .collect();
        let has_features = match (phones.is_some(), features.is_empty()) {
            (true, false) if hints.get_expected_task().is_some() => Some(hints.expects_features()),
            _ if hints.excludes_features() && lemma.or(form).is_none() => Some(false),
            (true, _) if form.is_none() || features.is_empty() => Some(false),
            (_, false) => Some(true),
            _ => None,
        };
        let (source, target, features) = match has_features {
            Some(false) => (word.or(form).or(lemma), phones, Vec::new()),
            _ => (lemma.or(word), form.or(lemma.and(word)), features),
        };
        let mut roles: Vec<_> = features.into_iter().map(|index| (index, Column::Features)).collect();
        roles.extend(source.map(|index| (index, Column::Source)));
        roles.extend(target.map(|index| (index, Column::Target)));
        Self { has_features, roles, names, has_form_column: form.is_some(), has_generic_names }
    }

    /// Returns the header if `task` is plain text, and `cells` has the names of both of its fields.
    pub fn from_task_names(cells: &[String], task: TaskSpec) -> Option<Self> {
        let find_column = |name: &str| cells.iter().position(|cell| cell.trim().to_lowercase() == name.to_lowercase());
        let roles =
            vec![(find_column(task.source_name)?, Column::Source), (find_column(task.target_name)?, Column::Target)];
        let names = vec![Some((ColumnKind::Metadata, Precision::Exact)); cells.len()];
        task.is_plain_text().then(|| Self { has_features: Some(false), roles, names, ..Self::default() })
    }

    /// Whether the names are those of a lexicon. This applies only where no task is specified.
    pub fn declares_phones(&self) -> bool {
        self.has_features == Some(false)
    }

    pub fn get_name(&self, index: usize) -> Option<(ColumnKind, Precision)> {
        self.names.get(index).copied().flatten()
    }
}
