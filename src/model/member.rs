//! A trained member: decoding and scoring on either backend, in either direction.

use std::sync::Arc;

use candle_core::Result;

use super::count_based::{CandidateDistribution, CountBasedModel};
use super::decoder::Decoder;
use super::member_type::Model;
use super::network::Network;
use super::settings::MemberSettings;
use super::{beam, forced, greedy};
use crate::dataset::{Alphabets, Candidate, Example, Input, KnownForms, Symbol};
use crate::nn::gpu::{Gpu, is_out_of_memory};
use crate::nn::{Backend, Weights};

/// A trained model. Its clones share the weights.
#[derive(Clone)]
pub struct Member {
    pub settings: MemberSettings,
    pub weights: Weights,
    pub backend: Backend,
    /// Whether a batch is recomputed on the CPU if the GPU runs out of memory.
    allows_cpu_fallback: bool,
    alphabets: Alphabets,
    /// If set, each input is replaced by one that starts from a known form of its lemma.
    known_forms: Option<Arc<KnownForms>>,
    pub(super) model: Arc<Model>,
}

impl Member {
    pub fn new(settings: MemberSettings, alphabets: &Alphabets, weights: Weights, backend: &Backend) -> Result<Self> {
        let backend = if settings.is_neural() { backend.clone() } else { Backend::Cpu };
        let model = settings.build_model(&settings.convert_alphabets(alphabets), weights.create_var_builder())?.into();
        Ok(Self {
            settings,
            weights,
            backend,
            allows_cpu_fallback: true,
            alphabets: alphabets.clone(),
            known_forms: None,
            model,
        })
    }

    /// Calls `index_forms` if the member was trained to start from known forms, and predicts from those forms.
    pub fn with_known_forms(self, index_forms: impl FnOnce() -> Arc<KnownForms>) -> Self {
        Self { known_forms: self.settings.uses_known_forms().then(index_forms), ..self }
    }

    /// Disables [pruning](Network::disable_pruning) and the CPU fallback, so that backends can be compared.
    ///
    /// # Panics
    /// If the member has a clone.
    pub fn configure_for_comparison(&mut self) {
        self.allows_cpu_fallback = false;
        if let Model::Neural(network) = Arc::get_mut(&mut self.model).expect("the member has no clone") {
            network.disable_pruning();
        }
    }

    /// Prepares `inputs` for any number of decoding and scoring calls. On the CPU the encoder runs only once.
    pub fn encode_batch<'a>(&self, inputs: impl IntoIterator<Item = &'a Input>) -> Result<EncodedBatch<'_>> {
        let prepare_input = |input: &Input| {
            let selected = self.known_forms.as_ref().map(|forms| forms.select_input(input));
            self.settings.direction.apply_to_input(selected.as_ref().unwrap_or(input))
        };
        let inputs: Vec<Input> = inputs.into_iter().map(prepare_input).collect();
        let state = match (&*self.model, &self.backend) {
            (Model::Neural(network), _) if self.settings.is_inverse => BatchState::Inverse(&**network),
            (Model::Neural(network), Backend::Cpu) => BatchState::encode_on_cpu(&**network, &inputs)?,
            (Model::Neural(network), Backend::Gpu(gpu)) => BatchState::Gpu(&**network, gpu),
            (Model::CountBased(model), _) => {
                BatchState::CountBased(&**model, inputs.iter().map(|input| model.compute_distribution(input)).collect())
            }
        };
        Ok(EncodedBatch { member: self, state, inputs })
    }
}

/// A batch of inputs that one member can decode and score.
pub struct EncodedBatch<'a> {
    member: &'a Member,
    /// In the member's direction.
    inputs: Vec<Input>,
    state: BatchState<'a>,
}

enum BatchState<'a> {
    Cpu(&'a dyn Network, Box<Decoder>),
    /// It holds no device memory between calls.
    Gpu(&'a dyn Network, &'a Arc<Gpu>),
    /// Its encoder reads the targets, so nothing is computed in advance.
    Inverse(&'a dyn Network),
    CountBased(&'a dyn CountBasedModel, Vec<CandidateDistribution>),
}

impl<'a> BatchState<'a> {
    fn encode_on_cpu(network: &'a dyn Network, inputs: &[Input]) -> Result<Self> {
        Ok(Self::Cpu(network, Decoder::new(network, inputs, &Backend::Cpu)?.into()))
    }
}

impl EncodedBatch<'_> {
    /// For each input, up to `beam_width` distinct, non-empty targets in order of decreasing probability.
    pub fn decode_nbest(&mut self, beam_width: usize) -> Result<Vec<Vec<Candidate>>> {
        self.run_with_fallback(|batch| batch.run_search(beam_width))
    }

    /// The log-probability of each `(input index, target)` pair.
    pub fn score_targets(&mut self, targets: &[(usize, &[Symbol])]) -> Result<Vec<f32>> {
        self.run_with_fallback(|batch| batch.run_scoring(targets))
    }

    fn run_with_fallback<T>(&mut self, compute: impl Fn(&mut Self) -> Result<T>) -> Result<T> {
        match (compute(self), &self.state) {
            (Err(error), &BatchState::Gpu(network, _))
                if self.member.allows_cpu_fallback && is_out_of_memory(&error) =>
            {
                self.state = BatchState::encode_on_cpu(network, &self.inputs)?;
                compute(self)
            }
            (result, _) => result,
        }
    }

    fn run_search(&mut self, beam_width: usize) -> Result<Vec<Vec<Candidate>>> {
        let (Member { settings, alphabets, backend, .. }, inputs) = (self.member, &self.inputs);
        let mut nbest_lists = match &mut self.state {
            BatchState::Cpu(network, decoder) => beam::decode_nbest(*network, decoder, inputs, alphabets, beam_width)?,
            BatchState::Gpu(network, gpu) if beam_width == 1 && !network.reads_tokens_on_host() => {
                greedy::decode_best(*network, gpu, inputs, alphabets)?
            }
            BatchState::Gpu(network, _) => beam::decode_nbest(
                *network,
                &mut Decoder::new(*network, inputs, backend)?,
                inputs,
                alphabets,
                beam_width,
            )?,
            BatchState::Inverse(network) => {
                let examples =
                    Vec::from_iter(inputs.iter().map(|input| alphabets.invert_example(input, &input.source)));
                let scored = inputs.iter().zip(forced::score_sequences(*network, &examples, backend)?);
                scored
                    .map(|(input, log_probability)| vec![Candidate { target: input.source.clone(), log_probability }])
                    .collect()
            }
            BatchState::CountBased(_, distributions) => distributions
                .iter()
                .map(|distribution| distribution.candidates.iter().take(beam_width).cloned().collect())
                .collect(),
        };
        for candidate in nbest_lists.iter_mut().flatten() {
            candidate.target = settings.direction.apply_to_symbols(&candidate.target);
        }
        Ok(nbest_lists)
    }

    fn run_scoring(&mut self, targets: &[(usize, &[Symbol])]) -> Result<Vec<f32>> {
        let (inputs, direction) = (&self.inputs, self.member.settings.direction);
        let targets = targets.iter().map(|&(input_index, target)| (input_index, direction.apply_to_symbols(target)));
        match &mut self.state {
            BatchState::Cpu(network, decoder) => {
                let sequences = targets
                    .map(|(input_index, target)| (input_index as u32, network.tokenize(&inputs[input_index], &target)));
                forced::score_by_steps(decoder, &sequences.collect::<Vec<_>>())
            }
            BatchState::Gpu(network, _) => {
                let examples =
                    targets.map(|(input_index, target)| Example { input: inputs[input_index].clone(), target });
                forced::score_sequences(*network, &examples.collect::<Vec<_>>(), &self.member.backend)
            }
            BatchState::Inverse(network) => {
                let examples = targets
                    .map(|(input_index, target)| self.member.alphabets.invert_example(&inputs[input_index], &target));
                forced::score_sequences(*network, &examples.collect::<Vec<_>>(), &self.member.backend)
            }
            BatchState::CountBased(model, distributions) => Ok(targets
                .map(|(input_index, target)| {
                    model.score_target(&inputs[input_index], &distributions[input_index], &target)
                })
                .collect()),
        }
    }
}
