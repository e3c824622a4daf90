//! A network's parameters: initialized from a seed, stored in name order, and detached after training.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Mutex;

use candle_core::{CpuStorage, DType, Device, Error, InplaceOp1, Layout, Result, Shape, Storage, Tensor, Var, bail};
use candle_nn::var_builder::SimpleBackend;
use candle_nn::{Init, VarBuilder};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// Named tensors that record no gradients. They stay on the host, and a GPU session uploads a copy.
#[derive(Clone, Default)]
pub struct Weights(BTreeMap<String, Tensor>);

impl Weights {
    pub fn insert(&mut self, name: &str, tensor: Tensor) {
        self.0.insert(name.to_owned(), tensor);
    }

    /// The builder's `get` converts a tensor to `f32`. It fails if the stored tensor has another shape.
    pub fn create_var_builder(&self) -> VarBuilder<'static> {
        VarBuilder::from_tensors(self.0.clone().into_iter().collect(), DType::F32, &Device::Cpu)
    }

    pub fn to_safetensors(&self) -> Result<Vec<u8>> {
        Ok(safetensors::serialize(&self.0, None)?)
    }

    pub fn from_safetensors(bytes: &[u8]) -> Result<Self> {
        Ok(Self(candle_core::safetensors::load_buffer(bytes, &Device::Cpu)?.into_iter().collect()))
    }
}

/// The parameters under training. Each is copied from `initial_weights` if that has its name.
///
/// Candle's own `VarMap` cannot be seeded, and iterates in hash order.
pub struct Variables {
    initial_weights: Weights,
    /// The generator for initialization, and the parameters created so far.
    state: Mutex<(ChaCha8Rng, BTreeMap<String, Var>)>,
}

impl Variables {
    pub fn new(initial_weights: Weights, seed: u64) -> Self {
        Self { initial_weights, state: Mutex::new((ChaCha8Rng::seed_from_u64(seed), BTreeMap::new())) }
    }

    /// `get` creates a trainable parameter, and `get_unchecked` reads a constant from `initial_weights`.
    pub fn create_var_builder(&self) -> VarBuilder<'_> {
        VarBuilder::from_backend(Box::new(self), DType::F32, Device::Cpu)
    }

    pub fn get_parameters(&self) -> BTreeMap<String, Var> {
        self.state.lock().expect("the mutex is not poisoned").1.clone()
    }

    /// The current parameter values, together with the constants.
    pub fn to_weights(&self) -> Weights {
        let mut weights = self.initial_weights.clone();
        for (name, var) in self.get_parameters() {
            weights.0.insert(name, var.as_detached_tensor());
        }
        weights
    }

    /// As [`to_weights`](Self::to_weights), with the parameters rounded to `bf16`, which halves their stored size.
    /// That type has the range of `f32`, so no finite parameter overflows.
    pub fn to_rounded_weights(&self) -> Result<Weights> {
        let mut weights = self.initial_weights.clone();
        for (name, var) in self.get_parameters() {
            weights.0.insert(name, var.as_detached_tensor().to_dtype(DType::BF16)?);
        }
        Ok(weights)
    }
}

impl SimpleBackend for &Variables {
    fn get(&self, shape: Shape, name: &str, init: Init, _: DType, device: &Device) -> Result<Tensor> {
        let (rng, parameters) = &mut *self.state.lock().expect("the mutex is not poisoned");
        let element_count = shape.elem_count();
        let values: Vec<f32> = match (self.initial_weights.0.get(name), init) {
            (Some(tensor), _) => {
                check_shape(name, tensor, shape.dims())?;
                tensor.to_dtype(DType::F32)?.flatten_all()?.to_vec1()?
            }
            (None, Init::Const(value)) => vec![value as f32; element_count],
            (None, Init::Uniform { lo, up }) => {
                (0..element_count).map(|_| rng.random_range(lo as f32..up as f32)).collect()
            }
            (None, other) => bail!("parameter {name} uses the unsupported initializer {other:?}"),
        };
        let var = Var::from_vec(values, shape, device)?;
        parameters.insert(name.to_owned(), var.clone());
        Ok(var.into_inner())
    }

    fn get_unchecked(&self, name: &str, _: DType, _: &Device) -> Result<Tensor> {
        self.initial_weights.0.get(name).cloned().ok_or_else(|| Error::CannotFindTensor { path: name.to_owned() })
    }

    fn contains_tensor(&self, name: &str) -> bool {
        self.initial_weights.0.contains_key(name)
    }
}

/// Fails unless the stored tensor `name` has the dimensions `expected`.
pub fn check_shape(name: &str, tensor: &Tensor, expected: &[usize]) -> Result<()> {
    if tensor.dims() != expected {
        bail!("tensor {name} has shape {:?}, expected {expected:?}", tensor.dims());
    }
    Ok(())
}

/// The elements of a contiguous `f32` tensor on the host.
pub(super) fn read_values<'a>(storage: &'a Storage, layout: &Layout) -> Result<&'a [f32]> {
    match (storage, layout.contiguous_offsets()) {
        (Storage::Cpu(storage), Some((first, end))) => Ok(&storage.as_slice()?[first..end]),
        _ => bail!("a parameter must be contiguous and on the host"),
    }
}

/// Calls `update` on the elements of a variable, in place.
pub(super) fn update_values(variable: &Tensor, update: impl FnMut(&mut [f32])) -> Result<()> {
    struct Update<F>(RefCell<F>);

    impl<F: FnMut(&mut [f32])> InplaceOp1 for Update<F> {
        fn name(&self) -> &'static str {
            "update"
        }

        fn cpu_fwd(&self, storage: &mut CpuStorage, _: &Layout) -> Result<()> {
            let CpuStorage::F32(values) = storage else { bail!("a parameter must be f32") };
            self.0.borrow_mut()(values);
            Ok(())
        }
    }

    variable.inplace_op1(&Update(RefCell::new(update)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loading_rejects_another_shape_with_the_same_element_count() -> Result<()> {
        let mut weights = Weights::default();
        weights.insert("weight", Tensor::zeros((2, 3), DType::F32, &Device::Cpu)?);
        let variables = Variables::new(weights.clone(), 1);
        for builder in [weights.create_var_builder(), variables.create_var_builder()] {
            builder.get((2, 3), "weight")?;
            let message = builder.get((3, 2), "weight").unwrap_err().to_string();
            assert!(["weight", "[2, 3]", "[3, 2]"].iter().all(|part| message.contains(part)), "{message}");
        }
        Ok(())
    }
}
