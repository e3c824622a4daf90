//! The user's choice of recipe: `--config` and `--set`.

use std::fs;

use toml::Table;

use super::built_in::BUILT_IN_RECIPES;
use super::resolve::RecipeTemplate;
use super::{Recipe, RecipeError};
use crate::task::TaskSpec;

/// A run stores its request, so that the same command resumes it even after a built-in recipe has changed.
#[derive(Clone, Debug)]
pub struct RecipeRequest {
    /// A built-in recipe's name, or a recipe file's keys as normalized TOML.
    pub config: String,
    /// `KEY=VALUE` overrides, in order.
    pub settings: Vec<String>,
    /// The name or path for error messages. It is not stored, and not compared.
    pub label: String,
}

impl PartialEq for RecipeRequest {
    fn eq(&self, other: &Self) -> bool {
        (&self.config, &self.settings) == (&other.config, &other.settings)
    }
}

impl RecipeRequest {
    /// `name` is a built-in recipe, or else the path of a file.
    pub fn load(name: &str, settings: Vec<String>) -> Result<Self, RecipeError> {
        let mut config = name.to_owned();
        if !BUILT_IN_RECIPES.contains_key(name) {
            let text =
                fs::read_to_string(name).map_err(|source| RecipeError::NotFound { name: name.into(), source })?;
            let table = text
                .parse::<Table>()
                .map_err(|error| RecipeError::Invalid { name: name.into(), cause: error.to_string() })?;
            config = table.to_string();
        }
        Ok(Self { config, settings, label: name.into() })
    }

    /// The task, if the recipe is for only one.
    pub fn get_task(&self) -> Option<TaskSpec> {
        RecipeTemplate::new(&self.label, &self.config, &BUILT_IN_RECIPES).ok()?.get_task()
    }

    pub fn resolve(&self, task: TaskSpec, row_count: usize) -> Result<Recipe, RecipeError> {
        self.resolve_with(&BUILT_IN_RECIPES, task, row_count)
    }

    /// Resolves against another version's `built_in_recipes`.
    pub fn resolve_with(
        &self,
        built_in_recipes: &Table,
        task: TaskSpec,
        row_count: usize,
    ) -> Result<Recipe, RecipeError> {
        let mut template = RecipeTemplate::new(&self.label, &self.config, built_in_recipes)?;
        self.settings.iter().try_for_each(|setting| template.apply_override(setting))?;
        template.resolve(task, row_count)
    }
}
