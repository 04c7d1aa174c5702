//! The DeBERTa-v3 network (He, Gao and Chen 2021, arXiv:2111.09543), for one sequence at a time.
#![allow(clippy::indexing_slicing, reason = "every shape is checked when the weights are read")]

mod attention;
mod bytes;
mod config;
mod linear;
mod positions;
mod weights;

use std::path::Path;

use attention::Attention;
pub(crate) use config::Config;
use linear::{Input, Linear};
use rayon::prelude::*;
use rten_simd::{SimdOp, SimdUnaryOp};
use rten_vecmath::{Gelu, Normalize, NormalizeOptions, Sum, SumSquareSub};
use tulip_core::Digest;
use weights::Weights;

use crate::{Logits, NliError, Precision};

const WORDS: &str = "deberta.embeddings.word_embeddings.weight";

pub(crate) struct Deberta {
    config: Config,
    file: Weights,
    embedding_norm: Norm,
    layers: Vec<Layer>,
    pooler: Linear,
    classifier: Linear,
    fingerprint: String,
}

impl Deberta {
    pub(crate) fn read(
        path: &Path,
        config: &Config,
        precision: Precision,
    ) -> Result<Self, NliError> {
        let (file, width) = (Weights::open(path)?, config.hidden_size);
        let shape = [2 * usize::from(config.position_buckets), width];
        let mut positions = file.tensor("deberta.encoder.rel_embeddings.weight", &shape)?;
        let norm = Norm::read(&file, "deberta.encoder", config)?;
        positions.chunks_mut(width).for_each(|row| norm.run(row, &[]));
        let positions = Input::Floats(positions);
        let layer = |n| Layer::read(&file, n, config, &positions, precision);
        let head = file.tensor("classifier.weight", &[3, width])?;
        let mut fingerprint = Digest::builder("nli").json(&head.into()).finish().to_string();
        fingerprint.truncate(16);
        Ok(Self {
            layers: (0..config.num_hidden_layers)
                .into_par_iter()
                .map(layer)
                .collect::<Result<_, _>>()?,
            embedding_norm: Norm::read(&file, "deberta.embeddings", config)?,
            pooler: Linear::read(&file, "pooler.dense", [width, width], Precision::Float32)?,
            classifier: Linear::read(&file, "classifier", [width, 3], Precision::Float32)?,
            config: config.clone(),
            file,
            fingerprint,
        })
    }

    /// A digest of the classifier's weights, which any training changes.
    pub(crate) fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    pub(crate) fn run(&self, tokens: &[u32]) -> Result<Logits, NliError> {
        let width = self.config.hidden_size;
        let mut x = Vec::with_capacity(tokens.len() * width);
        for &token in tokens {
            let mut row = self.file.row(WORDS, token as usize, width)?;
            self.embedding_norm.run(&mut row, &[]);
            x.extend(row);
        }
        let reach = tokens.len().cast_signed();
        let buckets: Vec<_> = (1 - reach..reach).map(|apart| self.config.bucket(apart)).collect();
        for (n, layer) in self.layers.iter().enumerate() {
            // The classifier reads only the first token.
            let rows = if n + 1 == self.layers.len() { 1 } else { tokens.len() };
            x = layer.run(&x, rows, &buckets)?;
        }
        let mut pooled = self.pooler.run(&Input::Floats(x))?;
        Gelu {}.map_mut(&mut pooled);
        let logits = self.classifier.run(&Input::Floats(pooled))?;
        if !logits.iter().all(|logit| logit.is_finite()) {
            return Err(NliError::failed("its output is not a number; the weights may be damaged"));
        }
        let [entailment, neutral, contradiction] = self.config.labels.map(|label| logits[label]);
        Ok(Logits { entailment, neutral, contradiction })
    }
}

struct Layer {
    attention: Attention,
    mix: Linear,
    mix_norm: Norm,
    up: Linear,
    down: Linear,
    down_norm: Norm,
    precision: Precision,
}

impl Layer {
    fn read(
        file: &Weights,
        n: usize,
        config: &Config,
        positions: &Input,
        precision: Precision,
    ) -> Result<Self, NliError> {
        let (width, wide) = (config.hidden_size, config.intermediate_size);
        let name = |part| format!("deberta.encoder.layer.{n}.{part}");
        Ok(Self {
            attention: Attention::read(
                file,
                &name("attention.self"),
                config,
                positions,
                precision,
            )?,
            mix: Linear::read(file, &name("attention.output.dense"), [width, width], precision)?,
            mix_norm: Norm::read(file, &name("attention.output"), config)?,
            up: Linear::read(file, &name("intermediate.dense"), [width, wide], precision)?,
            down: Linear::read(file, &name("output.dense"), [wide, width], precision)?,
            down_norm: Norm::read(file, &name("output"), config)?,
            precision,
        })
    }

    fn run(&self, x: &[f32], rows: usize, buckets: &[usize]) -> Result<Vec<f32>, NliError> {
        let (context, width) = (self.attention.run(x, rows, buckets)?, self.mix_norm.gain.len());
        let mut mixed = Vec::with_capacity(rows * width);
        let mut narrow = Input::new(self.precision, rows * width);
        self.mix.each_row(&Input::of(&context, width, self.precision), |n, row| {
            self.mix_norm.run(row, &x[n * width..]);
            mixed.extend_from_slice(row);
            narrow.push(row);
        })?;
        let mut wide = Input::new(self.precision, rows * width * 4);
        self.up.each_row(&narrow, |_, row| {
            Gelu {}.map_mut(row);
            wide.push(row);
        })?;
        let mut y = Vec::with_capacity(rows * width);
        self.down.each_row(&wide, |n, row| {
            self.down_norm.run(row, &mixed[n * width..]);
            y.extend_from_slice(row);
        })?;
        Ok(y)
    }
}

struct Norm {
    gain: Vec<f32>,
    bias: Vec<f32>,
    epsilon: f32,
}

impl Norm {
    fn read(file: &Weights, name: &str, config: &Config) -> Result<Self, NliError> {
        let tensor = |part| file.tensor(&format!("{name}.LayerNorm.{part}"), &[config.hidden_size]);
        Ok(Self { gain: tensor("weight")?, bias: tensor("bias")?, epsilon: config.layer_norm_eps })
    }

    /// Adds the start of `residual` to a row, and normalises it.
    fn run(&self, row: &mut [f32], residual: &[f32]) {
        row.iter_mut().zip(residual).for_each(|(x, residual)| *x += residual);
        let mean = Sum::new(row).dispatch() / row.len() as f32;
        let variance = SumSquareSub::new(row, mean).dispatch() / row.len() as f32;
        let options = NormalizeOptions {
            pre_scale_bias: mean,
            scale: 1.0 / (variance + self.epsilon).sqrt(),
            element_scale: Some(&self.gain),
            bias: 0.0,
            element_bias: Some(&self.bias),
        };
        Normalize::new_mut(row, options).dispatch();
    }
}
