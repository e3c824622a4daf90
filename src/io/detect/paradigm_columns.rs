//! Decides whether a file is a paradigm table, and assigns a role to each of its columns.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use unicode_normalization::UnicodeNormalization;

use super::header::{ColumnKind, Precision, parse_name};
use super::hints::Hints;
use super::paradigm_header::{ColumnLabels, assign_labels, find_header_rows, is_cell_label, rank_lemma_name};
use crate::io::cell_heuristics::{has_several_features, is_feature_set, is_majority, is_missing_form, is_number};
use crate::io::decode::merged_ranges::MergedRange;
use crate::io::decode::record::Record;
use crate::io::decode::typed_cells::format_column_name;
use crate::io::error::ParseErrorKind;
use crate::io::grammar_terms::{has_only_terms, is_inflectional_label, split_words};
use crate::io::layout::Column;
use crate::io::limits::MAX_SYMBOLS;
use crate::io::origin::is_pseudo_label_marker;
use crate::io::prediction_list::{compute_cell_key, parse_entries};
use crate::task::parse_features;

/// The number of values of a column that are inspected.
const SAMPLE_VALUE_COUNT: usize = 40;

/// A label with one of these words, or its plural, describes an entry rather than naming a paradigm cell.
const ANNOTATION_WORDS: &str = "meaning gloss glosse translation definition english note comment remark source example \
    ipa pronunciation transcription phonetic audio recording speaker consultant page ref reference id date etymology \
    cognate frequency checked status suffix prefix ending pattern segmentation origin confidence";

/// How the columns of a paradigm table map to rows. Columns are identified by zero-based index.
pub struct ParadigmSchema {
    /// The indices of the header's rows among the records.
    pub header_rows: Range<usize>,
    pub lemma_column: usize,
    /// The columns of forms, each with the text of its features.
    pub cell_columns: Vec<(usize, String)>,
    /// The columns whose value is a feature of the whole row, such as a class.
    pub feature_columns: Vec<FeatureColumn>,
    /// The `model-labelled` columns.
    pub prediction_columns: Vec<usize>,
    /// The names of the other columns.
    pub ignored_names: Vec<String>,
}

pub struct FeatureColumn {
    pub index: usize,
    pub name: String,
    pub kind: FeatureKind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum FeatureKind {
    PartOfSpeech,
    /// A declension or a conjugation.
    InflectionClass,
    /// Another property of the lemma, such as its gender.
    Lexical,
    /// A category such as tense, in which the rows of one lemma differ.
    Inflectional,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Lemma,
    Cell,
    Feature(FeatureKind),
    Predictions,
    Ignored,
    /// The label is unknown, so the values and the neighboring columns decide.
    Undecided,
}

struct TableColumn<'a> {
    labels: ColumnLabels,
    /// The first values that are not missing, each with its record.
    values: Vec<(&'a Record, &'a str)>,
}

impl TableColumn<'_> {
    /// Whether most values resemble the value of `lemma_column` in their rows.
    fn resembles_column(&self, lemma_column: usize) -> bool {
        let pairs = self.values.iter().filter_map(|&(record, value)| Some((record.get_value(lemma_column)?, value)));
        is_majority(pairs, |(lemma, value)| could_be_form(lemma, value))
    }

    /// Whether the values are features, as in a file with one row for each form.
    fn has_feature_values(&self, hints: &Hints) -> bool {
        let is_known = |value| hints.options.conventions.as_ref().is_some_and(|known| known.has_features(value));
        let is_code = |value: &str| has_several_features(value) && !value.contains(' ');
        is_majority(&self.values, |&(_, value)| has_only_terms(value) || is_code(value) || is_known(value))
    }

    /// Whether the values are numbers or a few repeated ones, such as `yes` and `no`.
    fn is_categorical(&self) -> bool {
        let distinct_count = self.values.iter().map(|&(_, value)| value).collect::<HashSet<_>>().len();
        (self.values.len() > 3 && 2 * distinct_count <= self.values.len())
            || is_majority(&self.values, |&(_, value)| is_number(value))
    }

    /// Joins the labels, without a generic one such as `Forms`. The label of a tier in `nested_tiers` is nested.
    fn format_features(&self, nested_tiers: &HashSet<usize>) -> String {
        let is_generic = |label: &str| {
            matches!(parse_name(label), Some((ColumnKind::Form, _))) && !label.contains(|c: char| c.is_ascii_digit())
        };
        let labels = self.labels.tiers.iter().filter(|(_, label)| self.labels.tiers.len() == 1 || !is_generic(label));
        let format_label = |(tier, label): &(usize, String)| match nested_tiers.contains(tier) {
            true => format!("header{}({label})", tier + 1),
            false => label.clone(),
        };
        labels.map(format_label).collect::<Vec<_>>().join(";")
    }

    /// Returns the role that the labels alone indicate.
    fn classify_labels(&self, hints: &Hints) -> Role {
        let name = self.labels.get_name();
        let has_word = |words: &str| {
            let is_listed = |word: &str| words.split_whitespace().any(|listed| listed == word);
            split_words(&name.to_lowercase())
                .any(|word| is_listed(word) || word.strip_suffix('s').is_some_and(is_listed))
        };
        // A term takes precedence in a gloss such as `3SG.REF`, but not in a phrase such as `Plural example`.
        let is_gloss = name.contains(['.', ';']) && !name.contains(' ') && !has_word("ipa");
        let is_annotation =
            has_word(ANNOTATION_WORDS) && !(is_inflectional_label(name) && (is_gloss || has_word("ref id")));
        match parse_name(name) {
            _ if is_pseudo_label_marker(name) => Role::Predictions,
            _ if name.is_empty() || is_annotation => Role::Ignored,
            Some((ColumnKind::Category, Precision::Synonym)) => Role::Feature(FeatureKind::PartOfSpeech),
            Some((ColumnKind::Category, _)) if has_word("gender animacy noun") => Role::Feature(FeatureKind::Lexical),
            Some((ColumnKind::Category, Precision::Ambiguous)) => Role::Feature(FeatureKind::InflectionClass),
            Some((ColumnKind::Category, _)) => Role::Feature(FeatureKind::Inflectional),
            _ if is_cell_label(name, hints) || has_several_features(name) => Role::Cell,
            Some((ColumnKind::Argument, _)) => Role::Feature(FeatureKind::Inflectional),
            Some((ColumnKind::Form, _)) | None
                if self.labels.tiers.iter().any(|(_, label)| is_cell_label(label, hints)) =>
            {
                if self.labels.starts_group { Role::Cell } else { Role::Undecided }
            }
            Some(_) => Role::Ignored,
            None => Role::Undecided,
        }
    }
}

/// Whether the first form of `cell` contains most letters of `lemma`, in their order.
fn could_be_form(lemma: &str, cell: &str) -> bool {
    const MAX_AFFIX_LENGTH: usize = 16;
    let list_letters = |text: &str| text.to_lowercase().nfd().filter(|c| c.is_alphanumeric()).collect::<Vec<_>>();
    let (lemma, form) = (list_letters(lemma), list_letters(cell.split(['/', ',', ';', '\n']).next().unwrap_or(cell)));
    if form.len() > lemma.len() + MAX_AFFIX_LENGTH || lemma.len() > MAX_SYMBOLS {
        return false;
    }
    let match_count = lemma.len().max(form.len()) - strsim::generic_levenshtein(&lemma, &form);
    5 * match_count >= 3 * lemma.len() && (match_count > 1 || lemma.iter().any(|c| !c.is_ascii()))
}

/// Returns `None` if `records`, the first of a file, are not a paradigm table. An error comes with its line number.
pub fn detect_paradigm_table(
    records: &[&Record],
    merged_ranges: &[MergedRange],
    hints: &Hints,
) -> Result<Option<ParadigmSchema>, (usize, ParseErrorKind)> {
    let user_columns = hints.options.columns.as_ref();
    if hints.excludes_features() || user_columns.is_some_and(|columns| !columns.has_several_forms()) {
        return Ok(None);
    }
    let Some(header_rows) = find_header_rows(records, hints).filter(|rows| rows.end < records.len()) else {
        return match records.first().filter(|_| user_columns.is_some()) {
            Some(record) => Err((record.line, ParseErrorKind::ParadigmTable)),
            None => check_orientation(records, hints).map(|()| None),
        };
    };
    let (header, data) = (&records[header_rows.clone()], &records[header_rows.end..]);
    let width = header.iter().map(|row| row.cells.len()).max().unwrap_or(0);
    let width = width.max(user_columns.map_or(0, |columns| columns.roles.len()));
    let sample_column = |(index, labels)| {
        let values = data.iter().filter_map(|&record| Some((record, record.get_value(index)?)));
        let values = values.filter(|(_, value)| !is_missing_form(value) && !hints.options.is_missing_value(value));
        TableColumn { labels, values: values.take(SAMPLE_VALUE_COUNT).collect() }
    };
    let columns = assign_labels(header, merged_ranges, width).into_iter().enumerate().map(sample_column).collect();
    match (TableDetector { columns, hints }).create_schema(header_rows) {
        Ok(None) => check_orientation(records, hints).map(|()| None),
        result => result.map_err(|kind| (header[header.len() - 1].line, kind)),
    }
}

/// Fails if the first column names paradigm cells, and the first row has the lemmas of the other columns.
fn check_orientation(records: &[&Record], hints: &Hints) -> Result<(), (usize, ParseErrorKind)> {
    let [first_row, rows @ ..] = &records[..records.len().min(SAMPLE_VALUE_COUNT)] else { return Ok(()) };
    let is_transposed_row = |row: &&Record| {
        let forms = row.iter_values().filter_map(|(column, form)| Some((first_row.get_value(column)?, form)));
        row.get_value(0).is_some_and(|label| is_cell_label(label, hints))
            && forms.filter(|&(lemma, form)| could_be_form(lemma, form)).count() > 1
    };
    let has_label = first_row.get_value(0).is_some_and(|label| is_cell_label(label, hints));
    if rows.len() > 1 && !has_label && is_majority(rows, is_transposed_row) {
        return Err((first_row.line, ParseErrorKind::TransposedParadigmTable));
    }
    Ok(())
}

struct TableDetector<'a> {
    columns: Vec<TableColumn<'a>>,
    hints: &'a Hints,
}

fn list_columns(roles: &[Role], role: Role) -> Vec<usize> {
    (0..roles.len()).filter(|&index| roles[index] == role).collect()
}

impl TableDetector<'_> {
    fn create_schema(&self, header_rows: Range<usize>) -> Result<Option<ParadigmSchema>, ParseErrorKind> {
        let mut roles: Vec<Role> = self.columns.iter().map(|column| column.classify_labels(self.hints)).collect();
        self.find_renamed_prediction_columns(&mut roles);
        let user_roles = self.hints.options.columns.as_ref().map_or(&[][..], |columns| &columns.roles);
        let user_lemma_column = user_roles.iter().position(|&role| role == Some(Column::Source));
        let Some(lemma_column) =
            user_lemma_column.map_or_else(|| self.find_lemma_column(&roles), |index| Ok(Some(index)))?
        else {
            return Ok(None);
        };
        roles[lemma_column] = Role::Lemma;
        let is_inflected: Vec<bool> = self.columns.iter().map(|column| column.resembles_column(lemma_column)).collect();
        for (index, column) in self.columns.iter().enumerate() {
            roles[index] = match (user_roles.get(index), roles[index]) {
                (_, role @ (Role::Lemma | Role::Predictions))
                | (Some(Some(Column::Features)), role @ Role::Feature(_)) => role,
                (Some(Some(Column::Features)), _) => Role::Feature(FeatureKind::Lexical),
                (Some(Some(_)), _) => Role::Cell,
                (Some(None), _) => Role::Ignored,
                // `POS` may be the positive degree, and `Class 2` a cell of agreement.
                (None, Role::Feature(_)) if is_inflected[index] => Role::Cell,
                (None, Role::Feature(_)) if column.values.is_empty() && self.is_agreement_label(index) => {
                    Role::Undecided
                }
                (None, Role::Cell | Role::Undecided)
                    if !is_inflected[index] && (column.is_categorical() || column.has_feature_values(self.hints)) =>
                {
                    Role::Ignored
                }
                (None, role) => role,
            };
        }
        if user_roles.is_empty() && !self.is_paradigm_table(&roles, lemma_column, &is_inflected) {
            return Ok(None);
        }
        self.resolve_undecided_columns(&mut roles, &is_inflected)?;
        let get_name = |index: usize| self.columns[index].labels.get_name().to_owned();
        let create_feature_column = |(index, role): (usize, &Role)| match *role {
            Role::Feature(kind) => Some(FeatureColumn { index, name: get_name(index), kind }),
            _ => None,
        };
        let ignored_columns = list_columns(&roles, Role::Ignored).into_iter();
        Ok(Some(ParadigmSchema {
            header_rows,
            lemma_column,
            cell_columns: self.label_cell_columns(&list_columns(&roles, Role::Cell))?,
            feature_columns: roles.iter().enumerate().filter_map(create_feature_column).collect(),
            prediction_columns: list_columns(&roles, Role::Predictions),
            ignored_names: ignored_columns
                .filter(|&index| !self.columns[index].values.is_empty())
                .map(get_name)
                .collect(),
        }))
    }

    fn is_agreement_label(&self, index: usize) -> bool {
        self.columns[index].labels.get_name().contains(|c: char| c.is_ascii_digit())
    }

    /// Without this, renaming the column would turn every prediction into gold.
    fn find_renamed_prediction_columns(&self, roles: &mut [Role]) {
        let cell_keys: HashSet<_> =
            self.columns.iter().map(|column| compute_cell_key(&column.format_features(&HashSet::new()))).collect();
        let is_list = |&(record, value): &(&Record, &str)| {
            let entries = parse_entries(value).unwrap_or_default();
            entries.first().is_some_and(|(label, _)| cell_keys.contains(&compute_cell_key(label)))
                && entries.iter().any(|&(_, form)| record.iter_values().any(|(_, cell)| cell == form))
        };
        for (column, role) in self.columns.iter().zip(roles) {
            if is_majority(&column.values, is_list) {
                *role = Role::Predictions;
            }
        }
    }

    /// Takes the column that is named as lemmas, or else the first of unknown name that the forms resemble.
    fn find_lemma_column(&self, roles: &[Role]) -> Result<Option<usize>, ParseErrorKind> {
        let rank_column = |(index, column): (usize, &TableColumn)| {
            let rank = rank_lemma_name(column.labels.get_name()).filter(|_| !column.values.is_empty())?;
            Some((rank, index))
        };
        if let Some((_, index)) = self.columns.iter().enumerate().filter_map(rank_column).min() {
            return Ok(Some(index));
        }
        let labeled_columns = list_columns(roles, Role::Cell).into_iter().map(|index| &self.columns[index]);
        let form_columns: Vec<_> = labeled_columns.filter(|column| !column.values.is_empty()).collect();
        // Features beneath features are data rows, in a file without a header.
        if form_columns.iter().any(|column| column.has_feature_values(self.hints)) {
            return Ok(None);
        }
        let is_lemma_column = |&index: &usize| {
            let column = &self.columns[index];
            (roles[index] == Role::Undecided || column.labels.tiers.is_empty())
                && !is_majority(&column.values, |&(_, value)| is_number(value))
                && !column.values.is_empty()
                && (form_columns.is_empty() || form_columns.iter().any(|forms| forms.resembles_column(index)))
        };
        match (0..roles.len()).find(is_lemma_column) {
            None if form_columns.iter().filter(|column| !column.is_categorical()).count() > 1 => {
                Err(ParseErrorKind::MissingLemmaColumn)
            }
            index => Ok(index),
        }
    }

    /// Two labeled cells suffice. Otherwise no column may be one that a file with a row for each form has.
    fn is_paradigm_table(&self, roles: &[Role], lemma_column: usize, is_inflected: &[bool]) -> bool {
        let ignored_columns = || list_columns(roles, Role::Ignored).into_iter().map(|index| &self.columns[index]);
        let has_long_format_name = ignored_columns()
            .filter_map(|column| parse_name(column.labels.get_name()))
            .any(|name| matches!(name, (ColumnKind::Form | ColumnKind::Word | ColumnKind::Features, _)));
        let has_long_format_column =
            has_long_format_name || ignored_columns().any(|column| column.has_feature_values(self.hints));
        let count_inflected = |role| list_columns(roles, role).into_iter().filter(|&index| is_inflected[index]).count();
        let (labeled_count, unlabeled_count) = (count_inflected(Role::Cell), count_inflected(Role::Undecided));
        let has_lemma_name = rank_lemma_name(self.columns[lemma_column].labels.get_name())
            .is_some_and(|rank| rank != Precision::Ambiguous);
        let has_inflectional_column = roles.contains(&Role::Feature(FeatureKind::Inflectional));
        let has_several_cells = list_columns(roles, Role::Cell).len() > 1;
        let are_labels_conclusive =
            has_several_cells && !has_long_format_name && (has_lemma_name || !has_long_format_column);
        if are_labels_conclusive {
            true
        } else if has_long_format_column {
            labeled_count > 1
        } else if has_lemma_name && !has_inflectional_column {
            unlabeled_count > 1 || (labeled_count == 1 && roles.len() > 2)
        } else {
            labeled_count + unlabeled_count > 2
        }
    }

    /// A column of unknown label holds forms if its values resemble the lemmas, or if it is empty and among the forms.
    fn resolve_undecided_columns(&self, roles: &mut [Role], is_inflected: &[bool]) -> Result<(), ParseErrorKind> {
        let undecided = list_columns(roles, Role::Undecided);
        let (inflected, others): (Vec<usize>, Vec<usize>) = undecided.iter().partition(|&&index| is_inflected[index]);
        let labeled_count = list_columns(roles, Role::Cell).len();
        let create_error = |index: usize| ParseErrorKind::AmbiguousTableColumn {
            reference: format_column_name(index),
            name: self.columns[index].labels.get_name().into(),
        };
        for &index in &inflected {
            let adjoins_cell = |indices: &mut dyn Iterator<Item = usize>| {
                indices.map(|other| roles[other]).find(|&role| role != Role::Undecided) == Some(Role::Cell)
            };
            let is_adjacent = adjoins_cell(&mut (0..index).rev()) || adjoins_cell(&mut (index + 1..roles.len()));
            // Among grammatical terms, an ordinary word may label a translation into a related language.
            let has_term = |(_, label): &(usize, String)| is_cell_label(label, self.hints) || is_feature_set(label);
            let is_plausible = is_adjacent && self.columns[index].labels.tiers.iter().any(has_term);
            if !is_plausible && inflected.len() < labeled_count {
                return Err(create_error(index));
            }
            roles[index] = Role::Cell;
        }
        let cell_columns = list_columns(roles, Role::Cell);
        let block = cell_columns.first().copied().unwrap_or(0)..cell_columns.last().copied().unwrap_or(0);
        for index in others {
            let column = &self.columns[index];
            let shares_group = index > 0 && roles[index - 1] == Role::Cell && column.labels.tiers.len() > 1;
            roles[index] = match (column.values.is_empty(), block.contains(&index)) {
                (false, true) => return Err(create_error(index)),
                (true, is_in_block) if is_in_block || shares_group => Role::Cell,
                _ => Role::Ignored,
            };
        }
        Ok(())
    }

    /// Returns the features of each of `indices`. Fails unless they identify its column.
    fn label_cell_columns(&self, indices: &[usize]) -> Result<Vec<(usize, String)>, ParseErrorKind> {
        self.check_group_alignment(indices)?;
        // With subjects above objects, 1SG over 2SG must differ from 2SG over 1SG.
        let (mut first_tiers, mut nested_tiers) = (HashMap::new(), HashSet::new());
        let full_columns =
            indices.iter().map(|&index| &self.columns[index].labels.tiers).filter(|tiers| tiers.len() > 1);
        for (tier, label) in full_columns.flatten() {
            let first_tier = *first_tiers.entry(label).or_insert(*tier);
            nested_tiers.extend((first_tier != *tier).then_some(first_tier.max(*tier)));
        }
        let mut first_columns = HashMap::new();
        let label_column = |&index: &usize| {
            let label = self.columns[index].format_features(&nested_tiers);
            let features = parse_features(&label);
            if features.is_empty() {
                return Err(ParseErrorKind::UnlabeledTableColumn(format_column_name(index)));
            }
            match first_columns.insert(features, index) {
                Some(other) => Err(ParseErrorKind::DuplicateTableColumn {
                    references: [other, index].map(format_column_name).join(" and "),
                    label,
                }),
                None => Ok((index, label)),
            }
        };
        indices.iter().map(label_column).collect()
    }

    /// Fails if upper labels are centered over their groups without being merged, so that the first column has none.
    fn check_group_alignment(&self, indices: &[usize]) -> Result<(), ParseErrorKind> {
        let mut labels = indices.iter().map(|&index| &self.columns[index].labels);
        let Some(first) = labels.next().filter(|first| first.tiers.len() == 1) else { return Ok(()) };
        match labels.find(|other| other.get_name() == first.get_name()) {
            Some(other) if other.tiers.len() > 1 && !other.starts_group => {
                Err(ParseErrorKind::MisalignedHeader(other.tiers[0].1.clone()))
            }
            _ => Ok(()),
        }
    }
}
