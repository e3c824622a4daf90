//! `wordchoir suggest`: active learning. Selects items that are uncertain, representative, and unlike each other.

use std::collections::HashMap;

use super::files::FileOptions;
use super::new_items::collect_new_items;
use crate::augment::get_part_of_speech;
use crate::error::Result;
use crate::inference::TrainedRun;
use crate::progress::Observer;
use crate::task::Item;

/// The selection considers at least this many items, if they exist.
const MIN_CANDIDATE_COUNT: usize = 10_000;

/// A property that items share. Labeling one item is informative about the others that have it.
#[derive(PartialEq, Eq, Hash)]
enum Property<'a> {
    Source(&'a str),
    FeatureSet(&'a [String]),
    /// The part of speech, and the last characters of the lemma.
    Suffix(Option<&'a str>, &'a str),
    Bigram(&'a str),
}

/// Writes up to `max_count` items with empty targets, the most informative first, and returns their number.
pub fn suggest_items(run: &TrainedRun, files: &FileOptions, max_count: usize, observe: Observer) -> Result<usize> {
    let (mut writer, predictor) = (files.create_writer(run, &[])?, &run.predictor);
    // An unseen feature is worth asking about. A word with an unseen character, in a word list, is probably foreign.
    let is_eligible = |item: &Item| predictor.get_task().has_features || predictor.vocabulary.covers_item(item);
    let queries = collect_new_items(run, files, MIN_CANDIDATE_COUNT.max(5 * max_count), observe, is_eligible)?;
    let items: Vec<Item> = queries.iter().map(|query| query.item.clone()).collect();
    let uncertainties: Vec<f32> =
        predictor.predict_best(&items)?.iter().map(|answer| 1.0 - answer.probability).collect();
    let selected_indices = select_items(&items, &uncertainties, max_count);
    for &index in &selected_indices {
        writer.write_prediction(&queries[index], "", &[])?;
    }
    writer.finish()?;
    Ok(selected_indices.len())
}

fn list_properties(item: &Item) -> Vec<Property<'_>> {
    let Item { source, features } = item;
    let boundaries: Vec<usize> = source.char_indices().map(|(offset, _)| offset).chain([source.len()]).collect();
    if features.is_empty() {
        let windows = boundaries.windows(boundaries.len().min(3));
        return windows.map(|window| Property::Bigram(&source[window[0]..window[window.len() - 1]])).collect();
    }
    let get_suffix = |length: usize| {
        Property::Suffix(get_part_of_speech(item), &source[boundaries[boundaries.len().saturating_sub(length + 1)]..])
    };
    vec![Property::Source(source), Property::FeatureSet(features), get_suffix(2), get_suffix(3)]
}

/// Selects greedily. An item's score is its uncertainty times the geometric mean of its properties' weights, since
/// uncertainty alone selects outliers, which help no more than random items. A property's weight is the total
/// uncertainty of the items that have it, divided by (1 + the number of those already selected)².
fn select_items(items: &[Item], uncertainties: &[f32], max_count: usize) -> Vec<usize> {
    let mut property_ids = HashMap::new();
    let mut intern = |property| {
        let next_id = property_ids.len();
        *property_ids.entry(property).or_insert(next_id)
    };
    let properties: Vec<Vec<usize>> =
        items.iter().map(|item| list_properties(item).into_iter().map(&mut intern).collect()).collect();
    let (mut total_uncertainties, mut selected_counts) =
        (vec![0f32; property_ids.len()], vec![0f32; property_ids.len()]);
    for (ids, uncertainty) in properties.iter().zip(uncertainties) {
        ids.iter().for_each(|&id| total_uncertainties[id] += uncertainty);
    }
    let mut log_weights: Vec<f32> = total_uncertainties.iter().map(|total| total.ln()).collect();
    let mut remaining: Vec<(usize, f32)> =
        uncertainties.iter().map(|uncertainty| uncertainty.ln()).enumerate().collect();
    let mut selected_indices = Vec::new();
    while selected_indices.len() < max_count.min(items.len()) {
        let compute_log_score = |&(index, log_uncertainty): &(usize, f32)| {
            let ids = &properties[index];
            log_uncertainty + ids.iter().map(|&id| log_weights[id]).sum::<f32>() / ids.len() as f32
        };
        let best = remaining.iter().map(compute_log_score).enumerate().max_by(|a, b| a.1.total_cmp(&b.1));
        let (index, _) = remaining.swap_remove(best.expect("an item remains").0);
        for &id in &properties[index] {
            selected_counts[id] += 1.0;
            log_weights[id] = (total_uncertainties[id] / (1.0 + selected_counts[id]).powi(2)).ln();
        }
        selected_indices.push(index);
    }
    selected_indices
}

#[test]
fn representative_items_precede_outliers_and_near_duplicates() {
    let items = [
        ("odd", "N;DU"),
        ("aing", "V;PST"),
        ("bing", "V;PST"),
        ("cing", "V;PST"),
        ("dest", "N;PL"),
        ("fest", "N;PL"),
        ("sure", "N;SG"),
    ];
    let items = items.map(|(lemma, features)| Item::new(lemma, features));
    assert_eq!(select_items(&items, &[0.9, 0.82, 0.81, 0.8, 0.81, 0.8, 0.01], 9), [1, 4, 0, 2, 5, 3, 6]);
}
