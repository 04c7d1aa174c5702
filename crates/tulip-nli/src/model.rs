//! A loaded model, and the threads that run it.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;

use futures_channel::oneshot;
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use tokenizers::Tokenizer;
use tulip_core::entailment::{EntailmentError, Pair, Relation};
use tulip_core::{BoxFuture, Entailment};

use crate::deberta::{Config, Deberta};
use crate::{NliError, NliModelBuilder, Precision};

pub(crate) const CONFIG: &str = "config.json";
pub(crate) const TOKENIZER: &str = "tokenizer.json";
pub(crate) const WEIGHTS: &str = "model.safetensors";

/// The most tokens in a premise and hypothesis together. The models were trained on up to 512.
pub const MAX_TOKENS: usize = 2048;

/// A DeBERTa-v3 classifier with the labels entailment, neutral and contradiction.
///
/// It runs on its own threads, one for each core unless `RAYON_NUM_THREADS` says otherwise. Clones
/// share the threads and the weights. Dropping a future stops its work after the pairs under way.
#[derive(Clone)]
pub struct NliModel {
    classifier: Arc<Classifier>,
    threads: Arc<ThreadPool>,
}

/// A model's raw output for one pair.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Logits {
    /// For "it follows".
    pub entailment: f32,
    /// For "it neither follows nor is refuted".
    pub neutral: f32,
    /// For "it is refuted".
    pub contradiction: f32,
}

struct Classifier {
    id: String,
    tokenizer: Tokenizer,
    network: Deberta,
}

impl NliModel {
    /// Starts to say which model to load.
    pub fn builder() -> NliModelBuilder {
        NliModelBuilder::new()
    }

    /// The logits of each pair, in order.
    pub async fn logits(&self, pairs: Vec<Pair>) -> Result<Vec<Logits>, NliError> {
        let (sender, done) = oneshot::channel();
        let classifier = Arc::clone(&self.classifier);
        self.threads.spawn(move || {
            let one = |pair: &Pair| match sender.is_canceled() {
                true => Err(NliError::failed("nobody is waiting")),
                false => classifier.logits(pair),
            };
            let all = || pairs.par_iter().with_max_len(1).map(one).collect();
            // Rayon would abort the process.
            if let Ok(result) = catch_unwind(AssertUnwindSafe(all)) {
                drop(sender.send(result));
            }
        });
        done.await.map_err(|_| NliError::failed("it panicked"))?
    }

    pub(crate) fn read(
        folder: &Path,
        name: Option<String>,
        precision: Precision,
    ) -> Result<Self, NliError> {
        let config = Config::read(&folder.join(CONFIG))?;
        let threads = ThreadPoolBuilder::new().thread_name(|n| format!("tulip-nli-{n}")).build();
        let threads = threads.map_err(NliError::failed)?;
        let (tokenizer, network) = threads.join(
            || read_tokenizer(&folder.join(TOKENIZER)),
            || Deberta::read(&folder.join(WEIGHTS), &config, precision),
        );
        let (tokenizer, network) = (tokenizer?, network?);
        let name = name.unwrap_or_else(|| format!("folder@{}", network.fingerprint()));
        let id = match precision {
            Precision::Int8 => format!("{name} int8"),
            Precision::Float32 => format!("{name} f32"),
        };
        let classifier = Arc::new(Classifier { id, tokenizer, network });
        Ok(Self { classifier, threads: Arc::new(threads) })
    }
}

impl Entailment for NliModel {
    fn id(&self) -> &str {
        &self.classifier.id
    }

    fn classify(&self, pairs: Vec<Pair>) -> BoxFuture<'_, Result<Vec<Relation>, EntailmentError>> {
        Box::pin(async move {
            let logits = self.logits(pairs).await.map_err(|e| EntailmentError(e.to_string()))?;
            Ok(logits.into_iter().map(Relation::from).collect())
        })
    }
}

impl fmt::Debug for NliModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("NliModel").field(&self.classifier.id).finish()
    }
}

impl From<Logits> for Relation {
    fn from(logits: Logits) -> Self {
        let all = [logits.entailment, logits.neutral, logits.contradiction];
        let share = |own: f32| 1.0 / all.iter().map(|other| (other - own).exp()).sum::<f32>();
        Self { entailment: share(logits.entailment), contradiction: share(logits.contradiction) }
    }
}

impl Classifier {
    fn logits(&self, pair: &Pair) -> Result<Logits, NliError> {
        let texts = (pair.premise.as_str(), pair.hypothesis.as_str());
        let encoding = self.tokenizer.encode_fast(texts, true).map_err(NliError::failed)?;
        match encoding.len() {
            1..=MAX_TOKENS => self.network.run(encoding.get_ids()),
            0 => Err(NliError::failed("the tokenizer gave no tokens")),
            tokens => Err(NliError::TooLong(tokens)),
        }
    }
}

fn read_tokenizer(path: &Path) -> Result<Tokenizer, NliError> {
    let mut tokenizer = Tokenizer::from_file(path).map_err(|error| NliError::file(path, error))?;
    tokenizer.with_padding(None).with_truncation(None).map_err(|e| NliError::file(path, e))?;
    // "[SEP]" in the evidence is five characters, and does not end the premise.
    tokenizer.set_encode_special_tokens(true);
    Ok(tokenizer)
}
