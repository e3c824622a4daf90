//! Splits transcriptions into variants and phones.

use unicode_normalization::char::is_combining_mark;

use crate::task::CharacterClass;

/// The symbol that stands for a space in a transcription without spaces between phones, so that members learn it like
/// a phone. It is U+200B, which `normalize_whitespace` removes: no file can supply it, and scoring ignores it.
pub const WORD_BOUNDARY: &str = "\u{200B}";

const ZERO_WIDTH_JOINER: char = '\u{200D}';

pub fn is_superscript_nasal(c: char) -> bool {
    matches!(c, 'ⁿ' | 'ᵐ' | 'ᵑ' | 'ᶬ' | 'ᶮ' | 'ᶯ' | 'ᶰ')
}

pub fn is_stress_mark(c: char) -> bool {
    matches!(c, 'ˈ' | 'ˌ')
}

fn is_modifier_letter(c: char) -> bool {
    matches!(c, 'ʰ'..='˿' | 'ᴬ'..='ᵪ' | 'ᵸ' | 'ᶛ'..='ᶿ' | 'ⁿ') && !is_stress_mark(c)
}

pub fn starts_with_consonant(text: &str) -> bool {
    text.starts_with(|c| {
        CharacterClass::from_char(c) == CharacterClass::Consonant && !is_modifier_letter(c) && !is_stress_mark(c)
    })
}

/// [`segment_phones`] for a transcription without prenasalization inside words.
pub fn split_phones(text: &str) -> Vec<&str> {
    segment_phones(text, false)
}

/// Splits `text` into phones, whether or not it has spaces between them.
///
/// A phone is a letter with its following diacritics and modifier letters, and any letter that a tie bar or U+200D
/// joins to it. A stress mark is one symbol, and so is a sequence of tone letters. A superscript nasal joins the
/// following consonant at the start of a word, and everywhere if `has_prenasalization`.
pub fn segment_phones(text: &str, has_prenasalization: bool) -> Vec<&str> {
    let is_tone = |c| matches!(c, '˥'..='˩' | '⁰' | '¹' | '²' | '³' | '⁴'..='⁹');
    let mut phones = Vec::new();
    for word in text.split_whitespace() {
        let mut start = 0;
        for (previous, (index, c)) in word.chars().zip(word.char_indices().skip(1)) {
            let continues_phone = match c {
                _ if is_combining_mark(c) || c == ZERO_WIDTH_JOINER => true,
                _ if matches!(previous, '\u{361}' | '\u{35C}' | ZERO_WIDTH_JOINER) => true,
                _ if is_tone(c) => is_tone(previous),
                _ if word[start..index].chars().all(is_superscript_nasal) && starts_with_consonant(&word[index..]) => {
                    true
                }
                _ if has_prenasalization
                    && is_superscript_nasal(c)
                    && starts_with_consonant(&word[index + c.len_utf8()..]) =>
                {
                    false
                }
                _ => is_modifier_letter(c) && !is_stress_mark(previous),
            };
            if !continues_phone {
                phones.push(&word[start..index]);
                start = index;
            }
        }
        phones.push(&word[start..]);
    }
    phones
}

/// Returns the pronunciations that `cell` lists for `word`, as in `/a/, /b/` or `a, b`.
pub fn split_variants<'a>(word: &str, cell: &'a str) -> Vec<&'a str> {
    let (mut variants, mut rest) = (Vec::new(), cell);
    while let Some(end) =
        [('/', '/'), ('[', ']')].iter().find_map(|&(open, close)| rest.strip_prefix(open)?.find(close))
    {
        variants.push(&rest[..end + 2]);
        rest = rest[end + 2..].trim_start_matches([' ', ',', ';', '~']);
    }
    if rest.is_empty() && variants.len() > 1 {
        return variants;
    }
    // A comma with a space on each side may be a phone. If `word` contains a comma, it is punctuation.
    let variants: Vec<&str> = cell.split(", ").collect();
    let is_list = variants.iter().all(|variant| !variant.is_empty() && !variant.ends_with(' '));
    if is_list && !word.contains(',') && strip_brackets(cell).is_none() { variants } else { vec![cell] }
}

/// Returns the non-empty text inside `/kæt/` or `[kæt]`.
pub fn strip_brackets(text: &str) -> Option<&str> {
    let strip_pair = |(open, close): (char, char)| text.strip_prefix(open)?.strip_suffix(close).map(str::trim);
    [('/', '/'), ('[', ']')].into_iter().find_map(strip_pair).filter(|phones| !phones.is_empty())
}
