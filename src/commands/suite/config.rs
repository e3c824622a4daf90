//! A suite file: the paths of a shared task's data, and which recipes to run on it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::patterns::{LANGUAGE, Patterns, SIZE, substitute_placeholders};
use super::trial::{TestCommand, Trial};
use crate::error::SuiteError;
use crate::eval::Scorer;
use crate::recipe::RecipeRequest;
use crate::selftrain::Job;
use crate::task::TaskSpec;

type Result<T> = std::result::Result<T, SuiteError>;

/// Pairs each name with the text of its file in `configs/suites`.
macro_rules! include_suites {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../../configs/suites/", $name, ".toml")))),*]
    };
}

const BUILT_IN: &[(&str, &str)] = include_suites![
    "conll2017",
    "conll2017-task2",
    "conll2018",
    "g2p2020",
    "g2p2021",
    "g2p2022",
    "inflection2020",
    "inflection2022",
    "inflection2023",
    "kylliainen2019",
    "transfer2019",
    "yu2020-g2p",
    "yu2020-inflection"
];

pub fn list_built_in_names() -> String {
    BUILT_IN.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ")
}

/// `docs/suites.md` explains each key.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Suite {
    #[serde(rename = "folder")]
    subdirectory: Option<PathBuf>,
    languages: Option<Vec<String>>,
    sizes: Option<Vec<String>>,
    train: Patterns,
    related: Option<RelatedFiles>,
    dev: Option<Patterns>,
    unlabeled: Option<Patterns>,
    target_words: Option<Patterns>,
    test: Patterns,
    answers: Option<Patterns>,
    predictions: String,
    #[serde(default)]
    command: TestCommand,
    #[serde(default, rename = "exclude_training_items")]
    excludes_training_items: bool,
    #[serde(default)]
    scorer: Scorer,
    #[serde(default)]
    recipes: BTreeMap<String, RecipeEntry>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "expected a path, a list of paths, or a table of those by language")]
enum RelatedFiles {
    AllLanguages(Patterns),
    ByLanguage(BTreeMap<String, Patterns>),
}

impl RelatedFiles {
    /// A language may have no related file, but a pattern that matches for no language is a mistake.
    fn find_files(&self, root: &Path, language: &str, size: &str) -> Result<Vec<PathBuf>> {
        let (patterns, checked_language) = match self {
            Self::AllLanguages(patterns) => (patterns, "*"),
            Self::ByLanguage(table) if table.contains_key(language) => (&table[language], language),
            Self::ByLanguage(_) => return Ok(Vec::new()),
        };
        patterns.substitute(checked_language, size).check_all_match(root)?;
        Ok(patterns.substitute(language, size).find_all_files(root))
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct RecipeEntry {
    config: Option<String>,
    set: Vec<String>,
    rows: Option<usize>,
    #[serde(rename = "related")]
    uses_related: Option<bool>,
}

impl RecipeEntry {
    /// The task is unknown until the files are read, so the recipe is valid if it resolves for any task.
    fn validate(&self, settings: &[String]) -> Result<()> {
        let resolve = |task: &TaskSpec| {
            let request = RecipeRequest::load(
                self.config.as_deref().unwrap_or(task.default_recipe),
                [&self.set, settings].concat(),
            )?;
            request.resolve(request.get_task().unwrap_or(*task), 1).map(drop)
        };
        let result = TaskSpec::PRESETS
            .iter()
            .map(resolve)
            .reduce(|first, other| first.or_else(|error| other.map_err(|_| error)));
        Ok(result.unwrap_or(Ok(()))?)
    }
}

/// The part of a suite to run. An empty list means all.
#[derive(Clone, Debug, Default)]
pub struct TrialFilter {
    pub languages: Vec<String>,
    pub sizes: Vec<String>,
    pub recipes: Vec<String>,
}

impl Suite {
    /// A built-in suite by its name, or else a file by its path.
    pub fn load(name: &str) -> Result<Self> {
        let create_error = |cause: String| SuiteError::Invalid { name: name.into(), cause };
        let find_built_in =
            |name: &str| BUILT_IN.iter().find(|(built_in_name, _)| *built_in_name == name).map(|(_, text)| *text);
        let text = match find_built_in(name) {
            Some(text) => text.to_string(),
            None => fs::read_to_string(name).map_err(|source| SuiteError::Unknown {
                name: name.into(),
                built_in_names: list_built_in_names(),
                source,
            })?,
        };
        let parse = |text: &str| text.parse::<toml::Table>().map_err(|error| create_error(error.to_string()));
        let mut keys = parse(&text)?;
        while let Some(parent) = keys.remove("extends") {
            let create_unknown_error =
                || create_error(format!("extends is {parent}, and must be one of {}", list_built_in_names()));
            keys = parse(parent.as_str().and_then(find_built_in).ok_or_else(create_unknown_error)?)?
                .into_iter()
                .chain(keys)
                .collect();
        }
        let mut suite: Self = keys.try_into().map_err(|error| create_error(error.to_string()))?;
        let placeholders = [LANGUAGE].into_iter().chain(suite.sizes.as_ref().map(|_| SIZE));
        if let Some(missing) =
            placeholders.into_iter().find(|part| !suite.predictions.contains(part) || !suite.train.all_contain(part))
        {
            return Err(create_error(format!("train and predictions must each contain {missing}")));
        }
        if suite.recipes.is_empty() {
            suite.recipes.insert("default".into(), RecipeEntry::default());
        }
        Ok(suite)
    }

    /// Validates every recipe and finds every file first, so that a mistake does not surface hours into the suite.
    /// `base` gives each job its seed, threads and further settings, and `base.out` is the suite's output directory.
    /// Each of `seeds` repeats every trial, and replaces `base.seed`.
    pub fn list_trials(&self, data: &Path, filter: &TrialFilter, seeds: &[u64], base: &Job) -> Result<Vec<Trial>> {
        let root = self
            .subdirectory
            .as_ref()
            .map(|directory| data.join(directory))
            .filter(|root| root.is_dir())
            .unwrap_or(data.into());
        let mut languages_by_size = Vec::new();
        for size in filter_names("size", self.sizes.clone().unwrap_or(vec![String::new()]), &filter.sizes)? {
            languages_by_size
                .push((self.languages.clone().map_or_else(|| self.discover_languages(&root, &size), Ok)?, size));
        }
        // A language need not have every size.
        let mut seen = BTreeSet::new();
        let all_languages =
            languages_by_size.iter().flat_map(|(languages, _)| languages).filter(|&language| seen.insert(language));
        let selected = filter_names("language", all_languages.cloned().collect(), &filter.languages)?;
        let seeds = if seeds.is_empty() { vec![None] } else { seeds.iter().copied().map(Some).collect() };
        let mut trials = Vec::new();
        for recipe in filter_names("recipe", self.recipes.keys().cloned().collect(), &filter.recipes)? {
            self.recipes[&recipe].validate(&base.settings)?;
            for (languages, size) in &languages_by_size {
                for language in languages.iter().filter(|language| selected.contains(language)) {
                    for &seed in &seeds {
                        trials.push(self.create_trial(&root, [&recipe, size, language], seed, base)?);
                    }
                }
            }
        }
        Ok(trials)
    }

    /// With a `seed`, the trial has its own directory for that seed.
    fn create_trial(
        &self,
        root: &Path,
        [recipe, size, language]: [&str; 3],
        seed: Option<u64>,
        base: &Job,
    ) -> Result<Trial> {
        let find_file = |patterns: &Patterns| patterns.substitute(language, size).find_file(root);
        let find_optional_file = |patterns: &Option<Patterns>| {
            patterns.as_ref().map_or(Ok(None), |patterns| patterns.substitute(language, size).find_optional_file(root))
        };
        let (mut directory, entry) = (base.out.join(recipe), &self.recipes[recipe]);
        directory.extend(seed.map(|seed| format!("seed-{seed}")));
        let name = if size.is_empty() { language.into() } else { format!("{language}-{size}") };
        let related = self.related.as_ref().filter(|_| entry.uses_related.unwrap_or(true));
        Ok(Trial {
            job: Job {
                train: vec![find_file(&self.train)?],
                related: related.map_or(Ok(Vec::new()), |related| related.find_files(root, language, size))?,
                dev: self.dev.as_ref().map(find_file).transpose()?,
                unlabeled: find_optional_file(&self.unlabeled)?,
                target_words: find_optional_file(&self.target_words)?,
                config: entry.config.clone(),
                settings: [&entry.set[..], &base.settings].concat(),
                sample: entry.rows,
                seed: seed.unwrap_or(base.seed),
                out: directory.join("runs").join(&name),
                ..base.clone()
            },
            test: find_file(&self.test)?,
            answers: find_optional_file(&self.answers)?,
            predictions: directory.join("predictions").join(substitute_placeholders(&self.predictions, language, size)),
            outcome_file: directory.join("outcomes").join(format!("{name}.json")),
            command: self.command,
            excludes_training_items: self.excludes_training_items,
            scorer: self.scorer,
            recipe: recipe.into(),
            size: size.into(),
            language: language.into(),
        })
    }

    /// The values of `{language}` for which a training file, a dev file and a test file exist.
    fn discover_languages(&self, root: &Path, size: &str) -> Result<Vec<String>> {
        let languages = self.train.discover_languages(root, size)?;
        let is_complete = |language: &&String| {
            let mut required = self.dev.iter().chain([&self.test]);
            required.all(|patterns| !patterns.substitute(language, size).find_all_files(root).is_empty())
        };
        let complete: Vec<String> = languages.iter().filter(is_complete).cloned().collect();
        // If none is complete, building the trials names the missing file.
        Ok(if complete.is_empty() { languages.into_iter().collect() } else { complete })
    }
}

fn filter_names(kind: &'static str, mut known: Vec<String>, requested: &[String]) -> Result<Vec<String>> {
    if let Some(name) = requested.iter().find(|name| !known.contains(name)) {
        let known = Some(known.join(", ")).filter(|list| !list.is_empty()).unwrap_or("none".into());
        return Err(SuiteError::NotListed { kind, name: name.clone(), known });
    }
    known.retain(|name| requested.is_empty() || requested.contains(name));
    Ok(known)
}

#[test]
fn every_built_in_suite_has_valid_recipes() {
    for (name, _) in BUILT_IN {
        Suite::load(name).unwrap().recipes.values().for_each(|entry| entry.validate(&[]).unwrap());
    }
}
