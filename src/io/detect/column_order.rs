//! Detects which of two unnamed columns holds the lemmas, and which the forms.

use std::collections::{HashMap, HashSet};

use crate::io::cell_heuristics::is_majority;

/// From this many rows and distinct feature sets, word lengths take precedence over a few repeated words.
const MIN_ROWS_FOR_LENGTH_TEST: usize = 20;
const MIN_FEATURE_SETS_FOR_LENGTH_TEST: usize = 5;

/// In a smaller sample, the margin is the number of rows whose left word is longer, minus those where it is shorter.
/// From this margin on, the column order is ambiguous.
const AMBIGUOUS_LENGTH_MARGIN: usize = 4;
/// From this margin on, the left column holds the forms.
const CONCLUSIVE_LENGTH_MARGIN: usize = 8;

/// A row's two non-blank words, of which one is the lemma and the other the form.
pub struct WordPair<'a> {
    pub left: &'a str,
    pub right: &'a str,
    /// The row's other cells, which include its features.
    pub other_cells: Vec<&'a str>,
}

/// The statistics of a sample that indicate its column order.
pub struct OrderEvidence {
    row_count: usize,
    feature_set_count: usize,
    left: ColumnStats,
    right: ColumnStats,
}

struct ColumnStats {
    distinct_word_count: usize,
    /// The number of times that a word recurs as a lemma does: with another partner and other features.
    repetition_count: usize,
    /// The number of rows in which this column's word is the longer one.
    longer_count: usize,
    /// The number of distinct last characters. Lemmas are citation forms, which tend to share their endings.
    ending_count: usize,
}

impl OrderEvidence {
    pub fn new(pairs: &[WordPair], feature_set_count: usize) -> Self {
        let left = ColumnStats::new(pairs.iter().map(|pair| (pair.left, pair.right, &pair.other_cells[..])));
        let right = ColumnStats::new(pairs.iter().map(|pair| (pair.right, pair.left, &pair.other_cells[..])));
        Self { row_count: pairs.len(), feature_set_count, left, right }
    }

    /// Whether the left column holds the forms, or `None` if the sample is ambiguous.
    /// `reference_order` is the answer for the reference file, if there is one.
    pub fn is_form_first(&self, reference_order: Option<bool>) -> Option<bool> {
        let Self { row_count, left, right, .. } = self;
        let chance_repetition_count = left.distinct_word_count.min(right.distinct_word_count) / 8 + 2;
        if left.repetition_count.abs_diff(right.repetition_count) > chance_repetition_count {
            return Some(right.repetition_count > left.repetition_count);
        }
        if *row_count < MIN_ROWS_FOR_LENGTH_TEST || self.feature_set_count < MIN_FEATURE_SETS_FOR_LENGTH_TEST {
            return reference_order.or_else(|| self.is_form_first_in_small_sample());
        }
        // Across many feature sets, forms are usually longer than their lemmas.
        let is_left_mostly_longer = 2 * left.longer_count > *row_count;
        match reference_order {
            Some(true) => Some(right.longer_count < 3 * left.longer_count || 2 * right.longer_count <= *row_count),
            _ if left.longer_count < 3 * right.longer_count || 4 * left.longer_count < *row_count => Some(false),
            Some(false) => (!is_left_mostly_longer).then_some(false),
            None => is_left_mostly_longer.then_some(true),
        }
    }

    /// Each kind of evidence is weak in a small sample, so reversing the standard order needs two kinds or a wide margin.
    fn is_form_first_in_small_sample(&self) -> Option<bool> {
        let Self { row_count, left, right, .. } = self;
        if left.repetition_count >= right.repetition_count.max(1) {
            return Some(false);
        }
        if left.repetition_count == 0 && right.repetition_count > 0 {
            if left.longer_count > right.longer_count {
                return Some(true);
            }
            if 8 * right.repetition_count >= *row_count {
                return (right.repetition_count > 1).then_some(true);
            }
        }
        let length_margin = left.longer_count.saturating_sub(right.longer_count);
        let is_left_longer = left.longer_count >= 3 * right.longer_count && 2 * left.longer_count > *row_count;
        if !is_left_longer || length_margin < AMBIGUOUS_LENGTH_MARGIN {
            return Some(false);
        }
        // The forms of a few feature sets, such as imperatives, may all be shorter than their lemmas.
        let is_conclusive = length_margin >= CONCLUSIVE_LENGTH_MARGIN
            && self.feature_set_count >= MIN_FEATURE_SETS_FOR_LENGTH_TEST
            && right.ending_count <= left.ending_count;
        is_conclusive.then_some(true)
    }
}

impl ColumnStats {
    /// Each of `rows` is this column's word, its partner in the other column, and the remaining cells.
    fn new<'a>(rows: impl Iterator<Item = (&'a str, &'a str, &'a [&'a str])>) -> Self {
        /// Fewer words that are unrelated to their partners may be missing-value markers or suppletive forms.
        const MIN_UNRELATED_LEMMA_COUNT: usize = 3;
        let (mut groups, mut longer_count) = (HashMap::<_, (HashSet<_>, HashSet<_>)>::new(), 0);
        for (word, partner, other_cells) in rows {
            let (partners, feature_sets) = groups.entry(word).or_default();
            partners.insert(partner);
            feature_sets.insert(other_cells);
            longer_count += usize::from(word.chars().count() > partner.chars().count());
        }
        let (mut related_counts, mut unrelated_counts) = (Vec::new(), Vec::new());
        for (word, (partners, feature_sets)) in &groups {
            if partners.len() > 1 && feature_sets.len() > 1 {
                let is_related = is_majority(partners, |partner| is_majority(word.chars(), |c| partner.contains(c)));
                if is_related { &mut related_counts } else { &mut unrelated_counts }.push(partners.len() - 1);
            }
        }
        if unrelated_counts.len() < MIN_UNRELATED_LEMMA_COUNT {
            unrelated_counts.clear();
        }
        Self {
            distinct_word_count: groups.len(),
            repetition_count: related_counts.iter().chain(&unrelated_counts).sum(),
            longer_count,
            ending_count: groups.keys().map(|word| word.chars().next_back()).collect::<HashSet<_>>().len(),
        }
    }
}
