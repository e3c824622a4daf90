//! The inputs of one run of a graph, and the handles by which the graph refers to them.

use std::ops::Range;

/// An index that selects no row. Gathering it gives zeros.
pub const NO_INDEX: u32 = u32::MAX;

/// A row count that each batch sets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dimension(pub(super) usize);

/// An input array of 32-bit words, with `width` words for each of `rows`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct List {
    pub(super) index: usize,
    pub rows: Dimension,
    pub(super) width: usize,
}

/// A division of `rows` into consecutive segments, such as the tokens of a batch into sequences.
#[derive(Clone, Copy, Debug)]
pub struct Segments {
    pub rows: Dimension,
    pub max_length: Dimension,
    /// For each segment, the end of its rows.
    pub ends: List,
    /// For each row, its segment.
    pub ids: List,
}

/// The inputs of one decoding step. Each list has one entry for each hypothesis.
#[derive(Clone, Copy)]
pub struct StepLists {
    pub rows: Dimension,
    /// The input that the hypothesis answers.
    pub input_ids: List,
    /// Its parent in the previous step, or [`NO_INDEX`] in the first step.
    pub parents: List,
    /// Its last token.
    pub tokens: List,
}

#[derive(Clone, Default)]
pub struct Batch {
    counts: Vec<u32>,
    lists: Vec<Vec<u32>>,
}

fn get_or_insert<T: Default>(entries: &mut Vec<T>, index: usize) -> &mut T {
    entries.resize_with(entries.len().max(index + 1), T::default);
    &mut entries[index]
}

impl Batch {
    pub fn get_count(&self, dimension: Dimension) -> usize {
        self.counts.get(dimension.0).map_or(0, |&count| count as usize)
    }

    pub fn set_count(&mut self, dimension: Dimension, count: usize) {
        *get_or_insert(&mut self.counts, dimension.0) = count as u32;
    }

    pub fn get_list(&self, list: List) -> &[u32] {
        &self.lists[list.index]
    }

    /// Also sets the count of `list.rows`.
    pub fn set_list(&mut self, list: List, words: impl IntoIterator<Item = u32>) {
        let stored = get_or_insert(&mut self.lists, list.index);
        stored.clear();
        stored.extend(words);
        let row_count = stored.len() / list.width;
        self.set_count(list.rows, row_count);
    }

    pub fn get_floats(&self, list: List) -> &[f32] {
        bytemuck::cast_slice(self.get_list(list))
    }

    pub fn set_floats(&mut self, list: List, values: impl IntoIterator<Item = f32>) {
        self.set_list(list, values.into_iter().map(f32::to_bits));
    }

    pub fn get_spans(&self, segments: Segments) -> Spans<'_> {
        Spans(self.get_list(segments.ends))
    }

    pub fn set_segments(&mut self, segments: Segments, lengths: impl IntoIterator<Item = usize>) {
        let (mut ids, mut ends, mut max_length) = (Vec::new(), Vec::new(), 0);
        for (id, length) in (0..).zip(lengths) {
            ids.resize(ids.len() + length, id);
            ends.push(ids.len() as u32);
            max_length = max_length.max(length);
        }
        self.set_list(segments.ids, ids);
        self.set_list(segments.ends, ends);
        self.set_count(segments.max_length, max_length);
    }

    /// Sets `segments` to the lengths of `sequences`, and returns their concatenation.
    pub fn concatenate<T, S: IntoIterator<Item = T>>(
        &mut self,
        segments: Segments,
        sequences: impl IntoIterator<Item = S>,
    ) -> Vec<T> {
        let mut tokens = Vec::new();
        let append = |sequence| {
            let first = tokens.len();
            tokens.extend(sequence);
            tokens.len() - first
        };
        self.set_segments(segments, sequences.into_iter().map(append));
        tokens
    }
}

/// The row ranges of consecutive segments, stored as the end of each.
#[derive(Clone, Copy)]
pub struct Spans<'a>(pub &'a [u32]);

impl Spans<'_> {
    pub fn count(self) -> usize {
        self.0.len()
    }

    pub fn get(self, index: usize) -> Range<usize> {
        index.checked_sub(1).map_or(0, |previous| self.0[previous] as usize)..self.0[index] as usize
    }

    pub fn iter(self) -> impl Iterator<Item = Range<usize>> {
        (0..self.count()).map(move |index| self.get(index))
    }
}
