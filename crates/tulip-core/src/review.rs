//! The seam through which an answer is checked before it ships.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::model::Usage;
use crate::{BoxFuture, Evidence, Model};

/// Decides whether a draft answer may ship.
///
/// A review cannot fail: a reviewer that could not do its job sends the draft back or withholds it.
pub trait Reviewer: Send + Sync + 'static {
    /// Rules on one draft.
    fn review<'a>(&'a self, draft: Draft<'a>) -> BoxFuture<'a, Review>;
}

impl<R: Reviewer + ?Sized> Reviewer for Arc<R> {
    fn review<'a>(&'a self, draft: Draft<'a>) -> BoxFuture<'a, Review> {
        (**self).review(draft)
    }
}

/// An answer that has not shipped yet.
#[derive(Clone, Copy)]
pub struct Draft<'a> {
    /// The answer.
    pub text: &'a str,
    /// Whether the answer is JSON for a schema, from which nothing can be cut.
    pub typed: bool,
    /// All that the run has seen.
    pub evidence: &'a Evidence,
    /// The agent's own model.
    pub model: &'a Arc<dyn Model>,
    /// Rewrites asked for since the prompt, or since more work was last asked for.
    pub rewrites: u32,
    /// Times that more work was asked for since the prompt.
    pub replans: u32,
}

impl fmt::Debug for Draft<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Draft").field("text", &self.text).finish_non_exhaustive()
    }
}

/// What a [`Reviewer`] made of a draft.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Review {
    /// What happens next.
    pub ruling: Ruling,
    /// How well the draft was grounded, if the reviewer measures that.
    pub grounding: Option<GroundingEvent>,
    /// Tokens that the review itself used.
    pub usage: Usage,
}

impl From<Ruling> for Review {
    fn from(ruling: Ruling) -> Self {
        Self { ruling, grounding: None, usage: Usage::default() }
    }
}

/// What happens to a draft.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ruling {
    /// It ships.
    Accept {
        /// The text to ship: the draft, less anything that the reviewer removed.
        answer: String,
    },
    /// The model writes it again from the same evidence, with no tools.
    Rewrite {
        /// What the model is told.
        feedback: String,
    },
    /// The loop reopens, so that the model can gather more.
    MoreWork {
        /// What the model is told.
        feedback: String,
    },
    /// Nothing ships.
    Withhold {
        /// Why.
        reason: String,
    },
}

/// How well one draft was grounded in the run's evidence.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct GroundingEvent {
    /// The score, from 0 to 1. `None` if the draft made no claims, or the judge abstained.
    pub score: Option<f64>,
    /// Claims that the evidence does not support.
    pub ungrounded_claims: Vec<String>,
    /// Claims that the evidence refutes.
    pub contradicted_claims: Vec<String>,
    /// Whether the evidence was too long for the judge, which read the parts selected for it.
    #[serde(default)]
    pub evidence_selected: bool,
}
