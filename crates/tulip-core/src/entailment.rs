//! The seam between a judge and a natural-language-inference model.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::BoxFuture;

/// Says whether one text follows from another.
pub trait Entailment: Send + Sync + 'static {
    /// Names the weights and arithmetic, so that cuts fitted to one model are not used with another.
    fn id(&self) -> &str;

    /// One result for each pair, in order. It must not block the caller's thread for long, and a
    /// pair's result must not depend on the other pairs.
    fn classify(&self, pairs: Vec<Pair>) -> BoxFuture<'_, Result<Vec<Relation>, EntailmentError>>;
}

impl<E: Entailment + ?Sized> Entailment for Arc<E> {
    fn id(&self) -> &str {
        (**self).id()
    }

    fn classify(&self, pairs: Vec<Pair>) -> BoxFuture<'_, Result<Vec<Relation>, EntailmentError>> {
        (**self).classify(pairs)
    }
}

/// Two texts to compare.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Pair {
    /// What is taken as true.
    pub premise: String,
    /// What may follow from it.
    pub hypothesis: String,
}

impl Pair {
    /// Asks whether `hypothesis` follows from `premise`.
    pub fn new(premise: impl Into<String>, hypothesis: impl Into<String>) -> Self {
        Self { premise: premise.into(), hypothesis: hypothesis.into() }
    }
}

/// How a hypothesis stands to a premise. What the two probabilities leave of 1 is "neither".
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Relation {
    /// The probability that it follows.
    pub entailment: f32,
    /// The probability that the premise refutes it.
    pub contradiction: f32,
}

/// An [`Entailment`] model could not answer.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct EntailmentError(pub String);
