//! AdamW with gradient clipping, in one pass over each parameter.

use pulp::{Simd, with_simd};

use super::simd::{Lanes, dot, get_arch, iter_offsets};

/// The decay rates of the gradient's mean and of its square.
pub const DEFAULT_BETAS: [f64; 2] = [0.9, 0.98];
pub const EPSILON: f64 = 1e-8;

/// The gradient of all parameters together is scaled down to at most this norm.
pub const MAX_GRAD_NORM: f32 = 5.0;

/// The constants of one step, with the bias corrections folded in. `adam.cu` has the same layout.
#[derive(Clone, Copy)]
pub struct AdamStep {
    beta1: f32,
    beta2: f32,
    epsilon: f32,
    step_size: f32,
    decay_factor: f32,
    max_grad_norm: f32,
}

impl AdamStep {
    /// `step_index` counts from 0.
    pub fn new(step_index: usize, learning_rate: f64, weight_decay: f64) -> Self {
        Self::with_betas(step_index, learning_rate, weight_decay, DEFAULT_BETAS)
    }

    pub fn with_betas(step_index: usize, learning_rate: f64, weight_decay: f64, [beta1, beta2]: [f64; 2]) -> Self {
        let step_count = step_index as i32 + 1;
        let correction = (1.0 - beta2.powi(step_count)).sqrt();
        Self {
            beta1: beta1 as f32,
            beta2: beta2 as f32,
            epsilon: (EPSILON * correction) as f32,
            step_size: (learning_rate * correction / (1.0 - beta1.powi(step_count))) as f32,
            decay_factor: (1.0 - learning_rate * weight_decay) as f32,
            max_grad_norm: MAX_GRAD_NORM,
        }
    }

    /// A large `epsilon` keeps the update of a gradient near zero from depending on its rounding.
    pub fn with_epsilon(self, epsilon: f32) -> Self {
        Self { epsilon, ..self }
    }

    pub(super) fn to_array(self) -> [f32; 6] {
        [self.beta1, self.beta2, self.epsilon, self.step_size, self.decay_factor, self.max_grad_norm]
    }

    pub(super) fn from_slice(values: &[f32]) -> Self {
        let [beta1, beta2, epsilon, step_size, decay_factor, max_grad_norm] =
            values.try_into().expect("the values come from `to_array`");
        Self { beta1, beta2, epsilon, step_size, decay_factor, max_grad_norm }
    }

    /// `squared_norm` is that of the gradient of all parameters.
    pub(super) fn apply(self, squared_norm: f32, weights: &mut [f32], gradient: &[f32], moments: &mut Moments) {
        update(self, (self.max_grad_norm / squared_norm.sqrt()).min(1.0), weights, gradient, moments);
    }
}

pub(super) struct Moments {
    means: Vec<f32>,
    squares: Vec<f32>,
}

impl Moments {
    pub fn new(element_count: usize) -> Self {
        Self { means: vec![0.0; element_count], squares: vec![0.0; element_count] }
    }
}

pub(super) fn sum_squares(values: &[f32]) -> f32 {
    values.chunks(4096).map(|chunk| dot(chunk, chunk)).sum()
}

#[with_simd(update = get_arch())]
#[inline(always)]
fn update_with<'a, S: Simd>(
    simd: S,
    step: AdamStep,
    clip: f32,
    weights: &'a mut [f32],
    gradient: &'a [f32],
    moments: &'a mut Moments,
) {
    let (means, squares) = (&mut moments.means[..], &mut moments.squares[..]);
    for offset in iter_offsets::<S>(weights.len()) {
        let gradient = Lanes::load(simd, gradient, offset) * clip;
        let mean = Lanes::load(simd, means, offset) * step.beta1 + gradient * (1.0 - step.beta1);
        let square = Lanes::load(simd, squares, offset) * step.beta2 + gradient * gradient * (1.0 - step.beta2);
        mean.store(means, offset);
        square.store(squares, offset);
        (Lanes::load(simd, weights, offset) * step.decay_factor
            - mean * step.step_size / (square.sqrt() + step.epsilon))
            .store(weights, offset);
    }
}

#[cfg(test)]
mod tests {
    use candle_core::{Device, Result, Tensor, Var};
    use candle_nn::{AdamW, Optimizer, ParamsAdamW};

    use super::*;
    use crate::nn::gpu::emulator::{Emulator, list_test_backends};
    use crate::nn::ops::Elementwise;
    use crate::nn::{Backend, Batch, Graph, Objective};

    const BETAS: [f64; 2] = [0.8, 0.9];
    const SHAPE: (usize, usize) = (71, 67);

    fn create_weights() -> Result<Var> {
        Var::from_vec(
            (0..SHAPE.0 * SHAPE.1).map(|index| (index % 21) as f32 / 20.0 - 0.3).collect(),
            SHAPE,
            &Device::Cpu,
        )
    }

    /// A gradient of about this norm, in a direction that changes with the step.
    fn create_gradient(step_index: usize, norm: f32) -> Vec<f32> {
        (0..SHAPE.0 * SHAPE.1).map(|index| ((index * 7 + step_index * 3) as f32).sin() * norm / 49.0).collect()
    }

    /// Takes a step for each of `norms`. Returns the weights, and whether it diverged.
    fn run_steps(backend: &Backend, norms: &[f32]) -> Result<(Vec<f32>, bool)> {
        let (weights, mut graph, mut batch) = (create_weights()?, Graph::for_training(), Batch::default());
        let rows = graph.add_independent_list();
        batch.set_list(rows, 0..SHAPE.0 as u32);
        let output = Elementwise::gather(graph.add_parameter(&weights), rows).apply(&mut graph);
        let objective = Objective::new(&mut graph, output);
        let mut trainer = backend.create_trainer(&graph, objective)?;
        for (step_index, &norm) in norms.iter().enumerate() {
            objective.collate(
                &mut batch,
                create_gradient(step_index, norm),
                AdamStep::with_betas(step_index, 0.02, 0.3, BETAS),
            );
            trainer.step(&batch)?;
        }
        trainer.store_parameters()?;
        Ok((weights.flatten_all()?.to_vec1()?, trainer.has_diverged()?))
    }

    #[test]
    fn steps_match_candles_adamw_on_clipped_gradients() -> Result<()> {
        let (norms, expected) = ([1.0, 300.0, 0.2, 8.0, 3.0], create_weights()?);
        let settings = ParamsAdamW { lr: 0.02, beta1: BETAS[0], beta2: BETAS[1], eps: EPSILON, weight_decay: 0.3 };
        let mut optimizer = AdamW::new(vec![expected.clone()], settings)?;
        for (step_index, norm) in norms.into_iter().enumerate() {
            let gradient = Tensor::from_vec(create_gradient(step_index, norm), SHAPE, &Device::Cpu)?;
            let clip = (MAX_GRAD_NORM / gradient.sqr()?.sum_all()?.to_scalar::<f32>()?.sqrt()).min(1.0);
            optimizer.backward_step(&(expected.as_tensor() * (gradient * f64::from(clip))?)?.sum_all()?)?;
        }
        for backend in list_test_backends(&[Emulator::default()]) {
            let (actual, has_diverged) = run_steps(&backend, &norms)?;
            let mut pairs = actual.into_iter().zip(expected.flatten_all()?.to_vec1::<f32>()?);
            assert!(!has_diverged && pairs.all(|(actual, expected)| (actual - expected).abs() < 1e-5));
        }
        Ok(())
    }

    #[test]
    fn infinite_gradient_changes_no_weight_and_is_remembered() -> Result<()> {
        for backend in list_test_backends(&[Emulator::default()]) {
            assert_eq!(run_steps(&backend, &[f32::INFINITY])?, (create_weights()?.flatten_all()?.to_vec1()?, true));
            assert!(run_steps(&backend, &[f32::INFINITY, 1.0])?.1);
        }
        Ok(())
    }
}
