//! Compares NFD words that differ in letter case, including the mappings that are not one to one.

/// The NFD of U+0130, the uppercase of `i` in alphabets that also have a dotless `ı`.
const DOTTED_CAPITAL_I: &str = "I\u{307}";

/// Returns a key that all case variants of `word` share. Words with equal keys need not be variants: `ı` and `i` have the same key.
pub fn fold_case(word: &str) -> String {
    if word.is_ascii() {
        return word.to_ascii_lowercase();
    }
    word.to_lowercase().to_uppercase().replace(DOTTED_CAPITAL_I, "I").to_lowercase()
}

/// Whether, at each position where the words differ, one has the uppercase of the other's letter.
pub fn are_case_variants<'a>(mut left: &'a str, mut right: &'a str) -> bool {
    let strip_pair = |lower: &'a str, upper: &'a str| {
        let mut letters = lower.chars();
        let letter = letters.next()?;
        let rest = (upper.strip_prefix(DOTTED_CAPITAL_I).filter(|_| letter == 'i' && !lower.starts_with("i\u{307}")))
            .or_else(|| upper.strip_prefix(letter))
            .or_else(|| upper.strip_prefix(&letter.to_uppercase().collect::<String>()))
            .or_else(|| upper.strip_prefix(|uppercase: char| uppercase.to_lowercase().eq([letter])))?;
        Some((letters.as_str(), rest))
    };
    while let Some(remainders) = strip_pair(left, right).or_else(|| strip_pair(right, left)) {
        (left, right) = remainders;
    }
    left.is_empty() && right.is_empty()
}

#[test]
fn case_variants_differ_only_in_letter_case() {
    for (left, right, expected) in [
        ("ILIK", "ılık", true),
        ("I\u{307}zmir", "izmir", true),
        ("GROSS", "groß", true),
        ("GROẞ", "groß", true),
        ("macleod", "MacLeod", true),
        ("ΟΔΟΣ", "οδος", true),
        ("ilik", "ılık", false),
        ("gross", "groß", false),
        ("I\u{307}z", "ız", false),
    ] {
        assert_eq!(fold_case(left), fold_case(right));
        assert_eq!([are_case_variants(left, right), are_case_variants(right, left)], [expected; 2], "{left} {right}");
    }
}
