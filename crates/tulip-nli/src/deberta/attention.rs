//! Disentangled self-attention: content to content, content to position, and position to content.

use rten_simd::SimdOp;
use rten_vecmath::Softmax;

use super::Config;
use super::linear::{Input, Linear, matrix, multiply};
use super::positions::{Positions, Side};
use super::weights::Weights;
use crate::{NliError, Precision};

pub(super) struct Attention {
    query: Linear,
    key: Linear,
    value: Linear,
    position_queries: Positions,
    /// Its buckets run backwards, as a query meets them.
    position_keys: Positions,
    last_bucket: usize,
    width: usize,
    head_width: usize,
    precision: Precision,
}

impl Attention {
    pub(super) fn read(
        file: &Weights,
        name: &str,
        config: &Config,
        positions: &Input,
        precision: Precision,
    ) -> Result<Self, NliError> {
        let width = config.hidden_size;
        let linear = |part, precision| {
            Linear::read(file, &format!("{name}.{part}_proj"), [width, width], precision)
        };
        let project = |part| linear(part, Precision::Float32)?.run(positions);
        let (heads, keys) = (config.num_attention_heads, project("key")?);
        let backwards = keys.rchunks(width).flatten().copied().collect();
        Ok(Self {
            query: linear("query", precision)?,
            key: linear("key", precision)?,
            value: linear("value", precision)?,
            position_queries: Positions::new(
                scaled(project("query")?, width / heads),
                width,
                heads,
            )?,
            position_keys: Positions::new(backwards, width, heads)?,
            last_bucket: keys.len() / width - 1,
            width,
            head_width: width / heads,
            precision,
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
        let tokens = x.len() / width;
        let input = Input::of(x, width, self.precision);
        let first = (rows < tokens).then(|| Input::of(&x[..rows * width], width, self.precision));
        let queries = self.by_head(&self.query, first.as_ref().unwrap_or(&input), rows)?;
        let queries = scaled(queries, head_width);
        let keys = self.by_head(&self.key, &input, tokens)?;
        let values = self.by_head(&self.value, &input, tokens)?;
        let backwards: Vec<_> = buckets.iter().rev().map(|it| self.last_bucket - it).collect();

        let mut context = vec![0.0; rows * width];
        let (mut scores, mut gathered) = (vec![0.0; rows * tokens], vec![0.0; rows * head_width]);
        let heads = queries.chunks(rows * head_width).zip(keys.chunks(tokens * head_width));
        for (head, ((queries, keys), values)) in
            heads.zip(values.chunks(tokens * head_width)).enumerate()
        {
            let of_head = |data, count| matrix(data, [count, head_width], head_width);
            multiply(&mut scores, of_head(queries, rows)?, of_head(keys, tokens)?.transposed())?;
            let zero = tokens - 1;
            let asked = Side { tokens: keys, partners: rows, buckets, zero, strides: [1, tokens] };
            self.position_queries.add(head, &asked, &mut scores)?;
            let (buckets, strides) = (&*backwards, [tokens, 1]);
            let asking = Side { tokens: queries, partners: tokens, buckets, zero, strides };
            self.position_keys.add(head, &asking, &mut scores)?;
            for scores in scores.chunks_mut(tokens) {
                Softmax::new_mut(scores).dispatch();
            }

            let weights = matrix(&scores, [rows, tokens], tokens)?;
            multiply(&mut gathered, weights, of_head(values, tokens)?)?;
            for (context, gathered) in context.chunks_mut(width).zip(gathered.chunks(head_width)) {
                context[head * head_width..][..head_width].copy_from_slice(gathered);
            }
        }
        Ok(context)
    }

    /// A layer's output with the rows of each head together, so that they fit in the cache.
    fn by_head(&self, layer: &Linear, x: &Input, rows: usize) -> Result<Vec<f32>, NliError> {
        let mut heads = vec![0.0; rows * self.width];
        layer.each_row(x, |n, row| {
            for (head, features) in
                heads.chunks_mut(rows * self.head_width).zip(row.chunks(self.head_width))
            {
                head[n * self.head_width..][..self.head_width].copy_from_slice(features);
            }
        })?;
        Ok(heads)
    }
}

/// Scaling the queries scales all three terms of a score.
fn scaled(mut queries: Vec<f32>, head_width: usize) -> Vec<f32> {
    let scale = 1.0 / (3.0 * head_width as f32).sqrt();
    queries.iter_mut().for_each(|query| *query *= scale);
    queries
}
