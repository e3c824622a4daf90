//! Affix rewrite rules, after the baseline of CoNLL-SIGMORPHON 2017. A row's stem is the longest common substring of
//! its source and target, and a rule rewrites the prefix or the suffix around it. An input gets the rules of the
//! training rows with the same features, weighted toward those with the longest matching prefix or suffix.

use std::collections::BTreeMap;

use candle_core::Result;
use candle_nn::VarBuilder;
use serde::{Deserialize, Serialize};

use super::count_based::{CandidateDistribution, CountBasedModel, deserialize_table, serialize_table};
use super::member_type::{MemberType, Model, NetworkSettings};
use crate::align::find_common_substrings;
use crate::dataset::{Alphabets, Example, Input, Symbol};
use crate::nn::Weights;
use crate::task::TaskSpec;

/// The maximum number of stem symbols that a rule is conditioned on.
const MAX_CONTEXT_LENGTH: usize = 5;
/// The probability of a target that no rule produces. Rules have low coverage, so a lower value would let this member
/// veto correct targets in cross-scoring.
const FALLBACK_PROBABILITY: f64 = 1e-3;
/// Rules with at most this probability are pruned.
const MIN_RULE_PROBABILITY: f64 = 1e-4;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RulesSettings {}

impl MemberType for RulesSettings {
    /// A rule copies the stem from the source to the target.
    fn supports_task(&self, task: TaskSpec) -> bool {
        task.shares_vocabulary
    }

    fn get_network_settings(&self) -> Option<&NetworkSettings> {
        None
    }

    fn compute_constants(&self, examples: &[Example], _: &Alphabets) -> Result<Weights> {
        serialize_table(&Rules::fit(examples))
    }

    fn build_model(&self, _: &Alphabets, vb: VarBuilder) -> Result<Model> {
        Ok(Model::CountBased(Box::new(deserialize_table::<Rules>(&vb)?)))
    }
}

#[derive(Serialize, Deserialize)]
struct Rules {
    prefixes: AffixTable,
    suffixes: AffixTable,
}

/// The number of symbols to remove from one end of the source, and their replacement.
type Rule = (usize, Vec<Symbol>);

/// The rule counts for one end of a word, keyed by feature set and then by the source symbols at that end. Symbols are
/// ordered from the end inward, so suffixes are reversed.
#[derive(Default, Serialize, Deserialize)]
struct AffixTable(BTreeMap<Vec<u32>, CountsByContext>);

type CountsByContext = BTreeMap<Vec<Symbol>, BTreeMap<Rule, usize>>;

fn reverse_symbols(symbols: &[Symbol]) -> Vec<Symbol> {
    symbols.iter().rev().copied().collect()
}

impl AffixTable {
    fn add_rule(&mut self, features: &[u32], source: &[Symbol], rule: Rule) {
        let contexts = self.0.entry(features.into()).or_default();
        for length in rule.0..=source.len().min(rule.0 + MAX_CONTEXT_LENGTH) {
            *contexts.entry(source[..length].into()).or_default().entry(rule.clone()).or_default() += 1;
        }
    }

    /// The probability of each applicable rule, interpolated over context lengths by Witten-Bell smoothing (1991).
    fn compute_probabilities(&self, features: &[u32], source: &[Symbol]) -> Vec<(&Rule, f64)> {
        let Some(contexts) = self.0.get(features) else { return Vec::new() };
        let (mut rules, mut backoff_weight) = (BTreeMap::<&Rule, f64>::new(), 1.0);
        for counts in (0..=source.len()).rev().filter_map(|length| contexts.get(&source[..length])) {
            let total = (counts.values().sum::<usize>() + counts.len()) as f64;
            for (rule, &count) in counts {
                *rules.entry(rule).or_default() += backoff_weight * count as f64 / total;
            }
            backoff_weight *= counts.len() as f64 / total;
        }
        rules.into_iter().filter(|&(_, probability)| probability > MIN_RULE_PROBABILITY).collect()
    }
}

impl Rules {
    fn fit(examples: &[Example]) -> Self {
        let (mut prefixes, mut suffixes) = (AffixTable::default(), AffixTable::default());
        for Example { input: Input { source, features }, target } in examples {
            let substrings = find_common_substrings(source, target).into_iter();
            let stem = substrings.rev().max_by_key(|substring| substring.length).unwrap_or_default();
            prefixes.add_rule(features, source, (stem.source_start, target[..stem.target_start].into()));
            let suffix = (
                source.len() - stem.source_start - stem.length,
                reverse_symbols(&target[stem.target_start + stem.length..]),
            );
            suffixes.add_rule(features, &reverse_symbols(source), suffix);
        }
        Self { prefixes, suffixes }
    }
}

impl CountBasedModel for Rules {
    fn compute_distribution(&self, Input { source, features }: &Input) -> CandidateDistribution {
        // The fallback copies the source unchanged.
        let mut derivations = vec![(source.clone(), FALLBACK_PROBABILITY)];
        let suffixes = self.suffixes.compute_probabilities(features, &reverse_symbols(source));
        for ((prefix_length, prefix), prefix_probability) in self.prefixes.compute_probabilities(features, source) {
            for &((suffix_length, suffix), suffix_probability) in
                suffixes.iter().filter(|((suffix_length, _), _)| prefix_length + suffix_length <= source.len())
            {
                let target =
                    [prefix, &source[*prefix_length..source.len() - suffix_length], &reverse_symbols(suffix)].concat();
                derivations.extend(
                    (!target.is_empty())
                        .then_some((target, (1.0 - FALLBACK_PROBABILITY) * prefix_probability * suffix_probability)),
                );
            }
        }
        CandidateDistribution::new(derivations, 0.0)
    }

    fn score_target(&self, _: &Input, distribution: &CandidateDistribution, target: &[Symbol]) -> f32 {
        let candidate = distribution.candidates.iter().find(|candidate| candidate.target == target);
        candidate.map_or(f32::MIN, |candidate| candidate.log_probability).max(FALLBACK_PROBABILITY.ln() as f32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dataset::Vocabulary;
    use crate::task::{Item, Row};

    #[test]
    fn longest_matching_context_selects_the_rule() {
        let rows = [("cat", "gecats"), ("dog", "gedogs"), ("pen", "gepens"), ("city", "gecities"), ("play", "geplays")]
            .map(|(lemma, form)| Row { item: Item::new(lemma, "PL"), target: form.into() });
        let vocabulary = Vocabulary::from_rows(TaskSpec::INFLECTION, &rows);
        let rules = Rules::fit(&rows.map(|row| vocabulary.encode_row(&row)));
        let predict = |lemma, features| {
            let item = Item::new(lemma, features);
            vocabulary
                .decode_target(&item, &rules.compute_distribution(&vocabulary.encode_item(&item)).candidates[0].target)
        };
        let predictions = [predict("pod", "PL"), predict("pity", "PL"), predict("day", "PL"), predict("day", "DU")];
        assert_eq!(predictions, ["gepods", "gepities", "gedays", "day"]);
    }
}
