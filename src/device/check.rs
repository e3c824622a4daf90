//! Trains and decodes small neural members on a GPU and on the CPU. Together they must use every kernel.

use std::sync::Arc;

use candle_core::{Error, Result};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::dataset::{Alphabets, Example, Input};
use crate::model::{Member, MemberSettings, Model, TrainingGraph};
use crate::nn::gpu::{Driver, Gpu, summarize_error};
use crate::nn::{AdamStep, Backend, Batch, Variables, Weights};
use crate::task::CharacterClass;

/// The largest difference that passes, as a fraction of one plus the CPU's value.
pub const TOLERANCE: f32 = 1e-3;

/// The first step is eager, the second is captured, and the third replays that recording on another batch.
const STEP_COUNT: usize = 3;

#[derive(Clone, Copy, PartialEq)]
pub enum CheckScope {
    /// What a process runs before it uses a GPU.
    Quick,
    /// Also sizes with several tiles and blocks, a source longer than a warp, and a state too wide for shared memory.
    Full,
}

/// The largest differences from the CPU.
pub struct Comparison {
    pub name: &'static str,
    /// Among the last step's log-likelihoods and gradients.
    pub training: f32,
    /// Among the tokens and log-probabilities of greedy decoding, and the scores of given targets.
    pub decoding: f32,
    /// Whether steps were replayed, and gave the same bits as eager ones.
    pub is_replay_exact: bool,
}

impl Comparison {
    pub fn get_max_difference(&self) -> f32 {
        std::cmp::max_by(self.training, self.decoding, f32::total_cmp)
    }

    pub fn is_within_tolerance(&self) -> bool {
        self.get_max_difference() <= TOLERANCE
    }
}

struct Case {
    name: &'static str,
    settings: MemberSettings,
    alphabets: Alphabets,
    examples: Vec<Example>,
}

impl Case {
    /// `type_keys` holds the recipe keys that select and configure the member type.
    fn new(
        (name, type_keys): (&'static str, &str),
        [embedding_width, hidden_width, batch_size, max_length]: [usize; 4],
    ) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let create_example = |index: usize| {
            let source_length = if index == 0 { max_length } else { rng.random_range(1..max_length.min(9)) };
            let [source, target] = [source_length, source_length.div_ceil(2)]
                .map(|length| (0..length).map(|_| rng.random_range(2..9)).collect());
            Example { input: Input { source, features: vec![rng.random_range(0..2), 2] }, target }
        };
        let classes = [CharacterClass::Other, CharacterClass::Consonant].into_iter().cycle().take(9).collect();
        let shared_keys = format!(
            "direction = 'forward', bootstrap = false, embedding = {embedding_width}, hidden = {hidden_width}, \
             dropout = 0.2, symbol_dropout = 0.1, embedding_dropout = 0.1, batch = {batch_size}, steps = {STEP_COUNT}, \
             rate = 0.1, weight_decay = 0.1, hallucination = 0.0, most_added = 0.0"
        );
        let table: toml::Value = format!("{{ {type_keys}, {shared_keys} }}").parse().expect("the keys are valid TOML");
        let settings = table.try_into().expect("the keys describe a member");
        let alphabets = Alphabets {
            source_classes: classes,
            target_symbol_count: 9,
            feature_count: 3,
            target_feature_count: 0,
            is_shared: true,
            length_ratio: 0,
            max_target_length: 2,
        };
        Self { name, settings, alphabets, examples: (0..STEP_COUNT * batch_size).map(create_example).collect() }
    }

    /// Returns the last step's log-likelihoods and gradients, and the final weights.
    fn train(&self, backend: &Backend) -> Result<(Vec<f32>, Weights)> {
        let variables = Variables::new(self.settings.compute_constants(&self.examples, &self.alphabets)?, 1);
        let model = self.settings.build_model(&self.alphabets, variables.create_var_builder())?;
        let (Model::Neural(mut network), Some(settings)) = (model, &self.settings.training) else {
            unreachable!("every case is neural")
        };
        network.disable_pruning();
        let (training, mut rng) = (TrainingGraph::new(&*network), ChaCha8Rng::seed_from_u64(1));
        let collate = |(step_index, examples)| {
            let adam_step = AdamStep::new(step_index, settings.learning_rate, settings.weight_decay);
            training.collate(examples, &mut rng, adam_step.with_epsilon(0.01))
        };
        let batches: Vec<Batch> = self.examples.chunks(settings.batch_size).enumerate().map(collate).collect();
        let mut trainer = training.create_trainer(backend)?;
        trainer.reserve(&mut batches.iter().cloned());
        batches.iter().try_for_each(|batch| trainer.step(batch))?;
        trainer.store_parameters()?;
        Ok((trainer.read_last_step()?.concat(), variables.to_weights()))
    }

    fn decode(&self, weights: &Weights, backend: &Backend) -> Result<Vec<f32>> {
        let (mut member, examples) = (
            Member::new(self.settings.clone(), &self.alphabets, weights.clone(), backend)?,
            &self.examples[..self.settings.get_batch_size()],
        );
        member.configure_for_comparison();
        let mut reading = member.encode_batch(examples.iter().map(|example| &example.input))?;
        let mut values = reading
            .score_targets(&examples.iter().map(|example| &example.target[..]).enumerate().collect::<Vec<_>>())?;
        for candidate in reading.decode_nbest(1)?.into_iter().flatten() {
            values.extend(candidate.target.iter().map(|&symbol| symbol as f32).chain([candidate.log_probability]));
        }
        Ok(values)
    }
}

/// NaN if the lengths differ or a value is NaN.
fn compute_max_difference(actual: &[f32], expected: &[f32]) -> f32 {
    let differences =
        actual.iter().zip(expected).map(|(actual, expected)| ((actual - expected) / (1.0 + expected.abs())).abs());
    differences.max_by(f32::total_cmp).filter(|_| actual.len() == expected.len()).unwrap_or(f32::NAN)
}

/// Checks `gpu`, which uses `driver`. If its replayed steps differ from eager ones, this disables replay on it.
pub fn compare_with_cpu(driver: Arc<dyn Driver>, gpu: &Arc<Gpu>, scope: CheckScope) -> Result<Vec<Comparison>> {
    const INPUT_FEEDING_KEYS: &str = "type = 'attention', input_feeding = true";
    let member_types = [
        ("lattice", "type = 'lattice', attend_to_features = true"),
        ("monotonic", "type = 'monotonic'"),
        ("attention", "type = 'attention'"),
        ("input feeding", INPUT_FEEDING_KEYS),
        ("transformer", "type = 'transformer', layers = 1"),
        ("tagger", "type = 'tagger'"),
    ];
    let size = if scope == CheckScope::Quick { [8, 10, 3, 4] } else { [68, 150, 41, 40] };
    let mut cases = Vec::from(member_types.map(|member_type| Case::new(member_type, size)));
    if scope == CheckScope::Full {
        cases.push(Case::new(("wide input feeding", INPUT_FEEDING_KEYS), [8, 531, 9, 6]));
    }

    let eager = Gpu::new(driver);
    eager.disable_replay("it is the reference for replay".into());
    let (eager, replaying) = (Backend::Gpu(eager), Backend::Gpu(gpu.clone()));
    let compare = |case: &Case| {
        let ((expected, weights), (actual, eager_weights)) = (case.train(&Backend::Cpu)?, case.train(&eager)?);
        let is_equal = case.train(&replaying)?.1.to_safetensors()? == eager_weights.to_safetensors()?;
        if !is_equal {
            gpu.disable_replay(format!("replayed steps of the {} member differ from eager ones", case.name));
        }
        let is_replay_exact = gpu.get_replay_failure().is_none();
        let decoding =
            compute_max_difference(&case.decode(&weights, &replaying)?, &case.decode(&weights, &Backend::Cpu)?);
        Ok(Comparison {
            name: case.name,
            training: compute_max_difference(&actual, &expected),
            decoding,
            is_replay_exact,
        })
    };
    let name_error = |case: &Case, error| Error::msg(format!("{} member: {}", case.name, summarize_error(&error)));
    cases.iter().map(|case| compare(case).map_err(|error| name_error(case, error))).collect()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::nn::KERNEL_NAMES;
    use crate::nn::gpu::emulator::{Call, Emulator};

    #[test]
    #[cfg_attr(not(unix), ignore = "the kernel emulator needs ucontext.h")]
    fn quick_check_uses_every_kernel_and_has_a_margin() -> Result<()> {
        let emulator = Emulator::default();
        for comparison in compare_with_cpu(Arc::new(emulator.clone()), &emulator.create_gpu(), CheckScope::Quick)? {
            assert!(
                comparison.get_max_difference() < TOLERANCE / 4.0,
                "{}: {} {}",
                comparison.name,
                comparison.training,
                comparison.decoding
            );
        }
        let get_kernel = |call| if let Call::Launch(launch) = call { Some(launch.kernel) } else { None };
        assert_eq!(
            emulator.take_calls().into_iter().filter_map(get_kernel).collect::<BTreeSet<_>>().len(),
            KERNEL_NAMES.len()
        );
        Ok(())
    }

    #[test]
    fn one_wrong_or_missing_value_fails() {
        for (actual, passes) in
            [(&[1.0, 2.0][..], true), (&[1.0, 2.1], false), (&[-f32::NAN, 2.0], false), (&[1.0], false)]
        {
            assert_eq!(compute_max_difference(actual, &[1.0, 2.0]) <= TOLERANCE, passes, "{actual:?}");
        }
    }
}
