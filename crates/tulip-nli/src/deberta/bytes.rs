//! Rows of floats as eight-bit integers, and back.

use rten_simd::{Isa, SimdOp};
use rten_vecmath::MinMax;

/// Rows of bytes. A byte `b` of a row stands for `(b - zero) * scale`.
#[derive(Default)]
pub(super) struct Bytes {
    pub bytes: Vec<u8>,
    /// The scale and the zero of each row.
    pub rows: Vec<(f32, u8)>,
}

impl Bytes {
    /// Adds a row of a layer's input, over the whole range of a byte.
    pub(super) fn push_input(&mut self, row: &mut [f32]) {
        Spread(row).dispatch();
        let (low, high) = MinMax::new(row).dispatch();
        let scale = (high.max(0.0) - low.min(0.0)).max(1e-12) / 255.0;
        let zero = (-low.min(0.0) / scale).round() as u8;
        Round { floats: row, scale, zero, bytes: &mut self.bytes }.dispatch();
        self.rows.push((scale, zero));
    }

    /// Adds the weights of one output, no further than `top` from a zero of 128.
    pub(super) fn push_weights(&mut self, row: &mut [f32], top: f32) {
        let gain = Spread(row).dispatch();
        let (low, high) = MinMax::new(row).dispatch();
        let scale = high.max(-low).max(1e-12) / top;
        Round { floats: row, scale, zero: 128, bytes: &mut self.bytes }.dispatch();
        self.rows.push((scale / gain, 128));
    }
}

/// Turns one row of products of bytes into a layer's output.
pub(super) struct Restore<'a> {
    pub output: &'a mut [f32],
    pub products: &'a [i32],
    /// The scale and the zero of the row of input.
    pub input: (f32, u8),
    /// For each output, the scale and the sum of its weights, and its bias.
    pub scales: &'a [f32],
    pub sums: &'a [i32],
    pub bias: &'a [f32],
}

impl SimdOp for Restore<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, _: I) {
        let (scale, zero) = (self.input.0, i32::from(self.input.1));
        let weights = self.scales.iter().zip(self.sums).zip(self.bias);
        let outputs = self.output.iter_mut().zip(self.products);
        for ((output, product), ((weight, sum), bias)) in outputs.zip(weights) {
            *output = product.wrapping_sub(zero.wrapping_mul(*sum)) as f32 * scale * weight + bias;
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
