//! The examples that a member trains on, and the order in which it sees them.

use rand::RngExt;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use crate::augment::prepare_string_examples;
use crate::dataset::{Alphabets, Example, KnownForms, Vocabulary};
use crate::model::TrainingSettings;
use crate::task::Row;

/// Where training examples came from. It decides their sampling weight.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Gold,
    PseudoLabeled,
    Related,
}

#[derive(Clone)]
pub struct TrainingSource {
    pub role: Role,
    pub examples: Vec<Example>,
}

#[derive(Clone)]
pub struct TrainingSet<'a> {
    /// The first source is gold.
    pub sources: Vec<TrainingSource>,
    pub alphabets: &'a Alphabets,
}

impl<'a> TrainingSet<'a> {
    pub fn encode<'r>(
        vocabulary: &'a Vocabulary,
        gold: impl IntoIterator<Item = &'r Row>,
        pseudo_labeled: impl IntoIterator<Item = &'r Row>,
    ) -> Self {
        let encode_row = |row| vocabulary.encode_row(row);
        let mut examples = gold.into_iter().map(encode_row).collect();
        if vocabulary.task.is_plain_text() && vocabulary.task.shares_vocabulary && !vocabulary.task.has_target_features
        {
            examples = prepare_string_examples(examples);
        }
        let sources = vec![
            TrainingSource { role: Role::Gold, examples },
            TrainingSource {
                role: Role::PseudoLabeled,
                examples: pseudo_labeled.into_iter().map(encode_row).collect(),
            },
        ];
        Self { sources, alphabets: &vocabulary.alphabets }
    }

    /// Indexes the gold examples.
    pub fn index_known_forms(&self) -> KnownForms {
        KnownForms::new(&self.sources[0].examples, self.alphabets.feature_count)
    }

    /// Adds `rows` of related languages, which only members with a `related_fraction` train on.
    pub fn add_related_rows(mut self, vocabulary: &Vocabulary, rows: &[Row]) -> Self {
        let examples = rows.iter().map(|row| vocabulary.encode_row(row)).collect();
        self.sources.extend((!rows.is_empty()).then_some(TrainingSource { role: Role::Related, examples }));
        self
    }
}

/// Draws a source by its weight, and then that source's next example.
#[derive(Clone)]
pub struct MixtureSampler<'a> {
    /// Each source's sampler and probability. The gold source takes whatever the others leave.
    sources: Vec<(ShuffledSampler<'a>, f32)>,
}

impl<'a> MixtureSampler<'a> {
    /// Related examples get their fraction first. Of the remainder, pseudo-labeled examples get their fraction of the
    /// target language's examples, up to the limit in `settings`.
    pub fn new(sources: &'a [TrainingSource], settings: &TrainingSettings) -> Self {
        let (related, own): (Vec<_>, Vec<_>) = sources.iter().partition(|source| source.role == Role::Related);
        let own_count: usize = own.iter().map(|source| source.examples.len()).sum();
        let related_fraction = if related.is_empty() { 0.0 } else { settings.related_fraction };
        let create_sampler = |source: &'a TrainingSource| {
            let probability = match source.role {
                Role::Gold => 1.0,
                Role::PseudoLabeled => {
                    let fraction = source.examples.len() as f32 / own_count as f32;
                    fraction.min(settings.max_pseudo_labeled_fraction) * (1.0 - related_fraction)
                }
                Role::Related => related_fraction,
            };
            (ShuffledSampler { examples: source.examples.iter().collect(), remaining_count: 0 }, probability)
        };
        Self { sources: sources.iter().map(create_sampler).collect() }
    }

    pub fn next_example(&mut self, rng: &mut ChaCha8Rng) -> &'a Example {
        let mut remainder = rng.random::<f32>();
        let source = self.sources.iter_mut().rev().find(|(_, probability)| {
            remainder -= probability;
            remainder < 0.0
        });
        source.expect("the gold source takes the remainder").0.next_example(rng)
    }
}

/// Yields every example once, and then shuffles again.
#[derive(Clone)]
struct ShuffledSampler<'a> {
    examples: Vec<&'a Example>,
    remaining_count: usize,
}

impl<'a> ShuffledSampler<'a> {
    fn next_example(&mut self, rng: &mut ChaCha8Rng) -> &'a Example {
        if self.remaining_count == 0 {
            self.examples.shuffle(rng);
            self.remaining_count = self.examples.len();
        }
        self.remaining_count -= 1;
        self.examples[self.remaining_count]
    }
}
