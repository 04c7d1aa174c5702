//! What tokens make of how far apart they are.

use std::ops::Range;

use rten_gemm::PackedBMatrix;
use rten_simd::{Isa, SimdOp};

use super::linear::{matrix, multiply_packed, pack};
use crate::NliError;

/// Buckets are multiplied this many at a time, and only by the tokens that have a partner at one of
/// their distances. That is about half of the work of multiplying all by all.
const PANEL: usize = 32;

/// The position table, projected as keys or as queries, which no input changes.
pub(super) struct Positions {
    /// For each head, its features by each [`PANEL`] of buckets.
    panels: Vec<Vec<PackedBMatrix<f32>>>,
    head_width: usize,
}

/// The tokens on one side of attention, and where their scores against the other side go.
pub(super) struct Side<'a> {
    /// A row of one head's features for each token.
    pub tokens: &'a [f32],
    pub partners: usize,
    /// The bucket of each distance from a token to its partner, which never falls, and the place
    /// of distance zero among them.
    pub buckets: &'a [usize],
    pub zero: usize,
    /// How far apart the scores of two tokens are, and those of two partners.
    pub strides: [usize; 2],
}

impl Positions {
    /// `table` has a row of `width` features for each bucket.
    pub(super) fn new(mut table: Vec<f32>, width: usize, heads: usize) -> Result<Self, NliError> {
        table.resize(table.len().next_multiple_of(PANEL * width), 0.0);
        let head_width = width / heads;
        let of_head = |head: usize| {
            let panels = table.chunks(PANEL * width).map(|rows| &rows[head * head_width..]);
            panels.map(|rows| Ok(pack(matrix(rows, [PANEL, head_width], width)?))).collect()
        };
        Ok(Self { panels: (0..heads).map(of_head).collect::<Result<_, NliError>>()?, head_width })
    }

    /// Adds to each score of one head its token's product with the bucket of its distance.
    pub(super) fn add(
        &self,
        head: usize,
        side: &Side<'_>,
        scores: &mut [f32],
    ) -> Result<(), NliError> {
        let width = self.head_width;
        let count = side.tokens.len() / width;
        let mut products = vec![[0.0; PANEL]; count];
        let mut start = 0;
        for buckets in side.buckets.chunk_by(|a, b| a / PANEL == b / PANEL) {
            let distances = start..start + buckets.len();
            start = distances.end;
            let last = (side.zero + side.partners).saturating_sub(distances.start);
            let tokens = (side.zero + 1).saturating_sub(distances.end)..last.min(count);
            if tokens.is_empty() {
                continue;
            }
            let rows = &side.tokens[tokens.start * width..];
            let products = &mut products[tokens.clone()];
            let rows = matrix(rows, [tokens.len(), width], width)?;
            multiply_packed(
                products.as_flattened_mut(),
                rows,
                &self.panels[head][buckets[0] / PANEL],
                None,
            )?;
            Scatter { side, scores, products, tokens, distances }.dispatch();
        }
        Ok(())
    }
}

/// Adds the products of some tokens with one panel to the scores at that panel's distances.
struct Scatter<'a> {
    side: &'a Side<'a>,
    scores: &'a mut [f32],
    products: &'a [[f32; PANEL]],
    tokens: Range<usize>,
    distances: Range<usize>,
}

impl SimdOp for Scatter<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, _: I) {
        let Side { partners, buckets, zero, strides: [down, across], .. } = *self.side;
        for (token, products) in self.tokens.zip(self.products) {
            let first = self.distances.start.max(zero - token);
            let buckets = &buckets[first..self.distances.end.min(zero + partners - token)];
            let scores = &mut self.scores[token * down + (first + token - zero) * across..];
            // Near distances have a bucket each.
            let is_near = buckets.len() == PANEL && buckets[PANEL - 1] == buckets[0] + PANEL - 1;
            if let (true, 1, Some(run)) = (is_near, across, scores.first_chunk_mut::<PANEL>()) {
                *run = std::array::from_fn(|n| run[n] + products[n]);
                continue;
            }
            for (n, bucket) in buckets.iter().enumerate() {
                scores[n * across] += products[bucket % PANEL];
            }
        }
    }
}
