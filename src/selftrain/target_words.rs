//! Reads the file of `--target-words`.

use std::collections::BTreeSet;
use std::path::Path;

use crate::error::{Error, Result};
use crate::io::{Layout, ReadOptions, read_unlabeled};
use crate::progress::{Event, Observer};
use crate::task::TaskSpec;

/// Returns the distinct words of a word list, a frequency list or running text, sorted and in NFD.
pub fn read_target_words(path: &Path, options: &ReadOptions, task: TaskSpec, observe: Observer) -> Result<Vec<String>> {
    if task.has_phone_targets() {
        return Err(Error::TargetWordsForPhones);
    }
    let list = read_unlabeled(path, options, &Layout::standard(TaskSpec::STRING))?;
    let words: BTreeSet<&String> = list.queries.iter().map(|query| &query.item.source).collect();
    let skipped =
        list.first_error.as_ref().map(|error| format!("; {} skipped, the first at {error}", list.skipped_count));
    observe(Event::Read(&format!("{}: {} target words{}", path.display(), words.len(), skipped.unwrap_or_default())));
    Ok(words.into_iter().cloned().collect())
}
