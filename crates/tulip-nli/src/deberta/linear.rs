//! Matrix products, in floats or in eight-bit integers.

use rten_gemm::{
    BiasVector, GemmExecutor, GemmInputA, GemmInputB, GemmOptions, GemmUninitOptions, PackedBMatrix,
};
use rten_simd::SimdOp;
use rten_tensor::NdTensorView;

use super::bytes::{Bytes, Restore};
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

/// Lays out a matrix with a row for each output, to be multiplied by many times.
pub(super) fn pack(weights: Matrix<f32>) -> PackedBMatrix<f32> {
    FLOATS.with(|gemm| gemm.prepack_b(weights.transposed()))
}

/// Writes `a · b` to `out`, with any bias added to each row.
pub(super) fn multiply_packed(
    out: &mut [f32],
    a: Matrix<f32>,
    b: &PackedBMatrix<f32>,
    bias: Option<&[f32]>,
) -> Result<(), NliError> {
    let (a, b) = (GemmInputA::Unpacked(a), GemmInputB::Packed(b));
    let options = GemmOptions { bias: bias.map(BiasVector::Row), ..GemmOptions::default() };
    FLOATS.with(|gemm| gemm.gemm(out, a, b, options)).map_err(NliError::failed)
}

/// The rows that a dense layer is given, in its arithmetic. Several layers can share them.
pub(super) enum Input {
    Floats(Vec<f32>),
    Bytes(Bytes),
}

impl Input {
    pub(super) fn new(precision: Precision, capacity: usize) -> Self {
        match precision {
            Precision::Float32 => Self::Floats(Vec::with_capacity(capacity)),
            Precision::Int8 => {
                Self::Bytes(Bytes { bytes: Vec::with_capacity(capacity), rows: Vec::new() })
            }
        }
    }

    /// The rows of `x`, which is `width` wide.
    pub(super) fn of(x: &[f32], width: usize, precision: Precision) -> Self {
        let (mut input, mut copy) = (Self::new(precision, x.len()), vec![0.0; width]);
        for row in x.chunks_exact(width) {
            copy.copy_from_slice(row);
            input.push(&mut copy);
        }
        input
    }

    /// Adds a row, and leaves it spoilt.
    pub(super) fn push(&mut self, row: &mut [f32]) {
        match self {
            Self::Floats(floats) => floats.extend_from_slice(row),
            Self::Bytes(bytes) => bytes.push_input(row),
        }
    }
}

/// A dense layer.
pub(super) struct Linear {
    weights: Packed,
    bias: Vec<f32>,
    inputs: usize,
}

enum Packed {
    Floats(PackedBMatrix<f32>),
    /// With the scale and the sum of each output's weights.
    Bytes(PackedBMatrix<i8>, Vec<f32>, Vec<i32>),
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
            Precision::Float32 => Packed::Floats(pack(matrix(&floats, [outputs, inputs], inputs)?)),
            Precision::Int8 => {
                // Without VNNI, x86 adds pairs of products in 16 bits, so it needs a spare bit.
                let top = if BYTES.with(GemmExecutor::may_saturate) { 63.0 } else { 127.0 };
                let mut rounded = Bytes::default();
                floats.chunks_mut(inputs).for_each(|row| rounded.push_weights(row, top));
                let signed = rounded.bytes.into_iter().map(|byte| (byte ^ 128).cast_signed());
                let signed: Vec<_> = signed.collect();
                let sums = signed.chunks(inputs).map(|row| row.iter().map(|&w| i32::from(w)).sum());
                let weights = matrix(&signed, [outputs, inputs], inputs)?;
                Packed::Bytes(
                    BYTES.with(|gemm| gemm.prepack_b(weights.transposed())),
                    rounded.rows.into_iter().map(|(scale, _)| scale).collect(),
                    sums.collect(),
                )
            }
        };
        Ok(Self { weights, bias, inputs })
    }

    /// Applies the layer to each row of `x`.
    pub(super) fn run(&self, x: &Input) -> Result<Vec<f32>, NliError> {
        let rows = match x {
            Input::Floats(floats) => floats.len() / self.inputs,
            Input::Bytes(bytes) => bytes.rows.len(),
        };
        let mut y = Vec::with_capacity(rows * self.bias.len());
        self.each_row(x, |_, row| y.extend_from_slice(row))?;
        Ok(y)
    }

    /// Gives `take` each row of the output and its number, while the row is still in the cache.
    pub(super) fn each_row(
        &self,
        x: &Input,
        mut take: impl FnMut(usize, &mut [f32]),
    ) -> Result<(), NliError> {
        let (inputs, outputs, bias) = (self.inputs, self.bias.len(), &self.bias);
        match (&self.weights, x) {
            (Packed::Floats(weights), Input::Floats(x)) => {
                let mut y = vec![0.0; x.len() / inputs * outputs];
                let x = matrix(x, [x.len() / inputs, inputs], inputs)?;
                multiply_packed(&mut y, x, weights, Some(bias))?;
                y.chunks_mut(outputs).enumerate().for_each(|(n, row)| take(n, row));
            }
            (Packed::Bytes(weights, scales, sums), Input::Bytes(Bytes { bytes, rows })) => {
                let x = matrix(bytes, [rows.len(), inputs], inputs)?;
                let mut products = Box::new_uninit_slice(rows.len() * outputs);
                let products = BYTES.with(|gemm| {
                    let (x, weights) = (&gemm.prepack_a(x), GemmInputB::Packed(weights));
                    let options = GemmUninitOptions::default();
                    gemm.gemm_uninit(&mut products, GemmInputA::Packed(x), weights, options)
                });
                let products = products.map_err(NliError::failed)?.chunks(outputs);
                let output = &mut vec![0.0; outputs];
                for (n, (products, &input)) in products.zip(rows).enumerate() {
                    Restore { output, products, input, scales, sums, bias }.dispatch();
                    take(n, output);
                }
            }
            _ => return Err(NliError::failed("a layer and its input differ in precision")),
        }
        Ok(())
    }
}
