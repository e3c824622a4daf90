//! Completes paradigms in memory, given lemmas with their parts of speech and any known forms.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use super::cells::{CellFiller, CellForms};
use super::known_features::KnownFeatures;
use crate::augment::{Paradigms, get_part_of_speech};
use crate::commands::files::CHUNK_SIZE;
use crate::commands::grouping::group_in_order;
use crate::error::{Error, Result};
use crate::inference::TrainedRun;
use crate::io::{ParadigmRow, Query};
use crate::task::{Item, Row, TaskSpec};

#[derive(Clone, Copy, Debug, Default)]
pub struct FillCounts {
    pub paradigm_count: usize,
    /// The forms that were given, in the input or to the run.
    pub gold_count: usize,
    pub predicted_count: usize,
    /// The forms of the input that were marked as model-labelled, and so were predicted again.
    pub replaced_count: usize,
}

/// One form of a completed paradigm.
#[derive(Clone, Debug)]
pub struct FilledForm {
    pub query: Query,
    pub form: String,
    /// The confidence of a prediction. `None` for a gold form.
    pub probability: Option<f32>,
}

/// Fails unless the run inflects lemmas.
pub fn check_task(run: &TrainedRun) -> Result<()> {
    let task = run.predictor.get_task();
    if !task.has_features {
        return Err(Error::WrongTask { found: task.display_name, expected: TaskSpec::INFLECTION.display_name });
    }
    Ok(())
}

/// Passes every form of each lemma of `rows`, or else of the training rows, to `emit_form`, one paradigm after another.
/// `path` only names the input in error messages.
pub fn complete_paradigms(
    run: &TrainedRun,
    rows: Option<Vec<ParadigmRow>>,
    path: &Path,
    emit_form: &mut dyn FnMut(FilledForm) -> Result<()>,
) -> Result<FillCounts> {
    check_task(run)?;
    let gold = run.directory.read_gold()?;
    let to_input_row = |row: &Row| ParadigmRow {
        line: 0,
        query: run.format_item(&row.item),
        form: Some(row.target.clone()),
        is_pseudo_labeled: false,
        is_defective: false,
    };
    let mut rows = rows.unwrap_or_else(|| gold.train.iter().map(to_input_row).collect());
    let known_features = KnownFeatures::new(gold.iter_rows().chain(&gold.pseudo_labeled));
    for Query { item, features, .. } in rows.iter_mut().map(|row| &mut row.query) {
        *item = run.predictor.vocabulary.normalize_item(item);
        let translated = known_features.translate_features(&item.features);
        if translated != item.features {
            item.features = translated;
            *features = run.format_item(item).features;
        }
    }
    let paradigms = Paradigms::infer(&gold.train.iter().map(|row| &row.item).collect::<Vec<_>>());
    let lemmas = group_in_order(rows, |ParadigmRow { query: Query { item, .. }, .. }| {
        (item.source.clone(), paradigms.word_classes.get_class(item))
    });
    lemmas.iter().try_for_each(|rows| check_features(rows, &known_features, path))?;
    let cells = lemmas.iter().map(|rows| list_cells(rows, &paradigms, path)).collect::<Result<Vec<_>>>()?;

    let mut given_forms: HashMap<&Item, Vec<FilledForm>> = HashMap::new();
    let mut given_rows = Vec::new();
    for (query, form) in lemmas.iter().flatten().filter_map(|row| Some((&row.query, row.form.clone()?))) {
        given_rows.push(Row { item: query.item.clone(), target: form.clone() });
        given_forms.entry(&query.item).or_default().push(FilledForm { query: query.clone(), form, probability: None });
    }
    let filler = CellFiller::new(run, &given_rows)?;

    let replaced_count = lemmas.iter().flatten().filter(|row| row.is_pseudo_labeled).count();
    let mut counts = FillCounts { paradigm_count: lemmas.len(), replaced_count, ..FillCounts::default() };
    let queries = lemmas.iter().zip(cells).flat_map(|(rows, cells)| {
        // A cell that the input lists keeps its notation.
        let listed: HashMap<_, _> = rows.iter().map(|row| (&row.query.item.features, &row.query)).collect();
        let Query { source, item, .. } = &rows[0].query;
        cells.into_iter().map(move |features| match listed.get(features) {
            Some(&query) => query.clone(),
            None => {
                let item = Item { source: item.source.clone(), features: features.clone() };
                Query { source: source.clone(), ..run.format_item(&item) }
            }
        })
    });
    let mut queries = queries.peekable();
    while queries.peek().is_some() {
        let chunk: Vec<Query> = queries.by_ref().take(CHUNK_SIZE).collect();
        let empty_items = chunk.iter().map(|query| &query.item).filter(|item| !given_forms.contains_key(item));
        let mut filled_cells = filler.fill_cells(&empty_items.cloned().collect::<Vec<_>>(), 1)?.into_iter();
        for query in chunk {
            let forms = match given_forms.get(&query.item) {
                Some(forms) => forms.clone(),
                None => filled_cells.next().map(|cell| list_forms(&query, cell)).unwrap_or_default(),
            };
            for form in forms {
                *if form.probability.is_some() { &mut counts.predicted_count } else { &mut counts.gold_count } += 1;
                emit_form(form)?;
            }
        }
    }
    Ok(counts)
}

/// Returns every gold form of `cell`, or else its best prediction.
fn list_forms(query: &Query, cell: CellForms) -> Vec<FilledForm> {
    let create_form = |form, probability| FilledForm { query: query.clone(), form, probability };
    match cell {
        CellForms::Gold(forms) => forms.into_iter().map(|form| create_form(form, None)).collect(),
        CellForms::Predicted(answers) => {
            answers.into_iter().take(1).map(|answer| create_form(answer.target, Some(answer.probability))).collect()
        }
    }
}

/// Fails at the first unknown feature of one lemma's `rows`, unless it names a new cell. It does if the lemma has a given
/// form, and the row does not resemble a known cell that the lemma's rows lack.
fn check_features(rows: &[ParadigmRow], known: &KnownFeatures, path: &Path) -> Result<()> {
    let is_unlisted = |cell: Vec<String>| rows.iter().all(|row| row.query.item.features != cell);
    for row in rows {
        let features = &row.query.item.features;
        let Some(cause) = features.iter().find_map(|feature| known.check_feature(feature).err()) else { continue };
        if rows.iter().all(|row| row.form.is_none()) || known.correct_spelling(features).is_some_and(is_unlisted) {
            return Err(cause.at_line(path, row.line).into());
        }
    }
    Ok(())
}

/// The feature sets of one lemma's paradigm that are not defective, and any other cells that its `rows` list.
fn list_cells<'a>(
    rows: &'a [ParadigmRow],
    paradigms: &Paradigms<'a>,
    path: &Path,
) -> Result<BTreeSet<&'a Vec<String>>> {
    let items: Vec<&Item> = rows.iter().map(|row| &row.query.item).collect();
    let create_error = |cause| Error::Paradigm {
        path: path.into(),
        line: Some(rows[0].line),
        lemma: rows[0].query.source.clone(),
        cause,
    };
    let mut cells: BTreeSet<&Vec<String>> =
        paradigms.get_cells(&items).map_err(create_error)?.iter().copied().collect();
    // Without a recognized part of speech, the features of the rows that have no form select the cells.
    let filters: BTreeSet<&Vec<String>> =
        rows.iter().filter(|row| row.form.is_none()).map(|row| &row.query.item.features).collect();
    if get_part_of_speech(items[0]).is_none() && !filters.is_empty() {
        cells.retain(|cell| {
            filters.contains(cell) || filters.iter().any(|filter| filter.iter().all(|feature| cell.contains(feature)))
        });
    }
    if cells.is_empty() && rows.iter().all(|row| row.form.is_none()) {
        return Err(create_error("no training row has these features".into()));
    }
    // A row without a form whose features are part of a cell names the paradigm, unless it is in a list of cells.
    let list_given = || rows.iter().filter(|row| row.form.is_some()).map(|row| &row.query.item.features);
    let is_cell_list = get_part_of_speech(items[0]).is_some()
        && (cells.is_empty() || filters.iter().any(|filter| cells.contains(filter)));
    let is_cell = |item: &&Item| {
        let mut known_cells = cells.iter().copied().chain(list_given());
        (is_cell_list && item.features.len() > 1 && !paradigms.is_paradigm_name(item))
            || !known_cells.any(|cell| item.features.iter().all(|feature| cell.contains(feature)))
    };
    let unlisted_items = items.iter().copied().filter(|item| !cells.contains(&item.features));
    let listed_cells: Vec<&Vec<String>> = unlisted_items.filter(is_cell).map(|item| &item.features).collect();
    cells.extend(listed_cells);
    for row in rows.iter().filter(|row| row.is_defective) {
        cells.remove(&row.query.item.features);
    }
    cells.extend(list_given());
    Ok(cells)
}
