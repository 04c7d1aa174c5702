//! Matrix products, in floats or in eight-bit integers.

use rten_gemm::{
    BiasVector, GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix, QuantParams,
};
use rten_simd::{Isa, SimdOp};
use rten_tensor::NdTensorView;
use rten_vecmath::MinMax;

use super::weights::Weights;
use crate::{NliError, Precision};

type Matrix<'a, T> = NdTensorView<'a, T, 2>;

thread_local! {
    static FLOATS: GemmExecutor = GemmExecutor::new();
    static BYTES: GemmExecutor<u8, i8, i32> = GemmExecutor::new();
}

/// A matrix whose rows start `stride` apart.
pub(super) fn matrix<T>(
    data: &[T],
    shape: [usize; 2],
    stride: usize,
) -> Result<Matrix<'_, T>, NliError> {
    NdTensorView::from_slice_with_strides(shape, data, [stride, 1]).map_err(NliError::failed)
}

/// Writes `a · b` to `out`.
pub(super) fn multiply(out: &mut [f32], a: Matrix<f32>, b: Matrix<f32>) -> Result<(), NliError> {
    let (a, b) = (GemmInputA::Unpacked(a), GemmInputB::Unpacked(b));
    FLOATS.with(|gemm| gemm.gemm(out, a, b, GemmOptions::default())).map_err(NliError::failed)
}

/// A dense layer.
pub(super) struct Linear {
    weights: Packed,
    bias: Vec<f32>,
    inputs: usize,
}

enum Packed {
    Floats(PackedBMatrix<f32>),
    /// With one scale for each output.
    Bytes(PackedBMatrix<i8>, Vec<f32>),
}

impl Linear {
    pub(super) fn read(
        file: &Weights,
        name: &str,
        [inputs, outputs]: [usize; 2],
        precision: Precision,
    ) -> Result<Self, NliError> {
        let mut floats = file.tensor(&format!("{name}.weight"), &[outputs, inputs])?;
        let bias = file.tensor(&format!("{name}.bias"), &[outputs])?;
        let weights = match precision {
            Precision::Float32 => {
                let floats = matrix(&floats, [outputs, inputs], inputs)?;
                Packed::Floats(FLOATS.with(|gemm| gemm.prepack_b(floats.transposed())))
            }
            Precision::Int8 => {
                // Without VNNI, x86 adds pairs of products in 16 bits, so it needs a spare bit.
                let top = if BYTES.with(GemmExecutor::may_saturate) { 63.0 } else { 127.0 };
                let (mut bytes, mut scales) = (Vec::with_capacity(floats.len()), Vec::new());

                for floats in floats.chunks_mut(inputs) {
                    let gain = Spread(floats).dispatch();
                    let (low, high) = MinMax::new(floats).dispatch();
                    let scale = high.max(-low).max(1e-12) / top;
                    Round { floats, scale, zero: 128, bytes: &mut bytes }.dispatch();
                    scales.push(scale / gain);
                }
                let bytes: Vec<_> =
                    bytes.into_iter().map(|byte| (byte ^ 128).cast_signed()).collect();
                let bytes = matrix(&bytes, [outputs, inputs], inputs)?;
                Packed::Bytes(BYTES.with(|gemm| gemm.prepack_b(bytes.transposed())), scales)
            }
        };
        Ok(Self { weights, bias, inputs })
    }

    /// Applies the layer to each row of `x`.
    pub(super) fn run(&self, x: &[f32]) -> Result<Vec<f32>, NliError> {
        let (inputs, outputs, rows) = (self.inputs, self.bias.len(), x.len() / self.inputs);
        match &self.weights {
            Packed::Floats(weights) => {
                let mut y = vec![0.0; rows * outputs];
                let x = GemmInputA::Unpacked(matrix(x, [rows, inputs], inputs)?);
                let bias = Some(BiasVector::Row(&self.bias));
                let options = GemmOptions { bias, ..GemmOptions::default() };
                FLOATS
                    .with(|gemm| gemm.gemm(&mut y, x, GemmInputB::Packed(weights), options))
                    .map_err(NliError::failed)?;
                Ok(y)
            }
            Packed::Bytes(weights, weight_scales) => {
                let mut bytes = Vec::with_capacity(x.len());
                let (mut scales, mut zeros) = (Vec::new(), Vec::new());
                let mut spread = vec![0.0; inputs];
                for x in x.chunks(inputs) {
                    spread.copy_from_slice(x);
                    Spread(&mut spread).dispatch();
                    let x = &spread;
                    let (low, high) = MinMax::new(x).dispatch();
                    let scale = (high.max(0.0) - low.min(0.0)).max(1e-12) / 255.0;
                    let zero = (-low.min(0.0) / scale).round() as u8;
                    Round { floats: x, scale, zero, bytes: &mut bytes }.dispatch();
                    scales.push(scale);
                    zeros.push(zero);
                }
                let mut sums = vec![0; rows * outputs];
                let x = GemmInputA::Unpacked(matrix(&bytes, [rows, inputs], inputs)?);
                let a_quant = Some(QuantParams { zero_point: &zeros });
                let options = GemmOptions { a_quant, ..GemmOptions::default() };
                BYTES
                    .with(|gemm| gemm.gemm(&mut sums, x, GemmInputB::Packed(weights), options))
                    .map_err(NliError::failed)?;
                let mut y = Vec::with_capacity(sums.len());
                for (sums, scale) in sums.chunks(outputs).zip(scales) {
                    let terms = sums.iter().zip(weight_scales).zip(&self.bias);
                    y.extend(
                        terms.map(|((&sum, weight), bias)| sum as f32 * scale * weight + bias),
                    );
                }
                Ok(y)
            }
        }
    }
}

/// Rounds floats to bytes. `rten_vecmath::Quantize` does the same, but in some builds it is not
/// inlined, and then takes a fifth of the model's time.
struct Round<'a> {
    floats: &'a [f32],
    scale: f32,
    zero: u8,
    bytes: &'a mut Vec<u8>,
}

impl SimdOp for Round<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, _: I) {
        /// Adding this leaves the nearest integer in a float's low bits.
        const SHIFT: f32 = 12_582_912.0;
        let (factor, start) = (1.0 / self.scale, self.bytes.len());
        let offset = i32::from(self.zero) - SHIFT.to_bits().cast_signed();
        self.bytes.resize(start + self.floats.len(), 0);
        for (byte, float) in self.bytes[start..].iter_mut().zip(self.floats) {
            let bits = (float * factor + SHIFT).to_bits().cast_signed();
            *byte = bits.wrapping_add(offset).clamp(0, 255) as u8;
        }
    }
}

/// A Walsh–Hadamard transform across a row's groups of 16, which shares a few outlying features
/// among many, so that they no longer use up the range of a byte. Applied to both rows of a dot
/// product, it only multiplies the result by the factor that it returns.
struct Spread<'a>(&'a mut [f32]);

impl SimdOp for Spread<'_> {
    type Output = f32;

    #[inline(always)]
    fn eval<I: Isa>(self, _: I) -> f32 {
        let (groups, []) = self.0.as_chunks_mut::<16>() else { return 1.0 };
        let mut apart = 1;
        while groups.len().is_multiple_of(2 * apart) && !groups.is_empty() {
            for block in groups.chunks_exact_mut(2 * apart) {
                let (left, right) = block.split_at_mut(apart);
                for (a, b) in left.as_flattened_mut().iter_mut().zip(right.as_flattened_mut()) {
                    (*a, *b) = (*a + *b, *a - *b);
                }
            }
            apart *= 2;
        }
        apart as f32
    }
}
