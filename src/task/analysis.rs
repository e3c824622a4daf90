//! Targets that end in a feature set. In memory, such a target is its text, a tab, and the features as a file wrote them.

/// No text contains it, since `normalize_whitespace` replaces it.
const SEPARATOR: char = '\t';

/// Returns the target that consists of `text` and `features`.
pub fn join_target(text: &str, features: &str) -> String {
    format!("{text}{SEPARATOR}{features}")
}

/// Returns the text and the features of `target`. For a task without target features, the latter are empty.
pub fn split_target(target: &str) -> (&str, &str) {
    target.split_once(SEPARATOR).unwrap_or((target, ""))
}
