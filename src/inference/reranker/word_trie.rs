//! A set of words that finds those nearest to a query in Levenshtein distance.

use crate::dataset::Symbol;

/// The distance is not increased once a search has visited this many nodes.
const MAX_VISIT_COUNT: usize = 3000;

/// The nodes are in preorder, so a search reads them sequentially and skips a subtree in one step.
pub struct WordTrie(Vec<Node>);

struct Node {
    symbol: Symbol,
    /// The length of its prefix, minus one.
    depth: u16,
    is_word: bool,
    /// The index after its last descendant.
    end: u32,
}

impl WordTrie {
    /// `words` must be sorted, distinct and non-empty.
    pub fn new(words: &[Vec<Symbol>]) -> Self {
        let (mut nodes, mut path) = (Vec::<Node>::new(), Vec::<usize>::new());
        for word in words {
            path.truncate(path.iter().zip(word).take_while(|&(&node, &symbol)| nodes[node].symbol == symbol).count());
            for depth in path.len()..word.len() {
                path.push(nodes.len());
                nodes.push(Node { symbol: word[depth], depth: depth as u16, is_word: depth + 1 == word.len(), end: 0 });
            }
            let end = nodes.len() as u32;
            path.iter().for_each(|&node| nodes[node].end = end);
        }
        Self(nodes)
    }

    pub fn contains(&self, word: &[Symbol]) -> bool {
        let (mut children, mut is_word) = (0..self.0.len(), false);
        for &symbol in word {
            while self.0[children.clone()].first().is_some_and(|node| node.symbol != symbol) {
                children.start = self.0[children.start].end as usize;
            }
            let Some(node) = self.0[children.clone()].first() else { return false };
            (children, is_word) = (children.start + 1..node.end as usize, node.is_word);
        }
        is_word
    }

    /// Returns the words within the smallest distance that includes `count` of them, nearest first. That distance is
    /// at most `max_distance`, and is lower in a large set.
    pub fn find_neighbors(&self, query: &[Symbol], count: usize, max_distance: usize) -> Vec<Vec<Symbol>> {
        let (mut found, mut visit_count) = (Vec::new(), 0);
        for distance in 1..=max_distance {
            found = self.find_within_distance(query, distance, &mut visit_count);
            if found.len() >= count || visit_count >= MAX_VISIT_COUNT {
                break;
            }
        }
        found.sort_unstable();
        found.into_iter().map(|(_, word)| word).collect()
    }

    fn find_within_distance(
        &self,
        query: &[Symbol],
        max_distance: usize,
        visit_count: &mut usize,
    ) -> Vec<(usize, Vec<Symbol>)> {
        let (width, max_length) = (query.len() + 1, query.len() + max_distance + 1);
        // `[prefix length, query length]`. Cells further than `max_distance` from the diagonal are never written.
        let mut table = vec![max_distance + 1; (max_length + 1) * width];
        table.iter_mut().zip(0..width).for_each(|(cell, distance)| *cell = distance);
        let (mut prefix, mut found, mut index) = (vec![0; max_length], Vec::new(), 0);
        while let Some(node) = self.0.get(index) {
            let length = usize::from(node.depth) + 1;
            let (above, row) = table[(length - 1) * width..(length + 1) * width].split_at_mut(width);
            (prefix[length - 1], row[0]) = (node.symbol, length);
            let mut min_distance = length;
            for column in length.saturating_sub(max_distance).max(1)..width.min(length + max_distance + 1) {
                let substitution = above[column - 1] + usize::from(node.symbol != query[column - 1]);
                row[column] = substitution.min(above[column].min(row[column - 1]) + 1);
                min_distance = min_distance.min(row[column]);
            }
            if node.is_word && row[width - 1] <= max_distance {
                found.push((row[width - 1], prefix[..length].to_vec()));
            }
            *visit_count += 1;
            index = if min_distance <= max_distance { index + 1 } else { node.end as usize };
        }
        found
    }
}

#[cfg(test)]
proptest::proptest! {
    #[test]
    fn trie_matches_brute_force(
        words in proptest::collection::btree_set(proptest::collection::vec(0..3u32, 1..7), 0..40),
        query in proptest::collection::vec(0..3u32, 0..7),
        max_distance in 1..4usize,
    ) {
        let words = Vec::from_iter(words);
        let trie = WordTrie::new(&words);
        let compute_distance = |word: &Vec<Symbol>| strsim::generic_levenshtein(word, &query);
        let mut expected = Vec::from_iter(words.iter().filter(|word| compute_distance(word) <= max_distance).cloned());
        expected.sort_by_key(compute_distance);
        proptest::prop_assert_eq!(trie.find_neighbors(&query, usize::MAX, max_distance), expected);
        proptest::prop_assert_eq!(trie.contains(&query), words.contains(&query));
    }
}
