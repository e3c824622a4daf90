//! Groups values without changing their order.

use std::collections::HashMap;
use std::hash::Hash;

/// Returns the groups of `values` with equal keys, in order of first occurrence.
pub fn group_in_order<T, K: Hash + Eq>(values: impl IntoIterator<Item = T>, get_key: impl Fn(&T) -> K) -> Vec<Vec<T>> {
    let (mut group_indices, mut groups) = (HashMap::new(), Vec::<Vec<T>>::new());
    for value in values {
        let index = *group_indices.entry(get_key(&value)).or_insert(groups.len());
        groups.resize_with(groups.len().max(index + 1), Vec::new);
        groups[index].push(value);
    }
    groups
}
