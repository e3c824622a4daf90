//! The contract that every member type must satisfy. `gpu_contract.rs` tests the same members on the emulated GPU.

use candle_core::Device;
use rand::RngExt;

use super::network::Network;
use super::{Architecture, Member, MemberSettings, Model, TrainingGraph, forced};
use crate::Result;
use crate::dataset::{Alphabets, Example, Input, UNKNOWN, Vocabulary};
use crate::nn::{AdamStep, Backend, Variables, Weights};
use crate::recipe::RecipeRequest;
use crate::rng::{RngStream, Seed};
use crate::task::{Item, Row, TaskSpec};
use crate::train::{Role, TrainingSet, TrainingSource, train_member};

pub(super) const CPU: &Backend = &Backend::Cpu;

/// The recipe entries under test. A new member type adds one line.
const MEMBERS: &[&str] = &[
    r#"type = "attention""#,
    r#"type = "attention", direction = "forward", input_feeding = true, embedding_dropout = 0.1"#,
    r#"type = "monotonic""#,
    r#"type = "lattice", direction = "forward""#,
    r#"type = "lattice", direction = "backward", attend_to_features = true"#,
    r#"type = "lattice", direction = "forward", mark_copies = true, encoder_layers = 2"#,
    r#"type = "transformer", direction = "backward", embedding_dropout = 0.0"#,
    r#"type = "tagger""#,
    r#"type = "pair-ngram""#,
    r#"type = "rules""#,
];

pub(super) const TASKS: [TaskSpec; 2] = [TaskSpec::INFLECTION, TaskSpec::G2P];

/// The settings of those [`MEMBERS`] that support `task`.
fn list_members(task: TaskSpec, step_count: usize) -> Vec<MemberSettings> {
    let sizes = format!("embedding = 24, hidden = 40, batch = 16, rate = 0.02, dropout = 0.1, steps = {step_count}");
    let resolve_entry = |entry: &&str| {
        let settings = vec![format!("members = [{{ {entry} }}]"), format!("member = {{ {sizes} }}")];
        match RecipeRequest::load("base", settings).unwrap().resolve(task, 0) {
            Err(error) if error.to_string().contains("cannot learn") => Vec::new(),
            recipe => recipe.unwrap().members,
        }
    };
    MEMBERS.iter().flat_map(resolve_entry).collect()
}

/// Synthetic rows. With features, they select a prefix, a suffix or no affix. Without, each letter maps to one phone,
/// except that `x` maps to two and `h` to none.
pub(super) struct ToyDataset {
    pub alphabets: Alphabets,
    pub train: Vec<Example>,
    pub test: Vec<Example>,
}

impl ToyDataset {
    pub fn new(task: TaskSpec) -> Self {
        let mut rng = Seed(3).create_rng(RngStream::Split, 0);
        let create_row = |index: usize| {
            let syllables = (0..rng.random_range(1..4)).map(|_| ["ka", "ti", "xo", "ha", "to"][rng.random_range(0..5)]);
            let word: String = syllables.collect();
            let (features, target) = match (task.has_features, index % 3) {
                (false, _) => (
                    "",
                    word.replace('x', "ks")
                        .replace('h', "")
                        .to_uppercase()
                        .chars()
                        .map(String::from)
                        .collect::<Vec<_>>()
                        .join(" "),
                ),
                (_, 0) => ("N;SG", word.clone()),
                (_, 1) => ("N;PL", format!("{word}n")),
                _ => ("V;PST", format!("mu{word}")),
            };
            Row { item: Item::new(&word, features), target }
        };
        let rows: Vec<Row> = (0..340).map(create_row).collect();
        let vocabulary = Vocabulary::from_rows(task, &rows);
        let mut train: Vec<Example> = rows.iter().map(|row| vocabulary.encode_row(row)).collect();
        Self { test: train.split_off(300), train, alphabets: vocabulary.alphabets }
    }

    /// Returns `None` for a member type that is not neural.
    pub fn create_network(&self, settings: &MemberSettings) -> Result<Option<(Variables, Box<dyn Network>)>> {
        let variables = Variables::new(settings.compute_constants(&self.train, &self.alphabets)?, 1);
        let Model::Neural(network) = settings.build_model(&self.alphabets, variables.create_var_builder())? else {
            return Ok(None);
        };
        Ok(Some((variables, network)))
    }

    pub fn get_training_set(&self) -> TrainingSet<'_> {
        TrainingSet {
            sources: vec![TrainingSource { role: Role::Gold, examples: self.train.clone() }],
            alphabets: &self.alphabets,
        }
    }

    pub fn train_member(&self, settings: &MemberSettings, seed: u64) -> Result<Member> {
        let weights = train_member(
            settings,
            (&self.get_training_set(), CPU),
            None,
            Seed(seed).create_rng(RngStream::Member, 0),
            || Ok(()),
        )?;
        Ok(Member::new(settings.clone(), &self.alphabets, weights.expect("training does not diverge"), CPU)?)
    }

    pub fn get_test_inputs(&self) -> Vec<Input> {
        self.test.iter().map(|example| example.input.clone()).collect()
    }
}

pub(super) fn for_every_member(
    step_count: usize,
    check: impl Fn(&ToyDataset, &MemberSettings) -> Result<()>,
) -> Result<()> {
    for task in TASKS {
        let dataset = ToyDataset::new(task);
        for settings in list_members(task, step_count) {
            println!("{task}: {settings}");
            check(&dataset, &settings)?;
        }
    }
    Ok(())
}

#[test]
fn every_member_type_is_under_test() {
    let members: Vec<_> = TASKS.into_iter().flat_map(|task| list_members(task, 1)).collect();
    for (name, _) in Architecture::list_types() {
        assert!(members.iter().any(|settings| settings.architecture.get_name() == name), "add {name} to MEMBERS");
    }
}

#[test]
fn settings_round_trip_through_toml_and_json() -> Result<()> {
    for_every_member(1, |_, settings| {
        let (toml, json) = (toml::to_string(settings).unwrap(), serde_json::to_string(settings).unwrap());
        assert_eq!(toml::from_str::<MemberSettings>(&toml).unwrap(), *settings);
        assert_eq!(serde_json::from_str::<MemberSettings>(&json).unwrap(), *settings);
        assert_eq!(toml.contains("dropout"), settings.is_neural());
        Ok(())
    })
}

#[test]
fn member_learns_a_toy_task() -> Result<()> {
    for_every_member(400, |dataset, settings| {
        let nbest_lists =
            dataset.train_member(settings, 1)?.encode_batch(&dataset.get_test_inputs())?.decode_nbest(1)?;
        let correct_count = nbest_lists
            .iter()
            .zip(&dataset.test)
            .filter(|(candidates, example)| candidates[0].target == example.target)
            .count();
        assert!(correct_count >= 36, "{correct_count} of 40 correct");
        Ok(())
    })
}

#[test]
fn every_parameter_gets_a_gradient() -> Result<()> {
    for_every_member(1, |dataset, settings| {
        let Some((variables, network)) = dataset.create_network(settings)? else { return Ok(()) };
        let training = TrainingGraph::new(&*network);
        let mut trainer = training.create_trainer(CPU)?;
        trainer.step(&training.collate(
            &dataset.test,
            &mut Seed(1).create_rng(RngStream::Member, 0),
            AdamStep::new(0, 0.0, 0.0),
        ))?;
        let gradients = trainer.read_last_step()?.split_off(1);
        assert_eq!(gradients.len(), variables.get_parameters().len());
        assert!(gradients.iter().all(|gradient| gradient.iter().any(|&value| value != 0.0)));
        Ok(())
    })
}

#[test]
fn prediction_is_identical_alone_in_a_batch_and_after_loading() -> Result<()> {
    for_every_member(30, |dataset, settings| {
        let (member, inputs) = (dataset.train_member(settings, 1)?, dataset.get_test_inputs());
        let weights = Weights::from_safetensors(&member.weights.to_safetensors()?)?;
        let loaded = Member::new(settings.clone(), &dataset.alphabets, weights, CPU)?;
        for (input, batched) in inputs.chunks(1).zip(member.encode_batch(&inputs)?.decode_nbest(3)?) {
            assert_eq!(loaded.encode_batch(input)?.decode_nbest(3)?, [batched]);
        }
        Ok(())
    })
}

#[test]
fn loading_rejects_a_transposed_tensor() -> Result<()> {
    for_every_member(1, |dataset, settings| {
        let weights = dataset.train_member(settings, 1)?.weights;
        for (name, tensor) in candle_core::safetensors::load_buffer(&weights.to_safetensors()?, &Device::Cpu)? {
            if matches!(tensor.dims(), [rows, columns] if rows != columns) {
                let mut corrupted = weights.clone();
                corrupted.insert(&name, tensor.t()?.contiguous()?);
                let variables = Variables::new(corrupted.clone(), 1);
                assert!(settings.build_model(&dataset.alphabets, variables.create_var_builder()).is_err(), "{name}");
                assert!(Member::new(settings.clone(), &dataset.alphabets, corrupted, CPU).is_err(), "{name}");
            }
        }
        Ok(())
    })
}

#[test]
fn training_is_deterministic_given_a_seed() -> Result<()> {
    for_every_member(5, |dataset, settings| {
        let train_to_bytes =
            |seed| -> Result<_> { Ok(dataset.train_member(settings, seed)?.weights.to_safetensors()?) };
        assert!(
            train_to_bytes(1)? == train_to_bytes(1)?
                && (train_to_bytes(1)? != train_to_bytes(2)?) == settings.is_neural()
        );
        Ok(())
    })
}

#[test]
fn incremental_score_matches_teacher_forced_score() -> Result<()> {
    for_every_member(100, |dataset, settings| {
        let member = dataset.train_member(settings, 1)?;
        let Model::Neural(network) = &*member.model else { return Ok(()) };
        let targets: Vec<_> = dataset.test.iter().map(|example| &example.target[..]).enumerate().collect();
        let scores = member.encode_batch(&dataset.get_test_inputs())?.score_targets(&targets)?;
        for (example, score) in dataset.test.iter().zip(scores) {
            let expected =
                forced::score_sequences(&**network, &[settings.direction.apply_to_example(example)], CPU)?[0];
            assert!((score - expected).abs() < 0.01, "incremental score {score}, expected {expected}");
        }
        Ok(())
    })
}

#[test]
fn forced_score_matches_beam_score() -> Result<()> {
    for_every_member(150, |dataset, settings| {
        let member = dataset.train_member(settings, 1)?;
        let mut batch = member.encode_batch(&dataset.get_test_inputs())?;
        let nbest_lists = batch.decode_nbest(2)?;
        let scores = batch.score_targets(
            &nbest_lists.iter().map(|candidates| &candidates[0].target[..]).enumerate().collect::<Vec<_>>(),
        )?;
        // A member with a fixed aligner may decode a target by another edit script than the one that it scores.
        let matching = nbest_lists
            .iter()
            .zip(scores)
            .filter(|(candidates, score)| (candidates[0].log_probability - score).abs() < 0.01);
        assert!(matching.count() >= 34);
        Ok(())
    })
}

#[test]
fn source_of_unknown_symbols_gets_a_prediction() -> Result<()> {
    for_every_member(30, |dataset, settings| {
        let inputs = [1, 100].map(|length| Input { source: vec![UNKNOWN; length], features: Vec::new() });
        let nbest_lists = dataset.train_member(settings, 1)?.encode_batch(&inputs)?.decode_nbest(1)?;
        assert!(nbest_lists.iter().all(|candidates| !candidates[0].target.is_empty()));
        Ok(())
    })
}

#[test]
fn wide_beam_finds_the_best_targets_of_exhaustive_search() -> Result<()> {
    const MAX_LENGTH: usize = 4;
    let dataset = ToyDataset::new(TaskSpec::G2P);
    let input = dataset.get_test_inputs().into_iter().min_by_key(|input| input.source.len()).unwrap();
    let (symbols, mut targets) = (UNKNOWN + 1..dataset.alphabets.target_symbol_count as u32, vec![Vec::new()]);
    for length in 0..MAX_LENGTH {
        let prefixes = targets.iter().filter(|target| target.len() == length).cloned().collect::<Vec<_>>();
        targets.extend(
            prefixes.iter().flat_map(|prefix| symbols.clone().map(move |symbol| [prefix, &[symbol][..]].concat())),
        );
    }
    let targets: Vec<_> = targets[1..].iter().map(|target| (0, &target[..])).collect();
    // The other types have several token sequences for a target, and score only one of them.
    let has_symbol_tokens =
        |settings: &MemberSettings| ["attention", "lattice", "transformer"].contains(&settings.architecture.get_name());
    for settings in list_members(TaskSpec::G2P, 60).into_iter().filter(has_symbol_tokens) {
        let member = dataset.train_member(&settings, 1)?;
        let mut batch = member.encode_batch([&input])?;
        let mut ranked: Vec<_> = batch.score_targets(&targets)?.into_iter().zip(&targets).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        let decoded = batch.decode_nbest(100)?.remove(0).into_iter().map(|candidate| candidate.target);
        let decoded: Vec<_> = decoded.filter(|target| target.len() <= MAX_LENGTH).take(5).collect();
        assert_eq!(
            decoded,
            ranked[..5].iter().map(|(_, (_, target))| target.to_vec()).collect::<Vec<_>>(),
            "{settings}"
        );
    }
    Ok(())
}
