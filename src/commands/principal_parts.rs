//! `wordchoir suggest --principal-parts`: the few cells of each lemma that best determine its other cells.

use std::collections::HashMap;

use super::files::FileOptions;
use super::fill::check_task;
use super::grouping::group_in_order;
use super::new_items::collect_new_items;
use crate::augment::get_part_of_speech;
use crate::dataset::{Input, KnownForms};
use crate::error::Result;
use crate::inference::TrainedRun;
use crate::progress::Observer;
use crate::train::TrainingSet;

/// Without an input file, the maximum number of empty cells of the training lemmas that are considered.
const MAX_GENERATED_ITEM_COUNT: usize = 100_000;

/// Writes up to `cell_count` cells of each lemma with empty forms, the most informative first, and returns their number.
pub fn suggest_principal_parts(
    run: &TrainedRun,
    files: &FileOptions,
    cell_count: usize,
    observe: Observer,
) -> Result<usize> {
    check_task(run)?;
    let (mut writer, vocabulary) = (files.create_writer(run, &[])?, &run.predictor.vocabulary);
    let known_forms = TrainingSet::encode(vocabulary, &run.directory.read_gold()?.train, []).index_known_forms();
    let max_item_count = if files.input.is_some() { usize::MAX } else { MAX_GENERATED_ITEM_COUNT };
    let queries = collect_new_items(run, files, max_item_count, observe, |_| true)?;
    let paradigms = group_in_order(&queries, |&query| (&query.item.source, get_part_of_speech(&query.item)));

    // Lemmas with the same empty cells get the same answer.
    let (mut selections, mut row_count) = (HashMap::new(), 0);
    for paradigm in paradigms {
        let cells: Vec<&Vec<String>> = paradigm.iter().map(|query| &query.item.features).collect();
        let selection = selections.entry(cells).or_insert_with(|| {
            let inputs: Vec<Input> = paradigm.iter().map(|query| vocabulary.encode_item(&query.item)).collect();
            select_cells(&known_forms, &inputs, cell_count)
        });
        selection.iter().try_for_each(|&index| writer.write_prediction(paradigm[index], "", &[]))?;
        row_count += selection.len();
    }
    writer.finish()?;
    Ok(row_count)
}

/// Greedily selects the indices of `inputs`, the empty cells of one lemma, that most raise the sum of each cell's
/// predictability from its best source.
fn select_cells(forms: &KnownForms, inputs: &[Input], cell_count: usize) -> Vec<usize> {
    let estimate_initially = |input: &Input| {
        let from_forms = forms.list_inputs(input, 1).into_iter().map(|(_, predictability)| predictability);
        from_forms.fold(forms.estimate_predictability(None, &input.features), f32::max)
    };
    let mut predictabilities: Vec<f32> = inputs.iter().map(estimate_initially).collect();
    let mut selected = Vec::new();
    while selected.len() < cell_count.min(inputs.len()) {
        let add_source = |source: usize| {
            let estimate = |(target, input): (usize, &Input)| match target == source {
                true => 1.0,
                false => forms
                    .estimate_predictability(Some(&inputs[source].features), &input.features)
                    .max(predictabilities[target]),
            };
            let estimates: Vec<f32> = inputs.iter().enumerate().map(estimate).collect();
            (source, estimates.iter().sum::<f32>(), estimates)
        };
        let candidates = (0..inputs.len()).rev().filter(|index| !selected.contains(index)).map(add_source);
        let (best, _, estimates) = candidates.max_by(|a, b| a.1.total_cmp(&b.1)).expect("a cell remains");
        selected.push(best);
        predictabilities = estimates;
    }
    selected
}

#[test]
fn one_cell_is_selected_from_each_group_of_mutually_predictable_cells() {
    use crate::dataset::Example;

    // Cell 0 follows from the lemma. Cells 1 and 2 share one unpredictable suffix, and cells 3 to 5 share another.
    let create_input = |lemma, cell| Input { source: vec![lemma], features: vec![cell] };
    let create_example = |lemma, cell: u32| {
        let suffix = [0, 100 + lemma, 100 + lemma, 200 + lemma, 200 + lemma, 200 + lemma][cell as usize];
        Example { input: create_input(lemma, cell), target: vec![lemma, suffix, cell] }
    };
    let examples = Vec::from_iter((10..20).flat_map(|lemma| (0..6).map(move |cell| create_example(lemma, cell))));
    let inputs = Vec::from_iter((0..6).map(|cell| create_input(99, cell)));
    let selected = select_cells(&KnownForms::new(&examples, 6), &inputs, 2);
    assert!((3..6).contains(&selected[0]) && (1..3).contains(&selected[1]), "{selected:?}");
}
