//! The pair n-gram (Novak et al. 2016): rows are segmented into pairs of source and target chunks, an n-gram model is
//! estimated over those pairs, and beam search finds the most probable pair sequences for a source.

mod kneser_ney;

use std::collections::BTreeSet;
use std::ops::Range;

use candle_core::Result;
use candle_nn::VarBuilder;
use serde::{Deserialize, Serialize};

use super::count_based::{CandidateDistribution, CountBasedModel, deserialize_table, serialize_table};
use super::member_type::{Limit, MemberType, Model, NetworkSettings, TypeKeys};
use crate::align::{ChunkModel, ChunkPair};
use crate::dataset::{Alphabets, Example, Input, MIN_LOG_PROBABILITY, Symbol};
use crate::nn::Weights;
use crate::task::TaskSpec;
pub use kneser_ney::KneserNey;
use kneser_ney::{START, STOP};

/// The maximum number of hypotheses that are kept at each source position.
const BEAM_WIDTH: usize = 32;
/// A hypothesis is pruned when its log-probability is this many nats below the best.
const PRUNING_MARGIN: f32 = 12.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PairNgramSettings {
    /// The maximum n-gram length, in chunk pairs.
    order: usize,
}

impl MemberType for PairNgramSettings {
    fn get_keys() -> TypeKeys {
        TypeKeys::new(&["order"])
    }

    fn list_limits(&self) -> Vec<Limit> {
        vec![("member.order", self.order as f64, 1.0..=12.0)]
    }

    /// The model does not condition on features.
    fn supports_task(&self, task: TaskSpec) -> bool {
        !task.has_features
    }

    fn get_network_settings(&self) -> Option<&NetworkSettings> {
        None
    }

    fn compute_constants(&self, examples: &[Example], _: &Alphabets) -> Result<Weights> {
        serialize_table(&PairNgram::fit(examples, self.order))
    }

    fn build_model(&self, _: &Alphabets, vb: VarBuilder) -> Result<Model> {
        Ok(Model::CountBased(Box::new(deserialize_table::<PairNgram>(&vb)?)))
    }
}

#[derive(Serialize, Deserialize)]
struct PairNgram {
    /// Sorted, and indexed by the tokens of `model`. The empty pair is first, at the index [`STOP`].
    pairs: Vec<(Vec<Symbol>, Vec<Symbol>)>,
    model: KneserNey,
    /// The prediction for a source with no complete hypothesis: the shortest training target.
    fallback_target: Vec<Symbol>,
}

struct Hypothesis {
    /// The state of the n-gram model.
    state: u32,
    output: Vec<Symbol>,
    log_probability: f32,
}

/// A hypothesis extended by one pair, before pruning.
struct Extension {
    parent: usize,
    token: u32,
    state: u32,
    log_probability: f32,
}

impl PairNgram {
    fn fit(examples: &[Example], order: usize) -> Self {
        let aligner = ChunkModel::fit(examples, 2);
        let rows: Vec<Vec<ChunkPair>> =
            examples.iter().map(|row| aligner.align(&row.input.source, &row.target)).collect();
        let stop: ChunkPair = (&[], &[]);
        let pairs = Vec::from_iter(rows.iter().flatten().copied().chain([stop]).collect::<BTreeSet<_>>());
        let get_token = |pair: &ChunkPair| pairs.partition_point(|other| other < pair) as u32;
        let sequences: Vec<Vec<u32>> = rows.iter().map(|row| row.iter().map(get_token).collect()).collect();
        Self {
            model: KneserNey::fit(&sequences, pairs.len() - 1, order),
            pairs: pairs.iter().map(|&(source, target)| (source.into(), target.into())).collect(),
            fallback_target: examples.iter().map(|row| row.target.clone()).min_by_key(Vec::len).unwrap_or_default(),
        }
    }

    /// The tokens whose source chunk is `chunk`.
    fn find_tokens(&self, chunk: &[Symbol]) -> Range<u32> {
        let first = self.pairs.partition_point(|pair| pair.0[..] < *chunk);
        first as u32..self.pairs.partition_point(|pair| pair.0[..] <= *chunk) as u32
    }

    /// The most probable complete hypotheses for `source`. With `forced_target`, only those that produce it.
    fn search_beam(&self, source: &[Symbol], forced_target: Option<&[Symbol]>) -> Vec<Hypothesis> {
        let mut hypotheses = vec![Hypothesis { state: START, output: Vec::new(), log_probability: 0.0 }];
        let mut extensions_by_end: Vec<Vec<Extension>> = (0..=source.len()).map(|_| Vec::new()).collect();
        let mut active_range = 0..1;
        for position in 0..source.len() {
            for end in position + 1..=source.len().min(position + 2) {
                let tokens = self.find_tokens(&source[position..end]);
                for parent in active_range.clone() {
                    let Hypothesis { state, ref output, log_probability } = hypotheses[parent];
                    if tokens.is_empty() && end == position + 1 {
                        // A symbol that is not a source chunk by itself is skipped, with a penalty.
                        let log_probability = log_probability - PRUNING_MARGIN;
                        extensions_by_end[end].push(Extension { parent, token: STOP, state, log_probability });
                    }
                    for (token, probability, state) in self.model.iter_transitions(state, tokens.clone()) {
                        let chunk = &self.pairs[token as usize].1;
                        if forced_target.is_none_or(|forced_target| forced_target[output.len()..].starts_with(chunk)) {
                            let log_probability = log_probability + probability.ln();
                            extensions_by_end[end].push(Extension { parent, token, state, log_probability });
                        }
                    }
                }
            }
            let first = hypotheses.len();
            self.append_best_extensions(std::mem::take(&mut extensions_by_end[position + 1]), &mut hypotheses);
            active_range = first..hypotheses.len();
        }
        let mut completed = hypotheses.split_off(active_range.start);
        completed.retain(|hypothesis| {
            forced_target.map_or(!hypothesis.output.is_empty(), |forced_target| hypothesis.output == forced_target)
        });
        for hypothesis in &mut completed {
            hypothesis.log_probability +=
                self.model.iter_transitions(hypothesis.state, STOP..STOP + 1).map(|stop| stop.1.ln()).sum::<f32>();
        }
        completed
    }

    /// Prunes `extensions`, and appends the remaining ones to `hypotheses`.
    fn append_best_extensions(&self, mut extensions: Vec<Extension>, hypotheses: &mut Vec<Hypothesis>) {
        let best = extensions.iter().map(|extension| extension.log_probability).fold(f32::MIN, f32::max);
        extensions.retain(|extension| extension.log_probability >= best - PRUNING_MARGIN);
        // Ties are broken by index.
        let mut ranking: Vec<(f32, usize)> =
            extensions.iter().map(|extension| extension.log_probability).zip(0..).collect();
        let compare_scores = |a: &(f32, usize), b: &(f32, usize)| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1));
        if ranking.len() > BEAM_WIDTH {
            ranking.select_nth_unstable_by(BEAM_WIDTH, compare_scores);
            ranking.truncate(BEAM_WIDTH);
        }
        ranking.sort_unstable_by(compare_scores);
        for &Extension { parent, token, state, log_probability } in ranking.iter().map(|&(_, index)| &extensions[index])
        {
            let output = [&hypotheses[parent].output[..], &self.pairs[token as usize].1].concat();
            hypotheses.push(Hypothesis { state, output, log_probability });
        }
    }
}

/// The logarithm of the summed probability of `hypotheses`.
fn sum_log_probabilities(hypotheses: &[Hypothesis]) -> f32 {
    let best = hypotheses.iter().map(|hypothesis| hypothesis.log_probability).fold(f32::MIN, f32::max);
    best + hypotheses.iter().map(|hypothesis| (hypothesis.log_probability - best).exp()).sum::<f32>().ln()
}

/// The n-gram model gives joint probabilities, which are normalized over all hypotheses for the source.
impl CountBasedModel for PairNgram {
    fn compute_distribution(&self, input: &Input) -> CandidateDistribution {
        let hypotheses = self.search_beam(&input.source, None);
        let log_normalizer = sum_log_probabilities(&hypotheses);
        let mut derivations: Vec<_> = hypotheses
            .into_iter()
            .map(|hypothesis| (hypothesis.output, f64::from(hypothesis.log_probability - log_normalizer).exp()))
            .collect();
        if derivations.is_empty() {
            derivations.push((self.fallback_target.clone(), f64::from(MIN_LOG_PROBABILITY).exp()));
        }
        CandidateDistribution::new(derivations, log_normalizer)
    }

    fn score_target(&self, input: &Input, distribution: &CandidateDistribution, target: &[Symbol]) -> f32 {
        let log_probability =
            sum_log_probabilities(&self.search_beam(&input.source, Some(target))) - distribution.log_normalizer;
        if log_probability.is_finite() { log_probability.clamp(MIN_LOG_PROBABILITY, 0.0) } else { MIN_LOG_PROBABILITY }
    }
}
