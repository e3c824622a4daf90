//! The gold examples of a string task. Generated ones train a member to copy symbols that no source has.

use std::collections::{BTreeSet, HashSet};

use crate::dataset::{Example, Input, Symbol, UNKNOWN};
use crate::io::MAX_SYMBOLS;

/// One example is generated for this many distinct ones.
const GENERATION_INTERVAL: usize = 16;
/// The limits of the number of generated examples.
const GENERATED_COUNTS: (usize, usize) = (4, 400);

/// Returns the distinct `examples`, followed by generated ones. Sources and targets must share a vocabulary.
///
/// A training source is looked up, so its frequency in running text says little about the sources that members predict.
/// The inserted symbols are before, after or between whole examples, which needs no alignment and suits any two scripts.
pub fn prepare_string_examples(mut examples: Vec<Example>) -> Vec<Example> {
    let mut seen = HashSet::new();
    examples.retain(|example| seen.insert((example.input.source.clone(), example.target.clone())));
    let source_symbols: BTreeSet<Symbol> = examples.iter().flat_map(|example| example.input.source.clone()).collect();
    let target_symbols: BTreeSet<Symbol> = examples.iter().flat_map(|example| example.target.clone()).collect();
    let target_only_symbols = Vec::from_iter(target_symbols.difference(&source_symbols).copied());
    let count = (examples.len() / GENERATION_INTERVAL).clamp(GENERATED_COUNTS.0, GENERATED_COUNTS.1);
    let generate_example = |index: usize| {
        let symbol = target_only_symbols.iter().cycle().nth(index / 3).filter(|_| index % 3 == 2);
        let inserted = vec![symbol.copied().unwrap_or(UNKNOWN); 1 + index % 5 % 3];
        let first_index = index * examples.len() / count;
        let before = examples.get(first_index).filter(|_| index % 4 < 2);
        let after = examples.get(first_index + 1).filter(|_| index.is_multiple_of(2));
        let join_parts = |get_part: fn(&Example) -> &[Symbol]| {
            [before.map_or(&[][..], get_part), &inserted, after.map_or(&[][..], get_part)].concat()
        };
        let (source, target) = (join_parts(|example| &example.input.source), join_parts(|example| &example.target));
        (source.len().max(target.len()) <= MAX_SYMBOLS)
            .then(|| Example { input: Input { source, features: Vec::new() }, target })
    };
    let generated: Vec<Example> = (0..count).filter_map(generate_example).collect();
    [examples, generated].concat()
}
