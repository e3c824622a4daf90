//! Compares the features of the input of `fill` with those of the run's rows.

use std::collections::{BTreeSet, HashMap};

use crate::io::{ParseErrorKind, find_part_of_speech_tag, find_unimorph_tags};
use crate::task::Row;

pub struct KnownFeatures<'a> {
    features: BTreeSet<&'a String>,
    sets: BTreeSet<&'a Vec<String>>,
    /// The features by their lowercase text, and by their UniMorph tags.
    synonyms: HashMap<String, &'a String>,
}

impl<'a> KnownFeatures<'a> {
    pub fn new(rows: impl Iterator<Item = &'a Row>) -> Self {
        let sets: BTreeSet<&Vec<String>> = rows.map(|row| &row.item.features).collect();
        let features: BTreeSet<&String> = sets.iter().copied().flatten().collect();
        let synonyms = features.iter().map(|&feature| (compute_synonym_key(feature), feature)).collect();
        Self { features, sets, synonyms }
    }

    /// Fails if `feature` is unknown, and names the nearest known one.
    pub fn check_feature(&self, feature: &String) -> Result<(), ParseErrorKind> {
        if self.features.contains(feature) {
            return Ok(());
        }
        let nearest = self.find_nearest(feature).cloned().unwrap_or_default();
        Err(ParseErrorKind::UnknownFeature { feature: feature.clone(), nearest })
    }

    fn find_nearest(&self, feature: &str) -> Option<&'a String> {
        // Of equally distant features, a transposition of the same letters is the likeliest.
        let compute_distance = |known: &&String| {
            (count_edits(feature, known), known.chars().filter(|&character| !feature.contains(character)).count())
        };
        self.features.iter().copied().min_by_key(compute_distance)
    }

    /// The known feature set that `features` become if their one unknown feature is a misspelling of the nearest one.
    pub fn correct_spelling(&self, features: &[String]) -> Option<Vec<String>> {
        const MAX_EDIT_COUNT: usize = 2;
        let (mut corrected, unknown): (Vec<String>, Vec<String>) =
            features.iter().cloned().partition(|feature| self.features.contains(feature));
        let [feature] = &unknown[..] else { return None };
        let nearest = self.find_nearest(feature)?;
        corrected.push(nearest.clone());
        corrected.sort();
        (count_edits(feature, nearest) <= MAX_EDIT_COUNT && self.sets.contains(&corrected)).then_some(corrected)
    }

    /// Rewrites each unknown feature in the run's notation, if it has one: `1sg` may become `1SG`, or `1` and `SG`.
    pub fn translate_features(&self, features: &[String]) -> Vec<String> {
        let find_synonyms = |feature: &String| {
            let key = compute_synonym_key(feature);
            let find_parts = || key.split(';').map(|part| self.synonyms.get(part).copied()).collect::<Option<Vec<_>>>();
            self.synonyms.get(&key).map(|&synonym| vec![synonym]).or_else(find_parts)
        };
        let translate_feature = |feature: &String| match self.features.contains(feature) {
            true => vec![feature.clone()],
            false => find_synonyms(feature).unwrap_or(vec![feature]).into_iter().cloned().collect(),
        };
        features.iter().flat_map(translate_feature).collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// Translates `features`, and adds the part of speech if they lack only that. Also returns what it has added.
    pub fn resolve_set(&self, features: &[String]) -> (Vec<String>, Option<String>) {
        let features = self.translate_features(features);
        let add_tag = |&tag: &&String| {
            let set: Vec<String> = features.iter().chain([tag]).cloned().collect::<BTreeSet<_>>().into_iter().collect();
            self.sets.contains(&set).then(|| (set, Some(tag.clone())))
        };
        let tags = self.features.iter().filter(|feature| find_part_of_speech_tag(feature).is_some());
        let mut completions: Vec<_> = tags.filter(|_| !self.sets.contains(&features)).filter_map(add_tag).collect();
        if completions.len() == 1 { completions.remove(0) } else { (features, None) }
    }

    /// Whether each of `features` occurs in some row that has all of `tags`.
    pub fn have_cooccurred(&self, tags: &[String], features: &[String]) -> bool {
        let sets: Vec<_> = self.sets.iter().filter(|set| tags.iter().all(|tag| set.contains(tag))).collect();
        features.iter().all(|feature| sets.iter().any(|set| set.contains(feature)))
    }
}

fn count_edits(feature: &str, other: &str) -> usize {
    strsim::damerau_levenshtein(&feature.to_lowercase(), &other.to_lowercase())
}

fn compute_synonym_key(feature: &str) -> String {
    find_unimorph_tags(feature).map_or(feature.to_lowercase(), |tags| tags.join(";"))
}
