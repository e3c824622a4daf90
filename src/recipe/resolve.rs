//! Resolves a recipe file to a [`Recipe`]: inheritance, `--set` overrides, and values that depend on the row count.

use serde::Deserialize;
use toml::{Table, Value};

use super::built_in::list_built_in_names;
use super::limits::{MAX_MEMBERS, check_limits, check_recipe};
use super::{Recipe, RecipeError};
use crate::model::{Architecture, NetworkSettings, TrainingSettings};
use crate::task::TaskSpec;

/// A recipe before its scales are evaluated for a row count.
#[derive(Clone, Debug)]
pub struct RecipeTemplate {
    name: String,
    table: Table,
    /// The member keys that `--set` or the user's file has changed.
    changed_member_keys: Vec<String>,
}

impl RecipeTemplate {
    /// `config` is a name in `built_in_recipes`, or else TOML. `name` labels errors.
    pub fn new(name: &str, config: &str, built_in_recipes: &Table) -> Result<Self, RecipeError> {
        let create_error = |cause: String| RecipeError::Invalid { name: name.into(), cause };
        let built_in = built_in_recipes.get(config).and_then(Value::as_table);
        let mut overrides = built_in
            .cloned()
            .map_or_else(|| config.parse(), Ok)
            .map_err(|error| create_error(format_toml_error(error)))?;
        let mut table = match overrides.remove("extends") {
            None if config == "base" => Table::new(),
            None => Self::new(name, "base", built_in_recipes)?.table,
            Some(Value::String(parent)) if built_in_recipes.contains_key(&parent) => {
                Self::new(name, &parent, built_in_recipes)?.table
            }
            Some(other) => {
                return Err(create_error(format!("extends is {other}, and must be one of {}", list_built_in_names())));
            }
        };
        let changed_member_keys =
            if built_in.is_some() { Vec::new() } else { list_changed_member_keys(&table, &overrides) };
        merge_tables(&mut table, overrides);
        Ok(Self { name: name.into(), table, changed_member_keys })
    }

    /// The task, if the recipe is for only one.
    pub fn get_task(&self) -> Option<TaskSpec> {
        self.table.get("task")?.clone().try_into().ok()
    }

    /// Applies one `KEY=VALUE` override. A key under `member` also replaces that key in every `[[members]]` entry.
    pub fn apply_override(&mut self, setting: &str) -> Result<(), RecipeError> {
        let create_error = || RecipeError::MalformedOverride(setting.into());
        let (key, value) = setting.split_once('=').ok_or_else(create_error)?;
        // The shell strips quotes, so a value that does not parse as TOML is a string.
        let value = value.trim().parse().unwrap_or_else(|_| Value::from(value.trim()));
        let change: Table = format!("{key} = {value}").parse().map_err(|_| create_error())?;
        if let (Some(Value::Table(keys)), Some(Value::Array(members))) =
            (change.get("member"), self.table.get_mut("members"))
        {
            for member in members.iter_mut().filter_map(Value::as_table_mut) {
                member.retain(|key, _| !keys.contains_key(key));
            }
        }
        self.changed_member_keys
            .extend(change.get("member").and_then(Value::as_table).into_iter().flat_map(Table::keys).cloned());
        merge_tables(&mut self.table, change);
        self.name = format!("{} --set {setting}", self.name);
        Ok(())
    }

    /// Evaluates the scales at `row_count` training rows, expands the member entries, and validates the result.
    pub fn resolve(&self, task: TaskSpec, row_count: usize) -> Result<Recipe, RecipeError> {
        self.build_recipe(task, row_count).map_err(|cause| RecipeError::Invalid { name: self.name.clone(), cause })
    }

    fn build_recipe(&self, task: TaskSpec, row_count: usize) -> Result<Recipe, String> {
        let mut value = Value::Table(self.table.clone());
        evaluate_scales(&mut value, row_count as f64)?;
        let UnexpandedRecipe { member, members, mut other_keys } = deserialize_value(value)?;
        if let Some(key) = other_keys.keys().find(|&key| member.contains_key(key) && !other_keys[key].is_table()) {
            return Err(format!("{key} is a key of the members; write member.{key}"));
        }
        let mut expanded = Vec::new();
        for overrides in members {
            let mut entry = member.clone();
            entry.extend(overrides);
            let MemberEntry { copies, direction, mut settings } = deserialize_value(entry.into())?;
            let directions = if direction == "both" { vec!["forward", "backward"] } else { vec![direction.as_str()] };
            if copies > 0 {
                check_neural_keys(&settings)?;
            }
            // One member over the limit is enough for `check_recipe` to report it.
            for direction in directions.repeat(copies.min(MAX_MEMBERS + 1)) {
                settings.insert("direction".into(), direction.into());
                expanded.push(Value::Table(settings.clone()));
            }
        }
        other_keys.insert("members".into(), expanded.into());
        other_keys.entry("task").or_insert(Value::try_from(task).map_err(|error| error.to_string())?);
        let recipe: Recipe = deserialize_value(other_keys.into())?;
        if recipe.task != task {
            return Err(format!("the recipe is for {}, and the rows are for {task}", recipe.task));
        }
        self.check_unused_type_keys(&recipe, &member)?;
        check_recipe(&recipe).map(|()| recipe)
    }

    /// Checks the changed keys that belong to a member type which `recipe` lacks. `defaults` is its `[member]` section.
    fn check_unused_type_keys(&self, recipe: &Recipe, defaults: &Table) -> Result<(), String> {
        for (type_name, type_keys) in Architecture::list_types() {
            let is_used = recipe.members.iter().any(|member| member.architecture.get_name() == type_name);
            match self.changed_member_keys.iter().find(|key| !is_used && type_keys.names.contains(&key.as_str())) {
                Some(_) if type_keys.allows_unused => {
                    Architecture::from_table(type_name, defaults.clone()).map_err(format_toml_error)?;
                }
                Some(key) => {
                    return Err(format!(
                        "member.{key} applies only to members of type {type_name}, and the recipe has none"
                    ));
                }
                None => {}
            }
        }
        Ok(())
    }
}

/// Validates the keys that all neural types share. A count-based member discards them, which would hide a bad value.
fn check_neural_keys(member: &Table) -> Result<(), String> {
    check_limits(deserialize_value::<NetworkSettings>(member.clone().into())?.list_limits())?;
    check_limits(deserialize_value::<TrainingSettings>(member.clone().into())?.list_limits())
}

/// A recipe before its member entries are expanded.
#[derive(Deserialize)]
struct UnexpandedRecipe {
    member: Table,
    members: Vec<Table>,
    #[serde(flatten)]
    other_keys: Table,
}

/// A `[[members]]` entry merged with the `[member]` section. It expands to `copies` members for each direction.
#[derive(Deserialize)]
struct MemberEntry {
    copies: usize,
    direction: String,
    #[serde(flatten)]
    settings: Table,
}

fn deserialize_value<T: serde::de::DeserializeOwned>(value: Value) -> Result<T, String> {
    value.try_into().map_err(format_toml_error)
}

fn format_toml_error(error: toml::de::Error) -> String {
    error.to_string().trim().replace('\n', " ")
}

/// The keys under `member` whose value in `changes` differs from that in `table`.
fn list_changed_member_keys(table: &Table, changes: &Table) -> Vec<String> {
    let entries = changes.get("member").and_then(Value::as_table).into_iter().flatten();
    let changed = entries.filter(|(key, value)| table.get("member").and_then(|member| member.get(key)) != Some(value));
    changed.map(|(key, _)| key.clone()).collect()
}

/// Merges `changes` into `table` recursively. A scale or an array is replaced as a whole.
fn merge_tables(table: &mut Table, changes: Table) {
    for (key, change) in changes {
        match (table.get_mut(&key), change) {
            (Some(Value::Table(section)), Value::Table(changes)) if !is_scale(section) => {
                merge_tables(section, changes)
            }
            (_, change) => drop(table.insert(key, change)),
        }
    }
}

/// A scale is a table from row counts to values, as in `{ 100 = 600, 1000 = 3000 }`.
fn is_scale(table: &Table) -> bool {
    !table.is_empty() && table.keys().all(|key| key.parse::<u32>().is_ok_and(|row_count| row_count > 0))
}

/// Replaces each scale by its value at `row_count`: interpolated linearly in log(row count), and clamped at both ends.
fn evaluate_scales(value: &mut Value, row_count: f64) -> Result<(), String> {
    match value {
        Value::Table(scale) if is_scale(scale) => {
            let parse_point = |(key, value): (&String, &Value)| {
                Some((key.parse::<f64>().ok()?, value.as_float().or(value.as_integer().map(|integer| integer as f64))?))
            };
            let mut points: Vec<_> = scale
                .iter()
                .map(parse_point)
                .collect::<Option<_>>()
                .ok_or(format!("the values of a scale must be numbers, but found {}", Value::Table(scale.clone())))?;
            points.sort_by(|a, b| a.0.total_cmp(&b.0));
            let upper_index = points.partition_point(|point| point.0 <= row_count);
            let (low, high) = (points[upper_index.saturating_sub(1)], points[upper_index.min(points.len() - 1)]);
            let fraction = if low.0 < high.0 { (row_count / low.0).ln() / (high.0 / low.0).ln() } else { 0.0 };
            let number = low.1 + fraction * (high.1 - low.1);
            *value = if scale.values().all(Value::is_integer) {
                Value::Integer(number.round() as i64)
            } else {
                Value::Float((number * 1e6).round() / 1e6)
            };
            Ok(())
        }
        Value::Table(table) => table.iter_mut().try_for_each(|(_, value)| evaluate_scales(value, row_count)),
        Value::Array(values) => values.iter_mut().try_for_each(|value| evaluate_scales(value, row_count)),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::recipe::RecipeRequest;
    use crate::recipe::built_in::BUILT_IN_RECIPES;

    fn resolve_recipe(name: &str, settings: &[&str], row_count: usize) -> Result<Recipe, RecipeError> {
        let request = RecipeRequest::load(name, settings.iter().map(ToString::to_string).collect())?;
        request.resolve(request.get_task().unwrap_or(TaskSpec::INFLECTION), row_count)
    }

    #[test]
    fn every_built_in_recipe_resolves_at_every_size_and_round_trips() {
        for name in BUILT_IN_RECIPES.keys().filter(|name| *name != "base") {
            for row_count in [1, 100, 700, 10_000, 1_000_000] {
                let recipe = resolve_recipe(name, &[], row_count).unwrap();
                let stored = RecipeTemplate::new(name, &toml::to_string(&recipe).unwrap(), &BUILT_IN_RECIPES).unwrap();
                assert_eq!(stored.resolve(recipe.task, 5).unwrap(), recipe);
            }
        }
    }

    #[test]
    fn last_override_applies_to_every_member() {
        let recipe =
            resolve_recipe("inflection", &["member.steps=5", "combination=vote", "member.steps=7"], 1000).unwrap();
        assert!(recipe.members.len() > 1 && recipe.members.iter().all(|member| member.get_step_count() == 7));
        assert_eq!(recipe.combination, crate::ensemble::Combination::Vote);
    }

    #[test]
    fn scale_is_interpolated_in_log_row_count() {
        let get_step_count = |row_count| {
            resolve_recipe("single", &["member.steps={100=10, 10000=30}"], row_count).unwrap().members[0]
                .get_step_count()
        };
        assert_eq!([1, 100, 1000, 10_000, 99_999].map(get_step_count), [10, 10, 20, 30, 30]);
    }

    #[test]
    fn error_names_the_invalid_override() {
        for (setting, cause) in [
            ("member.hiden=3", "unknown field `hiden`"),
            ("round=1", "unknown field `round`"),
            ("member.batch=0", "from 1 to 4096"),
            ("rounds=many", "`rounds`"),
            ("member.order=banana", "only to members of type pair-ngram"),
            ("member.layers=9", "only to members of type transformer"),
            ("member.hidden=banana", "`hidden`"),
            ("member.attend_to_features=banana", "`attend_to_features`"),
            ("member.type=banana", "unknown variant `banana`, expected one of `attention`"),
            ("rounds", "KEY=VALUE"),
            ("member.type=pair-ngram", "type pair-ngram cannot learn inflection"),
        ] {
            let message = resolve_recipe("single", &[setting], 100).unwrap_err().to_string();
            assert!(message.contains(cause), "{message}");
        }
    }

    #[test]
    fn count_based_member_ignores_valid_neural_keys_and_rejects_invalid_ones() {
        let resolve_rules = |setting| resolve_recipe("single", &["member.type=rules", setting], 100);
        let recipe = resolve_rules("member.steps=9").unwrap();
        assert_eq!(recipe, resolve_rules("member.attend_to_features=true").unwrap());
        assert_eq!((recipe.members[0].get_batch_size(), recipe.members[0].count_training_rows()), (0, 0));
        assert!(resolve_rules("member.bootstrap=true").unwrap().members[0].bootstrap);
        assert!(resolve_rules("member.batch=0").is_err() && resolve_rules("member.rate=banana").is_err());
    }

    #[test]
    fn overrides_apply_to_the_members_that_have_the_key() {
        let members = "members=[{type='transformer'}, {type='pair-ngram'}]";
        let overrides = [members, "member.direction=forward", "member.steps=9", "member.layers=3", "member.order=2"];
        let recipe = resolve_recipe("g2p", &overrides, 100).unwrap();
        let [transformer, ngram] = [0, 1].map(|index| Table::try_from(&recipe.members[index]).unwrap());
        assert_eq!((&transformer["steps"], &transformer["layers"]), (&9.into(), &3.into()));
        let expected = "type = 'pair-ngram'\ndirection = 'forward'\nbootstrap = false\norder = 2";
        assert_eq!(ngram, expected.parse().unwrap());
    }

    #[test]
    fn stored_recipes_decode_to_what_they_resolve_to() {
        let pattern = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored/format-1/*/recipe.toml");
        let paths: Vec<_> = glob::glob(pattern).unwrap().map(Result::unwrap).collect();
        assert!(!paths.is_empty());
        for path in paths {
            let decoded: Recipe = toml::from_str(&fs::read_to_string(&path).unwrap()).unwrap();
            assert_eq!(resolve_recipe(path.to_str().unwrap(), &["validation.folds=0"], 100).unwrap(), decoded);
        }
    }
}
