//! The abbreviations and English names of common grammatical features, with their UniMorph tags.

use std::collections::HashMap;
use std::sync::LazyLock;

/// Each entry is a UniMorph tag, followed by its other names.
const PARTS_OF_SPEECH: &str = "N noun, PROPN, V verb vb, ADJ adjective, ADV adverb, PRO pronoun pron, NUM numeral, DET";

/// As [`PARTS_OF_SPEECH`]. The other names include those of the Leipzig glossing rules.
const INFLECTIONAL_FEATURES: &str = "1 1st first, 2 2nd second, 3 3rd third, 4 4th, INCL inclusive, EXCL exclusive, \
    SG singular sing, PL plural plur, DU dual, PAUC paucal, MASC masculine m, FEM feminine f, NEUT neuter, \
    ANIM animate, INAN inanimate, NOM nominative, ACC accusative, GEN genitive, DAT dative, ERG ergative, \
    ABS absolutive, INS instrumental instr inst, VOC vocative, ABL ablative, ALL allative, ESS essive, \
    COM comitative, PRT partitive, BEN benefactive, TERM terminative, TRANS translative, PRIV abessive, \
    LOC locative, OBL oblique, IN+ESS inessive, IN+ABL elative, IN+ALL illative, AT+ESS adessive, \
    PRS present pres, PST past preterite pret, FUT future, PFV perfective, IPFV imperfective, PRF perfect perf, \
    PROG progressive, HAB habitual, PROSP prospective, ITER iterative, IND indicative, SBJV subjunctive, \
    IMP imperative, COND conditional, OPT optative, POT potential, IRR irrealis, REAL realis, QUOT quotative, \
    ACT active, PASS passive, MID middle, CAUS causative, APPL applicative, REFL reflexive, RECP reciprocal, \
    POS positive affirmative, NEG negative, INT interrogative, DEF definite, INDF indefinite indef, \
    CMPR comparative, SPRL superlative, NFIN infinitive inf, V.PTCP participle ptcp, V.CVB converb cvb, \
    V.MSDR masdar msdr, INFM informal, POL polite";

/// Inflectional terms that have no single UniMorph tag.
const OTHER_TERMS: &str = "aor aorist imperfect impf pluperfect npst nonpast gerund ger supine poss possessive sbj";

fn index_tags(entries: &'static str) -> HashMap<String, &'static str> {
    let index_entry = |entry: &'static str| {
        let tag = entry.split(' ').next().unwrap_or(entry);
        entry.split(' ').map(move |name| (name.to_lowercase(), tag))
    };
    entries.split(", ").flat_map(index_entry).collect()
}

/// Returns the UniMorph tag of the part of speech called `name`, in any letter case.
pub fn find_part_of_speech_tag(name: &str) -> Option<&'static str> {
    static TAGS: LazyLock<HashMap<String, &str>> = LazyLock::new(|| index_tags(PARTS_OF_SPEECH));
    TAGS.get(&name.to_lowercase()).copied()
}

/// Returns the UniMorph tag of the inflectional feature called `name`, in any letter case.
pub fn find_inflectional_tag(name: &str) -> Option<&'static str> {
    static TAGS: LazyLock<HashMap<String, &str>> = LazyLock::new(|| index_tags(INFLECTIONAL_FEATURES));
    TAGS.get(&name.to_lowercase()).copied()
}

/// Returns the UniMorph tags of `feature`, which are two for a person and a number such as `1SG`.
pub fn find_unimorph_tags(feature: &str) -> Option<Vec<&'static str>> {
    let find_person_and_number = || {
        let (person, number) = feature.split_at_checked(1).filter(|(person, _)| person.parse::<u8>().is_ok())?;
        Some(vec![find_inflectional_tag(person)?, find_inflectional_tag(number)?])
    };
    let tag = find_inflectional_tag(feature).or_else(|| find_part_of_speech_tag(feature));
    tag.map(|tag| vec![tag]).or_else(find_person_and_number)
}

/// Iterates over the runs of letters and digits in `label`.
pub fn split_words(label: &str) -> impl Iterator<Item = &str> {
    label.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

fn is_inflectional_term(word: &str) -> bool {
    (find_unimorph_tags(word).is_some() && find_part_of_speech_tag(word).is_none())
        || OTHER_TERMS.split(' ').any(|term| term.eq_ignore_ascii_case(word))
}

/// Whether `text` has only grammatical terms, as `N;PL` has.
pub fn has_only_terms(text: &str) -> bool {
    split_words(text).next().is_some()
        && split_words(text).all(|word| is_inflectional_term(word) || find_part_of_speech_tag(word).is_some())
}

/// Whether `label` names inflectional features. A digit or a single letter counts only among other terms.
pub fn is_inflectional_label(label: &str) -> bool {
    split_words(label).any(|word| is_inflectional_term(word) && (word.len() > 1 || has_only_terms(label)))
}
