//! The path patterns of a suite file, and the files that match them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::error::SuiteError;

pub const LANGUAGE: &str = "{language}";
pub const SIZE: &str = "{size}";

/// One or more paths that may contain `*` and placeholders.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct Patterns(Vec<String>);

impl TryFrom<toml::Value> for Patterns {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        let patterns: Option<Vec<String>> = match value {
            toml::Value::String(pattern) => Some(vec![pattern]),
            value => value.try_into().ok(),
        };
        patterns.filter(|list| !list.is_empty()).map(Self).ok_or("expected a path or a non-empty list of paths")
    }
}

impl Patterns {
    pub fn all_contain(&self, placeholder: &str) -> bool {
        self.0.iter().all(|pattern| pattern.contains(placeholder))
    }

    pub fn substitute(&self, language: &str, size: &str) -> Self {
        Self(self.0.iter().map(|pattern| substitute_placeholders(pattern, language, size)).collect())
    }

    /// The one file that matches the first pattern with a match, or `None` if no pattern has one.
    pub fn find_optional_file(&self, root: &Path) -> Result<Option<PathBuf>, SuiteError> {
        let matches = self.0.iter().map(|pattern| find_matches(root, pattern)).find(|files| !files.is_empty());
        match matches.as_deref() {
            Some([first, second, ..]) => Err(SuiteError::Ambiguous(first.clone(), second.clone())),
            _ => Ok(matches.and_then(|mut files| files.pop())),
        }
    }

    pub fn find_file(&self, root: &Path) -> Result<PathBuf, SuiteError> {
        self.find_optional_file(root)?.ok_or_else(|| self.create_missing_error(root))
    }

    /// Every file that matches any pattern, once.
    pub fn find_all_files(&self, root: &Path) -> Vec<PathBuf> {
        let mut seen = BTreeSet::new();
        self.0.iter().flat_map(|pattern| find_matches(root, pattern)).filter(|file| seen.insert(file.clone())).collect()
    }

    /// Fails if any one pattern has no match.
    pub fn check_all_match(&self, root: &Path) -> Result<(), SuiteError> {
        let unmatched = self.0.iter().find(|pattern| find_matches(root, pattern).is_empty());
        unmatched.map_or(Ok(()), |pattern| Err(SuiteError::Missing(root.join(pattern))))
    }

    /// The values of `{language}` for which a file of `size` exists. Fails if there is none.
    pub fn discover_languages(&self, root: &Path, size: &str) -> Result<BTreeSet<String>, SuiteError> {
        let (patterns, mut languages) = (self.substitute(LANGUAGE, size), BTreeSet::new());
        for pattern in &patterns.0 {
            let mut components = pattern.rsplit('/').enumerate();
            let (depth, (prefix, suffix)) = components
                .find_map(|(depth, component)| Some((depth, component.split_once(LANGUAGE)?)))
                .expect("`Suite::load` checked that the pattern contains the placeholder");
            let extract_language = |file: &PathBuf| {
                Some(file.iter().nth_back(depth)?.to_str()?.strip_prefix(prefix)?.strip_suffix(suffix)?.to_owned())
            };
            languages.extend(find_matches(root, &pattern.replace(LANGUAGE, "*")).iter().filter_map(extract_language));
        }
        if languages.is_empty() { Err(patterns.create_missing_error(root)) } else { Ok(languages) }
    }

    fn create_missing_error(&self, root: &Path) -> SuiteError {
        SuiteError::Missing(root.join(&self.0[0]))
    }
}

pub fn substitute_placeholders(pattern: &str, language: &str, size: &str) -> String {
    pattern.replace(LANGUAGE, language).replace(SIZE, size)
}

fn find_matches(root: &Path, pattern: &str) -> Vec<PathBuf> {
    // Substituting `*` beside a `*` gives `**`, which is valid only as a whole path component.
    let merge_wildcards =
        |component: &str| if component == "**" { component.into() } else { component.replace("**", "*") };
    let pattern = pattern.split('/').map(merge_wildcards).collect::<Vec<String>>().join("/");
    let full_pattern = Path::new(&glob::Pattern::escape(&root.to_string_lossy())).join(pattern);
    glob::glob(&full_pattern.to_string_lossy()).into_iter().flatten().flatten().collect()
}
