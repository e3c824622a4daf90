//! Parses the text of a feature set into canonical features.

use std::collections::HashMap;

/// The UniMorph tags that contain a dot. They and their subtypes are single features.
const DOTTED_UNIMORPH_TAGS: [&str; 3] = ["V.PTCP", "V.CVB", "V.MSDR"];

/// Returns the sorted, distinct features of `text`.
///
/// A nested feature gives one path for each of its parts: `NOM(3,PL)` gives `NOM`, `NOM(3)` and `NOM(PL)`.
/// A Leipzig gloss is split at its dots. A repeated feature is numbered: `PRF;PRF` gives `PRF` and `PRF#2`.
pub fn parse_features(text: &str) -> Vec<String> {
    let is_delimiter = |c| matches!(c, ';' | ',' | '|' | ' ' | '"' | '(' | ')');
    let text = text.replace(" (", "(");
    let splits_glosses = text.contains('.') && !is_order_significant(text.split(is_delimiter));
    let (mut features, mut leaves) = (Vec::new(), Vec::new());
    let mut parents: Vec<&str> = Vec::new();
    for token in text.split_inclusive(is_delimiter) {
        let name = token.trim_end_matches(is_delimiter);
        let format_path = |name: &str| {
            let named_parents = parents.iter().rev().filter(|parent| !parent.is_empty());
            named_parents.fold(name.to_owned(), |path, parent| format!("{parent}({path})"))
        };
        if token.ends_with('(') {
            features.extend((!name.is_empty()).then(|| format_path(name)));
            parents.push(name);
            continue;
        }
        if splits_glosses && is_gloss(name) {
            leaves.extend(split_gloss(name).map(format_path));
        } else if !name.is_empty() {
            leaves.push(format_path(name));
        }
        if token.ends_with(')') {
            parents.pop();
        }
    }
    features.extend(number_duplicates(leaves));
    features.sort();
    features.dedup();
    features
}

/// Whether `name` is several tags joined by dots, as in `1SG.PST`.
pub fn is_gloss(name: &str) -> bool {
    split_gloss(name).nth(1).is_some()
        && !name.contains('=')
        && !DOTTED_UNIMORPH_TAGS.iter().any(|tag| name.starts_with(tag))
}

fn split_gloss(name: &str) -> impl Iterator<Item = &str> {
    name.split('.').filter(|tag| !tag.is_empty())
}

/// Whether the glosses contain two persons or two numbers. Splitting would then equate `1SG.SBJ.2SG.OBJ` with
/// `2SG.SBJ.1SG.OBJ`.
fn is_order_significant<'a>(names: impl Iterator<Item = &'a str>) -> bool {
    let tags: Vec<&str> = names.filter(|name| is_gloss(name)).flat_map(split_gloss).collect();
    let is_person = |tag: &str| tag.starts_with(|c: char| c.is_ascii_digit());
    let is_number = |tag: &str| ["SG", "DU", "PL"].iter().any(|number| tag.eq_ignore_ascii_case(number));
    tags.iter().filter(|tag| is_person(tag)).count() > 1 || tags.iter().filter(|tag| is_number(tag)).count() > 1
}

/// Sorts `paths`, and appends `#2`, `#3` and so on to duplicates.
fn number_duplicates(mut paths: Vec<String>) -> Vec<String> {
    paths.sort();
    if paths.windows(2).any(|pair| pair[0] == pair[1]) {
        let mut counts = HashMap::new();
        for path in &mut paths {
            let count = *counts.entry(path.clone()).and_modify(|count| *count += 1).or_insert(1);
            if count > 1 {
                path.insert_str(path.trim_end_matches(')').len(), &format!("#{count}"));
            }
        }
    }
    paths
}

/// Rewrites `features` for a run whose sorted `vocabulary` holds whole glosses, as runs before 0.5 do.
pub fn rejoin_glosses(features: &[String], vocabulary: &[String]) -> Vec<String> {
    let is_unknown = |feature: &String| vocabulary.binary_search(feature).is_err();
    let mut features = features.to_vec();
    if !features.iter().any(is_unknown) {
        return features;
    }
    let mut glosses: Vec<_> =
        vocabulary.iter().filter(|feature| is_gloss(feature)).map(|gloss| (gloss, parse_features(gloss))).collect();
    glosses.sort_by_key(|(_, tags)| std::cmp::Reverse(tags.len()));
    for (gloss, tags) in glosses {
        if tags.iter().any(is_unknown) && tags.iter().all(|tag| features.contains(tag)) {
            features.retain(|feature| !tags.contains(feature) || gloss.starts_with(&format!("{feature}(")));
            features.push(gloss.clone());
        }
    }
    features.sort();
    features
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn glosses_are_split_unless_their_order_is_significant() {
        assert_eq!(parse_features("PST.3PL"), ["3PL", "PST"]);
        assert_eq!(parse_features("V.PTCP;PST"), ["PST", "V.PTCP"]);
        assert_ne!(parse_features("1SG.A;3PL.P"), parse_features("3PL.A;1SG.P"));
        assert_ne!(parse_features("SG.POSS.PL"), parse_features("PL.POSS.SG"));
    }

    #[test]
    fn repeated_features_are_numbered() {
        assert_eq!(parse_features("CAUS;V;CAUS"), ["CAUS", "CAUS#2", "V"]);
        assert_eq!(parse_features("X(A,A)"), ["X", "X(A#2)", "X(A)"]);
    }

    #[test]
    fn glosses_are_rejoined_for_a_vocabulary_of_whole_glosses() {
        let vocabulary = ["1SG.PST", "1SG.PST.NEG", "V"].map(String::from);
        assert_eq!(rejoin_glosses(&parse_features("V;1SG.PST"), &vocabulary), ["1SG.PST", "V"]);
        assert_eq!(rejoin_glosses(&parse_features("V;1SG.PST.NEG"), &vocabulary), ["1SG.PST.NEG", "V"]);
    }
}
