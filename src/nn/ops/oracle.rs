//! Checks an operation against a reference composed of candle's operations, and against finite differences.

use candle_core::{Device, Result, Tensor, Var};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::Elementwise;
use crate::nn::gpu::emulator::{Emulator, list_test_backends};
use crate::nn::{AdamStep, Backend, Batch, Graph, List, Objective, Segments, Value};

/// A graph under construction, with its one batch and the test's input tensors.
pub struct Fixture {
    pub graph: Graph,
    pub batch: Batch,
    inputs: Vec<Tensor>,
}

impl Fixture {
    pub fn get_parameter(&mut self, index: usize) -> Value {
        self.graph.add_parameter(&self.inputs[index])
    }

    /// An input as a value with a dynamic row count.
    pub fn get_input(&mut self, index: usize) -> Value {
        let rows = self.add_list(&Vec::from_iter(0..self.inputs[index].dims()[0] as u32));
        Elementwise::gather(self.get_parameter(index), rows).apply(&mut self.graph)
    }

    pub fn add_list(&mut self, words: &[u32]) -> List {
        let list = self.graph.add_independent_list();
        self.batch.set_list(list, words.iter().copied());
        list
    }

    pub fn add_segments(&mut self, lengths: &[usize]) -> Segments {
        let segment_count = self.graph.add_dimension();
        let segments = self.graph.add_segments(segment_count);
        self.batch.set_segments(segments, lengths.iter().copied());
        segments
    }
}

pub fn create_random(shape: (usize, usize), seed: u64) -> Tensor {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let values = (0..shape.0 * shape.1).map(|_| rng.random_range(-0.7f32..0.7)).collect();
    Tensor::from_vec(values, shape, &Device::Cpu).expect("the length matches the shape")
}

#[track_caller]
pub fn assert_close(actual: &Tensor, expected: &Tensor, tolerance: f32) {
    assert_eq!(actual.dims(), expected.dims());
    let get_values = |tensor: &Tensor| tensor.flatten_all().unwrap().to_vec1::<f32>().unwrap();
    for (index, (actual, expected)) in get_values(actual).into_iter().zip(get_values(expected)).enumerate() {
        assert!(
            (actual - expected).abs() <= tolerance * (1.0 + expected.abs()),
            "element {index}: {actual}, expected {expected}"
        );
    }
}

/// The output, then the gradient of each input. The loss weights the output by `create_random(_, LOSS_SEED)`.
fn differentiate(backend: &Backend, inputs: &[Tensor], build: impl Fn(&mut Fixture) -> Value) -> Result<Vec<Tensor>> {
    let variables = inputs
        .iter()
        .map(|input| Ok(Var::from_tensor(&input.detach().copy()?)?.into_inner()))
        .collect::<Result<_>>()?;
    let mut fixture = Fixture { graph: Graph::for_training(), batch: Batch::default(), inputs: variables };
    (0..inputs.len()).for_each(|index| _ = fixture.get_parameter(index));
    let output = build(&mut fixture);
    let Fixture { mut graph, mut batch, .. } = fixture;
    let (objective, shape) =
        (Objective::new(&mut graph, output), (batch.get_count(output.get_dimension()), output.width));
    graph.draw_dropout_seeds(&mut batch, &mut ChaCha8Rng::seed_from_u64(7));
    objective.collate(
        &mut batch,
        create_random(shape, LOSS_SEED).flatten_all()?.to_vec1()?,
        AdamStep::new(0, 0.0, 0.0),
    );

    let mut trainer = backend.create_trainer(&graph, objective)?;
    trainer.reserve(&mut [batch.clone()].into_iter());
    trainer.step(&batch)?;
    let shapes = [shape.into()].into_iter().chain(inputs.iter().map(|input| input.shape().clone()));
    trainer
        .read_last_step()?
        .into_iter()
        .zip(shapes)
        .map(|(values, shape)| Tensor::from_vec(values, shape, &Device::Cpu))
        .collect()
}

const LOSS_SEED: u64 = 100;

/// The output on the CPU.
pub fn compute_output(inputs: &[Tensor], build: impl Fn(&mut Fixture) -> Value) -> Result<Tensor> {
    Ok(differentiate(&Backend::Cpu, inputs, build)?.swap_remove(0))
}

/// Checks the CPU implementation, the kernels, and the kernels on a device with no dynamic shared memory.
pub fn check(
    shapes: &[(usize, usize)],
    build: impl Fn(&mut Fixture) -> Value,
    reference: impl Fn(&[Tensor]) -> Result<Tensor>,
) -> Result<()> {
    let create_variable = |(seed, &shape)| Ok(Var::from_tensor(&create_random(shape, seed))?.into_inner());
    let inputs = (0..).zip(shapes).map(create_variable).collect::<Result<Vec<_>>>()?;
    let expected = reference(&inputs)?;
    let loss_weights = create_random(expected.dims2()?, LOSS_SEED);
    let compute_loss = |output: &Tensor| (output * &loss_weights)?.sum_all();
    let expected_gradients = compute_loss(&expected)?.backward()?;

    let without_shared_memory = Emulator { max_shared_bytes: 0, ..Emulator::default() };
    for backend in list_test_backends(&[Emulator::default(), without_shared_memory]) {
        let results = differentiate(&backend, &inputs, &build)?;
        assert_close(&results[0], &expected, 1e-4);
        for (input, gradient) in inputs.iter().zip(&results[1..]) {
            assert_close(gradient, expected_gradients.get(input).expect("the reference uses every input"), 2e-4);
        }
    }

    for (index, gradient) in differentiate(&Backend::Cpu, &inputs, &build)?[1..].iter().enumerate() {
        const STEP: f64 = 5e-3;
        let direction = create_random(gradient.dims2()?, 200);
        let compute_shifted_loss = |step: f64| {
            let mut inputs = inputs.clone();
            inputs[index] = (&inputs[index] + (&direction * step)?)?;
            compute_loss(&compute_output(&inputs, &build)?)
        };
        let slope = ((compute_shifted_loss(STEP)? - compute_shifted_loss(-STEP)?)? / (2.0 * STEP))?;
        assert_close(&(gradient * &direction)?.sum_all()?, &slope, 5e-3);
    }
    Ok(())
}
