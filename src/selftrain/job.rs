//! The options of a training run, and the reading of the files that they name.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use rand::seq::index;

use super::related_files::read_related_rows;
use super::target_words::read_target_words;
use crate::augment::has_partial_paradigms;
use crate::cancellation::Stop;
use crate::dataset::validation::{check_training_table, find_shared_targets};
use crate::dataset::{GoldRows, Split, Vocabulary, collect_items, count_unused_dev_items};
use crate::error::{Error, Result};
use crate::io::{ReadOptions, Table, read_table, read_table_with_layout, read_unlabeled};
use crate::model::MemberSettings;
use crate::progress::{Event, Observer};
use crate::recipe::{RecipeRequest, check_batch_memory};
use crate::rng::{RngStream, Seed};
use crate::store::{RunSpec, read_common_permissions};
use crate::task::Notation;

/// The options of `wordchoir train`. Build one with `..Job::default()`, since it may gain fields.
#[derive(Clone, Debug, Default)]
pub struct Job {
    /// The training files. The first one determines the layout of predictions.
    pub train: Vec<PathBuf>,
    /// The dev file. Without it, some training items are held out.
    pub dev: Option<PathBuf>,
    /// Rows of related languages for the same task, one file for each language. They only train members.
    pub related: Vec<PathBuf>,
    /// Items to self-train on. Inflection also generates its own.
    pub unlabeled: Option<PathBuf>,
    /// Known words of the target side, as evidence among candidates. For analysis, they are lemmas.
    pub target_words: Option<PathBuf>,
    /// A built-in recipe's name or a recipe file's path. Without it, the task's default.
    pub config: Option<String>,
    /// `KEY=VALUE` changes to the recipe. The last one for a key wins.
    pub settings: Vec<String>,
    /// The run directory.
    pub out: PathBuf,
    /// The same rows, recipe and seed give the same run.
    pub seed: u64,
    /// The number of worker threads; zero means one for each core. The result does not depend on it.
    pub threads: usize,
    /// Overrides for reading the files.
    pub reading: ReadOptions,
    /// Trains on a random sample of this many training rows.
    pub sample: Option<usize>,
    /// Cancels the run from another thread.
    pub stop: Stop,
}

impl Job {
    /// Whether `directory` holds this run, finished or not.
    pub(crate) fn is_stored_in(&self, directory: &Path) -> bool {
        self.read_spec(&|_| ()).is_ok_and(|spec| spec.is_stored_in(directory))
    }

    pub(super) fn read_spec(&self, observe: Observer) -> Result<RunSpec> {
        let seed = Seed(self.seed);
        let load_recipe = |name: &str| RecipeRequest::load(name, self.settings.clone());
        let explicit_request = self.config.as_deref().map(load_recipe).transpose()?;
        let task = self.reading.task.or(explicit_request.as_ref().and_then(RecipeRequest::get_task));
        let options = ReadOptions { task, ..self.reading.clone() };

        let (first_path, other_paths) = self.train.split_first().ok_or(Error::NoTrainingFile)?;
        let first_table = prepare_training_table(read_table(first_path, &options)?, observe)?;
        let layout = first_table.layout.clone();
        let (mut gold, mut unlabeled, mut notation) = (GoldRows::default(), Vec::new(), Notation::default());
        let mut add_training_table = |gold: &mut GoldRows, table: Table| {
            gold.variant_probabilities.extend(table.list_variant_probabilities());
            gold.train.extend(table.rows);
            gold.pseudo_labeled.extend(table.pseudo_labeled);
            unlabeled.extend(table.unlabeled);
            notation.extend(table.notation);
        };
        add_training_table(&mut gold, first_table);
        for path in other_paths {
            let table = read_table_with_layout(path, &options.with_reference_rows(&gold.train), &layout)?;
            add_training_table(&mut gold, prepare_training_table(table, observe)?);
        }
        let options = options.with_reference_rows(&gold.train);
        if let Some(count) = self.sample.filter(|count| (1..gold.train.len()).contains(count)) {
            let indices = index::sample(&mut seed.create_rng(RngStream::Sample, 0), gold.train.len(), count);
            gold.train = indices.into_iter().map(|index| gold.train[index].clone()).collect();
        }

        if let Some(path) = &self.dev {
            let mut table = read_table_with_layout(path, &options, &layout)?.require_gold_rows()?;
            let unused_count = count_unused_dev_items(&gold.train, &table.rows);
            table.notes.extend((unused_count > 0).then(|| {
                format!("its {unused_count} items that are not in training are too few to select members on, and are not used")
            }));
            observe(Event::Read(&table.format_summary()));
            gold.variant_probabilities.extend(table.list_variant_probabilities());
            gold.dev = table.rows;
            notation.extend(table.notation);
        }
        // A model's label for a gold item could contradict the gold answer, or leak a dev item into training.
        let gold_items: HashSet<_> = gold.train.iter().chain(&gold.dev).map(|row| &row.item).collect();
        gold.pseudo_labeled.retain(|row| !gold_items.contains(&row.item));
        if let Some(path) = &self.unlabeled {
            let list = read_unlabeled(path, &options, &layout)?;
            observe(Event::from_list(path, &list));
            unlabeled.extend(list.queries.into_iter().map(|query| query.item));
        }

        if let Some(path) = &self.target_words {
            gold.target_words = read_target_words(path, &options, layout.task, observe)?;
        }

        let recipe_request = explicit_request.map_or_else(|| load_recipe(layout.task.default_recipe), Ok)?;
        let mut recipe = recipe_request.resolve(layout.task, gold.count_training_examples(layout.task))?;
        let uses_lemmas = |member: &MemberSettings| !member.uses_known_forms();
        let is_mixed = recipe.members.iter().any(uses_lemmas) && !recipe.members.iter().all(uses_lemmas);
        if is_mixed && !has_partial_paradigms(&collect_items(&gold.train)) {
            recipe.members.retain(uses_lemmas);
        }
        gold.related = read_related_rows(&self.related, (&options, &layout), &gold, seed, observe)?;
        if !gold.related.is_empty() {
            recipe.add_related_members()?;
        }
        let own_rows = [&gold.train[..], &gold.pseudo_labeled].concat();
        let paths =
            self.train.iter().chain(&self.dev).chain(&self.unlabeled).chain(&self.related).chain(&self.target_words);
        check_batch_memory(&recipe, &gold.train)?;
        Ok(RunSpec {
            seed,
            split: Split::sample(&gold, recipe.max_dev_item_count, &mut seed.create_rng(RngStream::Split, 0)),
            vocabulary: Vocabulary::with_related_rows(layout.task, &own_rows, &gold.related),
            recipe_request,
            recipe,
            unlabeled,
            gold,
            layout,
            notation,
            teacher: None,
            permissions: read_common_permissions(paths),
        })
    }
}

/// Reports how `table` was read, validates it, and sorts each word's variants by probability.
fn prepare_training_table(mut table: Table, observe: Observer) -> Result<Table> {
    const MAX_NOTE_COUNT: usize = 3;
    let warnings = find_shared_targets(&table);
    table.notes.extend(warnings.iter().take(MAX_NOTE_COUNT).map(ToString::to_string));
    observe(Event::Read(&table.format_summary()));
    check_training_table(&table)?;
    table.sort_variants();
    Ok(table)
}
