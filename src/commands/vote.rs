//! `wordchoir vote`: combines the prediction files of any systems.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

use super::files::check_outside_runs;
use crate::dataset::{Candidate, MIN_LOG_PROBABILITY};
use crate::ensemble::{CandidateSet, Combination, DevCandidates, Ensemble, SearchSettings, Selection, select_members};
use crate::error::{Error, Result};
use crate::eval::{GoldTargets, match_predictions, read_matching_predictions};
use crate::io::{
    Query, ReadOptions, Table, Writer, is_missing_form, read_predictions, read_predictions_without_layout, read_table,
};
use crate::recipe::RecipeRequest;
use crate::rng::{RngStream, Seed};
use crate::task::{Item, TaskSpec, normalize_whitespace};

#[derive(Clone, Debug, Default)]
pub struct VoteOptions {
    /// One for each system. A tie goes to the answer that occurs first.
    pub files: Vec<PathBuf>,
    /// With it, each system's vote is weighted by its dev accuracy.
    pub dev: Option<DevOptions>,
    /// Without it, standard output.
    pub output: Option<PathBuf>,
    /// Replace `output` if it exists with different contents.
    pub force: bool,
    pub reading: ReadOptions,
}

#[derive(Clone, Debug)]
pub struct DevOptions {
    pub gold: PathBuf,
    /// Each system's predictions for `gold`, in the order of [`VoteOptions::files`].
    pub predicted: Vec<PathBuf>,
    /// Whether to search for the subset of systems whose vote is most accurate.
    pub searches: bool,
    pub seed: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct SystemStats {
    pub dev_accuracy: Option<f64>,
    pub is_selected: bool,
    /// The number of rows for which it has no prediction, dev rows included.
    pub abstention_count: usize,
}

/// Writes the winning answer for each input, in the layout of the first file.
pub fn combine_files(options: &VoteOptions) -> Result<Vec<SystemStats>> {
    let VoteOptions { files, dev, output, force, reading } = options;
    if let Some(dev) = dev.as_ref().filter(|dev| dev.predicted.len() != files.len()) {
        return Err(Error::UnevenVote { file_count: files.len(), dev_file_count: dev.predicted.len() });
    }
    check_outside_runs(output.as_deref())?;
    let Some((first_path, other_paths)) = files.split_first() else { return Ok(Vec::new()) };
    let tables = read_tables(first_path, other_paths, reading)?;
    // The first file defines the rows, so only another file can reveal that it holds several predictions for one.
    for table in &tables[1..] {
        match_predictions(&table.rows.iter().map(|row| &row.item).collect::<Vec<_>>(), &tables[0])?;
    }
    let mut systems = match dev {
        Some(dev) => evaluate_systems(dev, reading, tables[0].layout.task)?,
        None => vec![SystemStats { dev_accuracy: None, is_selected: true, abstention_count: 0 }; files.len()],
    };

    let weights = systems.iter().map(|system| system.dev_accuracy.unwrap_or(100.0) as f32 / 100.0);
    let pool = Ensemble::new(weights, Combination::WeightedVote);
    let ensemble = pool.apply_mask(&systems.iter().map(|system| system.is_selected).collect::<Vec<_>>());
    let queries = merge_queries(&tables);
    let (candidate_sets, texts) =
        collect_candidates(&queries.iter().map(|query| &query.item).collect::<Vec<_>>(), &tables)?;
    let mut writer = Writer::create(output.as_deref(), *force, &tables[0].layout, &[])?;
    for ((query, candidates), texts) in queries.into_iter().zip(&candidate_sets).zip(texts) {
        let best = ensemble.find_best_target(candidates).or_else(|| pool.find_best_target(candidates));
        writer.write_prediction(query, best.map_or("", |index| texts[index]), &[])?;
    }
    writer.finish()?;
    for (index, system) in systems.iter_mut().enumerate() {
        system.abstention_count += count_abstentions(index, &candidate_sets);
    }
    Ok(systems)
}

/// Returns each item's candidates, and the text of each of their targets.
/// A target is a single symbol, numbered in order of first occurrence, which is therefore the tie order.
fn collect_candidates<'a>(items: &[&Item], tables: &'a [Table]) -> Result<(Vec<CandidateSet>, Vec<Vec<&'a str>>)> {
    let (mut candidate_sets, mut texts) =
        (vec![CandidateSet::default(); items.len()], vec![Vec::<&str>::new(); items.len()]);
    for table in tables {
        for ((candidates, texts), answer) in
            candidate_sets.iter_mut().zip(&mut texts).zip(match_predictions(items, table)?)
        {
            let create_candidate = |answer: &'a str| {
                let is_equal = |text: &&str| normalize_whitespace(text).nfd().eq(normalize_whitespace(answer).nfd());
                let index = texts.iter().position(is_equal).unwrap_or(texts.len());
                texts.extend((index == texts.len()).then_some(answer));
                Candidate { target: vec![index as u32], log_probability: MIN_LOG_PROBABILITY }
            };
            candidates
                .add_member(Vec::from_iter(answer.filter(|answer| !is_missing_form(answer)).map(create_candidate)));
        }
    }
    Ok((candidate_sets, texts))
}

fn count_abstentions(system: usize, candidate_sets: &[CandidateSet]) -> usize {
    candidate_sets.iter().filter(|candidates| candidates.get_proposals(system).is_empty()).count()
}

/// Scores each system on the dev file, and selects the systems that vote.
fn evaluate_systems(options: &DevOptions, reading: &ReadOptions, task: TaskSpec) -> Result<Vec<SystemStats>> {
    let gold = read_table(&options.gold, &ReadOptions { task: Some(task), ..reading.clone() })?;
    let tables = options
        .predicted
        .iter()
        .map(|path| Ok(read_matching_predictions(path, reading, &gold)?))
        .collect::<Result<Vec<_>>>()?;
    let items: Vec<&Item> = gold.rows.iter().map(|row| &row.item).collect();
    let (candidates, texts) = collect_candidates(&items, &tables)?;
    let answers = GoldTargets::new(task, &gold.rows);
    let check_texts =
        |(item, texts): (&&Item, Vec<&str>)| texts.iter().map(|text| answers.is_correct(item, text)).collect();
    let dev = DevCandidates {
        candidates,
        is_correct: items.iter().zip(texts).map(check_texts).collect(),
        ..DevCandidates::default()
    };
    let accuracies: Vec<f32> =
        (0..tables.len()).map(|system| dev.count_correct(system) as f32 / items.len() as f32).collect();

    let default_settings = RecipeRequest::load(task.default_recipe, Vec::new())?.resolve(task, 1)?.search;
    let settings = SearchSettings { max_member_count: tables.len(), ..default_settings };
    let selection = if options.searches { Selection::Search } else { Selection::All };
    let pool = Ensemble::new(accuracies.iter().copied(), Combination::WeightedVote);
    let rng = &mut Seed(options.seed).create_rng(RngStream::Search, 0);
    let voters = select_members(&pool, &dev, (selection, &settings), rng).ensemble.voters;
    let create_stats = |system: usize| SystemStats {
        dev_accuracy: Some(100.0 * f64::from(accuracies[system])),
        is_selected: voters.iter().any(|voter| voter.member == system),
        abstention_count: count_abstentions(system, &dev.candidates),
    };
    Ok((0..tables.len()).map(create_stats).collect())
}

/// The first file's rows, followed by those for any input that only a later file has.
fn merge_queries(tables: &[Table]) -> Vec<&Query> {
    let (mut queries, mut seen_items) = (Vec::new(), HashSet::new());
    for table in tables {
        queries.extend(table.queries.iter().filter(|query| !seen_items.contains(&query.item)));
        seen_items.extend(table.queries.iter().map(|query| &query.item));
    }
    queries
}

/// With no gold file to show whether lemmas or forms come first, takes the order under which the files share more inputs.
fn read_tables(first_path: &Path, other_paths: &[PathBuf], reading: &ReadOptions) -> Result<Vec<Table>> {
    let read_others = |first: Table| -> Result<Vec<Table>> {
        let others: Vec<_> = other_paths.iter().map(|path| read_matching_predictions(path, reading, &first)).collect();
        [Ok(first)].into_iter().chain(others).map(|table| Ok(table?)).collect()
    };
    let count_inputs =
        |tables: &Result<Vec<Table>>| tables.as_ref().map_or(usize::MAX, |tables| merge_queries(tables).len());
    let first = read_predictions_without_layout(first_path, reading)?;
    let (row_count, swapped_layout) = (first.rows.len(), first.layout.swap_source_and_target());
    let detected = read_others(first);
    if count_inputs(&detected) == row_count || !swapped_layout.task.has_features || reading.columns.is_some() {
        return detected;
    }
    let swapped = read_predictions(first_path, reading, &swapped_layout).map_err(Error::from).and_then(read_others);
    if count_inputs(&swapped) < count_inputs(&detected) { swapped } else { detected }
}
