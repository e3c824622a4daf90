//! Parses and validates one record under a schema.

use crate::io::cell_heuristics::{
    is_blank, is_decimal, is_feature_list, is_feature_set, is_integer, is_number, is_phone,
};
use crate::io::decode::record::{Record, remove_inline_probabilities};
use crate::io::decode::typed_cells::{decode_boolean, format_cell_reference, is_non_text_cell};
use crate::io::error::{ParseErrorKind, check_symbol_count};
use crate::io::layout::Column;
use crate::io::limits::{MAX_FEATURE_BYTES, MAX_FEATURES};
use crate::io::options::ReadOptions;
use crate::io::origin::{is_origin_marker, is_pseudo_label_marker};
use crate::io::phones::split_phones;
use crate::io::query::Query;
use crate::io::schema::{ReadMode, Schema};
use crate::task::{Item, TaskSpec};

/// A parsed record.
pub struct Entry {
    pub line: usize,
    pub query: Query,
    /// The target cell, unnormalized. Empty if the record has none.
    pub target: String,
    /// Whether the origin marker is `model-labelled`.
    pub is_pseudo_labeled: bool,
    /// Whether the target was a `--missing-value` marker.
    pub is_marked_missing: bool,
    /// The probability that a lexicon gives this pronunciation, or else 1.
    pub probability: f32,
}

pub fn parse_entry(
    Record { line, cells }: Record,
    schema: &Schema,
    options: &ReadOptions,
) -> Result<Entry, ParseErrorKind> {
    let Schema { task, columns, .. } = schema;
    let cells = split_untabbed_entry(cells, schema);
    let probability = parse_probability(&cells, schema).unwrap_or(1.0);
    let mut cells = if schema.has_inline_probabilities { remove_inline_probabilities(cells) } else { cells };
    let mut is_marked_missing = false;
    for (column, cell) in cells.iter_mut().enumerate().filter(|&(column, _)| column != columns.source) {
        if options.is_missing_value(cell) {
            is_marked_missing |= columns.target == Some(column);
            cell.clear();
        } else if columns.features.contains(&column) && decode_boolean(cell) != cell {
            *cell = decode_boolean(cell).to_owned();
        }
    }
    let get_cell = |column: usize| cells.get(column).map_or("", String::as_str);
    let source = get_cell(columns.source);
    let mut target = columns.target.map_or("", get_cell);
    let format_feature_cell = |&column: &usize| match schema.qualifiers.iter().find(|(other, _)| *other == column) {
        Some((_, qualifier)) => format!("{qualifier}({})", get_cell(column)),
        None => get_cell(column).to_owned(),
    };
    let nonblank_columns = columns.features.iter().filter(|&&column| !is_blank(get_cell(column)));
    let mut features = nonblank_columns.map(format_feature_cell).collect::<Vec<_>>().join(";");
    // An unlabeled row may omit the target column, which shifts its features into that column.
    let has_shifted_features =
        is_feature_list(target) || (schema.mode != ReadMode::Gold && cells.len() == 2 && is_feature_set(target));
    if task.has_features && features.is_empty() && has_shifted_features {
        features = std::mem::take(&mut target).into();
    }
    for (column, cell) in cells.iter().enumerate() {
        check_cell(cell.trim(), (line, column), source, &features, schema)?;
    }
    if features.len() > MAX_FEATURE_BYTES {
        return Err(ParseErrorKind::TooManyFeatures);
    }
    let (item, target) = if task.has_phone_targets() {
        (Item::new(strip_variant_number(source), &features), strip_probabilities(target))
    } else {
        (Item::new(source, &features), target)
    };
    if options.is_inverted && schema.mode == ReadMode::Gold && is_blank(source) && features.is_empty() {
        // The target alone is an unlabeled item of the inverse task.
        check_item(&Item::new(target, ""), task.invert(), target)?;
    } else {
        check_item(&item, *task, source)?;
    }
    let is_pseudo_labeled =
        (0..cells.len()).any(|column| columns.get_role(column).is_none() && is_pseudo_label_marker(&cells[column]));
    Ok(Entry {
        line,
        target: target.into(),
        query: Query { item, source: source.into(), features },
        is_pseudo_labeled,
        is_marked_missing,
        probability,
    })
}

/// Fails if `item` lacks a field of `task`, has a surplus one, or exceeds a limit. Messages quote `source_text`.
pub fn check_item(item: &Item, task: TaskSpec, source_text: &str) -> Result<(), ParseErrorKind> {
    check_symbol_count(source_text, item.source.chars().count())?;
    match item.features.len() {
        _ if item.source.is_empty() => Err(ParseErrorKind::MissingSource),
        0 if task.has_features => Err(ParseErrorKind::MissingFeatures(source_text.into())),
        1.. if !task.has_features => {
            Err(ParseErrorKind::UnexpectedFeatures { source_text: source_text.into(), task: task.display_name })
        }
        feature_count if feature_count > MAX_FEATURES => Err(ParseErrorKind::TooManyFeatures),
        _ => Ok(()),
    }
}

/// Fails if `cell` indicates that its row does not follow `schema`. `source` and `features` are the row's.
fn check_cell(
    cell: &str,
    (line, column): (usize, usize),
    source: &str,
    features: &str,
    schema: &Schema,
) -> Result<(), ParseErrorKind> {
    let (has_features, is_gold) = (schema.task.has_features, schema.mode == ReadMode::Gold);
    let role = schema.columns.get_role(column);
    let is_ignored = role.is_none() || (role == Some(Column::Target) && !is_gold);
    let is_annotation = || {
        let is_count = is_integer(cell) && (column == 0 || !has_features);
        is_blank(cell) || is_decimal(cell) || is_count || cell.starts_with('#') || is_origin_marker(cell)
    };
    let is_unexpected = match role {
        None => {
            schema.first_strict_column.is_some_and(|first| column >= first)
                && !is_annotation()
                && !is_label(cell, schema)
        }
        // Without quotes, the `N;PL` of `kala;N;PL` would be parsed as a form and a feature.
        Some(Column::Target) => {
            schema.is_unnamed_csv && has_features && is_feature_set(cell) && !is_feature_set(source)
        }
        Some(_) => false,
    };
    let is_misplaced = has_features && is_feature_list(cell) && !is_feature_set(features);
    match role {
        Some(_) if cell.contains('\n') => Err(ParseErrorKind::LineBreakInCell),
        _ if !is_ignored && is_non_text_cell(cell) => Err(ParseErrorKind::NonTextCell {
            reference: format_cell_reference(line, column),
            value: decode_boolean(cell).into(),
        }),
        None if schema.origin_column == Some(column) && !is_blank(cell) && !is_origin_marker(cell) => {
            Err(ParseErrorKind::InvalidOrigin(cell.into()))
        }
        _ if is_unexpected => Err(ParseErrorKind::UnexpectedCell(cell.into())),
        None | Some(Column::Source) if is_misplaced => Err(ParseErrorKind::MisplacedFeatures(cell.into())),
        Some(Column::Target) if is_misplaced && is_gold => Err(ParseErrorKind::MisplacedFeatures(cell.into())),
        _ => Ok(()),
    }
}

/// Whether an extra `cell` contains a word, and so cannot be a pronunciation in a lexicon with spaced phones.
fn is_label(cell: &str, schema: &Schema) -> bool {
    let is_word = |token: &str| split_phones(token).len() > 2 && !schema.phone_inventory.contains(token);
    !schema.phone_inventory.is_empty() && !schema.is_unnamed_csv && cell.split_whitespace().any(is_word)
}

/// Splits a single cell that holds a word and its phones, in a lexicon whose other rows have tabs.
fn split_untabbed_entry(cells: Vec<String>, schema: &Schema) -> Vec<String> {
    let [cell] = &cells[..] else { return cells };
    let Some((word, rest)) = cell.trim().split_once(char::is_whitespace) else { return cells };
    let phones: Vec<&str> = rest.split_whitespace().filter(|token| !is_decimal(token)).collect();
    let is_entry = !schema.phone_inventory.is_empty()
        && (schema.columns.source, schema.columns.target) == (0, Some(1))
        && !phones.iter().all(|token| is_integer(token))
        && phones.iter().all(|&token| is_phone(token) || schema.phone_inventory.contains(token));
    if !is_entry {
        return cells;
    }
    let probability = rest.split_whitespace().next().filter(|token| is_decimal(token));
    vec![word.into(), probability.into_iter().chain(phones).collect::<Vec<_>>().join(" ")]
}

/// Reads the column named `probability`, or else a decimal at the start of the second cell.
fn parse_probability(cells: &[String], schema: &Schema) -> Option<f32> {
    let text = match schema.probability_column {
        _ if !schema.task.has_phone_targets() => None,
        Some(column) => Some(cells.get(column)?.trim()).filter(|cell| is_number(cell)),
        None => cells.get(1)?.split_whitespace().next().filter(|token| is_decimal(token)),
    };
    text?.replace(',', ".").parse().ok()
}

fn strip_probabilities(mut phones: &str) -> &str {
    while let Some((_, rest)) = phones.trim_start().split_once(' ').filter(|(token, _)| is_decimal(token)) {
        phones = rest;
    }
    phones
}

/// Strips the suffix with which dictionaries number pronunciation variants, as in `read(2)`.
fn strip_variant_number(word: &str) -> &str {
    let parts = word.trim_end().strip_suffix(')').and_then(|prefix| prefix.rsplit_once('('));
    parts.filter(|(word, number)| !is_blank(word) && is_integer(number)).map_or(word, |(word, _)| word)
}
