//! A task as a recipe writes it: the name of a preset, or a `[task]` table of fields.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::spec::{TaskSpec, Tokenizer};

/// The keys of a `[task]` table. An omitted key has the value of the preset that `name` names, or else of `string`.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaskDefinition {
    pub name: String,
    pub source_name: Option<String>,
    pub target_name: Option<String>,
    pub source_tokenizer: Option<Tokenizer>,
    pub target_tokenizer: Option<Tokenizer>,
    pub has_features: Option<bool>,
    pub has_target_features: Option<bool>,
    pub shares_vocabulary: Option<bool>,
    pub folds_case: Option<bool>,
}

/// Allocates each distinct `text` once for the life of the process, so that a `TaskSpec` can be `Copy`.
fn intern_text(text: String) -> &'static str {
    static TEXTS: Mutex<BTreeSet<&'static str>> = Mutex::new(BTreeSet::new());
    let mut texts = TEXTS.lock().unwrap_or_else(PoisonError::into_inner);
    let interned = texts.get(text.as_str()).copied().unwrap_or_else(|| text.leak());
    texts.insert(interned);
    interned
}

impl TryFrom<TaskDefinition> for TaskSpec {
    type Error = String;

    fn try_from(definition: TaskDefinition) -> Result<Self, String> {
        let name = intern_text(definition.name);
        let defaults = name.parse().unwrap_or(Self { name, display_name: name, ..Self::STRING });
        let task = Self {
            source_name: definition.source_name.map_or(defaults.source_name, intern_text),
            target_name: definition.target_name.map_or(defaults.target_name, intern_text),
            source_tokenizer: definition.source_tokenizer.unwrap_or(defaults.source_tokenizer),
            target_tokenizer: definition.target_tokenizer.unwrap_or(defaults.target_tokenizer),
            has_features: definition.has_features.unwrap_or(defaults.has_features),
            has_target_features: definition.has_target_features.unwrap_or(defaults.has_target_features),
            shares_vocabulary: definition.shares_vocabulary.unwrap_or(defaults.shares_vocabulary),
            folds_case: definition.folds_case.unwrap_or(defaults.folds_case),
            ..defaults
        };
        let has_phones = [task.source_tokenizer, task.target_tokenizer].contains(&Tokenizer::Phones);
        if [name, task.source_name, task.target_name].contains(&"") || task.source_name == task.target_name {
            Err("name, source_name and target_name must not be empty, and the last two must differ".into())
        } else if task.has_target_features && (task.has_features || has_phones) {
            Err("has_target_features cannot be combined with has_features, or with the tokenizer \"phones\"".into())
        } else {
            Ok(task)
        }
    }
}

impl From<TaskSpec> for TaskDefinition {
    fn from(task: TaskSpec) -> Self {
        Self {
            name: task.name.into(),
            source_name: Some(task.source_name.into()),
            target_name: Some(task.target_name.into()),
            source_tokenizer: Some(task.source_tokenizer),
            target_tokenizer: Some(task.target_tokenizer),
            has_features: Some(task.has_features),
            has_target_features: Some(task.has_target_features),
            shares_vocabulary: Some(task.shares_vocabulary),
            folds_case: Some(task.folds_case),
        }
    }
}

impl Serialize for TaskSpec {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if Self::PRESETS.contains(self) {
            serializer.serialize_str(self.name)
        } else {
            TaskDefinition::from(*self).serialize(serializer)
        }
    }
}

impl<'de> Deserialize<'de> for TaskSpec {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // An untagged enum would hide which key of a table is invalid.
        let task = match toml::Value::deserialize(deserializer)? {
            toml::Value::String(name) => name.parse(),
            table => TaskDefinition::deserialize(table).map_err(|error| error.to_string()).and_then(Self::try_from),
        };
        task.map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn table_overrides_the_string_task_and_round_trips() {
        let task: TaskSpec = toml::from_str("name = 'p2g'\nsource_tokenizer = 'words'").unwrap();
        let expected =
            TaskSpec { name: "p2g", display_name: "p2g", source_tokenizer: Tokenizer::Words, ..TaskSpec::STRING };
        assert_eq!(task, expected);
        assert_eq!(toml::from_str::<TaskSpec>(&toml::to_string(&task).unwrap()).unwrap(), expected);
    }

    #[test]
    fn invalid_table_names_its_key() {
        for (keys, cause) in [
            ("tokeniser = 'words'", "unknown field `tokeniser`"),
            ("source_tokenizer = 'bytes'", "unknown variant `bytes`"),
            ("has_features = true\nhas_target_features = true", "cannot be combined"),
        ] {
            let message = toml::from_str::<TaskSpec>(&format!("name = 'x'\n{keys}")).unwrap_err().to_string();
            assert!(message.contains(cause), "{message}");
        }
    }
}
