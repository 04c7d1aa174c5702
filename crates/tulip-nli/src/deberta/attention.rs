//! Disentangled self-attention: content to content, content to position, and position to content.

use rten_simd::SimdOp;
use rten_vecmath::Softmax;

use super::Config;
use super::linear::{Linear, matrix, multiply};
use super::weights::Weights;
use crate::{NliError, Precision};

/// Tokens are scored against positions this many at a time. A block meets only `tokens + BLOCK`
/// distances, where all the tokens together meet twice `tokens`.
const BLOCK: usize = 48;

pub(super) struct Attention {
    query: Linear,
    key: Linear,
    value: Linear,
    /// The position table as queries and as keys, which no input changes. Each has a row for each
    /// feature and a column for each bucket.
    position_queries: Vec<f32>,
    position_keys: Vec<f32>,
    width: usize,
    head_width: usize,
}

impl Attention {
    pub(super) fn read(
        file: &Weights,
        name: &str,
        config: &Config,
        positions: &[f32],
        precision: Precision,
    ) -> Result<Self, NliError> {
        let width = config.hidden_size;
        let linear = |part, precision| {
            Linear::read(file, &format!("{name}.{part}_proj"), [width, width], precision)
        };
        let project = |part| {
            let table = linear(part, Precision::Float32)?.run(positions)?;
            Ok::<_, NliError>(transpose(&table, width))
        };
        Ok(Self {
            query: linear("query", precision)?,
            key: linear("key", precision)?,
            value: linear("value", precision)?,
            position_queries: project("query")?,
            position_keys: project("key")?,
            width,
            head_width: width / config.num_attention_heads,
        })
    }

    /// What the first `rows` tokens of `x` gather from all of them. Query `i` and key `j` use
    /// `buckets[tokens - 1 + i - j]`.
    pub(super) fn run(
        &self,
        x: &[f32],
        rows: usize,
        buckets: &[usize],
    ) -> Result<Vec<f32>, NliError> {
        let Self { width, head_width, .. } = *self;
        let (tokens, table) = (x.len() / width, self.position_keys.len() / width);
        let queries = self.query.run(&x[..rows * width])?;
        let (keys, values) = (self.key.run(x)?, self.value.run(x)?);
        let keys_by_feature = transpose(&keys, width);
        let reversed: Vec<_> = buckets.iter().rev().copied().collect();
        let scale = 1.0 / (3.0 * head_width as f32).sqrt();

        let mut context = vec![0.0; rows * width];
        let (mut scores, mut gathered) = (vec![0.0; rows * tokens], vec![0.0; rows * head_width]);
        let mut products = vec![0.0; BLOCK * table];
        for head in (0..width).step_by(head_width) {
            let of_head = |data, count| matrix(data, [count, head_width], width);
            let head_keys =
                matrix(&keys_by_feature[head * tokens..], [head_width, tokens], tokens)?;
            multiply(&mut scores, of_head(&queries[head..], rows)?, head_keys)?;

            // The products of a block of tokens with the buckets in `used`, and the first bucket.
            let against =
                |products: &mut [f32], block, count, positions: &[f32], used: &[usize]| {
                    let (a, b) = (used[0], used[used.len() - 1]);
                    let (first, span) = (a.min(b), a.abs_diff(b) + 1);
                    let positions =
                        matrix(&positions[head * table + first..], [head_width, span], table)?;
                    multiply(&mut products[..count * span], of_head(block, count)?, positions)?;
                    Ok::<_, NliError>((first, span))
                };
            for start in (0..tokens).step_by(BLOCK) {
                let count = BLOCK.min(tokens - start);
                let used = &buckets[tokens - start - count..tokens - 1 - start + rows];
                let block = &keys[start * width + head..];
                let (first, span) =
                    against(&mut products, block, count, &self.position_queries, used)?;
                for (i, scores) in scores.chunks_mut(tokens).enumerate() {
                    let keys = products.chunks_exact(span).zip(&reversed[tokens - 1 - i + start..]);
                    for (score, (key, bucket)) in scores[start..start + count].iter_mut().zip(keys)
                    {
                        *score += key[bucket - first];
                    }
                }
            }
            for (start, scores) in (0..rows).step_by(BLOCK).zip(scores.chunks_mut(BLOCK * tokens)) {
                let count = scores.len() / tokens;
                let used = &buckets[start..start + count + tokens - 1];
                let block = &queries[start * width + head..];
                let (first, span) =
                    against(&mut products, block, count, &self.position_keys, used)?;
                let queries = scores.chunks_mut(tokens).zip(products.chunks(span));
                for (i, (scores, query)) in (start..).zip(queries) {
                    for (score, bucket) in scores.iter_mut().zip(&reversed[tokens - 1 - i..]) {
                        *score = (*score + query[bucket - first]) * scale;
                    }
                    Softmax::new_mut(scores).dispatch();
                }
            }

            let weights = matrix(&scores, [rows, tokens], tokens)?;
            multiply(&mut gathered, weights, of_head(&values[head..], tokens)?)?;
            for (context, gathered) in context.chunks_mut(width).zip(gathered.chunks(head_width)) {
                context[head..head + head_width].copy_from_slice(gathered);
            }
        }
        Ok(context)
    }
}

fn transpose(data: &[f32], width: usize) -> Vec<f32> {
    use rten_tensor::prelude::*;
    rten_tensor::NdTensorView::from_data([data.len() / width, width], data).transposed().to_vec()
}
