//! Everything that differs between tasks, as data. Other modules branch on these fields, never on a task's name.

use std::fmt;
use std::str::FromStr;

/// The fields of a task's rows, and how their text becomes symbols.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TaskSpec {
    /// The value of `--task` and of a recipe's `task` key.
    pub name: &'static str,
    /// The name in messages.
    pub display_name: &'static str,
    /// The built-in recipe that is used without `--config`.
    pub default_recipe: &'static str,
    /// The header of the source column.
    pub source_name: &'static str,
    /// The header of the target column.
    pub target_name: &'static str,
    /// Whether an item has a feature set beside its source.
    pub has_features: bool,
    /// Whether a target has a feature set beside its text. A file then has the rows of the inverse task.
    pub has_target_features: bool,
    /// How a source is split into symbols.
    pub source_tokenizer: Tokenizer,
    /// How a target is split into symbols.
    pub target_tokenizer: Tokenizer,
    /// Whether sources and targets share one vocabulary, so that a member can copy a symbol.
    pub shares_vocabulary: bool,
    /// Whether a query matches training sources regardless of letter case and the kind of apostrophe.
    pub folds_case: bool,
}

impl TaskSpec {
    /// Lemma and features to form.
    pub const INFLECTION: Self = Self {
        name: "inflection",
        display_name: "inflection",
        default_recipe: "inflection",
        source_name: "lemma",
        target_name: "form",
        has_features: true,
        has_target_features: false,
        source_tokenizer: Tokenizer::Characters,
        target_tokenizer: Tokenizer::Characters,
        shares_vocabulary: true,
        folds_case: false,
    };

    /// Spelling to phones.
    pub const G2P: Self = Self {
        name: "g2p",
        display_name: "pronunciation",
        default_recipe: "g2p",
        source_name: "word",
        target_name: "phones",
        has_features: false,
        has_target_features: false,
        source_tokenizer: Tokenizer::Characters,
        target_tokenizer: Tokenizer::Phones,
        shares_vocabulary: false,
        folds_case: true,
    };

    /// Any text to any text, as in transliteration, lemmatization, spelling normalization and segmentation.
    pub const STRING: Self = Self {
        name: "string",
        display_name: "string",
        default_recipe: "string",
        source_name: "source",
        target_name: "target",
        has_features: false,
        ..Self::INFLECTION
    };

    /// Form to lemma and features.
    pub const ANALYSIS: Self =
        Self { name: "analysis", display_name: "analysis", default_recipe: "analysis", ..Self::INFLECTION.invert() };

    /// Every task that `--task` accepts.
    pub const PRESETS: &[Self] = &[Self::INFLECTION, Self::G2P, Self::STRING, Self::ANALYSIS];

    /// Whether targets are phones, to which lexicon notation applies: variants, probabilities and brackets.
    pub(crate) fn has_phone_targets(self) -> bool {
        self.target_tokenizer == Tokenizer::Phones
    }

    /// Whether a source is a text alone and a target is not phones, so that no notation of features or phones applies.
    pub(crate) fn is_plain_text(self) -> bool {
        !self.has_features && !self.has_phone_targets()
    }

    /// Returns the task with the source and the target exchanged. The features change sides too.
    pub(crate) const fn invert(self) -> Self {
        Self {
            source_name: self.target_name,
            target_name: self.source_name,
            has_features: self.has_target_features,
            has_target_features: self.has_features,
            source_tokenizer: self.target_tokenizer,
            target_tokenizer: self.source_tokenizer,
            ..self
        }
    }
}

impl FromStr for TaskSpec {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        Self::PRESETS.iter().copied().find(|preset| preset.name == name).ok_or_else(|| {
            let names: Vec<_> = Self::PRESETS.iter().map(|preset| preset.name).collect();
            format!("unknown task {name:?}; expected one of {}", names.join(", "))
        })
    }
}

impl fmt::Display for TaskSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.display_name)
    }
}

/// Splits a text into symbols, and joins them again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Tokenizer {
    /// One symbol for each code point.
    Characters,
    /// Phones separated by spaces.
    Phones,
    /// Tokens separated by spaces. Unlike phones, they are read verbatim.
    Words,
}

impl Tokenizer {
    /// Returns the symbols of `text`. Applies no Unicode normalization.
    pub fn split(self, text: &str) -> Vec<&str> {
        match self {
            Self::Characters => text.split_inclusive(|_| true).collect(),
            Self::Phones | Self::Words => text.split_whitespace().collect(),
        }
    }

    /// Returns the text between two symbols.
    pub fn get_separator(self) -> &'static str {
        match self {
            Self::Characters => "",
            Self::Phones | Self::Words => " ",
        }
    }
}
