//! Items and rows, independent of any file format.

use unicode_normalization::UnicodeNormalization;

use super::features::parse_features;

/// A model input in canonical form. Inputs that differ only in Unicode form, whitespace or feature order are equal.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Item {
    /// The lemma or the word: in NFD, trimmed, with single spaces between words.
    pub source: String,
    /// The features, sorted and distinct. Empty for a task without features.
    pub features: Vec<String>,
}

impl Item {
    /// Normalizes `source`, and parses `features`, such as `"N;PL"`. Pass `""` for a task without features.
    pub fn new(source: &str, features: &str) -> Self {
        let normalize = |text| normalize_whitespace(text).nfd().collect::<String>();
        Self { source: normalize(source), features: parse_features(&normalize(features)) }
    }
}

/// An item with its target.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    /// The input.
    pub item: Item,
    /// The form, or the phones separated by single spaces, in the Unicode form of the input file.
    pub target: String,
}

/// Removes invisible formatting characters, trims `text`, and collapses whitespace to single ASCII spaces.
/// The joiners U+200C and U+200D are kept, because they are orthographic in some scripts.
pub fn normalize_whitespace(text: &str) -> String {
    let is_invisible = |c| {
        matches!(c, '\u{AD}' | '\u{61C}' | '\u{200B}' | '\u{200E}' | '\u{200F}' | '\u{FEFF}')
            || matches!(c, '\u{202A}'..='\u{202E}' | '\u{2060}' | '\u{2066}'..='\u{2069}')
    };
    let visible = text.replace(is_invisible, "");
    visible.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Vec<String> {
        Item::new("", text).features
    }

    #[test]
    fn item_normalizes_whitespace_unicode_form_and_feature_order() {
        let item = Item::new("\u{FEFF} caf\u{E9}\u{A0}\u{200E} noir ", "PL; N;; ");
        assert_eq!(item.source, "cafe\u{301} noir");
        assert_eq!(item.features, ["N", "PL"]);
    }

    #[test]
    fn zero_width_joiners_are_preserved() {
        assert_eq!(Item::new("a\u{200C}b", "").source, "a\u{200C}b");
    }

    #[test]
    fn named_features_split_at_commas() {
        assert_eq!(parse("pos=V,mood={OPT/SBJV}"), ["mood={OPT/SBJV}", "pos=V"]);
    }

    #[test]
    fn nested_features_keep_their_parents() {
        let paths = parse("N;ABL(PL;PSS(2));DEF");
        assert_eq!(paths, ["ABL", "ABL(PL)", "ABL(PSS(2))", "ABL(PSS)", "DEF", "N"]);
        assert_eq!(parse(&paths.join(";")), paths);
        assert_eq!(parse("ACC(2,SG);NOM(3,PL)"), parse("NOM (PL, 3);ACC(SG;2)"));
        assert_ne!(parse("ACC(2,SG);NOM(3,PL)"), parse("ACC(3,PL);NOM(2,SG)"));
    }
}
