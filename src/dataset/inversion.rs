//! The alphabets and the examples of an inverse member, which generates a source from its target.
//! Sources and targets must share a vocabulary.

use super::{Alphabets, Example, Input, Symbol};

impl Alphabets {
    /// The target features become input features, whose ids follow those of any existing ones.
    pub fn invert(&self) -> Self {
        let text_symbol_count = self.target_symbol_count - self.target_feature_count;
        Self {
            source_classes: self.source_classes.iter().copied().take(text_symbol_count).collect(),
            target_symbol_count: text_symbol_count,
            feature_count: self.feature_count + self.target_feature_count,
            target_feature_count: 0,
            ..self.clone()
        }
    }

    /// Returns the example of [`Self::invert`] that has the source of `input` as its target.
    pub fn invert_example(&self, input: &Input, target: &[Symbol]) -> Example {
        let first_symbol = (self.target_symbol_count - self.target_feature_count) as Symbol;
        let (text, set): (Vec<Symbol>, Vec<Symbol>) = target.iter().partition(|&&symbol| symbol < first_symbol);
        let added_features = set.iter().map(|symbol| symbol - first_symbol + self.feature_count as u32);
        let features = input.features.iter().copied().chain(added_features).collect();
        Example { input: Input { source: text, features }, target: input.source.clone() }
    }
}

#[test]
fn inverse_example_of_analysis_is_an_inflection_example() {
    use super::Vocabulary;
    use crate::task::{Item, Row, TaskSpec};

    let analysis = Row { item: Item::new("oxen", ""), target: "ox\tN;PL".into() };
    let inflection = Row { item: Item::new("ox", "N;PL"), target: "oxen".into() };
    let [(alphabets, example), (expected_alphabets, expected)] =
        [(TaskSpec::ANALYSIS, analysis), (TaskSpec::INFLECTION, inflection)].map(|(task, row)| {
            let vocabulary = Vocabulary::from_rows(task, std::slice::from_ref(&row));
            (vocabulary.alphabets.clone(), vocabulary.encode_row(&row))
        });
    assert_eq!(alphabets.invert_example(&example.input, &example.target), expected);
    assert_eq!(alphabets.invert().source_classes, expected_alphabets.source_classes);
    assert_eq!(alphabets.invert().feature_count, expected_alphabets.feature_count);
}
