//! Alignment by common substrings, for a source and a target with a shared vocabulary.

use std::ops::Range;

use super::edit::Edit;
use crate::dataset::Symbol;

/// The start index on each side, and the length, of a substring that occurs in both the source and the target.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CommonSubstring {
    pub source_start: usize,
    pub target_start: usize,
    pub length: usize,
}

/// Finds the longest common substring, and recurses on each side of it. The result is in source order.
pub fn find_common_substrings(source: &[Symbol], target: &[Symbol]) -> Vec<CommonSubstring> {
    let mut substrings = Vec::new();
    let mut gaps = vec![(0..source.len(), 0..target.len())];
    while let Some((source_range, target_range)) = gaps.pop() {
        let longest = find_longest_substring(source, target, source_range.clone(), target_range.clone());
        if longest.length > 0 {
            gaps.push((source_range.start..longest.source_start, target_range.start..longest.target_start));
            gaps.push((
                longest.source_start + longest.length..source_range.end,
                longest.target_start + longest.length..target_range.end,
            ));
            substrings.push(longest);
        }
    }
    substrings.sort_by_key(|substring| substring.source_start);
    substrings
}

fn find_longest_substring(
    source: &[Symbol],
    target: &[Symbol],
    source_range: Range<usize>,
    target_range: Range<usize>,
) -> CommonSubstring {
    let mut longest = CommonSubstring::default();
    for source_start in source_range.clone() {
        for target_start in target_range.clone() {
            let length = source[source_start..source_range.end]
                .iter()
                .zip(&target[target_start..target_range.end])
                .take_while(|(left, right)| left == right)
                .count();
            if length > longest.length {
                longest = CommonSubstring { source_start, target_start, length };
            }
        }
    }
    longest
}

/// Copies the common substrings. In each gap between them, deletions precede insertions.
pub fn build_edit_script(source: &[Symbol], target: &[Symbol]) -> Vec<Edit> {
    let sentinel = CommonSubstring { source_start: source.len(), target_start: target.len(), length: 0 };
    let (mut edits, mut source_index, mut target_index) = (Vec::new(), 0, 0);
    for substring in find_common_substrings(source, target).into_iter().chain([sentinel]) {
        edits.extend((source_index..substring.source_start).map(|_| Edit::Delete));
        edits.extend(target[target_index..substring.target_start].iter().map(|&symbol| Edit::Insert(symbol)));
        edits.extend((0..substring.length).map(|_| Edit::Copy));
        (source_index, target_index) =
            (substring.source_start + substring.length, substring.target_start + substring.length);
    }
    edits
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::Edit::{Copy, Delete, Insert};
    use super::*;
    use crate::align::apply_edits;
    use crate::rng::{RngStream, Seed};

    #[test]
    fn longest_common_substring_is_copied() {
        let script = build_edit_script(&[2, 3, 4, 5, 6], &[2, 9, 2, 3, 4, 7, 6]);
        assert_eq!(script, [Insert(2), Insert(9), Copy, Copy, Copy, Delete, Insert(7), Copy]);
    }

    #[test]
    fn edit_script_consumes_the_source_and_produces_the_target() {
        let mut rng = Seed(0).create_rng(RngStream::Split, 0);
        let mut create_word = || (0..rng.random_range(0..9)).map(|_| rng.random_range(2..6)).collect::<Vec<Symbol>>();
        for _ in 0..300 {
            let (source, target) = (create_word(), create_word());
            let script = build_edit_script(&source, &target);
            assert_eq!(script.iter().filter(|edit| !matches!(edit, Insert(_))).count(), source.len());
            assert_eq!(apply_edits(&source, script), target);
        }
    }
}
