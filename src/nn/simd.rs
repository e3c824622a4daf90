//! SIMD arithmetic with the widest instruction set that the CPU supports, detected at run time.
//!
//! A function with a `simd` parameter must be inlined into the `with_simd` function that calls it. Otherwise it is
//! compiled without those target features.

use std::ops::{Add, Div, Mul, Sub};
use std::sync::LazyLock;

use pulp::{Arch, Simd, with_simd};

/// The instruction set in use. `WORDCHOIR_SIMD` overrides it, so that one machine can test every code path.
pub fn get_arch() -> Arch {
    static ARCH: LazyLock<Arch> = LazyLock::new(|| match std::env::var("WORDCHOIR_SIMD").as_deref() {
        Ok("scalar") => Arch::Scalar,
        #[cfg(target_arch = "x86_64")]
        Ok("avx2") => pulp::x86::V3::try_new().map_or(Arch::Scalar, Arch::V3),
        _ => Arch::new(),
    });
    *ARCH
}

/// One SIMD register of `f32` values.
#[derive(Clone, Copy)]
pub struct Lanes<S: Simd>(S, S::f32s);

/// The offset of each register-sized chunk of `length` elements. The last chunk may be partial.
#[inline(always)]
pub fn iter_offsets<S: Simd>(length: usize) -> impl Iterator<Item = usize> {
    (0..length.div_ceil(S::F32_LANES)).map(|register| register * S::F32_LANES)
}

impl<S: Simd> Lanes<S> {
    #[inline(always)]
    pub fn splat(simd: S, value: f32) -> Self {
        Self(simd, simd.splat_f32s(value))
    }

    /// Lanes past the end of `values` are zero.
    #[inline(always)]
    pub fn load(simd: S, values: &[f32], offset: usize) -> Self {
        match values.get(offset..offset + S::F32_LANES) {
            Some(chunk) => Self(simd, bytemuck::pod_read_unaligned(bytemuck::cast_slice(chunk))),
            None => Self(simd, simd.partial_load_f32s(&values[offset..])),
        }
    }

    /// Lanes past the end of `values` are not written.
    #[inline(always)]
    pub fn store(self, values: &mut [f32], offset: usize) {
        match values.get_mut(offset..offset + S::F32_LANES) {
            Some(chunk) => chunk.copy_from_slice(bytemuck::cast_slice(&[self.1])),
            None => self.0.partial_store_f32s(&mut values[offset..], self.1),
        }
    }

    /// `self * factor + term`
    #[inline(always)]
    pub fn mul_add(self, factor: Self, term: Self) -> Self {
        Self(self.0, self.0.mul_add_e_f32s(self.1, factor.1, term.1))
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        Self(self.0, self.0.sqrt_f32s(self.1))
    }

    #[inline(always)]
    pub fn sum(self) -> f32 {
        self.0.reduce_sum_f32s(self.1)
    }

    /// The relative error is a few times 1e-7. The input is clamped to ±80, so the result is never zero or infinite.
    #[inline(always)]
    pub fn exp(self) -> Self {
        // 1.5 × 2²³. Adding it leaves the nearest integer in the low bits of the mantissa.
        const ROUNDING_CONSTANT: f32 = 12_582_912.0;
        let simd = self.0;
        let clamped = Self(simd, simd.min_f32s(simd.splat_f32s(80.0), simd.max_f32s(simd.splat_f32s(-80.0), self.1)));
        let rounded =
            clamped.mul_add(Self::splat(simd, std::f32::consts::LOG2_E), Self::splat(simd, ROUNDING_CONSTANT));
        let reduced = (rounded - ROUNDING_CONSTANT).mul_add(Self::splat(simd, -std::f32::consts::LN_2), clamped);
        let mut series = Self::splat(simd, 1.0 / 720.0);
        for coefficient in [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
            series = series.mul_add(reduced, Self::splat(simd, coefficient));
        }
        let exponent = simd.wrapping_dyn_shl_u32s(simd.transmute_u32s_f32s(rounded.1), simd.splat_u32s(23));
        Self(simd, simd.transmute_f32s_u32s(simd.add_u32s(simd.transmute_u32s_f32s(series.1), exponent)))
    }

    #[inline(always)]
    pub fn sigmoid(self) -> Self {
        Self::splat(self.0, 1.0) / ((self * -1.0).exp() + 1.0)
    }

    #[inline(always)]
    pub fn tanh(self) -> Self {
        Self::splat(self.0, 2.0) / ((self * -2.0).exp() + 1.0) - 1.0
    }

    /// The derivative of the sigmoid, given its output `self`.
    #[inline(always)]
    pub fn sigmoid_derivative(self) -> Self {
        self - self * self
    }

    /// The derivative of tanh, given its output `self`.
    #[inline(always)]
    pub fn tanh_derivative(self) -> Self {
        Self::splat(self.0, 1.0) - self * self
    }
}

macro_rules! impl_operators {
    ($($operator:ident $method:ident $instruction:ident),*) => {$(
        impl<S: Simd> $operator for Lanes<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0, self.0.$instruction(self.1, other.1))
            }
        }

        impl<S: Simd> $operator<f32> for Lanes<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: f32) -> Self {
                self.$method(Self::splat(self.0, other))
            }
        }
    )*};
}
impl_operators!(Add add add_f32s, Sub sub sub_f32s, Mul mul mul_f32s, Div div div_f32s);

/// The remainder is handled outside the loop, so that the accumulator stays in a register.
#[with_simd(dot = get_arch())]
#[inline(always)]
pub fn dot_with<'a, S: Simd>(simd: S, left: &'a [f32], right: &'a [f32]) -> f32 {
    let ((left, left_remainder), (right, right_remainder)) =
        (S::as_simd_f32s(left), S::as_simd_f32s(&right[..left.len()]));
    let mut sum = Lanes::splat(simd, 0.0);
    for (&left, &right) in left.iter().zip(right) {
        sum = Lanes(simd, left).mul_add(Lanes(simd, right), sum);
    }
    if !left_remainder.is_empty() {
        sum = Lanes::load(simd, left_remainder, 0).mul_add(Lanes::load(simd, right_remainder, 0), sum);
    }
    sum.sum()
}

/// `sum += factor * values`
#[with_simd(add_scaled = get_arch())]
#[inline(always)]
pub fn add_scaled_with<'a, S: Simd>(simd: S, sum: &'a mut [f32], factor: f32, values: &'a [f32]) {
    let ((values, remainder), (sum, sum_remainder)) = (S::as_simd_f32s(&values[..sum.len()]), S::as_mut_simd_f32s(sum));
    let factor = Lanes::splat(simd, factor);
    for (sum, &values) in sum.iter_mut().zip(values) {
        *sum = Lanes(simd, values).mul_add(factor, Lanes(simd, *sum)).1;
    }
    if !remainder.is_empty() {
        Lanes::load(simd, remainder, 0).mul_add(factor, Lanes::load(simd, sum_remainder, 0)).store(sum_remainder, 0);
    }
}

#[with_simd(tanh = get_arch())]
#[inline(always)]
pub fn tanh_with<S: Simd>(simd: S, values: &mut [f32]) {
    for offset in iter_offsets::<S>(values.len()) {
        Lanes::load(simd, values, offset).tanh().store(values, offset);
    }
}

/// Multiplies `gradient` by the derivative of the tanh that produced `outputs`.
#[with_simd(tanh_backward = get_arch())]
#[inline(always)]
pub fn tanh_backward_with<'a, S: Simd>(simd: S, gradient: &'a mut [f32], outputs: &'a [f32]) {
    for offset in iter_offsets::<S>(gradient.len()) {
        (Lanes::load(simd, gradient, offset) * Lanes::load(simd, outputs, offset).tanh_derivative())
            .store(gradient, offset);
    }
}

/// Replaces logits by probabilities, all of which are positive.
#[with_simd(softmax = get_arch())]
#[inline(always)]
pub fn softmax_with<S: Simd>(simd: S, values: &mut [f32]) {
    // Zero padding would change the maximum and the sum, so the remainder is padded with `f32::MIN`.
    let aligned_length = values.len() - values.len() % S::F32_LANES;
    let mut padded = [f32::MIN; 16];
    padded[..values.len() - aligned_length].copy_from_slice(&values[aligned_length..]);
    let remainder = Lanes::load(simd, &padded, 0);

    let mut max_logit = remainder.1;
    for offset in iter_offsets::<S>(aligned_length) {
        max_logit = simd.max_f32s(max_logit, Lanes::load(simd, values, offset).1);
    }
    let max_logit = simd.reduce_max_f32s(max_logit);
    let remainder = (remainder - max_logit).exp();
    let mut total = remainder;
    for offset in iter_offsets::<S>(aligned_length) {
        let weight = (Lanes::load(simd, values, offset) - max_logit).exp();
        weight.store(values, offset);
        total = total + weight;
    }
    let scale = 1.0 / total.sum();
    for offset in iter_offsets::<S>(aligned_length) {
        (Lanes::load(simd, values, offset) * scale).store(values, offset);
    }
    (remainder * scale).store(values, aligned_length);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tanh_matches_the_standard_library() {
        let inputs: Vec<f32> = (-2000..=2000).map(|index| index as f32 / 20.0).collect();
        let mut outputs = inputs.clone();
        tanh(&mut outputs);
        for (input, output) in inputs.iter().zip(outputs) {
            assert!((input.tanh() - output).abs() < 1e-6, "tanh({input}) gave {output}");
        }
    }

    #[test]
    fn softmax_is_accurate_for_every_length_and_large_negative_logits() {
        for length in 1..40 {
            let mut values: Vec<f32> = (0..length).map(|index| -500.0 - index as f32).collect();
            softmax(&mut values);
            let total: f32 = (0..length).map(|index| (-index as f32).exp()).sum();
            for (index, probability) in values.iter().enumerate() {
                assert!((probability * total / (-(index as f32)).exp() - 1.0).abs() < 1e-5);
            }
        }
    }
}
