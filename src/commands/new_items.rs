//! Collects items without a gold answer, for `augment` and `suggest`.

use std::collections::HashMap;
use std::path::Path;

use super::files::FileOptions;
use crate::augment::{Paradigms, filter_new_items, recombine};
use crate::error::{Error, Result};
use crate::inference::TrainedRun;
use crate::io::Query;
use crate::progress::Observer;
use crate::rng::RngStream;
use crate::task::{Item, Row};

/// Returns up to `max_count` new items that satisfy `is_eligible`: those of the input file, or else the run's own.
pub fn collect_new_items(
    run: &TrainedRun,
    files: &FileOptions,
    max_count: usize,
    observe: Observer,
    is_eligible: impl Fn(&Item) -> bool,
) -> Result<Vec<Query>> {
    let (queries, gold) = (run.read_unlabeled(files.input, &files.reading, observe)?, run.directory.read_gold()?);
    let queries = expand_paradigms(run, queries, &gold.train, files.input.unwrap_or(&run.directory.path))?;
    let known: Vec<&Item> = gold.train.iter().map(|row| &row.item).filter(|_| files.input.is_none()).collect();
    let rng = &mut run.directory.get_seed().create_rng(RngStream::Unlabeled, 0);
    let recombined = recombine(&known, max_count.saturating_add(known.len()), rng);
    let (items, vocabulary) =
        (queries.iter().map(|query| query.item.clone()).chain(recombined), &run.predictor.vocabulary);
    let items: Vec<Item> =
        filter_new_items(items, gold.iter_rows(), vocabulary).filter(is_eligible).take(max_count).collect();
    if items.is_empty() {
        return Err(Error::NoNewItems);
    }
    // An item keeps the spelling of its first occurrence in the input.
    let queries_by_item: HashMap<Item, &Query> =
        queries.iter().rev().map(|query| (vocabulary.normalize_item(&query.item), query)).collect();
    let to_query = |item| queries_by_item.get(item).map_or_else(|| run.format_item(item), |&query| query.clone());
    Ok(items.iter().map(to_query).collect())
}

/// Replaces each query that is only a lemma and its word class with the cells of its paradigm. `path` is for errors.
fn expand_paradigms(run: &TrainedRun, queries: Vec<Query>, training_rows: &[Row], path: &Path) -> Result<Vec<Query>> {
    if !run.predictor.get_task().has_features || queries.is_empty() {
        return Ok(queries);
    }
    let paradigms = Paradigms::infer(&training_rows.iter().map(|row| &row.item).collect::<Vec<_>>());
    let mut expanded = Vec::new();
    for query in queries {
        if !paradigms.is_paradigm_name(&query.item) {
            expanded.push(query);
            continue;
        }
        let create_error =
            |cause| Error::Paradigm { path: path.into(), line: None, lemma: query.source.clone(), cause };
        for &cell in paradigms.get_cells(&[&query.item]).map_err(create_error)? {
            let item = Item { source: query.item.source.clone(), features: cell.clone() };
            expanded.push(Query { source: query.source.clone(), ..run.format_item(&item) });
        }
    }
    Ok(expanded)
}
