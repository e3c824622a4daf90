//! The contract that every neural member type must satisfy on a GPU, tested under the emulator.

use std::cell::RefCell;

use super::contract::{CPU, TASKS, ToyDataset, for_every_member};
use super::{Architecture, Member, MemberSettings, Model, TrainingGraph};
use crate::Result;
use crate::dataset::{Candidate, Example, Input, UNKNOWN};
use crate::nn::gpu::emulator::{Call, Emulator, Fault};
use crate::nn::{AdamStep, Backend, Batch};
use crate::recipe::RecipeRequest;
use crate::rng::{RngStream, Seed};
use crate::train::train_member;

/// A copy of `settings` with the recipe keys in `keys` replaced.
fn override_keys(settings: &MemberSettings, keys: &[(&str, i64)]) -> MemberSettings {
    let mut table = toml::Table::try_from(settings).unwrap();
    table.extend(keys.iter().map(|&(key, value)| (key.into(), value.into())));
    table.try_into().unwrap()
}

/// Runs `check` on each neural member, at sizes that the emulator runs quickly.
fn for_every_network(step_count: usize, check: impl Fn(&ToyDataset, &MemberSettings) -> Result<()>) -> Result<()> {
    for_every_member(step_count, |dataset, settings| match settings.is_neural() {
        true => {
            check(dataset, &override_keys(settings, &[("batch", 5), ("embedding", 8), ("hidden", 10), ("layers", 1)]))
        }
        false => Ok(()),
    })
}

fn create_eager_backend(emulator: &Emulator) -> Backend {
    let gpu = emulator.create_gpu();
    gpu.disable_replay("the test needs eager steps".into());
    Backend::Gpu(gpu)
}

/// The driver calls of each step of `train_member`.
fn record_steps(
    dataset: &ToyDataset,
    settings: &MemberSettings,
    create_backend: fn(&Emulator) -> Backend,
) -> Result<Vec<Vec<Call>>> {
    let (emulator, steps) = (Emulator { runs_kernels: false, ..Emulator::default() }, RefCell::new(Vec::new()));
    let after_step = || {
        steps.borrow_mut().push(emulator.take_calls());
        Ok(())
    };
    train_member(
        settings,
        (&dataset.get_training_set(), &create_backend(&emulator)),
        None,
        Seed(1).create_rng(RngStream::Member, 0),
        after_step,
    )?;
    // The last step also reads the divergence flag.
    steps.borrow_mut().pop();
    Ok(steps.into_inner())
}

#[test]
fn after_warm_up_a_step_is_one_upload_and_one_replay() -> Result<()> {
    for_every_network(300, |dataset, settings| {
        let steps = record_steps(dataset, settings, Emulator::create_backend)?;
        assert!(matches!(steps[1][..], [Call::Upload, Call::Capture(_), Call::Replay]));
        assert!(steps.len() == 300 && steps[2..].iter().all(|calls| calls[..] == [Call::Upload, Call::Replay]));
        Ok(())
    })
}

#[test]
fn eager_launches_are_identical_for_every_batch() -> Result<()> {
    for_every_network(20, |dataset, settings| {
        let steps = record_steps(dataset, settings, create_eager_backend)?;
        assert!(steps[1][0] == Call::Upload && steps[1][1..].iter().all(|call| matches!(call, Call::Launch(_))));
        assert!(steps[2..].iter().all(|calls| *calls == steps[1]));
        Ok(())
    })
}

#[test]
fn default_lattice_step_has_at_most_70_launches() -> Result<()> {
    for task in TASKS {
        let (dataset, recipe) =
            (ToyDataset::new(task), RecipeRequest::load(task.default_recipe, Vec::new())?.resolve(task, 1000)?);
        for settings in
            recipe.members.iter().filter(|settings| matches!(settings.architecture, Architecture::Lattice(_)))
        {
            let launch_count =
                record_steps(&dataset, &override_keys(settings, &[("steps", 2)]), create_eager_backend)?[1].len() - 1;
            println!("{task}: {launch_count} launches");
            assert!((10..=70).contains(&launch_count), "{launch_count}");
        }
    }
    Ok(())
}

/// Takes a step on each of `batches`, with capacities from `reserved`. Returns the last step's results and the weights.
fn train_on(
    dataset: &ToyDataset,
    settings: &MemberSettings,
    backend: &Backend,
    batches: &[&[Example]],
    reserved: &[Example],
) -> Result<(Vec<Vec<f32>>, Vec<u8>)> {
    let (variables, network) = dataset.create_network(settings)?.expect("the member is neural");
    let training = TrainingGraph::new(&*network);
    let collate = |(index, examples): (usize, &&[Example])| -> Batch {
        training.collate(examples, &mut Seed(1).create_rng(RngStream::Member, index), AdamStep::new(index, 0.02, 0.1))
    };
    let mut trainer = training.create_trainer(backend)?;
    trainer.reserve(&mut [reserved].iter().enumerate().map(collate));
    batches.iter().enumerate().try_for_each(|batch| trainer.step(&collate(batch)))?;
    trainer.store_parameters()?;
    Ok((trainer.read_last_step()?, variables.to_weights().to_safetensors()?))
}

#[test]
#[cfg_attr(not(unix), ignore = "the kernel emulator needs ucontext.h")]
fn replay_padding_and_reallocation_change_no_gradient_or_weight() -> Result<()> {
    for_every_network(1, |dataset, settings| {
        // Each batch is larger than the one before it. The emulator fills padding with NaN.
        let batches = [&dataset.train[..2], &dataset.train[2..5], &dataset.train[5..14]];
        let (growing, padded) = (Emulator::default(), Emulator::default());
        let eager = train_on(dataset, settings, &create_eager_backend(&growing), &batches, &dataset.train[..1])?;
        assert!(eager == train_on(dataset, settings, &padded.create_backend(), &batches, &dataset.train[..20])?);

        let count_calls = |calls: &[Call], expected| calls.iter().filter(|&call| *call == expected).count();
        let (growing, padded) = (growing.take_calls(), padded.take_calls());
        assert_eq!([Call::Allocate, Call::Replay].map(|call| count_calls(&growing, call)), [3, 0]);
        assert_eq!([Call::Allocate, Call::Replay].map(|call| count_calls(&padded, call)), [1, 2]);
        Ok(())
    })
}

#[test]
#[cfg_attr(not(unix), ignore = "the kernel emulator needs ucontext.h")]
fn gpu_training_gives_the_scores_of_cpu_training() -> Result<()> {
    for_every_network(3, |dataset, settings| {
        let targets: Vec<_> = dataset.test[..3].iter().map(|example| &example.target[..]).enumerate().collect();
        let compute_scores = |backend: &Backend| -> Result<_> {
            let weights = train_member(
                settings,
                (&dataset.get_training_set(), backend),
                None,
                Seed(1).create_rng(RngStream::Member, 0),
                || Ok(()),
            )?;
            let member = Member::new(
                settings.clone(),
                &dataset.alphabets,
                weights.expect("training does not diverge"),
                backend,
            )?;
            Ok(member.encode_batch(&dataset.get_test_inputs()[..3])?.score_targets(&targets)?)
        };
        for (expected, actual) in
            compute_scores(CPU)?.into_iter().zip(compute_scores(&Emulator::default().create_backend())?)
        {
            assert!((actual - expected).abs() < 0.02, "{actual}, expected {expected}");
        }
        Ok(())
    })
}

#[test]
#[cfg_attr(not(unix), ignore = "the kernel emulator needs ucontext.h")]
fn gpu_search_finds_the_candidates_of_cpu_search() -> Result<()> {
    for_every_network(150, |dataset, settings| {
        let member = dataset.train_member(settings, 1)?;
        let on_gpu = Member::new(
            settings.clone(),
            &dataset.alphabets,
            member.weights.clone(),
            &Emulator::default().create_backend(),
        )?;
        let mut inputs = dataset.get_test_inputs()[..3].to_vec();
        inputs.push(Input { source: vec![UNKNOWN; 2], features: Vec::new() });
        for width in [1, 3] {
            let (expected, actual) = (
                member.encode_batch(&inputs)?.decode_nbest(width)?,
                on_gpu.encode_batch(&inputs)?.decode_nbest(width)?,
            );
            let is_close = |(actual, expected): (&Candidate, &Candidate)| {
                actual.target == expected.target && (actual.log_probability - expected.log_probability).abs() < 0.02
            };
            assert!(actual.iter().map(Vec::len).eq(expected.iter().map(Vec::len)), "{actual:?}, expected {expected:?}");
            assert!(
                actual.iter().flatten().zip(expected.iter().flatten()).all(is_close),
                "{actual:?}, expected {expected:?}"
            );
        }
        Ok(())
    })
}

#[test]
#[cfg_attr(not(unix), ignore = "the kernel emulator needs ucontext.h")]
fn greedy_decoding_and_scoring_each_read_from_the_device_once() -> Result<()> {
    for_every_member(400, |dataset, settings| {
        let (emulator, weights) = (Emulator::default(), dataset.train_member(settings, 1)?.weights);
        let member = Member::new(settings.clone(), &dataset.alphabets, weights, &emulator.create_backend())?;
        let count_downloads = || emulator.take_calls().iter().filter(|&call| *call == Call::Download).count();
        let (mut batch, expected) =
            (member.encode_batch(&dataset.get_test_inputs()[..2])?, usize::from(settings.is_neural()));
        let nbest_lists = batch.decode_nbest(1)?;
        // A network that reads its tokens on the host needs one download for each of them, and for `END`.
        let reads_tokens = matches!(&*member.model, Model::Neural(network) if network.reads_tokens_on_host());
        let step_count = nbest_lists.iter().map(|list| list[0].target.len() + 1).max().filter(|_| reads_tokens);
        assert_eq!(count_downloads(), step_count.unwrap_or(expected));
        batch.score_targets(&[(0, &nbest_lists[1][0].target), (1, &nbest_lists[0][0].target)])?;
        assert_eq!(count_downloads(), expected);
        Ok(())
    })
}

#[test]
fn batch_that_does_not_fit_on_the_gpu_is_computed_on_the_cpu() -> Result<()> {
    for_every_network(20, |dataset, settings| {
        let (member, out_of_memory) =
            (dataset.train_member(settings, 1)?, Emulator { fault: Some(Fault::OutOfMemory), ..Emulator::default() });
        let on_gpu =
            Member::new(settings.clone(), &dataset.alphabets, member.weights.clone(), &out_of_memory.create_backend())?;
        let (inputs, targets) = (dataset.get_test_inputs(), [(1, &dataset.test[1].target[..])]);
        assert_eq!(on_gpu.encode_batch(&inputs)?.decode_nbest(1)?, member.encode_batch(&inputs)?.decode_nbest(1)?);
        assert_eq!(
            on_gpu.encode_batch(&inputs)?.score_targets(&targets)?,
            member.encode_batch(&inputs)?.score_targets(&targets)?
        );
        Ok(())
    })
}
