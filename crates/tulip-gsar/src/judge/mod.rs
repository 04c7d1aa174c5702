//! Judges, which sort an answer's claims into buckets.

mod model;
mod prompt;

use std::future::ready;
use std::sync::Arc;

pub use model::ModelJudge;
use tulip_core::BoxFuture;
use tulip_core::model::Usage;

use crate::{Bucket, EvidenceIndex, EvidenceType, ExactCheck, Statement};

/// Says where each claim stands against the evidence.
///
/// A judge is not trusted. It does not choose the claims, a claim that it skips is ungrounded, its
/// references must resolve, and the exact checks overrule it. One that panics, takes too long or
/// rules on a claim that it was not given has abstained.
///
/// A closure is a judge:
///
/// ```
/// use tulip_gsar::{Case, GsarEvaluator, JudgeOutput, Verdict};
///
/// let sceptic = |case: Case<'_>| -> JudgeOutput {
///     case.claims.iter().map(|claim| Verdict::ungrounded(claim.id, "I doubt it")).collect()
/// };
/// let evaluator = GsarEvaluator::new(sceptic);
/// ```
pub trait Judge: Send + Sync + 'static {
    /// Rules on the claims of a case. A judge that fails [abstains](JudgeOutput::abstain).
    fn judge<'a>(&'a self, case: Case<'a>) -> BoxFuture<'a, JudgeOutput>;
}

impl<J: Judge + ?Sized> Judge for Arc<J> {
    fn judge<'a>(&'a self, case: Case<'a>) -> BoxFuture<'a, JudgeOutput> {
        (**self).judge(case)
    }
}

impl<F: Fn(Case<'_>) -> JudgeOutput + Send + Sync + 'static> Judge for F {
    fn judge<'a>(&'a self, case: Case<'a>) -> BoxFuture<'a, JudgeOutput> {
        Box::pin(ready(self(case)))
    }
}

/// What a [`Judge`] is asked. A judge may pass some of the claims on to another.
#[derive(Debug, Clone, Copy)]
pub struct Case<'a> {
    /// The claims, each with what the exact checks made of it.
    pub claims: &'a [Statement],
    /// The evidence, which can [select](EvidenceIndex::select) the records that bear on a claim.
    pub evidence: &'a EvidenceIndex,
}

/// What a [`Judge`] made of a case. Collect one from [`Verdict`]s.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct JudgeOutput {
    /// The verdicts, in any order. Of two on one claim, the worse stands.
    pub verdicts: Vec<Verdict>,
    /// What evidence would settle the open claims.
    pub gaps: Vec<String>,
    /// Why the judge could not rule. If set, the verdicts are ignored.
    pub abstained: Option<String>,
    /// Whether the judge read selected parts of the evidence, and not all of it.
    pub evidence_selected: bool,
    /// The tokens that judging used.
    pub usage: Usage,
}

impl JudgeOutput {
    /// The judge could not rule.
    pub fn abstain(reason: impl Into<String>) -> Self {
        Self { abstained: Some(reason.into()), ..Self::default() }
    }
}

impl FromIterator<Verdict> for JudgeOutput {
    fn from_iter<I: IntoIterator<Item = Verdict>>(verdicts: I) -> Self {
        Self { verdicts: verdicts.into_iter().collect(), ..Self::default() }
    }
}

/// A judge's ruling on one claim.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Verdict {
    /// The claim's [id](Statement::id).
    pub claim: usize,
    /// Where it stands.
    pub bucket: Bucket,
    /// What it rests on.
    pub evidence_type: EvidenceType,
    /// The ids of the evidence relied on.
    pub refs: Vec<String>,
    /// Why.
    pub reason: String,
}

impl Verdict {
    /// A verdict that cites nothing yet.
    pub fn new(claim: usize, bucket: Bucket, evidence_type: EvidenceType) -> Self {
        Self { claim, bucket, evidence_type, refs: Vec::new(), reason: String::new() }
    }

    /// The claim is grounded in the tool output with this id.
    pub fn grounded(claim: usize, reference: impl Into<String>) -> Self {
        Self::new(claim, Bucket::Grounded, EvidenceType::ToolMatch).cite(reference)
    }

    /// The claim rests on nothing but the model's own reasoning.
    pub fn ungrounded(claim: usize, reason: impl Into<String>) -> Self {
        Self::new(claim, Bucket::Ungrounded, EvidenceType::Inference).because(reason)
    }

    /// Adds a reference to evidence.
    #[must_use]
    pub fn cite(mut self, reference: impl Into<String>) -> Self {
        self.refs.push(reference.into());
        self
    }

    /// Sets the reason.
    #[must_use]
    pub fn because(self, reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), ..self }
    }
}

/// The exact checks as a judge. It needs no model, and grounds only a claim that says nothing
/// beyond the fields and values of one record.
#[derive(Debug, Clone, Copy, Default)]
pub struct ExactJudge;

impl Judge for ExactJudge {
    fn judge<'a>(&'a self, case: Case<'a>) -> BoxFuture<'a, JudgeOutput> {
        let verdicts = case.claims.iter().map(|claim| match &claim.exact {
            ExactCheck::Grounded { reference } => {
                Verdict::grounded(claim.id, reference).because("one record holds all that it says")
            }
            _ => Verdict::ungrounded(claim.id, "it is not a plain reading of one record"),
        });
        Box::pin(ready(verdicts.collect()))
    }
}
