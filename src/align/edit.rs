//! Edit scripts, which transform a source into a target from left to right.

use crate::dataset::Symbol;

/// One edit operation. All except `Insert` consume a source symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edit {
    Insert(Symbol),
    Substitute(Symbol),
    Delete,
    Copy,
}

/// Returns the target that `edits` produce from `source`.
pub fn apply_edits(source: &[Symbol], edits: impl IntoIterator<Item = Edit>) -> Vec<Symbol> {
    let mut remaining = source.iter().copied();
    let emit_symbol = |edit| match edit {
        Edit::Insert(symbol) => Some(symbol),
        Edit::Substitute(symbol) => remaining.next().and(Some(symbol)),
        Edit::Delete => remaining.next().and(None),
        Edit::Copy => remaining.next(),
    };
    edits.into_iter().filter_map(emit_symbol).collect()
}
