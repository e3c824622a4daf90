//! Groups feature sets into word classes: by part-of-speech tags where the rows have them, and otherwise by which
//! feature sets share lemmas and features.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::task::Item;

/// The parts of speech of the UniMorph schema.
const PARTS_OF_SPEECH: [&str; 18] = [
    "N", "PROPN", "ADJ", "PRO", "CLF", "ART", "DET", "V", "ADV", "AUX", "ADP", "COMP", "CONJ", "NUM", "PART", "INTJ",
    "PRON", "PRE",
];

/// Common alternative tags, matched case-insensitively. `n` comes last, since it may be a gender.
const TAG_ALIASES: [(&str, &[&str]); 5] = [
    ("ADJ", &["adjective", "adj"]),
    ("ADV", &["adverb", "adv"]),
    ("PRO", &["pronoun", "pron"]),
    ("V", &["verb", "vb", "v"]),
    ("N", &["noun", "nn", "n"]),
];

/// The number of most frequent features that are tried as the first marker of a partition.
const MAX_MARKER_TRIALS: usize = 32;

/// The number of lemmas with several rows from which shared lemmas count as evidence.
const MIN_REPEATED_LEMMAS: usize = 3;

/// Assigns items to word classes. A class is identified by a tag, a marker feature or one of its feature sets.
pub struct WordClasses<'a> {
    /// Whether nearly all rows have a standard tag. In another tag set, `N` may be a gender.
    uses_standard_tags: bool,
    /// Features of which each untagged row has exactly one.
    markers: Vec<&'a String>,
    /// The class of each untagged feature set, where there are no markers.
    components: BTreeMap<&'a Vec<String>, String>,
}

impl<'a> WordClasses<'a> {
    pub fn infer(items: &[&'a Item]) -> Self {
        let untagged: Vec<&Item> = items.iter().copied().filter(|item| get_part_of_speech(item).is_none()).collect();
        let uses_standard_tags = 10 * untagged.len() <= items.len();
        let items = if uses_standard_tags { &untagged } else { items };
        let mut cells_by_lemma = CellsByLemma::new();
        for item in items {
            cells_by_lemma.entry(&item.source).or_default().insert(&item.features);
        }
        let markers = find_markers(&cells_by_lemma);
        let components = if markers.is_empty() { find_components(&cells_by_lemma) } else { BTreeMap::new() };
        Self { uses_standard_tags, markers, components }
    }

    /// The class of `item`, whose features may be a whole cell or a part of one.
    pub fn get_class(&self, item: &Item) -> Option<&str> {
        let count_shared = |cell: &[String]| item.features.iter().filter(|feature| cell.contains(feature)).count();
        let find_nearest = || {
            let nearest = self.components.iter().max_by_key(|(cell, _)| count_shared(cell));
            nearest.filter(|(cell, _)| count_shared(cell) > 0).map(|(_, class)| class)
        };
        get_part_of_speech(item).filter(|_| self.uses_standard_tags).or_else(|| {
            let marker = self.markers.iter().copied().find(|marker| item.features.contains(marker));
            marker.or_else(|| self.components.get(&item.features)).or_else(find_nearest).map(String::as_str)
        })
    }
}

/// The UniMorph part of speech among the features of `item`. A subtype such as `V.PTCP` counts as its base tag.
pub fn get_part_of_speech(item: &Item) -> Option<&'static str> {
    let has_tag = |tag: &&str| {
        item.features.iter().any(|feature| feature.trim_start_matches("pos=").split('.').next() == Some(tag))
    };
    let has_alias = |&(_, aliases): &(&str, &[&str])| {
        item.features.iter().any(|feature| aliases.iter().any(|alias| feature.eq_ignore_ascii_case(alias)))
    };
    PARTS_OF_SPEECH.into_iter().find(has_tag).or_else(|| TAG_ALIASES.into_iter().find(has_alias).map(|(tag, _)| tag))
}

type CellsByLemma<'a> = BTreeMap<&'a String, BTreeSet<&'a Vec<String>>>;

/// Finds the fewest features that partition the cells, such that most lemmas lie in one part. Empty if there are none.
fn find_markers<'a>(cells_by_lemma: &CellsByLemma<'a>) -> Vec<&'a String> {
    let cells: BTreeSet<&Vec<String>> = cells_by_lemma.values().flatten().copied().collect();
    let mut cells_by_feature: BTreeMap<&String, BTreeSet<usize>> = BTreeMap::new();
    for (index, cell) in cells.iter().enumerate() {
        for feature in *cell {
            cells_by_feature.entry(feature).or_default().insert(index);
        }
    }
    let mut features: Vec<_> = cells_by_feature.iter().collect();
    features.sort_by_key(|(_, indices)| Reverse(indices.len()));
    let repeated_lemmas: Vec<_> = cells_by_lemma.values().filter(|cells| cells.len() > 1).collect();

    let try_partition = |first: usize| {
        let (mut markers, mut marker_by_cell) = (Vec::new(), BTreeMap::new());
        for &(&feature, indices) in features[first..].iter().chain(&features[..first]) {
            if !indices.iter().any(|index| marker_by_cell.contains_key(index)) {
                marker_by_cell.extend(indices.iter().map(|&index| (index, feature)));
                markers.push(feature);
            }
        }
        let spans_classes = |cells: &&&BTreeSet<&Vec<String>>| {
            !markers.iter().any(|marker| cells.iter().all(|cell| cell.contains(marker)))
        };
        let other_features = || features.iter().filter(|(feature, _)| !markers.contains(feature));
        let is_exclusive = |indices: &BTreeSet<usize>| {
            indices.iter().map(|index| marker_by_cell.get(index)).collect::<BTreeSet<_>>().len() == 1
        };
        let exclusive_count = other_features().filter(|(_, indices)| is_exclusive(indices)).count();
        // Homographs may belong to two classes. With few repeated lemmas, the other features must confirm the classes.
        let is_valid = marker_by_cell.len() == cells.len()
            && 4 * repeated_lemmas.iter().filter(spans_classes).count() <= repeated_lemmas.len()
            && (repeated_lemmas.len() >= MIN_REPEATED_LEMMAS || 2 * exclusive_count > other_features().count());
        is_valid.then_some((markers, exclusive_count))
    };
    let partitions = (0..features.len().min(MAX_MARKER_TRIALS)).filter_map(try_partition);
    let best = partitions
        .min_by_key(|(markers, exclusive_count)| (markers.len() > 1, Reverse(*exclusive_count), markers.len()));
    best.map(|(markers, _)| markers).unwrap_or_default()
}

/// Connects the cells that share a lemma. Where most lemmas have one row, cells that share a feature are connected too.
fn find_components<'a>(cells_by_lemma: &CellsByLemma<'a>) -> BTreeMap<&'a Vec<String>, String> {
    let mut groups: Vec<BTreeSet<&Vec<String>>> = cells_by_lemma.values().cloned().collect();
    if 2 * groups.iter().filter(|cells| cells.len() > 1).count() <= groups.len() {
        let mut cells_by_feature: BTreeMap<&String, BTreeSet<&Vec<String>>> = BTreeMap::new();
        for &cell in cells_by_lemma.values().flatten() {
            for feature in cell {
                cells_by_feature.entry(feature).or_default().insert(cell);
            }
        }
        groups.extend(cells_by_feature.into_values());
    }
    let mut groups_by_cell: BTreeMap<&Vec<String>, Vec<usize>> = BTreeMap::new();
    for (index, group) in groups.iter().enumerate() {
        group.iter().for_each(|cell| groups_by_cell.entry(cell).or_default().push(index));
    }
    let mut components = BTreeMap::new();
    for &start in groups_by_cell.keys() {
        let mut stack = vec![start];
        while let Some(cell) = stack.pop() {
            if !components.contains_key(cell) {
                components.insert(cell, start.join(";"));
                stack.extend(groups_by_cell[cell].iter().flat_map(|&index| std::mem::take(&mut groups[index])));
            }
        }
    }
    components
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each word of `rows` is `lemma:features`. Returns the index of the first row of each row's class.
    fn classify_rows(rows: &str) -> Vec<usize> {
        let items: Vec<Item> = rows
            .split(' ')
            .filter_map(|row| row.split_once(':'))
            .map(|(lemma, features)| Item::new(lemma, features))
            .collect();
        let classes = WordClasses::infer(&items.iter().collect::<Vec<_>>());
        let find_first = |item| items.iter().position(|other| classes.get_class(other) == classes.get_class(item));
        items.iter().filter_map(find_first).collect()
    }

    #[test]
    fn markers_are_found_from_features_when_no_lemma_repeats() {
        let rows = "a:NOME;ERG;SG b:NOME;ABS;PL c:NOME;ERG;PL d:AZIONE;FUT;SG e:AZIONE;PST;PL f:AZIONE;PST;SG";
        assert_eq!(classify_rows(rows), [0, 0, 0, 3, 3, 3]);
    }

    #[test]
    fn markers_are_found_from_lemmas_when_classes_share_all_other_features() {
        assert_eq!(
            classify_rows("a:X;SG a:X;PL b:X;SG b:X;PL c:Y;SG c:Y;PL d:Y;SG d:Y;PL a:Y;SG"),
            [0, 0, 0, 0, 4, 4, 4, 4, 4]
        );
    }

    #[test]
    fn without_markers_shared_lemmas_connect_the_cells() {
        assert_eq!(classify_rows("a:ERG;SG a:ABS;PL b:ERG;SG b:ERG;PL c:FUT;SG c:PST;PL"), [0, 0, 0, 0, 4, 4]);
    }

    #[test]
    fn one_class_is_not_split_by_its_inflection() {
        assert_eq!(classify_rows("a:ERG;SG b:ABS;PL c:ERG;PL d:ABS;SG"), [0; 4]);
        assert_eq!(classify_rows("a:X;FUT;1 b:X;PST;2"), [0; 2]);
    }
}
